"""Labelled texts, and the ways to cut them into a part to train on and a part to test on."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.data.corpus import originals
from ftcc_core.data.inputs import as_labels, as_texts
from ftcc_core.errors import DataError, OptionError
from ftcc_core.evaluation.metrics import label_list
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.labels import match_labels

TEST_SHARE = 0.2


class Labelled(NamedTuple):
    texts: list[str]
    labels: list[Any]

    def take(self, rows: Iterable[int]) -> "Labelled":
        rows = list(rows)
        return Labelled([self.texts[row] for row in rows], [self.labels[row] for row in rows])


class Split(NamedTuple):
    train: Labelled
    test: Labelled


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


def dealing_order(data: Labelled, seed: int) -> np.ndarray:
    """Each row's place among the distinct texts, shuffled and then grouped by (rarest) label. Copies share a place."""
    original = originals(data.texts)
    counts = Counter(label for row in data.labels for label in label_list(row))
    rarity = {label: rank for rank, (label, _) in enumerate(counts.most_common())}
    distinct = np.random.default_rng(seed).permutation(np.unique(original)).tolist()
    distinct.sort(key=lambda row: max(map(rarity.__getitem__, label_list(data.labels[row])), default=-1))
    place = np.zeros(len(original), np.int64)
    place[distinct] = np.arange(len(distinct))
    return place[original]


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

    @classmethod
    def given(cls, name: str, train: tuple[Any, Any], test: tuple[Any, Any]) -> "Dataset":
        """A split that was made elsewhere. Each part is a pair: texts and labels."""
        training, (texts, labels) = labelled(*train), labelled(*test)
        classes = dict.fromkeys(label for row in training.labels for label in label_list(row))
        split = Split(training, Labelled(texts, match_labels(labels, classes)))
        trained = len(split.train.texts)
        overlap = int((originals(split.train.texts + split.test.texts)[trained:] < trained).sum())
        note = f"{overlap:,} of {len(split.test.texts):,} test texts also stand in the training part."
        return cls(name, [split], [note] * bool(overlap) + _unseen_labels([split]))

    @classmethod
    def cut(
        cls,
        name: str,
        texts: Any,
        labels: Any,
        *,
        test_share: float | None = None,
        folds: int | None = None,
        in_order: bool = False,
        seed: int = 0,
    ) -> "Dataset":
        """A stratified split, stratified `folds`, or the last rows as the test. Copies of a text never straddle it."""
        if folds is not None and (folds < 2 or in_order or test_share is not None):
            raise OptionError("Cross-validation takes 2 folds or more, and neither a test share nor the file's order.")
        test_share = TEST_SHARE if test_share is None else test_share
        if not 0 < test_share < 1:
            raise OptionError(f"The test share is {test_share}. Give a number between 0 and 1, such as {TEST_SHARE}.")
        data, notes = labelled(texts, labels), []
        if in_order:
            past = np.arange(len(data.texts)) < round(len(data.texts) * (1 - test_share))
            new = originals(data.texts) >= past.sum()
            masks = [(past, new)]
            if repeats := int((~past & ~new).sum()):
                notes.append(f"{repeats:,} of the latest texts repeat earlier ones, and are left out of the test.")
        elif folds is None:
            place = dealing_order(data, seed)
            held = np.floor((place + 1) * test_share) > np.floor(place * test_share)
            masks = [(~held, held)]
        else:
            fold = dealing_order(data, seed) % folds
            masks = [(fold != number, fold == number) for number in range(min(folds, len(fold) + 1))]
        if not all(train.any() and test.any() for train, test in masks):
            raise DataError(f"{name} has too few distinct texts for this split. Add texts, or split it another way.")
        splits = [Split(data.take(np.flatnonzero(train)), data.take(np.flatnonzero(test))) for train, test in masks]
        return cls(name, splits, notes + _unseen_labels(splits))

    def sampled(self, most: int | None, seed: int = 0) -> "Dataset":
        """The same, tested on a seeded sample of at most `most` texts in all."""
        if most is None or most >= len(self.tested.texts):
            return self
        each = max(1, most // len(self.splits))
        splits = [Split(train, test.take(sample_rows(len(test.texts), each, seed))) for train, test in self.splits]
        return Dataset(self.name, splits, [f"The test is a seeded sample of {len(self.tested.texts):,}.", *self.notes])

    @cached_property
    def tested(self) -> Labelled:
        """The test parts, one after another."""
        tests = [split.test for split in self.splits]
        return Labelled([text for test in tests for text in test.texts], [y for test in tests for y in test.labels])

    @property
    def summary(self) -> str:
        trained, tested = len(self.splits[0].train.texts), counted(len(self.tested.texts), "text")
        if len(self.splits) > 1:
            return f"Tested on {tested} in {len(self.splits)} folds, each trained on about {trained:,}."
        return f"Trained on {counted(trained, 'text')} and tested on {tested}."

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for split in self.splits:
            digest.update(json.dumps(split).encode())
        return digest.hexdigest()
