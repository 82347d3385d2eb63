"""By how much one model does better than another on the same texts."""

import math
from typing import NamedTuple

import numpy as np


def brier_scores(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each text, from texts × classes. On few texts their mean is less noisy than accuracy."""
    return ((probabilities - truth) ** 2).sum(axis=1)


class Gain(NamedTuple):
    """A mean difference, and its standard error."""

    mean: float
    error: float

    @classmethod
    def of(cls, differences: np.ndarray) -> Gain:
        return cls(float(differences.mean()), float(differences.std() / math.sqrt(len(differences))))
