"""A linear model of all classes, fitted by dual coordinate descent on a squared hinge loss.

A text's own classes should score 1 above a threshold, and the others 1 below it. Each text has its own threshold, so
only the classes that compete for it are touched. A class that only some copies of a text have is aimed in between.

Loops that store by feature read their features three turns ahead, as `a`, `b` and `c`. lanes.py says why.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from ftcc_core import LabelMatrix, kernel, step
from ftcc_phrase.bags import Bags
from ftcc_phrase.features import Features, Links
from ftcc_phrase.machine import FLOAT_LANES, WHOLE_LANES, add_scaled, lanes_of, load_lanes, lowest_bit, store
from ftcc_phrase.training import constants
from ftcc_phrase.training.examples import DistinctTexts, Examples
from ftcc_phrase.training.lanes import first_lanes, gather, lanes_above
from ftcc_phrase.training.weights import Weights, add_up, clear

LOWEST = float32(-1e30)
NEWTON_STEPS, NEWTON_TOLERANCE = 20, 1e-3


class Problem(NamedTuple):
    """`Examples`, with a score to aim at for each class of a text, and the least that its dual variable may be."""

    bounds: np.ndarray
    classes: np.ndarray
    targets: np.ndarray
    floors: np.ndarray
    norms: np.ndarray
    """Each text's norm under the features' scales, or 0 until its first visit."""
    anchor: float
    rivals: int
    width: int
    """The number of classes."""


class Duals(NamedTuple):
    """Row `i` has `counts[i]` of text `i`'s dual variables. They are over its norm, so they outlast new scales."""

    counts: np.ndarray
    classes: np.ndarray
    values: np.ndarray
    width: int


class Room(NamedTuple):
    """Scratch arrays. `sums` and `steps` are all zeros between visits."""

    features: np.ndarray
    amounts: np.ndarray
    firsts: np.ndarray
    lengths: np.ndarray
    sums: np.ndarray
    scores: np.ndarray
    steps: np.ndarray
    listed: np.ndarray
    listed_scores: np.ndarray
    best: np.ndarray
    progress: np.ndarray
    """A pass's sums of squares: of the dual variables' way to their best, and of those best values."""


class Visits(NamedTuple):
    """With `only_scores`, nothing moves: a kernel of its own for that would compile the same steps again."""

    texts: np.ndarray
    dampings: np.ndarray = np.empty(0)
    rates: np.ndarray = np.empty(0)
    only_scores: bool = False
    scores: np.ndarray = np.empty((0, 0), float32)


@step
def _expand(bags: Bags, text: int, links: Links, room: Room) -> int:
    """Lists a text's features, then its words' n-grams. Those are not stored by text, being most of the total."""
    features, amounts, start = room.features, room.amounts, bags.starts[text]
    count = own = bags.ends[text] - start
    for at in range(own):
        features[at] = feature = bags.features[start + at]
        amounts[at], room.firsts[at] = bags.amounts[start + at], links.bounds[feature]
        room.lengths[at] = links.bounds[feature + 1] - links.bounds[feature]
    for at in range(own):
        first, to, amount = np.int64(room.firsts[at]), count, lanes_of(amounts[at])
        count += room.lengths[at]
        while True:  # By whole vectors, since a loop for each word's length would mostly be mispredicted.
            store(features, to, load_lanes(links.grams, first))
            store(amounts, to, amount)
            store(amounts, to + FLOAT_LANES, amount)
            first, to = first + WHOLE_LANES, to + WHOLE_LANES
            if to >= count:
                break
    return count


@step
def _norm(features: np.ndarray, amounts: np.ndarray, count: int, factors: np.ndarray, sums: np.ndarray) -> float:
    """An n-gram can stand several times in the list, so amounts are first summed by feature."""
    a, b, c = features[0], features[1], features[2]
    for at in range(count):
        sums[a] += amounts[at]
        a, b, c = b, c, features[at + 3]
    total, a, b, c = 1e-12, features[0], features[1], features[2]
    for at in range(count):
        total += sums[a] * sums[a] * factors[a]
        sums[a], a, b, c = 0, b, c, features[at + 3]
    return np.sqrt(total)


