"""Weighs the members by their skill on held-out texts."""

from typing import NamedTuple

import numpy as np

from ftcc_core.support.gain import Gain, brier_scores
from ftcc_core.support.logistic import fit_logistic, sigmoid, softmax
from ftcc_core.voting.constants import LEAST_SCALE
from ftcc_core.voting.held_out import HeldOut

# Learned weights start from the best member alone, and move as far as the held-out texts can justify.
WEIGHT_RIDGE = 10.0


class Vote(NamedTuple):
    weights: np.ndarray
    rarity: list[float]
    """With several labels, a class's log-odds shift by a + b × log(its share of the labels)."""
    losses: np.ndarray
    """Each held-out text's Brier score."""


def _losses(scores: np.ndarray, held: HeldOut) -> np.ndarray:
    return held.weights * brier_scores(sigmoid(scores) if held.multi_label else softmax(scores), held.truth)


def _fit(scores: np.ndarray, held: HeldOut, counts: np.ndarray, prior: np.ndarray, strength: float) -> Vote:
    count, ridge, lower = len(scores), np.full(len(scores), strength), prior * LEAST_SCALE
    if held.multi_label:
        frequency = np.broadcast_to(np.log(counts / counts.sum()), held.truth.shape)
        scores = np.concatenate([scores, [np.ones(held.truth.shape), frequency]])
        prior, ridge, lower = np.r_[prior, 0, 0], np.r_[ridge, 1, 1], np.r_[lower, -np.inf, -np.inf]
    fitted = fit_logistic(scores, held.truth, not held.multi_label, prior, ridge, lower, held.weights)
    losses = _losses(np.einsum("m,mtc->tc", fitted, scores), held)
    return Vote(fitted[:count], fitted[count:].tolist() or [0.0, 0.0], losses)


def fixed_vote(scores: np.ndarray, held: HeldOut, counts: np.ndarray, shares: np.ndarray) -> Vote:
    """Fits only the common factor of the `shares`. `scores` are log-odds, members × texts × classes."""
    shares = shares / shares.sum()
    vote = _fit(np.einsum("m,mtc->tc", shares, scores)[None], held, counts, np.ones(1), 1.0)
    return vote._replace(weights=vote.weights * shares)


def learned_vote(scores: np.ndarray, held: HeldOut, counts: np.ndarray, costs: np.ndarray) -> Vote:
    """Backward elimination, slowest first: a member stays if it lowers the Brier score by a standard error."""
    alone = np.array([_losses(own, held).mean() for own in scores])

    def fitted(kept: np.ndarray) -> Vote:
        prior = (np.arange(kept.sum()) == alone[kept].argmin()).astype(np.float64)
        vote, weights = _fit(scores[kept], held, counts, prior, WEIGHT_RIDGE), np.zeros(len(kept))
        weights[kept] = vote.weights
        return vote._replace(weights=weights)

    vote = fitted(np.ones(len(scores), bool))
    for member in np.lexsort((-alone, -costs)).tolist():
        others = (vote.weights > 0) & (np.arange(len(scores)) != member)
        if vote.weights[member] > 0 and others.any():
            without = fitted(others)
            gain = Gain.of(without.losses - vote.losses)
            is_best = alone[member] < alone[others].min() and gain.mean > 0
            vote = vote if gain.mean > gain.error or is_best else without
    return vote
