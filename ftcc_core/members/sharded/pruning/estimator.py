"""Estimates a text's sizes by linear regression on its misses, with the standard errors that pruning needs."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.members.sharded import constants

RIDGE = 1e-3
# The error of a class that no held-out text has tested. It is so large that the class is never pruned unseen.
UNTESTED_ERROR = 1000.0


def variance_scales(lengths: np.ndarray) -> np.ndarray:
    """Independent errors give a variance linear in a text's length, and a shared error in each byte a quadratic one."""
    return (lengths + constants.FRAME_BYTES) * (1 + lengths / constants.LONG_TEXT_BYTES)


class Samples(NamedTuple):
    """A few classes' sizes for each of some held-out texts. All but the first end in texts × those few."""

    lengths: np.ndarray
    log_lengths: np.ndarray
    """The mean log length of each class's dictionaries."""
    misses: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    """Among the shards that were tried."""


@dataclass(frozen=True)
class SizeEstimator:
    """bits = bytes × (`rate` + `growth` × the log length of the class's dictionaries + its bias) + `costs` · misses"""

    rate: float
    growth: float
    biases: list[float | None]
    """None for a class that was added later. Only format 1 has others than 0."""
    costs: list[float]
    error: float
    """The standard error of an estimate, for a text whose variance scale is 1."""
    spread: float
    """The same for one shard's size, about its class's mean."""

    @classmethod
    def fit(cls, samples: Samples, classes: int) -> SizeEstimator:
        """Weighted least squares on the gaps between each text's classes, since only those decide."""
        lengths = samples.lengths[:, None]
        scale = variance_scales(lengths) ** -0.5
        terms, sizes = np.array([lengths * samples.log_lengths, *samples.misses]) * scale, samples.means * scale
        gaps = terms - terms.mean(axis=2, keepdims=True)
        products = np.einsum("ftc,gtc->fg", gaps, gaps) + RIDGE * sizes.size * np.eye(len(terms))
        weights = np.linalg.solve(products, np.einsum("ftc,tc->f", gaps, sizes))
        expected = np.einsum("f,ftc->tc", weights, terms)
        rate = (sizes - expected).mean() / max((lengths * scale).mean(), 1e-3)
        errors = _errors(sizes, expected, samples.variances * scale**2)
        rate, growth, *costs, error, spread = np.round([rate, *weights, *errors], 5).tolist()
        return cls(rate, growth, [0.0] * classes, costs, error, spread)

    @classmethod
    def from_state(cls, state: Any, classes: int) -> SizeEstimator:
        """Raises `ValueError` for what `fit` cannot have given."""
        match state:
            case [rate, growth, [*biases], [*costs], error, spread]:
                numbers = [rate, growth, *(bias for bias in biases if bias is not None), *costs, error, spread]
                is_finite = all(type(number) is float and abs(number) < 1e20 for number in numbers)
                if (
                    is_finite
                    and (len(biases), len(costs)) == (classes, len(constants.STRING_LENGTHS))
                    and min(error, spread) > 1e-4
                ):
                    return cls(rate, growth, biases, costs, error, spread)
        raise ValueError("a member's size estimator is out of range")

    def state(self) -> list[Any]:
        return list(astuple(self))

    def for_classes(self, kept: list[int | None]) -> SizeEstimator:
        """Its class `i` is this one's class `kept[i]`, or a new one where that is None."""
        return replace(self, biases=[None if source is None else self.biases[source] for source in kept])

    @cached_property
    def errors(self) -> np.ndarray:
        """For each class."""
        return np.array([UNTESTED_ERROR if bias is None else self.error for bias in self.biases])

    @cached_property
    def _rates(self) -> np.ndarray:
        return self.rate + np.array([bias or 0.0 for bias in self.biases])

    def sizes(self, lengths: np.ndarray, misses: np.ndarray, log_lengths: np.ndarray) -> np.ndarray:
        sizes = lengths[:, None] * (self._rates + self.growth * log_lengths)
        for which, cost in enumerate(self.costs):  # Not a matrix product, whose rounding depends on the batch.
            sizes += cost * misses[:, which]
        return sizes


def _errors(sizes: np.ndarray, expected: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
    """The standard errors of an estimate and of one shard, from the best two classes of the closest calls."""
    best_two = np.argsort(expected, axis=1, kind="stable")[:, :2]
    gaps = np.diff(np.take_along_axis(expected, best_two, 1))[:, 0]
    close = np.argsort(gaps, kind="stable")[
        : max(int(constants.CLOSE_SHARE * len(gaps)), constants.FEWEST_SAMPLED_TEXTS)
    ]
    residuals, variances = (np.take_along_axis(one, best_two, 1)[close] for one in (sizes - expected, variances))
    return np.sqrt(max((np.diff(residuals) ** 2).mean() / 2, 1e-6)), np.sqrt(max(variances.mean(), 1e-6))
