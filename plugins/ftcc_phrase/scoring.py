"""Parses texts into a dictionary's symbols, and adds up their code lengths in every class at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ftcc_core import Phrases, kernel
from ftcc_phrase import characters
from ftcc_phrase.dictionary import BASE_STEP, ESCAPE, GRAM, SPARSE_WIDTH, START, SYMBOL_BITS, WORD, Dictionary
from ftcc_phrase.index import build_index, find
from ftcc_phrase.machine import LANES, add_scaled, load_lanes, no_lanes, store_lanes, string_at, strings
from ftcc_phrase.tokens import LAST_POSITION, ONE, ZERO, gram_keys, key_of, letter_at, step, tokenise

# An entry is a symbol with its base length above it, so that one look-up gives both.
SHIFT, SYMBOL = uint64(SYMBOL_BITS), uint64((1 << SYMBOL_BITS) - 1)
# Places in `numbers`.
CLASSES, SYMBOLS, DENSE, UNIT, SLACK, ESCAPE_ENTRY, START_ENTRY = range(7)


class Work(NamedTuple):
    """Room for one text at a time."""

    hashes: np.ndarray
    starts: np.ndarray
    places: np.ndarray
    words: np.ndarray
    """The entry of the word at each position. Position 0 is `START`, and position `t + 1` is token `t`."""
    entries: np.ndarray
    """The parse: a symbol for each position, then the n-grams of the unknown words."""
    positions: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    seen: np.ndarray
    totals: np.ndarray


@step
def _room_for(length: int, numbers: np.ndarray) -> Work:
    """Few allocations, since a single text's call pays for each. A letter makes at most two symbols, plus its word's."""
    short, long = length + 2, 3 * length + 4
    wide = np.empty(short + int(numbers[SYMBOLS]) // 64 + 1, np.uint64)
    wide[short:] = 0
    narrow, floats = np.empty(3 * short + 4 * long, np.uint32), np.empty(long + int(numbers[CLASSES]) + LANES, float32)
    first, rest = narrow[: 3 * short], narrow[3 * short :]
    return Work(
        wide[:short],
        first[:short],
        first[short : 2 * short],
        first[2 * short :],
        rest[:long],
        rest[long : 2 * long],
        rest[2 * long :],
        floats[:long],
        wide[short:],
        floats[long:],
    )


@step
def _look_up_words(index: np.ndarray, numbers: np.ndarray, tokens: int, work: Work) -> uint64:
    """Returns the number of unknown words, whose tokens it leaves in `work.rows`."""
    unknown, escape = ZERO, uint64(numbers[ESCAPE_ENTRY])
    work.words[0] = work.entries[0] = uint64(numbers[START_ENTRY])
    work.positions[0] = 0
    for token in range(tokens):
        entry = find(index, key_of(work.hashes[work.starts[token + 1]]))
        work.words[token + 1] = entry if entry else escape
        work.rows[unknown] = token
        unknown += uint64(entry == 0)
    return unknown


@step
def _look_up_pairs(index: np.ndarray, tokens: int, work: Work) -> None:
    previous = uint64(START)
    for token in range(tokens):
        word = uint64(work.words[token + 1])
        entry = find(index, previous << SHIFT | word & SYMBOL)
        work.entries[token + 1], work.positions[token + 1] = entry if entry else word, token + 1
        previous = word & SYMBOL


@step
def _look_up_grams(index: np.ndarray, unknown: uint64, count: uint64, work: Work) -> tuple[uint64, uint64]:
    """Appends the unknown words' n-grams. Returns the new count, and about how many bytes those words take."""
    listed, spelled = count, ZERO
    for token in work.rows[:unknown]:
        start, end, first = uint64(work.starts[token]), uint64(work.starts[token + ONE]), listed
        listed = gram_keys(work.hashes, start, end, work.entries, listed)
        for at in range(first, listed):
            work.positions[at] = token + ONE
        letter = letter_at(work.hashes, start, start)
        spelled += (end - start) * (ONE + uint64(letter >= 0x80) + uint64(letter >= 0x800))
    for at in range(count, listed):
        entry = find(index, uint64(work.entries[at]))
        work.entries[count], work.positions[count] = entry, work.positions[at]
        count += uint64(entry != 0)
    return count, spelled


@step
def _parse(holder: int, text: int, table: np.ndarray, indexes: tuple, numbers: np.ndarray, work: Work) -> tuple:
    tokens = tokenise(holder, text, table, work.hashes, work.starts, work.places)
    unknown = _look_up_words(indexes[0], numbers, tokens, work)
    _look_up_pairs(indexes[1], tokens, work)
    return _look_up_grams(indexes[2], unknown, uint64(tokens + 1), work)


@step
def _collect_rows(first: uint64, last: uint64, emphasis: np.ndarray, work: Work) -> tuple[uint64, uint64]:
    """Lists the rows of savings that the symbols bring, but for repeats. Returns their number and the base lengths."""
    count = base = ZERO
    for at in range(first, last):
        entry, position = uint64(work.entries[at]), uint64(work.positions[at])
        symbol, word = entry & SYMBOL, uint64(work.words[position]) & SYMBOL
        base += entry >> SHIFT
        cell, bit = symbol >> uint64(6), symbol & uint64(63)
        is_new = ~work.seen[cell] >> bit & ONE
        work.seen[cell] |= ONE << bit
        weight = float32(emphasis[min(position, uint64(LAST_POSITION))])
        work.rows[count], work.weights[count] = symbol, weight
        count += is_new
        work.rows[count], work.weights[count] = word, weight
        count += is_new & uint64(word != symbol) & uint64(word != ESCAPE)
    return count, base


