"""Runs a grid: data sets × members, ensembles and peers."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ftcc_core.bench.grid import Cell, default_entries, expand
from ftcc_core.bench.jobs import jobs_for, run_jobs
from ftcc_core.bench.journal import Journal
from ftcc_core.bench.measure import Measurement
from ftcc_core.bench.peers import make_peer
from ftcc_core.bench.results import Results, Row
from ftcc_core.bench.splits import Dataset
from ftcc_core.bench.workbench import Conditions, Failure
from ftcc_core.errors import OptionError
from ftcc_core.support import progress
from ftcc_core.support.wording import counted

log = logging.getLogger("ftcc")


def benchmark(
    datasets: Dataset | Iterable[Dataset],
    members: str | Iterable[str | Sequence[str]] | None = None,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    representations: Sequence[str] = (),
    voting: Sequence[str] = (),
    peers: Sequence[str] = (),
    cache: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    timing_seconds: float = 0.5,
) -> Results:
    """Measures each of `members` (`"a + b"` or a list is an ensemble) and `peers` on each data set.

    `grid` maps options to the values to try, for each member that takes the option and does not set it.
    Cells that are finished in the folder `cache` are not run again. A cell that fails becomes a row with an `error`.
    """
    listed = [datasets] if isinstance(datasets, Dataset) else list(datasets)
    if len({dataset.name for dataset in listed}) < len(listed):
        raise OptionError("Two data sets have the same name. Give each once, under its own name.")
    entries = default_entries() if members is None else _many(members)
    axes = {option: _many(values) for option, values in (grid or {}).items()}
    cells = expand(entries, axes, _many(representations), _many(voting))
    for peer in dict.fromkeys(_many(peers)):
        make_peer(peer)  # A misspelt name or a missing library stops the run before any work.
        cells.append(Cell(peer=peer))
    if not cells:
        raise OptionError("The grid is empty. Name a member or a peer, and a value for each option.")

    rows, notes = [], {}
    with progress.task("Benchmarking", len(cells) * sum(len(dataset.splits) for dataset in listed)) as advance:
        for dataset in listed:
            journal = Journal(None if cache is None else Path(cache), dataset)
            conditions = Conditions(timing_seconds / len(dataset.splits))
            outcomes = _outcomes(dataset, cells, journal, conditions, scheduler, advance)
            own = [_row(dataset, cell, outcomes[cell]) for cell in cells]
            failures = [f"{row.model} failed: {row.error}" for row in own if row.error]
            notes[dataset.name] = [dataset.summary, *dataset.notes, *failures]
            rows += own
    return Results(rows, notes, {cell.name: cell for cell in cells}, {dataset.name: dataset for dataset in listed})


def _many(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | int | float) else list(values)


def _outcomes(
    dataset: Dataset,
    cells: list[Cell],
    journal: Journal,
    conditions: Conditions,
    scheduler: str | None,
    advance: progress.Advance,
) -> dict[Cell, list[Any]]:
    splits = range(len(dataset.splits))
    outcomes: dict[Cell, list[Any]] = {cell: [journal.get(split, cell) for split in splits] for cell in cells}
    jobs = [job for split in splits for job in jobs_for(split, [c for c in cells if outcomes[c][split] is None])]
    total = len(cells) * len(splits)
    done = total - sum(len(job.cells) for job in jobs)
    if done:
        log.info("%s: resuming with %s of %s done.", dataset.name, done, counted(total, "cell"))
        advance(done)
    for split, cell, outcome in run_jobs(dataset, jobs, conditions, scheduler):
        if isinstance(outcome, Measurement):
            journal.put(split, cell, outcome)
        outcomes[cell][split] = outcome
        done += 1
        log.info("%s %s/%s: %s%s", dataset.name, done, total, cell.name, " failed" * isinstance(outcome, Failure))
        advance(1)
    return outcomes


def _row(dataset: Dataset, cell: Cell, folds: list[Any]) -> Row:
    for fold in folds:
        if isinstance(fold, Failure):
            return Row(dataset.name, cell.name, bool(cell.peer), error=fold.message)
    return Row.of(dataset, cell, dict(enumerate(folds)))
