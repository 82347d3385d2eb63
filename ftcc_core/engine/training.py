"""Trains an ensemble from checked settings, within a size budget where there is one."""

import json
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ftcc_core.engine.corpus import Corpus
from ftcc_core.engine.ensemble import Ensemble
from ftcc_core.engine.rule import VOTING
from ftcc_core.engine.spec import MemberSpec
from ftcc_core.errors import OptionError

# Room in a size budget for the frame and header, compressed, and for thresholds that are kept later.
FRAME_BYTES, MEMBER_BYTES, CLASS_BYTES = 500, 250, 12


def parse_members(members: str | Sequence[str]) -> list[MemberSpec]:
    listed = list(members) if isinstance(members, list | tuple) else [members]
    if not listed:
        raise OptionError("An ensemble needs at least one member.")
    return [MemberSpec.parse(member) for member in listed]  # type: ignore[arg-type]


def settled_voting(voting: str | None, weights: Sequence[float] | None, members: int) -> str:
    if voting is not None and voting not in VOTING:
        raise OptionError(f"There is no voting rule {voting!r}. Choose from: {', '.join(VOTING)}.")
    if weights is None:
        return voting or "learned"
    if voting == "learned":
        raise OptionError("Learned voting fits the weights itself. Leave them out, or vote by average.")
    if np.shape(weights) != (members,):
        raise OptionError(f"The weights are {weights!r}. Give a list of {members}, one for each member.")
    if not (all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in weights) and any(weights)):
        raise OptionError(f"The weights are {weights!r}. Give numbers of 0 or more, not all 0.")
    return voting or "average"


def within_budget(
    train: Callable[[int | None], Ensemble],
    file_size: Callable[[Ensemble], int],
    most: int,
    members: int,
    corpus: Corpus,
) -> Ensemble:
    """Calls `train` with each member's share of the bytes, and with less for as long as the file is too large."""
    names: list[Any] = corpus.names
    room = (
        most - FRAME_BYTES - MEMBER_BYTES * members - CLASS_BYTES * len(names) - len(json.dumps(list(map(str, names))))
    )
    for attempt in range(4):
        share = max(room // members, 0) if attempt < 3 else 0
        ensemble = train(share)
        size = file_size(ensemble)
        if size <= most:
            return ensemble
        if share == 0:
            break
        room -= 2 * (size - most) if sum(map(len, ensemble.members[0].dictionaries)) <= share else room
    # Rounded up, since the budget is itself written in the file.
    least = (size + 150) // 100 * 100
    raise OptionError(f"No such model fits in {most:,} bytes. The least possible size is {least:,} bytes.")
