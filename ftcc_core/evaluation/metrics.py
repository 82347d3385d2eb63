"""Scores of predictions against true labels, as plain data. It needs no model, so peers are scored the same way."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any

import numpy as np

from ftcc_core.data.inputs import LABEL_GROUPS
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
    if not isinstance(label, LABEL_GROUPS):
        return [] if label is None else [label]
    return sorted(label, key=str) if isinstance(label, set | frozenset) else list(dict.fromkeys(label))


class _Pairs:
    """The distinct pairs of true and predicted labels, so that each is scored once."""

    def __init__(self, labels: Sequence[Any], predicted: Sequence[Any]) -> None:
        numbers: dict[tuple[Any, Any], int] = defaultdict(count().__next__)
        keys = zip(_hashable(labels), _hashable(predicted), strict=True)
        self.places = np.fromiter(map(numbers.__getitem__, keys), np.int64)
        self.distinct = [(label_list(true), label_list(said)) for true, said in numbers]

    def is_right(self) -> np.ndarray:
        return np.array([{*true} == {*said} for true, said in self.distinct], bool)[self.places]

    def credit(self) -> np.ndarray:
        return np.array([_ratio(len({*true} & {*said}), len(said)) for true, said in self.distinct])[self.places]


def _hashable(labels: Sequence[Any]) -> Sequence[Any]:
    several = any(issubclass(kind, LABEL_GROUPS) for kind in set(map(type, labels)))
    return [tuple(label_list(label)) for label in labels] if several else labels


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def is_right(labels: Sequence[Any], predicted: Sequence[Any]) -> np.ndarray:
    return _Pairs(labels, predicted).is_right()


def credit(labels: Sequence[Any], predicted: Sequence[Any]) -> np.ndarray:
    """For each text, the share of its predicted labels that are true. With one label a text it is 0 or 1."""
    return _Pairs(labels, predicted).credit()


def score(labels: Sequence[Any], predicted: Sequence[Any]) -> Scores:
    """Each item of both is a label, a list of labels, or None."""
    pairs, texts = _Pairs(labels, predicted), len(labels)
    support, claims, hits, confused = (Counter[Any]() for _ in range(4))
    for (true, said), times in zip(pairs.distinct, np.bincount(pairs.places).tolist(), strict=True):
        missed, wrong = [label for label in true if label not in said], [label for label in said if label not in true]
        for counter, keys in ((support, true), (claims, said), (hits, {*true} & {*said})):
            counter.update(dict.fromkeys(keys, times))
        confused.update(dict.fromkeys(product(missed, wrong), times))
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
        n=texts,
        accuracy=_ratio(int(pairs.is_right().sum()), texts),
        macro_f1=_ratio(sum(row.f1 for row in classes), len(classes)),
        micro_f1=_ratio(2 * hits.total(), claims.total() + support.total()),
        weighted_f1=_ratio(sum(row.f1 * row.support for row in classes), support.total()),
        text_precision=_ratio(float(pairs.credit().sum()), texts),
        classes=classes,
        confusions=[Confusion(missed, wrong, times) for (missed, wrong), times in confused.most_common()],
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


def wilson_interval(share: float, size: float, z: float = Z_95) -> tuple[float, float]:
    prior = z**2 / size
    centre, radius = share + prior / 2, z * (share * (1 - share) / size + prior / (4 * size)) ** 0.5
    return max(0.0, (centre - radius) / (1 + prior)), min(1.0, (centre + radius) / (1 + prior))


def standard_error(values: np.ndarray, units: np.ndarray) -> float:
    """Of the mean. Values with one number in `units` are a cluster, and need not be independent."""
    return float(np.sqrt((np.bincount(units, values - values.mean()) ** 2).sum()) / len(values))


def share_interval(marked: np.ndarray, units: np.ndarray, z: float = Z_95) -> tuple[float, float]:
    """Wilson's interval for the share that is marked, at the effective size of a sample clustered in `units`."""
    share, error = float(marked.mean()), standard_error(marked * 1.0, units)
    size = min(share * (1 - share) / error**2, len(marked)) if error > 1e-9 else len(np.unique(units))
    return wilson_interval(share, size, z)
