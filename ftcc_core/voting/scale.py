"""Turns a member's sizes into log-odds, the scale that all members share."""

import numpy as np

from ftcc_core.native.kernels import kernel, step
from ftcc_core.voting.vectors import smallest

# Places in a member's row. A gap in bits is scaled by a blend of powers of the text's size, so that short and long
# texts are both calibrated. Gaps are taken to the best class, and with several labels to the reference class too.
# The size is clamped between FLOOR and CEILING: other texts were not calibrated.
GAP, REFERENCE, BIAS, FLOOR, CEILING, WEIGHT, ROW_LENGTH = 0, 3, 5, 6, 7, 8, 9


@step
def scale_from(least: float, sizes: np.ndarray, member: np.ndarray, scores: np.ndarray) -> None:
    root = 1 / np.sqrt(np.sqrt(min(max(abs(least), member[FLOOR]), member[CEILING]) + 1))
    cube = root * root * root
    by_gap = member[GAP] * root + member[GAP + 1] * cube + member[GAP + 2]
    by_reference = member[REFERENCE] * root + member[REFERENCE + 1] * cube
    reference, bias = sizes[len(sizes) - 1], member[BIAS]
    for c in range(len(scores)):
        scores[c] = by_gap * (least - sizes[c]) + by_reference * (reference - sizes[c]) + bias


@step
def scale(sizes: np.ndarray, member: np.ndarray, scores: np.ndarray) -> None:
    scale_from(smallest(sizes, len(scores), 1.0), sizes, member, scores)


@kernel(_nrt=False, unroll=False)
def _scale_each(sizes: np.ndarray, member: np.ndarray, scores: np.ndarray) -> None:
    for text in range(len(sizes)):
        scale(sizes[text], member, scores[text])


def log_odds(sizes: np.ndarray, member: np.ndarray, classes: int) -> np.ndarray:
    """Texts × `classes`, which leaves out a reference class."""
    scores = np.empty((len(sizes), classes))
    _scale_each(np.ascontiguousarray(sizes), member, scores)
    return scores
