"""Time and memory with many classes and much text, each in a process of its own, and the gain from a second thread."""

import multiprocessing
import random
import re
import string
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean

from harness import half, log, parser, publish, share, two_thread_gain

from ftcc_core import Classifier
from ftcc_core.bench.measure import cpu_seconds
from ftcc_core.bench.results import markdown_table


def languages():
    return half("langid", "train"), half("langid", "test")


def reviews(copies):
    """Each copy spells the words that end in some letters in its own way, so that the vocabulary grows."""
    (texts, labels), letters = half("imdb", "train"), string.ascii_lowercase
    endings = [re.compile(rf"(?<=\w{{4}}[{letters[copy::9]}])\b") for copy in range(copies - 1)]
    others = [ending.sub(f"x{letters[copy]}", text) for copy, ending in enumerate(endings) for text in texts]
    return (texts + others, labels * copies), half("imdb", "test").take(range(0, 25_000, 10))


def many_classes(classes):
    """Made-up texts of 30 words: 6 from their class's 20, and the rest common to all classes, by Zipf's law."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(5000 + 20 * classes)]
    common = rng.choices(words[:5000], [1 / rank for rank in range(1, 5001)], k=200_000)

    def part(each):
        labels = list(range(classes)) * each
        own = (rng.sample(words[5000 + 20 * label :][:20], 6) for label in labels)
        return [" ".join(rng.sample(mine + rng.sample(common, 24), 30)) for mine in own], labels

    return part(20), part(2)


CASES = {
    "langid": (languages,),
    "imdb": (reviews, 1),
    "imdb, 10 differing copies": (reviews, 10),
    "Made up, 200 classes": (many_classes, 200),
    "Made up, 2,000 classes": (many_classes, 2000),
}


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(load, *arguments):
    Classifier().fit(["a b", "a b c", "d", "d e"], ["x", "x", "y", "y"])
    train, test = load(*arguments)
    model, seconds = cpu_seconds(lambda: Classifier().fit(*train))
    peak = peak_megabytes()
    seconds = min(seconds, cpu_seconds(lambda: Classifier().fit(*train))[1])
    megabytes = sum(len(text.encode()) for text in train[0]) / 1e6
    sizes = [f"{megabytes:,.0f}", f"{seconds:.1f}", f"{peak:,.0f}", f"{len(model.to_bytes()) / 1e6:.1f}"]
    return [f"{len(train[0]):,}", f"{len(model.classes_):,}", *sizes, share(model.score(*test))]


def gains_from_two_threads(name):
    """On the test half, and on copies of it that make 30 million characters."""
    model, texts = Classifier().fit(*half(name, "train")), half(name, "test").texts
    return [two_thread_gain(model, texts * copies, 7) for copies in (1, 30_000_000 // sum(map(len, texts)) + 1)]


if __name__ == "__main__":
    given, rows = parser(__doc__).parse_args(), []
    for title, case in CASES.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows.append([title, *pool.submit(measure, *case).result()])
        log(rows[-1])
    table = markdown_table(
        ["Data", "Texts", "Classes", "Text, MB", "Fit, s", "Peak, MB", "Model, MB", "Accuracy"], rows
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
