"""Trains a dictionary for all classes together."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ftcc_core import LabelMatrix, Options
from ftcc_phrase.building import Builder
from ftcc_phrase.features import find_features
from ftcc_phrase.training.learner import Learner

LEVELS = 80
# Under a budget, more entries are worth more than finer savings.
BUDGET_LEVELS = 32
FEWEST_ENTRIES = 32


def train(
    texts: Sequence[str],
    labels: LabelMatrix,
    rows: np.ndarray,
    max_bytes: int | None,
    options: Options,
    scratch: dict[str, Any],
    held: np.ndarray | None,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> bytes:
    if "learner" not in scratch:
        features = find_features(texts, options["opening"], groups, labels)
        scratch["learner"] = Learner(features, labels, weights, options)
    features = scratch["learner"].features
    seen, scales, weights, _ = scratch["learner"].learn(rows, rows[:0] if held is None else held)
    builder, opening = Builder(features, seen, scales, weights, labels.classes), options["opening"]
    whole = builder.dictionary(options["entries"], LEVELS, opening)
    content = whole.to_bytes(deflate=max_bytes is not None)
    if max_bytes is None or len(content) <= max_bytes:
        return content
    most = min(len(whole.keys), options["entries"] or len(whole.keys))
    return _fitted(lambda entries: builder.dictionary(entries, BUDGET_LEVELS, opening).to_bytes(True), most, max_bytes)


def _fitted(build: Callable[[int], bytes], most: int, max_bytes: int) -> bytes:
    """About the largest dictionary that fits, or else the smallest. Length is nearly in proportion to entries."""
    fewest = min(FEWEST_ENTRIES, most)
    best, entries = build(fewest), min(most, max_bytes // 5)
    for _ in range(8):
        if entries <= fewest or len(best) > 0.98 * max_bytes:
            break
        content = build(entries)
        if len(content) <= max_bytes:
            best, fewest = content, entries
        else:
            most = entries - 1
        entries = min(most, int(entries * 0.99 * max_bytes / len(content)))
    return best
