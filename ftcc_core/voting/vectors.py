"""Reductions for kernels, written so that they vectorise and give the same bits on every processor."""

import numpy as np

from ftcc_core.native.kernels import step

LARGEST_INTEGER = 2**63 - 1


@step
def _mirrored(bits: int) -> int:
    """Makes a float's bits sort as the float does, and undoes that. LLVM vectorises the least of integers only."""
    return bits ^ (bits >> 63 & LARGEST_INTEGER)


@step
def _rank(value: float) -> int:
    return _mirrored(np.float64(value).view(np.int64))


@step
def smallest(values: np.ndarray, count: int, sign: float) -> float:
    """Of the first `count` values, each times `sign`."""
    least = LARGEST_INTEGER
    for c in range(count):
        least = min(least, _rank(sign * values[c]))
    return np.int64(_mirrored(least)).view(np.float64)


@step
def total(values: np.ndarray) -> float:
    first = second = third = fourth = 0.0  # Four sums in turn, so none waits.
    for c in range(len(values)):
        first, second, third, fourth = second, third, fourth, first + values[c]
    return first + second + third + fourth


@step
def mean_and_least(values: np.ndarray, less: np.ndarray) -> tuple[float, float]:
    """Of `values - less`."""
    least = LARGEST_INTEGER
    for c in range(len(values)):
        least = min(least, _rank(values[c] - less[c]))
    return (total(values) - total(less)) / len(values), np.int64(_mirrored(least)).view(np.float64)


@step
def first_largest(scores: np.ndarray) -> int:
    """Two reductions vectorise, where one loop that kept a place would not."""
    most, best = -smallest(scores, len(scores), -1.0), len(scores) - 1
    for c in range(len(scores)):
        best = min(best, c if scores[c] == most else len(scores))
    return best
