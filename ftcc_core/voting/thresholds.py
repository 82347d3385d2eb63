"""Confidence thresholds at which new texts reach a precision in nine draws of ten.

A threshold passes if a one-sided binomial test puts its precision above the target, and the lowest that passes is
kept. The test's level is corrected for trying every threshold, and near copies count as one answer.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from ftcc_core.data.groups import count_earlier
from ftcc_core.errors import OptionError
from ftcc_core.support.wording import counted
from ftcc_core.voting.constants import OWN_THRESHOLD

RISK = 0.1
NEVER = 1.0
"""The threshold of a class that cannot reach the precision. No confidence is this high."""
# The number of texts needed is extrapolated from at least this many answers, and by at most this factor.
FEWEST_TO_EXTRAPOLATE, MOST_GROWTH = 10, 1000


@dataclass(frozen=True)
class Cut:
    """What comes of answering only at or above a confidence."""

    min_confidence: float
    coverage: float
    accuracy: float
    """With several labels a text: the share of predicted labels that are true, averaged over the answered texts."""
    count: int


@dataclass(frozen=True)
class Shortfall:
    """Why no threshold reaches the precision."""

    reason: str
    texts_needed: int | None
    """About how many texts like these it would take. None where more would not help."""
    reachable: float | None
    """The highest precision, in hundredths, that these texts do support."""


@dataclass(frozen=True)
class Promise:
    """Classes are numbers here."""

    floors: np.ndarray
    """The confidence that each class needs. They are all equal, unless thresholds were asked for per class."""
    outcomes: list[tuple[list[int], Cut | Shortfall]]
    """Each set of classes that shares a threshold, and what was found for it."""
    shortfall: Shortfall | None
    """Set if no class has a threshold, so that the model would never answer."""


class Curve(NamedTuple):
    """Running totals at each distinct confidence, the highest first: no threshold can separate texts that tie."""

    confidence: np.ndarray
    answers: np.ndarray
    accuracy: np.ndarray
    independent: np.ndarray
    """Kish's effective sample size, taking the answers of one group to be right or wrong together."""

    @classmethod
    def of(cls, confidence: np.ndarray, credit: np.ndarray, groups: np.ndarray | None = None) -> Self:
        order = np.argsort(-confidence, kind="stable")
        ends = np.flatnonzero(np.diff(confidence[order], append=-np.inf))
        earlier = np.zeros(len(order)) if groups is None else count_earlier(groups[order])
        answers, squared_sizes = ends + 1, np.cumsum(2.0 * earlier + 1)[ends]
        hits = np.cumsum(credit[order], dtype=np.float64)[ends]
        return cls(confidence[order][ends], answers, hits / answers, answers**2 / squared_sizes)

    def cut(self, place: int) -> Cut:
        count = int(self.answers[place])
        return Cut(float(self.confidence[place]), count / int(self.answers[-1]), float(self.accuracy[place]), count)


def check_precision(precision: float) -> None:
    if not isinstance(precision, int | float | np.floating) or not 0 < precision <= 1:
        raise OptionError(f"The precision is {precision!r}. Give a share between 0 and 1, such as 0.95.")


def fewest_answers(precision: float) -> float:
    """How many answers in a row must be right for `precision` to pass a single test."""
    return math.log(RISK) / math.log(precision) if precision < 1 else math.inf


def _critical_value(answers: float, precision: float) -> float:
    """The z-score that the best of all thresholds passes by luck with chance `RISK` (Miller and Siegmund)."""
    normal, looks = NormalDist(), math.log(max(answers / fewest_answers(precision), 1))
    z = normal.inv_cdf(1 - RISK)
    while normal.cdf(-z) + z * normal.pdf(z) * looks / 2 > RISK + 1e-9:
        z += 0.02
    return z


def _passes(independent: np.ndarray, accuracy: np.ndarray, precision: float) -> np.ndarray:
    """The binomial test, by the signed root of the deviance with a continuity correction, which takes any count."""
    if precision == 1:
        return np.zeros(len(accuracy), bool)
    right = np.clip((independent * accuracy - 1 / 3) / (independent + 1 / 3), 1e-12, None)
    divergence = right * np.log(right / precision) + (1 - right) * np.log((1 - right) / (1 - precision))
    return (right > precision) & (2 * independent * divergence >= _critical_value(independent.max(), precision) ** 2)


