"""Picks the texts that are best to label next: those that the model is unsure of, and that are unlike each other."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.data.groups import find_groups
from ftcc_core.data.inputs import as_texts
from ftcc_core.errors import OptionError
from ftcc_core.evaluation.constants import DOUBTFUL_A_PICK
from ftcc_core.model.teaching.pool import new_rows, sample_size
from ftcc_core.model.teaching.similarity import Sparse, graph_of_words, tf_idf


@dataclass(frozen=True)
class Suggestion:
    row: int
    """The text's position among those given, from 0."""
    text: str
    suggested: Any
    """The model's guess."""
    confidence: float


def suggest(model: Classifier, texts: Iterable[str], n: int = 100, labelled: Iterable[str] = ()) -> list[Suggestion]:
    """Up to `n` of the texts, the most useful first. Blank texts, copies and the `labelled` ones are left out."""
    if not isinstance(n, Integral) or n < 1:
        raise OptionError(f"n is {n!r}. Give the number of texts to suggest.")
    listed = as_texts(texts)
    rows = new_rows(listed, as_texts(labelled))[: max(n, sample_size(len(model.classes_)))].tolist()
    if not rows:
        return []
    pool = [listed[row] for row in rows]
    ranks = np.argsort(np.argsort(_margins(model, pool), kind="stable"))
    doubt = np.exp(-_skill(model) * ranks / (DOUBTFUL_A_PICK * n))
    picks = list(islice(_one_of_each_group_first(_by_coverage(graph_of_words(tf_idf(pool)), doubt), pool), n))
    answers = model.decide([pool[pick] for pick in picks], min_confidence=0)
    return [
        Suggestion(rows[pick], pool[pick], label, float(confidence))
        for pick, label, confidence in zip(picks, answers.labels, answers.confidence, strict=True)
    ]


def _skill(model: Classifier) -> float:
    """From 0 for a model no better than chance, whose doubts say nothing, to 1."""
    held_out, chance = model.ensemble_.held_out, 1 / len(model.classes_)
    if model.multi_label_ or not (held_out and held_out["texts"]):
        return 1.0
    return max((held_out["accuracy"] - chance) / (1 - chance), 0.0)


def _margins(model: Classifier, texts: list[str]) -> np.ndarray:
    """Between the best two classes. With several labels a text, between the threshold and the class nearest to it."""
    probabilities = model.predict_proba(texts)
    if model.multi_label_:
        return np.abs(probabilities - model.ensemble_.rule.threshold).min(axis=1)
    return np.ptp(np.partition(probabilities, -2, axis=1)[:, -2:], axis=1)


def _by_coverage(graph: Sparse, doubt: np.ndarray) -> Iterator[int]:
    """Lazy greedy facility location: next comes the text that is most like the doubtful texts not yet covered."""
    covered = np.zeros(len(doubt))

    def reach(text: int) -> tuple[np.ndarray, np.ndarray]:
        edges = slice(graph.bounds[text], graph.bounds[text + 1])
        near, firsts = np.unique(graph.columns[edges], return_index=True)
        return np.append(near, text), np.append(graph.values[edges][firsts], 1)

    def gain(text: int) -> float:
        near, cosines = reach(text)
        return float((doubt[near] * np.maximum(cosines - covered[near], 0)).sum() * np.sqrt(doubt[text]))

    upper_bounds = (graph.times(doubt[:, None])[:, 0] + doubt) * np.sqrt(doubt)
    queue = sorted(zip((-upper_bounds).tolist(), range(len(doubt)), strict=True))
    while queue:
        text = heapq.heappop(queue)[1]
        if (entry := (-gain(text), text)) > (queue[0] if queue else entry):
            heapq.heappush(queue, entry)
            continue
        near, cosines = reach(text)
        covered[near] = np.maximum(covered[near], cosines)
        yield text


def _one_of_each_group_first(order: Iterator[int], texts: list[str]) -> Iterator[int]:
    """A near copy of an earlier pick waits until nothing else is left."""
    groups, seen, waiting = find_groups(texts).tolist(), set(), []
    for text in order:
        if groups[text] in seen:
            waiting.append(text)
        else:
            seen.add(groups[text])
            yield text
    yield from waiting
