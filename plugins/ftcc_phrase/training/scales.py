"""How much each feature counts, and in which classes it may have a weight."""

import numpy as np
from numpy import uint64

from ftcc_core import LabelMatrix, Options, kernel, step
from ftcc_phrase.dictionary import GRAM, PAIR, WORD
from ftcc_phrase.features import Bags, Features
from ftcc_phrase.machine import FLOAT_LANES
from ftcc_phrase.tokens import ONE, ZERO
from ftcc_phrase.weights import Weights

# Common features have a weight in every class; the rest have one only where they occur. Dense rows fill the first
# number of cells in any case, and up to the second while their features have a text for every few classes.
FREE_DENSE_CELLS, MOST_DENSE_CELLS, CLASSES_A_TEXT = 8_000_000, 48_000_000, 4
# Chosen by cross-validation on training texts. docs/how-it-works.md gives the formula.
IDF_BASE, IDF_POWER, SPREAD_FLOOR, SPREAD_PRIOR, BURST_POWER = 1.0, 0.6, 0.03, 2.0, -0.6
# Sets how fast `trust` grows with a feature's texts.
OWN_SHARE, TRUST_PRIOR = 0.75, 1.25
# The start of a text carries each class's prior. That matters more where a class stands or falls by itself, so with
# several labels it takes a share of the usual text's norm.
START_SCALE, MULTI_LABEL_START_SHARE = 2.0, 0.3


@step
def _count_class(bags: Bags, texts: np.ndarray, counts: np.ndarray, found: np.ndarray) -> uint64:
    """Counts the texts of one class that have each feature, and lists those features. N-grams sum their words'."""
    listed = ZERO
    for text in texts:
        for feature in bags.features[bags.bounds[text] : bags.bounds[text + 1]]:
            found[listed] = feature
            listed += uint64(counts[feature] == 0)
            counts[feature] += 1
    for word in found[:listed]:
        for at in range(bags.gram_bounds[word], bags.gram_bounds[word + ONE]):
            found[listed] = gram = bags.grams[at]
            listed += uint64(counts[gram] == 0)
            counts[gram] += counts[word]
    return listed


@kernel()
def _count(bags: Bags, by_class: tuple, surprises: np.ndarray, sums: np.ndarray, rows: int, links: np.ndarray) -> int:
    """Class by class, so that no table is features × classes.

    `sums` gets each feature's texts, and its Σ n·log(n / the class's share). `links` gets each (feature, class)
    that occurs, for features from `rows` on; returns their number.
    """
    class_bounds, texts = by_class
    counts, found = np.zeros(len(sums), np.uint32), np.empty(len(sums) + 1, np.uint32)
    linked = 0
    for c in range(len(class_bounds) - 1):
        members = texts[class_bounds[c] : class_bounds[c + 1]]
        for feature in found[: _count_class(bags, members, counts, found)]:
            count, counts[feature] = counts[feature], 0
            sums[feature, 0] += count
            sums[feature, 1] += count * (surprises[c] + (np.log(np.float32(count)) if count > 1 else 0))
            if feature >= rows:
                if linked < len(links):
                    links[linked] = uint64(feature - rows) << uint64(16) | uint64(c)
                linked += 1
    return linked


def _by_class(labels: LabelMatrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Texts with no label count as the reference class."""
    counts, wanted = np.diff(labels.indptr), np.zeros(len(labels.indptr) - 1, bool)
    wanted[rows] = True
    owners, bare = np.repeat(np.arange(len(counts)), counts), rows[counts[rows] == 0]
    texts = np.concatenate([owners[wanted[owners]], bare])
    classes = np.concatenate([labels.indices[wanted[owners]], np.full(len(bare), labels.classes - 1)]).astype(np.uint16)
    bounds = np.concatenate([[0], np.cumsum(np.bincount(classes, minlength=labels.classes))])
    return bounds, texts[np.argsort(classes, kind="stable")]


def _aligned_zeros(count: int) -> np.ndarray:
    """Starting at a cache line, so that no vector straddles two."""
    room = np.zeros(count + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:count]


def trust(seen: np.ndarray) -> np.ndarray:
    """The share of a feature's weight that the solver counts, from its number of texts.

    Much of a rare feature's weight comes from the text at hand, and a new text gets no such help. Discounting it
    keeps the solver from taking that text as learned. The dictionary has the whole weight.
    """
    others = np.maximum(seen, 1) - OWN_SHARE
    return others / (others + TRUST_PRIOR)


def weigh(
    features: Features, labels: LabelMatrix, rows: np.ndarray, options: Options, scarcity: float
) -> tuple[np.ndarray, np.ndarray, Weights]:
    """From the texts in `rows` alone: each feature's number of texts, its scale, and its weights at zero."""
    bounds, texts = _by_class(labels, rows)
    # A class's share is of all features, not of texts, or every common word would seem to gather in wordy classes.
    masses = np.diff(np.concatenate([[0], np.cumsum(np.diff(features.bags.bounds)[texts])])[bounds])
    surprises = np.log(masses.sum() / np.maximum(masses, 1))
    count, classes = len(features.kinds), labels.classes
    # Narrow rows overlap within a vector, which keeps far more of them in the cache.
    stride = classes if 2 * classes <= FLOAT_LANES else -(-classes // FLOAT_LANES) * FLOAT_LANES
    widespread = count if stride <= 4 * FLOAT_LANES else int((features.counts * CLASSES_A_TEXT >= classes).sum())
    dense_rows = min(count, max(widespread, FREE_DENSE_CELLS // stride), MOST_DENSE_CELLS // stride)
    sums, links = np.zeros((count, 2), np.float64), np.empty(0, np.uint64)
    if linked := _count(features.bags, (bounds, texts), surprises, sums, dense_rows, links):
        links = np.empty(linked, np.uint64)
        _count(features.bags, (bounds, texts), surprises, np.zeros_like(sums), dense_rows, links)
        links.sort()
    starts = np.searchsorted(links, np.arange(count - dense_rows + 1, dtype=np.uint64) << 16)
    dense, sparse = _aligned_zeros(dense_rows * stride + FLOAT_LANES), np.zeros(linked, np.float32)
    weights = Weights(dense_rows, stride, dense, starts, links.astype(np.uint16), sparse)

    seen = sums[:, 0].astype(np.float32)
    logs, shares = np.log(np.maximum(seen, 1)), np.diff(bounds)[np.diff(bounds) > 0] / len(texts)
    gathering = np.maximum(sums[:, 1].astype(np.float32) - seen * logs, 0) / (seen + SPREAD_PRIOR / scarcity)
    gathering += SPREAD_FLOOR * max(-float((shares * np.log(shares)).sum()), 0.1)
    idf = IDF_BASE + np.maximum(float(np.log(len(texts))) - logs, 0)
    by_kind, fewest = np.empty(3, np.float32), np.empty(3, np.float32)
    by_kind[[WORD, PAIR, GRAM]], fewest[[WORD, PAIR, GRAM]] = [1, options["pairs"], options["grams"]], [1, 2, 2]
    scales = idf**IDF_POWER * gathering ** options["focus"] * features.bursts**BURST_POWER
    scales *= by_kind[features.kinds] * (seen >= fewest[features.kinds])
    usual_norm = np.sqrt((seen * scales**2).sum() / len(texts))
    scales[0] = MULTI_LABEL_START_SHARE * usual_norm if labels.multi_label else START_SCALE
    return seen, scales.astype(np.float32), weights
