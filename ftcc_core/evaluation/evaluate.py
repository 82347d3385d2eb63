"""Everything that one labelled file tells about a model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ftcc_core.errors import OptionError
from ftcc_core.evaluation import metrics
from ftcc_core.evaluation.marking import Marked
from ftcc_core.evaluation.metrics import Cut, ReliabilityBin, Scores, label_list
from ftcc_core.model.answers import confidence_floors

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier

NEVER = 1.0


@dataclass(frozen=True)
class Mistake:
    row: int
    text: str
    label: Any
    predicted: Any
    confidence: float


@dataclass(frozen=True)
class Thresholds:
    """The lowest confidences at which answers reach `precision`, or None where none does."""

    precision: float
    overall: Cut | None
    classes: dict[Any, Cut | None]
    """For each class that was ever the answer. Coverage is a share of the texts that got that answer."""
    per_class: dict[Any, float]
    """What `Classifier.min_confidence` takes. A class that was never the answer has the overall threshold."""


@dataclass(frozen=True)
class Evaluation(Scores):
    ece: float
    unseen: dict[Any, int]
    """Labels that the model lacks, and their texts, which count as wrong."""
    reliability: list[ReliabilityBin]
    coverage: list[Cut]
    mistakes: list[Mistake]
    """The most confident first."""
    thresholds: Thresholds | None
    kept: dict[str, float] | None
    """Coverage and accuracy under the thresholds that the model keeps. No other figure applies them."""


def evaluate(
    model: "Classifier", texts: Iterable[str], labels: Iterable[Any], precision: float | None = None
) -> Evaluation:
    """Scores a model on texts that it was not trained on. With `precision`, also finds thresholds that reach it."""
    if precision is not None and not 0 < precision <= 1:
        raise OptionError(f"The precision is {precision}. Give a share above 0 and up to 1, such as 0.95.")
    marked = Marked.of(model, texts, labels)
    number = {name: index for index, name in enumerate(model.classes_.tolist())}
    chosen = np.array([number[label] for label in (marked.likeliest if model.multi_label_ else marked.predicted)])
    top_is_true = [top in label_list(true) for top, true in zip(marked.likeliest, marked.labels, strict=True)]
    bins = metrics.reliability(marked.probability, np.array(top_is_true))
    floors = confidence_floors(list(number), model.min_confidence)
    return Evaluation(
        **vars(metrics.score(marked.labels, marked.predicted)),
        ece=metrics.calibration_error(bins),
        unseen=dict(Counter(label for true in marked.labels for label in label_list(true) if label not in number)),
        reliability=bins,
        coverage=metrics.coverage_curve(marked.confidence, marked.credit),
        mistakes=_mistakes(marked),
        thresholds=None if precision is None else _thresholds(marked, chosen, list(number), precision),
        kept=None if floors is None else _answered(marked, marked.confidence >= floors[chosen]),
    )


def _mistakes(marked: Marked) -> list[Mistake]:
    order = np.argsort(-marked.confidence, kind="stable")
    return [
        Mistake(row, marked.texts[row], marked.labels[row], marked.predicted[row], float(marked.confidence[row]))
        for row in order[~metrics.is_right(marked.labels, marked.predicted)[order]].tolist()
    ]


def _thresholds(marked: Marked, chosen: np.ndarray, names: list[Any], precision: float) -> Thresholds:
    overall = metrics.cut_for_precision(marked.confidence, marked.credit, precision)
    classes = {
        names[c]: metrics.cut_for_precision(marked.confidence[chosen == c], marked.credit[chosen == c], precision)
        for c in np.unique(chosen)
    }
    floors = {name: cut.min_confidence if (cut := classes.get(name, overall)) else NEVER for name in names}
    return Thresholds(precision, overall, classes, floors)


def _answered(marked: Marked, answered: np.ndarray) -> dict[str, float]:
    return {
        "coverage": float(answered.mean()),
        "accuracy": float(marked.credit[answered].sum() / max(answered.sum(), 1)),
    }
