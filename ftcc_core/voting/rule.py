"""A fitted decision rule: the numbers that turn members' sizes into probabilities."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ftcc_core.voting import decision, familiarity
from ftcc_core.voting.cascade import Cascade

VOTING = ("average", "majority", "learned")
# Far below any real difference in score, so it only settles exact ties.
TIE_BREAK = 1e-10


@dataclass(frozen=True)
class Rule:
    """It may come from a damaged file, so it checks itself and raises `ValueError`."""

    voting: str
    multi_label: bool
    counts: list[int]
    """The training texts of each class."""
    members: list[list[float]]
    """Each member's scale and weight: the rows that `decision` describes."""
    cascade: Cascade
    novelty_member: int
    """The member whose sizes tell whether a text is familiar."""
    smoothing: float
    sharpness: float
    squarings: int
    familiar: list[float]
    """What held-out texts are like, as `familiarity` describes it."""
    blank: list[float]
    """That member's sizes of the empty text."""
    rarity: list[float]
    """With several labels, a class's log-odds shift by a + b × log(its share of the labels)."""
    threshold: float
    """With several labels, the probability from which one is given."""
    may_be_empty: bool
    """Whether some training text had no label, so that an answer may have none."""

    def __post_init__(self) -> None:
        count = len(self.members)
        numbers = [*self.table.ravel(), *self.settings, *self.rarity, *self.counts, self.threshold]
        if not (
            self.voting in VOTING
            and self.table.shape == (count, decision.WEIGHT + 1)
            and (len(self.blank), len(self.rarity)) == (len(self.counts) + bool(self.multi_label), 2)
            and all(isinstance(number, int | float) and abs(number) < 1e12 for number in numbers)
            and len(self.counts) >= 2
            and min(self.counts) > 0
            and self.table[:, decision.WEIGHT].min() >= 0
            and self.cascade.first in range(-1, count)
            and self.cascade.gap >= 0
            and self.cascade.length in range(100)
            and self.novelty_member in range(count)
            and 0 <= self.smoothing <= 1
            and self.sharpness > 0
            and self.squarings in range(decision.MOST_SQUARINGS + 1)
            and familiarity.is_sane(self.familiar)
        ):
            raise ValueError("its decision rule is out of range")

    @cached_property
    def table(self) -> np.ndarray:
        return np.array(self.members, np.float64)

    @cached_property
    def settings(self) -> np.ndarray:
        flags = [bool(self.multi_label), self.voting == "majority", self.novelty_member, self.smoothing]
        return np.array(
            [*flags, self.sharpness, self.squarings, *self.cascade, *self.familiar, *self.blank], np.float64
        )

    @cached_property
    def offsets(self) -> np.ndarray:
        """Ties go to the class with more training texts, then to the earlier one."""
        counts = np.array(self.counts, np.float64)
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        shifts = self.rarity[0] + self.rarity[1] * np.log(counts / counts.sum()) - TIE_BREAK * rank
        return np.stack([shifts, np.ones_like(shifts)])

    def boosted(self, class_weights: np.ndarray | None) -> np.ndarray:
        """The offsets with which each class's odds count `class_weights` times."""
        return self.offsets if class_weights is None else np.stack([self.offsets[decision.SHIFT], class_weights])

    @property
    def weights(self) -> list[float]:
        """Each member's share of the vote."""
        weights = self.table[:, decision.WEIGHT]
        return list((weights / (weights.sum() or 1)).tolist())

    def decide(self, sizes: np.ndarray, lengths: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
        """Chosen classes, confidences and probabilities, from sizes as texts × members × classes."""
        answers = np.empty(len(sizes), np.int64), np.empty(len(sizes)), np.empty((len(sizes), len(self.counts)))
        each = np.empty((len(self.members), len(self.counts)))
        decision.decide_all(sizes, lengths, (self.table, offsets, self.settings), each, answers)
        return answers

    def choose(self, sizes: np.ndarray) -> np.ndarray:
        best, room = np.empty(len(sizes), np.int64), np.empty((len(self.members) + 1, len(self.counts)))
        decision.choose_all(sizes, (self.table, self.offsets, self.settings), room[:-1], room[-1], best)
        return best

    def novelty(self, sizes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        _, confidence, probabilities = self.decide(sizes, lengths, self.offsets)
        return 1 - confidence / probabilities.max(axis=1)

    def probabilities(self, sizes: np.ndarray) -> np.ndarray:
        return self.decide(sizes, np.zeros(len(sizes), np.int64), self.offsets)[2]

    def given(
        self, best: np.ndarray, confidence: np.ndarray, probabilities: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        """Which labels each text gets in a multi-label model, as booleans."""
        odds = probabilities * offsets[decision.BOOST]
        given = odds * (1 - self.threshold) >= (1 - probabilities) * self.threshold
        given[np.arange(len(best)), best] |= not self.may_be_empty
        return given

    def state(self) -> dict[str, object]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Rule":
        fields: dict[str, Any] = {**state, "cascade": Cascade(*state["cascade"])}
        return cls(**fields)
