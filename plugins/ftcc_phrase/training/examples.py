"""Merges the copies of a text into one example, in an order that does not depend on the rows'."""

from typing import NamedTuple

import numpy as np

from ftcc_core import LabelMatrix

CLASS_BITS = 16


class Examples(NamedTuple):
    """Distinct text `i` has the classes `classes[bounds[i]:bounds[i + 1]]`. Those outside the chosen rows have none."""

    rows: np.ndarray
    """A row that has each text."""
    copies: np.ndarray
    weights: np.ndarray
    """The sum of its copies' sample weights."""
    bounds: np.ndarray
    classes: np.ndarray
    shares: np.ndarray
    """The share of the text's weight that has the class."""


class DistinctTexts:
    """Numbers the texts by their fingerprints, so a text has the same number in every fold and every row order."""

    def __init__(self, prints: np.ndarray, labels: LabelMatrix, weights: np.ndarray | None) -> None:
        _, self._rows, self._numbers = np.unique(prints, return_index=True, return_inverse=True)
        self._label_rows = np.repeat(np.arange(len(prints)), np.diff(labels.indptr))
        keys = self._numbers[self._label_rows] << CLASS_BITS | labels.indices
        self._keys, self._key_numbers = np.unique(keys, return_inverse=True)
        self._weights = np.ones(len(prints)) if weights is None else weights
        self.most_classes = int(np.bincount(self._keys >> CLASS_BITS).max(initial=0))

    def __len__(self) -> int:
        return len(self._rows)

    def examples(self, rows: np.ndarray) -> Examples:
        weights, count = np.zeros_like(self._weights), len(self._rows)
        weights[rows] = self._weights[rows]
        totals, copies = np.bincount(self._numbers, weights, count), np.bincount(self._numbers, weights > 0, count)
        by_class = np.bincount(self._key_numbers, weights[self._label_rows], len(self._keys))
        keys, by_class = self._keys[by_class > 0], by_class[by_class > 0]
        texts = keys >> CLASS_BITS
        bounds = np.concatenate([[0], np.cumsum(np.bincount(texts, minlength=count))])
        shares = (by_class / totals[texts]).astype(np.float32)
        return Examples(self._rows, copies, totals, bounds, keys.astype(np.uint16), shares)
