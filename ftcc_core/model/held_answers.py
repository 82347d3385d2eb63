"""A model's answers to its held-out texts: the figures that it reports, and the thresholds that it promises."""

from typing import Any, NamedTuple, Self

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.voting.confidence import Measured
from ftcc_core.voting.novelty import Signs
from ftcc_core.voting.rule import Rule
from ftcc_core.voting.thresholds import Promise, find_thresholds

QUANTILES = np.r_[np.arange(20) / 20, 0.98, 0.99, 1]
USUAL_LENGTHS = (0.01, 0.99)
"""The quantiles between which a length is usual."""


def oddness(signs: Signs) -> np.ndarray:
    """Novelty with compression counted in full. With few classes, a foreign text's evidence alone says little."""
    return signs.novelty + signs.excess


class HeldAnswers(NamedTuple):
    corpus: Corpus
    best: np.ndarray
    confidence: np.ndarray
    signs: Signs
    right: np.ndarray
    credit: np.ndarray
    """The share of an answer's labels that are true."""

    @classmethod
    def of(cls, rule: Rule, corpus: Corpus, sizes: np.ndarray, measured: Measured, offsets: np.ndarray) -> Self:
        truth = corpus.truth(corpus.held_rows)
        best, confidence, probabilities = rule.decide(sizes, measured.lengths, corpus.held_is_seen, offsets)
        right = credit = truth[np.arange(len(best)), best]
        if rule.multi_label:
            given = rule.given(best, probabilities, offsets)
            right, credit = (given == truth).all(axis=1), (given & truth).sum(axis=1) / np.maximum(given.sum(axis=1), 1)
        return cls(corpus, best, confidence, measured.signs, right, credit.astype(np.float64))

    def _as_they_come(self) -> np.ndarray:
        """The answers that mix new texts and repeats as the training rows do."""
        is_repeat, share = self.corpus.held_is_repeat, self.corpus.repeat_share
        repeats, new = np.flatnonzero(is_repeat), np.flatnonzero(~is_repeat)
        if not len(repeats):
            return new
        total = min(len(repeats) / share, len(new) / (1 - share) if len(new) and share < 1 else np.inf)
        return np.r_[new[: round(total * (1 - share))], repeats[: round(total * share)]]

    def summary(self) -> dict[str, Any] | None:
        if not self.corpus.has_held_out:
            return None
        is_repeat, mixed = self.corpus.held_is_repeat, self._as_they_come()

        def figures(rows: np.ndarray) -> dict[str, Any]:
            return {"texts": int(rows.sum()), "accuracy": float(self.right[rows].mean()) if rows.any() else None}

        def quantiles(values: np.ndarray) -> list[float]:
            return [float(f"{value:.4g}") for value in np.quantile(values[mixed], QUANTILES)]

        repeats = {**figures(is_repeat), "share": round(self.corpus.repeat_share, 4)} if is_repeat.any() else None
        measures = {"confidence": self.confidence, "novelty": self.signs.novelty, "oddness": oddness(self.signs)}
        spread = {name: quantiles(values) for name, values in measures.items()}
        answers = (np.bincount(self.best[mixed], minlength=len(self.corpus.names)) / len(mixed)).round(4).tolist()
        lengths = np.array([*map(len, self.corpus.held_texts)])[mixed]
        spread["length"] = [float(f"{length:.3g}") for length in np.quantile(lengths, USUAL_LENGTHS)]
        return {**figures(~is_repeat), "repeats": repeats, "answers": answers, **spread}

    def promise(self, precision: float, per_class: bool) -> Promise:
        corpus = self.corpus
        rows = self._as_they_come()[: None if corpus.has_held_out else 0]
        # Each repeat is a draw of its own: its text will come again.
        groups = np.where(corpus.held_is_repeat, corpus.held_rows + len(corpus.texts), corpus.groups[corpus.held_rows])
        answers = self.confidence[rows], self.credit[rows], self.best[rows], groups[rows]
        return find_thresholds(*answers, len(corpus.names), precision, per_class)
