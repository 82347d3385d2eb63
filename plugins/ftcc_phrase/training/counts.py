"""Counts the features by class."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from ftcc_core import kernel
from ftcc_phrase.features import Bags, Features
from ftcc_phrase.tokens import ONE, ZERO
from ftcc_phrase.training.examples import CLASS_BITS, Examples


class Counts(NamedTuple):
    """What the training texts say of each feature."""

    seen: np.ndarray
    """Its number of texts."""
    divergence: np.ndarray
    """The KL divergence of its spread over the classes from that of all features, times `seen`."""
    links: np.ndarray
    """Each (feature, class) that occurs, in order, for the features that have no dense row."""
    texts: float
    entropy: float
    """Of the classes."""


@kernel(_nrt=False, unroll=False)
def _count(bags: Bags, by_class: tuple, room: tuple, sums: np.ndarray, dense: int, links: np.ndarray) -> int:
    """Class by class, so that no table is features × classes. An n-gram's count is the sum of its words'.

    `sums` gets each feature's texts, and its Σ n·log(n / the class's share). `links` gets each (feature, class)
    that occurs, for features from `dense` on; returns their number.
    """
    (bounds, rows, copies, surprises), (counts, found), linked = by_class, room, 0
    for c in range(len(surprises)):
        listed = ZERO
        for member in range(bounds[c], bounds[c + 1]):
            for at in range(uint64(bags.bounds[rows[member]]), uint64(bags.bounds[rows[member] + 1])):
                found[listed] = feature = bags.features[at]
                listed += uint64(counts[feature] == 0)
                counts[feature] += copies[member]
        for place in range(listed):
            word = found[place]
            for at in range(uint64(bags.gram_bounds[word]), uint64(bags.gram_bounds[word + ONE])):
                found[listed] = gram = bags.grams[at]
                listed += uint64(counts[gram] == 0)
                counts[gram] += counts[word]
        for place in range(listed):
            feature = found[place]
            count, counts[feature] = np.float32(counts[feature]), 0
            sums[feature, 0] += count
            sums[feature, 1] += count * (surprises[c] + (np.log(count) if count > 1 else 0))
            if feature >= dense:
                if linked < len(links):
                    links[linked] = uint64(feature - dense) << uint64(CLASS_BITS) | uint64(c)
                linked += 1
    return linked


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
    masses = np.bincount(owned, np.diff(features.bags.bounds)[rows] * copies, classes)
    bounds = np.searchsorted(owned, np.arange(classes + 1))
    by_class, total = (bounds, rows, copies, np.log(masses.sum() / np.maximum(masses, 1))), len(features.kinds)
    room = np.zeros(total, np.uint32), np.empty(total + 1, np.uint32)
    sums, links = np.zeros((total, 2)), np.empty(0, np.uint64)
    if linked := _count(features.bags, by_class, room, sums, dense, links):
        links = np.empty(linked, np.uint64)
        _count(features.bags, by_class, room, np.zeros_like(sums), dense, links)
        links.sort()
    seen, texts = sums[:, 0].astype(np.float32), float(copies.sum())
    divergence = np.maximum(sums[:, 1].astype(np.float32) - seen * np.log(np.maximum(seen, 1)), 0)
    shares = np.bincount(owned, copies) / texts
    return Counts(seen, divergence, links, texts, -float(shares[shares > 0] @ np.log(shares[shares > 0])))
