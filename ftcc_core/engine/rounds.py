"""Scores texts a few shards at a time, and stops on the classes that are far behind.

A class's size is the mean over its shards. The mean over the first few estimates it, with a standard error that
shrinks to nothing as the last shard comes in. Each text's course depends on that text alone.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ftcc_core.engine.prepared import Job

GROWTH = 1.5
SPREAD_SHARDS = 5


def score_in_rounds(
    texts: Sequence[bytes],
    counts: np.ndarray,
    live: np.ndarray,
    tolerance: float | None,
    measure: Callable[[list[Job]], np.ndarray],
) -> np.ndarray:
    """Mean bits, texts × classes, where `live` is true. Class `c` has `counts[c]` dictionaries, numbered in order.

    `tolerance` × √bits is how far one shard's size may stray from its class's mean. With None, every shard is scored.
    """
    totals, seen = np.zeros(live.shape), np.zeros(live.shape)
    first_shard = (np.cumsum(counts) - counts).tolist()
    live = live.copy()
    for start, end in _rounds(int(counts.max())):
        classes, rows = np.nonzero((live & (counts > start)).T)
        if not len(rows):
            break
        bounds = np.searchsorted(classes, np.arange(len(counts) + 1)).tolist()
        cells, chosen = rows * len(counts) + classes, [texts[row] for row in rows.tolist()]
        jobs, places = [], []
        for index, stop in enumerate(np.minimum(counts, end).tolist()):
            if batch := chosen[bounds[index] : bounds[index + 1]]:
                jobs += [(first_shard[index] + shard, batch) for shard in range(start, stop)]
                places += [cells[bounds[index] : bounds[index + 1]]] * (stop - start)
        np.add.at(totals.reshape(-1), np.concatenate(places), measure(jobs))
        seen[rows, classes] = np.minimum(counts, end)[classes]
        if tolerance is not None and end < counts.max():
            _drop_far_behind(live, totals, seen, counts, tolerance)
    return totals / np.maximum(seen, 1)


def _rounds(shards: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < shards:
        end = max(start + 1, int(start * GROWTH))
        yield start, end
        start = end


def _drop_far_behind(
    live: np.ndarray, totals: np.ndarray, seen: np.ndarray, counts: np.ndarray, tolerance: float
) -> None:
    """Clears `live` for the classes that cannot catch the leader, and for a leader that has no rival left."""
    rows = np.flatnonzero(live.any(axis=1))
    shards = np.maximum(seen[rows], 1)
    means = np.where(seen[rows] > 0, totals[rows] / shards, np.inf)
    variance = 1 / shards - 1 / counts
    leader = np.arange(len(rows)), means.argmin(axis=1)
    best = means[leader][:, None]
    close = means - best <= tolerance * np.sqrt(best * (variance + variance[leader][:, None]))
    # A class that was dropped stays dropped, but keeps the others going for as long as it is close.
    live[rows] &= close & (close.sum(axis=1, keepdims=True) > 1)


def measure_spread(
    texts: Sequence[bytes], counts: np.ndarray, truth: np.ndarray, measure: Callable[[list[Job]], np.ndarray]
) -> float | None:
    """The standard deviation of an unseen text's size among its own class's shards, for each √bit of that size."""
    ratios = []
    for index, (first, count) in enumerate(zip(np.cumsum(counts) - counts, counts, strict=True)):
        batch = [texts[row] for row in np.flatnonzero(truth[:, index])]
        if batch and count > 1:
            jobs = [(first + shard, batch) for shard in range(min(count, SPREAD_SHARDS))]
            bits = measure(jobs).reshape(len(jobs), -1)
            ratios.append(bits.var(axis=0, ddof=1) / np.maximum(bits.mean(axis=0), 1))
    return float(np.sqrt(np.concatenate(ratios).mean())) if ratios else None
