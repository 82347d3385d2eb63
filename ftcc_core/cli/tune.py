"""`ftcc tune`."""

import shlex
from dataclasses import replace
from pathlib import Path
from time import time as now
from typing import TYPE_CHECKING, Annotated

import typer

from ftcc_core.cli.bench import ReportOption, Seed, check_outputs
from ftcc_core.cli.common import (
    DataArgument,
    GroupColumn,
    ModelOutput,
    Scheduler,
    check_model_output,
    read_data,
    reads_files,
)
from ftcc_core.cli.findings import Details, show_section
from ftcc_core.cli.terminal import say, show
from ftcc_core.cli.training import check_label_column, report_conflicts, save_and_sum_up
from ftcc_core.errors import OptionError
from ftcc_core.plugin.options import byte_count
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.tuning.search import Tuning

SECONDS = 60.0
# Kept back for starting Python and saving the model.
SPARE_SECONDS, SPARE_SHARE = 0.8, 0.02
TRIALS_SHOWN = 6


@reads_files
def tune(
    data_path: DataArgument,
    output: ModelOutput,
    reading: Reading,
    time: Annotated[
        list[str] | None,
        typer.Option(
            "--time",
            metavar="SECONDS|COLUMN",
            help=f"The time for all of it [default: {SECONDS:g}]. Or a column of dates, to test on the newest.",
        ),
    ] = None,
    members: Annotated[
        list[str] | None,
        typer.Option(
            "--compressor",
            "-c",
            metavar="MEMBER",
            help="Also try this member, or `all`; repeatable. A codec's model holds training text.",
        ),
    ] = None,
    group: GroupColumn = None,
    max_size: Annotated[str | None, typer.Option(metavar="SIZE", help="Bound the model's file, as in 1MB.")] = None,
    max_latency: Annotated[
        float | None, typer.Option(metavar="MS", help="Bound the p90 of a single call, in milliseconds.")
    ] = None,
    seed: Seed = 0,
    details: Details = False,
    report: ReportOption = None,
    scheduler: Scheduler = None,
) -> None:
    """Search for the best model for your data, and save it."""
    start = now()
    check_model_output(output, data_path)
    check_outputs([output], report, [data_path])
    seconds, time_column = _seconds_and_column(time or [])
    reading = replace(reading, group=group, time=time_column)
    budget = None if max_size is None else byte_count(max_size)
    from ftcc_core.tuning import search

    data = read_data(data_path, reading)
    check_label_column(data)
    report_conflicts(data)
    found = search.tune(
        data.texts,
        data.labels,
        data.groups,
        times=data.times,
        members=members or (),
        seconds=max(seconds * (1 - SPARE_SHARE) - SPARE_SECONDS - (now() - start), 1e-3),
        max_size=budget,
        max_latency_ms=max_latency,
        scheduler=scheduler,
        seed=seed,
    )
    _show(found, details)
    found.model.columns = data.columns
    save_and_sum_up(found.model, output)
    show("To rebuild it:")
    show(f"  {_train_line(data_path, output, list(found.model.members), max_size, reading)}")
    if report:
        from ftcc_core.report.pages import write_report

        write_report(report, found)
        say(f"Wrote {report}.")


def _seconds_and_column(given: list[str]) -> tuple[float, str | None]:
    seconds, columns = [], []
    for value in given:
        try:
            seconds.append(float(value))
        except ValueError:
            columns.append(value)
    if len(seconds) > 1 or len(columns) > 1:
        raise OptionError(f"--time is given as {' and '.join(given)}. Give one number of seconds, and one column.")
    if seconds and not seconds[0] > 0:
        raise OptionError(f"--time is {seconds[0]}. Give a number of seconds above 0.")
    return next(iter(seconds), SECONDS), next(iter(columns), None)


def _show(found: Tuning, details: bool) -> None:
    from ftcc_core.tuning.search import HEADER

    for note in found.notes:
        show(note)
    if found.unasked:
        show(
            f"Not tried: {', '.join(found.unasked)}. Each puts training text in a model or needs an extra; ask with -c."
        )
    rows = [trial.cells() for trial in found.trials]
    if details:
        show_section("Candidates", HEADER, rows)
    else:
        columns = [HEADER.index(name) for name in ("Model", "Folds", "Points gained", "Texts/s", "KB")]
        title = f"The leading candidates of {len(rows)} (--details shows all)"
        show_section(
            title, [HEADER[at] for at in columns], [[row[at] for at in columns] for row in rows[:TRIALS_SHOWN]]
        )
    if rows:
        show("Points are against the default on the same folds, ± one standard error.")
        show()


def _train_line(data: Path, output: Path, members: list[str], max_size: str | None, reading: Reading) -> str:
    words = ["ftcc", "train", f"./{data}" if str(data)[0] == "-" and str(data) != "-" else str(data), "-o", str(output)]
    words += [word for member in members for word in ("-c", member)]
    words += ["--max-size", max_size] if max_size else []
    return shlex.join([*words, *reading.arguments()])
