"""Weighs the members by their skill on held-out texts."""

from typing import NamedTuple

import numpy as np

from ftcc_core.support.gain import Gain, brier_scores
from ftcc_core.support.logistic import fit_logistic, sigmoid, softmax
from ftcc_core.voting.constants import LEAST_SCALE, WORTHWHILE_GAIN
from ftcc_core.voting.held_out import HeldOut


class Vote(NamedTuple):
    weights: np.ndarray
    rarity: list[float]
    """With several labels, a class's log-odds shift by a + b × log(its share of the labels)."""
    losses: np.ndarray
    """Each held-out text's Brier score."""


def _losses(scores: np.ndarray, held: HeldOut) -> np.ndarray:
    return held.weights * brier_scores(sigmoid(scores) if held.multi_label else softmax(scores), held.truth)


def _fit(scores: np.ndarray, held: HeldOut, counts: np.ndarray) -> Vote:
    """The weights start equal, and move as far as the held-out texts can justify."""
    count, prior = len(scores), np.full(len(scores), 1 / len(scores))
    lower = prior * LEAST_SCALE
    if held.multi_label:
        frequency = np.broadcast_to(np.log(counts / counts.sum()), held.truth.shape)
        scores = np.concatenate([scores, [np.ones(held.truth.shape), frequency]])
        prior, lower = np.r_[prior, 0, 0], np.r_[lower, -np.inf, -np.inf]
    fitted = fit_logistic(scores, held.truth, not held.multi_label, prior, np.ones(len(prior)), lower, held.weights)
    losses = _losses(np.einsum("m,mtc->tc", fitted, scores), held)
    return Vote(fitted[:count], fitted[count:].tolist() or [0.0, 0.0], losses)


def fixed_vote(scores: np.ndarray, held: HeldOut, counts: np.ndarray, shares: np.ndarray) -> Vote:
    """Fits only the common factor of the `shares`. `scores` are log-odds, members × texts × classes."""
    shares = shares / shares.sum()
    vote = _fit(np.einsum("m,mtc->tc", shares, scores)[None], held, counts)
    return vote._replace(weights=vote.weights * shares)


def _is_proven(gain: Gain) -> bool:
    return gain.mean > 2 * gain.error


def learned_vote(scores: np.ndarray, held: HeldOut, counts: np.ndarray, costs: np.ndarray) -> Vote:
    """Backward elimination, slowest first: a member stays if it lowers the Brier score by a standard error.

    Few held-out texts can show no gain. So it also stays while a worthwhile gain cannot be ruled out. Either way it
    goes if it is proven worse than the best member, and no better than a constant guess.
    """
    alone = np.array([_losses(own, held) for own in scores])
    means, shares = alone.mean(axis=1), np.average(held.truth, axis=0, weights=held.weights)
    constant = held.weights * brier_scores(np.broadcast_to(shares, held.truth.shape), held.truth)

    def fitted(kept: np.ndarray) -> Vote:
        vote, weights = _fit(scores[kept], held, counts), np.zeros(len(kept))
        weights[kept] = vote.weights
        return vote._replace(weights=weights)

    def is_useless(member: int) -> bool:
        is_worse = _is_proven(Gain.of(alone[member] - alone[means.argmin()]))
        return is_worse and not _is_proven(Gain.of(constant - alone[member]))

    vote = fitted(np.ones(len(scores), bool))
    for member in np.lexsort((-means, -costs)).tolist():
        others = (vote.weights > 0) & (np.arange(len(scores)) != member)
        if others.any():
            without = fitted(others)
            gain = Gain.of(without.losses - vote.losses)
            may_help = gain.mean > gain.error or gain.mean + 2 * gain.error > WORTHWHILE_GAIN
            # The gain of a member that the fit has all but silenced is tiny, and so is its error.
            is_heard = vote.weights[member] > LEAST_SCALE
            vote = vote if is_heard and may_help and not is_useless(member) else without
    return vote
