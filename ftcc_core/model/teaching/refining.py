"""Improves a teacher's guesses by what the unlabelled texts show: label spreading, then rounds of EM.

Rows that are not `used` get an answer too, but affect no other row.
"""

from typing import NamedTuple

import numpy as np

from ftcc_core.model.teaching import constants
from ftcc_core.model.teaching.similarity import Bags, Sparse
from ftcc_core.support.logistic import softmax

TINY = 1e-6


class Structure(NamedTuple):
    """What is known of a set of texts without any label."""

    graph: Sparse
    bags: Bags
    vectors: np.ndarray | None


def spread(graph: Sparse, values: np.ndarray, known: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Label spreading: each row becomes a blend of itself and its neighbours. The `known` rows stay as they are."""
    mask, values = used[:, None].astype(np.float32), values.astype(np.float32)
    degrees = graph.times(mask)
    shares = np.float32(constants.NEIGHBOUR_SHARE) * ((degrees > 0) & ~known[:, None])
    own, scales = (1 - shares) * values, shares / np.where(degrees > 0, degrees, 1)
    for _ in range(constants.SPREADING_STEPS):
        values = own + scales * graph.times(values * mask)
    return values


def clustered(structure: Structure, start: np.ndarray, known: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Expectation-maximisation: class models are fitted to the probabilities, and then revise those of `start`."""
    chances, anchor = start, np.log(start + TINY)
    for _ in range(constants.ROUNDS):
        counted = chances * used[:, None]
        # The classes' shares are learned as well, and are not assumed to be equal.
        scores = anchor + constants.SHARE_WEIGHT * np.log(counted.sum(axis=0) + TINY)
        scores += constants.MODEL_WEIGHT * _standardised(_naive_bayes(structure.bags, counted), used)
        if structure.vectors is not None:
            scores += constants.MODEL_WEIGHT * _standardised(_discriminant(structure.vectors, counted), used)
        chances = np.where(known[:, None], start, softmax(scores))
    return chances


def _standardised(scores: np.ndarray, used: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / (centred[used].std() + TINY)


def _naive_bayes(bags: Bags, chances: np.ndarray) -> np.ndarray:
    """Log-likelihoods. Each class's terms are mixed half and half with those of all texts."""
    counts = bags.by_term.times(chances) + TINY
    return bags.by_text.times(np.log(counts / counts.sum(axis=0) + counts.sum(axis=1, keepdims=True) / counts.sum()))


def _discriminant(vectors: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis, with the covariance shrunk half way to a sphere."""
    points, sizes = vectors.astype(np.float64), chances.sum(axis=0, dtype=np.float64) + TINY
    means = chances.T @ points / sizes[:, None]
    used = points[chances.any(axis=1)]
    within = (used.T @ used - (means.T * sizes) @ means) / len(used)
    slopes = np.linalg.solve(within + (np.trace(within) / len(within) + TINY) * np.eye(len(within)), means.T)
    # The cast drops the last bits, which depend on the number of BLAS threads.
    return (points @ slopes - (slopes * means.T).sum(axis=0) / 2).astype(np.float32)
