"""Tunes the weights to tell classes apart: dual coordinate descent on a squared hinge, all classes at once.

A text's own classes should score about 1 above a level, and the others 1 below it. Each text finds its own level, so
only the classes that compete for it are touched.
The weights are kept multiplied by their features' scales, which is how scoring needs them.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ftcc_core import LabelMatrix, kernel, step
from ftcc_phrase.features import Bags
from ftcc_phrase.machine import FLOAT_LANES, WHOLE_LANES, add_scaled, lanes_of, load_lanes, store
from ftcc_phrase.tokens import MOST_GRAMS, ONE, ZERO
from ftcc_phrase.weights import Weights, add_up, dense_first

# How firmly a text's level is held at 0. With several labels a text, the level decides which it gets.
ANCHOR, MULTI_LABEL_ANCHOR = 0.15, 2.0
# A rare class must clear the level by more, or it would too seldom be chosen.
MARGIN_POWER = -0.2
# Past this many texts × classes, a text keeps only its strongest rivals.
DUAL_CELLS, FEWEST_RIVALS = 12_000_000, 32


class Duals(NamedTuple):
    """How hard each text pulls on each class: `counts[i]` entries of row `i`."""

    counts: np.ndarray
    classes: np.ndarray
    pulls: np.ndarray

    @classmethod
    def at_rest(cls, labels: LabelMatrix) -> "Duals":
        texts = len(labels.indptr) - 1
        width = min(labels.classes, max(DUAL_CELLS // texts, FEWEST_RIVALS + int(np.diff(labels.indptr).max())))
        return cls(np.zeros(texts, np.int32), np.empty((texts, width), np.uint16), np.empty((texts, width), float32))


@step
def _expand(bags: Bags, text: int, features: np.ndarray, amounts: np.ndarray, owners: np.ndarray) -> uint64:
    """Lists a text's features, then its words' n-grams. Those are not stored by text, being most of the total."""
    count = words = ZERO
    for at in range(uint64(bags.bounds[text]), uint64(bags.bounds[text + 1])):
        features[count] = feature = bags.features[at]
        amounts[count], owners[words] = bags.amounts[at], count
        words += uint64(bags.gram_bounds[feature + ONE] > bags.gram_bounds[feature])
        count += ONE
    for owner in owners[:words]:
        count = _add_grams(bags, features[owner], amounts[owner], features, amounts, count)
    return count


@step
def _add_grams(
    bags: Bags, word: np.uint32, amount: float32, features: np.ndarray, amounts: np.ndarray, count: uint64
) -> uint64:
    """A whole vector at least, since a loop for each word's length would mostly be mispredicted."""
    first = uint64(bags.gram_bounds[word])
    grams, copied = uint64(bags.gram_bounds[word + ONE]) - first, ZERO
    while True:
        store(features, count + copied, load_lanes(bags.grams, first + copied))
        store(amounts, count + copied, lanes_of(amount))
        store(amounts, count + copied + uint64(FLOAT_LANES), lanes_of(amount))
        copied += uint64(WHOLE_LANES)
        if copied >= grams:
            return count + grams


@step
def _inverse_norm(
    features: np.ndarray, amounts: np.ndarray, count: uint64, squares: np.ndarray, sums: np.ndarray
) -> float:
    """An n-gram can stand several times in the list, so amounts are first summed by feature."""
    for at in range(count):
        sums[features[at]] += amounts[at]
    total = 1e-12
    for at in range(count):
        total += sums[features[at]] ** 2 * squares[features[at]]
        sums[features[at]] = 0
    return 1 / np.sqrt(total)


@step
def _move(
    features: np.ndarray, amounts: np.ndarray, dense: uint64, count: uint64, weights: Weights, steps: np.ndarray
) -> None:
    for first in range(0, weights.stride, FLOAT_LANES):
        moves = False
        for c in range(FLOAT_LANES):
            moves |= steps[first + c] != 0
        if moves:
            change = load_lanes(steps, first)
            for at in range(dense):
                cell = features[at] * weights.stride + first
                store(weights.dense, cell, add_scaled(load_lanes(weights.dense, cell), change, amounts[at]))
    for at in range(dense, count):
        row = features[at] - weights.rows
        for link in range(uint64(weights.bounds[row]), uint64(weights.bounds[row + 1])):
            weights.sparse[link] += steps[weights.classes[link]] * amounts[at]


@step
def _best_pulls(
    scores: np.ndarray, own: np.ndarray, margins: np.ndarray, damping: float32, anchor: float, pulls: np.ndarray
) -> None:
    """The pulls that are best for one text, from its scores without them. Newton's method finds its level."""
    level = float32(0)
    for _ in range(20):
        for c in range(len(pulls)):
            pulls[c] = min(level - float32(1) - scores[c], float32(0)) * damping
        for c in own:
            pulls[c] = max(level + margins[c] - scores[c], float32(0)) * damping
        total = _total(pulls) + anchor * level
        if abs(total) < 1e-3:
            break
        level = float32(level - total / (anchor + _count_active(pulls) * damping))


