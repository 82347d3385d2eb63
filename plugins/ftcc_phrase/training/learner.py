"""Fits the linear model on each set of rows that one `fit` asks for."""

from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from ftcc_core import LabelMatrix, Options
from ftcc_phrase.features import FAMILY_SCALES, Features
from ftcc_phrase.training import constants, layout, path, scales
from ftcc_phrase.training.examples import DistinctTexts
from ftcc_phrase.training.solver import Solver, start_duals
from ftcc_phrase.weights import Weights

AUTO = "auto"
MOST_PASSES = 20


class Learned(NamedTuple):
    seen: np.ndarray
    scales: np.ndarray
    weights: Weights
    chosen: dict[str, float]


class Learner:
    """Trials choose the cost. The last training goes on from the last trial, at the trials' mean cost."""

    def __init__(self, features: Features, labels: LabelMatrix, weights: np.ndarray | None, options: Options) -> None:
        self.features, self._labels, self._options = features, labels, options
        self._texts = DistinctTexts(features.prints, labels, weights)
        self._costs: list[float] = []
        self._solver: Solver | None = None

    def learn(self, rows: np.ndarray, held: np.ndarray) -> Learned:
        features, labels, options = self.features, self._labels, self._options
        examples, tested = self._texts.examples(rows), self._texts.examples(np.setdiff1d(held, rows))
        texts = np.flatnonzero(examples.copies)
        if len(rows) < len(features.prints) or self._solver is None:  # A trial starts afresh, or its texts would leak.
            self._solver, known = None, np.zeros(len(examples.copies), bool)
            duals, weights = start_duals(self._texts), layout.dense_weights(features, labels.classes)
        else:
            duals, weights, known = self._solver.duals, self._solver.weights, self._solver.examples.copies > 0
        counts = scales.count(features, examples, labels.classes, weights.rows)
        by_family = np.array([1, *[options["pairs"]] * 2, *[options["grams"]] * 2, FAMILY_SCALES[-1]], np.float32)
        scale = scales.feature_scales(features, counts, by_family, options["focus"], labels.multi_label)
        weights = layout.with_links(weights, counts.links, scale**2 * scales.trust(counts.seen))
        self._solver = solver = Solver(features, examples, labels, duals, weights)

        if options["cost"] == AUTO and len(tested.classes) and labels.classes > 1:
            self._costs.append(cost := path.climb(solver, texts, tested, scale**2))
            passes = 0 if options["passes"] == AUTO else self._converge(solver, texts, cost)
        else:
            cost = geometric_mean(self._costs or [constants.USUAL_COST]) if options["cost"] == AUTO else options["cost"]
            if known.any():
                solver.run(texts[~known[texts]], cost)
            passes = self._converge(solver, texts, cost)
        if not len(held):  # A size budget may ask for the whole fit again.
            self._solver, self._costs = None, []
        return Learned(counts.seen, scale, weights, {"cost": round(cost, 3), "passes": passes})

    def _converge(self, solver: Solver, texts: np.ndarray, cost: float) -> int:
        """Returns the number of passes."""
        given = self._options["passes"]
        most = MOST_PASSES if given == AUTO else given
        for passes in range(1, most + 1):
            if solver.run(texts, cost) < constants.TOLERANCE and given == AUTO:
                return passes
        return most