@step
def _list_rivals(scores: np.ndarray, classes: int, own: int, most: int, listed: np.ndarray, values: np.ndarray) -> int:
    """Lists the highest classes from place `own` on, by an insertion sort. Returns where they end."""
    count, floor = own, LOWEST
    for first in range(0, classes, FLOAT_LANES):
        above = lanes_above(load_lanes(scores, first), floor)
        while above:
            c, above = first + lowest_bit(above), above & above - 1
            if (scores[c] > floor) & (c < classes):
                count += count < most
                slot = count - 1
                while slot > own and values[slot - 1] < scores[c]:
                    listed[slot], values[slot] = listed[slot - 1], values[slot - 1]
                    slot -= 1
                listed[slot], values[slot] = c, scores[c]
                floor = values[count - 1] if count == most else LOWEST
    return count


@step
def _best_duals(problem: Problem, text: int, scores: np.ndarray, count: int, damping: float, best: np.ndarray) -> None:
    """The best dual variables of one text, from its listed scores without them. Newton's method finds its threshold."""
    first, threshold = problem.bounds[text], 0.0
    own = problem.bounds[text + 1] - first
    for _ in range(NEWTON_STEPS):
        total, slope = problem.anchor * threshold, problem.anchor
        for at in range(count):
            if at < own:
                gap = threshold + problem.targets[first + at] - scores[at]
                is_active = gap > problem.floors[first + at]
            else:
                gap = threshold - 1 - scores[at]
                is_active = gap < 0
            best[at] = gap * damping * is_active
            total, slope = total + best[at], slope + damping * is_active
        if -NEWTON_TOLERANCE < total < NEWTON_TOLERANCE:
            break
        threshold -= total / slope


@step
def _move(room: Room, dense: int, count: int, changed: int, weights: Weights) -> None:
    """Adds amounts × `room.steps` to the rows, and clears the steps. The first `changed` listed classes have one."""
    features, amounts, steps = room.features, room.amounts, room.steps
    for at in range(dense, count):
        place = features[at] - weights.rows
        end = weights.bounds[place + 1]
        for link in range(weights.bounds[place], end, FLOAT_LANES):
            row = load_lanes(weights.sparse, link)
            change = first_lanes(gather(steps, weights.classes, link, row), end - link)
            store(weights.sparse, link, add_scaled(row, change, amounts[at]))
    for slot in range(changed):
        if steps[room.listed[slot]]:
            first = room.listed[slot] & -FLOAT_LANES
            change = load_lanes(steps, first)
            store(steps, first, lanes_of(float32(0)))
            a, b, c = features[0], features[1], features[2]
            for at in range(dense):
                cell, a, b, c = a * weights.stride + first, b, c, features[at + 3]
                store(weights.dense, cell, add_scaled(load_lanes(weights.dense, cell), change, amounts[at]))


@step
def _update(text: int, norm: float, damping: float, rate: float, problem: Problem, duals: Duals, room: Room) -> int:
    """Moves a text's dual variables `rate` of the way to their best, and leaves the changes in `room.steps`.

    Returns how many listed classes may have one.
    """
    listed, scores, steps, first = room.listed, room.scores, room.steps, text * duals.width
    old, own, kept = duals.counts[text], problem.bounds[text + 1] - problem.bounds[text], first
    for at in range(first, first + old):
        scores[duals.classes[at]] -= duals.values[at] * norm * norm
        steps[duals.classes[at]] = -duals.values[at]
    for at in range(own):
        listed[at] = c = problem.classes[problem.bounds[text] + at]
        room.listed_scores[at], scores[c] = scores[c], LOWEST
    end = _list_rivals(scores, problem.width, own, own + problem.rivals, listed, room.listed_scores)
    for at in range(end):
        room.listed_scores[at] /= norm
    _best_duals(problem, text, room.listed_scores, end, damping, room.best)
    for at in range(old):
        listed[end + at] = duals.classes[first + at]
    for at in range(end):
        if room.best[at]:
            before = -steps[listed[at]]
            change = room.best[at] - before * norm
            room.progress[0] += change * change / damping
            room.progress[1] += room.best[at] * room.best[at] / damping
            steps[listed[at]] = change * rate / norm
            duals.classes[kept], duals.values[kept] = listed[at], before + steps[listed[at]]
            kept += 1
    duals.counts[text] = kept - first
    return end + old


