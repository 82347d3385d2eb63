"""Times `ftcc predict` from start to exit, beside a script on fastText and beside Arrow's reading and writing alone.

Also gives its peak memory on a tenth of the rows and on all, and the time for one text.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from fasttext_predict import prepared
from harness import half, machine

from ftcc_core import Classifier
from ftcc_core.bench.peers import FastText

FTCC = [sys.executable, "-m", "ftcc_core", "predict"]
FASTTEXT = [sys.executable, Path(__file__).with_name("fasttext_predict.py")]
ARROW = """
import sys
from pyarrow import csv
table = csv.read_csv(sys.argv[1], csv.ReadOptions(use_threads=False), csv.ParseOptions(newlines_in_values=True))
csv.write_csv(table, sys.argv[2])
"""
# A child's peak memory starts at its parent's, so a small process stands between.
WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def measured(*command):
    """Seconds, and peak megabytes."""
    return [float(figure) for figure in subprocess.check_output([sys.executable, "-c", WATCH, *command]).split()]


def models(name, folder):
    ours, theirs = folder / f"{name}.ftcc", folder / f"{name}.bin"
    if not ours.exists():
        train = half(name, "train")
        Classifier().fit(train.texts, train.labels).save(ours)
    if not theirs.exists():
        train, peer = half(name, "train"), FastText()
        peer.fit(list(map(prepared, train.texts)), train.labels)
        peer.model.save_model(str(theirs))
    return ours, theirs


def table(name, rows, format, folder):
    """The set's test texts over and over, each with an id."""
    path = folder / f"{name}-{rows}.{format}"
    if not path.exists():
        numbered = enumerate(islice(cycle(half(name, "test").texts), rows))
        with path.open("w", encoding="utf-8", newline="") as file:
            if format == "csv":
                csv.writer(file).writerows([("id", "text"), *numbered])
            else:
                file.writelines(json.dumps({"id": number, "text": text}) + "\n" for number, text in numbered)
    return path


def compare(name, format, rows, folder):
    ours, theirs = models(name, folder)
    source, target = table(name, rows, format, folder), folder / f"out.{format}"
    _, small_peak = measured(*FTCC, ours, table(name, rows // 10, format, folder), "-o", target)
    seconds, peak = measured(*FTCC, ours, source, "-o", target)
    peer, _ = measured(*FASTTEXT, theirs, source, target)
    # Arrow cannot write JSON.
    arrow = f"{measured(sys.executable, '-c', ARROW, source, target)[0]:.1f}" if format == "csv" else ""
    figures = f"{seconds:.1f} | {peer:.1f} | {peer / seconds:.1f}x | {arrow} | {small_peak:.0f} | {peak:.0f}"
    print(f"| {name} | {format} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["ag_news", "banking77"])
    parser.add_argument("--formats", nargs="*", default=["csv", "jsonl"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the models and files for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        one_text = [*FTCC, models(arguments.sets[0], folder)[0], "-t", "Where is my card?"]
        measured(*one_text)  # The first run compiles.
        print(f"{machine()}; {arguments.rows:,} rows.\n")
        print("| Set | Format | ftcc, s | fastText, s | Lead | Arrow alone, s | MB at a tenth | MB |")
        print("|---" * 8 + "|")
        for name in arguments.sets:
            for format in arguments.formats:
                compare(name, format, arguments.rows, folder)
        print(f"\nOne text: {median(measured(*one_text)[0] for _ in range(3)):.2f} s.")


if __name__ == "__main__":
    main()
