"""A linear model of all classes, fitted by dual coordinate descent on a squared hinge loss.

A text's own classes should score 1 above a threshold, and the others 1 below it. Each text has its own threshold, so
only the classes that compete for it are touched. A class that only some copies of a text have is aimed in between.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ftcc_core import LabelMatrix, kernel, step
from ftcc_phrase.features import Bags, Features
from ftcc_phrase.machine import FLOAT_LANES, WHOLE_LANES, add_scaled, lanes_of, load_lanes, store
from ftcc_phrase.tokens import ONE, ZERO
from ftcc_phrase.training import constants
from ftcc_phrase.training.examples import DistinctTexts, Examples
from ftcc_phrase.training.weights import Weights, add_up, clear

LOWEST = float32(-1e30)
NEWTON_STEPS, NEWTON_TOLERANCE = 20, 1e-3


class Problem(NamedTuple):
    """`Examples`, with a score to aim at for each class of a text, and the least that its dual variable may be."""

    rows: np.ndarray
    bounds: np.ndarray
    classes: np.ndarray
    targets: np.ndarray
    floors: np.ndarray
    norms: np.ndarray
    """Each text's norm under the features' scales, or 0 until its first visit."""
    anchor: float
    rivals: int


class Duals(NamedTuple):
    """Row `i` has `counts[i]` of text `i`'s dual variables. They are over its norm, so they outlast new scales."""

    counts: np.ndarray
    classes: np.ndarray
    values: np.ndarray


class Room(NamedTuple):
    """Scratch arrays. `sums` and `steps` are all zeros between visits."""

    features: np.ndarray
    amounts: np.ndarray
    owners: np.ndarray
    sums: np.ndarray
    scores: np.ndarray
    steps: np.ndarray
    listed: np.ndarray
    listed_scores: np.ndarray
    best: np.ndarray


@step
def _expand(bags: Bags, text: int, features: np.ndarray, amounts: np.ndarray, owners: np.ndarray) -> uint64:
    """Lists a text's features, then its words' n-grams. Those are not stored by text, being most of the total."""
    count = words = ZERO
    for at in range(uint64(bags.bounds[text]), uint64(bags.bounds[text + 1])):
        features[count] = feature = bags.features[at]
        amounts[count], owners[words] = bags.amounts[at], count
        words += uint64(bags.gram_bounds[feature + ONE] > bags.gram_bounds[feature])
        count += ONE
    for at in range(words):
        word, amount = features[owners[at]], lanes_of(amounts[owners[at]])
        first, end = uint64(bags.gram_bounds[word]), uint64(bags.gram_bounds[word + ONE])
        to = count
        count += end - first
        while to < count:  # By whole vectors, since a loop for each word's length would mostly be mispredicted.
            store(features, to, load_lanes(bags.grams, first))
            store(amounts, to, amount)
            store(amounts, to + uint64(FLOAT_LANES), amount)
            first, to = first + uint64(WHOLE_LANES), to + uint64(WHOLE_LANES)
    return count


@step
def _norm(features: np.ndarray, amounts: np.ndarray, count: uint64, factors: np.ndarray, sums: np.ndarray) -> float:
    """An n-gram can stand several times in the list, so amounts are first summed by feature."""
    for at in range(count):
        sums[features[at]] += amounts[at]
    total = 1e-12
    for at in range(count):
        total += sums[features[at]] * sums[features[at]] * factors[features[at]]
        sums[features[at]] = 0
    return np.sqrt(total)


@step
def _list_rivals(scores: np.ndarray, classes: int, own: int, most: int, listed: np.ndarray, values: np.ndarray) -> int:
    """Lists the highest classes from place `own` on, by an insertion sort. Returns where they end."""
    count, floor = own, LOWEST
    for c in range(uint64(classes)):
        if scores[c] > floor:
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
def _move(room: Room, dense: uint64, count: uint64, changed: int, weights: Weights) -> None:
    """Adds amounts × `room.steps` to the rows, and clears the steps. The first `changed` listed classes have one."""
    features, amounts, steps = room.features, room.amounts, room.steps
    for at in range(dense, count):
        place = uint64(features[at] - weights.rows)
        for link in range(uint64(weights.bounds[place]), uint64(weights.bounds[place + ONE])):
            weights.sparse[link] += steps[weights.classes[link]] * amounts[at]
    for slot in range(changed):
        if steps[room.listed[slot]]:
            first = room.listed[slot] & -FLOAT_LANES
            change = load_lanes(steps, first)
            store(steps, first, lanes_of(float32(0)))
            for at in range(dense):
                cell = features[at] * weights.stride + first
                store(weights.dense, cell, add_scaled(load_lanes(weights.dense, cell), change, amounts[at]))


