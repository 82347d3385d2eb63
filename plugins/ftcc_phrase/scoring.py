"""The kernels that parse texts into a dictionary's symbols, and add up their code lengths in every class at once.

They get the dictionary as one array of addresses and numbers, since each array argument would add a tenth to the cost
of classifying one text. `Scorer` builds it, and keeps alive what it points to.
"""

from typing import NamedTuple

import numpy as np
from numpy import float64, int8, int32, int64, uint8, uint32, uint64

from ftcc_core import kernel, step
from ftcc_phrase.dictionary import BASE_STEP, SPARSE_WIDTH, SYMBOL_BITS
from ftcc_phrase.index import Index, find, locate, read
from ftcc_phrase.machine import (
    WHOLE_LANES,
    Pointer,
    add_scaled,
    keep_where,
    lanes_of,
    load_block,
    load_lanes,
    pointer,
    store,
)
from ftcc_phrase.tokens import (
    LAST_POSITION,
    LONG_GRAM,
    SHORT_GRAM,
    gram_key,
    most_letters,
    spell,
    tokenise,
    trace,
    word_key,
)

# Places in `tables`. An index takes three.
WORDS, PAIRS, GRAMS = 0, 3, 6
CHARACTERS, EMPHASIS, DENSE, SPARSE, BITS, CLASSES, SYMBOLS, DENSE_ROWS, ESCAPE_ENTRY, START_ENTRY = range(9, 19)
# An entry is a symbol with its base length above it, so that one look-up gives both.
SYMBOL = (1 << SYMBOL_BITS) - 1
STAMPS = 255
# A pair's key is its words' entries times these, added.
FIRST_FACTOR, SECOND_FACTOR = 0x2C1B3C6D, 0x297A2D39


class Work(NamedTuple):
    """Room for one text at a time. `START` has position 0, and token `t` position `t + 1`."""

    letters: Pointer
    starts: Pointer
    unknown: Pointer
    spelled: Pointer
    """The unknown words, with a 0 between each two."""
    owners: Pointer
    """The position that each spelled letter belongs to."""
    gram_owners: Pointer
    keys: Pointer
    entries: Pointer
    """The parse: a symbol for each position, then the unknown words' n-grams."""
    weights: Pointer
    totals: Pointer
    stamps: Pointer
    """Marks the symbols that this text has used."""


@step
def _bytes_for(room: int, tables: np.ndarray) -> int:
    return 54 * room + 4 * (tables[CLASSES] + WHOLE_LANES) + tables[SYMBOLS]


@step
def _lay_out(address: int, room: int, tables: np.ndarray) -> Work:
    """For `room` folded letters. Each starts at most one token and two n-grams."""
    return Work(
        pointer(address, uint8),
        pointer(address + room, int32),
        pointer(address + 5 * room, int32),
        pointer(address + 9 * room, uint8),
        pointer(address + 10 * room, int32),
        pointer(address + 14 * room, int32),
        pointer(address + 22 * room, uint32),
        pointer(address + 30 * room, uint32),
        pointer(address + 42 * room, int32),
        pointer(address + 54 * room, int32),
        pointer(address + 54 * room + 4 * (tables[CLASSES] + WHOLE_LANES), uint8),
    )


@step
def _index_at(tables: np.ndarray, first: int) -> Index:
    return Index(pointer(tables[first], uint32), pointer(tables[first + 1], uint32), tables[first + 2])


@step
def _look_up_words(tables: np.ndarray, tokens: int, work: Work) -> int:
    """Lists the unknown words too, and returns their number. Short loops overlap better than a long one."""
    end = int64(work.starts[0])
    for token in range(tokens):
        start, end = end, int64(work.starts[token + 1])
        work.keys[token] = word_key(work.letters, start, end)
    index, escape, unknown = _index_at(tables, WORDS), uint32(tables[ESCAPE_ENTRY]), 0
    work.entries[0] = tables[START_ENTRY]
    for token in range(tokens):
        work.entries[token + 1] = find(index, work.keys[token], escape)
    for token in range(tokens):
        work.unknown[unknown] = token
        unknown += work.entries[token + 1] == escape
    return unknown


