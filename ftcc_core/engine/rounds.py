"""Scores texts a few shards at a time, and stops on the classes that are far behind.

A class's size is the mean over its shards. The mean over the first few estimates it, with a standard error that
shrinks to nothing as the last shard comes in. Each text's course depends on that text alone.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ftcc_core.engine.prepared import Job, Prepared
from ftcc_core.engine.spec import MemberSpec
from ftcc_core.kernels import kernel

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
    """Class `c` has `counts[c]` of the dictionaries, which are in class order. Its mean is raised by `handicaps[c]`."""

    def __init__(
        self, spec: MemberSpec, dictionaries: Sequence[bytes], counts: list[int], handicaps: list[float] | None = None
    ) -> None:
        self._prepared, self._margin = Prepared(spec, dictionaries), spec.options["margin"]
        self._counts, self._factors = np.array(counts), 1 + np.array(handicaps or 0.0)
        self._firsts = (np.cumsum(counts) - counts).tolist()
        self._chunk_texts = min(CHUNK_TEXTS, CHUNK_SIZES // len(dictionaries))

    def score(
        self, texts: list[bytes], wanted: np.ndarray | None, spread: float | None, n_jobs: int
    ) -> tuple[np.ndarray, int]:
        """Bits, texts × classes, 0 where not `wanted`, and the compressions done. Without a `spread` none is spared."""
        means, seen = np.zeros((2, len(texts), len(self._counts)))
        live = np.ones(means.shape, bool) if wanted is None else np.array(wanted, bool, order="C")
        tolerance = None if spread is None or self._margin == "off" else self._margin * spread
        for chunk in _chunks(texts, self._chunk_texts):
            means[chunk], seen[chunk] = self._play_rounds(
                np.array(texts[chunk], object), live[chunk], tolerance, n_jobs
            )
        return means, int(seen.sum())

    def spread(self, texts: list[bytes], truth: np.ndarray, n_jobs: int) -> float | None:
        """How far an unseen text's size strays among its own class's shards, for each √bit. None if too few tell."""
        ratios: list[float] = []
        for index in np.flatnonzero((self._counts > 1) & truth.any(axis=0)).tolist():
            batch = [texts[row] for row in np.flatnonzero(truth[:, index])]
            jobs = self._jobs(index, range(min(self._counts[index], SPREAD_SHARDS)), batch)
            bits = self._prepared.bits(jobs, n_jobs).reshape(len(jobs), -1)
            ratios.extend((bits.var(axis=0, ddof=1) + WHOLE_BYTE_VARIANCE) / np.maximum(bits.mean(axis=0), 1))
        if len(ratios) < FEWEST_TEXTS_FOR_SPREAD:
            return None
        return round(float(np.sqrt(np.quantile(ratios, SPREAD_QUANTILE))), 4)

    def _jobs(self, index: int, shards: range, batch: list[bytes]) -> list[Job]:
        return [(self._firsts[index] + shard, batch) for shard in shards]

    def _play_rounds(
        self, texts: np.ndarray, live: np.ndarray, tolerance: float | None, n_jobs: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sizes, and how many shards each is the mean of."""
        totals, seen = np.zeros((2, *live.shape))
        most, start = int(self._counts.max()), 0
        while start < most and (due := live & (self._counts > start)).any():
            end = most if tolerance is None else max(start + 1, int(start * ROUND_GROWTH))
            reached = np.minimum(self._counts, end)
            cells, jobs = self._round(texts, due, start, reached.tolist())
            np.add.at(totals.reshape(-1), cells, self._prepared.bits(jobs, n_jobs))
            np.copyto(seen, reached, where=due)
            if tolerance is not None and end < most:
                _drop_far_behind(live, totals, self._factors / reached, 1 / reached - 1 / self._counts, tolerance)
            start = end
        return totals / np.maximum(seen, 1) * self._factors, seen

    def _round(self, texts: np.ndarray, due: np.ndarray, start: int, ends: list[int]) -> tuple[np.ndarray, list[Job]]:
        """The cell of each size to come, and the jobs. A dictionary takes all its texts while it is in the cache."""
        classes, rows = np.nonzero(due.T)
        bounds = np.searchsorted(classes, np.arange(len(ends) + 1)).tolist()
        cells, everyone = rows * len(ends) + classes, texts.tolist()
        jobs, places = [], []
        for index, (first, last) in enumerate(pairwise(bounds)):
            if first < last:
                batch = everyone if last - first == len(texts) else texts[rows[first:last]].tolist()
                jobs += self._jobs(index, range(start, ends[index]), batch)
                places += [cells[first:last]] * (ends[index] - start)
        return np.concatenate(places), jobs


@kernel()
def _drop_far_behind(
    live: np.ndarray, totals: np.ndarray, weights: np.ndarray, variances: np.ndarray, tolerance: float
) -> None:
    """Clears `live` for the classes that cannot catch the leader, and for a leader that has no rival left.

    A live class's size is `totals × weights`, and has `variances` times the variance of a single shard's.
    """
    for text in range(len(live)):
        leader, best, left = 0, np.inf, 0
        for c in range(len(weights)):
            if live[text, c] and totals[text, c] * weights[c] < best:
                leader, best = c, totals[text, c] * weights[c]
        for c in range(len(weights)):
            if live[text, c]:
                behind = totals[text, c] * weights[c] - best
                live[text, c] = behind**2 <= tolerance**2 * best * (variances[c] + variances[leader])
                left += live[text, c]
        if left == 1:
            live[text, leader] = False


def _chunks(texts: Sequence[bytes], most_texts: int) -> Iterator[slice]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= CHUNK_BYTES or end - start >= most_texts or end == len(texts):
            yield slice(start, end)
            start, size = end, 0
