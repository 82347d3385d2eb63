"""Forecasts a text's sizes from its misses, and knows how far a forecast and a single shard each tend to stray."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.members.sharded.pruning.coverage import LENGTHS
from ftcc_core.native.kernels import kernel

FRAME_BYTES, LONG_TEXT_BYTES = 16, 4000
# Errors are measured on the closest calls. A near copy in one shard makes a far larger one, but also settles the class.
CLOSE_SHARE, FEWEST_CLOSE = 0.3, 30
RIDGE, USUAL_BIAS, TURNS = 1e-3, 0.05, 10
# A text whose squared error is this many times the median counts half.
OUTLYING = 4
WHOLE_BYTE_VARIANCE = 8**2 / 12
# The forecast's own variance is taken to be at least this share of what the probes cannot tell from it.
LEAST_SHARE = 0.25
UNVOUCHED_ERROR = 1000.0


def variance_scales(lengths: np.ndarray) -> np.ndarray:
    """Chance errors add up with a text's bytes, and in a long one so does a small error in each byte."""
    return (lengths + FRAME_BYTES) * (1 + lengths / LONG_TEXT_BYTES)


class Probes(NamedTuple):
    """A few classes' sizes for each of some held-out texts. From `classes` on, each ends in texts × those few."""

    lengths: np.ndarray
    log_lengths: np.ndarray
    """For every class, the mean log length of its dictionaries."""
    classes: np.ndarray
    misses: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    """Among the shards that were tried."""
    untried: np.ndarray
    """The variance of `means` about the mean of all shards, as a share of `variances`."""


@dataclass(frozen=True)
class Forecast:
    """bits = bytes × (`rate` + `growth` × the log length of the class's dictionaries + its bias) + `costs` · misses"""

    rate: float
    growth: float
    biases: list[float | None]
    """None for a class that was added later, whose forecast nothing vouches for."""
    costs: list[float]
    error: float
    """The standard error of a forecast, for a text whose variance scale is 1."""
    spread: float
    """The same for one shard's size, about its class's mean."""

    @classmethod
    def fit(cls, probes: Probes) -> "Forecast":
        lengths = probes.lengths[:, None]
        scale = variance_scales(lengths) ** -0.5
        terms = np.array([lengths * probes.log_lengths[probes.classes], *probes.misses])
        weights, biases = _fit_gaps(terms * scale, lengths * scale, probes.means * scale, probes)
        expected = np.einsum("f,ftc->tc", weights, terms) + lengths * biases[probes.classes]
        rate = ((probes.means - expected) * scale).mean() / max((lengths * scale).mean(), 1e-3)
        errors = _errors(probes, expected, scale)
        rate, growth, *costs, error, spread = np.round([rate, *weights, *errors], 5).tolist()
        return cls(rate, growth, biases.round(4).tolist(), costs, error, spread)

    @classmethod
    def from_state(cls, state: Any, classes: int) -> "Forecast":
        """Raises `ValueError` for what `fit` cannot have given."""
        match state:
            case [rate, growth, [*biases], [*costs], error, spread]:
                numbers = [rate, growth, *(bias for bias in biases if bias is not None), *costs, error, spread]
                is_finite = all(type(number) is float and abs(number) < 1e20 for number in numbers)
                if is_finite and (len(biases), len(costs)) == (classes, len(LENGTHS)) and min(error, spread) > 1e-4:
                    return cls(rate, growth, biases, costs, error, spread)
        raise ValueError("a member's forecast is out of range")

    def state(self) -> list[Any]:
        return list(astuple(self))

    def for_classes(self, kept: list[int | None]) -> "Forecast":
        """Its class `i` is this one's class `kept[i]`, or a new one where that is None."""
        return replace(self, biases=[None if source is None else self.biases[source] for source in kept])

    @cached_property
    def errors(self) -> np.ndarray:
        """For each class."""
        return np.array([UNVOUCHED_ERROR if bias is None else self.error for bias in self.biases])

    @cached_property
    def _rates(self) -> np.ndarray:
        return self.rate + np.array([bias or 0.0 for bias in self.biases])

    def sizes(self, lengths: np.ndarray, misses: np.ndarray, log_lengths: np.ndarray) -> np.ndarray:
        return _sizes(lengths, misses, self._rates + self.growth * log_lengths, np.array(self.costs))


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=-1, keepdims=True)


def _fit_gaps(terms: np.ndarray, lengths: np.ndarray, sizes: np.ndarray, probes: Probes) -> tuple[np.ndarray, ...]:
    """Least squares on the gaps between each text's classes: the terms' weights and the classes' biases, in turn.

    A text that fits badly, as a near copy or a block of binary does, counts for less in the next turn.
    """
    terms, classes, biases = _centred(terms), probes.classes, np.zeros(len(probes.log_lengths))
    shares = np.ones_like(lengths)

    def by_class(values: np.ndarray) -> np.ndarray:
        return np.bincount(classes.ravel(), np.broadcast_to(shares * values, classes.shape).ravel(), len(biases))

    for _ in range(TURNS):
        gaps = _centred(sizes - lengths * biases[classes])
        products = np.einsum("ftc,gtc->fg", shares * terms, terms) + RIDGE * sizes.size * np.eye(len(terms))
        weights = np.linalg.solve(products, np.einsum("ftc,tc->f", shares * terms, gaps))
        left = gaps - np.einsum("f,ftc->tc", weights, terms)
        squares = (left**2).mean(axis=1, keepdims=True)
        usual = np.median(squares) + 1e-3
        shares, stiffness = 1 / (1 + squares / (OUTLYING * usual)), usual / USUAL_BIAS**2
        biases += (by_class(left * lengths) - stiffness * biases) / (by_class(lengths**2) + stiffness)
    return weights, biases


def _errors(probes: Probes, expected: np.ndarray, scale: np.ndarray) -> tuple[float, float]:
    """From the two classes that each close call is between."""
    best_two = np.argsort(expected, axis=1, kind="stable")[:, :2]
    gaps = np.diff(np.take_along_axis(expected * scale, best_two, 1))[:, 0]
    close = np.argsort(gaps, kind="stable")[: max(int(CLOSE_SHARE * len(gaps)), FEWEST_CLOSE)]

    def of_those(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, best_two, 1)[close]

    missed = (np.diff(of_those((probes.means - expected) * scale)) ** 2).mean() / 2
    variances = (probes.variances + WHOLE_BYTE_VARIANCE) * scale**2
    blur = of_those(variances * probes.untried).mean()
    return np.sqrt(max(missed - blur, LEAST_SHARE * blur, 1e-6)), np.sqrt(max(of_those(variances).mean(), 1e-6))


@kernel()
def _sizes(lengths: np.ndarray, misses: np.ndarray, rates: np.ndarray, costs: np.ndarray) -> np.ndarray:
    sizes = np.empty((len(lengths), len(rates)))
    for text in range(len(lengths)):
        for c in range(len(rates)):
            sizes[text, c] = lengths[text] * rates[c]
        for which in range(len(costs)):
            for c in range(len(rates)):
                sizes[text, c] += costs[which] * misses[text, which, c]
    return sizes
