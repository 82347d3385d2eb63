"""Sets two models side by side on the same texts."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.data.groups import first_rows
from ftcc_core.data.inputs import as_labels, as_texts
from ftcc_core.errors import FtccWarning
from ftcc_core.evaluation import metrics
from ftcc_core.evaluation.marking import Marked
from ftcc_core.evaluation.metrics import Z_95, label_list, standard_error
from ftcc_core.evaluation.sampling import sampling_units, training_overlap
from ftcc_core.tables.labels import match_labels

SIGNIFICANCE = 0.05
# The exact test takes time as the square of this. Past it, the normal approximation is close.
MOST_EXACT_CHANGES = 2000

Verdict = Literal["better", "worse", "undecided"]


@dataclass(frozen=True)
class Side:
    """One model's scores."""

    accuracy: float
    macro_f1: float
    micro_f1: float
    kept: dict[str, float] | None
    """Coverage and accuracy under the thresholds that the model keeps. No other figure applies them."""
    training_data: bool


@dataclass(frozen=True)
class ClassChange:
    label: Any
    support: int
    old_f1: float
    new_f1: float
    fixed: int
    """Texts of the class that only the new model gives it."""
    broken: int
    verdict: Verdict
    """On `fixed` against `broken`, with a Bonferroni correction for the number of classes."""


@dataclass(frozen=True)
class ChangedAnswer:
    row: int
    text: str
    label: Any
    old: Any
    new: Any
    effect: Literal["broken", "fixed", "still wrong"]


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    """Of the new model, by the paired test at 5%."""
    n: int
    old: Side
    new: Side
    gain: float
    """The new accuracy less the old, with its 95% interval."""
    gain_low: float
    gain_high: float
    p_value: float
    changed: int
    fixed: int
    broken: int
    classes: list[ClassChange]
    """The greatest loss of F1 first."""
    changes: list[ChangedAnswer]
    """The broken ones first, and those by the new model's confidence."""


def compare(
    old: Classifier,
    new: Classifier,
    texts: Iterable[str],
    labels: Iterable[Any],
    groups: Iterable[Any] | None = None,
    *,
    old_texts: Iterable[str] | None = None,
) -> Comparison:
    """Scores both models on texts that neither was trained on, and tests whether they differ.

    In the test, near copies count as one text, and so do texts with the same value in `groups`. `old_texts` are the
    same rows as the old model reads them, if it takes other columns.
    """
    texts = as_texts(texts)
    labels, groups = as_labels(labels, len(texts))[0], None if groups is None else list(groups)
    before, after = Marked.of(old, texts if old_texts is None else old_texts, labels), Marked.of(new, texts, labels)
    truth, answers = after.labels, after.predicted
    earlier = match_labels(before.predicted, [*new.classes_.tolist(), *_distinct(truth)])
    old_scores, new_scores = metrics.score(truth, earlier), metrics.score(truth, answers)
    differences = metrics.is_right(truth, answers) * 1 - metrics.is_right(truth, earlier)
    units, changed = sampling_units(new, texts, groups), np.flatnonzero(~metrics.is_right(earlier, answers))
    if old_texts is not None:  # Rows are near copies only if they are so in both readings.
        units = first_rows(units * len(units) + sampling_units(old, before.texts, groups))
    gain, radius = float(differences.mean()), Z_95 * standard_error(differences, units)
    p_value = paired_test(differences, units)
    effects: dict[int, Any] = {-1: "broken", 0: "still wrong", 1: "fixed"}
    return Comparison(
        verdict=_verdict(gain, p_value),
        n=len(texts),
        old=_side("old", old, before, old_scores),
        new=_side("new", new, after, new_scores),
        gain=gain,
        gain_low=gain - radius,
        gain_high=gain + radius,
        p_value=p_value,
        changed=len(changed),
        fixed=int((differences > 0).sum()),
        broken=int((differences < 0).sum()),
        classes=_class_changes(old_scores, new_scores, [(truth[r], earlier[r], answers[r], units[r]) for r in changed]),
        changes=[
            ChangedAnswer(row, texts[row], truth[row], earlier[row], answers[row], effects[differences[row]])
            for row in changed[np.lexsort((-after.confidence[changed], differences[changed]))].tolist()
        ],
    )


def paired_test(differences: np.ndarray, units: np.ndarray) -> float:
    """The two-sided p-value of a sign-flip test on each unit's total. With one text a unit, it is McNemar's."""
    totals = np.bincount(units, differences).astype(np.int64)
    sizes, observed = np.abs(totals[totals != 0]), abs(int(totals.sum()))
    if sizes.sum() > MOST_EXACT_CHANGES:
        return min(2 * NormalDist().cdf((1 - observed) / math.hypot(*sizes.tolist())), 1.0)
    chances = np.zeros(sizes.sum() + 1)  # Of each sum of the totals that come out negative.
    chances[0] = 1
    for size in sizes:
        chances = (chances + np.roll(chances, size)) / 2
    return min(2 * float(chances[: (sizes.sum() - observed) // 2 + 1].sum()), 1.0)


def _verdict(gain: float, p_value: float) -> Verdict:
    return "undecided" if p_value >= SIGNIFICANCE else "better" if gain > 0 else "worse"


def _distinct(labels: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys(label for entry in labels for label in label_list(entry)))


def _side(name: str, model: Classifier, marked: Marked, scores: metrics.Scores) -> Side:
    if overlap := training_overlap(model, marked.texts, scores.accuracy):
        warnings.warn(f"The {name} model's figures are too good. {overlap}", FtccWarning, stacklevel=3)
    return Side(scores.accuracy, scores.macro_f1, scores.micro_f1, marked.kept(model), bool(overlap))


def _class_changes(old: metrics.Scores, new: metrics.Scores, changed: list[tuple[Any, ...]]) -> list[ClassChange]:
    """`changed` has the true labels, the old and new answers, and the sampling unit of each text that changed."""
    flips: dict[Any, list[tuple[int, int]]] = {}
    for true, before, after, unit in changed:
        for label in label_list(true):
            flips.setdefault(label, []).append(((label in label_list(after)) - (label in label_list(before)), unit))
    old_f1, present = {row.label: row.f1 for row in old.classes}, [row for row in new.classes if row.support]
    found = []
    for row in present:
        signs, units = np.array(flips.get(row.label, [(0, 0)])).T
        p_value, counts = paired_test(signs, np.unique(units, return_inverse=True)[1]), Counter(signs.tolist())
        verdict = _verdict(signs.sum(), p_value * len(present))
        found.append(ClassChange(row.label, row.support, old_f1[row.label], row.f1, counts[1], counts[-1], verdict))
    return sorted(found, key=lambda change: change.new_f1 - change.old_f1)
