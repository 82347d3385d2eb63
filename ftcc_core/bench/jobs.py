"""Shares cells out as jobs, here or on a Dask cluster."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.bench.grid import Cell
from ftcc_core.bench.measure import Measurement
from ftcc_core.bench.splits import Dataset, Split
from ftcc_core.bench.workbench import Conditions, Failure, Workbench
from ftcc_core.support.cluster import map_in_order


class Job(NamedTuple):
    split: int
    cells: list[Cell]


def jobs_for(split: int, cells: Iterable[Cell]) -> list[Job]:
    """Cells that share a member go into one job, in their order, so that it is trained once."""
    order = {cell: place for place, cell in enumerate(cells)}
    groups: list[list[Cell]] = []
    for cell in order:
        linked = [group for group in groups if any({*cell.members} & {*other.members} for other in group)]
        merged = sorted([cell, *(other for group in linked for other in group)], key=order.__getitem__)
        groups = [*(group for group in groups if group not in linked), merged]
    return [Job(split, group) for group in sorted(groups, key=lambda group: order[group[0]])]


# What every job of a run needs: the splits by number, each with its training texts' groups, and the conditions.
Shared = tuple[dict[int, tuple[Split, np.ndarray | None]], Conditions]


def _run_job(shared: Shared, job: Job) -> Iterator[Measurement | Failure]:
    splits, conditions = shared
    return Workbench(*splits[job.split], conditions).run(job.cells)


def _finish_job(shared: Shared, job: Job) -> Iterable[Measurement | Failure]:
    return list(_run_job(shared, job))


def run_jobs(
    dataset: Dataset, jobs: Sequence[Job], conditions: Conditions, scheduler: str | None
) -> Iterator[tuple[int, Cell, Measurement | Failure]]:
    """Each outcome with its split and cell. Here they come one by one; from a cluster, a job at a time."""
    needed = {job.split: (dataset.splits[job.split], dataset.training_groups(job.split)) for job in jobs}
    finished = map_in_order(_finish_job if scheduler else _run_job, (needed, conditions), jobs, scheduler)
    for job, outcomes in zip(jobs, finished, strict=True):
        for cell, outcome in zip(job.cells, outcomes, strict=True):
            yield job.split, cell, outcome
