"""What a classifier answers, and the settings that shape an answer after the model has spoken."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.errors import OptionError
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.model.top import TopClasses

Threshold = float | Mapping[Any, float] | None


class Decision(NamedTuple):
    label: Any
    """The class; a list in a multi-label model; the fallback or None where the model abstains."""
    confidence: float
    top: list[tuple[Any, float]] | None = None
    band: int | None = None


class Decisions(dict[str, Any]):
    """The fields of `Decision` as columns, a row for each text. As a dict it has those that were asked for."""

    @property
    def labels(self) -> list[Any]:
        return self["labels"]

    @property
    def confidence(self) -> np.ndarray:
        return self["confidence"]

    @property
    def top(self) -> TopClasses | None:
        return self.get("top")

    @property
    def bands(self) -> np.ndarray | None:
        return self.get("bands")


def _by_class(setting: str, values: Mapping[Any, float], names: list[Any], default: float) -> np.ndarray:
    if not isinstance(values, Mapping) or not all(isinstance(value, Real) for value in values.values()):
        raise OptionError(f"{setting} is {values!r}. Give a number for each label, as a dict.")
    if unknown := values.keys() - set(names):
        shown = ", ".join(map(repr, names[:20]))
        raise OptionError(f"{setting} names {unknown.pop()!r}, which is not a class. The classes are: {shown}.")
    return np.array([values.get(name, default) for name in names], np.float64)


def class_weights(names: list[Any], class_weight: Any, balanced: np.ndarray | None) -> np.ndarray | None:
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise OptionError(f"class_weight is {class_weight!r}. Give 'balanced', or a number for each label.")
        return balanced
    weights = _by_class("class_weight", class_weight, names, 1)
    if not ((weights > 0) & np.isfinite(weights)).all():
        raise OptionError("Each class weight must be above 0.")
    return weights


def confidence_floors(names: list[Any], min_confidence: Any) -> np.ndarray | None:
    """The confidence that each class needs, or None where any will do."""
    if min_confidence is None:
        return None
    if isinstance(min_confidence, Real):
        floors = np.full(len(names), float(min_confidence))
    else:
        floors = _by_class("min_confidence", min_confidence, names, 0)
    if not ((floors >= 0) & (floors <= 1)).all():
        raise OptionError(f"min_confidence is {min_confidence}. Give a number from 0 to 1.")
    return floors if floors.any() else None


def names_other_labels(names: list[Any], setting: Any) -> bool:
    """Whether the classes are numbers, and the setting is for strings. `cross_val_predict` renumbers labels so."""
    is_for_strings = isinstance(setting, Mapping) and any(isinstance(label, str) for label in setting)
    return is_for_strings and all(isinstance(name, Integral) for name in names)


def only_of(names: list[Any], setting: Any) -> Any:
    """A setting without its entries for classes that are gone."""
    return {name: setting[name] for name in names if name in setting} if isinstance(setting, Mapping) else setting


def band_edges(bands: Any) -> list[float] | None:
    if bands is None:
        return None
    edges: list[Any] = list(bands) if isinstance(bands, Iterable) else [None]
    if not (all(isinstance(edge, Real) and 0 <= float(edge) <= 1 for edge in edges) and edges == sorted(edges)):
        raise OptionError(f"The bands' edges are {bands!r}. Give a list of rising confidences from 0 to 1.")
    return edges


@dataclass
class Policy:
    """Turns chosen classes and their probabilities into answers."""

    ensemble: Ensemble
    offsets: np.ndarray
    floors: np.ndarray | None
    fallback: Any
    top: int
    bands: list[float] | None

    def __post_init__(self) -> None:
        if isinstance(self.fallback, Collection) and not isinstance(self.fallback, str):
            raise OptionError(f"The fallback is {self.fallback!r}. Give one label.")
        if not isinstance(self.top, Integral) or self.top < 0:
            raise OptionError(f"top is {self.top!r}. Give the number of classes to list.")

    def __call__(self, best: np.ndarray, confidence: np.ndarray, probabilities: np.ndarray) -> Decisions:
        names, rule = self.ensemble.name_array, self.ensemble.rule
        fallback = self.fallback
        if rule.multi_label:
            rows, classes = np.nonzero(rule.given(best, probabilities, self.offsets))
            flat, bounds = names[classes].tolist(), np.searchsorted(rows, np.arange(len(best) + 1)).tolist()
            labels = [flat[start:end] for start, end in pairwise(bounds)]
        else:
            labels = names[best].tolist()
        if self.floors is not None:
            for row in np.flatnonzero(confidence < self.floors[best]).tolist():
                labels[row] = [fallback] if rule.multi_label and fallback is not None else fallback
        columns = Decisions(labels=labels, confidence=confidence)
        if self.top:
            columns["top"] = TopClasses.of(names, probabilities, self.top)
        if self.bands is not None:
            columns["bands"] = np.searchsorted(self.bands, confidence, "right")
        return columns

    def as_array(self, labels: list[Any]) -> np.ndarray:
        """As `predict` gives them. The type follows the settings, never the texts."""
        ensemble = self.ensemble
        if ensemble.indicator_width:
            matrix = np.zeros((len(labels), ensemble.indicator_width), np.int64)
            for row, given in enumerate(labels):
                matrix[row, [label for label in given or () if label != self.fallback]] = 1
            return matrix
        only_classes = self.floors is None or (type(self.fallback) is type(ensemble.names[0]))
        kind = ensemble.typed_names.dtype if only_classes and not ensemble.rule.multi_label else object
        return np.fromiter(labels, kind, len(labels))


def joined(parts: list[Decisions]) -> Decisions:
    def column(name: str) -> Any:
        pieces = [part[name] for part in parts]
        if name == "top":
            return TopClasses.joined(pieces)
        return list(chain.from_iterable(pieces)) if isinstance(pieces[0], list) else np.concatenate(pieces)

    return parts[0] if len(parts) == 1 else Decisions({name: column(name) for name in parts[0]})
