"""What the vote is fitted to: the members' sizes of the held-out texts."""

from typing import NamedTuple

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.voting import decision


class HeldOut(NamedTuple):
    sizes: np.ndarray
    """Texts × members × classes."""
    truth: np.ndarray
    """Texts × named classes, as booleans."""
    weights: np.ndarray
    """How much each text counts, with a mean of 1."""
    multi_label: bool

    @classmethod
    def of(cls, corpus: Corpus, sizes: np.ndarray) -> "HeldOut":
        rows = corpus.held_rows
        weights = np.ones(len(rows)) if corpus.weights is None else corpus.weights[rows]
        return cls(sizes, corpus.truth(rows), weights / weights.mean(), corpus.labels.multi_label)

    def scores(self, table: np.ndarray, cascade: tuple[int, float, int] = (-1, 0.0, 0)) -> np.ndarray:
        """Log-odds as members × texts × classes, with each member's row of `table` as its scale."""
        scores = np.empty((len(self.sizes), len(table), self.truth.shape[1]))
        decision.scale_all(self.sizes, table, np.array(cascade, np.float64), scores)
        return np.ascontiguousarray(scores.transpose(1, 0, 2))
