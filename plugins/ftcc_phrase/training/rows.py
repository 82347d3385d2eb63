"""Folds the features' weights into one row for each symbol, and measures or rounds the rows."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ftcc_core import kernel, step
from ftcc_phrase.dictionary import PAIR, SPARSE_WIDTH, START
from ftcc_phrase.features import Bags, Features
from ftcc_phrase.machine import FLOAT_LANES
from ftcc_phrase.tokens import ONE, ZERO
from ftcc_phrase.training.weights import Weights, add_up, clear

MOST_SAVING = float32(127)


class Room(NamedTuple):
    """Scratch arrays. `row` is all zeros between symbols."""

    features: np.ndarray
    ones: np.ndarray
    row: np.ndarray
    classes: np.ndarray
    values: np.ndarray


@step
def _fold(feature: uint64, parents: np.ndarray, bags: Bags, weights: Weights, room: Room) -> uint64:
    """A word's row takes in its n-grams', and a pair's its second part's, so that a token costs one row.

    Lists the row in `room.classes` and `room.values`, and returns its length. A sum of sparse rows lists only their
    classes, so that the time does not grow with the number of all classes.
    """
    room.features[0], word, count = feature, feature, ONE
    while parents[word] != word:
        room.features[count] = word = uint64(parents[word])
        count += ONE
    for link in range(uint64(bags.gram_bounds[word]), uint64(bags.gram_bounds[word + ONE])):
        room.features[count] = bags.grams[link]
        count += ONE
    if add_up(room.features, room.ones, count, weights, room.row):
        for c in range(uint64(len(room.values) - 1)):
            room.classes[c], room.values[c] = c, room.row[c]
        clear(room.row, weights)
        return uint64(len(room.values) - 1)
    listed = ZERO
    for at in range(count):
        place = uint64(room.features[at] - weights.rows)
        for link in range(uint64(weights.bounds[place]), uint64(weights.bounds[place + ONE])):
            room.classes[listed] = own = weights.classes[link]
            room.values[listed], room.row[own] = room.row[own], 0
            listed += uint64(room.values[listed] != 0)
    return listed


@kernel(_nrt=False, unroll=False)
def _measure(parents: np.ndarray, bags: Bags, weights: Weights, room: Room, sizes: np.ndarray) -> None:
    for feature in range(len(parents)):
        energy = other_energy = peak = other_peak = float32(0)  # Two of each in turn, so neither waits.
        for at in range(_fold(uint64(feature), parents, bags, weights, room)):
            square = room.values[at] * room.values[at]
            energy, other_energy = other_energy, energy + square
            peak, other_peak = other_peak, square if square > peak else peak
        sizes[0, feature], sizes[1, feature] = energy + other_energy, peak if peak > other_peak else other_peak


@kernel(_nrt=False, unroll=False)
def _round(
    chosen: np.ndarray, parents: np.ndarray, bags: Bags, weights: Weights, room: Room, factor: float32, rows: tuple
) -> None:
    """Fills the rows from `START` on. A sparse one keeps the savings that are farthest from 0, by an insertion sort."""
    dense, classes, savings = rows
    for symbol in range(START, START + len(chosen)):
        sparse = symbol - len(dense)
        for at in range(_fold(uint64(chosen[symbol - START]), parents, bags, weights, room)):
            value = np.rint(room.values[at] * factor)
            saving = np.int32(MOST_SAVING if value > MOST_SAVING else -MOST_SAVING if value < -MOST_SAVING else value)
            if sparse < 0:
                dense[uint64(symbol), room.classes[at]] = saving
            elif abs(saving) > abs(savings[uint64(sparse), SPARSE_WIDTH - 1]):
                slot = SPARSE_WIDTH - 1
                while slot and abs(savings[sparse, slot - 1]) < abs(saving):
                    classes[sparse, slot], savings[sparse, slot] = classes[sparse, slot - 1], savings[sparse, slot - 1]
                    slot -= 1
                classes[sparse, slot], savings[sparse, slot] = room.classes[at], saving


class Rows:
    """`energies` has each feature's sum of squared weights, and `peaks` its largest weight. A word's take in its
    n-grams'."""

    def __init__(self, features: Features, weights: Weights, classes: int) -> None:
        self._bags, self._weights, self._classes = features.bags, weights, classes
        longest = int(np.diff(features.bags.gram_bounds).max()) + features.reading.depth + 1
        self._room = Room(
            features=np.empty(longest, np.uint32),
            ones=np.ones(longest, float32),
            row=np.zeros(weights.stride + FLOAT_LANES, float32),
            classes=np.empty(classes + 1, np.uint16),
            values=np.empty(classes + 1, float32),
        )
        alone, sizes = np.arange(len(features.kinds), dtype=np.uint32), np.empty((2, len(features.kinds)), float32)
        self._parents = np.where(features.kinds == PAIR, features.parts[:, 1], alone)
        _measure(alone, features.bags, weights, self._room, sizes)
        self.energies, self.peaks = sizes[0], np.sqrt(sizes[1])

    def rounded(self, chosen: np.ndarray, dense: int, factor: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A dictionary's `dense` first rows, and its later rows' classes and savings."""
        shape = START + len(chosen) - dense, SPARSE_WIDTH
        rows = np.zeros((dense, self._classes), np.int8), np.zeros(shape, np.uint16), np.zeros(shape, np.int8)
        _round(chosen, self._parents, self._bags, self._weights, self._room, float32(factor), rows)
        return rows