@kernel(_nrt=False)
def _visit(
    order: np.ndarray,
    dampings: np.ndarray,
    rates: np.ndarray,
    bags: Bags,
    problem: Problem,
    duals: Duals,
    weights: Weights,
    room: Room,
    table: np.ndarray,
) -> float:
    """Moves each text's dual variables its rate of the way to their best. Returns the squared way over their norm.

    `table` is texts × classes. If it has rows, they get the scores and nothing moves: a kernel of its own for that
    would compile the same steps again.
    """
    listed, scores, steps = room.listed, room.scores, room.steps
    way, size = 0.0, 1e-12
    for visit in range(len(order)):
        text = order[visit]
        count = _expand(bags, problem.rows[text], room.features, room.amounts, room.owners)
        if not problem.norms[text]:
            problem.norms[text] = _norm(room.features, room.amounts, count, weights.factors, room.sums)
        clear(scores, weights)
        dense, norm = add_up(room.features, room.amounts, count, weights, scores), problem.norms[text]
        if len(table):
            for c in range(uint64(table.shape[1])):
                table[visit, c] = scores[c] / norm
            continue

        old, own, kept = duals.counts[text], problem.bounds[text + 1] - problem.bounds[text], 0
        for at in range(old):
            scores[duals.classes[text, at]] -= duals.values[text, at] * norm * norm
            steps[duals.classes[text, at]] = -duals.values[text, at]
        for at in range(own):
            listed[at] = c = problem.classes[problem.bounds[text] + at]
            room.listed_scores[at], scores[c] = scores[c], LOWEST
        end = _list_rivals(scores, table.shape[1], own, own + problem.rivals, listed, room.listed_scores)
        for at in range(end):
            room.listed_scores[at] /= norm
        _best_duals(problem, text, room.listed_scores, end, dampings[visit], room.best)
        for at in range(old):
            listed[end + at] = duals.classes[text, at]
        for at in range(end):
            if room.best[at]:
                before = -steps[listed[at]]
                change = room.best[at] - before * norm
                way += change * change / dampings[visit]
                size += room.best[at] * room.best[at] / dampings[visit]
                steps[listed[at]] = change * rates[visit] / norm
                duals.classes[text, kept], duals.values[text, kept] = listed[at], before + steps[listed[at]]
                kept += 1
        duals.counts[text] = kept
        _move(room, dense, count, end + old, weights)
    return way / size


def _problem(examples: Examples, classes: int, multi_label: bool) -> Problem:
    """A rare class gets a wider margin, or it would too seldom be chosen. The usual text's class has 1."""
    counts = np.bincount(
        examples.classes, np.repeat(examples.copies, np.diff(examples.bounds)) * examples.shares, classes
    )
    logs = np.log1p(counts)
    margins = np.exp(constants.MARGIN_POWER * (logs - logs @ counts / max(counts.sum(), 1)))
    targets = examples.shares * (margins[examples.classes] + 1) - 1
    return Problem(
        examples.rows,
        examples.bounds,
        examples.classes,
        targets.astype(float32),
        np.where(examples.shares < 1, LOWEST, float32(0)),
        np.zeros(len(examples.rows), float32),
        constants.MULTI_LABEL_ANCHOR if multi_label else constants.ANCHOR,
        constants.RIVALS,
    )


def start_duals(texts: DistinctTexts) -> Duals:
    shape = len(texts), texts.most_classes + constants.RIVALS
    return Duals(np.zeros(shape[0], np.int32), np.zeros(shape, np.uint16), np.zeros(shape, float32))


class Solver:
    """Goes on from `duals` and `weights`, and changes them in place."""

    def __init__(
        self, features: Features, examples: Examples, labels: LabelMatrix, duals: Duals, weights: Weights
    ) -> None:
        self.examples, self.duals, self.weights = examples, duals, weights
        self._bags, self._classes = features.bags, labels.classes
        self._problem, self._random = _problem(examples, labels.classes, labels.multi_label), np.random.default_rng(0)
        self._scored_norms = np.zeros_like(self._problem.norms)
        longest = features.longest + 1 + WHOLE_LANES
        listed, wide = 2 * duals.values.shape[1], labels.classes + FLOAT_LANES
        self._room = Room(
            features=np.empty(longest, np.uint32),
            amounts=np.empty(longest, float32),
            owners=np.empty(longest, np.uint32),
            sums=np.zeros(len(weights.factors), float32),
            scores=np.empty(wide, float32),
            steps=np.zeros(wide, float32),
            listed=np.empty(listed, np.int64),
            listed_scores=np.empty(listed, float32),
            best=np.empty(listed, float32),
        )

    def run(self, texts: np.ndarray, cost: float) -> float:
        """One pass over these examples. Returns how far they were from converged, from 1 down to 0."""
        # A text with many copies is fitted closely, and matters most, so it is visited more often.
        order = self._random.permutation(np.repeat(texts, np.sqrt(self.examples.copies[texts]).astype(np.intp)))
        dampings = 1 / (1 + 0.5 / (cost * self.examples.weights[order]))
        rates, table = np.linspace(1, constants.LAST_RATE, len(order)), np.empty((0, self._classes), float32)
        return float(
            _visit(order, dampings, rates, self._bags, self._problem, self.duals, self.weights, self._room, table)
        )

    def scores(self, texts: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Examples × classes, with the features' weights under other `factors`."""
        table, unused = np.empty((len(texts), self._classes), float32), np.empty(0)
        problem = self._problem._replace(norms=self._scored_norms)
        _visit(
            texts,
            unused,
            unused,
            self._bags,
            problem,
            self.duals,
            self.weights._replace(factors=factors),
            self._room,
            table,
        )
        return table

    def state(self) -> list[np.ndarray]:
        """The arrays that a pass changes."""
        return [*self.duals, self.weights.dense, self.weights.sparse]
