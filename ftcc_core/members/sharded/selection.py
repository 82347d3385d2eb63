"""Tries shards on held-out texts: to choose their size, fit class biases, and give calibration unbiased sizes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.errors import OptionError
from ftcc_core.members.member import UNKNOWN_COST, to_bytes
from ftcc_core.members.sharded import constants
from ftcc_core.members.sharded.biases import Biases, BiasFit, HeldSizes, fit_biases
from ftcc_core.members.sharded.pruning.estimator import SizeEstimator
from ftcc_core.members.sharded.scorer import Scorer
from ftcc_core.members.sharded.shards import SMALLEST_SHARD, has_biases, joined_length, may_prune
from ftcc_core.members.sharded.training import (
    TrainedClass,
    flatten,
    mean_log_lengths,
    size_bound,
    stated_reach,
    train_each_class,
)
from ftcc_core.members.spec import MemberSpec
from ftcc_core.support.progress import task

PROGRESS_TEXTS = 250

Budgets = Callable[[list[list[bytes]], int], list[int] | None]
"""From the classes' texts and the shard size, the most bytes that each class's dictionaries may have."""


class Trial(NamedTuple):
    held: HeldSizes
    fit: BiasFit
    estimator: SizeEstimator | None
    compressions: int

    def layout(self, trained: Sequence[TrainedClass]) -> dict[str, Any]:
        """What a member with those classes keeps of it."""
        biases = self.fit.for_lengths(mean_log_lengths(*flatten(trained)))
        return {**biases.layout(), "forecast": self.estimator and self.estimator.state()}


class ShardSelection:
    def __init__(self, spec: MemberSpec, corpus: Corpus, budgets: Budgets, n_jobs: int) -> None:
        self._spec, self._corpus, self._budgets, self._n_jobs = spec, corpus, budgets, n_jobs
        self._data = [to_bytes(text) for text in corpus.texts]
        self._weights = np.ones(len(self._data)) if corpus.weights is None else corpus.weights
        self.classes = self._class_texts(np.arange(len(self._data)))
        self._lengths = np.array([joined_length(texts) for texts in self.classes])
        trial_texts = max(
            constants.TRIAL_WORK / max(self._cost(constants.STATED_BYTES), 1), constants.FEWEST_TRIAL_TEXTS
        )
        self._sample_step = max(round(len(corpus.held_rows) / trial_texts), 1)

    def _cost(self, shard: int) -> float:
        """The stated microseconds for one compression of a short text."""
        plugin, length = self._spec.plugin, min(shard, size_bound(self._spec) or shard)
        cost = UNKNOWN_COST if plugin.description.cost is None else plugin.description.cost
        return (
            cost
            if plugin.has("prepare")
            else cost * (length + constants.START_BYTES) / (constants.STATED_BYTES + constants.START_BYTES)
        )

    def _affordable_shards(self, shard: int) -> int:
        """How many shards of each class a held-out text is sized with. Each is a fair sample of its class."""
        return int(constants.MOST_WORK_A_TEXT / max(self._cost(shard), 1) / len(self.classes))

    def _class_texts(self, rows: np.ndarray) -> list[list[bytes]]:
        parts = self._corpus.class_rows(rows)
        if self._corpus.labels.multi_label:  # The reference is an even sample of all rows, as large as any class.
            parts[-1] = rows[:: len(rows) // max(*map(len, parts), 1)]
        return [[self._data[row] for row in part.tolist()] for part in parts]

    def _scorer(self, rows: np.ndarray, shard: int) -> Scorer:
        classes, most_shards = self._class_texts(rows), max(self._affordable_shards(shard), 1)
        budgets = self._budgets(classes, shard)
        trained = train_each_class(self._spec, classes, shard, budgets, self._n_jobs, most_shards)
        return Scorer(self._spec, *flatten(trained), Biases.none(len(classes)))

    def choose_shard(self) -> tuple[int, Trial]:
        """Goes from the largest shards to smaller ones until they do worse. Returns the best, and its full trial."""
        candidates = self._candidates()
        chosen, best, least, work = candidates[0], None, np.inf, 0.0
        for shard in candidates if len(candidates) > 1 else []:
            trial = self.trial(shard, sample=True)
            unfilled = np.maximum(1 - self._lengths / shard, 0).mean()
            one_text = 1 / len(trial.held.sizes)  # Where nearly all are right, a smaller gain is noise.
            loss = trial.held.error() + constants.UNFILLED_PENALTY * unfilled + one_text
            loss *= trial.compressions**constants.WORK_EXPONENT
            if loss < least:
                chosen, best, least = shard, trial, loss
            work += trial.compressions * self._cost(shard)
            if loss > least * constants.CLEARLY_WORSE or work > constants.MOST_SEARCH_WORK:
                break
        return chosen, best if best and self._sample_step == 1 else self.trial(chosen)

    def _candidates(self) -> list[int]:
        options, step = self._spec.options, constants.SHARD_STEP
        if options["shard"] != "auto":
            if options["cpc"]:
                raise OptionError(
                    f"In the member {self._spec.text!r}: cpc and shard both say how to cut a class. Give one."
                )
            return [options["shard"]]
        bound = size_bound(self._spec) or 0
        largest = min(constants.LARGEST_SHARD, stated_reach(self._spec) or constants.LARGEST_SHARD)
        if bound:  # Such a dictionary can be drawn from more text than the compressor reaches.
            largest = max(constants.LARGEST_SHARD, bound * step**3)
        sizes = [min(max(int(self._lengths.max()), SMALLEST_SHARD), largest)]
        smallest = max(SMALLEST_SHARD, bound)
        while sizes[-1] // step >= smallest and self._corpus.has_held_out and not options["cpc"]:
            sizes.append(sizes[-1] // step)
        affordable = [size for size in sizes if self._affordable_shards(size)]
        return affordable or [min(sizes, key=self._cost)]

    def trial(self, shard: int, sample: bool = False) -> Trial:
        """Sizes the held-out texts, or a sample of them, each with its fold left out of the shards."""
        corpus, sizes, estimator, compressions = self._corpus, [], None, 0
        folds = [fold for fold in corpus.folds if len(fold.held)]
        parts = [fold.held[:: self._sample_step if sample else 1] for fold in folds]
        doing = f"Trying {shard:,}-byte shards for" if sample else "Calibrating"
        with task(f"{doing} {self._spec.text}", sum(map(len, parts))) as advance:
            for fold, rows in zip(folds, parts, strict=True):
                scorer = self._scorer(fold.train, shard)
                estimator = estimator or self._estimator(scorer, fold.held[:: self._sample_step])
                for piece in np.array_split(rows, -(-len(rows) // PROGRESS_TEXTS)):
                    found, done = scorer.score(self._texts(piece), None, estimator, self._n_jobs)
                    sizes.append(found)
                    compressions += done
                    advance(len(piece))
        rows = np.concatenate(parts)
        held = HeldSizes(np.concatenate(sizes), corpus.truth(rows), self._weights[rows] / self._weights[rows].mean())
        if not has_biases(self._spec.options) or corpus.labels.multi_label or not corpus.has_held_out:
            return Trial(
                held, BiasFit(Biases.none(len(self.classes)), scorer.log_lengths, 0.0), estimator, compressions
            )
        counts = np.bincount(corpus.labels.indices, self._weights[corpus.label_rows])
        fit, corrected = fit_biases(held, scorer.log_lengths, counts)
        return Trial(held._replace(sizes=corrected), fit, estimator, compressions)

    def _estimator(self, scorer: Scorer, held: np.ndarray) -> SizeEstimator | None:
        """With several labels a text, any class may be among the answers, so none is pruned."""
        corpus, rows = self._corpus, held[:: -(-len(held) // constants.MOST_SAMPLED_TEXTS)]
        if corpus.labels.multi_label or not may_prune(self._spec.options) or not corpus.has_held_out:
            return None
        if len(rows) < constants.FEWEST_SAMPLED_TEXTS:
            return None
        return SizeEstimator.fit(scorer.sample(self._texts(rows), corpus.truth(rows), self._n_jobs), len(self.classes))

    def _texts(self, rows: np.ndarray) -> list[str]:
        return [self._corpus.texts[row] for row in rows.tolist()]
