"""Trains a dictionary for all classes together."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ftcc_core import LabelMatrix, Options
from ftcc_phrase.building import Builder
from ftcc_phrase.features import find_features
from ftcc_phrase.training.scales import trust, weigh
from ftcc_phrase.training.solver import Duals, solve

LEVELS = 80
# Under a budget, more entries are worth more than finer savings or readable words.
BUDGET_LEVELS = 32
FEWEST_ENTRIES = 32
# Options hold as given at this many texts a class, and follow the data by these powers. With more texts, pairs have
# enough examples to be trusted, and words need less help from their letters.
USUAL_CLASS, MOST_PLENTY, PAIRS_POWER, GRAMS_POWER = 300, 30, 0.12, -0.08
# Below this many texts a class, texts are scarce: they need more passes, and what little they show must be believed.
SCARCE_CLASS, MOST_SCARCITY = 75, 4
# Past this many texts, each pass teaches so much that fewer are needed.
MANY_TEXTS = 100_000
# Up to this many classes, the weights settle in fewer passes.
FEW_CLASSES = 16


def train(
    texts: Sequence[str],
    labels: LabelMatrix,
    rows: np.ndarray,
    max_bytes: int | None,
    options: Options,
    scratch: dict[str, Any],
) -> bytes:
    if "features" not in scratch:
        scratch["features"] = find_features(texts, options["opening"])
    features, is_final = scratch["features"], len(rows) == len(texts)
    scarcity = min(max(math.sqrt(SCARCE_CLASS * labels.classes / len(rows)), 1), MOST_SCARCITY)
    options, visited, unseen = _for_size(options, len(rows) / labels.classes), rows, None
    if is_final and "duals" in scratch:  # It goes on from the last trial.
        unseen = 1 - len(scratch["trained"]) / len(rows)
        if len(rows) > MANY_TEXTS:  # Among so many, the texts that needed no pull add nothing.
            is_settled = np.isin(rows, scratch["trained"]) & (scratch["duals"].counts == 0)
            visited = rows[~is_settled]
    else:  # A trial starts afresh, or its held-out texts would leak in.
        scratch["duals"], scratch["trained"] = Duals.at_rest(labels), rows
    passes = _passes(options["passes"], len(rows), labels.classes, scarcity, unseen)
    seen, scales, weights = weigh(features, labels, rows, options, scarcity)
    trusted = scales * np.sqrt(trust(seen))
    solve(features.bags, labels, visited, trusted, options["cost"], passes, scratch["duals"], weights)

    builder, opening = Builder(features, seen, scales, weights, labels.classes), options["opening"]
    spelled_from = texts if is_final or max_bytes is not None else None
    whole = builder.dictionary(options["entries"], LEVELS, opening, spelled_from)
    content = whole.to_bytes(deflate=max_bytes is not None)
    if max_bytes is None or len(content) <= max_bytes:
        return content
    most = min(len(whole.keys), options["entries"] or len(whole.keys))
    return _fitted(
        lambda entries: builder.dictionary(entries, BUDGET_LEVELS, opening, None).to_bytes(True), most, max_bytes
    )


def _for_size(options: Options, texts_a_class: float) -> Options:
    plenty = min(texts_a_class / USUAL_CLASS, MOST_PLENTY)
    return {
        **options,
        "pairs": options["pairs"] * plenty**PAIRS_POWER,
        "grams": options["grams"] * max(plenty, SCARCE_CLASS / USUAL_CLASS) ** GRAMS_POWER,
    }


def _passes(usual: int, texts: int, classes: int, scarcity: float, unseen: float | None) -> int:
    """A solver that has a start, from all but the share `unseen` of the texts, runs only as long as those need."""
    afresh = max(round(usual * min(math.sqrt(MANY_TEXTS / texts), scarcity)), 1)
    if unseen is None:
        return afresh
    return math.ceil(afresh * min(0.5 if classes <= FEW_CLASSES else 1, 4 * unseen))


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
