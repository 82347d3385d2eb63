"""Measures cells on one split, training and sizing each member once for all the ensembles that have it."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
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
from ftcc_core.classifier import Classifier
from ftcc_core.data.corpus import Corpus
from ftcc_core.data.inputs import as_corpus
from ftcc_core.errors import FtccError
from ftcc_core.evaluation.metrics import label_list
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.ensemble import Ensemble, Trained, train_member
from ftcc_core.model.training import settled_voting
from ftcc_core.support import progress

CHUNK_TEXTS = 500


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


class Sized(NamedTuple):
    trained: Trained
    fit_seconds: float
    sizes: np.ndarray


def failure_of(error: Exception) -> Failure:
    return Failure(str(error) if isinstance(error, FtccError) else f"{type(error).__name__}: {error}")


class Workbench:
    def __init__(self, split: Split, conditions: Conditions) -> None:
        self.train, self.test, self.conditions = *split, conditions
        self.members: dict[str, Sized | Exception] = {}

    def run(self, cells: Sequence[Cell]) -> Iterator[Measurement | Failure]:
        uses = Counter(member for cell in cells for member in cell.members)
        for cell in cells:
            try:
                with finishing_by(min(self.conditions.deadline, time.time() + self.conditions.cell_seconds)):
                    outcome: Measurement | Failure = self._measure(cell)
            except Exception as error:  # Whatever a plugin or a peer raises, the other cells go on.
                outcome = failure_of(error)
            uses.subtract(cell.members)
            self.members = {member: sized for member, sized in self.members.items() if uses[member]}
            yield outcome

    def _measure(self, cell: Cell) -> Measurement:
        if cell.peer:
            return measure(make_peer(cell.peer), self.train, self.test.texts, self.conditions.timing_seconds)
        ours = Ours(Classifier(list(cell.members), cell.voting, max_size=self.conditions.max_size))
        ours.warm_up()
        if self.conditions.max_size is None:
            sizes, fit_seconds = self._assemble(ours.model, cell)
        else:  # A member's share of the bytes depends on its ensemble, so nothing can be reused.
            _, fit_seconds = cpu_seconds(lambda: ours.fit(*self.train))
            sizes = self._in_chunks(ours.model.ensemble_.sizes)
        ensemble = ours.model.ensemble_
        probabilities = ensemble.rule.probabilities(sizes)
        return Measurement(
            predicted=_labels(ensemble, probabilities),
            top_probability=None if ensemble.rule.multi_label else probabilities.max(axis=1),
            fit_seconds=fit_seconds,
            speed=speed_of(ours, self.test.texts, self.conditions.timing_seconds),
            size=ours.size(),
            losses=_brier_scores(probabilities, ensemble.names, self.test.labels),
        )

    def _assemble(self, model: Classifier, cell: Cell) -> tuple[np.ndarray, float]:
        """Fits `model` from shared members. Gives the test texts' sizes, and what training it alone would cost."""
        (corpus, corpus_seconds), parts = self._corpus, [self._sized(member) for member in cell.members]
        trained, voting = [part.trained for part in parts], settled_voting(cell.voting, None, len(parts))
        model.ensemble_, rule_seconds = cpu_seconds(lambda: Ensemble.fit(trained, corpus, voting, None))
        seconds = corpus_seconds + sum(part.fit_seconds for part in parts) + rule_seconds
        return np.stack([part.sizes for part in parts], axis=1), seconds

    @cached_property
    def _corpus(self) -> tuple[Corpus, float]:
        corpus, numbering = cpu_seconds(lambda: as_corpus(*self.train))
        return corpus, numbering + cpu_seconds(lambda: corpus.held_rows)[1]

    def _sized(self, member: str) -> Sized:
        if member not in self.members:
            try:
                spec, corpus = MemberSpec.parse(member), self._corpus[0]
                trained, seconds = cpu_seconds(lambda: train_member(spec, corpus, None, 1))
                sizes = self._in_chunks(lambda texts: trained.member.sizes(spec.representation.apply(texts)))
                self.members[member] = Sized(trained, seconds, sizes)
            except Exception as error:
                self.members[member] = error
        if isinstance(found := self.members[member], Exception):
            raise found
        return found

    def _in_chunks(self, sizes_of: Callable[[Sequence[str]], np.ndarray]) -> np.ndarray:
        texts, parts = self.test.texts, []
        with progress.task("Testing", len(texts)) as advance:
            for start in range(0, len(texts), CHUNK_TEXTS):
                parts.append(sizes_of(texts[start : start + CHUNK_TEXTS]))
                advance(len(parts[-1]))
        return np.concatenate(parts)


def _labels(ensemble: Ensemble, probabilities: np.ndarray) -> list[Any]:
    best, rule = probabilities.argmax(axis=1), ensemble.rule
    if rule.multi_label:
        return [ensemble.name_array[row].tolist() for row in rule.given(best, probabilities, rule.offsets)]
    return list(ensemble.name_array[best])


def _brier_scores(probabilities: np.ndarray, names: list[Any], labels: list[Any]) -> np.ndarray:
    column = {name: place for place, name in enumerate(names)}
    scores = (probabilities**2).sum(axis=1)
    for row, true in enumerate(labels):
        scores[row] += sum(1 - 2 * probabilities[row, column[y]] if y in column else 1 for y in label_list(true))
    return scores
