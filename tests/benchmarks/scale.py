"""Time and memory with many classes and much text, each in a process of its own, and the gain from a second thread."""

import json
import multiprocessing
import random
import re
import string
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from harness import half, log, parser, publish, share, two_thread_gain

from ftcc_core import Classifier, evaluate
from ftcc_core.bench.measure import cpu_seconds
from ftcc_core.bench.results import markdown_table
from ftcc_core.tables.labelled import read_labelled
from ftcc_core.tables.reading import Reading


def languages():
    return half("langid", "train"), half("langid", "test")


def reviews(copies):
    """Each copy spells the words that end in some letters in its own way, so that the vocabulary grows."""
    (texts, labels), letters = half("imdb", "train"), string.ascii_lowercase
    endings = [re.compile(rf"(?<=\w{{4}}[{letters[copy::9]}])\b") for copy in range(copies - 1)]
    others = [ending.sub(f"x{letters[copy]}", text) for copy, ending in enumerate(endings) for text in texts]
    return (texts + others, labels * copies), half("imdb", "test").take(range(0, 25_000, 10))


def made_up(classes, labels_a_text=1, texts=10_000):
    """The same short texts for any number of classes: three of their topic's five words, and eight common ones."""
    rng, topics = random.Random(0), texts // 2
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(30_000)]
    keys = [rng.sample(words, 5) for _ in range(topics)]

    def part(chosen):
        labels = [[(topic + more) % classes for more in range(labels_a_text)] for topic in chosen]
        found = [" ".join(rng.sample(keys[topic], 3) + rng.choices(words[:3000], k=8)) for topic in chosen]
        return found, labels if labels_a_text > 1 else [label for (label,) in labels]

    return part([*range(topics)] * 2), part(range(1000))


CASES = {
    "langid": (languages,),
    "imdb": (reviews, 1),
    "imdb, 10 differing copies": (reviews, 10),
    "Made up": (made_up, 10),
    "The same texts": (made_up, 5000),
    "The same, two labels a text": (made_up, 10, 2),
    "The same, two labels of many": (made_up, 500, 2),
    "Made up, more texts": (made_up, 10, 1, 40_000),
    "The same, at the limit": (made_up, 20_000, 1, 40_000),
}


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(path, test):
    """Trains from a file. The peak counts Python, the libraries and the texts."""
    for labels in (["x", "x", "y", "y"], [["x"], ["x"], ["y"], ["x", "y"]]):
        Classifier().fit(["a b c d", "a b c d e", "f g h i", "f g h i j"], labels)
    data = read_labelled(path, Reading())
    model, seconds = cpu_seconds(lambda: Classifier().fit(data.texts, data.labels))
    sizes = f"{path.stat().st_size / 1e6:,.0f}", f"{seconds:.1f}", f"{peak_megabytes():,.0f}"
    counts = f"{len(data.texts):,}", f"{len(model.classes_):,}"
    return [*counts, *sizes, f"{len(model.to_bytes()) / 1e6:.1f}", share(evaluate(model, *test).micro_f1)]


def in_own_process(load, *arguments):
    train, test = load(*arguments)
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with (path := Path(folder, "train.jsonl")).open("w", encoding="utf-8") as file:
            for text, label in zip(*train, strict=True):
                print(json.dumps({"text": text, "label": label}, ensure_ascii=False), file=file)
        return pool.submit(measure, path, tuple(test)).result()


def gains_from_two_threads(name):
    """On the test half, and on copies of it that make 30 million characters."""
    model, texts = Classifier().fit(*half(name, "train")), half(name, "test").texts
    return [two_thread_gain(model, texts * copies, 7) for copies in (1, 30_000_000 // sum(map(len, texts)) + 1)]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.set_defaults(sets=["r8", "ag_news", "amazon_polarity", "banking77", "thucnews"])
    given, rows = arguments.parse_args(), []
    for title, case in CASES.items():
        rows.append([title, *in_own_process(*case)])
        log(rows[-1])
    table = markdown_table(
        ["Data", "Texts", "Classes", "File, MB", "Fit, s", "Peak, MB", "Model, MB", "Accuracy or micro-F1"], rows
    )
    small, large = (
        f"{geometric_mean(gains):.2f}x (least {min(gains):.2f}x)"
        for gains in zip(*map(gains_from_two_threads, given.sets), strict=True)
    )
    threads = (
        f"In `predict`, as a geometric mean over {len(given.sets)} sets, two threads against one give {large}\n"
        f"on 30 million characters, and {small} on the test halves, most of which take a few milliseconds."
    )
    publish("scale", f"{table}\n\n{threads}", given.write)
