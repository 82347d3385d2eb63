"""Scores of predictions against true labels, as plain data. It needs no model, so peers are scored the same way."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ftcc_core.voting.thresholds import Curve, Cut

CALIBRATION_BINS = 15
Z_95 = 1.96


@dataclass(frozen=True)
class ClassScore:
    label: Any
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Confusion:
    label: Any
    predicted: Any
    count: int


@dataclass(frozen=True)
class Scores:
    n: int
    accuracy: float
    """The share of texts whose label, or whole set of labels, is right."""
    macro_f1: float
    micro_f1: float
    weighted_f1: float
    text_precision: float
    """The share of a text's predicted labels that are true, averaged over texts. No prediction scores 0."""
    classes: list[ClassScore]
    """Each label that is true of some text or predicted for one."""
    confusions: list[Confusion]
    """Each pair of a missed label and a wrong one, the commonest first."""


@dataclass(frozen=True)
class ReliabilityBin:
    probability: float
    accuracy: float
    count: int


def label_list(label: Any) -> list[Any]:
    """The distinct labels of one text, whether it has none, one or several."""
    if isinstance(label, set | frozenset):
        return sorted(label, key=str)
    if isinstance(label, list | tuple | np.ndarray):
        return list(dict.fromkeys(label))
    return [] if label is None else [label]


def is_right(labels: Sequence[Any], predicted: Sequence[Any]) -> np.ndarray:
    pairs = zip(labels, predicted, strict=True)
    return np.array([set(label_list(true)) == set(label_list(said)) for true, said in pairs], bool)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def credit(labels: Sequence[Any], predicted: Sequence[Any]) -> np.ndarray:
    """For each text, the share of its predicted labels that are true. With one label a text it is 0 or 1."""
    pairs = zip(map(label_list, labels), map(label_list, predicted), strict=True)
    return np.array([_ratio(len({*true} & {*said}), len(said)) for true, said in pairs])


def score(labels: Sequence[Any], predicted: Sequence[Any]) -> Scores:
    """Each item of both is a label, a list of labels, or None."""
    rows = [(label_list(true), label_list(said)) for true, said in zip(labels, predicted, strict=True)]
    support = Counter(label for true, _ in rows for label in true)
    claims = Counter(label for _, said in rows for label in said)
    hits = Counter(label for true, said in rows for label in said if label in true)
    confused = Counter(
        (missed, wrong)
        for true, said in rows
        for missed in true
        for wrong in said
        if missed not in said and wrong not in true
    )
    classes = [
        ClassScore(
            label,
            precision=_ratio(hits[label], claims[label]),
            recall=_ratio(hits[label], support[label]),
            f1=_ratio(2 * hits[label], claims[label] + support[label]),
            support=support[label],
        )
        for label in sorted(support | claims, key=str)
    ]
    return Scores(
        n=len(rows),
        accuracy=_ratio(int(is_right(labels, predicted).sum()), len(rows)),
        macro_f1=_ratio(sum(row.f1 for row in classes), len(classes)),
        micro_f1=_ratio(2 * hits.total(), claims.total() + support.total()),
        weighted_f1=_ratio(sum(row.f1 * row.support for row in classes), support.total()),
        text_precision=_ratio(float(credit(labels, predicted).sum()), len(rows)),
        classes=classes,
        confusions=[Confusion(missed, wrong, count) for (missed, wrong), count in confused.most_common()],
    )


def reliability(probability: np.ndarray, right: np.ndarray) -> list[ReliabilityBin]:
    """Mean probability and accuracy in each of 15 bins of equal width that holds a text."""
    bins = np.clip(np.ceil(probability * CALIBRATION_BINS), 1, CALIBRATION_BINS)
    groups = [bins == number for number in np.unique(bins)]
    return [
        ReliabilityBin(float(probability[rows].mean()), float(right[rows].mean()), int(rows.sum())) for rows in groups
    ]


def calibration_error(bins: Sequence[ReliabilityBin]) -> float:
    gaps = sum(abs(row.probability - row.accuracy) * row.count for row in bins)
    return _ratio(gaps, sum(row.count for row in bins))


def coverage_curve(confidence: np.ndarray, right: np.ndarray, points: int = 20) -> list[Cut]:
    """Accuracy on the most confident texts, at evenly spaced shares of all texts."""
    curve, wanted = Curve.of(confidence, right), np.arange(1, points + 1) * len(confidence) / points
    return [curve.cut(place) for place in np.unique(np.searchsorted(curve.answers, wanted))]


def wilson_interval(share: float, count: float, z: float = Z_95) -> tuple[float, float]:
    prior = z**2 / count
    centre, radius = share + prior / 2, z * (share * (1 - share) / count + prior / (4 * count)) ** 0.5
    return max(0.0, (centre - radius) / (1 + prior)), min(1.0, (centre + radius) / (1 + prior))
