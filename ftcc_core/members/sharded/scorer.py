"""Sizes texts in the classes of a sharded member, with no more compressions than the decision needs."""

import threading
from collections.abc import Sequence

import numpy as np

from ftcc_core.members.member import to_bytes
from ftcc_core.members.sharded.prepared import Prepared
from ftcc_core.members.sharded.pruning import rounds
from ftcc_core.members.sharded.pruning.coverage import Coverage
from ftcc_core.members.sharded.pruning.forecast import Forecast, Probes, variance_scales
from ftcc_core.members.sharded.training import stated_reach
from ftcc_core.members.spec import MemberSpec
from ftcc_core.native.codecs import Batch
from ftcc_core.support.threads import in_pieces, runs_of

CHUNK_TEXTS, CHUNK_CHARACTERS, CHUNK_SIZES = 8192, 8_000_000, 4_000_000
ROUND_GROWTH = 1.5
# Keeping the score of this many classes costs about as much as compressing a byte.
CLASSES_A_BYTE = 10
PROBED_CLASSES, PROBED_IN_TURN, PROBED_SHARDS = 6, 2, 16


class Scorer:
    """Class `c` has `counts[c]` of the dictionaries, which are in class order. Its mean is raised by `handicaps[c]`."""

    def __init__(
        self, spec: MemberSpec, dictionaries: Sequence[bytes], counts: list[int], handicaps: list[float] | None = None
    ) -> None:
        self._spec, self.dictionaries, self._prepared = spec, dictionaries, Prepared(spec, dictionaries)
        factors = 1 + np.array(handicaps or [0.0] * len(counts))
        self._classes = rounds.Classes(np.cumsum(counts) - counts, np.array(counts), factors)
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._coverage: Coverage | None = None
        self._indexing = threading.Lock()

    @property
    def coverage(self) -> Coverage:
        with self._indexing:
            if self._coverage is None:
                self._coverage = Coverage(self.dictionaries, self._classes.counts.tolist(), stated_reach(self._spec))
        return self._coverage

    def score(
        self, texts: Sequence[str], wanted: np.ndarray | None, forecast: Forecast | None, n_jobs: int
    ) -> tuple[np.ndarray, int]:
        """Bits, texts × classes, where `wanted`, and the compressions done. Without a `forecast` none is spared."""
        sizes = np.zeros((len(texts), len(self._classes.counts)))
        live = np.ones(sizes.shape, bool) if wanted is None else np.array(wanted, bool, order="C")
        asked = np.arange(len(texts)) if wanted is None else np.flatnonzero(live.any(axis=1))
        done = 0
        for rows in self._chunks(texts, asked):
            batch = Batch([to_bytes(texts[row]) for row in rows.tolist()])
            sizes[rows], compressions = self._play_rounds(batch, live[rows], forecast, n_jobs)
            done += compressions
        return sizes, done

    def _chunks(self, texts: Sequence[str], rows: np.ndarray) -> list[np.ndarray]:
        """As few as memory allows, since each chunk brings the dictionaries into the cache again."""
        if len(rows) < 2:
            return [rows] * len(rows)
        loads = np.fromiter(map(len, texts), np.int64, len(texts))[rows] / CHUNK_CHARACTERS
        loads += max(1 / CHUNK_TEXTS, len(self.dictionaries) / CHUNK_SIZES)
        return [rows[run] for run in runs_of(loads, np.ones(int(loads.sum()) + 1))]

    def _play_rounds(
        self, batch: Batch, live: np.ndarray, forecast: Forecast | None, n_jobs: int
    ) -> tuple[np.ndarray, int]:
        classes = self._classes
        if forecast is None:
            standings = rounds.Standings.at_start(np.zeros(live.shape), live)
            done = self._play(batch, standings, 0, classes.counts.max(), n_jobs)
            return standings.totals / classes.counts * classes.factors, done
        standings = rounds.Standings.at_start(self._forecasts(batch, forecast, n_jobs), live)
        tolerances = self._spec.options["margin"] ** 2 * variance_scales(batch.lengths)
        doubts, start, done = rounds.Doubts(forecast.errors, forecast.spread, tolerances), 0, 0
        while True:
            self._settle(standings, doubts, start == 0, n_jobs)
            end = max(start + 1, int(start * ROUND_GROWTH))
            if not (more := self._play(batch, standings, start, end, n_jobs)):
                return standings.sizes, done
            start, done = end, done + more

    def _forecasts(self, batch: Batch, forecast: Forecast, n_jobs: int) -> np.ndarray:
        coverage, sizes = self.coverage, np.empty((len(batch.texts), len(self._classes.counts)))

        def fill(texts: slice) -> None:
            sizes[texts] = forecast.sizes(batch.lengths[texts], coverage.misses(batch, texts), coverage.log_lengths)

        in_pieces(fill, batch.lengths, n_jobs)
        return sizes

    def _settle(self, standings: rounds.Standings, doubts: rounds.Doubts, is_first: bool, n_jobs: int) -> None:
        (texts,), classes = standings.playing.nonzero(), self._classes
        loads = np.full(len(texts), len(classes.counts) / CLASSES_A_BYTE)
        in_pieces(lambda piece: rounds.settle(texts[piece], standings, classes, doubts, is_first), loads, n_jobs)

    def _play(self, batch: Batch, standings: rounds.Standings, start: int, end: int, n_jobs: int) -> int:
        """Adds the live classes' shards from `start` to `end`, and returns how many compressions that took."""
        work = rounds.work_due(standings, self._classes, start, end)
        if len(work):
            rounds.record(standings, self._owners, work, self._prepared.bits(batch, work, n_jobs))
        return len(work)

    def probe(self, texts: Sequence[str], truth: np.ndarray, n_jobs: int) -> Probes:
        """Sizes each text with some shards of a few classes. Texts take shards in turn, or odd ones would bias all."""
        batch = Batch([to_bytes(text) for text in texts])
        misses = self.coverage.misses(batch, slice(0, len(texts)))
        chosen = _classes_to_probe(misses, truth)
        counts, firsts = self._classes.counts[chosen], self._classes.firsts[chosen]
        tried = np.arange(PROBED_SHARDS) < counts[..., None]
        rows, places, turns = np.nonzero(tried)
        numbers = firsts[rows, places] + (rows * PROBED_SHARDS + turns) % counts[rows, places]
        order, bits = np.argsort(numbers, kind="stable"), np.zeros(tried.shape)
        work = np.column_stack([rows, numbers])[order]
        bits[rows[order], places[order], turns[order]] = self._prepared.bits(batch, work, n_jobs)
        seen = tried.sum(axis=2)
        return Probes(
            lengths=batch.lengths,
            log_lengths=self.coverage.log_lengths,
            classes=chosen,
            misses=np.take_along_axis(misses.swapaxes(0, 1), chosen[None], 2),
            means=bits.mean(axis=2, where=tried),
            variances=bits.var(axis=2, where=tried) * seen / np.maximum(seen - 1, 1),
            untried=1 / seen - 1 / counts,
        )


def _classes_to_probe(misses: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each text: its own, some taken in turn so that every class's bias shows, and those with the fewest misses."""
    forced = truth.copy()
    turns = np.arange(len(truth) * PROBED_IN_TURN).reshape(len(truth), -1) % truth.shape[1]
    np.put_along_axis(forced, turns, True, 1)
    return np.argsort(np.where(forced, -np.inf, misses.sum(axis=1)), axis=1, kind="stable")[:, :PROBED_CLASSES]
