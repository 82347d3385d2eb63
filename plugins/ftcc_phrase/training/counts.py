"""Counts the features by class."""

from typing import NamedTuple

import numpy as np

from ftcc_core import kernel
from ftcc_phrase.bags import Bags
from ftcc_phrase.features import Features, Links
from ftcc_phrase.training.examples import CLASS_BITS, Examples


class Counts(NamedTuple):
    """What the training texts say of each feature."""

    seen: np.ndarray
    """Its number of texts."""
    divergence: np.ndarray
    """The KL divergence of its spread over the classes from that of all features, times `seen`."""
    cells: np.ndarray
    """Each (feature, class) that occurs, in order, for the features that have no dense row."""
    texts: float
    entropy: float
    """Of the classes."""


class Tally(NamedTuple):
    """`counts` has each feature's texts in the class at hand, and `found` lists those that have any."""

    counts: np.ndarray
    found: np.ndarray
    seen: np.ndarray
    surprise: np.ndarray
    """Σ n·log(n / the class's share)."""
    dense: int
    cells: np.ndarray


@kernel(_nrt=False, unroll=False, pointers=True)
def _count(bags: Bags, links: Links, members: tuple, tally: Tally, listed: int, filled: int) -> tuple[int, int]:
    """Class by class, so that no table is features × classes. An n-gram's count is the sum of its words'.

    Takes and returns how much of `found` and of `cells` is in use.
    """
    (classes, copies, surprises), counts, found = members, tally.counts, tally.found
    for text in range(bags.texts):
        for at in range(bags.starts[text], bags.ends[text]):
            found[listed] = feature = bags.features[at]
            listed += counts[feature] == 0
            counts[feature] += copies[text]
        if classes[text + 1] == classes[text]:
            continue
        place = 0
        while place < listed:  # N-grams join the list, after all words.
            feature = found[place]
            for at in range(links.bounds[feature], links.bounds[feature + 1]):
                found[listed] = gram = links.grams[at]
                listed += counts[gram] == 0
                counts[gram] += counts[feature]
            count, counts[feature] = np.float32(counts[feature]), 0
            tally.seen[feature] += count
            tally.surprise[feature] += count * (surprises[classes[text]] + (np.log(count) if count > 1 else 0))
            tally.cells[filled] = feature - tally.dense << CLASS_BITS | classes[text]
            place, filled = place + 1, filled + (feature >= tally.dense)
        listed = 0
    return listed, filled


def _by_class(examples: Examples, classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The class, row and copies of each (text, class), by class. Texts with no label count as the reference class."""
    counts = np.diff(examples.bounds)
    owners, bare = np.repeat(np.arange(len(counts)), counts), np.flatnonzero((counts == 0) & (examples.copies > 0))
    owned = np.append(examples.classes, np.full(len(bare), classes - 1, np.uint16))
    copies = np.append(examples.copies[owners] * examples.shares, examples.copies[bare]).round().clip(1)
    order = np.argsort(owned, kind="stable")
    return owned[order], examples.rows[np.append(owners, bare)[order]], copies[order].astype(np.uint32)


def count_features(features: Features, examples: Examples, classes: int, dense: int) -> Counts:
    owned, rows, copies = _by_class(examples, classes)
    # A class's share is of all features, not of texts, or every common word would seem to favour wordy classes.
    masses = np.bincount(owned, features.sizes[rows] * copies, classes)
    surprises, total = np.log(masses.sum() / np.maximum(masses, 1)), len(features.kinds)
    # Room for the most cells that there can be, with a margin for rounding. What is never written takes no memory.
    most = np.minimum(features.counts[dense:] * 1.001 * np.bincount(rows).max(), classes).sum(dtype=np.float64)
    room = np.zeros(total, np.uint32), np.empty(total + 1, np.uint32)
    tally = Tally(*room, np.zeros(total, np.float32), np.zeros(total), dense, np.empty(int(most) + 1, np.int64))
    closed, listed, filled = np.append(owned, np.int32(-1)), 0, 0
    for batch, bags in features.bags(rows):
        members = closed[batch.start :], copies[batch], surprises
        listed, filled = _count(bags, features.links, members, tally, listed, filled)
    seen, cells, texts = tally.seen, tally.cells[:filled], float(copies.sum())
    cells.sort()
    divergence = np.maximum(tally.surprise.astype(np.float32) - seen * np.log(np.maximum(seen, 1)), 0)
    shares = np.bincount(owned, copies) / texts
    return Counts(seen, divergence, cells, texts, -float(shares[shares > 0] @ np.log(shares[shares > 0])))
