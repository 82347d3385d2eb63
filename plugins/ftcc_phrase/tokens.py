"""Cuts texts into tokens, and hashes words, their n-grams of letters and their shapes.

A text is first folded into bytes by a table of `characters`. A token is then a run of letters and digits, or one other
byte that is no space, with any tail bytes after it. Saved dictionaries depend on every constant here.
"""

import numpy as np
from numpy import int64, uint8, uint64

from ftcc_core import pointer, step
from ftcc_phrase import characters
from ftcc_phrase.characters import (
    CAPITAL,
    DOT_ABOVE,
    LAST_TAIL,
    LENGTH_SHIFT,
    MARK_SHIFT,
    MOST_BYTES,
    NOT_ASCII,
    PADDED,
)
from ftcc_phrase.constants import FADE
from ftcc_phrase.machine import (
    BLOCK,
    WHOLE_LANES,
    Pointer,
    add_where,
    append_places,
    between,
    copy_bytes,
    count_bits,
    keep_where,
    load_block,
    load_characters,
    load_eight,
    lowest_bit,
    store,
    store_eight,
    zero_block,
)
from ftcc_phrase.reading import CASED, CHARACTERS, LEADING, MARKS_IN_LETTERS, MOST_SPELLED, WORD_LENGTHS
from ftcc_phrase.scratch import Work

ZERO, ONE, HALF = uint64(0), uint64(1), uint64(32)
ROLL, MIX = uint64(0x9E3779B97F4A7C15), uint64(0xD6E8FEB86659FD93)
# The first token of every text. No character folds to this byte.
TEXT_START = ord(" ")
EMPHASIS_UNIT, LAST_POSITION = 4, 1023
# A text of up to this many characters is given room for the worst case; a longer one is measured.
COUNTED_FROM = 200_000
# A code's shapes are its first 1 to this many characters.
MOST_LEADING = 6
# Set in the top byte of a shape, so that it differs from an n-gram.
LEADING_TAG, CASE_TAG, LENGTH_TAG = (uint64(tag << 56) for tag in (1, 2, 3))

_FIRST_BYTES = np.tri(17, 16, -1, np.uint8).ravel() * uint8(255)
_row_of = step(characters.row_of)

String = tuple[int, int, int]
"""An address, a length and a character's width, from `string_at`."""


def emphasis_by_position(opening: float) -> np.ndarray:
    return np.rint(EMPHASIS_UNIT * (1 + opening / (1 + np.arange(LAST_POSITION + 1) / FADE))).astype(np.uint8)


@step
def _entry_at(text: Pointer, place: int, width: int) -> int64:
    """Where the table has the entries of a character."""
    code = int64(load_eight(text, place * width)) & (1 << 8 * width) - 1
    return 2 * (code if code < characters.CODE_POINTS else _row_of(code))


@step
def _length_of(entry: uint64) -> int64:
    return int64(entry) >> LENGTH_SHIFT & PADDED - 1


@step
def room_for(string: String, reading: Pointer) -> int:
    """At least the text's number of characters and of folded letters, with its start."""
    address, length, width = string
    if length <= COUNTED_FROM:
        return 1 + MOST_BYTES * length
    table, room = pointer(reading[CHARACTERS], uint64), 1 + MOST_BYTES * 8
    for place in range(length - 8):  # A character is read as eight bytes.
        room += _length_of(table[_entry_at(pointer(address, uint8), place, width)]) or 1
    return room


@step
def _add_mark(mark: int, at: int, reading: Pointer, work: Work) -> None:
    """Adding marks up makes NFC and NFD agree, whatever their order, with no pass to normalise the text."""
    if reading[MARKS_IN_LETTERS]:
        work.letters[at] = NOT_ASCII | work.letters[at] + mark
    elif mark != DOT_ABOVE or work.letters[at] != ord("i"):  # The dot of İ is part of the letter.
        work.details[at] += mark


@step
def _put(entry: uint64, detail: uint64, work: Work, written: int) -> int:
    store_eight(work.letters, written, entry)
    store_eight(work.details, written, detail)
    return written + _length_of(entry)


