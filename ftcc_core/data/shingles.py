"""Hashes texts whole, as templates, and as shingles: runs of three words within a sentence."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import uint64

from ftcc_core.data.constants import TEMPLATE_WORDS
from ftcc_core.native.kernels import kernel
from ftcc_core.native.strings import pointer, string_at, strings

# Flags above a character's folded code. A script without spaces is cut into words at the letters marked CUT.
LETTER, DIGIT, STOP, CUT, CODE = 1 << 16, 1 << 17, 1 << 18, 1 << 19, 0xFFFF
SENTENCE_ENDS = "\n.?!:>。।؟"
# Below the first lie the scripts with spaces; from the second on there is nothing to fold but width.
FIRST_UNSPACED, FIRST_CASELESS, FULL_WIDTH = 0x0E00, 0x3040, range(0xFF00, 0xFF60)
MIX, ZERO, HALF = uint64(0x9E3779B97F4A7C15), uint64(0), uint64(32)


class Hashes(NamedTuple):
    """Case, spacing and the Unicode form change none of them."""

    exact: np.ndarray
    templates: np.ndarray
    """The same for texts that differ only in their IDs."""
    bounds: np.ndarray
    shingles: np.ndarray
    """Text `i` has `shingles[bounds[i]:bounds[i + 1]]`."""


def _entry(code: int) -> int:
    folded = unicodedata.normalize("NFKD", chr(code)).casefold()[0]
    if unicodedata.combining(folded):
        return LETTER
    flags = LETTER * (unicodedata.category(folded)[0] in "LMN") | DIGIT * folded.isdigit()
    return flags | STOP * (folded in SENTENCE_ENDS) | (0 if folded.isspace() else ord(folded) & CODE)


@cache
def _table(only_ascii: bool) -> np.ndarray:
    table = np.arange(CODE + 1, dtype=np.uint32) | LETTER
    codes = [*range(0x80)] if only_ascii else [*range(FIRST_CASELESS), *FULL_WIDTH]
    table[codes] = [*map(_entry, codes)]
    table[((table & CODE) >= FIRST_UNSPACED) & (table & (LETTER | 1) == LETTER)] |= CUT
    return table


@kernel(_nrt=False)
def _hash_each(holder: int, table: np.ndarray, hashes: Hashes) -> None:
    count = 0
    for text in range(len(hashes.exact)):
        address, length, width = string_at(holder, text)
        exact = template = word = previous = earlier = ZERO
        flags = plain_words = 0
        for place in range(length + 1):
            if place == length:
                character = np.uint32(ord("\n"))
            elif width == 1:
                character = np.uint32(pointer(address, np.uint8)[place])
            elif width == 2:
                character = np.uint32(pointer(address, np.uint16)[place])
            else:
                character = pointer(address, np.uint32)[place]
                character = character if character <= CODE else np.uint32(character & 0x3FFF | 0x8000)  # As ideographs.
            entry = table[character]
            code = uint64(entry & CODE)
            exact = (exact + code) * MIX if code else exact
            if entry & LETTER:
                word, flags = (word + code) * MIX if code else word, flags | entry
                if not entry & CUT:
                    continue
            if word:
                template = (template + (MIX if flags & DIGIT else word)) * MIX
                plain_words += not flags & DIGIT
                hashes.shingles[count] = ((earlier * MIX + previous) * MIX + word) * MIX >> HALF
                count += previous != 0
                earlier, previous, word, flags = previous, word ^ word >> HALF, ZERO, 0
            if entry & STOP and previous:  # A sentence's start and end count as words.
                hashes.shingles[count] = (earlier * MIX + previous) * MIX * MIX >> HALF
                count += 1
                earlier = previous = ZERO
        hashes.exact[text], hashes.bounds[text + 1] = exact, count
        hashes.templates[text] = template if plain_words >= TEMPLATE_WORDS else exact


def hash_texts(texts: Sequence[str]) -> Hashes:
    held, count = strings(texts), len(texts)
    room = np.empty(sum(map(len, texts)) + 2 * count + 1, np.uint32)  # Most of it is never touched, and so never held.
    hashes = Hashes(np.empty(count, uint64), np.empty(count, uint64), np.zeros(count + 1, np.int64), room)
    _hash_each(id(held), _table(all(map(str.isascii, texts))), hashes)
    return hashes


def scrambled(hashes: np.ndarray, seed: int = 0) -> np.ndarray:
    """Other hashes, in which every bit depends on every bit of these."""
    mixed = hashes + uint64(seed % 2**64)
    for _ in range(2):
        mixed = (mixed ^ mixed >> HALF) * MIX
    return mixed ^ mixed >> HALF
