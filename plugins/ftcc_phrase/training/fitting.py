"""Trains a dictionary for all classes together."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ftcc_core import LabelMatrix, Options, largest_within
from ftcc_phrase.features import find_features
from ftcc_phrase.training.building import Builder
from ftcc_phrase.training.learner import Learner

LEVELS = 80
# Under a budget, more entries are worth more than finer savings.
BUDGET_LEVELS = 32
FEWEST_ENTRIES = 32
# A first guess at an entry's share of a compressed dictionary.
ENTRY_BYTES = 5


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
    learner, opening, entries = scratch["learner"], options["opening"], options["entries"]
    learned = learner.learn(rows, rows[:0] if held is None else held)
    builder = Builder(learner.features, learned.seen, learned.scales, learned.weights, labels.classes)
    chosen = json.dumps({name: round(value, 3) for name, value in learned.chosen.items()}, separators=(",", ":"))
    whole = builder.dictionary(entries, LEVELS, opening, chosen.encode())
    content = whole.to_bytes(deflate=max_bytes is not None)
    if max_bytes is None or len(content) <= max_bytes:
        return content

    def cut_to(entries: int) -> bytes:
        return builder.dictionary(entries, BUDGET_LEVELS, opening, chosen.encode()).to_bytes(deflate=True)

    most = min(len(whole.keys), entries or len(whole.keys))
    return largest_within(max_bytes, cut_to, len, max_bytes // ENTRY_BYTES, least=min(FEWEST_ENTRIES, most), most=most)
