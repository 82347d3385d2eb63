"""Tries shards on held-out texts: to choose their size, and to give calibration honest sizes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ftcc_core.engine.corpus import Corpus
from ftcc_core.engine.member import to_bytes
from ftcc_core.engine.rounds import Scorer
from ftcc_core.engine.shard_training import flatten, size_bound, stated_reach, train_each_class
from ftcc_core.engine.shards import joined_length
from ftcc_core.engine.spec import MemberSpec
from ftcc_core.progress import task

LARGEST_TRIED = 2_048_000
SMALLEST_TRIED = 500
STEP = 3
MOST_SHARDS_A_CLASS = 200
TRIAL_TEXTS = 700
# Smaller shards are slower, so they must lower the error by this share.
WORTHWHILE_GAIN = 0.02
SHARPNESSES = np.geomspace(0.1, 30, 16)

Budgets = Callable[[list[list[bytes]], int], list[int] | None]
"""From the classes' texts and the shard size, the most bytes that each class's dictionaries may have."""


class HeldOut(NamedTuple):
    rows: np.ndarray
    sizes: np.ndarray
    spread: float | None


class Trials:
    def __init__(self, spec: MemberSpec, corpus: Corpus, budgets: Budgets, n_jobs: int) -> None:
        self._spec, self._corpus, self._budgets, self._n_jobs = spec, corpus, budgets, n_jobs
        self._data = [to_bytes(text) for text in corpus.texts]
        self._sample_step = -(-len(corpus.held_rows) // TRIAL_TEXTS)
        self.classes = self._class_texts(np.arange(len(self._data)))

    def _class_texts(self, rows: np.ndarray) -> list[list[bytes]]:
        parts = self._corpus.class_rows(rows)
        if self._corpus.labels.multi_label:  # The reference is an even sample of all rows, as large as any class.
            parts[-1] = rows[:: len(rows) // max(*map(len, parts), 1)]
        return [[self._data[row] for row in part.tolist()] for part in parts]

    def _scorer(self, rows: np.ndarray, shard: int) -> Scorer:
        classes = self._class_texts(rows)
        trained = train_each_class(self._spec, classes, shard, self._budgets(classes, shard), self._n_jobs)
        return Scorer(self._spec, *flatten(trained))

    def choose_shard(self) -> int:
        """Goes from the largest shards to smaller ones, until they do worse."""
        candidates = self._candidates()
        chosen, least = candidates[0], np.inf
        for shard in candidates if len(candidates) > 1 else []:
            trial = self.held_out(shard, sample=True)
            error = _brier_score(trial.sizes, self._corpus.truth(trial.rows))
            if error < least * (1 - WORTHWHILE_GAIN):
                chosen, least = shard, error
            elif error > least * (1 + WORTHWHILE_GAIN):
                break
        return chosen

    def _candidates(self) -> list[int]:
        options = self._spec.options
        if options["shard"] != "auto":
            return [options["shard"]]
        lengths = [joined_length(texts) for texts in self.classes]
        # A dictionary of bounded size can be drawn from more text than the compressor reaches.
        reach = None if size_bound(self._spec) else stated_reach(self._spec)
        sizes = [min(max(*lengths, 1), reach or LARGEST_TRIED, LARGEST_TRIED)]
        smallest = max(SMALLEST_TRIED, np.mean(lengths) / MOST_SHARDS_A_CLASS, size_bound(self._spec) or 0)
        while sizes[-1] // STEP >= smallest and self._corpus.has_held_out and not options["cpc"]:
            sizes.append(sizes[-1] // STEP)
        return sizes

    def held_out(self, shard: int, sample: bool = False) -> HeldOut:
        """The sizes of the held-out texts, or of a sample of them, each with its fold left out of the shards."""
        corpus, sizes, spread = self._corpus, [], None
        parts = [fold.held[:: self._sample_step if sample else 1] for fold in corpus.folds]
        doing = f"Trying {shard:,}-byte shards for" if sample else "Calibrating"
        with task(f"{doing} {self._spec.text}", sum(map(len, parts))) as advance:
            for fold, rows in zip(corpus.folds, parts, strict=True):
                scorer = self._scorer(fold.train, shard)
                if spread is None and not corpus.labels.multi_label:
                    probes = fold.held[:: self._sample_step]
                    spread = scorer.spread(self._texts(probes), corpus.truth(probes), self._n_jobs)
                for piece in np.array_split(rows, -(-len(rows) // TRIAL_TEXTS)):
                    sizes.append(scorer.sizes(self._texts(piece), None, spread, self._n_jobs))
                    advance(len(piece))
        return HeldOut(np.concatenate(parts), np.concatenate(sizes), spread)

    def _texts(self, rows: np.ndarray) -> list[bytes]:
        return [self._data[row] for row in rows.tolist()]


def _brier_score(sizes: np.ndarray, truth: np.ndarray) -> float:
    """The squared error of the probabilities at their best sharpness. It is less noisy than accuracy on few texts."""
    sizes = sizes[:, : truth.shape[1]]
    best = sizes.min(axis=1, keepdims=True)
    behind = (sizes - best) / np.sqrt(np.maximum(best, 1))
    target = truth / np.maximum(truth.sum(axis=1, keepdims=True), 1)
    odds = (np.exp(-sharpness * behind) for sharpness in SHARPNESSES)
    error = min(((one / one.sum(axis=1, keepdims=True) - target) ** 2).sum(axis=1).mean() for one in odds)
    return float(error) + 1 / len(sizes)  # Where all are right, a gain of less than one text is none.
