"""Chooses settings on held-out texts: the cost along a warm-started path, then the features' scales."""

import math
from collections.abc import Sequence

import numpy as np

from ftcc_phrase.training import constants
from ftcc_phrase.training.examples import Examples
from ftcc_phrase.training.scales import Scaler, Settings, stepped
from ftcc_phrase.training.solver import Solver

SHARPNESSES = np.geomspace(0.2, 20, 24, dtype=np.float32)


class HeldOut:
    """The held-out examples that have a class."""

    def __init__(self, examples: Examples) -> None:
        counts = np.diff(examples.bounds)
        self.texts = np.flatnonzero(counts)
        self._own = np.repeat(np.arange(len(self.texts)), counts[self.texts]), examples.classes
        self._weights = np.repeat(examples.weights, counts) * examples.shares

    def loss(self, scores: np.ndarray) -> float:
        """The summed Brier score of each true class against its best rival, at the temperature that suits `scores`.

        It follows accuracy, with far less noise.
        """
        rivals = scores.copy()
        rivals[self._own] = scores.min()
        leads = scores[self._own] - rivals.max(axis=1)[self._own[0]]
        wrong = 0.5 - np.tanh(SHARPNESSES[:, None] * (leads / (np.abs(leads).mean() + 1e-9))) / 2
        return float((wrong**2 * self._weights).sum(axis=1).min())


def choose_cost(solver: Solver, texts: np.ndarray, held: HeldOut, factors: np.ndarray) -> float:
    """One pass at each cost, from low to high, while the held-out loss falls. It leaves the solver at the best."""
    least, best, before = math.inf, 0.0, [*map(np.empty_like, solver.state())]
    for steps in constants.COST_STEPS:
        cost = constants.USUAL_COST * constants.COST_STEP**steps
        for array, copy in zip(solver.state(), before, strict=True):
            copy[:] = array
        solver.run(texts, cost)
        loss = held.loss(solver.scores(held.texts, factors)) + constants.STEP_PENALTY * steps**2
        if loss > least:
            for array, copy in zip(solver.state(), before, strict=True):
                array[:] = copy
            break
        best, least = cost, loss
    return best


def choose_steps(
    solver: Solver, held: HeldOut, scaler: Scaler, settings: Settings, names: Sequence[str]
) -> dict[str, float]:
    """By how many steps to move each of the named settings, by coordinate search.

    Scores are nearly linear in small changes of scale, so each setting costs one scoring of the held-out texts.
    """
    scores = solver.scores(held.texts, scaler(settings))
    slopes = {name: solver.scores(held.texts, scaler(stepped(settings, {name: 1}))) - scores for name in names}
    steps, loss = dict.fromkeys(names, 0.0), held.loss(scores)
    for size in (1, 0.5):
        for name, slope in slopes.items():
            for move in (size, -size):
                moved_loss = held.loss(moved := scores + move * slope)
                if loss - moved_loss > constants.STEP_PENALTY * ((steps[name] + move) ** 2 - steps[name] ** 2):
                    scores, loss, steps[name] = moved, moved_loss, steps[name] + move
                    break
    return steps
