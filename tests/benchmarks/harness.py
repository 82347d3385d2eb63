"""What the benchmark scripts share: the public data sets, and the tables that they write into the docs."""

import argparse
import os
import platform
import re
import sys
from pathlib import Path

from ftcc_core.atomic import atomic_write
from ftcc_core.bench.splits import Labelled
from ftcc_core.tables.labelled import read_labelled
from ftcc_core.tables.reading import Reading

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("FTCC_DATA", ROOT.parent / "shared" / "data"))
SETS = [
    *("r8", "r52", "ohsumed", "bbc", "ag_news", "dbpedia", "yelp_polarity", "amazon_polarity"),
    *("banking77", "clinc150", "thucnews", "masakhanews_run", "20news", "imdb"),
]
SVMS = ["svm-words", "svm-pairs", "svm-chars"]


def half(name, part):
    data = read_labelled(DATA / name / f"{part}.jsonl.gz", Reading())
    return Labelled(data.texts, data.labels)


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
