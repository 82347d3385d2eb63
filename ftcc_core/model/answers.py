"""What a classifier answers, and the settings that shape an answer after the model has spoken."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.errors import OptionError
from ftcc_core.model.ensemble import Ensemble

Threshold = float | Mapping[Any, float] | None


class Decision(NamedTuple):
    label: Any
    """The class; a list in a multi-label model; the fallback or None where the model abstains."""
    confidence: float
    top: list[tuple[Any, float]] | None = None
    band: int | None = None


class Decisions(NamedTuple):
    """The fields of `Decision` as columns, a row for each text."""

    labels: list[Any]
    confidence: np.ndarray
    top: list[list[tuple[Any, float]]] | None = None
    bands: np.ndarray | None = None


def _by_class(setting: str, values: Mapping[Any, float], names: list[Any], default: float) -> np.ndarray:
    if not isinstance(values, Mapping) or not all(isinstance(value, Real) for value in values.values()):
        raise OptionError(f"{setting} is {values!r}. Give a number for each label, as a dict.")
    if unknown := values.keys() - set(names):
        shown = ", ".join(map(repr, names[:20]))
        raise OptionError(f"{setting} names {unknown.pop()!r}, which is not a class. The classes are: {shown}.")
    return np.array([values.get(name, default) for name in names], np.float64)


def class_weights(names: list[Any], class_weight: Mapping[Any, float] | None) -> np.ndarray | None:
    if class_weight is None:
        return None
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
            labels = [names[given].tolist() for given in rule.given(best, probabilities, self.offsets)]
        else:
            labels = names[best].tolist()
        if self.floors is not None:
            for row in np.flatnonzero(confidence < self.floors[best]).tolist():
                labels[row] = [fallback] if rule.multi_label and fallback is not None else fallback
        top = None
        if self.top:
            order = np.argsort(-probabilities, axis=1, kind="stable")[:, : self.top]
            pairs = zip(names[order].tolist(), np.take_along_axis(probabilities, order, 1).tolist(), strict=True)
            top = [list(zip(classes, chances, strict=True)) for classes, chances in pairs]
        bands = None if self.bands is None else np.searchsorted(self.bands, confidence, "right")
        return Decisions(labels, confidence, top, bands)


def joined(parts: list[Decisions]) -> Decisions:
    def column(pieces: tuple[Any, ...]) -> Any:
        if isinstance(pieces[0], list):
            return [item for piece in pieces for item in piece]
        return None if pieces[0] is None else np.concatenate(pieces)

    return parts[0] if len(parts) == 1 else Decisions(*map(column, zip(*parts, strict=True)))