@kernel(_nrt=False, unroll=False, pointers=True)
def _visit(
    visits: Visits, bags: Bags, links: Links, problem: Problem, duals: Duals, weights: Weights, room: Room
) -> None:
    for visit in range(bags.texts):
        text, count = visits.texts[visit], _expand(bags, visit, links, room)
        if not problem.norms[text]:
            problem.norms[text] = _norm(room.features, room.amounts, count, weights.factors, room.sums)
        clear(room.scores, weights)
        dense, norm = add_up(room.features, room.amounts, count, weights, room.scores), problem.norms[text]
        if visits.only_scores:
            for c in range(problem.width):
                visits.scores[visit * problem.width + c] = room.scores[c] / norm
        else:
            changed = _update(text, norm, visits.dampings[visit], visits.rates[visit], problem, duals, room)
            _move(room, dense, count, changed, weights)


def _problem(examples: Examples, classes: int, multi_label: bool) -> Problem:
    """A rare class gets a wider margin, or it would too seldom be chosen. The usual text's class has 1."""
    counts = np.bincount(
        examples.classes, np.repeat(examples.copies, np.diff(examples.bounds)) * examples.shares, classes
    )
    logs = np.log1p(counts)
    margins = np.exp(constants.MARGIN_POWER * (logs - logs @ counts / max(counts.sum(), 1)))
    targets = examples.shares * (margins[examples.classes] + 1) - 1
    return Problem(
        examples.bounds,
        examples.classes,
        targets.astype(float32),
        np.where(examples.shares < 1, LOWEST, float32(0)),
        np.zeros(len(examples.rows), float32),
        constants.MULTI_LABEL_ANCHOR if multi_label else constants.ANCHOR,
        constants.RIVALS,
        classes,
    )


def start_duals(texts: DistinctTexts, classes: int) -> Duals:
    shape = len(texts), min(texts.most_classes + constants.RIVALS, classes)
    return Duals(np.zeros(shape[0], np.int32), np.zeros(shape, np.uint16), np.zeros(shape, float32), shape[1])


class Solver:
    """Goes on from `duals` and `weights`, and changes them in place."""

    def __init__(
        self, features: Features, examples: Examples, labels: LabelMatrix, duals: Duals, weights: Weights
    ) -> None:
        self.examples, self.duals, self.weights = examples, duals, weights
        self._bags, self._links, self._classes = features.bags, features.links, labels.classes
        self._problem, self._random = _problem(examples, labels.classes, labels.multi_label), np.random.default_rng(0)
        self._scored_norms = np.zeros_like(self._problem.norms)
        longest = features.longest + 1 + WHOLE_LANES
        listed, wide = 2 * duals.width, labels.classes + FLOAT_LANES
        self._room = Room(
            features=np.empty(longest, np.uint32),
            amounts=np.empty(longest, float32),
            firsts=np.empty(longest, np.uint32),
            lengths=np.empty(longest, np.uint32),
            sums=np.zeros(len(weights.factors), float32),
            scores=np.empty(wide, float32),
            steps=np.zeros(wide, float32),
            listed=np.empty(listed, np.int64),
            listed_scores=np.empty(listed, float32),
            best=np.empty(listed, float32),
            progress=np.empty(2),
        )

    def run(self, texts: np.ndarray, cost: float) -> float:
        """One pass over these examples. Returns how far they were from converged, from 1 down to 0."""
        # A text with many copies is fitted closely, and matters most, so it is visited more often.
        order = self._random.permutation(np.repeat(texts, np.sqrt(self.examples.copies[texts]).astype(np.intp)))
        dampings = 1 / (1 + 0.5 / (cost * self.examples.weights[order]))
        rates, self._room.progress[:] = np.linspace(1, constants.LAST_RATE, len(order)), (0, 1e-12)
        for batch, bags in self._bags(self.examples.rows[order]):
            visits = Visits(order[batch], dampings[batch], rates[batch])
            _visit(visits, bags, self._links, self._problem, self.duals, self.weights, self._room)
        return float(self._room.progress[0] / self._room.progress[1])

    def scores(self, texts: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Examples × classes, with the features' weights under other `factors`."""
        table = np.empty((len(texts), self._classes), float32)
        problem, weights = self._problem._replace(norms=self._scored_norms), self.weights._replace(factors=factors)
        for batch, bags in self._bags(self.examples.rows[texts]):
            visits = Visits(texts[batch], only_scores=True, scores=table[batch])
            _visit(visits, bags, self._links, problem, self.duals, weights, self._room)
        return table

    def state(self) -> list[np.ndarray]:
        """The arrays that a pass changes."""
        return [*self.duals[:3], self.weights.dense, self.weights.sparse]
