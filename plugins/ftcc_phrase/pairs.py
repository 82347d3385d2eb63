"""Finds the pairs of neighbouring symbols that two groups of texts have.

Most pairs occur in one group only. A first pass sifts out most of those by their hashes, as a Bloom filter does, so
that the table of the second stays small.
"""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from ftcc_core import kernel, step
from ftcc_phrase.numbering import Table, number_of, table_for, with_room
from ftcc_phrase.stream import BATCH_TOKENS, Stream
from ftcc_phrase.tokens import HALF, MIX

# The filter's cells and the table's pairs are marked with the one group that has them, or with SHARED. Marks repeat
# after so many groups, so in a larger corpus one in as many pairs of just two groups is missed.
SHARED = 0xFFFF
TOKENS_A_CELL = 3


class Batch(NamedTuple):
    symbols: np.ndarray
    marks: np.ndarray
    """Of each token's group."""
    size: int


@step
def _key_and_cell(batch: Batch, at: int, cells: int) -> tuple[uint64, int64]:
    key = uint64(batch.symbols[at]) << HALF | batch.symbols[at - 1]
    return key, int64((key * MIX >> HALF) * uint64(cells) >> HALF)


@step
def _mark(marks: np.ndarray, at: int, mark: int) -> None:
    marks[at] = mark | SHARED * ((marks[at] != mark) & (marks[at] != 0))


@kernel(_nrt=False, unroll=False, pointers=True)
def _sift(batch: Batch, marks: np.ndarray, cells: int) -> None:
    for at in range(1, batch.size):
        _mark(marks, _key_and_cell(batch, at, cells)[1], batch.marks[at])


@kernel(_nrt=False, unroll=False, pointers=True)
def _join(
    batch: Batch, passed: np.ndarray, cells: int, level: tuple, table: Table, marks: np.ndarray, count: int
) -> int:
    """Puts each pair that `passed` in the place of its second part. Returns the table's new `count`."""
    lowest, end = level
    for at in range(batch.size - 1, 0, -1):
        key, cell = _key_and_cell(batch, at, cells)
        # No pair ends with the start of a text, which is 0.
        is_level = (batch.symbols[at - 1] >= lowest) & (batch.symbols[at] >= lowest) & (batch.symbols[at] != 0)
        if is_level & passed[cell >> 3] >> (cell & 7):
            number = number_of(table, key, count)
            count += number == count
            _mark(marks, number, batch.marks[at])
            batch.symbols[at] = end + number
    return count


def join_pairs(stream: Stream, groups: np.ndarray, level: range) -> np.ndarray:
    """Puts each pair of a level's symbols in the place of its second part, numbered after them. Returns their parts."""
    group_marks, lengths = (groups % (SHARED - 1) + 1).astype(np.uint16), np.diff(stream.bounds)

    def batch_of(texts: slice, symbols: np.ndarray) -> Batch:
        return Batch(symbols, group_marks[texts].repeat(lengths[texts]), len(symbols))

    cells = int(stream.bounds[-1]) // TOKENS_A_CELL + 16 * BATCH_TOKENS
    marks = np.zeros(cells, np.uint16)
    for texts, symbols in stream:
        _sift(batch_of(texts, symbols), marks, cells)
    passed = np.packbits(marks == SHARED, bitorder="little")

    marks, table, count = np.zeros(1, np.uint16), table_for(2 * BATCH_TOKENS), 1
    for texts, symbols in stream:
        table, marks = table_for(len(symbols), table, count), with_room(marks, count, len(symbols))
        count = _join(batch_of(texts, symbols), passed, cells, (level.start, level.stop), table, marks, count)
        stream.write(texts, symbols)

    parts, kept = table.keys[:count].view(np.uint32).reshape(-1, 2), np.flatnonzero(marks[:count] == SHARED)
    del table
    new = np.append(np.arange(level.stop, dtype=np.uint32), parts[:, 1])
    new[level.stop :][kept] = np.arange(level.stop, level.stop + len(kept), dtype=np.uint32)
    stream.renumber(new)
    return parts.take(kept, axis=0)
