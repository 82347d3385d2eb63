"""Sizes texts in the classes of a sharded member, with no more compressions than the decision needs."""

import threading
from collections.abc import Sequence

import numpy as np

from ftcc_core.members.member import to_bytes
from ftcc_core.members.sharded import constants
from ftcc_core.members.sharded.biases import Biases
from ftcc_core.members.sharded.prepared import Prepared
from ftcc_core.members.sharded.pruning.coverage import Coverage
from ftcc_core.members.sharded.pruning.estimator import Samples, SizeEstimator, variance_scales
from ftcc_core.members.sharded.pruning.race import Errors, Race, record, update, work_due
from ftcc_core.members.sharded.training import mean_log_lengths, stated_reach
from ftcc_core.members.spec import MemberSpec
from ftcc_core.native.codecs import Batch
from ftcc_core.support.threads import in_pieces, runs_of

CHUNK_TEXTS, CHUNK_CHARACTERS, CHUNK_SIZES = 8192, 8_000_000, 4_000_000
# Updating the race for this many classes costs about as much as compressing a byte.
CLASSES_A_BYTE = 10


class Scorer:
    """Class `c` has `counts[c]` of the dictionaries, which are in class order. Its size is the mean over them."""

    def __init__(self, spec: MemberSpec, dictionaries: Sequence[bytes], counts: list[int], biases: Biases) -> None:
        self._spec, self.dictionaries, self._prepared = spec, dictionaries, Prepared(spec, dictionaries)
        self._counts, self._biases = np.array(counts), biases
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._coverage: Coverage | None = None
        self._indexing = threading.Lock()

    @property
    def log_lengths(self) -> np.ndarray:
        return mean_log_lengths(self.dictionaries, self._counts.tolist())

    def first_dictionary_sizes(self, texts: Sequence[str]) -> np.ndarray:
        work = np.column_stack([np.arange(len(texts)), np.zeros(len(texts), np.int64)])
        return self._prepared.bits(Batch([to_bytes(text) for text in texts]), work, 1)

    @property
    def coverage(self) -> Coverage:
        with self._indexing:
            if self._coverage is None:
                self._coverage = Coverage(self.dictionaries, self._counts.tolist(), stated_reach(self._spec))
        return self._coverage

    def score(
        self, texts: Sequence[str], wanted: np.ndarray | None, estimator: SizeEstimator | None, n_jobs: int
    ) -> tuple[np.ndarray, int]:
        """Bits, texts × classes, where `wanted`, and the compressions done. Only an `estimator` prunes any."""
        sizes = np.zeros((len(texts), len(self._counts)))
        live = np.ones(sizes.shape, bool) if wanted is None else np.array(wanted, bool, order="C")
        asked = np.arange(len(texts)) if wanted is None else np.flatnonzero(live.any(axis=1))
        done = 0
        for rows in self._chunks(texts, asked):
            batch = Batch([to_bytes(texts[row]) for row in rows.tolist()])
            sizes[rows], compressions = self._race(batch, live[rows], estimator, n_jobs)
            done += compressions
        return sizes, done

    def _chunks(self, texts: Sequence[str], rows: np.ndarray) -> list[np.ndarray]:
        """As few as memory allows, since each chunk brings the dictionaries into the cache again."""
        if len(rows) < 2:
            return [rows] * len(rows)
        loads = np.fromiter(map(len, texts), np.int64, len(texts))[rows] / CHUNK_CHARACTERS
        loads += max(1 / CHUNK_TEXTS, len(self.dictionaries) / CHUNK_SIZES)
        return [rows[run] for run in runs_of(loads, np.ones(int(loads.sum()) + 1))]

    def _race(
        self, batch: Batch, live: np.ndarray, estimator: SizeEstimator | None, n_jobs: int
    ) -> tuple[np.ndarray, int]:
        if estimator is None:
            race = Race.at_start(np.zeros(live.shape), live)
            done = self._compress(batch, race, 0, int(self._counts.max()), n_jobs)
            return self._biases.apply(race.totals / self._counts), done
        race = Race.at_start(self._estimates(batch, estimator, n_jobs), live)
        tolerances = self._spec.options["margin"] ** 2 * variance_scales(batch.lengths)
        errors, start, done = Errors(estimator.errors, estimator.spread), 0, 0
        while True:
            # Each text is compressed at least once, since estimates tell only the gaps between its sizes.
            self._update(race, errors, tolerances, 2 if start else 1, n_jobs)
            end = max(start + 1, int(start * constants.ROUND_GROWTH))
            if not (more := self._compress(batch, race, start, end, n_jobs)):
                return race.sizes, done
            start, done = end, done + more

    def _estimates(self, batch: Batch, estimator: SizeEstimator, n_jobs: int) -> np.ndarray:
        coverage, sizes = self.coverage, np.empty((len(batch.texts), len(self._counts)))

        def fill(texts: slice) -> None:
            sizes[texts] = estimator.sizes(batch.lengths[texts], coverage.misses(batch, texts), coverage.log_lengths)

        in_pieces(fill, batch.lengths, n_jobs)
        return sizes

    def _update(self, race: Race, errors: Errors, tolerances: np.ndarray, fewest: int, n_jobs: int) -> None:
        (texts,), counts = race.active.nonzero(), self._counts

        def work(piece: slice) -> None:
            update(texts[piece], race, counts, self._biases, errors, tolerances, fewest, np.empty(len(counts)))

        in_pieces(work, np.full(len(texts), len(counts) / CLASSES_A_BYTE), n_jobs)

    def _compress(self, batch: Batch, race: Race, start: int, end: int, n_jobs: int) -> int:
        """Adds the live classes' shards from `start` to `end`, and returns how many compressions that took."""
        work = work_due(race.live, race.active, self._counts, start, end)
        if len(work):
            record(race.totals, race.seen, self._owners, work, self._prepared.bits(batch, work, n_jobs))
        return len(work)

    def sample(self, texts: Sequence[str], truth: np.ndarray, n_jobs: int) -> Samples:
        """Sizes each text with some shards of a few classes. Texts rotate through the shards, so each is tried."""
        batch = Batch([to_bytes(text) for text in texts])
        misses = self.coverage.misses(batch, slice(0, len(texts)))
        ranks = np.where(truth, -np.inf, misses.sum(axis=1))  # Its own class, then those with the fewest misses.
        chosen = np.argsort(ranks, axis=1, kind="stable")[:, : constants.SAMPLED_CLASSES]
        counts, firsts = self._counts[chosen], (np.cumsum(self._counts) - self._counts)[chosen]
        tried = np.arange(constants.SAMPLED_SHARDS) < counts[..., None]
        rows, places, turns = np.nonzero(tried)
        numbers = firsts[rows, places] + (rows * constants.SAMPLED_SHARDS + turns) % counts[rows, places]
        order, bits = np.argsort(numbers, kind="stable"), np.zeros(tried.shape)
        work = np.column_stack([rows, numbers])[order]
        bits[rows[order], places[order], turns[order]] = self._prepared.bits(batch, work, n_jobs)
        seen = tried.sum(axis=2)
        return Samples(
            lengths=batch.lengths,
            log_lengths=self.coverage.log_lengths[chosen],
            misses=np.take_along_axis(misses.swapaxes(0, 1), chosen[None], 2),
            means=bits.mean(axis=2, where=tried),
            variances=bits.var(axis=2, where=tried) * seen / np.maximum(seen - 1, 1),
        )
