"""Tells a repeat of a training text from a new text, by a Bloom filter of the texts' plain words.

Numbers, codes and addresses are blanked first, so that no guess at one can be confirmed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import uint64

from ftcc_core.data.characters import (
    CAPITAL,
    CODE,
    DIGIT,
    FIRST_UNSPACED,
    JOIN,
    LETTER,
    character_table,
    entry_at,
)
from ftcc_core.data.constants import CELLS_A_SEEN_TEXT, FEWEST_CODE_CAPITALS, LONGEST_PLAIN_WORD
from ftcc_core.data.shingles import HALF, MIX, ONE, ZERO
from ftcc_core.native.kernels import kernel
from ftcc_core.native.strings import string_at, strings


@kernel(_nrt=False, unroll=False)
def _wording(holder: int, text: int, table: np.ndarray) -> uint64:
    """Capitals mark a code only in a text that also has other letters, so there is a hash for either case."""
    address, length, width = string_at(holder, text)
    mixed = shouted = stretch = before = ZERO
    letters = capitals = 0
    is_code = is_mixed = False
    for place in range(length + 1):
        entry = entry_at(address, width, place, table) if place < length else ZERO
        if entry == LETTER:
            continue
        code = entry & uint64(CODE)
        if entry & uint64(LETTER):
            stretch, letters, capitals = (stretch + code) * MIX, letters + 1, capitals + bool(entry & uint64(CAPITAL))
            is_mixed |= not entry & uint64(CAPITAL | DIGIT)
            is_code |= bool(entry & uint64(DIGIT) | before & uint64(JOIN)) | (letters > LONGEST_PLAIN_WORD)
        if letters and (not code or code >= FIRST_UNSPACED):
            word = ONE if is_code else stretch >> HALF
            mixed, shouted = (mixed + (ONE if capitals >= FEWEST_CODE_CAPITALS else word)) * MIX, (shouted + word) * MIX
            stretch, letters, capitals, is_code = ZERO, 0, 0, False
        before = entry
    return (mixed if is_mixed else shouted) >> HALF


@kernel(_nrt=False, unroll=False)
def _hash_each(holder: int, table: np.ndarray, hashes: np.ndarray) -> None:
    for text in range(len(hashes)):
        hashes[text] = _wording(holder, text, table)


def wordings(texts: Sequence[str]) -> np.ndarray:
    """A hash for each text, which its numbers, codes and addresses do not change."""
    held, hashes = strings(texts), np.empty(len(texts), np.int64)
    _hash_each(id(held), character_table(False), hashes)
    return hashes


@dataclass(frozen=True)
class Seen:
    """It may come from a damaged file, so it checks itself and raises `ValueError`."""

    cells: int
    gaps: list[int]
    """From each cell that is set to the next. They compress to about a byte each."""

    def __post_init__(self) -> None:
        is_whole = {type(self.cells), *map(type, self.gaps)} == {int}
        if not (is_whole and 0 <= min(self.gaps) <= sum(self.gaps) < self.cells <= CELLS_A_SEEN_TEXT * len(self.gaps)):
            raise ValueError("its filter of the training texts is out of range")

    @classmethod
    def of(cls, hashes: np.ndarray) -> Seen:
        distinct = np.unique(hashes)
        return cls._filled(CELLS_A_SEEN_TEXT * len(distinct), distinct)

    @classmethod
    def _filled(cls, cells: int, hashes: np.ndarray) -> Seen:
        return cls(cells, np.diff(np.sort(hashes % cells), prepend=0).tolist())

    def with_texts(self, texts: Sequence[str]) -> Seen:
        return self._filled(self.cells, np.r_[np.cumsum(self.gaps), np.unique(wordings(texts))])

    @cached_property
    def _is_set(self) -> np.ndarray:
        is_set = np.zeros(self.cells, bool)
        is_set[np.cumsum(self.gaps)] = True
        return is_set

    def has(self, texts: Sequence[str]) -> np.ndarray:
        is_seen: np.ndarray = self._is_set.take(wordings(texts) % self.cells)
        return is_seen

    def has_one(self, held: tuple[str]) -> bool:
        return bool(self._is_set[_wording(id(held), 0, character_table(False)) % self.cells])
