"""The length of a text, as the novelty score takes it. Spacing and the Unicode form do not change it."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from ftcc_core.data.constants import SYLLABLE_LETTERS
from ftcc_core.native.kernels import kernel, step
from ftcc_core.native.strings import pointer, string_at, strings

# From here on a character is a syllable or a word.
FIRST_SYLLABLE = 0x2E80
LAST_TABLED = 0x3100
HANGUL_CONSONANTS, HANGUL_VOWELS, HANGUL_END = 0x1100, 0x1160, 0x1200


def _letters_table() -> np.ndarray:
    categories = np.array([*map(unicodedata.category, map(chr, range(LAST_TABLED + 1)))], "U1")
    table = np.isin(categories, ["L", "N", "P", "S"]).astype(np.uint8)
    table[FIRST_SYLLABLE:] *= SYLLABLE_LETTERS
    table[HANGUL_CONSONANTS:HANGUL_VOWELS] = table[LAST_TABLED] = SYLLABLE_LETTERS
    table[HANGUL_VOWELS:HANGUL_END] = 0
    return table


_LETTERS = _letters_table()


@step
def length_at(holder: int, text: int) -> int:
    address, characters, width = string_at(holder, text)
    length = 0
    if width == 1:  # Without the table, so that it vectorises.
        for place in range(characters):
            character = pointer(address, np.uint8)[place]
            length += (character & np.uint8(0x7F) > ord(" ")) & (character != 0x7F) & (character != 0xAD)
        return length
    for place in range(characters):
        code = np.uint32(pointer(address, np.uint16)[place]) if width == 2 else pointer(address, np.uint32)[place]
        length += _LETTERS[min(code, np.uint32(LAST_TABLED))]
    return length


@kernel(_nrt=False, unroll=False)
def _measure_each(holder: int, lengths: np.ndarray) -> None:
    for text in range(len(lengths)):
        lengths[text] = length_at(holder, text)


def text_lengths(texts: Sequence[str]) -> np.ndarray:
    held, lengths = strings(texts), np.empty(len(texts), np.int64)
    _measure_each(id(held), lengths)
    return lengths


@kernel(_nrt=False, unroll=False)
def _most_characters(holder: int, count: int) -> int:
    most = 0
    for text in range(count):
        most = max(most, string_at(holder, text)[1])
    return most


def longest(texts: Sequence[str]) -> int:
    """In characters. Python's own `max` would take a tenth as long as classifying a short text."""
    held = strings(texts)
    return _most_characters(id(held), len(held))
