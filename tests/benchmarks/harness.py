"""What the benchmark scripts share: the public data sets, and the tables that they write into the docs."""

import argparse
import hashlib
import os
import platform
import re
import sys
import time
from functools import cache
from pathlib import Path

from ftcc_core import Dataset, benchmark
from ftcc_core.bench.splits import Labelled, sample_rows
from ftcc_core.support.atomic import atomic_write
from ftcc_core.tables.labelled import read_labelled
from ftcc_core.tables.reading import Reading

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("FTCC_DATA", ROOT.parent / "shared" / "data"))
SETS = [
    *("r8", "r52", "ohsumed", "bbc", "ag_news", "dbpedia", "yelp_polarity", "amazon_polarity"),
    *("banking77", "clinc150", "thucnews", "masakhanews_run", "20news", "imdb"),
]
NEW_SETS = ["card_spend", "wisesight", "germeval18", "dga_domains", "dna"]
LANGUAGES = [f"topics/{path.name}" for path in sorted((DATA / "topics").glob("*/"))]
MULTI_LABEL_SETS = ["reuters", "goemotions"]
SVMS = ["svm-words", "svm-pairs", "svm-chars"]
# Published accuracies of fine-tuned BERT.
BERT = {"ag_news": 0.944, "20news": 0.868, "r8": 0.982, "r52": 0.960, "ohsumed": 0.741}


@cache
def half(name, part):
    data = read_labelled(DATA / name / f"{part}.jsonl.gz", Reading())
    return Labelled(data.texts, data.labels)


class Runs:
    """Benchmarks whose cells are kept for as long as the code that they ran on stays the same."""

    def __init__(self, folder, most):
        self.cache, self.most = folder, most
        # Read now, so that an edit during the run does not take over the old code's results.
        paths = sorted([*ROOT.glob("ftcc_core/**/*.py"), *ROOT.glob("plugins/**/*.py")])
        self.sources = {path: path.read_bytes() for path in paths}

    def half(self, name, part):
        whole = half(name, part)
        return whole.take(sample_rows(len(whole.texts), self.most))

    def rows(self, data, members=(), peers=(), sample=None):
        """Each model's row, by its name. `data` is a public set's name, or a Dataset."""
        if isinstance(data, str):
            data = Dataset.given(data, self.half(data, "train"), self.half(data, "test"))
        members, rows = list(members), []
        data = data.sampled(sample)
        if members:
            plugins = [path for path in ROOT.glob("plugins/ftcc_*") if path.name.removeprefix("ftcc_") in str(members)]
            code = [*plugins, ROOT / "ftcc_core"]
            rows += benchmark(data, members, cache=self._folder(code)).rows
        if peers:
            rows += benchmark(data, [], peers=peers, cache=self._folder([*ROOT.glob("ftcc_core/bench/*peers.py")])).rows
        if failed := [f"{row.model} failed on {row.data}: {row.error}" for row in rows if row.error]:
            sys.exit("\n".join(failed))
        return {row.model: row for row in rows}

    def _folder(self, code):
        sources = [source for path, source in self.sources.items() if any(map(path.is_relative_to, code))]
        return self.cache / hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def prepare(members):
    """Prepares every dictionary and each forecast's table, as the published method prepares its own in `fit`."""
    for member in members:
        member.exact_sizes(["a text"])
        member.sizes(["a text"])


def two_thread_gain(model, texts, runs):
    """Times as fast on two threads as on one, by the wall clock. They take turns, so a busy spell hits both."""
    seconds = {1: [], 2: []}
    for n_jobs in (1, 2) * runs:
        model.set_params(n_jobs=n_jobs)
        start = time.perf_counter()
        model.predict(texts)
        seconds[n_jobs].append(time.perf_counter() - start)
    return min(seconds[1]) / min(seconds[2])


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("sets", nargs="*", default=SETS, help=f"folders of {DATA} (default: 14 sets)")
    arguments.add_argument("--write", action="store_true", help="rewrite this script's tables in docs/benchmarks.md")
    return arguments


def log(message):
    print(message, file=sys.stderr, flush=True)


def share(value):
    return "" if value is None else f"{value:.3f}".removeprefix("0")


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def publish(section, text, write):
    """Prints `text`, and if asked puts it between the section's markers in docs/benchmarks.md."""
    print(text)
    if write:
        page = ROOT / "docs" / "benchmarks.md"
        start, end = f"<!-- {section} -->", f"<!-- /{section} -->"
        old = page.read_text(encoding="utf-8")
        with atomic_write(page) as file:
            file.write(f"{old[: old.index(start)]}{start}\n{text}\n{old[old.index(end) :]}".encode())
