"""Everything that one labelled file tells about a model."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.errors import FtccWarning
from ftcc_core.evaluation import metrics
from ftcc_core.evaluation.marking import Marked
from ftcc_core.evaluation.metrics import ReliabilityBin, Scores, label_list
from ftcc_core.evaluation.sampling import sampling_units, training_overlap
from ftcc_core.voting.thresholds import NEVER, Cut, Shortfall, check_precision, find_thresholds


@dataclass(frozen=True)
class Mistake:
    row: int
    text: str
    label: Any
    predicted: Any
    confidence: float


@dataclass(frozen=True)
class Thresholds:
    """The lowest confidences at which new texts reach `precision` in nine draws of ten, or None where none does."""

    precision: float
    overall: Cut | None
    shortfall: Shortfall | None
    """Why there is no overall threshold."""
    classes: dict[Any, Cut | None]
    """Coverage is a share of the texts that got that answer, or any of the pooled ones."""
    class_shortfalls: dict[Any, Shortfall]
    pooled: list[Any]
    """The classes that have too few answers for a threshold each, and share one."""
    per_class: dict[Any, float]
    """What `Classifier.min_confidence` takes."""


@dataclass(frozen=True)
class Evaluation(Scores):
    accuracy_low: float
    accuracy_high: float
    """The accuracy's 95% interval."""
    ece: float
    confidence_ece: float
    """The calibration error of `confidence`, on the texts that have one of the model's classes."""
    unseen: dict[Any, int]
    """Labels that the model lacks, and their texts, which count as wrong."""
    training_data: bool
    """Whether the model was trained on many of the texts, so that every figure flatters it."""
    reliability: list[ReliabilityBin]
    confidence_reliability: list[ReliabilityBin]
    coverage: list[Cut]
    mistakes: list[Mistake]
    """The most confident first."""
    thresholds: Thresholds | None
    kept: dict[str, float] | None
    """Coverage and accuracy under the thresholds that the model keeps. No other figure applies them."""


def evaluate(
    model: Classifier,
    texts: Iterable[str],
    labels: Iterable[Any],
    precision: float | None = None,
    groups: Iterable[Any] | None = None,
) -> Evaluation:
    """Scores a model on texts that it was not trained on. With `precision`, also finds thresholds that reach it.

    For thresholds and the interval, near copies count as one text, and so do texts with the same value in `groups`.
    """
    if precision is not None:
        check_precision(precision)
    marked, known = Marked.of(model, texts, labels), set(model.classes_.tolist())
    scores = metrics.score(marked.labels, marked.predicted)
    if overlap := training_overlap(model, marked.texts, scores.accuracy):
        warnings.warn(f"{overlap} It will do worse on new ones.", FtccWarning, stacklevel=2)
    top_is_true = [top in label_list(true) for top, true in zip(marked.likeliest, marked.labels, strict=True)]
    bins = metrics.reliability(marked.probability, np.array(top_is_true))
    has_class = np.array([not known.isdisjoint(label_list(true)) for true in marked.labels])
    confidence_bins = metrics.reliability(marked.confidence[has_class], marked.credit[has_class])
    units = sampling_units(model, marked.texts, groups)
    low, high = metrics.share_interval(metrics.is_right(marked.labels, marked.predicted), units)
    return Evaluation(
        **vars(scores),
        accuracy_low=low,
        accuracy_high=high,
        ece=metrics.calibration_error(bins),
        confidence_ece=metrics.calibration_error(confidence_bins),
        unseen=dict(Counter(label for true in marked.labels for label in label_list(true) if label not in known)),
        training_data=bool(overlap),
        reliability=bins,
        confidence_reliability=confidence_bins,
        coverage=metrics.coverage_curve(marked.confidence, marked.credit),
        mistakes=_mistakes(marked),
        thresholds=None if precision is None else _thresholds(model, marked, precision, units, overlap),
        kept=marked.kept(model),
    )


def _mistakes(marked: Marked) -> list[Mistake]:
    order = np.argsort(-marked.confidence, kind="stable")
    return [
        Mistake(row, marked.texts[row], marked.labels[row], marked.predicted[row], float(marked.confidence[row]))
        for row in order[~metrics.is_right(marked.labels, marked.predicted)[order]].tolist()
    ]


def _thresholds(
    model: Classifier, marked: Marked, precision: float, units: np.ndarray, overlap: str | None
) -> Thresholds:
    names = model.classes_.tolist()
    if overlap:
        reason = f"{overlap} A threshold set on them would not hold. Use other texts, or `ftcc train --precision`."
        refusal, never = Shortfall(reason, None, None), dict.fromkeys(names, NEVER)
        return Thresholds(precision, None, refusal, dict.fromkeys(names), dict.fromkeys(names, refusal), [], never)
    answers = marked.confidence, marked.credit, marked.chosen, units
    overall, by_class = (find_thresholds(*answers, len(names), precision, each) for each in (False, True))
    ((_, cut),) = overall.outcomes
    outcomes = {names[c]: outcome for pool, outcome in by_class.outcomes for c in pool}
    return Thresholds(
        precision,
        overall=cut if isinstance(cut, Cut) else None,
        shortfall=overall.shortfall,
        classes={name: outcome if isinstance(outcome := outcomes[name], Cut) else None for name in names},
        class_shortfalls={name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Shortfall)},
        pooled=[names[c] for pool, _ in by_class.outcomes if len(pool) > 1 for c in pool],
        per_class=dict(zip(names, by_class.floors.tolist(), strict=True)),
    )
