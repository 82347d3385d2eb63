"""Hashes texts whole, as templates, and as shingles: runs of three words within a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from ftcc_core.data.characters import CODE, CUT, DIGIT, ESCAPE, LETTER, STOP, character_table, entry_at
from ftcc_core.data.constants import TEMPLATE_WORDS
from ftcc_core.native.kernels import kernel, step
from ftcc_core.native.strings import string_at, strings

LETTER_BIT, CUT_BIT = uint64(LETTER.bit_length() - 1), uint64(CUT.bit_length() - 1)
MIX, ZERO, ONE, HALF = uint64(0x9E3779B97F4A7C15), uint64(0), uint64(1), uint64(32)


class Hashes(NamedTuple):
    """Case, spacing and the Unicode form change none of them."""

    exact: np.ndarray
    templates: np.ndarray
    """The same for texts that differ only in their IDs."""
    bounds: np.ndarray
    shingles: np.ndarray
    """Text `i` has `shingles[bounds[i]:bounds[i + 1]]`."""


@step
def _read_words(holder: int, text: int, table: np.ndarray, words: np.ndarray) -> tuple[uint64, uint64]:
    """Lists each word's hash, with its flags and those of what came before it. No branch depends on the text.

    Returns their number, and a sum of all characters, which tells apart texts that differ in punctuation.
    """
    address, length, width = string_at(holder, text)
    count = word = flags = before = total = ZERO
    for place in range(length):
        entry = entry_at(address, width, place, table)
        words[count] = word << HALF | flags
        # All bits are set, or none.
        is_letter, is_ignored = ZERO - (entry >> LETTER_BIT & ONE), ZERO - uint64(entry == LETTER)
        ends = ZERO - (before >> LETTER_BIT & ONE) & ~is_ignored & (~is_letter | ZERO - (before >> CUT_BIT & ONE))
        count, total = count - ends, total + (entry & uint64(CODE)) * (entry & uint64(CODE))
        word &= ~ends
        word += ((word << uint64(9)) + (word << uint64(4)) + (entry & uint64(CODE))) & is_letter & ~is_ignored
        flags, before = flags & ~ends | entry, before & is_ignored | entry & ~is_ignored
    words[count] = word << HALF | flags
    return count + (before >> LETTER_BIT & ONE), total


@kernel(_nrt=False, unroll=False, pointers=True)
def _hash_each(holder: int, texts: int, table: np.ndarray, words: np.ndarray, hashes: Hashes) -> None:
    shingles, filled = hashes.shingles, ZERO
    for text in range(texts):
        count, exact = _read_words(holder, text, table, words)
        template = previous = earlier = plain_words = ZERO
        words[count] = STOP
        for at in range(count):
            # A word with a digit is an ID, unless it is a letter that JSON has escaped.
            word, is_plain = (words[at] >> HALF) + ONE, words[at] & uint64(DIGIT | ESCAPE) != DIGIT
            exact, template = (exact + word) * MIX, (template + (word if is_plain else ONE)) * MIX
            plain_words += uint64(is_plain)
            pair = (previous + word) * MIX
            shingles[filled] = (earlier + pair) * MIX >> HALF
            filled += uint64(previous != ZERO)
            earlier, previous = previous * MIX * MIX * MIX, word * MIX
            if words[at + ONE] & uint64(STOP):  # A sentence's start and end count as words.
                shingles[filled] = pair * pair >> HALF
                filled += ONE
                earlier = previous = ZERO
        hashes.exact[text], hashes.bounds[text + 1] = exact, filled
        hashes.templates[text] = template if plain_words >= TEMPLATE_WORDS else exact


def hash_texts(texts: Sequence[str]) -> Hashes:
    held, count, lengths = strings(texts), len(texts), [*map(len, texts)]
    room = np.empty(sum(lengths) + 1, np.uint32)  # Most of it is never touched, and so never held.
    hashes = Hashes(np.empty(count, uint64), np.empty(count, uint64), np.zeros(count + 1, np.int64), room)
    words = np.empty(max(lengths, default=0) + 1, uint64)
    _hash_each(id(held), count, character_table(all(map(str.isascii, texts))), words, hashes)
    return hashes


def scrambled(hashes: np.ndarray, seed: int = 0) -> np.ndarray:
    """Other hashes, in which every bit depends on every bit of these."""
    mixed = hashes + uint64(seed % 2**64)
    for _ in range(2):
        mixed = (mixed ^ mixed >> HALF) * MIX
    return mixed ^ mixed >> HALF
