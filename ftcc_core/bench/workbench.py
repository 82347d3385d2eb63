"""Measures cells on one split, training each member once for all the ensembles that have it."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.bench.deadline import finishing_by
from ftcc_core.bench.grid import Cell
from ftcc_core.bench.measure import Measurement, cpu_seconds, measure, speed_of
from ftcc_core.bench.ours import Ours
from ftcc_core.bench.peers import make_peer
from ftcc_core.bench.splits import Split
from ftcc_core.classifier import Classifier, fit_on
from ftcc_core.data.inputs import as_corpus
from ftcc_core.errors import FtccError
from ftcc_core.evaluation.metrics import label_list
from ftcc_core.model.training import MemberCache
from ftcc_core.support import progress
from ftcc_core.support.gain import brier_scores

CHUNK_TEXTS = 500
# Brier scores count this many of a text's likeliest classes, so that one pass gives them with the answers.
SCORED_CLASSES = 10


@dataclass(frozen=True)
class Conditions:
    timing_seconds: float = 0.5
    """Roughly what is spent on timing each cell."""
    max_size: int | None = None
    deadline: float = math.inf
    """By `time.time`, which machines share."""
    cell_seconds: float = math.inf


class Failure(NamedTuple):
    message: str


def failure_of(error: Exception) -> Failure:
    return Failure(str(error) if isinstance(error, FtccError) else f"{type(error).__name__}: {error}")


class Workbench:
    def __init__(self, split: Split, groups: np.ndarray | None, conditions: Conditions) -> None:
        self.train, self.test, self.groups, self.conditions = *split, groups, conditions

    def run(self, cells: Sequence[Cell]) -> Iterator[Measurement | Failure]:
        uses = Counter(member for cell in cells for member in cell.members)
        for cell in cells:
            uses.subtract(cell.members)
            try:
                with finishing_by(min(self.conditions.deadline, time.time() + self.conditions.cell_seconds)):
                    outcome: Measurement | Failure = self._measure(cell, [m for m in cell.members if not uses[m]])
            except Exception as error:  # Whatever a plugin or a peer raises, the other cells go on.
                outcome = failure_of(error)
            yield outcome

    @cached_property
    def _members(self) -> tuple[MemberCache, float]:
        """With the time that it took to number the classes and find the groups."""
        return cpu_seconds(lambda: MemberCache(as_corpus(*self.train, self.groups)))

    def _measure(self, cell: Cell, last_used: list[str]) -> Measurement:
        if cell.peer:
            return measure(make_peer(cell.peer), self.train, self.test.texts, self.conditions.timing_seconds)
        ours = Ours(Classifier(list(cell.members), cell.voting, max_size=self.conditions.max_size))
        ours.warm_up()
        cache, preparing = self._members
        reused = sum(cache.seconds.get(member, 0) for member in cell.members)
        try:
            _, fitting = cpu_seconds(lambda: fit_on(ours.model, cache))
        finally:
            for member in last_used:
                cache.forget(member)
        predicted, top_probability, losses = self._answers(ours.model)
        speed = speed_of(ours, self.test.texts, self.conditions.timing_seconds)
        return Measurement(predicted, top_probability, preparing + reused + fitting, speed, ours.size(), losses)

    def _answers(self, model: Classifier) -> tuple[list[Any], np.ndarray | None, np.ndarray]:
        """Each test text's label, the probability of its likeliest class, and its Brier score."""
        (texts, labels), predicted, tops = self.test, list[Any](), list[Any]()
        with progress.task("Testing", len(texts)) as advance:
            for start in range(0, len(texts), CHUNK_TEXTS):
                answers = model.decide(texts[start : start + CHUNK_TEXTS], top=SCORED_CLASSES)
                predicted += answers.labels
                tops += answers.top or []
                advance(len(answers.labels))
        true_sets = [set(label_list(true)) for true in labels]
        probabilities = np.array([[probability for _, probability in top] for top in tops])
        truth = np.array([[label in true for label, _ in top] for top, true in zip(tops, true_sets, strict=True)])
        missed = np.array(list(map(len, true_sets))) - truth.sum(axis=1)
        losses = brier_scores(probabilities, truth) + missed
        return predicted, None if model.multi_label_ else probabilities[:, 0], losses
