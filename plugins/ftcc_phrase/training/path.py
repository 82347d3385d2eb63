"""Chooses the cost on held-out texts, along a warm-started path from low to high."""

import math

import numpy as np

from ftcc_phrase.training import constants
from ftcc_phrase.training.examples import Examples
from ftcc_phrase.training.solver import Solver

SHARPNESSES = np.geomspace(0.2, 20, 24, dtype=np.float32)


def held_out_loss(scores: np.ndarray, held: Examples) -> float:
    """The summed Brier score of each true class against its best rival, at the temperature that suits the scores.

    It follows accuracy, with far less noise. `scores` has a row for each example that has a class, and is spoiled.
    """
    counts = np.diff(held.bounds)
    rows = np.repeat(np.arange(len(scores)), counts[counts > 0])
    own, scores[rows, held.classes] = scores[rows, held.classes], scores.min()
    leads = own - scores.max(axis=1)[rows]
    wrong = 0.5 - np.tanh(SHARPNESSES[:, None] * (leads / (np.abs(leads).mean() + 1e-9))) / 2
    return float((wrong**2 * (np.repeat(held.weights, counts) * held.shares)).sum(axis=1).min())


def climb(solver: Solver, texts: np.ndarray, held: Examples, factors: np.ndarray) -> float:
    """One pass at each cost while the held-out loss falls. Returns the best cost, and leaves the solver there."""
    tested = np.flatnonzero(np.diff(held.bounds))
    least, best = math.inf, constants.COSTS[0]
    for cost in constants.COSTS:
        before = [array.copy() for array in solver.state()] if cost > best else []
        solver.run(texts, cost)
        loss = held_out_loss(solver.scores(tested, factors), held)
        loss += constants.COST_PRIOR * math.log(cost / constants.USUAL_COST) ** 2
        if loss > least:
            for array, copy in zip(solver.state(), before, strict=True):
                array[:] = copy
            return best
        if loss > (1 - constants.LEAST_GAIN) * least:
            return cost
        least, best = loss, cost
    return best
