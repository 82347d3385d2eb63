"""The weights of a linear model, features × classes, and the sum of a text's rows."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from ftcc_core import step
from ftcc_phrase.machine import FLOAT_LANES, add_scaled, lanes_of, load_lanes, prefetch, store
from ftcc_phrase.training.lanes import first_lanes, scatter_add

# Wide rows are summed a few at a time, so that they stay in the cache from one block of classes to the next.
WIDE, ROWS_TOGETHER = 64, 8


class Weights(NamedTuple):
    """A row of `stride` cells for each feature below `rows`; then `sparse[bounds[f - rows]:bounds[f - rows + 1]]`.

    A feature's weights are its row times its factor, so features can be rescaled without touching the rows.
    """

    rows: int
    has_sparse: bool
    stride: int
    dense: np.ndarray
    bounds: np.ndarray
    classes: np.ndarray
    sparse: np.ndarray
    factors: np.ndarray


@step
def clear(scores: np.ndarray, weights: Weights) -> None:
    for first in range(0, weights.stride, FLOAT_LANES):
        store(scores, first, lanes_of(float32(0)))


@step
def add_up(features: np.ndarray, amounts: np.ndarray, count: int, weights: Weights, scores: np.ndarray) -> int:
    """Adds amounts × weights to `scores`. Returns how many features are dense, having moved them to the front."""
    dense = count
    if weights.has_sparse:
        dense = 0
        for at in range(count):
            feature, amount = features[at], amounts[at]
            features[at], amounts[at] = features[dense], amounts[dense]
            features[dense], amounts[dense] = feature, amount
            dense += feature < weights.rows
    start = 0
    while start < dense:
        end = start + ROWS_TOGETHER
        end = end if end < dense and weights.stride > WIDE else dense
        for first in range(0, weights.stride, FLOAT_LANES):
            total, other = load_lanes(scores, first), lanes_of(float32(0))  # Two sums in turn, so neither waits.
            for at in range(start, end):
                row = load_lanes(weights.dense, features[at] * weights.stride + first)
                total, other = other, add_scaled(total, row, amounts[at] * weights.factors[features[at]])
            store(scores, first, add_scaled(total, other, float32(1)))
        start = end
    for at in range(dense, count):
        place, amount = features[at] - weights.rows, amounts[at] * weights.factors[features[at]]
        first, stop = weights.bounds[place], weights.bounds[place + 1]
        ahead = weights.bounds[features[min(at + 2, count - 1)] - weights.rows] - first  # A later row loads meanwhile.
        for link in range(first, stop, FLOAT_LANES):
            prefetch(weights.sparse, link + ahead)
            prefetch(weights.classes, link + ahead)
            lanes = add_scaled(lanes_of(float32(0)), load_lanes(weights.sparse, link), amount)
            scatter_add(scores, weights.classes, link, first_lanes(lanes, stop - link))
    return dense
