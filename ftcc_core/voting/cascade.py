"""Lets the cheapest member go first, so that the others see only the texts and classes that it leaves in doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.members.member import Member
from ftcc_core.support.gain import Gain
from ftcc_core.voting import decision
from ftcc_core.voting.held_out import HeldOut
from ftcc_core.voting.weights import Vote, fixed_vote

# The gaps and lengths to try. A length of 0 lists every class.
SHORTLISTS = [(3.5, 0), (3.5, 4), (5.0, 0), (7.0, 0)]
# A cascade may raise the Brier score by its standard error, and by at least this much.
AFFORDABLE_LOSS = 0.002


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
        decision.shortlists(np.ascontiguousarray(sizes), table[self.first], np.array(self, np.float64), listed)
        return listed


NO_CASCADE = Cascade(-1, 0.0, 0)


def fit_cascade(
    members: Sequence[Member], table: np.ndarray, held: HeldOut, counts: np.ndarray, vote: Vote
) -> tuple[Cascade, Vote]:
    """The cheapest cascade that does about as well as `vote`, in which every member sees everything."""
    voters = np.flatnonzero(vote.weights).tolist()
    first = min(voters, key=lambda m: members[m].cost(len(counts)))
    later = [members[m] for m in voters if m != first]

    def cost(cascade: Cascade) -> float:
        listed = cascade.shortlists(held.sizes[:, first], table).sum(axis=1)
        in_doubt = listed[listed > 0]
        return len(in_doubt) * sum(member.cost(in_doubt.sum() / max(len(in_doubt), 1)) for member in later)

    for cascade in sorted((Cascade(first, *shortlist) for shortlist in SHORTLISTS), key=cost) if later else []:
        trial = fixed_vote(held.scores(table, cascade), held, counts, vote.weights)
        loss = Gain.of(trial.losses - vote.losses)
        if loss.mean <= max(loss.error, AFFORDABLE_LOSS):
            return cascade, trial
    return NO_CASCADE, vote