@step
def _fold_four(text: Pointer, read: int, width: int, table: Pointer, work: Work, written: int) -> int:
    """Returns the new end, or 0 if there is a mark among the four characters.

    Loads come first, since one after a store may wait for that one's address.
    """
    i, j = _entry_at(text, read, width), _entry_at(text, read + 1, width)
    k, m = _entry_at(text, read + 2, width), _entry_at(text, read + 3, width)
    a, b, c, d = table[i], table[j], table[k], table[m]
    details = table[i + 1], table[j + 1], table[k + 1], table[m + 1]
    if (a | b | c | d) >> MARK_SHIFT:
        return 0
    written = _put(b, details[1], work, _put(a, details[0], work, written))
    return _put(d, details[3], work, _put(c, details[2], work, written))


@step
def fold(string: String, reading: Pointer, work: Work, first: int) -> int:
    """Writes `TEXT_START` at `letters[first]`, then the folded text. Returns its end."""
    (address, length, width), table = string, pointer(reading[CHARACTERS], uint64)
    text, letters, details = work.characters, work.letters, work.details
    copy_bytes(text, address, length * width)
    read, written, last = 0, first + 1, ZERO
    while read < length:
        # ASCII goes a block at a time.
        block, size = load_characters(text, read, width), min(length - read, BLOCK)
        capitals, others = between(block, ord("A"), ord("Z")), between(block, NOT_ASCII, 255) & (1 << size) - 1
        store(letters, written, keep_where(add_where(block, capitals, 32), between(block, ord("!"), 255)))
        store(details, written, add_where(zero_block(), capitals, CAPITAL))
        if not others:
            read, written, last = read + size, written + size, ZERO
            continue
        plain = lowest_bit(others)
        stop = read + (size if count_bits(others) > 2 else plain + 1)
        read, written, last = read + plain, written + plain, ZERO if plain else last
        while read + 4 <= stop and not reading[MARKS_IN_LETTERS]:  # Those would need the last entry.
            end = _fold_four(text, read, width, table, work, written)
            if not end:
                break
            read, written = read + 4, end
        while read < stop:
            at = _entry_at(text, read, width)
            entry, detail = table[at], table[at + 1]
            mark = int64(entry) >> MARK_SHIFT & 255
            if mark:
                _add_mark(mark, written - 1 - (int64(last) >> LENGTH_SHIFT & PADDED != 0), reading, work)
            read, written = read + 1, _put(entry, detail, work, written)
            last = entry if _length_of(entry) else last
    letters[first] = TEXT_START
    store(letters, written, zero_block())
    return written


@step
def _letter_mask(block: Pointer) -> int:
    cased = between(block, ord("a"), ord("z")) | between(block, ord("A"), ord("Z"))
    return cased | between(block, ord("0"), ord("9")) | between(block, NOT_ASCII, 255)


@step
def find_starts(work: Work, end: int) -> int:
    """Returns the number of tokens. It has no branch on the text, since one at each word would be mispredicted."""
    tokens = carry = 0
    for first in range(0, end, BLOCK):
        block = load_block(work.letters, first)
        in_word = _letter_mask(block)
        begins = between(block, TEXT_START, 255) & ~(in_word & (in_word << 1 | carry))
        begins |= between(block, ord("A"), ord("Z"))
        carry, work.blocks[first >> 5] = in_word >> BLOCK - 1, tokens << BLOCK | begins
        tokens = append_places(work.starts, tokens, begins, first)
        tokens = append_places(work.starts, tokens, begins >> WHOLE_LANES, first + WHOLE_LANES)
    work.starts[tokens] = end
    return tokens


@step
def token_at(work: Work, place: int) -> int:
    """The token that starts at `letters[place]`."""
    block = work.blocks[place >> 5]
    return (block >> BLOCK) + count_bits(block & (1 << (place & BLOCK - 1)) - 1)


