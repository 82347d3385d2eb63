"""Cross-validates candidates a fold at a time, and drops those that fall behind the default."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ftcc_core.bench.grid import Cell
from ftcc_core.bench.jobs import Job, jobs_for, run_jobs
from ftcc_core.bench.measure import Measurement
from ftcc_core.bench.results import Row
from ftcc_core.bench.splits import Dataset
from ftcc_core.bench.workbench import Conditions, Failure
from ftcc_core.evaluation.metrics import is_right
from ftcc_core.members.spec import MemberSpec
from ftcc_core.support.gain import Gain
from ftcc_core.support.progress import Advance
from ftcc_core.support.wording import counted
from ftcc_core.tuning import candidates
from ftcc_core.tuning.candidates import DEFAULT

log = logging.getLogger("ftcc")

FOLDS = 5
# Each later round: its fold and how many rivals stay. The last two give late entrants the folds that they missed.
ROUNDS = [(1, 10), (2, 8), (3, 5), (4, 4), (0, 3), (1, 3)]
BREEDING_ROUNDS = 2
FIRST_ROUND_SHARE = 0.4
# A candidate that takes more of the time than this on one fold could not be confirmed and then trained.
CELL_SHARE = 1 / 7
# Training on all texts, against training on four folds, with room to spare.
FINAL_COST = 1.7
STANDARD_ERRORS = 2.0
LEAST_GAIN = 0.003
# Each further member or representation is many times slower than the default, so it must earn its place.
PRICE_OF_A_PART = 0.0015
TIMING_SECONDS = 0.05


@dataclass
class Runner:
    cell: Cell
    folds: dict[int, Measurement] = field(default_factory=dict)
    right: dict[int, np.ndarray] = field(default_factory=dict)
    failure: str | None = None

    @property
    def p90(self) -> float:
        return float(np.median([fold.speed.p90 for fold in self.folds.values()]))

    @property
    def fit_seconds(self) -> float:
        return max(fold.fit_seconds for fold in self.folds.values())

    @property
    def fold_seconds(self) -> float:
        testing = max(fold.speed.seconds_a_text * len(fold.predicted) for fold in self.folds.values())
        return self.fit_seconds + testing + 2 * TIMING_SECONDS


@dataclass
class Race:
    dataset: Dataset
    deadline: float
    """When the winner must be trained by."""
    slowdown: float
    """Seconds on the clock for a second of CPU time."""
    max_size: int | None
    max_p90: float
    scheduler: str | None
    runners: dict[Cell, Runner] = field(default_factory=dict)

    def run(self, advance: Advance) -> None:
        cell_seconds = CELL_SHARE * self._left
        first = [DEFAULT, *candidates.variants(self.dataset.tested.texts)]
        # Two lists of jobs, so that the quick candidates go first.
        jobs = jobs_for(0, first) + jobs_for(0, candidates.other_compressors(self.dataset.splits[0].train))
        self._round(jobs, time.time() + FIRST_ROUND_SHARE * self._left, cell_seconds)
        advance(1)
        live = self._finished()
        for number, (fold, most) in enumerate(ROUNDS):
            if self.runners[DEFAULT].failure:
                break
            live = self._promising(live)[:most]
            if number < BREEDING_ROUNDS:
                bred = candidates.offspring([cell for cell in live if self._merit(cell) > 0])
                live[2:2] = [cell for cell in bred if cell not in self.runners]
            live, reserve = self._affordable(live, max(FOLDS - 1 - number, 1))
            if not live:
                break
            due = [cell for cell in [DEFAULT, *live] if fold not in self.runners.get(cell, Runner(cell)).folds]
            self._round(jobs_for(fold, due), self.deadline - reserve, 2 * cell_seconds)
            advance(1)

    @property
    def _left(self) -> float:
        return self.deadline - time.time()

    def _round(self, jobs: Sequence[Job], deadline: float, cell_seconds: float) -> None:
        if not jobs:
            return
        log.info("Fold %s: %s.", jobs[0].split + 1, counted(sum(len(job.cells) for job in jobs), "candidate"))
        conditions = Conditions(TIMING_SECONDS, self.max_size, deadline, cell_seconds)
        for fold, cell, outcome in run_jobs(self.dataset.splits, jobs, conditions, self.scheduler):
            runner = self.runners.setdefault(cell, Runner(cell))
            if isinstance(outcome, Failure):
                runner.failure = outcome.message
            else:
                runner.folds[fold] = outcome
                runner.right[fold] = is_right(self.dataset.splits[fold].test.labels, outcome.predicted)

    def _finished(self) -> list[Cell]:
        """The rivals that can be compared with the default."""
        return [cell for cell in self.runners if cell != DEFAULT and self.shared_folds(cell)]

    def shared_folds(self, cell: Cell) -> list[int]:
        return sorted(self.runners[cell].folds.keys() & self.runners[DEFAULT].folds.keys())

    def accuracy_gain(self, cell: Cell) -> Gain:
        own, default = self.runners[cell].right, self.runners[DEFAULT].right
        return Gain.of(np.concatenate([own[fold] * 1.0 - default[fold] for fold in self.shared_folds(cell)]))

    def brier_gain(self, cell: Cell) -> Gain:
        """It moves with accuracy and is far less noisy, as each text counts by how near it came."""
        own, default = self.runners[cell].folds, self.runners[DEFAULT].folds
        losses = [np.array([default[fold].losses, own[fold].losses]) for fold in self.shared_folds(cell)]
        return Gain.of(np.subtract(*np.concatenate(losses, axis=1)))

    def within_bound(self, cell: Cell) -> bool:
        return bool(self.runners[cell].folds) and self.runners[cell].p90 <= self.max_p90

    def _merit(self, cell: Cell, errors: float = 0) -> float:
        """Both gains in one figure, moved by so many standard errors."""
        accuracy, brier = self.accuracy_gain(cell), self.brier_gain(cell)
        return (accuracy.mean + errors * accuracy.error) / 2 + brier.mean + errors * brier.error

    def _promising(self, cells: Sequence[Cell]) -> list[Cell]:
        """The best first. If the default is too slow, a rival need not beat it."""
        fit = [cell for cell in cells if self.shared_folds(cell) and not self.runners[cell].failure]
        floor = 0 if self.within_bound(DEFAULT) else -math.inf
        kept = [cell for cell in fit if self.within_bound(cell) and self._merit(cell, 0.5) > floor]
        return sorted(kept, key=self._merit, reverse=True)

    def _affordable(self, cells: Sequence[Cell], rounds: int) -> tuple[list[Cell], float]:
        """Those that fit in the rounds to come, and the seconds to keep back for training any of them."""
        kept: list[Cell] = []
        spending, reserve = self.slowdown * self.runners[DEFAULT].fold_seconds, 0.0
        for cell in cells:
            # A new candidate is taken to cost what the default does for each member, until it has run.
            known = [self.runners.get(Cell((member,))) for member in cell.members]
            parts = [part if part and part.folds else self.runners[DEFAULT] for part in known]
            unpaid = [part for part, member in zip(parts, cell.members, strict=True) if not _has(kept, member)]
            cost = self.slowdown * sum(part.fold_seconds for part in unpaid)
            final = max(reserve, self.slowdown * FINAL_COST * sum(part.fit_seconds for part in parts))
            if (spending + cost) * (rounds if kept else 1) + final < self._left:
                kept.append(cell)
                spending, reserve = spending + cost, final
        return kept, reserve

    def winners(self) -> list[Cell]:
        """The rivals that may replace the default, the best first. Each has run on two folds at least."""
        rivals = [cell for cell in self._finished() if self.within_bound(cell)]
        if self.within_bound(DEFAULT):
            rivals = [cell for cell in rivals if len(self.shared_folds(cell)) > 1 and self._beyond_noise(cell)]
        return sorted(rivals, key=lambda cell: self._merit(cell, -1) - PRICE_OF_A_PART * _parts(cell), reverse=True)

    def _beyond_noise(self, cell: Cell) -> bool:
        """Among many rivals, one would pass on accuracy by luck, so its probabilities must be better too."""
        accuracy, brier = self.accuracy_gain(cell), self.brier_gain(cell)
        return accuracy.mean > max(STANDARD_ERRORS * accuracy.error, LEAST_GAIN) and brier.mean > brier.error

    def row(self, cell: Cell) -> Row:
        runner, name = self.runners[cell], self.dataset.name
        if not (folds := self.shared_folds(cell)):
            return Row(name, cell.name, peer=False, error=runner.failure or "not compared")
        labels = [label for fold in folds for label in self.dataset.splits[fold].test.labels]
        return Row.of(name, cell, labels, [runner.folds[fold] for fold in folds])


def _parts(cell: Cell) -> int:
    return sum(2 - MemberSpec.parse(member).representation.is_identity for member in cell.members)


def _has(cells: Sequence[Cell], member: str) -> bool:
    return any(member in cell.members for cell in [DEFAULT, *cells])
