"""Cuts a text into tokens, and gives words and their letter n-grams their keys.

Saved dictionaries depend on every constant here. Counters are unsigned because numba then spares each index its test
for a negative value.
"""

import numpy as np
from numpy import uint8, uint16, uint32, uint64

from ftcc_core import kernel
from ftcc_phrase.characters import KIND_BITS
from ftcc_phrase.machine import read, string_at

ZERO, ONE, HALF = uint64(0), uint64(1), uint64(32)
ROLL, MIX = uint64(0x9E3779B97F4A7C15), uint64(0xD6E8FEB86659FD93)
EDGE = uint64(1)
LONGEST_SPELLED = 32
MOST_GRAMS = 2 * LONGEST_SPELLED
# A text's opening counts for more: a token's emphasis starts at 1 + `opening`, and half the surplus is gone by here.
FADE = 32
EMPHASIS_UNIT = 4
LAST_POSITION = 1023

step = kernel(forceinline=True)


def emphasis_by_position(opening: float) -> np.ndarray:
    return np.rint(EMPHASIS_UNIT * (1 + opening / (1 + np.arange(LAST_POSITION + 1) / FADE))).astype(np.uint8)


@step
def _scan(
    address: int, length: int, unit: int, table: np.ndarray, hashes: np.ndarray, starts: np.ndarray, places: np.ndarray
) -> uint64:
    """The loop has no branch that depends on the text: a mispredicted one at each word would double its cost."""
    tokens = letters = rolling = in_word = ZERO
    for place in range(length):
        entry = uint64(table[read(address, place, unit)])
        is_letter, goes_on = entry & ONE, entry >> ONE & ONE
        begins = is_letter & ~(goes_on & in_word)
        starts[tokens], places[tokens] = letters, place
        tokens += begins
        letters += is_letter
        factor = (ROLL & (begins - ONE)) if is_letter else ONE
        rolling = rolling * factor + (entry >> uint64(KIND_BITS))
        hashes[letters] = rolling
        in_word = goes_on & (is_letter | in_word)
    starts[tokens], places[tokens] = letters, length
    return tokens


@kernel()
def tokenise(
    holder: int, text: int, table: np.ndarray, hashes: np.ndarray, starts: np.ndarray, places: np.ndarray
) -> int:
    """Returns the number of tokens in a string of the tuple whose `id` is `holder`.

    Token `t` begins at character `places[t]`. The rolling hashes of its letters are `hashes[starts[t] + 1]` up to
    `hashes[starts[t + 1]]`. Each array needs room for the text's length plus one.
    """
    address, length, width = string_at(holder, text)
    if width == 1:
        return np.int64(_scan(address, length, uint8(0), table, hashes, starts, places))
    if width == 2:
        return np.int64(_scan(address, length, uint16(0), table, hashes, starts, places))
    return np.int64(_scan(address, length, uint32(0), table, hashes, starts, places))


@step
def key_of(rolling: uint64) -> uint64:
    return rolling * MIX >> HALF


@step
def letter_at(hashes: np.ndarray, start: uint64, at: uint64) -> uint64:
    """The value of a letter of the token that starts at `start`, undone from the rolling hashes."""
    return hashes[at + ONE] - (hashes[at] * ROLL if at > start else ZERO)


@step
def gram_keys(hashes: np.ndarray, start: uint64, end: uint64, keys: np.ndarray, count: uint64) -> uint64:
    """Appends the keys of a word's runs of three and of five letters, its edges included. Returns the new count."""
    if end - start < 2:
        return count
    one, two, three, four = EDGE, ZERO, ZERO, ZERO  # The hashes of the latest runs of those lengths.
    for at in range(start, min(end + ONE, start + uint64(LONGEST_SPELLED))):
        letter = letter_at(hashes, start, at) if at < end else EDGE
        five, four, three, two, one = (
            four * ROLL + letter,
            three * ROLL + letter,
            two * ROLL + letter,
            one * ROLL + letter,
            letter,
        )
        keys[count] = key_of(three)
        count += uint64(at >= start + ONE)
        keys[count] = key_of(five)
        count += uint64(at >= start + uint64(3))
    return count
