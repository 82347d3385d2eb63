"""The chance that an answer is right, allowing for texts that have no class.

It is Platt scaling of the answer's log-odds less part of the text's novelty, with terms for its length and the chosen
class. The lower ranks are then capped, and outliers discounted.
"""

import numpy as np

from ftcc_core.native.kernels import step
from ftcc_core.support.logistic import fit_logistic, sigmoid
from ftcc_core.voting.constants import (
    CAP,
    CLASS_RIDGE,
    CONFIDENCE_RIDGE,
    ENOUGH_EVIDENCE,
    MOST_NOVELTY,
    NOVELTY_WEIGHT,
    OUTLYING,
)
from ftcc_core.voting.novelty import DENSITY, LONGEST, MEDIAN, SHORTEST, Signs, novelty_of

# Places in a calibration. Each class's offset holds the intercept.
SLOPE, LENGTH_SLOPE, CAPPED_BELOW, CALIBRATION_LENGTH = range(4)
UNCALIBRATED = [1.0, 0.0, -1e3]
LEAST_SLOPE, LEAST_ERROR = 0.1, 1e-9
CAP_STEEPNESS = 10


@step
def _exp(power: float) -> float:
    return np.exp(min(power, 50.0))


@step
def _eighth_power(value: float) -> float:
    fourth = (value * value) * (value * value)
    return fourth * fourth


@step
def calibrated(
    probability: float, signs: Signs, length: int, offset: float, profile: np.ndarray, calibration: np.ndarray
) -> float:
    novelty = min(max(novelty_of(signs), -MOST_NOVELTY), MOST_NOVELTY)
    rank = np.log((probability + LEAST_ERROR) / (1 - probability + LEAST_ERROR)) - NOVELTY_WEIGHT * novelty
    log_length = np.log(min(max(length, profile[SHORTEST]), profile[LONGEST]))
    log_odds = offset + calibration[SLOPE] * rank + calibration[LENGTH_SLOPE] * log_length
    capped = 1 / (1 + _exp(CAP_STEEPNESS * (log_odds - calibration[CAPPED_BELOW]) - 2.5))
    # A smooth maximum of two odds against the answer, so that capped answers keep their order.
    against = _exp(-log_odds) + LEAST_ERROR
    against = np.sqrt(np.sqrt(np.sqrt(_eighth_power(against) + _eighth_power(capped * (1 / CAP - 1)))))
    lacking = max(
        1 - signs.bits / (min(length, profile[MEDIAN]) * profile[DENSITY] * ENOUGH_EVIDENCE + LEAST_ERROR), 0.0
    )
    outlying = _exp(3 * (signs.excess * lacking - OUTLYING)) - np.exp(-3 * OUTLYING) if lacking else 0.0
    return 1 / (1 + against) / (1 + max(outlying, 0.0))


@step
def format_1_discount(signs: Signs) -> float:
    """The saved thresholds of a format 1 model are for its probability times this."""
    return 1 / (1 + _exp(signs.excess + 6 * signs.shortfall - 9))


def fit_calibration(
    probabilities: np.ndarray,
    novelty: np.ndarray,
    lengths: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    is_new: np.ndarray,
    is_doubtful: np.ndarray,
    profile: list[float],
) -> tuple[list[float], list[float]]:
    """From held-out texts: the calibration, and each class's offset."""
    rows, best, classes = np.arange(len(truth)), probabilities.argmax(axis=1), truth.shape[1]
    top, right, novelty = probabilities[rows, best], truth[rows, best], novelty.clip(-MOST_NOVELTY, MOST_NOVELTY)
    rank = np.log((top + LEAST_ERROR) / (1 - top + LEAST_ERROR)) - NOVELTY_WEIGHT * novelty
    # Classes with like ranks, such as those of one language, share a correction that each has too few texts to show.
    class_rank = (np.bincount(best, rank, classes) + 2 * rank.mean()) / (np.bincount(best, minlength=classes) + 2)
    extras = np.array([np.log(lengths.clip(profile[SHORTEST], profile[LONGEST])), class_rank[best]])
    means, spreads = extras.mean(axis=1), extras.std(axis=1) + 0.05
    features = np.array([rank, np.ones(len(rank)), *(extras - means[:, None]) / spreads[:, None]])
    prior, lower = np.array([1.0, 0, 0, 0]), np.array([LEAST_SLOPE, -np.inf, -np.inf, -np.inf])
    ridge = np.full(4, CONFIDENCE_RIDGE)
    fitted = fit_logistic(features[..., None], right[:, None], False, prior, ridge, lower, weights)
    scores, own = np.einsum("f,ft->t", fitted, features), np.zeros(classes)
    for _ in range(3):  # Newton's method, each class by itself.
        chances = sigmoid(scores + own[best])
        gradient = np.bincount(best, weights * (chances - right), classes) + CLASS_RIDGE * own
        own -= (gradient / (np.bincount(best, weights * chances * (1 - chances), classes) + CLASS_RIDGE)).clip(-1, 1)
    length_slope, class_slope = slopes = fitted[2:] / spreads
    offsets = fitted[1] - (slopes * means).sum() + class_slope * class_rank + own
    log_odds = (scores + own[best])[is_new]
    is_low = is_doubtful[is_new] | (sigmoid(log_odds) < CAP)
    capped_below = np.quantile(log_odds, is_low.mean()) if is_low.any() else UNCALIBRATED[CAPPED_BELOW]
    return [float(fitted[0]), float(length_slope), float(capped_below)], offsets.round(3).tolist()