def _outcome(curve: Curve, precision: float, texts: int) -> Cut | Shortfall:
    passing = np.flatnonzero(_passes(curve.independent, curve.accuracy, precision))
    return curve.cut(passing[-1]) if len(passing) else _shortfall(curve, precision, texts)


def _shortfall(curve: Curve, precision: float, texts: int) -> Shortfall:
    lower = (hundredths / 100 for hundredths in range(math.ceil(100 * precision) - 1, 0, -1))
    reachable = next((less for less in lower if _passes(curve.independent, curve.accuracy, less).any()), None)
    enough = np.flatnonzero(curve.independent >= min(FEWEST_TO_EXTRAPOLATE, curve.independent.max()))
    instead = f" These texts support {reachable:g}." if reachable else ""
    if precision == 1:
        return Shortfall(f"No number of texts can show that every answer will be right.{instead}", None, reachable)
    for growth in np.geomspace(1.1, MOST_GROWTH, 60):
        passing = enough[_passes(growth * curve.independent[enough], curve.accuracy[enough], precision)]
        if len(passing):
            cut, independent = curve.cut(passing[-1]), round(curve.independent[passing[-1]])
            needed = max(int(float(f"{growth * texts:.2g}")), texts + 1)
            copies = f", which as near copies count as {independent:,}" if independent < 0.9 * cut.count else ""
            reason = (
                f"The precision is {cut.accuracy:.3f} on the most confident {counted(cut.count, 'answer')}{copies}: "
                f"too few to promise {precision:g}. It would take about {needed:,} texts like these {texts:,}."
            )
            return Shortfall(reason + instead, needed, reachable)
    reason = f"Even the most confident answers have a precision of only {curve.accuracy[enough].max():.3f}"
    if curve.independent.max() >= fewest_answers(precision):
        return Shortfall(f"{reason}, so more texts would not help.{instead}", None, reachable)
    needed = math.ceil(texts * (fewest_answers(precision) + 1) / curve.independent.max())
    return Shortfall(f"{reason}, and too few to judge by. It would take at least {needed:,} texts.", needed, reachable)


def _pools(chosen: np.ndarray, groups: np.ndarray, classes: int, precision: float) -> list[list[int]]:
    """Each large class alone, and the others together. Only counts decide, so that the tests stay valid."""
    sizes = np.bincount(np.unique(np.stack([chosen, groups]), axis=1)[0], minlength=classes)
    order, enough = np.argsort(sizes, kind="stable"), OWN_THRESHOLD * fewest_answers(precision)
    # The pool takes in the next smallest class until it is large enough itself.
    pooled = max((sizes < enough).sum(), np.searchsorted(np.cumsum(sizes[order]), enough) + 1)
    return sorted([sorted(order[:pooled].tolist()), *([c] for c in order[pooled:].tolist())])


def find_thresholds(
    confidence: np.ndarray,
    credit: np.ndarray,
    chosen: np.ndarray,
    groups: np.ndarray,
    classes: int,
    precision: float,
    per_class: bool = False,
) -> Promise:
    """From answers to texts that the model was not trained on, with an item for each in every array.

    `credit` is how right an answer is, from 0 to 1, and `chosen` is its class. Answers with one number in `groups`
    are near copies. With `per_class`, the promise holds for each large class, and for the small ones together.
    """
    check_precision(precision)
    floors = np.full(classes, NEVER)
    if not len(confidence):
        nothing = Shortfall("There are no held-out texts to find a threshold on.", None, None)
        return Promise(floors, [(list(range(classes)), nothing)], nothing)
    outcomes = []
    for pool in _pools(chosen, groups, classes, precision) if per_class else [list(range(classes))]:
        rows = np.isin(chosen, pool)
        outcome = _outcome(Curve.of(confidence[rows], credit[rows], groups[rows]), precision, len(confidence))
        floors[pool] = outcome.min_confidence if isinstance(outcome, Cut) else NEVER
        outcomes.append((pool, outcome))
    shortfalls = [outcome for _, outcome in outcomes if isinstance(outcome, Shortfall)]
    nearest = min(shortfalls, key=lambda each: each.texts_needed or math.inf, default=None)
    return Promise(floors, outcomes, nearest if len(shortfalls) == len(outcomes) else None)