@step
def _look_up_pairs(tables: np.ndarray, tokens: int, work: Work) -> None:
    """Puts a pair in the place of its second word."""
    for token in range(0, tokens, WHOLE_LANES):
        first = add_scaled(lanes_of(int32(0)), load_lanes(work.entries, token), FIRST_FACTOR)
        store(work.keys, token, add_scaled(first, load_lanes(work.entries, token + 1), SECOND_FACTOR))
    index, slots = _index_at(tables, PAIRS), work.weights  # Those are not set yet.
    for token in range(tokens):
        slots[token] = locate(index, work.keys[token])
    for token in range(tokens):
        work.entries[token + 1] = read(index, int64(slots[token]), work.keys[token], work.entries[token + 1])


@step
def _emphasise(tables: np.ndarray, positions: int, work: Work) -> None:
    emphasis = pointer(tables[EMPHASIS], int8)
    for position in range(0, positions, WHOLE_LANES):
        store(work.weights, position, load_lanes(emphasis, min(position, LAST_POSITION)))


@step
def _spell_unknown(unknown: int, work: Work) -> tuple[int, int]:
    """Returns how much of `work.spelled` is filled, and about how many bytes the words take as text."""
    filled = written = 0
    work.spelled[0] = 0
    for at in range(unknown):
        token = work.unknown[at]
        start, end = int64(work.starts[token]), int64(work.starts[token + 1])
        length = spell(work.letters, start, end, work.spelled, filled)
        store(work.owners, filled, lanes_of(int32(token + 1)))
        store(work.owners, filled + WHOLE_LANES, lanes_of(int32(token + 1)))
        filled += length + (length > 0)
        written += (length or 3) << (work.letters[start] > ord("z"))
    store(work.spelled, filled, keep_where(load_block(work.spelled, filled), 0))
    return filled, written


@step
def _look_up_grams(tables: np.ndarray, filled: int, count: int, work: Work) -> int:
    """One loop over all unknown words. An n-gram that runs from one into the next is in no dictionary."""
    index = _index_at(tables, GRAMS)
    for at in range(filled):
        work.keys[2 * at] = gram_key(work.spelled, at, SHORT_GRAM)
        work.keys[2 * at + 1] = gram_key(work.spelled, at, LONG_GRAM)
    for at in range(2 * filled):
        work.keys[at] = find(index, work.keys[at], uint32(0))
    first = count
    for at in range(2 * filled):
        work.entries[count], work.gram_owners[count - first] = work.keys[at], work.owners[at >> 1]
        count += work.keys[at] != 0
    for at in range(first, count):
        work.weights[at] = work.weights[work.gram_owners[at - first]]
    return count


@step
def _parse(holder: int, text: int, tables: np.ndarray, work: Work) -> tuple[int, int, int]:
    """Returns the numbers of positions and of entries, and an estimate of the bytes that spell the unknown words."""
    tokens = tokenise(holder, text, pointer(tables[CHARACTERS], uint64), work.letters, work.starts)
    filled, written = _spell_unknown(_look_up_words(tables, tokens, work), work)
    _look_up_pairs(tables, tokens, work)
    _emphasise(tables, tokens + 1, work)
    return tokens + 1, _look_up_grams(tables, filled, tokens + 1, work), written


@step
def _drop_repeats(first: int, last: int, stamp: int, work: Work) -> tuple[int, int]:
    """Leaves the symbols that are new to the text in place of the entries. Returns their end, and all base lengths."""
    end, base = first, 0
    for at in range(first, last):
        base += work.entries[at] >> SYMBOL_BITS
        symbol = work.entries[at] & SYMBOL
        work.entries[end], work.weights[end] = symbol, work.weights[at]
        end += work.stamps[symbol] != uint8(stamp)
        work.stamps[symbol] = stamp
    return end, base


