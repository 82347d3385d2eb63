"""The chance that an answer is right, allowing for texts that have no class.

It is Platt scaling of the answer's log-odds less part of the text's novelty, with terms for its length, the chosen
class, and whether the text repeats a training text. The lower ranks are then capped, and outliers discounted.
"""

from typing import NamedTuple

import numpy as np

from ftcc_core.native.kernels import step
from ftcc_core.support.gain import Gain
from ftcc_core.support.logistic import fit_logistic, sigmoid
from ftcc_core.voting.constants import CAP, CONFIDENCE_RIDGE, ENOUGH_EVIDENCE, MOST_DOUBTFUL, NOVELTY_WEIGHT, OUTLYING
from ftcc_core.voting.held_out import HeldOut
from ftcc_core.voting.novelty import DENSITY, EVIDENCE, LONGEST, MEDIAN, SHORTEST, Signs

# Places in a calibration. Each class's offset holds the intercept.
SLOPE, LENGTH_SLOPE, CAPPED_BELOW, USUAL_DOUBT, SEEN_OFFSET, SEEN_SLOPE, CALIBRATION_LENGTH = range(7)
UNCALIBRATED = [1.0, 0.0, -1e3, 0.0, 0.0, 0.0]
LEAST_SLOPE, LEAST_ERROR = 0.1, 1e-9


class Measured(NamedTuple):
    """All that the confidence rests on, with an item for each text."""

    probabilities: np.ndarray
    lengths: np.ndarray
    signs: Signs


@step
def _exp(power: float) -> float:
    return np.exp(min(power, 50.0))


@step
def _eighth_power(value: float) -> float:
    fourth = (value * value) * (value * value)
    return fourth * fourth


@step
def calibrated(
    probability: float,
    signs: Signs,
    length: int,
    is_seen: bool,
    offset: float,
    profile: np.ndarray,
    calibration: np.ndarray,
) -> float:
    rank = np.log((probability + LEAST_ERROR) / (1 - probability + LEAST_ERROR)) - NOVELTY_WEIGHT * signs.novelty
    log_length = np.log(min(max(length, profile[SHORTEST]), profile[LONGEST]))
    log_odds = offset + calibration[SLOPE] * rank + calibration[LENGTH_SLOPE] * log_length
    log_odds += is_seen * (calibration[SEEN_OFFSET] + calibration[SEEN_SLOPE] * rank)
    # Shorter texts were not calibrated. At half the shortest length, none is surer than the usual answer.
    against = _exp(-log_odds) + LEAST_ERROR + 2 * calibration[USUAL_DOUBT] * max(1 - length / profile[SHORTEST], 0.0)
    if log_odds < calibration[CAPPED_BELOW]:  # A smooth maximum, so that capped answers keep their order.
        against = np.sqrt(np.sqrt(np.sqrt(_eighth_power(against) + _eighth_power(1 / CAP - 1))))
    lacking = max(
        1 - signs.bits / (min(length, profile[MEDIAN]) * profile[DENSITY] * ENOUGH_EVIDENCE + LEAST_ERROR), 0.0
    )
    outlying = _exp(3 * (signs.excess * lacking - OUTLYING)) - np.exp(-3 * OUTLYING) if lacking else 0.0
    return 1 / ((1 + against) * (1 + max(outlying, 0.0)))


@step
def format_1_discount(signs: Signs, profile: np.ndarray) -> float:
    """The saved thresholds of a format 1 model are for its probability times this."""
    shortfall = (profile[EVIDENCE] - signs.evidence) * profile[EVIDENCE + 1]
    return 1 / (1 + _exp(signs.excess + 6 * shortfall - 9))


def fit_calibration(
    measured: Measured,
    held: HeldOut,
    is_new: np.ndarray,
    is_seen: np.ndarray,
    decoy_evidence: float,
    profile: list[float],
) -> tuple[list[float], list[float]]:
    """From held-out texts: the calibration, and each class's offset."""
    probabilities, lengths, signs = measured
    best, top = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right, classes = held.truth[np.arange(len(best)), best], held.truth.shape[1]
    rank = np.log((top + LEAST_ERROR) / (1 - top + LEAST_ERROR)) - NOVELTY_WEIGHT * signs.novelty
    # Classes with like ranks, such as those of one language, share a correction that each has too few texts to show.
    class_rank = (np.bincount(best, rank, classes) + 2 * rank.mean()) / (np.bincount(best, minlength=classes) + 2)
    extras = np.array([np.log(lengths.clip(profile[SHORTEST], profile[LONGEST])), class_rank[best]])
    means, spreads = extras.mean(axis=1), extras.std(axis=1) + 0.05
    features = np.array([rank, np.ones(len(rank)), *(extras - means[:, None]) / spreads[:, None]])
    fitted, own = _fit_platt(features, right, held.weights, best, classes)
    for_seen = [0.0, 0.0]
    if _explains(is_seen, right - sigmoid(np.einsum("f,ft->t", fitted, features) + own[best])):
        # Each kind has its own slope, so that both stay above zero.
        standard = (is_seen - is_seen.mean()) / is_seen.std()
        features = np.array([rank * ~is_seen, *features[1:], standard, rank * is_seen])
        fitted, own = _fit_platt(features, right, held.weights, best, classes)
        for_seen = [fitted[4] / is_seen.std(), fitted[5] - fitted[0]]
    length_slope, class_slope = slopes = fitted[2:4] / spreads
    offsets = fitted[1] - (slopes * means).sum() - for_seen[0] * is_seen.mean() + class_slope * class_rank + own
    log_odds = (np.einsum("f,ft->t", fitted, features) + own[best])[is_new]
    is_doubtful = signs.evidence < min(decoy_evidence, np.quantile(signs.evidence, MOST_DOUBTFUL))
    is_low = is_doubtful[is_new] | (sigmoid(log_odds) < CAP)
    capped_below = np.quantile(log_odds, is_low.mean()) if is_low.any() else UNCALIBRATED[CAPPED_BELOW]
    usual_doubt = 1 / max(right.mean(), CAP) - 1  # As odds against.
    return [*map(float, (fitted[0], length_slope, capped_below, usual_doubt, *for_seen))], offsets.round(3).tolist()


def _explains(is_seen: np.ndarray, errors: np.ndarray) -> bool:
    """Whether repeats are clearly right more often than they are told. Only then is a filter of the texts kept."""
    gain = Gain.of(errors * (is_seen - is_seen.mean()))
    return gain.mean > 2 * gain.error


def _fit_platt(
    features: np.ndarray, right: np.ndarray, weights: np.ndarray, best: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features' coefficients and each class's own offset, by backfitting."""
    prior = np.array([1.0, 0, 0, 0, 0, 1][: len(features)])
    lower = np.where(prior > 0, LEAST_SLOPE, -np.inf)
    own, ridge = np.zeros(classes), np.full(len(prior), CONFIDENCE_RIDGE)

    def shared() -> np.ndarray:
        return fit_logistic(features[..., None], right[:, None], False, prior, ridge, lower, weights, own[best, None])

    scores = np.einsum("f,ft->t", shared(), features)
    for _ in range(3):  # Newton's method, each class by itself.
        chances = sigmoid(scores + own[best])
        gradient = np.bincount(best, weights * (chances - right), classes) + CONFIDENCE_RIDGE * own
        curvature = np.bincount(best, weights * chances * (1 - chances), classes) + CONFIDENCE_RIDGE
        own -= (gradient / curvature).clip(-1, 1)
    # Large classes take their whole correction and small ones a part, which would leave a bias on the mean.
    return shared(), own
