"""Times `ftcc predict` from start to exit, beside Arrow's reading and writing alone and beside a script on fastText.

Also gives its peak memory, the time for one text, and what a second worker gains with `--output-dir`.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import pyarrow
import pyarrow.parquet
from fasttext_predict import prepared
from harness import half, log, machine, publish

from ftcc_core import Classifier
from ftcc_core.bench.peers import FastText

FTCC = [sys.executable, "-m", "ftcc_core", "predict"]
FASTTEXT = [sys.executable, Path(__file__).with_name("fasttext_predict.py")]
# Neither imports pandas, as `parquet.read_table` would.
ARROW = {
    "csv": """
import sys
from pyarrow import csv
csv.write_csv(csv.read_csv(sys.argv[1], parse_options=csv.ParseOptions(newlines_in_values=True)), sys.argv[2])
""",
    "parquet": """
import sys
from pyarrow import parquet
parquet.write_table(parquet.ParquetFile(sys.argv[1]).read(), sys.argv[2])
""",
}
SHARDS = 8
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


def model(name, folder):
    path = folder / f"{name}.ftcc"
    if not path.exists():
        train = half(name, "train")
        Classifier().fit(train.texts, train.labels).save(path)
    return path


def peer_model(name, folder):
    path = folder / f"{name}.bin"
    if not path.exists():
        train, peer = half(name, "train"), FastText()
        peer.fit(list(map(prepared, train.texts)), train.labels)
        peer.model.save_model(str(path))
    return path


def table(name, rows, format, folder):
    """The set's test texts over and over, each with an id. Each ends in its id, or Parquet would store it once."""
    path = folder / f"{name}-{rows}.{format}"
    if path.exists():
        return path
    texts = [f"{text} {number}" for number, text in enumerate(islice(cycle(half(name, "test").texts), rows))]
    if format == "parquet":
        pyarrow.parquet.write_table(pyarrow.table({"id": range(rows), "text": texts}), path)
        return path
    with path.open("w", encoding="utf-8", newline="") as file:
        if format == "csv":
            csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
        else:
            file.writelines(json.dumps({"id": number, "text": text}) + "\n" for number, text in enumerate(texts))
    return path


def compare(name, format, rows, folder):
    source, target = table(name, rows, format, folder), folder / f"out.{format}"
    ours = [*FTCC, model(name, folder), source, "-o", target]
    (seconds, peak), (one_thread, _) = measured(*ours), measured(*ours, "--jobs", "1")
    # Arrow cannot write JSON, and the script on fastText reads no Parquet.
    arrow = peer = ""
    if format in ARROW:
        alone, _ = measured(sys.executable, "-c", ARROW[format], source, target)
        arrow = f"{alone:.1f} s; ftcc takes {seconds / alone:.1f}x"
    if format != "parquet":
        theirs, _ = measured(*FASTTEXT, peer_model(name, folder), source, target)
        peer = f"{theirs:.1f} s; {theirs / one_thread:.1f}x one thread's"
    log(line := f"| {name} | {format} | {seconds:.1f} s | {one_thread:.1f} s | {arrow} | {peer} | {peak:.0f} MB |")
    return line


def two_workers(name, rows, folder):
    """A sentence on `--output-dir`, for several copies of one Parquet file."""
    shards = [folder / f"shard-{number}.parquet" for number in range(SHARDS)]
    for shard in shards:
        shutil.copy(table(name, rows, "parquet", folder), shard)
    seconds = []
    for jobs in ("1", "2"):
        with tempfile.TemporaryDirectory(dir=folder) as out:
            seconds.append(measured(*FTCC, model(name, folder), *shards, "--output-dir", out, "--jobs", jobs)[0])
    return (
        f"With `--output-dir`, {SHARDS} Parquet files of {name} take {seconds[0]:.1f} s with one worker and "
        f"{seconds[1]:.1f} s with two: {seconds[0] / seconds[1]:.2f}x."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["ag_news", "banking77"])
    parser.add_argument("--formats", nargs="*", default=["parquet", "csv", "jsonl"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the models and files for the next run")
    parser.add_argument("--write", action="store_true", help="put the figures in docs/benchmarks.md")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, sets, rows = arguments.keep or Path(scratch), arguments.sets, arguments.rows
        folder.mkdir(exist_ok=True)
        one_text = [*FTCC, model(sets[0], folder), "-t", "Where is my card?"]
        # The first runs compile.
        measured(*one_text)
        measured(*FTCC, model(sets[0], folder), table(sets[0], 1000, "csv", folder))
        lines = [
            "| Texts | Format | ftcc | On one thread | Arrow alone | Script on fastText | ftcc's peak memory |",
            "|---" * 7 + "|",
            *(compare(name, format, rows, folder) for name in sets for format in arguments.formats),
            "",
            f"Each file has {rows:,} rows of an id and a text. {two_workers(sets[-1], rows, folder)}",
            f"One text with `-t` takes {median(measured(*one_text)[0] for _ in range(3)):.2f} s. {machine()}.",
        ]
    publish("cli", "\n".join(lines), arguments.write)


if __name__ == "__main__":
    main()