@step
def _add_rows(count: uint64, dense: np.ndarray, sparse: np.ndarray, numbers: np.ndarray, work: Work) -> None:
    classes, last_dense = int(numbers[CLASSES]), uint64(numbers[DENSE] - 1)
    for first in range(0, classes, LANES):
        total = no_lanes()
        for at in range(count):
            row = uint64(work.rows[at])
            row = row if row <= last_dense else uint64(ESCAPE)
            total = add_scaled(total, load_lanes(dense, np.int64(row) * classes + first), work.weights[at])
        store_lanes(work.totals, first, total)
    if len(sparse):
        for at in range(count):
            if work.rows[at] > last_dense:
                start = (work.rows[at] - last_dense - ONE) * uint64(SPARSE_WIDTH)
                for item in sparse[start : start + uint64(SPARSE_WIDTH)]:
                    work.totals[uint64(item >> 8)] += float32(np.int8(item)) * work.weights[at]


@step
def _size(
    first: uint64, last: uint64, spelled: uint64, code: tuple, numbers: np.ndarray, work: Work, bits: np.ndarray
) -> uint64:
    """Writes the symbols' lengths in each class to `bits`, and returns how many rows they marked as seen."""
    emphasis, dense, sparse = code
    count, base = _collect_rows(first, last, emphasis, work)
    _add_rows(count, dense, sparse, numbers, work)
    shared, unit = BASE_STEP * base + numbers[SLACK] * (last - first) + 8.0 * spelled, numbers[UNIT]
    for c in range(len(bits)):
        bits[c] = shared - unit * work.totals[c]
    return count


@kernel()
def _sizes(holder: int, table: np.ndarray, indexes: tuple, code: tuple, numbers: np.ndarray, bits: np.ndarray) -> None:
    longest = 0
    for text in range(len(bits)):
        longest = max(longest, string_at(holder, text)[1])
    work = _room_for(longest, numbers)
    for text in range(len(bits)):
        count, spelled = _parse(holder, text, table, indexes, numbers, work)
        for at in range(_size(ZERO, count, spelled, code, numbers, work, bits[text])):
            work.seen[work.rows[at] >> uint64(6)] = 0


@kernel()
def _parts(holder: int, table: np.ndarray, indexes: tuple, code: tuple, numbers: np.ndarray, sized: bool) -> tuple:
    work = _room_for(string_at(holder, 0)[1], numbers)
    count, _ = _parse(holder, 0, table, indexes, numbers, work)
    bits = np.empty((np.int64(count) * sized, int(numbers[CLASSES])))
    for at in range(len(bits)):
        _size(uint64(at), uint64(at + 1), ZERO, code, numbers, work, bits[at])
    return work.entries[:count], work.positions[:count], work.places, bits


class Parse(NamedTuple):
    """A text's symbols, in the order of `Work.entries`."""

    symbols: np.ndarray
    positions: np.ndarray
    bounds: np.ndarray
    """The text of position `p`, with the space after it, runs from `bounds[p]` to `bounds[p + 1]`."""
    bits: np.ndarray


class Scorer:
    """An opened dictionary. It never changes, so threads may share it."""

    def __init__(self, dictionary: Dictionary) -> None:
        symbols, self._classes = len(dictionary.keys), dictionary.classes
        entries = np.arange(symbols, dtype=np.uint32) | dictionary.base.astype(np.uint32) << SYMBOL_BITS
        words, grams = dictionary.of_kind(WORD)[START + 1 :], dictionary.of_kind(GRAM)
        pairs, first, second = dictionary.pairs
        indexes = (
            build_index(dictionary.keys[words], entries[words]),
            build_index((first << SYMBOL_BITS | second).view(np.uint64), entries[pairs]),
            build_index(dictionary.keys[grams] & 0xFFFFFFFF, entries[grams]),
        )
        dense = np.concatenate([dictionary.dense.ravel(), np.zeros(LANES, np.int8)])
        dense[: self._classes] = 0  # ESCAPE saves nothing, and stands in for rows that are not dense.
        sparse = (dictionary.sparse_classes.astype(np.uint32) << 8 | dictionary.sparse_savings.view(np.uint8)).ravel()
        numbers = [self._classes, symbols, len(dictionary.dense), dictionary.unit, dictionary.slack, *entries[:2]]
        code = dictionary.emphasis, dense, sparse
        self._tables = characters.table(), indexes, code, np.array(numbers, np.float64)

    def sizes(self, texts: Sequence[str]) -> np.ndarray:
        """Bits, texts × classes: the symbols' lengths, and an estimate for spelling out the unknown words."""
        held, bits = strings(texts), np.empty((len(texts), self._classes))
        _sizes(id(held), *self._tables, bits)
        return bits

    def parse(self, text: str, sized: bool) -> Parse:
        held = strings([text])
        entries, positions, places, bits = _parts(id(held), *self._tables, sized)
        bounds = np.concatenate([[0], places[: positions.max() + 1]])
        return Parse((entries & SYMBOL).astype(np.int64), positions.astype(np.int64), bounds, bits)

    def phrases(self, text: str) -> Phrases:
        """A part for each token. The first part is empty: what the classes' priors add to any text."""
        parse = self.parse(text, sized=True)
        starts, bits = parse.bounds[:-1], np.zeros((len(parse.bounds) - 1, self._classes))
        np.add.at(bits, parse.positions, parse.bits)
        ends = starts + [len(text[start:end].rstrip()) for start, end in pairwise(parse.bounds.tolist())]
        ends[0] = 0
        return Phrases(starts, ends, bits)
