"""Tells from unlabelled texts whether a model still fits them.

If a share ε of the texts come from elsewhere, a tail that holds t of the reference holds at most t + ε (1 - t) of them.
So each tail gives a lower bound on ε, and there is drift if one is large and beyond noise.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.data.groups import group_texts
from ftcc_core.data.inputs import as_texts
from ftcc_core.errors import DataError, ModelError
from ftcc_core.evaluation.constants import (
    FALSE_ALARMS,
    LEAST_CLASS_SHIFT,
    LEAST_FOREIGN,
    LEAST_UNSURE,
    STOCK_SLACK,
    TAIL,
)
from ftcc_core.evaluation.metrics import share_interval, wilson_interval
from ftcc_core.evaluation.phrases import TellingPhrase, telling_phrases
from ftcc_core.evaluation.sampling import is_stock, recognised, without_stock_messages
from ftcc_core.model.held_answers import QUANTILES, USUAL_LENGTHS, oddness
from ftcc_core.support.threads import core_count

# A model's quantiles are rounded.
ROUNDING = 1e-3
CANDIDATES_A_PHRASE = 3
# Novelty, oddness, confidence, length and the classes share one rate of false alarms.
TESTS = 5
CRITICAL_VALUE = NormalDist().inv_cdf(1 - FALSE_ALARMS / TESTS)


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
    odd_wording: Share
    unsure: Share
    odd_length: Share
    confidence: Share
    """The mean confidence."""
    class_shift: float
    """The share of the answers that would have to change for the usual mix of classes (total variation distance)."""
    class_shift_noise: float
    """What that is, on the mean, between two samples of one source."""
    classes: list[ClassShift]
    """The largest change first."""
    new_phrases: list[TellingPhrase]
    """Those that stand mostly in the unfamiliar texts."""
    strangest: list[StrangeText]


class _Sample(NamedTuple):
    """What a model makes of some texts. Novelty, oddness and confidence are values at `QUANTILES`."""

    size: float
    novelty: np.ndarray
    oddness: np.ndarray
    confidence: np.ndarray
    lengths: Sequence[float]
    """The shortest and the longest that are usual."""
    shares: np.ndarray


class _Measured(NamedTuple):
    """A sample's summary, and an item for each of its texts."""

    summary: _Sample
    novelty: np.ndarray
    oddness: np.ndarray
    confidence: np.ndarray
    answers: list[Any]
    units: np.ndarray
    is_stock: np.ndarray


