"""Fits the linear model on each set of rows that one `fit` asks for."""

import math
from statistics import fmean, geometric_mean
from typing import NamedTuple

import numpy as np

from ftcc_core import LabelMatrix, Options
from ftcc_phrase.features import Features
from ftcc_phrase.training import constants, layout, search
from ftcc_phrase.training.counts import count_features
from ftcc_phrase.training.examples import DistinctTexts, Examples
from ftcc_phrase.training.scales import Scaler, stepped, trust
from ftcc_phrase.training.solver import Solver, start_duals
from ftcc_phrase.training.weights import Weights

AUTO = "auto"


class Learned(NamedTuple):
    seen: np.ndarray
    weights: Weights
    chosen: dict[str, float]


class Learner:
    """Each trial chooses the settings that are `auto`. The last training goes on from the last trial, at their mean."""

    def __init__(self, features: Features, labels: LabelMatrix, weights: np.ndarray | None, options: Options) -> None:
        self.features, self._labels, self._options = features, labels, options
        self._texts = DistinctTexts(features.prints, labels, weights)
        self._free = [name for name in constants.USUAL if options[name] == AUTO]
        scarcity = max(math.log(constants.ENOUGH_TEXTS * labels.classes / len(self._texts)), 0)
        usual = stepped(constants.USUAL, {"pairs": -constants.SCARCE_PAIR_STEPS * scarcity})
        self._start = {name: value if name in self._free else options[name] for name, value in usual.items()}
        self._trials: list[tuple[float, dict[str, float]]] = []
        self._solver: Solver | None = None

    def learn(self, rows: np.ndarray, held: np.ndarray) -> Learned:
        tested = search.HeldOut(self._texts.examples(held[np.isin(held, rows, invert=True)]))
        if len(rows) < len(self.features.prints):  # A trial starts afresh, or its held-out texts would leak in.
            self._solver = None
        learned = self._trial(rows, tested) if len(tested.texts) else self._last(rows)
        if not len(held):  # A size budget may ask for the whole fit again.
            self._solver, self._trials = None, []
        return learned

    def _trial(self, rows: np.ndarray, held: search.HeldOut) -> Learned:
        examples = self._texts.examples(rows)
        solver, scaler, factors = self._start_solver(examples, self._start)
        texts, cost, passes = np.flatnonzero(examples.copies), self._options["cost"], 1
        if cost == AUTO:
            cost = search.choose_cost(solver, texts[: constants.MOST_ON_PATH], held, factors)
            solver.run(texts[constants.MOST_ON_PATH :], cost)
        if self._options["cost"] != AUTO or self._options["passes"] != AUTO:
            passes = self._converge(solver, texts, cost)
        steps = search.choose_steps(solver, held, scaler, self._start, self._free)
        self._trials.append((cost, steps))
        # The steps are left to the last training: without a refit, they would skew what the engine calibrates on.
        chosen = {"cost": cost, "passes": passes, **self._start}
        return Learned(scaler.seen, solver.weights._replace(factors=factors), chosen)

    def _last(self, rows: np.ndarray) -> Learned:
        costs, steps = zip(*self._trials or [(constants.USUAL_COST, dict.fromkeys(self._free, 0.0))], strict=True)
        cost = geometric_mean(costs) if self._options["cost"] == AUTO else self._options["cost"]
        settings = stepped(self._start, {name: fmean(trial[name] for trial in steps) for name in self._free})
        examples = self._texts.examples(rows)
        texts = np.flatnonzero(examples.copies)
        new = texts[self._solver.examples.copies[texts] == 0] if self._solver else texts[:0]
        solver, scaler, factors = self._start_solver(examples, settings)
        solver.run(new, cost)  # The texts that were held out catch up.
        chosen = {"cost": cost, "passes": self._converge(solver, texts, cost), **settings}
        return Learned(scaler.seen, solver.weights._replace(factors=factors), chosen)

    def _start_solver(self, examples: Examples, settings: dict[str, float]) -> tuple[Solver, Scaler, np.ndarray]:
        """With the dual variables and weights of the solver before it, if there is one."""
        features, labels, before = self.features, self._labels, self._solver
        duals = before.duals if before else start_duals(self._texts, labels.classes)
        weights = before.weights if before else layout.dense_weights(features, labels.classes)
        counts = count_features(features, examples, labels.classes, weights.rows)
        scaler = Scaler(features, counts)
        factors = scaler(settings)
        weights = layout.with_cells(weights, counts.cells, factors * trust(counts.seen))
        self._solver = Solver(features, examples, labels, duals, weights)
        return self._solver, scaler, factors

    def _converge(self, solver: Solver, texts: np.ndarray, cost: float) -> int:
        """Returns the number of passes."""
        given = self._options["passes"]
        most: int = constants.MOST_PASSES if given == AUTO else given
        for passes in range(1, most + 1):
            if solver.run(texts, cost) < constants.TOLERANCE and given == AUTO:
                return passes
        return most
