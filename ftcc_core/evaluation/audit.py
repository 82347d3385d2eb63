"""Finds wrong labels in training data, by cross-validation that keeps near copies together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ftcc_core.classifier import Classifier, fit_on
from ftcc_core.data.constants import FOLDS
from ftcc_core.data.corpus import Corpus
from ftcc_core.data.folds import dealing_order
from ftcc_core.data.groups import find_groups, first_rows
from ftcc_core.data.inputs import as_corpus
from ftcc_core.errors import DataError
from ftcc_core.evaluation import constants, metrics
from ftcc_core.evaluation.sampling import without_stock_messages
from ftcc_core.model.training import MemberCache
from ftcc_core.plugin.registry import DEFAULT_MEMBER
from ftcc_core.support import progress

# Bounds the memory of probabilities: texts × classes.
CHUNK_CELLS = 1_000_000
TOO_FEW = "There are too few distinct texts, or groups, to cross-validate. Each class needs several."


@dataclass(frozen=True)
class Suspect:
    row: int
    text: str
    label: Any
    suggested: Any
    """The answer of a model that saw neither the text nor a near copy."""
    confidence: float
    label_probability: float
    """That model's probability for the label. With several labels: for the least likely presence or absence."""


@dataclass(frozen=True)
class Conflict:
    """Near copies with different labels."""

    rows: list[int]
    labels: list[Any]
    """The distinct labels, the commonest first."""
    counts: list[int]
    text: str


@dataclass(frozen=True)
class Overlap:
    """Two classes that are often taken for each other."""

    labels: list[Any]
    mistakes: int
    error: float
    """How often a text of one gets the other in place of its own, as a mean over both. A coin gives 0.5."""


@dataclass(frozen=True)
class Audit:
    n: int
    accuracy: float
    """In cross-validation, against the labels as they are."""
    disputed: int
    """How many rows have a suggestion that is not their label."""
    suspects: list[Suspect]
    """Every row, the most suspect first."""
    conflicts: list[Conflict]
    """Those with the most rows in the minority first."""
    overlaps: list[Overlap]
    """The worst first."""


def audit(
    texts: Iterable[str],
    labels: Iterable[Any],
    groups: Iterable[Any] | None = None,
    *,
    members: str | Sequence[str] = DEFAULT_MEMBER,
    n_jobs: int | None = 1,
) -> Audit:
    """Ranks the rows by how unlikely their labels are, and lists conflicting near copies and confused classes.

    Texts with the same value in `groups`, such as a thread, are held out together, as near copies are.
    """
    corpus = as_corpus(texts, labels, groups)
    copies = corpus.groups if groups is None else find_groups(corpus.texts)
    # The other rows of a stock message are the best evidence on its label, so it is spread over the folds.
    units = without_stock_messages(corpus.grouping) if groups is None else corpus.groups
    folds = dealing_order(replace(corpus, grouping=corpus.grouping._replace(groups=units))) % FOLDS
    if len(np.unique(corpus.labels.indices * FOLDS + folds[corpus.label_rows])) == len(corpus.names):
        raise DataError(TOO_FEW)
    truth = _labels_of(corpus)
    suggested, confidence, likelihood = _cross_validated(corpus, folds, Classifier(members, n_jobs=n_jobs))
    agrees, scores = metrics.is_right(truth, suggested), metrics.score(truth, suggested)
    label_keys = first_rows(corpus.label_keys)
    shared = _mean_logs(likelihood, first_rows(corpus.groups * len(truth) + label_keys))
    columns = corpus.texts, truth, suggested, confidence.tolist(), likelihood.tolist()
    in_file_order = list(map(Suspect, range(len(truth)), *columns, strict=True))
    suspects = [in_file_order[row] for row in np.lexsort((likelihood, shared, agrees)).tolist()]
    conflicts = _conflicts(copies, label_keys, corpus.texts, truth)
    return Audit(scores.n, scores.accuracy, int((~agrees).sum()), suspects, conflicts, _overlaps(scores))


