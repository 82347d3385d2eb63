"""Splits a corpus so that each group stays on one side. The splits follow the texts, not their order in the file."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ftcc_core.data.constants import FEWEST_HELD_OUT, FOLDS, HELD_A_GROUP, MANY_REPEATS, MOST_HELD_OUT
from ftcc_core.data.groups import count_earlier
from ftcc_core.data.shingles import scrambled

if TYPE_CHECKING:
    from ftcc_core.data.corpus import Corpus

# Bounds the memory of calibration: held-out texts × classes.
MOST_HELD_OUT_CELLS = 2_000_000


class Fold(NamedTuple):
    train: np.ndarray
    held: np.ndarray
    """New texts, of whose groups nothing is in `train`; then `repeats` texts that have a copy there."""
    repeats: int = 0


def _strata(corpus: Corpus, groups: np.ndarray) -> np.ndarray:
    """At each group's first row, its rarest class, counted from 1. It is 0 for a group with no label."""
    rank = np.argsort(np.argsort(-corpus.counts, kind="stable")) + 1
    strata = np.zeros(len(corpus.texts), np.int64)
    np.maximum.at(strata, groups[corpus.label_rows], rank[corpus.labels.indices])
    return strata


def _dealt_groups(corpus: Corpus, strata: np.ndarray, seed: int) -> np.ndarray:
    """The groups' first rows, shuffled and then sorted by stratum."""
    keys = np.full(len(strata), np.iinfo(np.uint64).max)
    np.minimum.at(keys, corpus.groups, corpus.grouping.keys)
    firsts = np.flatnonzero(corpus.groups == np.arange(len(strata)))
    firsts = firsts[np.argsort(scrambled(keys[firsts], seed), kind="stable")]
    return firsts[np.argsort(strata[firsts].astype(np.uint16), kind="stable")]


def dealing_order(corpus: Corpus, seed: int = 0) -> np.ndarray:
    """Each row's place in a stratified deal, which its group shares. `place % k` gives k folds."""
    dealt, places = _dealt_groups(corpus, _strata(corpus, corpus.groups), seed), np.zeros(len(corpus.texts), np.int64)
    places[dealt] = np.arange(len(dealt))
    return places[corpus.groups]


def _shuffled(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """Copies of a text are spread out too, by their labels and their number."""
    labels = np.bincount(corpus.label_rows, corpus.labels.indices + 1, len(corpus.texts))[rows].astype(np.uint64)
    keys = scrambled(corpus.grouping.keys[rows]) + labels
    return rows[np.argsort(scrambled(scrambled(keys) + count_earlier(keys).astype(np.uint64)), kind="stable")]


def _new_texts(corpus: Corpus, rows: np.ndarray, most: int) -> np.ndarray:
    """Of `rows`, one for each template, and a few of a group: more where all groups are large, within `most`."""
    rows = _shuffled(corpus, rows)
    rows = rows[count_earlier(corpus.grouping.templates[rows]) == 0]
    places = count_earlier(corpus.groups[rows])
    return rows[(places < HELD_A_GROUP) | (places * (places == 0).sum() < min(len(rows), most))]


def _offered_repeats(corpus: Corpus) -> list[np.ndarray]:
    """For each fold, the repeats in a tenth of the rows. No row is offered twice, and none if repeats are few."""
    templates = corpus.grouping.templates
    rows = _shuffled(corpus, np.arange(len(templates))) if corpus.repeat_share >= MANY_REPEATS else templates[:0]
    is_repeat = np.bincount(templates)[templates] > 1
    return [tenth[is_repeat[tenth]] for tenth in (rows[fold :: 2 * FOLDS] for fold in range(FOLDS))]


def _with_repeats(corpus: Corpus, train: np.ndarray, new: np.ndarray, most: int, offered: np.ndarray) -> Fold:
    """Also holds out those of the `offered` repeats whose template stays in training."""
    if not len(offered):
        return Fold(train, new)
    templates = corpus.grouping.templates
    repeats = offered[np.isin(offered, train)][:most]
    left = np.bincount(templates[np.setdiff1d(train, repeats, True)], minlength=len(templates))
    repeats = repeats[left[templates[repeats]] > 0]
    return Fold(np.setdiff1d(train, repeats, True), np.concatenate([new, repeats]), len(repeats))


def _newest(corpus: Corpus, times: np.ndarray, most: int) -> Fold | None:
    """Of each class, or a class that is new would be all that is tested.

    A reply to an older text is neither new nor a repeat, and is skipped.
    """
    rows, newest_first = np.arange(len(times)), np.argsort(times, kind="stable")[::-1]
    strata, is_old = _strata(corpus, rows)[newest_first], np.empty(len(rows), bool)
    is_old[newest_first] = count_earlier(strata) >= np.bincount(strata)[strata] // max(FOLDS, -(-len(rows) // most))
    new = _new_texts(corpus, rows[~np.isin(corpus.groups, corpus.groups[is_old])], most)
    repeats = rows[~is_old & np.isin(corpus.grouping.templates, corpus.grouping.templates[is_old])]
    repeats = repeats[: len(rows) * (corpus.repeat_share >= MANY_REPEATS)]
    held = np.concatenate([new, repeats])
    return Fold(rows[is_old], held, len(repeats)) if len(held) >= FEWEST_HELD_OUT // FOLDS else None


def calibration_folds(corpus: Corpus) -> list[Fold]:
    """The newest rows, if they have times and are enough. Else a fifth of each class's groups, or several fifths.

    A class with one group is never held out. If nothing can be, the one fold tests on its training texts.
    """
    rows, most = np.arange(len(corpus.texts)), min(MOST_HELD_OUT, MOST_HELD_OUT_CELLS // corpus.labels.classes)
    if corpus.times is not None and (newest := _newest(corpus, corpus.times, most)):
        return [newest]
    strata, offered = _strata(corpus, corpus.groups), _offered_repeats(corpus)
    dealt = _dealt_groups(corpus, strata, 0)
    dealt = dealt[np.bincount(strata[dealt])[strata[dealt]] > 1]
    if not len(dealt):
        fold = _with_repeats(corpus, rows, rows[:0], most, offered[0])
        return [fold if fold.repeats else Fold(rows, _shuffled(corpus, rows)[:most])]
    stride = max(FOLDS, len(dealt) // most)
    count = min(FOLDS, len(dealt), -(-min(most, FEWEST_HELD_OUT) * stride // len(dealt)))
    folds = []
    for start in range(count):
        is_held = np.isin(corpus.groups, dealt[start::stride])
        new = _new_texts(corpus, rows[is_held], most // count)
        folds.append(_with_repeats(corpus, rows[~is_held], new, most // count, offered[start]))
    return folds
