"""Times the first `predict`, `train` and `demo` with nothing compiled, and a later one of each."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import log, machine, publish

from ftcc_core.bench.results import markdown_table
from ftcc_core.demo import TICKETS

COMMANDS = {
    "train": ["train", TICKETS, "-o", "model.ftcc"],
    "predict": ["predict", "model.ftcc", "-t", "I was charged twice"],
    "demo": ["demo"],
}
REPEATS = 3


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


def first_and_later(python, commands):
    with tempfile.TemporaryDirectory() as name:
        folder, figures = Path(name), {}
        seconds(python, COMMANDS["train"], folder)  # For a model to predict with, and for the bytecode.
        for command in commands:
            runs = []
            for _ in range(REPEATS):
                shutil.rmtree(folder / "kernels")
                runs.append([seconds(python, COMMANDS[command], folder) for _ in range(2)])
            figures[command] = [*map(min, zip(*runs, strict=True))]
            log(f"{python}, {command}: {figures[command]}")
        return figures


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("commands", nargs="*", default=list(COMMANDS), help="default: all three")
    arguments.add_argument("--against", metavar="PYTHON", help="the Python of another install, to compare with")
    arguments.add_argument("--write", action="store_true", help="rewrite this script's table in docs/benchmarks.md")
    given = arguments.parse_args()
    ours = first_and_later(sys.executable, given.commands)
    header = ["Command", "First run, s", "Later run, s"]
    rows = [[f"`{command}`", f"{first:.1f}", f"{later:.2f}"] for command, (first, later) in ours.items()]
    if given.against:
        header.append("First run, times as fast as the other install")
        for row, (command, (first, _)) in zip(
            rows, first_and_later(given.against, given.commands).items(), strict=True
        ):
            row.append(f"{first / ours[command][0]:.1f}x")
    method = f"CPU time on the demo's tickets, the best of {REPEATS} runs. Measured on: {machine()}."
    publish("cold", f"{method}\n\n{markdown_table(header, rows)}", given.write)


if __name__ == "__main__":
    main()
