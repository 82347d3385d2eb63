"""Training texts with numbered classes, and the texts that are held out for calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ftcc_core.data.constants import FEWEST_OTHER_LABELS, RECURRING_ROWS
from ftcc_core.data.folds import Fold, calibration_folds
from ftcc_core.data.groups import Grouping, first_rows
from ftcc_core.data.seen import wordings
from ftcc_core.data.shingles import scrambled
from ftcc_core.plugin.hookspec import LabelMatrix


@dataclass(frozen=True)
class Corpus:
    texts: Sequence[str]
    labels: LabelMatrix
    names: list[Any]
    """The label of each class, without the reference class of a multi-label corpus."""
    grouping: Grouping
    weights: np.ndarray | None = None
    """Sample weights, with a mean of 1."""
    times: np.ndarray | None = None

    def with_texts(self, texts: Sequence[str]) -> Corpus:
        """The same corpus, and the same folds, in another representation."""
        other = replace(self, texts=texts)
        vars(other)["folds"] = self.folds
        return other

    def _classes_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those rows of the label matrix, as its `indptr` and `indices`."""
        starts, counts = self.labels.indptr[rows], np.diff(self.labels.indptr)[rows]
        indptr = np.concatenate([[0], np.cumsum(counts)])
        return indptr, self.labels.indices[np.repeat(starts - indptr[:-1], counts) + np.arange(indptr[-1])]

    def take(self, rows: np.ndarray) -> Corpus:
        """Those rows, with the groups that they have here, and with the classes that they have."""
        indptr, classes = self._classes_of(rows)
        kept, indices = np.unique(classes, return_inverse=True)
        several = self.labels.multi_label
        copies, templates, groups, keys = (column[rows] for column in self.grouping)
        return Corpus(
            tuple(map(self.texts.__getitem__, rows.tolist())),
            LabelMatrix(indptr, indices.astype(np.int32), len(kept) + several, several),
            [self.names[index] for index in kept.tolist()],
            Grouping(first_rows(copies), first_rows(templates), first_rows(groups), keys),
            None if self.weights is None else self.weights[rows] / self.weights[rows].mean(),
            None if self.times is None else self.times[rows],
        )

    @property
    def groups(self) -> np.ndarray:
        return self.grouping.groups

    @property
    def copies(self) -> np.ndarray:
        return self.grouping.copies

    @cached_property
    def repeat_share(self) -> float:
        """The share of rows whose template another row has: by Good and Turing, the chance that a new row's does."""
        templates = self.grouping.templates
        return float((np.bincount(templates)[templates] > 1).mean())

    @cached_property
    def sources(self) -> np.ndarray:
        """The groups as plugins count them to find secrets. A few copies count once, whatever groups they were given.

        Where a template has several labels, its numbers must tell them apart, as a log line's status code does. They
        could not be learned from one group, so each variant counts by itself, and each row of a variant that recurs.
        """
        templates, rows = self.grouping.templates, np.arange(len(self.texts))
        alike, commonest = first_rows(scrambled(templates.astype(np.uint64)) + self.label_keys), np.zeros_like(rows)
        np.maximum.at(commonest, templates, np.bincount(alike)[alike])
        has_others = np.bincount(templates)[templates] - commonest[templates] >= FEWEST_OTHER_LABELS
        has_variants = (np.bincount(templates, self.copies == rows) > 1)[templates]
        is_whole = (np.bincount(templates, self.groups != self.groups[templates]) == 0)[templates]  # In given groups.
        own = np.where(np.bincount(self.copies)[self.copies] >= RECURRING_ROWS, rows, self.copies)
        return first_rows(np.where(has_others & has_variants & is_whole, own + len(rows), self.groups[own]))

    @cached_property
    def label_keys(self) -> np.ndarray:
        """A hash of each row's labels."""
        keys = np.zeros(len(self.texts), np.uint64)
        np.add.at(keys, self.label_rows, scrambled(self.labels.indices.astype(np.uint64), 1))
        return keys

    @cached_property
    def label_rows(self) -> np.ndarray:
        """The text that each entry of `labels.indices` belongs to."""
        return np.repeat(np.arange(len(self.texts)), np.diff(self.labels.indptr))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels.indices, minlength=len(self.names))

    def class_rows(self, rows: np.ndarray) -> list[np.ndarray]:
        """For each class, those of `rows` that have it, in file order."""
        wanted = np.isin(self.label_rows, rows)
        classes = self.labels.indices[wanted]
        ends = np.cumsum(np.bincount(classes, minlength=self.labels.classes))
        return np.split(self.label_rows[wanted][np.argsort(classes, kind="stable")], ends[:-1])

    def truth(self, rows: np.ndarray) -> np.ndarray:
        """Which classes each of `rows` has, as booleans: rows × named classes."""
        indptr, classes = self._classes_of(rows)
        truth = np.zeros((len(rows), len(self.names)), bool)
        truth[np.repeat(np.arange(len(rows)), np.diff(indptr)), classes] = True
        return truth

    @cached_property
    def folds(self) -> list[Fold]:
        return calibration_folds(self)

    @cached_property
    def held_is_repeat(self) -> np.ndarray:
        return np.concatenate([np.arange(len(fold.held)) >= len(fold.held) - fold.repeats for fold in self.folds])

    @cached_property
    def wordings(self) -> np.ndarray:
        return wordings(self.texts)

    @cached_property
    def held_is_seen(self) -> np.ndarray:
        """Which held-out texts a filter of their fold's training texts would know. None do where repeats are few."""
        if not self.held_is_repeat.any():
            return self.held_is_repeat
        return np.concatenate([np.isin(self.wordings[fold.held], self.wordings[fold.train]) for fold in self.folds])

    @cached_property
    def held_rows(self) -> np.ndarray:
        return np.concatenate([fold.held for fold in self.folds])

    @cached_property
    def held_texts(self) -> list[str]:
        return [self.texts[row] for row in self.held_rows.tolist()]

    @property
    def has_held_out(self) -> bool:
        return len(self.folds[0].train) < len(self.texts)