@step
def _total(pulls: np.ndarray) -> float32:
    """Four sums in turn, so none waits. A compiler's own reordering could make a model depend on the machine."""
    first = second = third = fourth = float32(0)
    for c in range(len(pulls)):
        first, second, third, fourth = second, third, fourth, first + pulls[c]
    return first + second + third + fourth


@step
def _count_active(pulls: np.ndarray) -> int:
    active = 0
    for c in range(len(pulls)):
        active += pulls[c] != 0
    return active


@step
def _recall(duals: Duals, text: int, pulls: np.ndarray) -> None:
    for c in range(len(pulls)):
        pulls[c] = 0
    for at in range(duals.counts[text]):
        pulls[duals.classes[text, at]] = duals.pulls[text, at]


@step
def _keep(pulls: np.ndarray, duals: Duals, text: int) -> None:
    """Stores a text's pulls. Where there is no room for all, the weakest are dropped from `pulls` too."""
    least = float32(1e-3)
    while _count_active(pulls) > duals.pulls.shape[1]:
        for c in range(len(pulls)):
            pulls[c] = pulls[c] if abs(pulls[c]) > least else float32(0)
        least *= float32(1.4)
    count = 0
    for c in range(len(pulls)):
        if pulls[c]:
            duals.classes[text, count], duals.pulls[text, count] = c, pulls[c]
            count += 1
    duals.counts[text] = count


@kernel()
def _visit(
    order: np.ndarray,
    replay: int,
    bags: Bags,
    labels: tuple,
    squares: np.ndarray,
    damping: float32,
    duals: Duals,
    weights: Weights,
    room: int,
) -> None:
    """Visits the texts in `order`. The first `replay` visits only put earlier pulls into the weights."""
    indptr, indices, margins, anchor = labels
    classes = len(margins)
    features, amounts, owners = np.empty(room, np.uint32), np.empty(room, float32), np.empty(room, np.uint32)
    scores, steps = np.empty(classes + FLOAT_LANES, float32), np.empty(classes + FLOAT_LANES, float32)
    pulls = np.empty(classes, float32)
    inverse_norms, sums = np.zeros(len(duals.counts), float32), np.zeros(len(squares), float32)
    resting = np.zeros(len(duals.counts), np.bool_)  # A text that needed no pull sits out its next visit.
    for visit in range(len(order)):
        text = order[visit]
        if resting[text]:
            resting[text] = False
            continue
        count = _expand(bags, text, features, amounts, owners)
        if not inverse_norms[text]:
            inverse_norms[text] = _inverse_norm(features, amounts, count, squares, sums)
        _recall(duals, text, steps)
        if visit < replay:
            dense = dense_first(features, amounts, count, weights)
        else:
            dense = add_up(features, amounts, count, weights, scores)
            for c in range(classes):
                scores[c] = scores[c] * inverse_norms[text] - steps[c]
            _best_pulls(scores, indices[indptr[text] : indptr[text + 1]], margins, damping, anchor, pulls)
            _keep(pulls, duals, text)
            resting[text] = duals.counts[text] == 0
            for c in range(classes):
                steps[c] = pulls[c] - steps[c]
        if _count_active(steps):
            for at in range(count):
                amounts[at] *= squares[features[at]] * inverse_norms[text]
            _move(features, amounts, dense, count, weights, steps)


def _margins(labels: LabelMatrix) -> np.ndarray:
    """1 for a class as large as the usual text's."""
    logs = np.log1p(np.bincount(labels.indices, minlength=labels.classes))
    return np.exp(MARGIN_POWER * (logs - logs[labels.indices].mean())).astype(float32)


def solve(
    bags: Bags,
    labels: LabelMatrix,
    rows: np.ndarray,
    scales: np.ndarray,
    cost: float,
    passes: int,
    duals: Duals,
    weights: Weights,
) -> None:
    """Goes on from `duals`, and fills `weights`, which start at zero."""
    random = np.random.default_rng(0)
    started = rows[duals.counts[rows] > 0]
    # Texts that are new to a started solver catch up with a second visit in its first pass.
    first = np.concatenate([rows, rows[duals.counts[rows] == 0]]) if len(started) else rows
    order = np.concatenate([started, *map(random.permutation, [first, *[rows] * (passes - 1)])]).astype(np.int64)
    room = min(int(np.diff(bags.bounds).max()) * (MOST_GRAMS + 1), len(scales) + len(bags.grams)) + 1 + WHOLE_LANES
    anchor = MULTI_LABEL_ANCHOR if labels.multi_label else ANCHOR
    plain = labels.indptr.astype(np.int64), labels.indices.astype(np.uint32), _margins(labels), anchor
    _visit(order, len(started), bags, plain, scales**2, float32(1 / (1 + 0.5 / cost)), duals, weights, room)
