"""Times the first `predict`, `train` and `demo` with nothing compiled, and a later one of each."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import log, machine, publish

from ftcc_core.bench.results import markdown_table
from ftcc_core.demo import TICKETS

COMMANDS = {
    "train": ["train", TICKETS, "-o", "model.ftcc"],
    "predict": ["predict", "model.ftcc", "-t", "I was charged twice"],
    "demo": ["demo"],
}
REPEATS = 5


def seconds(python, arguments, folder):
    """CPU time, so that other work on the machine matters less. Python's own bytecode is kept between runs."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment |= {"NUMBA_CACHE_DIR": str(folder / "kernels"), "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    if python != sys.executable:
        environment.pop("PYTHONPATH", None)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [python, "-m", "ftcc_core", *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def first_and_later(pythons, command):
    """For each install. They take turns, since a shared machine is slow for seconds at a time."""
    with tempfile.TemporaryDirectory() as name:
        folders, runs = {python: Path(tempfile.mkdtemp(dir=name)) for python in pythons}, defaultdict(list)
        for python, folder in folders.items():
            seconds(python, COMMANDS["train"], folder)  # For a model to predict with, and for the bytecode.
        for python, folder in [*folders.items()] * REPEATS:
            shutil.rmtree(folder / "kernels")
            runs[python].append([seconds(python, COMMANDS[command], folder) for _ in range(2)])
            log(f"{python}, {command}: {runs[python][-1]}")
        return [[*map(min, zip(*own, strict=True))] for own in runs.values()]


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("commands", nargs="*", default=list(COMMANDS), help="default: all three")
    arguments.add_argument("--against", metavar="PYTHON", help="the Python of another install, to compare with")
    arguments.add_argument("--write", action="store_true", help="rewrite this script's table in docs/benchmarks.md")
    given = arguments.parse_args()
    header, rows = ["Command", "First run, s", "Later run, s"], []
    header += ["First run, times as fast as the other install"] * bool(given.against)
    for command in given.commands:
        (first, later), *others = first_and_later(filter(None, [sys.executable, given.against]), command)
        rows.append([f"`{command}`", f"{first:.1f}", f"{later:.2f}", *(f"{other / first:.1f}x" for other, _ in others)])
    method = f"CPU time on the demo's tickets, the best of {REPEATS} runs. Measured on: {machine()}."
    publish("cold", f"{method}\n\n{markdown_table(header, rows)}", given.write)


if __name__ == "__main__":
    main()
