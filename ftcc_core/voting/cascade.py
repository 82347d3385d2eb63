"""Lets the cheapest member go first, so that the others see only the texts and classes that it leaves in doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.members.member import Member
from ftcc_core.support.logistic import softmax
from ftcc_core.voting import combining
from ftcc_core.voting.constants import AFFORDABLE_LOSS, PRIOR_TEXTS, SHORTLISTS
from ftcc_core.voting.held_out import HeldOut


class Cascade(NamedTuple):
    first: int
    """The member that sizes every text, or -1 if all do."""
    gap: float
    """A text is in doubt if the first member has another class within this gap of its best, in log-odds."""
    length: int
    """The others size at most this many of those classes; or, if it is 0, all classes."""

    def shortlists(self, sizes: np.ndarray, table: np.ndarray) -> np.ndarray:
        """From the first member's sizes, the classes that the others must size: texts × classes."""
        listed = np.empty(sizes.shape, bool)
        combining.shortlists(np.ascontiguousarray(sizes), table[self.first], np.array(self, np.float64), listed)
        return listed


NO_CASCADE = Cascade(-1, 0.0, 0)


def fit_cascade(members: Sequence[Member], table: np.ndarray, held: HeldOut, weights: np.ndarray) -> Cascade:
    """The cheapest cascade that does about as well as the whole vote, in which every member sees everything.

    Its loss of accuracy is the one that the whole vote's probabilities expect, which is far less noisy than a count.
    """
    voters = np.flatnonzero(weights).tolist()
    first = min(voters, key=lambda m: members[m].cost(held.truth.shape[1]))
    later = [members[m] for m in voters if m != first]

    def cost(cascade: Cascade) -> float:
        listed = cascade.shortlists(held.sizes[:, first], table).sum(axis=1)
        in_doubt = listed[listed > 0]
        return len(in_doubt) * sum(member.cost(in_doubt.sum() / max(len(in_doubt), 1)) for member in later)

    def joined(scores: np.ndarray) -> np.ndarray:
        return np.einsum("m,mtc->tc", weights, scores)

    chances = softmax(joined(held.scores(table)))
    for cascade in sorted((Cascade(first, *shortlist) for shortlist in SHORTLISTS), key=cost) if later else []:
        chosen = joined(held.scores(table, cascade)).argmax(axis=1)
        losses = chances.max(axis=1) - chances[np.arange(len(chances)), chosen]
        if (held.weights * losses).sum() + PRIOR_TEXTS * np.exp(-cascade.gap) <= AFFORDABLE_LOSS * len(losses):
            return cascade
    return NO_CASCADE