def drift(model: Classifier, texts: Iterable[str], reference: Iterable[str] | None = None, top: int = 10) -> Drift:
    """Sets `texts` beside those that were held out in training, or beside `reference`: texts that the model fits."""
    texts = as_texts(texts)
    usual = _held_out(model) if reference is None else _given(model, as_texts(reference))
    now, novelty, odd, confidence, answers, units, stock = _measured(model, texts)
    lengths = np.array([*map(len, texts)])
    reasons = []

    def watch(what: str, marked: np.ndarray, tail: float = TAIL, least: float = LEAST_FOREIGN) -> Share:
        share = Share(float(marked.mean()), tail)
        if share.now - tail >= least * (1 - tail) and _beyond_noise(share, marked, units, usual.size):
            reasons.append(f"{share.now:.0%} of the {what}, where {tail:.0%} is usual.")
        return share

    def depth(values: np.ndarray, quantiles: np.ndarray, side: int) -> np.ndarray:
        """0 at the reference's median, and 1 where its upper or lower tail begins."""
        median, edge = np.interp([0.5, 0.5 + side * (0.5 - TAIL)], QUANTILES, quantiles)
        return side * (values - median) / (abs(edge - median) + STOCK_SLACK * stock + ROUNDING)

    strangeness = depth(novelty, usual.novelty, 1), depth(odd, usual.oddness, 1)
    unfamiliar = watch("texts are unfamiliar", strangeness[0] > 1)
    odd_wording = watch("texts have unusual words", strangeness[1] > 1)
    unsure = watch("answers have a low confidence", depth(confidence, usual.confidence, -1) > 1, least=LEAST_UNSURE)
    is_odd = (lengths < usual.lengths[0]) | (lengths > usual.lengths[1])
    odd_length = watch("texts are unusually short or long", is_odd, 2 * USUAL_LENGTHS[0])
    shift, noise, has_shifted = _class_shift(now, usual)
    if has_shifted:
        reasons.append(f"The mix of classes has moved by {shift:.0%} of the answers.")

    classes = list(map(ClassShift, model.classes_.tolist(), now.shares.tolist(), usual.shares.tolist(), strict=True))
    either = np.maximum(*strangeness)
    # If most texts are unfamiliar, the stranger half is set against the rest.
    strange = np.argsort(-either, kind="stable")[: min((either > 1).sum(), len(texts) // 2)]
    return Drift(
        drifted=bool(reasons),
        reasons=reasons,
        n=len(texts),
        unfamiliar=unfamiliar,
        odd_wording=odd_wording,
        unsure=unsure,
        odd_length=odd_length,
        confidence=Share(float(confidence.mean()), float(np.trapezoid(usual.confidence, QUANTILES))),
        class_shift=shift,
        class_shift_noise=noise,
        classes=sorted(classes, key=lambda each: -abs(each.now - each.usual)),
        new_phrases=_new_phrases(texts, strange, top),
        strangest=[StrangeText(r, texts[r], answers[r], float(confidence[r])) for r in strange[:top].tolist()],
    )


def _held_out(model: Classifier) -> _Sample:
    info = model.info()
    held_out = info["held_out"] or {}
    if not held_out.get("oddness"):
        raise ModelError(
            "The model has no record of what its held-out texts were like. Give --reference: texts that it fits "
            "and was not trained on. Or train it again."
        )
    novelty, odd, confidence = (np.array(held_out[name]) for name in ("novelty", "oddness", "confidence"))
    shares = np.array(held_out["answers"])
    if len(shares) < len(model.classes_):  # Trained on a 0/1 matrix, whose empty columns are never the answer.
        shares = np.bincount([each["label"] for each in info["classes"]], shares, len(model.classes_))
    count = held_out["texts"] + (held_out["repeats"] or {"texts": 0})["texts"]
    return _Sample(count, novelty, odd, confidence, held_out["length"], shares / shares.sum())


def _given(model: Classifier, reference: Sequence[str]) -> _Sample:
    if overlap := recognised(model, reference):
        raise DataError(
            f"The reference would make any new text look unfamiliar. {overlap} Leave it out, or give others."
        )
    return _measured(model, reference).summary


def _measured(model: Classifier, texts: Sequence[str]) -> _Measured:
    if not texts:
        raise DataError("There are no texts to look for drift in.")
    answers = model.decide(texts, int(model.multi_label_), min_confidence=0)
    signs = model.ensemble_.signs(texts, core_count(model.n_jobs))
    counts = Counter([top[0][0] for top in answers.top] if answers.top else answers.labels)
    shares = np.array([counts[label] for label in model.classes_.tolist()]) / len(texts)
    # A flood of one message is drift, though one long thread is not.
    grouping = group_texts(texts)
    units = without_stock_messages(grouping)
    independent = len(texts) ** 2 / float((np.bincount(units) ** 2).sum())
    lengths = np.quantile([*map(len, texts)], USUAL_LENGTHS).tolist()
    novelty, odd, confidence = np.quantile([signs.novelty, oddness(signs), answers.confidence], QUANTILES, axis=1).T
    sample = _Sample(independent, novelty, odd, confidence, lengths, shares)
    return _Measured(
        sample, signs.novelty, oddness(signs), answers.confidence, answers.labels, units, is_stock(grouping)
    )


def _beyond_noise(share: Share, marked: np.ndarray, units: np.ndarray, usual_size: float) -> bool:
    """Both shares are of samples, so their errors add in squares, as in Newcombe's interval for a difference."""
    low = share_interval(marked, units, CRITICAL_VALUE)[0]
    high = wilson_interval(share.usual, usual_size, CRITICAL_VALUE)[1]
    return share.now - share.usual > math.hypot(share.now - low, high - share.usual)


def _class_shift(now: _Sample, usual: _Sample) -> tuple[float, float, bool]:
    """The total variation distance, its mean by chance, and whether what lies beyond chance is large."""
    shift, variance = float(np.abs(now.shares - usual.shares).sum() / 2), 1 / now.size + 1 / usual.size
    noise = float(np.sqrt(usual.shares * (1 - usual.shares) * variance / (2 * math.pi)).sum())
    most_noise = noise + CRITICAL_VALUE * math.sqrt(variance) / 2
    return shift, noise, shift > math.hypot(most_noise, LEAST_CLASS_SHIFT)


def _new_phrases(texts: Sequence[str], strange: np.ndarray, top: int) -> list[TellingPhrase]:
    if len(strange) < 2 or top < 1:
        return []
    is_strange = np.isin(np.arange(len(texts)), strange)
    telling = telling_phrases(texts, is_strange.tolist(), CANDIDATES_A_PHRASE * top)[True]
    return [each for each in telling if each.others < each.texts][:top]
