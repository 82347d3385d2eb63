"""Corrects for classes whose dictionaries compress every text a little better or worse than the others do.

A class's handicap is the share by which its sizes are raised. It is a few hundredths at most on common data.
"""

from typing import NamedTuple

import numpy as np

from ftcc_core.support.logistic import brier_scores, softmax

LARGEST_HANDICAP = 0.5
USUAL_HANDICAP = 0.015
STEPS = 40
SHARPNESSES = np.geomspace(0.1, 30, 16)
# Handicaps are kept only if they lower the error by this share on texts that they were not fitted to.
WORTHWHILE_GAIN = 0.01


class Handicapped(NamedTuple):
    handicaps: np.ndarray
    sizes: np.ndarray
    """Each half of the texts, corrected with handicaps from the other half."""
    error: float


def without_handicaps(sizes: np.ndarray, truth: np.ndarray) -> Handicapped:
    return Handicapped(np.zeros(sizes.shape[1]), sizes, _best_sharpness(sizes, truth)[0])


def with_handicaps(sizes: np.ndarray, truth: np.ndarray, class_bytes: np.ndarray) -> Handicapped:
    """Fits handicaps to the sizes of held-out texts, which have one class each."""
    error, sharpness = _best_sharpness(sizes, truth)
    corrected = sizes.copy()
    first = np.random.default_rng(0).permutation(len(sizes)) % 2 == 0
    for half in (first, ~first):
        corrected[half] *= 1 + _fit(sizes[~half], truth[~half], class_bytes, sharpness)
    lesser = _best_sharpness(corrected, truth)[0]
    if lesser > error * (1 - WORTHWHILE_GAIN) - 1 / len(sizes):
        return Handicapped(np.zeros(sizes.shape[1]), sizes, error)
    return Handicapped(_fit(sizes, truth, class_bytes, sharpness).round(5), corrected, lesser)


def expected_handicaps(handicaps: np.ndarray, class_bytes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The handicaps of classes with `wanted` bytes of text, from the trend among the known ones."""
    known = np.log1p(class_bytes)
    centred = known - known.mean()
    slope = (centred * handicaps).sum() / ((centred**2).sum() + 1)
    expected = handicaps.mean() + slope * (np.log1p(wanted) - known.mean())
    return expected.clip(handicaps.min(), handicaps.max())


def _fit(sizes: np.ndarray, truth: np.ndarray, class_bytes: np.ndarray, sharpness: float) -> np.ndarray:
    """Lowers the log loss by damped Newton steps. A class with few held-out texts stays near the trend."""
    scaled = sharpness * _on_one_scale(sizes)
    handicaps = np.zeros(sizes.shape[1])
    for _ in range(STEPS):
        chances = softmax(-scaled * (1 + handicaps))
        stray = handicaps - expected_handicaps(handicaps, class_bytes, class_bytes)
        gradient = ((truth - chances) * scaled).sum(axis=0) + stray / USUAL_HANDICAP**2
        curvature = (chances * (1 - chances) * scaled**2).sum(axis=0) + 1 / USUAL_HANDICAP**2
        handicaps -= (gradient / curvature / 2).clip(-USUAL_HANDICAP, USUAL_HANDICAP)
        handicaps = (handicaps - handicaps.mean()).clip(-LARGEST_HANDICAP, LARGEST_HANDICAP)
    return handicaps


def _on_one_scale(sizes: np.ndarray) -> np.ndarray:
    return sizes / np.sqrt(np.maximum(sizes.min(axis=1, keepdims=True), 1))


def _best_sharpness(sizes: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The least Brier score, and the sharpness that gives it."""
    scaled = _on_one_scale(sizes[:, : truth.shape[1]])
    target = truth / np.maximum(truth.sum(axis=1, keepdims=True), 1)
    return min((float(brier_scores(-one * scaled, target).mean()), one) for one in SHARPNESSES)
