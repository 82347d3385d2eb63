"""How a dictionary reads text. Training chooses these settings, and the dictionary records them."""

import struct
from typing import NamedTuple

import numpy as np

from ftcc_phrase import characters
from ftcc_phrase.machine import BLOCK

# Places in the array that the kernels get. The n-grams' lengths come last.
CHARACTERS, MARKS_IN_LETTERS, DETAILS, MOST_SPELLED, CASED, LEADING, WORD_LENGTHS, DEPTH = range(8)
SYMBOLS_A_LETTER, SAMPLING, GRAM_COUNT, GRAM_LENGTHS = range(8, 12)
MOST_GRAM_COUNT, LONGEST_GRAM, MOST_DEPTH, MOST_SAMPLING = 6, 16, 4, 8
FIELDS = GRAM_LENGTHS + MOST_GRAM_COUNT
PACKED = struct.Struct(f"<B{MOST_GRAM_COUNT}sBB???")


class Reading(NamedTuple):
    table: int = characters.NEWEST_TABLE
    grams: tuple[int, ...] = (3, 5)
    """The lengths of the n-grams of letters."""
    sampling: int = 0
    """Only one n-gram in 2 to this power is read, chosen by its hash."""
    depth: int = 1
    """How often neighbouring symbols are joined: once for pairs, twice for runs of three tokens, and so on."""
    cased: bool = False
    """Whether words that differ in case are different words."""
    leading_digits: bool = False
    """Whether the first characters of a code are features."""
    word_lengths: bool = False
    """Whether a word's length is a feature."""

    @property
    def has_shapes(self) -> bool:
        return self.cased or self.leading_digits or self.word_lengths

    def for_kernels(self) -> np.ndarray:
        fields, is_first = np.zeros(FIELDS, np.int64), self.table == 1
        fields[CHARACTERS] = characters.table(self.table).ctypes.data
        fields[MARKS_IN_LETTERS], fields[MOST_SPELLED] = is_first, BLOCK - 1 if is_first else 1 << 31
        fields[DETAILS] = np.full(8, 255 if self.cased else 255 - characters.CAPITAL, np.uint8).view(np.int64)[0]
        fields[[CASED, LEADING, WORD_LENGTHS]] = self.cased, self.leading_digits, self.word_lengths
        fields[[DEPTH, SAMPLING, GRAM_COUNT]] = self.depth, self.sampling, len(self.grams)
        # Spelling puts a 0 after each word, and a word has at most two shapes for each letter.
        fields[SYMBOLS_A_LETTER] = 1 + (3 * len(self.grams) + 1) // 2 + 2 * self.has_shapes
        fields[GRAM_LENGTHS:][: len(self.grams)] = self.grams
        return fields

    def to_bytes(self) -> bytes:
        return PACKED.pack(self.table, bytes(self.grams), *self[2:])

    @classmethod
    def from_bytes(cls, content: bytes) -> Reading:
        table, grams, *rest = PACKED.unpack(content)
        reading = cls(table, tuple(filter(None, grams)), *rest)
        sane = 0 < table <= characters.NEWEST_TABLE and 0 < max(grams) <= LONGEST_GRAM
        if not (sane and 0 < reading.depth <= MOST_DEPTH and reading.sampling <= MOST_SAMPLING):
            raise ValueError("the dictionary's settings are out of range")
        return reading


FORMAT_1 = Reading(table=1, grams=(3, 5), sampling=0, depth=1, cased=False, leading_digits=False, word_lengths=False)
