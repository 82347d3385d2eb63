"""Trains a dictionary for all classes together."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ftcc_core import LabelMatrix, Options, largest_within
from ftcc_phrase.features import find_features
from ftcc_phrase.survey import choose_reading
from ftcc_phrase.training.building import Builder
from ftcc_phrase.training.constants import BUDGET_LEVELS, LEVELS
from ftcc_phrase.training.learner import Learner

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
    held, opening, entries = rows[:0] if held is None else held, options["opening"], options["entries"]
    learner: Learner | None = scratch.get("learner")
    # Each trial chooses how to read from its own rows, and the last training reads as the last trial did.
    if learner is None or len(held):
        groups = np.arange(len(texts)) if groups is None else np.unique(groups, return_inverse=True)[1]
        reading = choose_reading(texts, groups, labels, rows)
        if learner is None or reading != learner.features.reading:
            features = find_features(texts, opening, groups, reading)
            scratch["learner"] = learner = Learner(features, labels, weights, options)
    learned = learner.learn(rows, held)
    builder = Builder(learner.features, learned.seen, learned.weights, labels.classes)
    chosen = json.dumps({name: round(value, 3) for name, value in learned.chosen.items()}, separators=(",", ":"))
    whole = builder.dictionary(entries, LEVELS, opening, chosen.encode())
    content = whole.to_bytes(deflate=max_bytes is not None)
    if max_bytes is None or len(content) <= max_bytes:
        return content

    def cut_to(entries: int) -> bytes:
        return builder.dictionary(entries, BUDGET_LEVELS, opening, chosen.encode()).to_bytes(deflate=True)

    most = min(len(whole.keys), entries or len(whole.keys))
    return largest_within(max_bytes, cut_to, len, max_bytes // ENTRY_BYTES, least=min(FEWEST_ENTRIES, most), most=most)
