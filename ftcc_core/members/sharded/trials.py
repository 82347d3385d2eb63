"""Tries shards on held-out texts: to choose their size, fit handicaps, and give calibration honest sizes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.errors import OptionError
from ftcc_core.members.member import to_bytes
from ftcc_core.members.sharded.handicaps import Handicapped, with_handicaps, without_handicaps
from ftcc_core.members.sharded.pruning.forecast import Forecast
from ftcc_core.members.sharded.scorer import Scorer
from ftcc_core.members.sharded.shards import has_handicaps, joined_length, may_skip
from ftcc_core.members.sharded.training import flatten, size_bound, stated_reach, train_each_class
from ftcc_core.members.spec import MemberSpec
from ftcc_core.support.progress import task

LARGEST_TRIED = 256_000
SMALLEST_TRIED = 500
STEP = 3
MOST_SHARDS_A_CLASS = 200
TRIAL_TEXTS = 1000
# Without a `prepare` hook, every compression reads its whole dictionary again.
LARGEST_TRIED_UNPREPARED = 32_000
TRIAL_TEXTS_UNPREPARED = 200
PROGRESS_TEXTS = 250
FEWEST_PROBES, MOST_PROBES = 30, 400
# With fewer dictionaries there is little to spare, so all are scored and the sizes stay exact.
FEWEST_TO_FORECAST = 4
# Smaller shards are slower. For twice the compressions, they must lower the error by 7%.
PRICE_OF_WORK = 0.1
CLEARLY_WORSE = 1.03
# A class too small to fill a shard is at a disadvantage, which held-out texts understate: they are closer to the
# training texts than later ones will be. So the error is raised by this much × the mean share that stays empty.
UNFILLED_PENALTY = 0.05

Budgets = Callable[[list[list[bytes]], int], list[int] | None]
"""From the classes' texts and the shard size, the most bytes that each class's dictionaries may have."""


class HeldOut(NamedTuple):
    handicaps: np.ndarray
    sizes: np.ndarray
    error: float
    forecast: Forecast | None
    work: int
    """How many compressions the sizes took."""

    @property
    def settings(self) -> dict[str, Any]:
        """What a member's layout keeps of it."""
        return {"handicaps": self.handicaps.tolist(), "forecast": self.forecast and self.forecast.state()}


class Trials:
    def __init__(self, spec: MemberSpec, corpus: Corpus, budgets: Budgets, n_jobs: int) -> None:
        self._spec, self._corpus, self._budgets, self._n_jobs = spec, corpus, budgets, n_jobs
        self._data = [to_bytes(text) for text in corpus.texts]
        self._prepared = spec.plugin.has("prepare")
        sample = TRIAL_TEXTS if self._prepared else TRIAL_TEXTS_UNPREPARED
        self._sample_step = max(round(len(corpus.held_rows) / sample), 1)
        self.classes = self._class_texts(np.arange(len(self._data)))
        self._lengths = np.array([joined_length(texts) for texts in self.classes])

    def _class_texts(self, rows: np.ndarray) -> list[list[bytes]]:
        parts = self._corpus.class_rows(rows)
        if self._corpus.labels.multi_label:  # The reference is an even sample of all rows, as large as any class.
            parts[-1] = rows[:: len(rows) // max(*map(len, parts), 1)]
        return [[self._data[row] for row in part.tolist()] for part in parts]

    def _scorer(self, rows: np.ndarray, shard: int) -> Scorer:
        classes = self._class_texts(rows)
        trained = train_each_class(self._spec, classes, shard, self._budgets(classes, shard), self._n_jobs)
        return Scorer(self._spec, *flatten(trained))

    def choose_shard(self) -> tuple[int, HeldOut]:
        """Goes from the largest shards to smaller ones until they do worse. Returns the best, and its full trial."""
        candidates = self._candidates()
        chosen, best, least = candidates[0], None, np.inf
        for shard in candidates if len(candidates) > 1 else []:
            trial = self.held_out(shard, sample=True)
            unfilled = np.maximum(1 - self._lengths / shard, 0).mean()
            one_text = 1 / len(trial.sizes)  # Where nearly all are right, a smaller gain is none.
            cost = (trial.error + UNFILLED_PENALTY * unfilled + one_text) * trial.work**PRICE_OF_WORK
            if cost < least:
                chosen, best, least = shard, trial, cost
            elif cost > least * CLEARLY_WORSE:
                break
        return chosen, best if best and self._sample_step == 1 else self.held_out(chosen)

    def _candidates(self) -> list[int]:
        options = self._spec.options
        if options["shard"] != "auto":
            if options["cpc"]:
                raise OptionError(
                    f"In the member {self._spec.text!r}: cpc and shard both say how to cut a class. Give one."
                )
            return [options["shard"]]
        bound = size_bound(self._spec) or 0
        largest = LARGEST_TRIED if self._prepared else LARGEST_TRIED_UNPREPARED
        largest = min(largest, stated_reach(self._spec) or largest)
        if bound:  # Such a dictionary can be drawn from more text than the compressor reaches.
            largest = max(LARGEST_TRIED, bound * STEP**3)
        sizes = [min(max(int(self._lengths.max()), SMALLEST_TRIED), largest)]
        smallest = max(SMALLEST_TRIED, self._lengths.mean() / MOST_SHARDS_A_CLASS, bound)
        while sizes[-1] // STEP >= smallest and self._corpus.has_held_out and not options["cpc"]:
            sizes.append(sizes[-1] // STEP)
        return sizes

    def held_out(self, shard: int, sample: bool = False) -> HeldOut:
        """The sizes of the held-out texts, or of a sample of them, each with its fold left out of the shards."""
        corpus, sizes, forecast, work = self._corpus, [], None, 0
        parts = [fold.held[:: self._sample_step if sample else 1] for fold in corpus.folds]
        doing = f"Trying {shard:,}-byte shards for" if sample else "Calibrating"
        with task(f"{doing} {self._spec.text}", sum(map(len, parts))) as advance:
            for fold, rows in zip(corpus.folds, parts, strict=True):
                scorer = self._scorer(fold.train, shard)
                forecast = forecast or self._forecast(scorer, fold.held[:: self._sample_step])
                for piece in np.array_split(rows, -(-len(rows) // PROGRESS_TEXTS)):
                    found, compressions = scorer.score(self._texts(piece), None, forecast, self._n_jobs)
                    sizes.append(found)
                    work += compressions
                    advance(len(piece))
        return HeldOut(*self._handicapped(np.concatenate(sizes), corpus.truth(np.concatenate(parts))), forecast, work)

    def _forecast(self, scorer: Scorer, held: np.ndarray) -> Forecast | None:
        """With several labels a text, any class may be among the answers, so none is dropped."""
        corpus, rows = self._corpus, held[:: -(-len(held) // MOST_PROBES)]
        if corpus.labels.multi_label or not may_skip(self._spec.options) or not corpus.has_held_out:
            return None
        if len(rows) < FEWEST_PROBES or len(scorer.dictionaries) < FEWEST_TO_FORECAST:
            return None
        return Forecast.fit(scorer.probe(self._texts(rows), corpus.truth(rows), self._n_jobs))

    def _handicapped(self, sizes: np.ndarray, truth: np.ndarray) -> Handicapped:
        corpus = self._corpus
        if has_handicaps(self._spec.options) and not corpus.labels.multi_label and corpus.has_held_out:
            return with_handicaps(sizes, truth, self._lengths)
        return without_handicaps(sizes, truth)

    def _texts(self, rows: np.ndarray) -> list[str]:
        return [self._corpus.texts[row] for row in rows.tolist()]
