"""The chance that an answer is right, allowing for texts that have no class.

It is Platt scaling of the answer's log-odds less the text's novelty, with terms for the text's length and the chosen
class. Unfamiliar texts are then capped, and outliers discounted.
"""

import numpy as np

from ftcc_core.native.kernels import step
from ftcc_core.support.logistic import fit_logistic, sigmoid
from ftcc_core.voting.constants import (
    CAP,
    CAPPED_SHARE,
    CLASS_RIDGE,
    CONFIDENCE_RIDGE,
    ENOUGH_EVIDENCE,
    MOST_NOVELTY,
    OUTLYING,
    SURELY_FAMILIAR,
)
from ftcc_core.voting.novelty import DENSITY, LONGEST, MEDIAN, SHORTEST, Signs, novelty_of

# Places in a calibration. Each class's offset holds the intercept.
SLOPE, LENGTH_SLOPE, CAPPED_BELOW, CALIBRATION_LENGTH = range(4)
UNCALIBRATED = [1.0, 0.0, -1e3]
LEAST_SLOPE, LEAST_ERROR = 0.1, 1e-9


@step
def _exp(power: float) -> float:
    return np.exp(min(power, 50.0))


@step
def calibrated(
    probability: float, signs: Signs, length: int, offset: float, profile: np.ndarray, calibration: np.ndarray
) -> float:
    novelty = min(max(novelty_of(signs), -MOST_NOVELTY), MOST_NOVELTY)
    rank = np.log((probability + LEAST_ERROR) / (1 - probability + LEAST_ERROR)) - novelty
    log_length = np.log(min(max(length, profile[SHORTEST]), profile[LONGEST]))
    against = _exp(-offset - calibration[SLOPE] * rank - calibration[LENGTH_SLOPE] * log_length)
    least_against = (1 / CAP - 1) / (1 + _exp(4 * (rank - novelty - calibration[CAPPED_BELOW]))) + LEAST_ERROR
    # A smooth maximum of the two odds, so that capped answers keep their order.
    against, least_against = against * against, least_against * least_against
    against = np.sqrt(np.sqrt(against * against + least_against * least_against))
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
    profile: list[float],
) -> tuple[list[float], list[float]]:
    """From held-out texts: the calibration, and each class's offset."""
    rows, best, classes = np.arange(len(truth)), probabilities.argmax(axis=1), truth.shape[1]
    top, right, novelty = probabilities[rows, best], truth[rows, best], novelty.clip(-MOST_NOVELTY, MOST_NOVELTY)
    rank = np.log((top + LEAST_ERROR) / (1 - top + LEAST_ERROR)) - novelty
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
    familiar = (rank - novelty)[is_new]
    capped_below = min(np.quantile(familiar, CAPPED_SHARE), SURELY_FAMILIAR) if len(familiar) else 0.0
    return [float(fitted[0]), float(length_slope), float(capped_below)], offsets.round(3).tolist()
