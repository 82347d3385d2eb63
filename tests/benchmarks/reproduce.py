"""Rebuilds docs/reproduction.md and the picture of speed against accuracy. It resumes after an interruption."""

import argparse
import logging
import time
from pathlib import Path
from statistics import fmean, geometric_mean

import five_methods
from harness import ROOT, SVMS, Runs, log, machine, share

from ftcc_core.bench.results import markdown_table
from ftcc_core.report.charts import Point, speed_chart
from ftcc_core.support.atomic import atomic_write

PICTURE = "speed-accuracy.svg"
PICTURE_SETS = ["r8", "bbc", "ag_news", "yelp_polarity", "banking77"]
PICTURE_MEMBERS = ["phrase", "zstd", "brotli", "lz4", "gzip", "phrase + zstd"]
PEER_NAMES = {
    "fasttext": "fastText",
    **dict(zip(SVMS, ["SVM, words", "SVM, word pairs", "SVM, characters"], strict=True)),
    "published": "FTCC as published",
}

INTRODUCTION = """\
# Reproducing the published methods

ftcc covers five published methods. This page sets its figure beside each published one, with the losses as well as
the wins. This command writes the whole page and its picture, from the data sets that
[benchmarks.md](benchmarks.md#the-data) lists:

```console
python tests/benchmarks/reproduce.py
```

Measured on: {machine}, on one thread. Every score is on a test half. Slow cells use a seeded sample of it, whose size
is stated; at an accuracy of .85, the 95% interval is ±2.2 points for 1,000 texts and ±1.6 for 2,000. Published
figures are quoted, not measured again."""


def picture(runs):
    """Its section of the page, and the drawing."""
    found = [runs.rows(name, PICTURE_MEMBERS, PEER_NAMES, sample=1000) for name in PICTURE_SETS]
    points, rows = [], []
    for model in [*PICTURE_MEMBERS, *PEER_NAMES]:
        accuracies = [each[model].accuracy for each in found]
        speed = geometric_mean(each[model].texts_per_second for each in found)
        points.append(Point(PEER_NAMES.get(model, model), speed, fmean(accuracies), 0, model in PEER_NAMES))
        rows.append([points[-1].label, *map(share, [*accuracies, fmean(accuracies)]), f"{speed:,.0f}"])
    section = [
        "## Speed against accuracy",
        f"![Mean accuracy against texts a second, for ftcc's members and its peers]({PICTURE})",
        "Members have their default options. Speed is the geometric mean over the sets, for a batch.",
        markdown_table(
            ["Model", *PICTURE_SETS, "Mean", "Texts/s"],
            [*rows, ["Test texts", *(f"{each['phrase'].n:,}" for each in found), "", ""]],
        ),
    ]
    return section, speed_chart(points, f"Mean accuracy on {len(PICTURE_SETS)} data sets")


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--output", type=Path, default=ROOT / "docs", help="the folder for the page and picture")
    arguments.add_argument("--cache", type=Path, default=ROOT / "build" / "reproduction", help="keeps finished cells")
    arguments.add_argument("--most", type=int, help="use at most this many texts of each half, for a trial run")
    given = arguments.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ftcc").setLevel(logging.INFO)

    runs = Runs(given.cache, given.most)
    section, drawing = picture(runs)
    parts = [INTRODUCTION.format(machine=machine())]
    if given.most:
        parts.append(f"**This is a trial run on at most {given.most:,} texts of each half.**")
    parts += section
    for method in five_methods.SECTIONS:
        parts += method(runs)
        log(f"{method.__name__} is done, after {time.process_time():.0f} CPU seconds.")
    for name, content in {"reproduction.md": "\n\n".join(parts) + "\n", PICTURE: drawing}.items():
        with atomic_write(given.output / name) as file:
            file.write(content.encode())
        log(f"Wrote {given.output / name}.")


if __name__ == "__main__":
    main()