def _labels_of(corpus: Corpus) -> list[Any]:
    names, ends = [corpus.names[index] for index in corpus.labels.indices.tolist()], corpus.labels.indptr.tolist()
    return [names[ends[row] : ends[row + 1]] for row in range(len(ends) - 1)] if corpus.labels.multi_label else names


def _cross_validated(corpus: Corpus, folds: np.ndarray, model: Classifier) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """For each row: the answer, its confidence, and the probability of the row's own label."""
    count = len(folds)
    suggested, confidence, likelihood = np.empty(count, object), np.empty(count), np.empty(count)
    with progress.task("Cross-validating", FOLDS) as advance:
        for fold in np.unique(folds):
            training, held = corpus.take(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
            if len(training.names) < 2:
                raise DataError(TOO_FEW)
            fit_on(model, MemberCache(training))
            for rows in np.array_split(held, len(held) * len(corpus.names) // CHUNK_CELLS + 1):
                chunk = [corpus.texts[row] for row in rows.tolist()]
                answers = model.decide(chunk)
                suggested[rows], confidence[rows] = np.fromiter(answers.labels, object), answers.confidence
                likelihood[rows] = _label_probabilities(model, chunk, corpus.truth(rows), corpus.names)
            advance(1)
    return suggested.tolist(), confidence, likelihood


def _label_probabilities(model: Classifier, texts: list[str], truth: np.ndarray, names: list[Any]) -> np.ndarray:
    known, column = model.predict_proba(texts), {name: place for place, name in enumerate(names)}
    # A class that lies wholly in this fold gets what the best class leaves over.
    probabilities = np.repeat(1 - known.max(axis=1, keepdims=True), len(names), axis=1)
    columns = [column[name] for name in model.classes_.tolist()]
    probabilities[:, columns] = known
    if not model.multi_label_:
        return probabilities[truth]
    absent = np.ones_like(probabilities)
    absent[:, columns] -= known
    return np.where(truth, probabilities, absent).min(axis=1)


def _mean_logs(likelihood: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Near copies with one label are right or wrong together, so they share their mean log-probability."""
    return np.bincount(units, np.log(likelihood + 1e-12))[units] / np.bincount(units)[units]


def _conflicts(copies: np.ndarray, label_keys: np.ndarray, texts: Sequence[str], truth: list[Any]) -> list[Conflict]:
    members: dict[int, list[int]] = {}
    in_conflict = np.flatnonzero(np.isin(copies, copies[label_keys != label_keys[copies]]))
    for row, group in zip(in_conflict.tolist(), copies[in_conflict].tolist(), strict=True):
        members.setdefault(group, []).append(row)
    found = []
    for rows in members.values():
        counts = Counter(label_keys[rows].tolist()).most_common()
        found.append(Conflict(rows, [truth[first] for first, _ in counts], [n for _, n in counts], texts[rows[0]]))
    return sorted(found, key=lambda conflict: conflict.counts[0] - len(conflict.rows))


def _overlaps(scores: metrics.Scores) -> list[Overlap]:
    hits = {row.label: row.recall * row.support for row in scores.classes}
    taken_for = Counter({(pair.label, pair.predicted): pair.count for pair in scores.confusions})
    found: dict[frozenset[Any], Overlap] = {}
    for one, other in taken_for:
        mistakes = taken_for[one, other], taken_for[other, one]
        error = sum(n / (n + hits[label]) for n, label in zip(mistakes, (one, other), strict=True) if n) / 2
        if error >= constants.OVERLAP_ERROR and sum(mistakes) >= constants.OVERLAP_MISTAKES:
            found.setdefault(frozenset((one, other)), Overlap([one, other], sum(mistakes), error))
    return sorted(found.values(), key=lambda overlap: -overlap.error * overlap.mistakes**0.5)
