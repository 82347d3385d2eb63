"""What the vote is fitted to: the members' sizes of the held-out texts."""

from typing import NamedTuple

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.voting import combining
from ftcc_core.voting.constants import FEWEST_TEXTS, MOST_CELLS
from ftcc_core.voting.scale import log_odds


class HeldOut(NamedTuple):
    sizes: np.ndarray
    """Texts × members × classes."""
    truth: np.ndarray
    """Texts × named classes, as booleans."""
    weights: np.ndarray
    """How much each text counts, with a mean of 1."""
    multi_label: bool

    @classmethod
    def of(cls, corpus: Corpus, sizes: np.ndarray) -> HeldOut:
        rows = corpus.held_rows
        weights = np.ones(len(rows)) if corpus.weights is None else corpus.weights[rows]
        return cls(sizes, corpus.truth(rows), weights / weights.mean(), corpus.labels.multi_label)

    def thinned(self) -> HeldOut:
        """With many classes, fewer texts: enough to fit a few coefficients."""
        step = max(min(self.truth.size // MOST_CELLS, len(self.truth) // FEWEST_TEXTS), 1)
        sizes, truth, weights = (np.ascontiguousarray(part[::step]) for part in self[:3])
        return HeldOut(sizes, truth, weights, self.multi_label)

    def scores(self, table: np.ndarray, cascade: tuple[int, float, int] = (-1, 0.0, 0)) -> np.ndarray:
        """Log-odds as members × texts × classes, with each member's row of `table` as its scale."""
        if cascade[0] < 0:
            return np.array([log_odds(self.sizes[:, m], row, self.truth.shape[1]) for m, row in enumerate(table)])
        scores = np.empty((len(self.sizes), len(table), self.truth.shape[1]))
        combining.scale_all(self.sizes, table, np.array(cascade, np.float64), scores)
        return np.ascontiguousarray(scores.transpose(1, 0, 2))
