"""The weights of a linear model, features × classes, and the sum of a text's rows."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ftcc_core import step
from ftcc_phrase.machine import FLOAT_LANES, add_scaled, lanes_of, load_lanes, store
from ftcc_phrase.tokens import ONE, ZERO

WIDE, ROWS_TOGETHER = 64, 8


class Weights(NamedTuple):
    """A row of `stride` cells for each feature below `rows`; then `sparse[bounds[f - rows]:bounds[f - rows + 1]]`."""

    rows: int
    stride: int
    dense: np.ndarray
    bounds: np.ndarray
    classes: np.ndarray
    sparse: np.ndarray


@step
def dense_first(features: np.ndarray, amounts: np.ndarray, count: uint64, weights: Weights) -> uint64:
    if len(weights.bounds) == 1:
        return count
    dense = ZERO
    for at in range(count):
        feature, amount = features[at], amounts[at]
        features[at], amounts[at] = features[dense], amounts[dense]
        features[dense], amounts[dense] = feature, amount
        dense += uint64(feature < weights.rows)
    return dense


@step
def add_up(features: np.ndarray, amounts: np.ndarray, count: uint64, weights: Weights, scores: np.ndarray) -> uint64:
    """Each class's sum of amounts × weights. Returns how many features are dense, having moved them to the front."""
    dense = dense_first(features, amounts, count, weights)
    for first in range(0, weights.stride, FLOAT_LANES):
        store(scores, first, lanes_of(float32(0)))
    # A few rows at a time, so that wide rows stay in the cache from one block of classes to the next.
    together = uint64(ROWS_TOGETHER) if weights.stride > WIDE else dense + ONE
    for start in range(ZERO, dense, together):
        for first in range(0, weights.stride, FLOAT_LANES):
            total, other = load_lanes(scores, first), lanes_of(float32(0))  # Two sums in turn, so neither waits.
            for at in range(start, min(start + together, dense)):
                cell = features[at] * weights.stride + first
                total, other = other, add_scaled(total, load_lanes(weights.dense, cell), amounts[at])
            store(scores, first, add_scaled(total, other, float32(1)))
    for at in range(dense, count):
        row = features[at] - weights.rows
        for link in range(uint64(weights.bounds[row]), uint64(weights.bounds[row + 1])):
            scores[weights.classes[link]] += weights.sparse[link] * amounts[at]
    return dense
