"""Tells from unlabelled texts whether a model still fits them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ftcc_core.data.inputs import as_texts
from ftcc_core.errors import DataError, ModelError
from ftcc_core.evaluation import constants
from ftcc_core.evaluation.metrics import wilson_interval
from ftcc_core.evaluation.phrases import TellingPhrase, telling_phrases
from ftcc_core.evaluation.sampling import sampling_units
from ftcc_core.model.held_answers import QUANTILES

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier


@dataclass(frozen=True)
class Share:
    """A share of the texts, and what it is in the reference."""

    now: float
    usual: float


@dataclass(frozen=True)
class ClassShift:
    label: Any
    now: float
    usual: float


@dataclass(frozen=True)
class StrangeText:
    row: int
    text: str
    predicted: Any
    confidence: float


@dataclass(frozen=True)
class Drift:
    drifted: bool
    reasons: list[str]
    """Each sign of drift that is beyond noise, and large enough to matter."""
    n: int
    unfamiliar: Share
    unsure: Share
    confidence: Share
    """The mean confidence."""
    class_shift: float
    """The share of the answers that would have to change for the usual mix of classes (total variation distance)."""
    classes: list[ClassShift]
    """The largest change first."""
    new_phrases: list[TellingPhrase]
    """What sets the unfamiliar texts apart from the others."""
    strangest: list[StrangeText]


class _Sample(NamedTuple):
    """What a model makes of some texts. Novelty and confidence are values at `QUANTILES`."""

    count: float
    novelty: np.ndarray
    confidence: np.ndarray
    shares: np.ndarray


def drift(model: "Classifier", texts: Iterable[str], reference: Iterable[str] | None = None, top: int = 10) -> Drift:
    """Sets `texts` beside those that were held out in training, or beside `reference`: texts that the model fits."""
    texts = as_texts(texts)
    usual = _held_out(model) if reference is None else _measured(model, as_texts(reference))[0]
    now, novelty, confidence, answers = _measured(model, texts)
    unfamiliar, unfamiliar_excess = _tail(novelty, usual.novelty, QUANTILES, now.count, usual.count)
    unsure, unsure_excess = _tail(-confidence, -usual.confidence[::-1], 1 - QUANTILES[::-1], now.count, usual.count)
    shift = float(np.abs(now.shares - usual.shares).sum() / 2)
    # What two samples of the same texts differ by, on the mean.
    noise = float(np.sqrt(usual.shares * (1 - usual.shares) * (1 / now.count + 1 / usual.count) / (2 * np.pi)).sum())

    reasons = []
    if unfamiliar_excess > constants.LEAST_DRIFT:
        reasons.append(f"At least {unfamiliar_excess:.0%} of the texts are unlike those that the model knows.")
    if unsure_excess > constants.LEAST_DRIFT:
        reasons.append(f"Confidence is lower than usual on at least {unsure_excess:.0%} of the texts.")
    if shift - 2 * noise > constants.LEAST_CLASS_SHIFT:
        reasons.append(f"The mix of classes has moved by {shift:.0%} of the answers.")

    classes = list(map(ClassShift, model.classes_.tolist(), now.shares.tolist(), usual.shares.tolist()))
    strange_first = np.argsort(-novelty, kind="stable")
    # If most texts are unfamiliar, the stranger half is set against the rest.
    strange = strange_first[: round(min(unfamiliar.now, 0.5) * len(texts))]
    return Drift(
        drifted=bool(reasons),
        reasons=reasons,
        n=len(texts),
        unfamiliar=unfamiliar,
        unsure=unsure,
        confidence=Share(float(confidence.mean()), float(np.trapezoid(usual.confidence, QUANTILES))),
        class_shift=shift,
        classes=sorted(classes, key=lambda each: -abs(each.now - each.usual)),
        new_phrases=_new_phrases(texts, strange, top),
        strangest=[StrangeText(r, texts[r], answers[r], float(confidence[r])) for r in strange[:top].tolist()],
    )


def _held_out(model: "Classifier") -> _Sample:
    info = model.info()
    held_out = info["held_out"] or {}
    if not held_out.get("novelty"):
        raise ModelError(
            "The model has no record of what its held-out texts were like. Give --reference: texts that it fits "
            "and was not trained on. Or train it again."
        )
    shares = np.array(held_out.get("answers") or [each["texts"] for each in info["classes"]])
    count = held_out["texts"] + (held_out["repeats"] or {"texts": 0})["texts"]
    return _Sample(count, np.array(held_out["novelty"]), np.array(held_out["confidence"]), shares / shares.sum())


def _measured(model: "Classifier", texts: Sequence[str]) -> tuple[_Sample, np.ndarray, np.ndarray, list[Any]]:
    """With each text's novelty, confidence and answer."""
    if not texts:
        raise DataError("There are no texts to look for drift in.")
    novelty, answers = model.novelty(texts), model.decide(texts, int(model.multi_label_), min_confidence=0)
    counts = Counter([top[0][0] for top in answers.top] if answers.top else answers.labels)
    shares = np.array([counts[label] for label in model.classes_.tolist()]) / len(texts)
    independent = len(texts) ** 2 / float((np.bincount(sampling_units(model, texts)) ** 2).sum())
    sample = _Sample(independent, np.quantile(novelty, QUANTILES), np.quantile(answers.confidence, QUANTILES), shares)
    return sample, novelty, answers.confidence, answers.labels


def _tail(
    values: np.ndarray, usual: np.ndarray, levels: np.ndarray, count: float, usual_count: float
) -> tuple[Share, float]:
    """The share of `values` that are unusually high, and a lower bound on the share that come from elsewhere."""
    shares, excess = [], 0.0
    for tail in constants.TAILS:
        edge = np.interp(1 - tail, levels, usual)
        shares.append(Share(float((values > edge + 1e-3 * abs(edge)).mean()), tail))
        # Both are samples. Their errors add in squares, as in Newcombe's interval for a difference.
        low, high = wilson_interval(shares[-1].now, count)[0], wilson_interval(tail, usual_count)[1]
        excess = max(excess, (shares[-1].now - tail - np.hypot(shares[-1].now - low, high - tail)) / (1 - tail))
    return shares[0], float(excess)


def _new_phrases(texts: Sequence[str], strange: np.ndarray, top: int) -> list[TellingPhrase]:
    if len(strange) < 2 or top < 1:
        return []
    is_strange = np.isin(np.arange(len(texts)), strange)
    return telling_phrases(texts, is_strange.tolist(), top)[True]
