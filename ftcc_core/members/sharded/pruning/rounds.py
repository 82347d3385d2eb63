"""Kernels that keep score while texts are compressed a few shards at a time, and drop the classes that are far behind.

A class's size is the mean over its shards. Two things estimate it: its forecast, and the mean over its first few
shards, whose error shrinks to nothing as the last comes in. Each text's course depends on that text alone.
"""

from typing import NamedTuple

import numpy as np

from ftcc_core.native.kernels import kernel, step

# In a crowd, a class must pass many others to win, so the squared margin shrinks by this power of the leader's rivals.
CROWD_POWER, LARGEST_CROWD = -0.3, 32


class Classes(NamedTuple):
    """Class `c` has `counts[c]` dictionaries from `firsts[c]` on. Its sizes are multiplied by `factors[c]`."""

    firsts: np.ndarray
    counts: np.ndarray
    factors: np.ndarray


class Doubts(NamedTuple):
    """The standard errors of each class's forecast and of one shard; for each text, its squared margin in those."""

    errors: np.ndarray
    spread: float
    tolerances: np.ndarray


class Standings(NamedTuple):
    """All but the last are texts × classes."""

    forecasts: np.ndarray
    totals: np.ndarray
    seen: np.ndarray
    """How many shards each total is of."""
    sizes: np.ndarray
    live: np.ndarray
    playing: np.ndarray
    """Whether a text is in the round at hand."""

    @classmethod
    def at_start(cls, forecasts: np.ndarray, live: np.ndarray) -> "Standings":
        totals, seen, sizes = np.zeros((3, *live.shape))
        return cls(forecasts, totals, seen, sizes, live, np.ones(len(live), bool))


@step
def _variance(seen: float, count: int, spread: float) -> float:
    return spread**2 * (1 / seen - 1 / count)


@step
def _level(standings: Standings, text: int, counts: np.ndarray, errors: np.ndarray, spread: float) -> float:
    """By how much the text's real sizes have exceeded its forecasts, which tell only the gaps well."""
    seen, excess, weight = standings.seen[text], 0.0, 0.0
    for c in range(len(seen)):
        if seen[c]:
            sureness = 1 / (_variance(seen[c], counts[c], spread) + errors[c] ** 2)
            excess += sureness * (standings.totals[text, c] / seen[c] - standings.forecasts[text, c])
            weight += sureness
    return excess / weight if weight else 0.0


@step
def _estimate(
    standings: Standings, text: int, classes: Classes, errors: np.ndarray, spread: float, variances: np.ndarray
) -> None:
    """Blends each forecast with the mean so far, the surer of the two counting for more."""
    level = _level(standings, text, classes.counts, errors, spread)
    forecasts, seen, sizes = standings.forecasts[text], standings.seen[text], standings.sizes[text]
    for c in range(len(sizes)):
        sizes[c], variances[c] = max(forecasts[c] + level, 0.0) * classes.factors[c], errors[c] ** 2
    for c in range(len(sizes)):
        if seen[c]:
            variance = _variance(seen[c], classes.counts[c], spread)
            share, mean = variance / (variance + errors[c] ** 2), standings.totals[text, c] / seen[c]
            sizes[c], variances[c] = share * sizes[c] + (1 - share) * mean * classes.factors[c], share * errors[c] ** 2


@step
def _drop_far_behind(sizes: np.ndarray, variances: np.ndarray, tolerance: float, live: np.ndarray) -> int:
    """Clears `live` for the classes that cannot catch the leader. Returns how many are left."""
    best, doubt, left = np.inf, 0.0, 0
    for c in range(len(sizes)):
        if live[c] & (sizes[c] < best):
            best, doubt = sizes[c], variances[c]
    for c in range(len(sizes)):
        live[c] &= (sizes[c] - best) ** 2 <= tolerance * (variances[c] + doubt)
        left += live[c]
    return left


@kernel()
def settle(texts: np.ndarray, standings: Standings, classes: Classes, doubts: Doubts, is_first: bool) -> None:
    """Updates the sizes and who plays on. A text goes on while it has rivals, and is compressed at least once."""
    variances = np.empty(len(classes.counts))
    for text in texts:
        _estimate(standings, text, classes, doubts.errors, doubts.spread, variances)
        sizes, live, tolerance = standings.sizes[text], standings.live[text], doubts.tolerances[text]
        left = _drop_far_behind(sizes, variances, tolerance, live)
        if left > 2:
            left = _drop_far_behind(sizes, variances, tolerance * min(left - 1, LARGEST_CROWD) ** CROWD_POWER, live)
        standings.playing[text] = left > (0 if is_first else 1)


@kernel()
def work_due(standings: Standings, classes: Classes, start: int, end: int) -> np.ndarray:
    """A text and a dictionary for each compression. A dictionary takes all its texts while it is in the cache."""
    playing, texts = np.flatnonzero(standings.playing), np.zeros(len(classes.counts), np.int64)
    for text in playing:
        for c in range(len(texts)):
            texts[c] += standings.live[text, c]
    shards = np.maximum(np.minimum(classes.counts, end) - start, 0)
    places = np.cumsum(texts * shards) - texts * shards
    work = np.empty(((texts * shards).sum(), 2), np.int64)
    for text in playing:
        for c in range(len(texts)):
            if standings.live[text, c]:
                for shard in range(shards[c]):
                    at = places[c] + shard * texts[c]
                    work[at, 0], work[at, 1] = text, classes.firsts[c] + start + shard
                places[c] += 1
    return work


@kernel()
def record(standings: Standings, owners: np.ndarray, work: np.ndarray, bits: np.ndarray) -> None:
    for at, (text, dictionary) in enumerate(work):
        standings.totals[text, owners[dictionary]] += bits[at]
        standings.seen[text, owners[dictionary]] += 1
