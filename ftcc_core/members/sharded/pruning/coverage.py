"""Counts the strings of a text that each class's dictionaries lack, for less than one compression costs.

A compressor spends most where its dictionary has no match, so these counts predict its sizes. One table serves
all classes. It has a row for each hash of a string, with how many of each class's dictionaries have such a string.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy import uint64

from ftcc_core.members.sharded.constants import ROWS_A_BYTE, STRING_LENGTHS
from ftcc_core.native.codecs import Batch
from ftcc_core.native.kernels import kernel, step

FEWEST_ROWS, MOST_CELLS = 1024, 64_000_000
MOST_DICTIONARIES = 255
# Strings are hashed a block at a time, so that the cache misses of their rows overlap. A block's sums fit in 16 bits.
BLOCK = 256
MOST_REMEMBERED = 1 << 15
EVEN_BYTES = uint64(0x00FF00FF00FF00FF)
FIRST_MIX, SECOND_MIX, HALF = uint64(0x9E3779B97F4A7C15), uint64(0xD6E8FEB86659FD93), uint64(32)


class Coverage:
    """Class `c` has `counts[c]` of the dictionaries, which are in class order. It never changes."""

    def __init__(self, dictionaries: Sequence[bytes], counts: list[int], reach: int | None) -> None:
        reach = min(max(map(len, dictionaries)), reach or MOST_CELLS)
        rows = max(min(ROWS_A_BYTE * reach, MOST_CELLS // len(counts)), FEWEST_ROWS)
        cells, remaining = np.zeros(rows * len(counts) + 8, np.uint8), iter(dictionaries)
        table, self._cells, self._rows = cells[:-8].reshape(rows, -1), _eights(cells), rows
        self._counted, self._chance = np.minimum(counts, MOST_DICTIONARIES), np.empty(len(counts))
        self.log_lengths = np.empty(len(counts))
        hashes, marked = np.empty(BLOCK, np.uint32), np.empty(rows // 8 + 1, np.uint8)
        for index, count in enumerate(counts):
            own = Batch([one[-reach:] for one in list(islice(remaining, count))[:MOST_DICTIONARIES]])
            entered = _enter(_eights(own.data), own.bounds, table, index, hashes, marked)
            self._chance[index] = entered / (rows + 1) / len(own.texts)
            self.log_lengths[index] = np.log1p(own.lengths).mean()

    def misses(self, batch: Batch, texts: slice) -> np.ndarray:
        """How many of a text's distinct strings the mean dictionary of a class lacks: texts × lengths × classes."""
        bounds = batch.bounds[texts.start : texts.stop + 1]
        misses = np.empty((len(bounds) - 1, len(STRING_LENGTHS), len(self._counted)))
        scratch = np.empty(BLOCK + MOST_REMEMBERED, np.uint32), np.empty(len(self._counted) + 8, np.uint64)
        _misses(_eights(batch.data), bounds, self._cells, self._rows, self._counted, self._chance, *scratch, misses)
        return misses


def _eights(data: np.ndarray) -> np.ndarray:
    """The eight bytes from each place on, as a number."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=1)


@step
def _hash_block(eights: np.ndarray, start: int, end: int, length: int, hashes: np.ndarray) -> int:
    """Hashes up to a block of the strings between `start` and `end`, and returns their number."""
    count, spare = min(end - start - length + 1, BLOCK), uint64(64 - 8 * min(length, 8))
    for at in range(count):
        place = uint64(start + at)
        first, last = eights[place] << spare >> spare, eights[place + uint64(max(length - 8, 0))] << spare >> spare
        mixed = (first + uint64(length)) * FIRST_MIX
        hashes[at] = ((mixed ^ mixed >> HALF) + last) * SECOND_MIX >> HALF
    return count


@step
def _row_of(hashed: np.uint32, rows: int) -> uint64:
    return uint64(hashed) * uint64(rows) >> HALF


@step
def _clear(items: np.ndarray, count: int) -> None:
    for at in range(count):
        items[at] = 0


@kernel(unroll=False, _nrt=False)
def _enter(
    eights: np.ndarray, bounds: np.ndarray, table: np.ndarray, index: int, hashes: np.ndarray, marked: np.ndarray
) -> int:
    """Fills one class's column from its dictionaries, and returns the column's sum. The last two are scratch."""
    total = 0
    for dictionary in range(len(bounds) - 1):
        _clear(marked, len(marked))
        for length in STRING_LENGTHS:
            for start in range(bounds[dictionary], bounds[dictionary + 1] - length + 1, BLOCK):
                for at in range(_hash_block(eights, start, bounds[dictionary + 1], length, hashes)):
                    row = _row_of(hashes[at], len(table))
                    place, bit = row >> uint64(3), np.uint8(1 << (row & uint64(7)))
                    is_new = marked[place] & bit == 0
                    marked[place] |= bit
                    table[row, index] += is_new
                    total += is_new
    return total


@step
def _keep_new(hashes: np.ndarray, count: int, slots: int) -> int:
    """Drops the strings that the text has had before: those cost the same with any dictionary.

    `hashes` has a block of them, and then a table of `slots` earlier ones.
    """
    kept = 0
    for at in range(count):
        hashes[kept] = hashed = hashes[at]
        slot = uint64(BLOCK) + (uint64(hashed) & uint64(slots - 1))
        kept += hashes[slot] != hashed
        hashes[slot] = hashed
    return kept


@step
def _add_rows(hashes: np.ndarray, count: int, cells: np.ndarray, rows: int, classes: int, sums: np.ndarray) -> None:
    """Eight classes at a time, in the 16-bit quarters of two numbers."""
    for first in range(0, classes, 8):
        even = odd = uint64(0)
        for at in range(count):
            eight = cells[_row_of(hashes[at], rows) * uint64(classes) + uint64(first)]
            even, odd = even + (eight & EVEN_BYTES), odd + (eight >> uint64(8) & EVEN_BYTES)
        for quarter in range(4):
            sums[first + 2 * quarter] += np.uint16(even >> uint64(16 * quarter))
            sums[first + 2 * quarter + 1] += np.uint16(odd >> uint64(16 * quarter))


@kernel(_nrt=False)
def _misses(
    eights: np.ndarray,
    bounds: np.ndarray,
    cells: np.ndarray,
    rows: int,
    counted: np.ndarray,
    chance: np.ndarray,
    hashes: np.ndarray,
    sums: np.ndarray,
    misses: np.ndarray,
) -> None:
    """`chance` is the table's rate of false positives in each class. `hashes` and `sums` are scratch."""
    for text in range(len(misses)):
        end, slots = bounds[text + 1], 1
        while slots < min(4 * (end - bounds[text]), MOST_REMEMBERED):
            slots *= 2
        for which in range(len(STRING_LENGTHS)):
            length, strings = STRING_LENGTHS[which], 0
            _clear(hashes[BLOCK:], slots)
            _clear(sums, len(sums))
            for start in range(bounds[text], end - length + 1, BLOCK):
                new = _keep_new(hashes, _hash_block(eights, start, end, length, hashes), slots)
                _add_rows(hashes, new, cells, rows, len(counted), sums)
                strings += new
            for c in range(len(counted)):
                misses[text, which, c] = (strings - sums[c] / counted[c]) / (1 - chance[c])
