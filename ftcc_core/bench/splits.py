"""Labelled texts, and the ways to cut them into a part to train on and a part to test on."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.data.constants import MANY_REPEATS
from ftcc_core.data.corpus import Corpus
from ftcc_core.data.folds import dealing_order
from ftcc_core.data.groups import group_texts
from ftcc_core.data.inputs import as_corpus, as_labels, as_texts
from ftcc_core.errors import DataError, OptionError
from ftcc_core.evaluation.metrics import label_list
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.labels import match_labels

TEST_SHARE = 0.2

# Which rows train, and which test.
Masks = tuple[np.ndarray, np.ndarray]


class Labelled(NamedTuple):
    texts: list[str]
    labels: list[Any]

    def take(self, rows: Iterable[int]) -> Labelled:
        rows = list(rows)
        return Labelled([self.texts[row] for row in rows], [self.labels[row] for row in rows])


class Split(NamedTuple):
    train: Labelled
    test: Labelled


class Groups(NamedTuple):
    """For each text of a split, a number that its near copies share."""

    train: np.ndarray | None
    test: np.ndarray


def labelled(texts: Any, labels: Any) -> Labelled:
    """Checked texts, with labels as strings so that results can be saved."""
    checked = list(as_texts(texts))
    if not checked:
        raise DataError("There are no texts. Each part of a data set needs some.")
    entries, multi_label = as_labels(labels, len(checked))
    return Labelled(checked, [[*map(str, entry)] if multi_label else str(entry) for entry in entries])


def is_multi_label(labels: Sequence[Any]) -> bool:
    return isinstance(labels[0], list)


def sample_rows(count: int, most: int | None, seed: int = 0) -> np.ndarray:
    """A seeded sample in file order. A smaller sample is part of a larger one."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def _random_parts(corpus: Corpus, test_share: float, folds: int | None, seed: int) -> list[Masks]:
    place = dealing_order(corpus, seed)
    if folds is None:
        tests = [np.floor((place + 1) * test_share) > np.floor(place * test_share)]
    else:
        tests = [place % folds == fold for fold in range(min(folds, place.max() + 2))]
    return [(~test, test) for test in tests]


def _latest_parts(corpus: Corpus, test_share: float, folds: int | None) -> tuple[list[Masks], int]:
    """Training and test masks, the latest first, and how many rows were left out as near copies of earlier ones.

    Several folds are successive periods of the later half, each trained on all that came before.
    """
    count = len(corpus.texts)
    age = np.arange(count) if corpus.times is None else corpus.times
    shares = np.array([1, 1 - test_share]) if folds is None else np.linspace(1, 0.5, min(folds, count) + 1)
    parts, left_out = [], 0
    for end, start in pairwise(np.round(shares * count)):
        past, period = age < start, (age >= start) & (age < end)
        new = period & ~np.isin(corpus.groups, corpus.groups[past])
        parts.append((past, new))
        left_out += int((period & ~new).sum())
    return parts, left_out


def _few_rows(corpus: Corpus, per_class: int, seed: int) -> np.ndarray:
    """The first rows of each class in a seeded order, no two of them near copies."""
    rows = np.random.default_rng(seed).permutation(len(corpus.texts))
    place = np.argsort(rows)
    picked = []
    for own in corpus.class_rows(rows):
        own = own[np.argsort(place[own])]
        picked.append(own[np.sort(np.unique(corpus.groups[own], return_index=True)[1])[:per_class]])
    return np.unique(np.concatenate(picked))


def _unseen_labels(splits: list[Split]) -> list[str]:
    unseen: Counter[str] = Counter()
    for train, test in splits:
        known = {label for row in train.labels for label in label_list(row)}
        unseen.update(label for row in test.labels for label in label_list(row) if label not in known)
    note = f"Missing from training, so always wrong: {listed(unseen)} ({counted(unseen.total(), 'text')})."
    return [note] if unseen else []


