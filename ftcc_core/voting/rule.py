"""A fitted decision rule: the numbers that turn members' sizes into probabilities and a confidence."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ftcc_core.data.lengths import text_lengths
from ftcc_core.data.seen import Seen
from ftcc_core.members.member import to_bytes
from ftcc_core.voting import combining, decision, novelty
from ftcc_core.voting.cascade import Cascade
from ftcc_core.voting.confidence import CALIBRATION_LENGTH, UNCALIBRATED, USUAL_DOUBT
from ftcc_core.voting.constants import HOPELESS
from ftcc_core.voting.scale import CEILING, ROW_LENGTH, WEIGHT

VOTING = ("average", "majority", "learned")
# Far below any real difference in score, so it only settles exact ties.
TIE_BREAK = 1e-10


@dataclass(frozen=True)
class Rule:
    """It may come from a damaged file, so it checks itself and raises `ValueError`.

    Its methods take sizes as texts × members × classes.
    """

    voting: str
    multi_label: bool
    counts: list[int]
    """The training texts of each class."""
    members: list[list[float]]
    """Each member's scale and weight: the rows that `scale` describes."""
    cascade: Cascade
    smoothing: float
    sharpness: float
    squarings: int
    rarity: list[float]
    """With several labels, a class's log-odds shift by a + b × log(its share of the labels)."""
    threshold: float
    """With several labels, the probability from which one is given."""
    may_be_empty: bool
    """Whether some training text had no label, so that an answer may have none."""
    novelty_member: int
    """The member whose sizes tell how novel a text is."""
    blank: list[float]
    """That member's sizes of the empty text."""
    profile: list[float]
    """What held-out texts are like, as `novelty` describes it."""
    calibration: list[float] | None
    """The confidence's coefficients. A format 1 model has none, and keeps its own confidence."""
    confidence_offsets: list[float]
    priors: list[float]
    """Each class's share of the held-out texts' probabilities; or 0 where that was not measured."""
    seen: Seen | None
    """The training texts, where their repeats need another confidence than new texts do."""

    def __post_init__(self) -> None:
        count, classes = len(self.members), len(self.counts)
        by_class = self.counts, self.confidence_offsets, self.priors
        numbers = [*chain(self.table.ravel(), self.settings, self.cascade, self.rarity, [self.threshold], *by_class)]
        if not (
            self.voting in VOTING
            and self.table.shape == (count, ROW_LENGTH)
            and (len(self.blank), len(self.rarity)) == (classes + bool(self.multi_label), 2)
            and len(self.confidence_offsets) == len(self.priors) == classes
            and len(self.settings) - len(self.blank) == decision.BLANK
            and (self.calibration is None or len(self.calibration) == CALIBRATION_LENGTH)
            and (self.calibration or UNCALIBRATED)[USUAL_DOUBT] >= 0
            and all(issubclass(kind, int | float) for kind in set(map(type, numbers)))
            and np.abs(numbers).max() < 1e18
            and classes >= 2
            and min(self.counts) > 0
            and self.table[:, [CEILING, WEIGHT]].min() >= 0
            and all(type(index) is int for index in (self.cascade.first, self.cascade.length, self.novelty_member))
            and self.cascade.first in range(-1, count)
            and self.cascade.gap >= 0
            and self.cascade.length in range(100)
            and self.novelty_member in range(count)
            and 0 <= self.smoothing <= 1
            and self.sharpness > 0
            and self.squarings in range(decision.MOST_SQUARINGS + 1)
            and novelty.is_sane(self.profile)
        ):
            raise ValueError("its decision rule is out of range")

    @cached_property
    def table(self) -> np.ndarray:
        return np.array(self.members, np.float64)

    @cached_property
    def settings(self) -> np.ndarray:
        flags = [bool(self.multi_label), len(self.members) == 1, self.calibration is None]
        shape = [self.smoothing, self.sharpness, self.squarings]
        calibration = self.calibration or UNCALIBRATED
        return np.array([*flags, *shape, *self.members[0], *self.profile, *calibration, *self.blank], np.float64)

    @cached_property
    def _tie_order(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes by rank, and each one's rank. Ties go to the one with more texts, then to the earlier one."""
        order = np.argsort(-np.array(self.counts), kind="stable")
        return order, np.argsort(order)

    @cached_property
    def offsets(self) -> np.ndarray:
        counts = np.array(self.counts, np.float64)
        shifts = self.rarity[0] + self.rarity[1] * np.log(counts / counts.sum()) - TIE_BREAK * self._tie_order[1]
        return np.stack([shifts, self.confidence_offsets])

    @cached_property
    def balancing_weights(self) -> np.ndarray:
        """They undo the priors. A tiny class gets more probability than its share of the texts, and so needs less."""
        counts = np.array(self.counts, np.float64)
        priors = np.maximum(counts / counts.sum(), self.priors)
        return priors.mean() / priors

    def boosted(self, class_weights: np.ndarray | None) -> np.ndarray:
        """The offsets with which each class's odds count `class_weights` times."""
        return self.offsets if class_weights is None else np.vstack([self.offsets, class_weights])

    @property
    def weights(self) -> list[float]:
        """Each member's share of the vote."""
        weights = self.table[:, WEIGHT]
        return list((weights / (weights.sum() or 1)).tolist())

    def lengths(self, texts: Sequence[str]) -> np.ndarray:
        if self.calibration is None:
            return np.fromiter(map(len, map(to_bytes, texts)), np.int64, len(texts))
        return text_lengths(texts)

    def has_seen(self, texts: Sequence[str]) -> np.ndarray:
        return np.zeros(len(texts), bool) if self.seen is None else self.seen.has(texts)

    def scores(self, sizes: np.ndarray) -> np.ndarray:
        """The members' joint log-odds, texts × classes."""
        cascade, shifts = np.array(self.cascade, np.float64), self.offsets[decision.SHIFT]
        return combining.combined(sizes, self.table, cascade, shifts, self.voting == "majority", self.multi_label)

    def decide(
        self, sizes: np.ndarray, lengths: np.ndarray, is_seen: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Chosen classes, confidences and probabilities."""
        scores = self.scores(sizes) if len(self.members) > 1 else np.empty((len(sizes), len(self.counts)))
        answers = np.empty(len(sizes), np.int64), np.empty(len(sizes)), scores
        own = np.ascontiguousarray(sizes[:, self.novelty_member])
        decision.decide_all(own, lengths, is_seen, offsets, self.settings, answers)
        return answers

    def probabilities(self, sizes: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """Only those of several labels depend on what is known of the text."""
        lengths = self.lengths(texts) if self.multi_label else np.full(len(sizes), decision.NO_LENGTH)
        return self.decide(sizes, lengths, np.zeros(len(sizes), bool), self.offsets)[2]

    def signs(self, sizes: np.ndarray, lengths: np.ndarray) -> novelty.Signs:
        return novelty.measure(sizes[:, self.novelty_member], self.blank, lengths, self.profile)

    def choose(self, sizes: np.ndarray) -> np.ndarray:
        """For one label a text, and no class weights."""
        if len(self.members) > 1:
            return self.scores(sizes).argmax(axis=1)
        (order, ranks), best = self._tie_order, np.empty(len(sizes), np.int64)
        decision.choose_all(sizes[:, 0], ranks, best)
        return order[best]

    def given(self, best: np.ndarray, probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Which labels each text gets in a multi-label model, as booleans."""
        odds = probabilities * offsets[decision.BOOST] if len(offsets) > decision.BOOST else probabilities
        given, rows = odds * (1 - self.threshold) >= (1 - probabilities) * self.threshold, np.arange(len(best))
        if not self.may_be_empty:
            given[rows, best] |= probabilities[rows, best] >= (0 if self.calibration is None else HOPELESS)
        return given

    def state(self) -> dict[str, object]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Rule:
        seen = None if state["seen"] is None else Seen(**state["seen"])
        fields: dict[str, Any] = {**state, "cascade": Cascade(*state["cascade"]), "seen": seen}
        return cls(**fields)
