"""`ftcc compile`."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from ftcc_core.cli.terminal import say
from ftcc_core.errors import FtccError
from ftcc_core.support.threads import core_count, map_in_threads


def compile(
    models: Annotated[
        list[Path] | None, typer.Argument(metavar="[MODEL]...", help="Also compile what these models need.")
    ] = None,
) -> None:
    """Compile ahead of time, as when building an image, for this processor and others of its family."""
    from numba.core.registry import cpu_target

    from ftcc_core.native.processors import portable_levels

    levels = portable_levels(cpu_target.target_context.codegen().magic_tuple()[2])
    say(f"Compiling for this processor, and for {' and '.join(levels)}. It takes a minute or two.")
    # numba has one target for each process.
    targets = [{}, *({"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""} for level in levels)]
    command = [sys.executable, "-P", "-m", "ftcc_core.cli.workload", *map(str, models or [])]

    def run(target: dict[str, str]) -> None:
        done = subprocess.run(command, env=os.environ | target, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise FtccError(done.stderr.strip().rpartition("\n")[2] or f"Compiling ended with code {done.returncode}.")

    map_in_threads(run, targets, core_count(-1))
    say("Done. Later runs of this install need not compile.")