@dataclass(frozen=True)
class Dataset:
    """Named texts with one or more splits. Make one with `given` or `cut`."""

    name: str
    splits: list[Split]
    notes: list[str] = field(default_factory=list)
    groups: list[Groups] | None = field(default=None, repr=False, compare=False)
    """One for each split. Without them, `fit` finds near copies by itself, and test texts count as independent."""
    draws: int = 1
    """How many times each text is tested, with other training texts."""

    @classmethod
    def given(cls, name: str, train: tuple[Any, Any], test: tuple[Any, Any]) -> Dataset:
        """A split that was made elsewhere. Each part is a pair: texts and labels."""
        training, (texts, labels) = labelled(*train), labelled(*test)
        classes = dict.fromkeys(label for row in training.labels for label in label_list(row))
        split = Split(training, Labelled(texts, match_labels(labels, classes)))
        trained, grouping = len(training.texts), group_texts(training.texts + texts)
        copies, near = (int((first[trained:] < trained).sum()) for first in (grouping.copies, grouping.groups))
        groups = Groups(None, grouping.groups[trained:])
        more = f", and {near - copies:,} more have a near copy there" * (near > copies)
        note = f"{copies:,} of {len(texts):,} test texts also stand in the training part{more}."
        return cls(name, [split], [note] * bool(near) + _unseen_labels([split]), [groups])

    @classmethod
    def cut(
        cls,
        name: str,
        texts: Any,
        labels: Any,
        *,
        groups: Any = None,
        times: Any = None,
        test_share: float | None = None,
        folds: int | None = None,
        in_order: bool = False,
        seed: int = 0,
    ) -> Dataset:
        """A stratified split or `folds`. With `times` or `in_order`, the latest rows are the test.

        Near copies stay on one side, and so do texts with the same value in `groups`.
        """
        if folds is not None and (folds < 2 or in_order or test_share is not None):
            raise OptionError("Cross-validation takes 2 folds or more, and neither a test share nor the file's order.")
        if in_order and times is not None:
            raise OptionError("The rows can be in the file's order or in order of time. Choose one.")
        test_share = TEST_SHARE if test_share is None else test_share
        if not 0 < test_share < 1:
            raise OptionError(f"The test share is {test_share}. Give a number between 0 and 1, such as {TEST_SHARE}.")
        data = labelled(texts, labels)
        corpus, left_out = as_corpus(*data, groups, times=times), 0
        if in_order or times is not None:
            masks, left_out = _latest_parts(corpus, test_share, folds)
        else:
            masks = _random_parts(corpus, test_share, folds, seed)
        if groups is not None and not all(test.any() for _, test in masks) and (in_order or times is not None):
            raise DataError(f"In {name}, no group begins late enough to be tested. Split by group or by time alone.")
        if not all(train.any() and test.any() for train, test in masks):
            raise DataError(
                f"{name} has too few distinct texts for this split: near copies count as one, which leaves "
                f"{len(np.unique(corpus.groups)):,}. Add texts, or split it another way."
            )
        splits = [Split(data.take(np.flatnonzero(train)), data.take(np.flatnonzero(test))) for train, test in masks]
        notes = [f"{left_out:,} of the latest texts repeat earlier ones, and are left out of the test."] * bool(
            left_out
        )
        if corpus.repeat_share >= MANY_REPEATS:
            notes.append(
                f"{corpus.repeat_share:.0%} of the rows repeat another. These scores are for new texts alone; "
                "`ftcc train` also measures repeats."
            )
        parts = [Groups(corpus.groups[train], corpus.groups[test]) for train, test in masks]
        return cls(name, splits, notes + _unseen_labels(splits), parts)

    def sampled(self, most: int | None, seed: int = 0) -> Dataset:
        """The same, tested on a seeded sample of at most `most` texts in all."""
        if most is None or most >= (tested := len(self.tested.texts) // self.draws):
            return self
        each = max(1, most * self.draws // len(self.splits))
        picks = [sample_rows(len(test.texts), each, seed) for _, test in self.splits]
        return replace(
            self,
            splits=[Split(train, test.take(rows)) for (train, test), rows in zip(self.splits, picks, strict=True)],
            notes=[f"The test is a seeded sample of {tested:,}.", *self.notes],
            groups=self.groups and [Groups(own[0], own[1][rows]) for own, rows in zip(self.groups, picks, strict=True)],
        )

    def with_few_labels(self, per_class: int, draws: int = 1, seed: int = 0) -> Dataset:
        """The same, trained on `per_class` texts of each class. Each of `draws` picks others."""
        if per_class < 1 or draws < 1:
            raise OptionError("The texts a class, and the draws, must be 1 or more.")
        splits, groups = [], []
        for number, (train, test) in enumerate(self.splits):
            corpus = as_corpus(*train, self.training_groups(number))
            splits += [Split(train.take(_few_rows(corpus, per_class, seed + draw)), test) for draw in range(draws)]
            groups += [Groups(None, self.test_groups([number]))] * draws
        note = f"Training has up to {counted(per_class, 'text')} a class."
        return Dataset(self.name, splits, [note, *self.notes], groups, self.draws * draws)

    @cached_property
    def tested(self) -> Labelled:
        """The test parts, one after another."""
        tests = [split.test for split in self.splits]
        return Labelled([text for test in tests for text in test.texts], [y for test in tests for y in test.labels])

    @property
    def summary(self) -> str:
        trained, tested = len(self.splits[0].train.texts), counted(len(self.tested.texts) // self.draws, "text")
        folds, draws = len(self.splits) // self.draws, f" Scores are over {self.draws} draws." * (self.draws > 1)
        if folds > 1:
            return f"Tested on {tested} in {folds} folds, each trained on about {trained:,}.{draws}"
        return f"Trained on {counted(trained, 'text')} and tested on {tested}.{draws}"

    def training_groups(self, split: int) -> np.ndarray | None:
        return self.groups[split].train if self.groups else None

    def test_groups(self, splits: Iterable[int]) -> np.ndarray:
        """For the test texts of these splits, one after another."""
        if self.groups:
            return np.concatenate([self.groups[split].test for split in splits])
        return np.arange(sum(len(self.splits[split].test.texts) for split in splits))

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for number, split in enumerate(self.splits):
            digest.update(json.dumps([split, self.training_groups(number)], default=np.ndarray.tolist).encode())
        return digest.hexdigest()