@step
def _add_dense(tables: np.ndarray, first: int, end: int, work: Work) -> None:
    dense, classes = pointer(tables[DENSE], int8), tables[CLASSES]
    for column in range(0, classes, WHOLE_LANES):
        total = load_lanes(work.totals, column)
        for at in range(first, end):
            total = add_scaled(total, load_lanes(dense, work.entries[at] * classes + column), work.weights[at])
        store(work.totals, column, total)


@step
def _add_sparse(tables: np.ndarray, first: int, end: int, work: Work) -> int:
    """Adds the rare symbols' savings, and leaves only the others in the list. Returns where that ends."""
    sparse, dense_rows, kept = pointer(tables[SPARSE], uint32), tables[DENSE_ROWS], first
    for at in range(first, end):
        row, weight = work.entries[at], work.weights[at]
        if row < dense_rows:
            work.entries[kept], work.weights[kept] = row, weight
            kept += 1
        else:
            for item in range((row - dense_rows) * SPARSE_WIDTH, (row - dense_rows + 1) * SPARSE_WIDTH):
                work.totals[sparse[item] >> 8] += int8(sparse[item]) * weight
    return kept


@step
def _size(tables: np.ndarray, first: int, last: int, written: int, stamp: int, work: Work, bits: np.ndarray) -> None:
    """The lengths of some entries, in each class. It uses those entries up."""
    end, base = _drop_repeats(first, last, stamp, work)
    for column in range(0, len(bits), WHOLE_LANES):
        store(work.totals, column, lanes_of(int32(0)))
    if tables[DENSE_ROWS] < tables[SYMBOLS]:
        end = _add_sparse(tables, first, end, work)
    _add_dense(tables, first, end, work)
    unit, slack = pointer(tables[BITS], float64)[0], pointer(tables[BITS], float64)[1]
    shared = BASE_STEP * base + slack * (last - first) + 8.0 * written
    for c in range(len(bits)):
        bits[c] = shared - unit * work.totals[c]


@step
def _clear_stamps(symbols: int, work: Work) -> None:
    for symbol in range(symbols):
        work.stamps[symbol] = 0


@step
def _size_each(holder: int, tables: np.ndarray, work: Work, bits: np.ndarray) -> None:
    for text in range(len(bits)):
        if text % STAMPS == 0:
            _clear_stamps(tables[SYMBOLS], work)
        _, count, written = _parse(holder, text, tables, work)
        _size(tables, 0, count, written, text % STAMPS + 1, work, bits[text])


@kernel()
def size_texts(holder: int, tables: np.ndarray, bits: np.ndarray) -> None:
    room = most_letters(holder, len(bits), pointer(tables[CHARACTERS], uint64))
    memory = np.empty(_bytes_for(room, tables), uint8)
    _size_each(holder, tables, _lay_out(memory.ctypes.data, room, tables), bits)
    memory[0] = 0  # numba frees an array after its last use.


@kernel()
def parse_text(holder: int, tables: np.ndarray, sized: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each entry of one text: its symbol, position and place in the text; and, if asked, its lengths."""
    room = most_letters(holder, 1, pointer(tables[CHARACTERS], uint64))
    memory, places = np.empty(_bytes_for(room, tables), uint8), np.empty(room, int32)
    work = _lay_out(memory.ctypes.data, room, tables)
    positions, count, _ = _parse(holder, 0, tables, work)
    trace(holder, 0, pointer(tables[CHARACTERS], uint64), places)
    _clear_stamps(tables[SYMBOLS], work)
    parse, bits = np.empty((count, 3), int64), np.empty((count * sized, tables[CLASSES]))
    for at in range(count):
        position = at if at < positions else work.gram_owners[at - positions]
        parse[at, 0], parse[at, 1] = work.entries[at] & SYMBOL, position
        parse[at, 2] = places[work.starts[position - 1]] if position else 0
        if sized:
            _size(tables, at, at + 1, 0, 1, work, bits[at])
    memory[0] = 0
    return parse, bits
