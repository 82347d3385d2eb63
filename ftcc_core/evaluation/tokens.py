"""Splits texts into words and punctuation, as arrays of numbers."""

import sys
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from ftcc_core.data import words
from ftcc_core.native.kernels import kernel

BATCH_CHARACTERS = 1 << 18
# A character's flags, and the pattern of each.
KNOWN, LETTER, CAPITAL, DIGIT, UNSPACED, MARK, JOINER, SPACE = (1 << bit for bit in range(8))
_PATTERNS = {
    LETTER: words.LETTER,
    CAPITAL: r"\p{Lu}",
    DIGIT: r"\d",
    UNSPACED: words.UNSPACED,
    MARK: r"\p{M}",
    JOINER: r"['’&./@-]",
    SPACE: r"[^\S\n]",
}
FULL_STOP = ord(".")
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Tokens:
    """All texts end to end, each closed by a line end."""

    spellings: list[str]
    flags: np.ndarray
    """The flags of each spelling's first character. One letter alone is no CAPITAL."""
    vocabulary: list[str]
    """The words, case-folded."""
    spelt: np.ndarray
    """For each token, its place in `spellings`."""
    words: np.ndarray
    """For each token, its place in `vocabulary`, or -1 for punctuation."""
    lengths: np.ndarray
    """How many tokens each text has."""

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        tokeniser, found, lengths = _Tokeniser(), array("i"), []
        for batch in _batches(texts):
            spelt, starts = tokeniser.read("".join(batch))
            found.frombytes(spelt.tobytes())
            lengths.append(np.diff(np.searchsorted(starts, np.cumsum([0, *map(len, batch)]))))
        spellings, spelt = tokeniser.spellings, np.frombuffer(found, np.int32)
        flags = tokeniser.flags[[ord(token[0]) for token in spellings]]
        flags[[len(token.rstrip(".")) < 2 for token in spellings]] &= 0xFF ^ CAPITAL
        folded: dict[str, int] = defaultdict(count().__next__)
        is_word = (flags & (LETTER | UNSPACED)).tolist()
        numbers = [folded[token.casefold()] if word else -1 for token, word in zip(spellings, is_word, strict=True)]
        return cls(spellings, flags, list(folded), spelt, np.array(numbers, np.int32)[spelt], np.concatenate(lengths))

    def are(self, flag: int, places: np.ndarray) -> np.ndarray:
        return (self.flags & flag > 0)[self.spelt[places]]

    def spelling(self, place: int, length: int) -> tuple[str, ...]:
        return tuple(self.spellings[number] for number in self.spelt[place : place + length])


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, characters = list[str](), 0
    for text in texts:
        if characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
        batch.append(unicodedata.normalize("NFC", text) + "\n")
        characters += len(text) + 1
    yield batch


@kernel(_nrt=False)
def _split(codes: np.ndarray, flags: np.ndarray, spans: np.ndarray, hashes: np.ndarray) -> int:
    """Finds each token's start, end and hash. The text ends in a line end, so looking one ahead is safe."""
    found = end = 0
    while end < len(codes):
        start, first, end = end, flags[end], end + 1
        if first & SPACE:
            # Between characters of a script without spaces, a space is punctuation.
            if not (start and flags[start - 1] & flags[end] & UNSPACED):
                continue
        elif first & CAPITAL and codes[end] == FULL_STOP and flags[end + 1] & SPACE and flags[end + 2] & CAPITAL:
            end += 1  # An initial keeps its full stop.
        elif first & LETTER:
            while flags[end] & LETTER or (flags[end] & JOINER and flags[end + 1] & LETTER):
                end += 1
        elif first & UNSPACED:
            while flags[end] & MARK:
                end += 1
        mixed = HASH_MULTIPLIER
        for at in range(start, end):
            mixed = (mixed ^ codes[at]) * HASH_MULTIPLIER
            mixed ^= mixed >> np.uint64(32)
        spans[found, 0], spans[found, 1], hashes[found] = start, end, mixed
        found += 1
    return found


@kernel(_nrt=False)
def _number(hashes: np.ndarray, table: np.ndarray, known: int, numbers: np.ndarray) -> None:
    """Numbers the hashes in the order of first use. `table` is open-addressed, with rows of hash and number."""
    for token in range(len(hashes)):
        key = hashes[token] | 1
        slot = key >> 1 & len(table) - 1
        while table[slot, 0] != 0 and table[slot, 0] != key:
            slot = slot + 1 & len(table) - 1
        if table[slot, 0] == 0:
            table[slot, 0], table[slot, 1] = key, known
            known += 1
        numbers[token] = table[slot, 1]


class _Tokeniser:
    def __init__(self) -> None:
        self.flags, self.table = np.zeros(sys.maxunicode + 1, np.uint8), np.zeros((1, 2), np.int64)
        self.spellings: list[str] = []
        self.hashes = array("q")

    def read(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """Each token's place in `spellings`, and where it starts."""
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        spans, hashes = np.empty((len(codes), 2), np.int32), np.empty(len(codes), np.int64)
        found, known = _split(codes, self._flags_of(codes), spans, hashes), len(self.spellings)
        if len(self.table) < 2 * (known + found):
            self.table = np.zeros((2 << (known + found).bit_length(), 2), np.int64)
            _number(np.array(self.hashes), self.table, 0, np.empty(known, np.int32))
        numbers = np.empty(found, np.int32)
        _number(hashes[:found], self.table, known, numbers)
        unknown = np.flatnonzero(numbers >= known)
        new = unknown[np.unique(numbers[unknown], return_index=True)[1]]
        self.spellings += [text[start:end] for start, end in spans[new].tolist()]
        self.hashes.frombytes(hashes[new].tobytes())
        return numbers, spans[:found, 0]

    def _flags_of(self, codes: np.ndarray) -> np.ndarray:
        flags = self.flags.take(codes)
        unknown = np.flatnonzero(flags == 0)
        for code in np.unique(codes[unknown]).tolist():
            matched = (flag for flag, source in _PATTERNS.items() if words.pattern(source).match(chr(code)))
            self.flags[code] = KNOWN + sum(matched)
        flags[unknown] = self.flags[codes[unknown]]
        return flags
