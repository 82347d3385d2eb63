"""Class biases, which the `handicaps` option turns on.

Some classes' dictionaries compress every text a little better, for being longer or having a wider vocabulary. A
multinomial logistic model of the held-out sizes separates that from how common a class is. With the two kept apart,
the probabilities are true posteriors, and class weights can undo the prior of a rare class.
"""

from typing import Any, NamedTuple

import numpy as np

from ftcc_core.members.sharded import constants
from ftcc_core.support.gain import brier_scores
from ftcc_core.support.logistic import fit_logistic, softmax

LARGEST_SHARE, LARGEST_PRIOR = 0.5, 1000.0
LEAST_SHARPNESS, WEAK_RIDGE, FIXED = 0.01, 0.01, 1e9
NEWTON_STEPS = 20


class Biases(NamedTuple):
    """A size x in class `c` is corrected to x × (1 + `shares[c]`) + √x × `priors[c]`.

    Log-odds are about a gap in bits over √x, so the second term shifts them alike for short and long texts.
    """

    shares: np.ndarray
    priors: np.ndarray

    @classmethod
    def none(cls, classes: int) -> Biases:
        return cls(np.zeros(classes), np.zeros(classes))

    @classmethod
    def from_layout(cls, layout: dict[str, Any]) -> Biases:
        return cls(np.array(layout["handicaps"]), np.array(layout["priors"]))

    def layout(self) -> dict[str, Any]:
        return {"handicaps": self.shares.round(5).tolist(), "priors": self.priors.round(4).tolist()}

    def apply(self, sizes: np.ndarray) -> np.ndarray:
        return sizes * (1 + self.shares) + np.sqrt(np.maximum(sizes, 0)) * self.priors


class BiasFit(NamedTuple):
    """Biases for dictionaries of these `log_lengths`. The shares rise by `slope` for each unit of log length."""

    biases: Biases
    log_lengths: np.ndarray
    slope: float

    def for_lengths(self, log_lengths: np.ndarray) -> Biases:
        """A class that cannot fill a shard has a longer dictionary once the held-out texts are in it too."""
        shares = self.biases.shares + self.slope * (log_lengths - self.log_lengths)
        return self.biases._replace(shares=shares.clip(-LARGEST_SHARE, LARGEST_SHARE))


class HeldSizes(NamedTuple):
    sizes: np.ndarray
    truth: np.ndarray
    weights: np.ndarray

    def scaled(self) -> np.ndarray:
        sizes = self.sizes[:, : self.truth.shape[1]]  # Without the reference class of a multi-label model.
        return sizes / np.sqrt(np.maximum(sizes.min(axis=1, keepdims=True), 1))

    def error(self) -> float:
        """The Brier score at the best temperature."""
        target, scores = self.truth / np.maximum(self.truth.sum(axis=1, keepdims=True), 1), -self.scaled()
        scores -= scores.max(axis=1, keepdims=True)
        ridge, lower = np.full(1, WEAK_RIDGE), np.full(1, LEAST_SHARPNESS)
        weights = self.weights * self.truth.any(axis=1)
        (sharpness,) = fit_logistic(scores[None], target, True, np.ones(1), ridge, lower, weights)
        return float((self.weights * brier_scores(softmax(sharpness * scores), target)).mean())


def fit_biases(held: HeldSizes, log_lengths: np.ndarray, counts: np.ndarray) -> tuple[BiasFit, np.ndarray]:
    """The biases, and the held-out sizes as corrected by biases that were not fitted to them.

    `log_lengths` are those of each class's dictionaries, and `counts` its weight among the training texts.
    """
    scaled, trend = held.scaled(), log_lengths - log_lengths.mean()
    log_priors = np.log(counts / counts.max())
    least = scaled.min(axis=1, keepdims=True)
    features = np.array([least - scaled, -least * trend * constants.BIAS_SPREAD, np.ones_like(least) * log_priors])
    start, ridge = np.array([1.0, 0, 1]), np.array([WEAK_RIDGE, WEAK_RIDGE, FIXED])
    lower = np.array([LEAST_SHARPNESS, 0, 0])
    sharpness, slope, _ = fit_logistic(features, held.truth, True, start, ridge, lower, held.weights)
    slope *= constants.BIAS_SPREAD / sharpness
    priors = np.minimum(-log_priors / sharpness, LARGEST_PRIOR)

    def fitted(rows: np.ndarray | slice) -> Biases:
        shares = _fit_shares(sharpness * scaled[rows], held.truth[rows], held.weights[rows], slope * trend, log_priors)
        return Biases(shares, priors)

    corrected, first = np.empty_like(held.sizes), np.random.default_rng(0).permutation(len(scaled)) % 2 == 0
    for half in (first, ~first):
        corrected[half] = fitted(~half).apply(held.sizes[half])
    return BiasFit(fitted(slice(None)), log_lengths, slope), corrected


def _fit_shares(
    costs: np.ndarray, truth: np.ndarray, weights: np.ndarray, expected: np.ndarray, log_priors: np.ndarray
) -> np.ndarray:
    """Lowers the log loss by damped, diagonal Newton steps. A class with few held-out texts stays near `expected`."""
    shares, spread, weighted = expected, constants.BIAS_SPREAD, costs * weights[:, None]
    for _ in range(NEWTON_STEPS):
        chances = softmax(log_priors - costs * (1 + shares))
        gradient = ((truth - chances) * weighted).sum(axis=0) + (shares - expected) / spread**2
        curvature = (chances * (1 - chances) * costs * weighted).sum(axis=0) + 1 / spread**2
        shares = shares - (gradient / curvature / 2).clip(-spread, spread)
    return shares.clip(-LARGEST_SHARE, LARGEST_SHARE)
