"""Cuts a text into tokens, and gives words and their runs of letters (n-grams) their keys.

A text is first folded into bytes, as `characters` describes. A token is then a run of letters and digits, or one other
byte that is not 0. Saved dictionaries depend on every constant here.
"""

import numpy as np
from numpy import int32, int64, uint8, uint16, uint32, uint64

from ftcc_core import kernel, step
from ftcc_phrase.characters import (
    CODE_POINTS,
    LENGTH_SHIFT,
    MARK_SHIFT,
    MOST_BYTES,
    NOT_ASCII,
    PADDED,
    PRIVATE_MASK,
    PRIVATE_USE,
)
from ftcc_phrase.machine import (
    BLOCK,
    WHOLE_LANES,
    Pointer,
    add_scaled,
    add_where,
    between,
    count_bits,
    keep_where,
    lanes_of,
    load_block,
    load_eight,
    load_lanes,
    lowest_bit,
    pointer,
    store,
    store_eight,
    string_at,
)

ZERO, ONE, HALF = uint64(0), uint64(1), uint64(32)
ROLL, MIX = uint64(0x9E3779B97F4A7C15), uint64(0xD6E8FEB86659FD93)
SHORT_GRAM, LONG_GRAM = 3, 5
# N-grams come from a word's first letters: as many as one block holds with a 0 after them.
MOST_SPELLED = BLOCK - 1
MOST_GRAMS = 2 * BLOCK
# A text's opening counts for more: a token's emphasis starts at 1 + `opening`, and half the surplus is gone by FADE.
FADE, EMPHASIS_UNIT, LAST_POSITION = 32, 4, 1023
# Buffers have this many items to spare, since vectors reach past the end of a text.
MARGIN = 2 * BLOCK
# A text of up to this many characters is given room for the worst case; a longer one is measured.
COUNTED_FROM = 200_000

_SET_BITS = np.array([np.argsort(~np.unpackbits(uint8(byte), bitorder="little"), kind="stable") for byte in range(256)])
_SET_BITS = np.append(_SET_BITS, [0] * WHOLE_LANES).astype(np.int8)
_FIRST_BYTES = np.tri(17, 16, -1, np.uint8).ravel() * uint8(255)


def emphasis_by_position(opening: float) -> np.ndarray:
    return np.rint(EMPHASIS_UNIT * (1 + opening / (1 + np.arange(LAST_POSITION + 1) / FADE))).astype(np.uint8)


@step
def _entry_for(table: Pointer, character: int) -> uint64:
    return table[character if character < CODE_POINTS else PRIVATE_USE + (character & PRIVATE_MASK)]


@step
def _length_of(entry: uint64) -> int64:
    return int64(entry >> uint64(LENGTH_SHIFT)) & PADDED - 1


@step
def _fold(characters: Pointer, length: int, table: Pointer, letters: Pointer) -> int:
    """Writes the folded text from `letters[1]` on, and returns where it ends. ASCII goes a block at a time."""
    read, written, padding = 0, 1, 0
    while read < length:
        overlap = read + BLOCK - length
        if overlap > 0 and length >= BLOCK and not between(load_block(characters, length - BLOCK), NOT_ASCII, 255):
            read, written = read - overlap, written - overlap  # Folding some again lets the end be a whole block.
        if read + BLOCK <= length and characters[read] < NOT_ASCII:
            block = load_block(characters, read)
            lowered = add_where(block, between(block, ord("A"), ord("Z")), ord("a") - ord("A"))
            store(letters, written, keep_where(lowered, between(block, ord("!"), 255)))
            padding, others = 0, between(block, NOT_ASCII, 255)
            if not others:
                read, written = read + BLOCK, written + BLOCK
                continue
            read, written = read + lowest_bit(others), written + lowest_bit(others)
        entry = _entry_for(table, int64(characters[read]))
        mark, more = int64(entry >> uint64(MARK_SHIFT)), _length_of(entry)
        if mark:
            letters[written - 1 - padding] = NOT_ASCII | letters[written - 1 - padding] + mark
        store_eight(letters, written, entry)
        if more:
            padding = int(entry >> uint64(LENGTH_SHIFT) & uint64(PADDED) != 0)
        read, written = read + 1, written + more
    letters[0] = 0
    store(letters, written, keep_where(load_block(letters, written), 0))
    return written


@step
def _letter_mask(block: Pointer) -> int:
    cased = between(block, ord("a"), ord("z")) | between(block, ord("A"), ord("Z"))
    return cased | between(block, ord("0"), ord("9")) | between(block, NOT_ASCII, 255)


