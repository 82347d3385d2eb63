"""`ftcc tune`."""

import shlex
import time
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from ftcc_core.cli.bench import ReportOption, Seed, check_outputs
from ftcc_core.cli.common import DataArgument, ModelOutput, Scheduler, read_data, reads_files
from ftcc_core.cli.terminal import say, show, show_table
from ftcc_core.cli.training import check_label_column, report_conflicts, save_and_sum_up
from ftcc_core.errors import OptionError
from ftcc_core.plugin.options import byte_count
from ftcc_core.tables.reading import Reading

# Kept back for starting Python and saving the model.
SPARE_SECONDS, SPARE_SHARE = 0.8, 0.02


@reads_files
def tune(
    data_path: DataArgument,
    output: ModelOutput,
    reading: Reading,
    seconds: Annotated[
        float, typer.Option("--time", metavar="SECONDS", help="The time for all of it, with the final training.")
    ] = 60,
    max_size: Annotated[str | None, typer.Option(metavar="SIZE", help="Bound the model's file, as in 1MB.")] = None,
    max_latency: Annotated[
        float | None, typer.Option(metavar="MS", help="Bound the p90 of a single call, in milliseconds.")
    ] = None,
    seed: Seed = 0,
    report: ReportOption = None,
    scheduler: Scheduler = None,
) -> None:
    """Search for the best model for your data, and save it."""
    start = time.time()
    check_outputs([output], report, [data_path])
    if not seconds > 0:
        raise OptionError(f"--time is {seconds}. Give a number of seconds above 0.")
    budget = None if max_size is None else byte_count(max_size)
    from ftcc_core.tuning import search

    data = read_data(data_path, reading)
    check_label_column(data)
    report_conflicts(data)
    left = max(seconds * (1 - SPARE_SHARE) - SPARE_SECONDS - (time.time() - start), 1e-3)
    found = search.tune(
        data.texts,
        data.labels,
        seconds=left,
        max_size=budget,
        max_latency_ms=max_latency,
        scheduler=scheduler,
        seed=seed,
    )
    if found.trials:
        show_table(search.HEADER, [trial.cells() for trial in found.trials])
        show("Points gained are against the default on the same folds, ± one standard error.")
    for note in found.notes:
        show(note)
    save_and_sum_up(found.model, output)
    show("To rebuild it:")
    show(f"  {_train_line(data_path, output, list(found.model.members), max_size, reading)}")
    if report:
        from ftcc_core.report.pages import write_report

        write_report(report, found)
        say(f"Wrote {report}.")


def _train_line(data: Path, output: Path, members: list[str], max_size: str | None, reading: Reading) -> str:
    words = ["ftcc", "train", f"./{data}" if str(data)[0] == "-" and str(data) != "-" else str(data), "-o", str(output)]
    words += [word for member in members for word in ("-c", member)]
    words += ["--max-size", max_size] if max_size else []
    for field in fields(reading):
        value, name = getattr(reading, field.name), field.name.replace("_", "-")
        if isinstance(value, bool) and value != field.default:
            words.append(f"--{name}" if value else f"--no-{name}")
        elif value != field.default:
            words += [word for one in (value if isinstance(value, tuple) else [value]) for word in (f"--{name}", one)]
    return shlex.join(words)
