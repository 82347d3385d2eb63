"""Numbers keys in the order of their first use, by open addressing."""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from ftcc_core import kernel, step
from ftcc_phrase.tokens import HALF, ROLL


class Table(NamedTuple):
    """Numbers start at 1, and must stay below `room`."""

    slots: np.ndarray
    keys: np.ndarray
    """By number."""
    room: int


@step
def number_of(table: Table, key: uint64, fresh: int) -> int:
    """A new key gets the number `fresh`."""
    mask = 2 * table.room - 1
    slot = int64(key * ROLL >> HALF) & mask
    while table.slots[slot]:
        if table.keys[table.slots[slot]] == key:
            return int(table.slots[slot])
        slot = slot + 1 & mask
    table.slots[slot], table.keys[fresh] = fresh, key
    return fresh


@kernel(_nrt=False, unroll=False, pointers=True)
def _rehash(keys: np.ndarray, count: int, table: Table) -> None:
    for number in range(1, count):
        number_of(table, keys[number], number)


def table_for(more: int, old: Table | None = None, count: int = 1) -> Table:
    """With the numbers below `count` of `old`, and room for `more`. It is `old` if that will do."""
    if old is not None and count + more <= old.room:
        return old
    room = 1 << (count + more).bit_length()
    table = Table(np.zeros(2 * room, np.uint32), np.zeros(room, uint64), room)
    if old is not None:
        _rehash(old.keys, count, table)
    return table


def with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    """Pages that are never written take no memory."""
    if used + more <= len(array):
        return array
    larger = np.zeros(2 * (used + more), array.dtype)
    larger[:used] = array[:used]
    return larger
