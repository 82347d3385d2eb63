"""Chooses a shard size from how held-out texts fare under a few."""

from collections.abc import Sequence

import numpy as np

STEP = 4
SMALLEST_TRIED = 2000
LARGEST_TRIED = 2_048_000


def candidate_sizes(class_bytes: Sequence[int], reach: int | None) -> list[int]:
    """From the largest that is of use, downwards."""
    sizes = [max(min(max(class_bytes), reach or LARGEST_TRIED, LARGEST_TRIED), 1)]
    while sizes[-1] // STEP >= SMALLEST_TRIED:
        sizes.append(sizes[-1] // STEP)
    return sizes


def merits(sizes: np.ndarray, truth: np.ndarray, multi_label: bool) -> np.ndarray:
    """How well each text's true classes are ranked, from 0 to 1."""
    named = sizes[:, : truth.shape[1]]
    return truth[np.arange(len(truth)), named.argmin(axis=1)].astype(float)