@step
def _find_starts(letters: Pointer, end: int, starts: Pointer) -> int:
    """No branch depends on the text: a mispredicted one at each word would cost more than all the rest."""
    tokens = carry = 0
    for first in range(1, end, BLOCK):
        block = load_block(letters, first)
        in_word = _letter_mask(block)
        begins = between(block, 1, 255) & ~(in_word & (in_word << 1 | carry))
        carry = in_word >> BLOCK - 1
        for shift in range(0, BLOCK, 8):
            eight = begins >> shift & 255
            store(starts, tokens, add_scaled(lanes_of(int32(first + shift)), load_lanes(_SET_BITS, 8 * eight), 1))
            tokens += count_bits(eight)
    starts[tokens] = end
    return tokens


@step
def tokenise(holder: int, text: int, table: Pointer, letters: Pointer, starts: Pointer) -> int:
    """Returns the number of tokens in a string of the tuple whose `id` is `holder`.

    Token `t` is `letters[starts[t]:starts[t + 1]]`, with zeros after it where the text has spaces.
    """
    address, length, width = string_at(holder, text)
    if width == 1:
        end = _fold(pointer(address, uint8), length, table, letters)
    elif width == 2:
        end = _fold(pointer(address, uint16), length, table, letters)
    else:
        end = _fold(pointer(address, uint32), length, table, letters)
    return _find_starts(letters, end, starts)


@step
def _character_at(address: int, width: int, place: int) -> int64:
    if width == 1:
        return int64(pointer(address, uint8)[place])
    return int64(pointer(address, uint16)[place]) if width == 2 else int64(pointer(address, uint32)[place])


@kernel(_nrt=False)
def most_letters(holder: int, texts: int, table: Pointer) -> int:
    """The room that each of the texts needs for its folded letters, and so for its tokens."""
    most = 0
    for text in range(texts):
        address, length, width = string_at(holder, text)
        letters = MOST_BYTES * length
        if length > COUNTED_FROM:
            letters = 0
            for place in range(length):
                letters += _length_of(_entry_for(table, _character_at(address, width, place)))
        most = max(most, letters)
    return (most // BLOCK + 1) * BLOCK + MARGIN


@step
def trace(holder: int, text: int, table: Pointer, places: Pointer) -> None:
    """For each of the text's folded letters, and for their end, writes the place in the text that it came from."""
    address, length, width = string_at(holder, text)
    written = 1
    for place in range(length):
        store(places, written, lanes_of(int32(place)))
        written += _length_of(_entry_for(table, _character_at(address, width, place)))
    places[written] = length


@step
def _hash_sixteen(letters: Pointer, start: int, length: int) -> uint64:
    kept = 16 * min(length, 16)
    first, second = load_eight(letters, start), load_eight(letters, start + 8)
    return (first & load_eight(_FIRST_BYTES, kept)) * ROLL + (second & load_eight(_FIRST_BYTES, kept + 8)) * MIX


@step
def word_key(letters: Pointer, start: int, end: int) -> uint64:
    """Zeros add nothing to the hash, so a token's end need not be found."""
    if end - start <= 16:  # Nearly always.
        return _hash_sixteen(letters, start, end - start) >> HALF
    whole = _hash_sixteen(letters, start, 16)
    while end - start > 16 and letters[start + 16]:
        start += 16
        whole = (whole ^ whole >> HALF) * MIX + _hash_sixteen(letters, start, end - start)
    return whole >> HALF


@step
def spell(letters: Pointer, start: int, end: int, spelled: Pointer, at: int) -> int:
    """Copies a word to just after `spelled[at]`, which is 0, and ends it with zeros. Returns its length.

    A token of one byte or of one unspaced character has no n-grams, and counts as empty. All digits become "0":
    a new number is like the known ones of its shape, and no chain of n-grams spells one out.
    """
    block = load_block(letters, start)
    length = min(lowest_bit(between(block, 0, 0)), end - start, MOST_SPELLED)
    length = length if length > 1 and not between(block, ord("A"), ord("Z")) & 1 else 0
    kept = (1 << length) - 1
    digits = between(block, ord("0"), ord("9")) & kept
    store(spelled, at + 1, add_where(keep_where(block, kept & ~digits), digits, ord("0")))
    return length


@step
def gram_key(spelled: Pointer, at: int, length: int) -> uint64:
    """The zeros around a word count as letters, so an n-gram knows where it stands at the word's edge."""
    return ((load_eight(spelled, at) & uint64((1 << 8 * length) - 1)) + uint64(length << 40)) * MIX >> HALF
