"""Scores texts a few shards at a time, and stops on the classes that are far behind.

A class's size is the mean over its shards. The mean over the first few estimates it, with a standard error that
shrinks to nothing as the last shard comes in. Each text's course depends on that text alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ftcc_core.engine.prepared import Job, Prepared
from ftcc_core.engine.spec import MemberSpec

CHUNK_TEXTS = 8192
CHUNK_BYTES = 8_000_000
CHUNK_SIZES = 4_000_000
ROUND_GROWTH = 1.5

SPREAD_SHARDS = 5
FEWEST_TEXTS_FOR_SPREAD = 30
# A near copy in one shard makes the tail long. A high quantile allows for that, where the mean would be swamped.
SPREAD_QUANTILE = 0.8
WHOLE_BYTE_VARIANCE = 8**2 / 12


class Scorer:
    """Class `c` has `counts[c]` of the dictionaries, which are in class order."""

    def __init__(self, spec: MemberSpec, dictionaries: Sequence[bytes], counts: Sequence[int]) -> None:
        self._prepared, self._margin = Prepared(spec, dictionaries), spec.options["margin"]
        self._counts = np.array(counts)
        self._firsts = (np.cumsum(counts) - counts).tolist()
        self._chunk_texts = min(CHUNK_TEXTS, CHUNK_SIZES // len(dictionaries))

    def sizes(self, texts: list[bytes], wanted: np.ndarray | None, spread: float | None, n_jobs: int) -> np.ndarray:
        """Mean bits, texts × classes, or 0 where not `wanted`. Without a `spread`, no class is dropped."""
        sizes = np.zeros((len(texts), len(self._counts)))
        live = np.ones(sizes.shape, bool) if wanted is None else np.array(wanted, bool)
        tolerance = None if spread is None or self._margin == "off" else self._margin * spread
        for chunk in _chunks(texts, self._chunk_texts):
            sizes[chunk] = self._play_rounds(np.array(texts[chunk], object), live[chunk], tolerance, n_jobs)
        return sizes

    def spread(self, texts: list[bytes], truth: np.ndarray, n_jobs: int) -> float | None:
        """How far an unseen text's size strays among its own class's shards, for each √bit. None if too few tell."""
        ratios: list[float] = []
        for index in np.flatnonzero((self._counts > 1) & truth.any(axis=0)):
            batch = [texts[row] for row in np.flatnonzero(truth[:, index])]
            jobs = self._jobs(index, range(min(self._counts[index], SPREAD_SHARDS)), batch)
            bits = self._prepared.bits(jobs, n_jobs).reshape(len(jobs), -1)
            ratios.extend((bits.var(axis=0, ddof=1) + WHOLE_BYTE_VARIANCE) / np.maximum(bits.mean(axis=0), 1))
        if len(ratios) < FEWEST_TEXTS_FOR_SPREAD:
            return None
        return round(float(np.sqrt(np.quantile(ratios, SPREAD_QUANTILE))), 4)

    def _jobs(self, index: int, shards: range, batch: list[bytes]) -> list[Job]:
        return [(self._firsts[index] + shard, batch) for shard in shards]

    def _play_rounds(self, texts: np.ndarray, live: np.ndarray, tolerance: float | None, n_jobs: int) -> np.ndarray:
        totals, seen = np.zeros(live.shape), np.zeros(live.shape)
        most, start = int(self._counts.max()), 0
        while (due := live & (self._counts > start)).any():
            end = max(start + 1, int(start * ROUND_GROWTH)) if tolerance is not None else most
            reached = np.minimum(self._counts, end)
            self._score_round(texts, due, start, reached.tolist(), totals, n_jobs)
            np.copyto(seen, reached, where=due)
            if tolerance is not None and end < most:
                _drop_far_behind(live, totals, seen, self._counts, tolerance)
            start = end
        return totals / np.maximum(seen, 1)

    def _score_round(
        self, texts: np.ndarray, due: np.ndarray, start: int, ends: list[int], totals: np.ndarray, n_jobs: int
    ) -> None:
        """Adds to `totals`. One dictionary takes all its texts in a row, while its tables are in the cache."""
        classes, rows = np.nonzero(due.T)
        bounds = np.searchsorted(classes, np.arange(len(ends) + 1)).tolist()
        cells, everyone = rows * len(ends) + classes, texts.tolist()
        jobs, places = [], []
        for index in np.flatnonzero(due.any(axis=0)).tolist():
            own = slice(bounds[index], bounds[index + 1])
            batch = everyone if own.stop - own.start == len(texts) else texts[rows[own]].tolist()
            jobs += self._jobs(index, range(start, ends[index]), batch)
            places += [cells[own]] * (ends[index] - start)
        np.add.at(totals.reshape(-1), np.concatenate(places), self._prepared.bits(jobs, n_jobs))


def _drop_far_behind(
    live: np.ndarray, totals: np.ndarray, seen: np.ndarray, counts: np.ndarray, tolerance: float
) -> None:
    """Clears `live` for the classes that cannot catch the leader, and for a leader that has no rival left."""
    rows = np.flatnonzero(live.any(axis=1))
    running, shards = live[rows], np.maximum(seen[rows], 1)
    means = np.where(running, totals[rows] / shards, np.inf)
    variance = 1 / shards - 1 / counts
    leader = np.arange(len(rows)), means.argmin(axis=1)
    best = means[leader][:, None]
    close = means - best <= tolerance * np.sqrt(best * (variance + variance[leader][:, None]))
    live[rows] = close & (close.sum(axis=1, keepdims=True) > 1)


def _chunks(texts: Sequence[bytes], most_texts: int) -> Iterator[slice]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= CHUNK_BYTES or end - start >= most_texts or end == len(texts):
            yield slice(start, end)
            start, size = end, 0
