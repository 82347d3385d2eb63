"""Cuts confidence into the few bands that say the most about whether an answer is right (Tegmark and Wu, 2019)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.errors import OptionError
from ftcc_core.evaluation.marking import Marked

MOST_BANDS = 20
FRONTIER_BANDS = 8
# The dynamic programme's time grows as the square of this. Only files with over 5,000 mistakes can have more.
MOST_EDGES = 10_000


@dataclass(frozen=True)
class Band:
    min_confidence: float
    share: float
    accuracy: float
    count: int


@dataclass(frozen=True)
class Corner:
    """The best cut into a given number of bands."""

    edges: list[float]
    entropy: float
    """H(Z), in bits: what it costs to state the band."""
    information: float
    """I(Z;Y), in bits: what the band says about the outcome."""


@dataclass(frozen=True)
class Distillation:
    edges: list[float]
    """What `Classifier.bands` takes."""
    bands: list[Band]
    frontier: list[Corner]
    """The corners for 1, 2, 3... bands."""


def _weighted_log(mass: np.ndarray) -> np.ndarray:
    return mass * np.log2(np.maximum(mass, 1e-300))


def _conditional_entropy(mass: np.ndarray) -> np.ndarray:
    """Each bin's share times the entropy of the outcome in it, from shares that are outcomes × bins."""
    return _weighted_log(mass.sum(axis=0)) - _weighted_log(mass).sum(axis=0)


def _possible_starts(mass: np.ndarray) -> np.ndarray:
    """No best edge lies between two values that have only one and the same outcome."""
    outcomes = (mass[:, 1:] > 0) | (mass[:, :-1] > 0)
    starts = np.flatnonzero(np.r_[True, outcomes.sum(axis=0) > 1])
    return starts[:: -(-len(starts) // (MOST_EDGES + 1))]


def frontier(values: np.ndarray, mass: np.ndarray, most_bins: int) -> list[Corner]:
    """The best contiguous bins of ascending `values`, for each number of bins. `mass` is outcomes × values."""
    values, mass = values[mass.any(axis=0)], mass[:, mass.any(axis=0)]
    starts = _possible_starts(mass)
    before = np.pad(np.add.reduceat(mass / mass.sum(), starts, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    most_bins = min(most_bins, len(starts))
    # least[k, j]: the least entropy left by k bins over the first j intervals; last[k, j]: where the last bin starts.
    least = np.full((most_bins + 1, len(starts) + 1), np.inf)
    last = np.zeros(least.shape, np.int64)
    least[0, 0] = 0
    for end in range(1, len(starts) + 1):
        totals = least[:-1, :end] + _conditional_entropy(before[:, end, None] - before[:, :end])
        last[1:, end] = totals.argmin(axis=1)
        least[1:, end] = totals[np.arange(most_bins), last[1:, end]]

    corners = []
    for bins in range(1, most_bins + 1):
        cuts = [len(starts)]
        for left in range(bins, 0, -1):
            cuts.insert(0, last[left, cuts[0]])
        entropy = abs(_weighted_log(np.diff(before[:, cuts]).sum(axis=0)).sum())
        corners.append(
            Corner(values[starts[cuts[1:-1]]].tolist(), float(entropy), float(least[1, -1] - least[bins, -1]))
        )
    return corners


def distill(model: Classifier, texts: Iterable[str], labels: Iterable[Any], bands: int = 3) -> Distillation:
    """The best `bands` bands on texts that the model was not trained on, or fewer if no more can tell anything."""
    if not 2 <= bands <= MOST_BANDS:
        raise OptionError(f"Cannot make {bands} bands. Ask for 2 to {MOST_BANDS}.")
    marked = Marked.of(model, texts, labels)
    values, group = np.unique(marked.confidence, return_inverse=True)
    mass = np.array([np.bincount(group, marked.credit), np.bincount(group, 1 - marked.credit)])
    corners = frontier(values, mass, max(bands, FRONTIER_BANDS))
    edges = corners[:bands][-1].edges
    band = np.searchsorted(edges, marked.confidence, "right")
    rows = zip([0.0, *edges], np.bincount(band).tolist(), np.bincount(band, marked.credit).tolist(), strict=True)
    return Distillation(
        edges, [Band(low, count / len(band), hits / count, count) for low, count, hits in rows], corners
    )
