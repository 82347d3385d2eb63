"""Cross-validates candidates a fold at a time, and drops those that fall behind the default (racing)."""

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
from ftcc_core.data.constants import FOLDS
from ftcc_core.evaluation.metrics import is_right, standard_error
from ftcc_core.support.gain import Gain
from ftcc_core.support.progress import Advance
from ftcc_core.support.wording import counted
from ftcc_core.tuning.candidates import DEFAULT, combinations
from ftcc_core.tuning.constants import CELL_SHARE, FINAL_COST, FIRST_ROUND_SHARE, LEAST_GAIN, STANDARD_ERRORS

log = logging.getLogger("ftcc")

TIMING_SECONDS = 0.05


@dataclass
class Candidate:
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
    candidates: dict[Cell, Candidate] = field(default_factory=dict)

    def run(self, variants: list[Cell], others: list[Cell], advance: Advance) -> None:
        cell_seconds = CELL_SHARE * self._left
        # Two lists of jobs, so that the quick candidates go first.
        jobs = jobs_for(0, [DEFAULT, *variants]) + jobs_for(0, others)
        self._round(jobs, time.time() + FIRST_ROUND_SHARE * self._left, cell_seconds)
        advance(1)
        live = self._finished()
        for fold in range(1, FOLDS):
            if self.candidates[DEFAULT].failure:
                break
            live = self._promising(live)
            if fold == 1:
                combined = combinations([cell for cell in live if self._score(cell) > 0])
                live[2:2] = [cell for cell in combined if cell not in self.candidates]
            live, reserve = self._affordable(live, FOLDS - fold)
            if not live:
                break
            self._round(jobs_for(fold, [DEFAULT, *live]), self.deadline - reserve, 2 * cell_seconds)
            advance(1)

    @property
    def _left(self) -> float:
        return self.deadline - time.time()

    def _round(self, jobs: Sequence[Job], deadline: float, cell_seconds: float) -> None:
        if not jobs:
            return
        log.info("Fold %s: %s.", jobs[0].split + 1, counted(sum(len(job.cells) for job in jobs), "candidate"))
        conditions = Conditions(TIMING_SECONDS, self.max_size, deadline, cell_seconds)
        for fold, cell, outcome in run_jobs(self.dataset, jobs, conditions, self.scheduler):
            candidate = self.candidates.setdefault(cell, Candidate(cell))
            if isinstance(outcome, Failure):
                candidate.failure = outcome.message
            else:
                candidate.folds[fold] = outcome
                candidate.right[fold] = is_right(self.dataset.splits[fold].test.labels, outcome.predicted)

    def _finished(self) -> list[Cell]:
        """The challengers that can be compared with the default."""
        return [cell for cell in self.candidates if cell != DEFAULT and self.shared_folds(cell)]

    def shared_folds(self, cell: Cell) -> list[int]:
        return sorted(self.candidates[cell].folds.keys() & self.candidates[DEFAULT].folds.keys())

    def accuracy_gain(self, cell: Cell) -> Gain:
        own, default = self.candidates[cell].right, self.candidates[DEFAULT].right
        return self._gain({fold: own[fold] * 1.0 - default[fold] for fold in self.shared_folds(cell)})

    def brier_gain(self, cell: Cell) -> Gain:
        """It moves with accuracy and is far less noisy, as each text counts by how near it came."""
        own, default = self.candidates[cell].folds, self.candidates[DEFAULT].folds
        losses = {fold: np.array([default[fold].losses, own[fold].losses]) for fold in self.shared_folds(cell)}
        return self._gain({fold: np.subtract(*both) for fold, both in losses.items()})

    def _gain(self, differences: dict[int, np.ndarray]) -> Gain:
        """Near copies are right or wrong together, so the error is clustered by group."""
        values = np.concatenate([*differences.values()])
        return Gain(float(values.mean()), standard_error(values, self.dataset.test_groups(differences)))

    def within_bound(self, cell: Cell) -> bool:
        return bool(self.candidates[cell].folds) and self.candidates[cell].p90 <= self.max_p90

    def _score(self, cell: Cell, errors: float = 0) -> float:
        """Both gains in one figure, moved by so many standard errors."""
        accuracy, brier = self.accuracy_gain(cell), self.brier_gain(cell)
        return (accuracy.mean + errors * accuracy.error) / 2 + brier.mean + errors * brier.error

    def _promising(self, cells: Sequence[Cell]) -> list[Cell]:
        """The best first. If the default is too slow, a challenger need not beat it."""
        fit = [cell for cell in cells if self.shared_folds(cell) and not self.candidates[cell].failure]
        floor = 0 if self.within_bound(DEFAULT) else -math.inf
        kept = [cell for cell in fit if self.within_bound(cell) and self._score(cell, 0.5) > floor]
        return sorted(kept, key=self._score, reverse=True)

    def _affordable(self, cells: Sequence[Cell], rounds: int) -> tuple[list[Cell], float]:
        """Those that fit in the rounds to come, and the seconds to keep back for training any of them."""
        kept: list[Cell] = []
        spending, reserve = self.slowdown * self.candidates[DEFAULT].fold_seconds, 0.0
        for cell in cells:
            # A new candidate is taken to cost what the default does for each member, until it has run.
            known = [self.candidates.get(Cell((member,))) for member in cell.members]
            parts = [part if part and part.folds else self.candidates[DEFAULT] for part in known]
            unpaid = [part for part, member in zip(parts, cell.members, strict=True) if not _has(kept, member)]
            cost = self.slowdown * sum(part.fold_seconds for part in unpaid)
            final = max(reserve, self.slowdown * FINAL_COST * sum(part.fit_seconds for part in parts))
            if (spending + cost) * (rounds if kept else 1) + final < self._left:
                kept.append(cell)
                spending, reserve = spending + cost, final
        return kept, reserve

    def winners(self) -> list[Cell]:
        """The challengers that may replace the default, the best first. Each has run on two folds at least."""
        challengers = [cell for cell in self._finished() if self.within_bound(cell)]
        if self.within_bound(DEFAULT):
            challengers = [
                cell for cell in challengers if len(self.shared_folds(cell)) > 1 and self._beyond_noise(cell)
            ]
        return sorted(challengers, key=lambda cell: self._score(cell, -1), reverse=True)

    def _beyond_noise(self, cell: Cell) -> bool:
        """Among many challengers, one would pass on accuracy by luck, so its probabilities must be better too."""
        accuracy, brier = self.accuracy_gain(cell), self.brier_gain(cell)
        return accuracy.mean > max(STANDARD_ERRORS * accuracy.error, LEAST_GAIN) and brier.mean > brier.error

    def row(self, cell: Cell) -> Row:
        candidate, name = self.candidates[cell], self.dataset.name
        if not (folds := self.shared_folds(cell)):
            return Row(name, cell.name, peer=False, error=candidate.failure or "not compared")
        return Row.of(self.dataset, cell, {fold: candidate.folds[fold] for fold in folds})


def _has(cells: Sequence[Cell], member: str) -> bool:
    return any(member in cell.members for cell in [DEFAULT, *cells])
