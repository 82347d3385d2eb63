"""Folds the features' weights into one row for each symbol, and measures or rounds the rows."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from ftcc_core import kernel, step
from ftcc_phrase.dictionary import SPARSE_WIDTH, START
from ftcc_phrase.features import Features, Links
from ftcc_phrase.machine import FLOAT_LANES
from ftcc_phrase.training.weights import Weights, add_up, clear

MOST_SAVING = float32(127)


class Room(NamedTuple):
    """Scratch arrays. `row` is all zeros between symbols."""

    features: np.ndarray
    ones: np.ndarray
    row: np.ndarray
    classes: np.ndarray
    values: np.ndarray
    width: int
    """The number of classes."""


class Output(NamedTuple):
    """The first two for measuring, and the rest for rounding."""

    energies: np.ndarray = np.empty(0, float32)
    peaks: np.ndarray = np.empty(0, float32)
    factor: float32 = float32(0)
    dense_rows: int = 0
    dense: np.ndarray = np.empty((0, 0), np.int8)
    classes: np.ndarray = np.empty((0, 0), np.uint16)
    savings: np.ndarray = np.empty((0, 0), np.int8)


@step
def _fold(feature: int, pairs: tuple, links: Links, weights: Weights, room: Room) -> int:
    """A word's row takes in its n-grams', and a pair's its second part's, so that a token costs one row.

    Lists the row in `room.classes` and `room.values`, and returns its length. A sum of sparse rows lists only their
    classes, so that the time does not grow with the number of all classes. A class may be listed again, with a 0.
    """
    (depth, levels, parts), room.features[0], word, count = pairs, feature, feature, 1
    while count <= depth and levels[word]:
        room.features[count] = word = parts[2 * word + 1]
        count += 1
    for link in range(links.bounds[word], links.bounds[word + 1]):
        room.features[count] = links.grams[link]
        count += 1
    if add_up(room.features, room.ones, count, weights, room.row):
        for c in range(room.width):
            room.classes[c], room.values[c] = c, room.row[c]
        clear(room.row, weights)
        return room.width
    listed = 0
    for at in range(count):
        place = room.features[at] - weights.rows
        first = weights.bounds[place]
        own, after = weights.classes[first], weights.classes[first + 1]
        for link in range(first, weights.bounds[place + 1]):
            room.classes[listed], room.values[listed], room.row[own] = own, room.row[own], 0
            own, after, listed = after, weights.classes[link + 2], listed + 1
    return listed


@step
def _keep_largest(c: int, saving: int, classes: np.ndarray, savings: np.ndarray, first: int) -> None:
    """A sparse row keeps the savings that are farthest from 0, by an insertion sort."""
    slot = first + SPARSE_WIDTH - 1
    if abs(saving) > abs(savings[slot]):
        while slot > first and abs(savings[slot - 1]) < abs(saving):
            classes[slot], savings[slot] = classes[slot - 1], savings[slot - 1]
            slot -= 1
        classes[slot], savings[slot] = c, saving


@kernel(_nrt=False, unroll=False, pointers=True)
def _fold_each(
    chosen: np.ndarray, count: int, pairs: tuple, links: Links, weights: Weights, room: Room, out: Output
) -> None:
    """Measures the rows, or rounds them if there is a factor. Two kernels would compile the same steps twice."""
    for place in range(count):
        length, symbol = _fold(np.int64(chosen[place]), pairs, links, weights, room), START + place
        if not out.factor:
            energy = other_energy = peak = other_peak = float32(0)  # Two of each in turn, so neither waits.
            for at in range(length):
                square = room.values[at] * room.values[at]
                energy, other_energy = other_energy, energy + square
                peak, other_peak = other_peak, square if square > peak else peak
            out.energies[place], out.peaks[place] = energy + other_energy, peak if peak > other_peak else other_peak
            continue
        for at in range(length):
            value = np.rint(room.values[at] * out.factor)
            saving = np.int32(MOST_SAVING if value > MOST_SAVING else -MOST_SAVING if value < -MOST_SAVING else value)
            if symbol < out.dense_rows:
                out.dense[symbol * room.width + room.classes[at]] += saving
            else:
                first = (symbol - out.dense_rows) * SPARSE_WIDTH
                _keep_largest(room.classes[at], saving, out.classes, out.savings, first)


class Rows:
    def __init__(self, features: Features, weights: Weights, classes: int) -> None:
        self._features, self._weights, self._classes = features, weights, classes
        longest = int(np.diff(features.links.bounds).max()) + features.reading.depth + 1
        listed = min(longest * classes, len(weights.sparse)) + classes
        self._room = Room(
            features=np.empty(longest, np.uint32),
            ones=np.ones(longest, float32),
            row=np.zeros(weights.stride + FLOAT_LANES, float32),
            classes=np.empty(listed, np.uint16),
            values=np.empty(listed, float32),
            width=classes,
        )

    def _fold(self, chosen: np.ndarray, depth: int, out: Output) -> None:
        features = self._features
        pairs = depth, features.levels, features.parts
        _fold_each(chosen, len(chosen), pairs, features.links, self._weights, self._room, out)

    def measured(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's sum of squared weights, and its largest weight. A word's take in its n-grams'."""
        count = len(self._features.kinds)
        energies, peaks = np.empty(count, float32), np.empty(count, float32)
        self._fold(np.arange(count, dtype=np.uint32), 0, Output(energies, peaks))
        return energies, np.sqrt(peaks, out=peaks)

    def rounded(self, chosen: np.ndarray, dense: int, factor: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A dictionary's `dense` first rows, and its later rows' classes and savings."""
        shape = START + len(chosen) - dense, SPARSE_WIDTH
        rows = np.zeros((dense, self._classes), np.int8), np.zeros(shape, np.uint16), np.zeros(shape, np.int8)
        out = Output(factor=float32(factor), dense_rows=dense, dense=rows[0], classes=rows[1], savings=rows[2])
        self._fold(chosen.astype(np.uint32), self._features.reading.depth, out)
        return rows
