"""Races the classes: texts are compressed a few shards at a time, and a class that falls far behind is pruned.

A class's size is the mean over its shards. Two things estimate it: the size estimator, and the mean over its first
few shards, whose error shrinks to nothing as the last comes in. Each text's race depends on that text alone.
"""

import math
from typing import NamedTuple

import numpy as np

from ftcc_core.members.sharded.biases import Biases
from ftcc_core.members.sharded.constants import CROWD_POWER, LARGEST_CROWD
from ftcc_core.native.kernels import kernel, step


class Errors(NamedTuple):
    """Standard errors, for a text whose variance scale is 1."""

    estimates: np.ndarray
    """Of each class's size estimate."""
    shard: float
    """Of one shard's size, about its class's mean."""


class Race(NamedTuple):
    """The state of a batch's races. All but the last are texts × classes."""

    estimates: np.ndarray
    totals: np.ndarray
    seen: np.ndarray
    """How many shards each total is of."""
    sizes: np.ndarray
    live: np.ndarray
    active: np.ndarray
    """Whether a text is in the current round."""

    @classmethod
    def at_start(cls, estimates: np.ndarray, live: np.ndarray) -> Race:
        totals, seen, sizes = np.zeros((3, *live.shape))
        return cls(estimates, totals, seen, sizes, live, np.ones(len(live), bool))


@step
def _sampling_variance(seen: float, count: int, spread: float) -> float:
    """Of a mean over `seen` of `count` shards, drawn without replacement."""
    return spread * spread * (1 / seen - 1 / count)


@step
def _level(race: Race, text: int, counts: np.ndarray, errors: Errors) -> float:
    """By how much the text's real sizes have exceeded its estimates, which tell only the gaps well."""
    excess, weight = 0.0, 0.0
    for c in range(len(counts)):
        seen, error = race.seen[text, c], errors.estimates[c]
        if seen:
            precision = 1 / (_sampling_variance(seen, counts[c], errors.shard) + error * error)
            excess += precision * (race.totals[text, c] / seen - race.estimates[text, c])
            weight += precision
    return excess / weight if weight else 0.0


@step
def _blend(race: Race, text: int, counts: np.ndarray, biases: Biases, errors: Errors, variances: np.ndarray) -> None:
    """Each size becomes the inverse-variance mean of its estimate and of the shards so far, corrected for bias."""
    level = _level(race, text, counts, errors)
    for c in range(len(counts)):
        size, seen = max(race.estimates[text, c] + level, 0.0), race.seen[text, c]
        variances[c] = errors.estimates[c] * errors.estimates[c]
        if seen:
            sampling = _sampling_variance(seen, counts[c], errors.shard)
            share = sampling / (sampling + variances[c])
            size = share * size + (1 - share) * (race.totals[text, c] / seen)
            variances[c] *= share
        race.sizes[text, c] = size * (1 + biases.shares[c]) + math.sqrt(max(size, 0.0)) * biases.priors[c]


@step
def _prune(sizes: np.ndarray, variances: np.ndarray, tolerance: float, live: np.ndarray) -> int:
    """Clears `live` for the classes that cannot catch the leader. Returns how many are left."""
    best, best_variance, left = np.inf, 0.0, 0
    for c in range(len(sizes)):
        if live[c] & (sizes[c] < best):
            best, best_variance = sizes[c], variances[c]
    for c in range(len(sizes)):
        gap = sizes[c] - best
        live[c] &= gap * gap <= tolerance * (variances[c] + best_variance)
        left += live[c]
    return left


@kernel(unroll=False, _nrt=False)
def update(
    texts: np.ndarray,
    race: Race,
    counts: np.ndarray,
    biases: Biases,
    errors: Errors,
    tolerances: np.ndarray,
    fewest: int,
    variances: np.ndarray,
) -> None:
    """Updates the sizes, and keeps a text active while it has `fewest` live classes.

    `tolerances` are each text's squared margin, in standard errors. `variances` is scratch, one for each class.
    """
    for at in range(len(texts)):
        text = texts[at]
        _blend(race, text, counts, biases, errors, variances)
        sizes, live, tolerance = race.sizes[text], race.live[text], tolerances[text]
        left = _prune(sizes, variances, tolerance, live)
        if left > 2:
            left = _prune(sizes, variances, tolerance * min(left - 1, LARGEST_CROWD) ** CROWD_POWER, live)
        race.active[text] = left >= fewest


@kernel(unroll=False)
def work_due(live: np.ndarray, active: np.ndarray, counts: np.ndarray, start: int, end: int) -> np.ndarray:
    """A text and a dictionary for each compression with the live classes' shards from `start` to `end`.

    They are sorted by dictionary, so that each takes all its texts while it is in the processor's cache.
    """
    classes, total, first = len(counts), 0, 0
    table = np.empty((4, classes), np.int64)
    texts, shards, places, firsts = table[0], table[1], table[2], table[3]
    for c in range(classes):
        texts[c] = 0
    for text in range(len(active)):
        for c in range(classes * active[text]):
            texts[c] += live[text, c]
    for c in range(classes):
        shards[c], places[c], firsts[c] = max(min(counts[c], end) - start, 0), total, first + start
        total, first = total + texts[c] * shards[c], first + counts[c]
    work = np.empty((total, 2), np.int64)
    for text in range(len(active)):
        for c in range(classes * active[text]):
            if live[text, c]:
                for shard in range(shards[c]):
                    at = places[c] + shard * texts[c]
                    work[at, 0], work[at, 1] = text, firsts[c] + shard
                places[c] += 1
    return work


@kernel(unroll=False, _nrt=False)
def record(totals: np.ndarray, seen: np.ndarray, owners: np.ndarray, work: np.ndarray, bits: np.ndarray) -> None:
    for at in range(len(work)):
        text, owner = work[at, 0], owners[work[at, 1]]
        totals[text, owner] += bits[at]
        seen[text, owner] += 1
