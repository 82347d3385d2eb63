"""Trains an ensemble from checked settings, within a size budget where there is one."""

import math
from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from ftcc_core.errors import OptionError
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.voting.rule import VOTING

# A first guess at the frame and the compressed header.
FRAME_BYTES, MEMBER_BYTES, CLASS_BYTES = 600, 300, 16
# Left free in a model that is cut to size, for thresholds and bands that are kept later.
SPARE_BYTES, SPARE_CLASS_BYTES = 150, 16
FULL_ENOUGH, MOST_TRIES = 0.9, 5


def parse_members(members: str | Sequence[str]) -> list[MemberSpec]:
    listed = list(members) if isinstance(members, list | tuple) else [members]
    if not listed:
        raise OptionError("An ensemble needs at least one member.")
    return [MemberSpec.parse(member) for member in listed]  # type: ignore[arg-type]


def check_voting(voting: str | None) -> None:
    if voting is not None and voting not in VOTING:
        raise OptionError(f"There is no voting rule {voting!r}. Choose from: {', '.join(VOTING)}.")


def settled_voting(voting: str | None, weights: Sequence[float] | None, members: int) -> str:
    check_voting(voting)
    if weights is None:
        return voting or "learned"
    if voting == "learned":
        raise OptionError("Learned voting fits the weights itself. Leave them out, or vote by average.")
    if np.shape(weights) != (members,):
        raise OptionError(f"The weights are {weights!r}. Give a list of {members}, one for each member.")
    if not (all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in weights) and any(weights)):
        raise OptionError(f"The weights are {weights!r}. Give numbers of 0 or more, not all 0.")
    return voting or "average"


def within_budget(train: Callable[[int | None], Ensemble], file_size: Callable[[Ensemble], int], most: int) -> Ensemble:
    """The whole model if it fits, or else about the largest that does. `train` takes each member's share of bytes.

    The file is compressed, so a share's effect on it is found by trying.
    """
    ensemble = train(None)
    if file_size(ensemble) <= most:
        return ensemble
    members, classes = len(ensemble.members), len(ensemble.names)
    aim = most - SPARE_BYTES - SPARE_CLASS_BYTES * classes
    overhead = FRAME_BYTES + MEMBER_BYTES * members + CLASS_BYTES * classes
    best, share, fitting, too_large = None, (aim - overhead) // members, 0, math.inf
    for _ in range(MOST_TRIES):
        if share <= fitting:
            break
        size = file_size(ensemble := train(share))
        if size > aim:
            too_large = share
        else:
            best, fitting = ensemble, share
            if size >= FULL_ENOUGH * aim:
                break
        share = int(share * 0.97 * (aim - overhead) / max(size - overhead, 1))
        share = share if share < too_large else int(fitting + too_large) // 2
    best = best or train(0)
    if (size := file_size(best)) > most:
        least = (size + 150) // 100 * 100  # Rounded up, since the budget is itself written in the file.
        raise OptionError(f"No such model fits in {most:,} bytes. The least possible size is {least:,} bytes.")
    return best
