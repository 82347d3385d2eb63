"""Which features have a weight in every class, and which only in the classes where they occur."""

import numpy as np

from ftcc_phrase.features import Features
from ftcc_phrase.machine import FLOAT_LANES
from ftcc_phrase.training import constants
from ftcc_phrase.training.examples import CLASS_BITS
from ftcc_phrase.training.weights import Weights

CACHE_LINE = 64
# Bounds the memory of the dense rows.
MOST_DENSE_CELLS = 24_000_000


def dense_weights(features: Features, classes: int) -> Weights:
    """Zeros for the common features, and no cells yet for the rest."""
    # Narrow rows overlap within a vector, which keeps far more of them in the cache.
    stride = classes if 2 * classes <= FLOAT_LANES else -(-classes // FLOAT_LANES) * FLOAT_LANES
    widespread = np.count_nonzero(features.counts * constants.DENSE_CLASSES_A_TEXT >= classes)
    rows = max(min(int(widespread), MOST_DENSE_CELLS // stride), 1)
    room = np.zeros(rows * stride + FLOAT_LANES + CACHE_LINE, np.float32)
    dense = room[-room.ctypes.data % CACHE_LINE // room.itemsize :]  # So that no vector straddles two cache lines.
    empty = np.zeros(0, np.float32)
    return Weights(
        rows, rows < len(features.counts), stride, dense, np.zeros(1, np.int64), np.zeros(0, np.uint16), empty, empty
    )


def with_cells(weights: Weights, cells: np.ndarray, factors: np.ndarray) -> Weights:
    """With a sparse weight for each of `cells`, which must take in those that it has."""
    places = np.repeat(np.arange(len(weights.bounds) - 1), np.diff(weights.bounds))
    sparse = np.zeros(len(cells) + FLOAT_LANES, np.float32)
    sparse[np.searchsorted(cells, places << CLASS_BITS | weights.classes[: len(places)])] = weights.sparse[
        : len(places)
    ]
    bounds = np.searchsorted(cells, np.arange(len(factors) - weights.rows + 1) << CLASS_BITS)
    return weights._replace(
        bounds=bounds, classes=np.pad(cells.astype(np.uint16), (0, FLOAT_LANES)), sparse=sparse, factors=factors
    )
