"""Searches for about the largest model that fits a size limit, where only building it tells its size."""

import math
from collections.abc import Callable

MOST_TRIES = 6


def largest_within[Built](
    limit: int,
    build: Callable[[int], Built],
    size: Callable[[Built], int],
    guess: int,
    *,
    least: int = 0,
    most: float = math.inf,
    overhead: int = 0,
    tolerance: float = 0.02,
) -> Built:
    """`build(amount)` for an amount from `least` to `most`: the largest found whose `size` is within `limit`.

    Each try assumes that a size is `overhead` plus a multiple of the amount, and bisects where that overshoots. A size
    within `tolerance` of the limit ends the search. If nothing fits, the result is `build(least)`.
    """
    best, amount, overshot = None, int(min(guess, most)), False
    for _ in range(MOST_TRIES):
        if amount <= least:
            break
        found = size(built := build(amount))
        if found > limit:
            most, overshot = amount - 1, True
        else:
            best, least = built, amount
            if found >= (1 - tolerance) * limit or least >= most:
                break
        scaled = amount * ((1 - tolerance / 2) * limit - overhead) / max(found - overhead, 1)
        amount = int(min(scaled, most) if not overshot or least < scaled <= most else (least + most + 1) / 2)
    return build(least) if best is None else best