@step
def _hash_sixteen(plane: Pointer, start: int, length: int, bits: uint64) -> uint64:
    kept = 16 * (length if length < 16 else 16)
    first, second = load_eight(plane, start) & bits, load_eight(plane, start + 8) & bits
    return (first & load_eight(_FIRST_BYTES, kept)) * ROLL + (second & load_eight(_FIRST_BYTES, kept + 8)) * MIX


@step
def _hash(plane: Pointer, letters: Pointer, start: int, end: int, bits: uint64) -> uint64:
    """Zeros add nothing to the hash, so the spaces after a token need not be found."""
    whole = _hash_sixteen(plane, start, end - start, bits)
    while end - start > 16 and letters[start + 16]:
        start += 16
        whole = (whole ^ whole >> HALF) * MIX + _hash_sixteen(plane, start, end - start, bits)
    return whole


@step
def bare_key(work: Work, start: int, end: int) -> uint64:
    """The hash of a token's letters."""
    return _hash(work.letters, work.letters, start, end, ~ZERO) >> HALF


@step
def exact_key(work: Work, start: int, end: int, bare: uint64, bits: uint64) -> uint64:
    """The hash of a token's letters and of some `bits` of its details. Where those are all 0, it is the bare key."""
    details = _hash(work.details, work.letters, start, end, bits)
    return bare ^ (details ^ details >> HALF) * ROLL >> HALF


@step
def spell(work: Work, start: int, end: int, at: int, reading: Pointer) -> int:
    """Copies a word to just after `spelled[at]`, which is 0, and ends it with zeros. Returns its length.

    A token of one byte or of one unspaced character has no n-grams, and counts as empty. All digits become "0":
    a new number is like the known ones of its shape, and no chain of n-grams spells one out.
    """
    most, length = min(end - start, reading[MOST_SPELLED]), 0
    while True:
        block = load_block(work.letters, start + length)
        more = min(lowest_bit(between(block, 0, LAST_TAIL) | 1 << BLOCK), most - length)
        kept = (1 << more) - 1
        digits = between(block, ord("0"), ord("9")) & kept
        store(work.spelled, at + 1 + length, add_where(keep_where(block, kept & ~digits), digits, ord("0")))
        length += more
        if more < BLOCK:
            return length if (length > 1) & (uint8(work.letters[start] - ord("A")) >= 26) else 0


@step
def gram_key(spelled: Pointer, at: int, length: int) -> uint64:
    """The zeros around a word count as letters, so an n-gram knows where it stands at the word's edge."""
    first = load_eight(spelled, at) & load_eight(_FIRST_BYTES, 16 * length)
    if length > 7:
        second = load_eight(spelled, at + 8) & load_eight(_FIRST_BYTES, 16 * length + 8)
        first = (first ^ first >> HALF) * ROLL + second
    return (first + uint64(length << 40)) * MIX >> HALF


@step
def is_sampled(key: uint64, sampling: int) -> int:
    """Whether the key's top bits are 0. Those are then shifted out."""
    return int64(key) >> 32 - sampling == 0


@step
def add_shapes(work: Work, start: int, length: int, reading: Pointer, keys: Pointer, count: int) -> tuple[int, int]:
    """Appends to `keys` those of a spelled word's length and case, and then of a code's first characters.

    Returns where each of the two lists ends.
    """
    if reading[WORD_LENGTHS]:
        keys[count] = (LENGTH_TAG + uint64(length)) * MIX >> HALF
        count += 1
    if reading[CASED]:
        later = 0
        for at in range(start + 1, start + length):
            later += work.details[at] & CAPITAL
        case = (work.details[start] & CAPITAL) + 2 * (later > 0) + 4 * (later == length - 1)
        keys[count] = (CASE_TAG + uint64(case)) * MIX >> HALF
        count += 1
    end = count
    if reading[LEADING]:
        first_digit = lowest_bit(between(load_block(work.letters, start), ord("0"), ord("9")))
        for size in range(first_digit + 1, min(length, MOST_LEADING + 1)):
            leading = load_eight(work.letters, start) & load_eight(_FIRST_BYTES, 16 * size)
            keys[end] = (LEADING_TAG + leading) * MIX >> HALF
            end += 1
    return count, end
