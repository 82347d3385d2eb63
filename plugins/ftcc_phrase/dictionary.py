"""A phrase dictionary and its bytes. docs/model-format.md describes the layout."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ftcc_phrase.tokens import emphasis_by_position

# A key's top two bits. A pair's key holds its two words' places among the words; the others hold a 32-bit hash.
WORD, GRAM, PAIR = 0, 1, 2
KIND_SHIFT, SYMBOL_BITS = 62, 24
# The first two symbols, which count as words. ESCAPE ends a word that is not in the dictionary; START opens a text.
ESCAPE, START = 0, 1
BASE_STEP = 0.5
SPARSE_WIDTH = 8
MOST_OPENING, MOST_UNIT = 8, 0.125
MOST_BYTES = 2_000_000_000
# Classes, symbols, dense rows, bytes of spellings, bits for a unit of saving, `opening`, and whether it is deflated.
HEADER = struct.Struct("<IIIIdd?")


def _by_planes(values: np.ndarray) -> bytes:
    """Like bytes together, which deflate codes far better."""
    return values.astype(values.dtype.newbyteorder("<")).view(np.uint8).reshape(-1, values.itemsize).T.tobytes()


@dataclass(frozen=True)
class Dictionary:
    """Symbols run from common to rare. A symbol costs `base × BASE_STEP − unit × emphasis × saving + slack` bits."""

    keys: np.ndarray
    base: np.ndarray
    dense: np.ndarray
    """The first symbols' savings in every class, as int8."""
    sparse_classes: np.ndarray
    sparse_savings: np.ndarray
    """The later symbols' largest savings, `SPARSE_WIDTH` each."""
    spellings: bytes
    """A line for each word. It is empty where the word may be a secret, and the coder then spells the word out."""
    unit: float
    opening: float

    @property
    def classes(self) -> int:
        return int(self.dense.shape[1])

    @cached_property
    def emphasis(self) -> np.ndarray:
        return emphasis_by_position(self.opening)

    def of_kind(self, kind: int) -> np.ndarray:
        return np.flatnonzero(self.keys >> KIND_SHIFT == kind)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs' symbols, and those of their first and second words."""
        pairs, words, mask = self.of_kind(PAIR), self.of_kind(WORD), (1 << SYMBOL_BITS) - 1
        keys = self.keys[pairs].view(np.int64)
        first, second = keys >> SYMBOL_BITS & mask, keys & mask
        if max(first.max(initial=0), second.max(initial=0)) >= len(words):
            raise ValueError("a pair names a word that is not in the dictionary")
        return pairs, words[first], words[second]

    def _against_words(self, sign: int) -> np.ndarray:
        """The dense rows, with each pair's second word's row added or taken off. What is left compresses far better."""
        pairs, _, second = self.pairs
        both = np.maximum(pairs, second) < len(self.dense)
        words, signs = np.zeros(len(self.dense), np.intp), np.zeros(len(self.dense), np.int8)
        words[pairs[both]], signs[pairs[both]] = second[both], sign
        return self.dense + signs[:, None] * self.dense.take(words, axis=0)

    def savings_in(self, index: int) -> np.ndarray:
        sparse = (self.sparse_savings * (self.sparse_classes == index)).sum(axis=1)
        return np.concatenate([self.dense[:, index], sparse])

    @cached_property
    def slack(self) -> float:
        """What every length gains so that Kraft's inequality holds in each class and at each position.

        A symbol has two codes: its class's own, and the plain one that its repeats within a text use.
        """
        most = np.concatenate([_row_maxima(self.dense), _row_maxima(self.sparse_savings)])
        gains = np.exp2(self.unit * int(self.emphasis[0]) * np.arange(128.0))[most]
        shares = np.exp2(-BASE_STEP * np.arange(256.0))[self.base]
        # Rounded up to a coarse step, so that the last bits of a sum never reach a size.
        return float(np.ceil(np.log2((shares * (1 + gains)).sum()) * 64 + 0.5) / 64)

    def to_bytes(self, deflate: bool) -> bytes:
        """A model file is compressed as a whole, so `deflate` is only for where the length must be known now."""
        steps = np.diff(self.keys, prepend=np.uint64(0))
        tables = [
            self.base,
            steps,
            self._against_words(-1).ravel(),
            self.sparse_classes.ravel(),
            self.sparse_savings.ravel(),
        ]
        body = b"".join([*map(_by_planes, tables), self.spellings])
        counts = self.classes, len(self.keys), len(self.dense), len(self.spellings)
        return HEADER.pack(*counts, self.unit, self.opening, deflate) + (zlib.compress(body) if deflate else body)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Dictionary":
        """Checks all that a kernel would trust, and raises `ValueError`."""
        if len(content) < HEADER.size:
            raise ValueError("the dictionary is cut short")
        classes, symbols, dense, spelled, unit, opening, deflated = HEADER.unpack_from(content)
        sparse = (symbols - dense) * SPARSE_WIDTH
        tables = [("u1", symbols), ("<u8", symbols), ("i1", dense * classes), ("<u2", sparse), ("i1", sparse)]
        length = sum(np.dtype(kind).itemsize * count for kind, count in tables) + spelled
        sane = 0 < classes < 1 << 16 and START < dense <= symbols < 1 << SYMBOL_BITS and length <= MOST_BYTES
        if not (sane and 0 <= unit <= MOST_UNIT and 0 <= opening <= MOST_OPENING):
            raise ValueError("the dictionary's header is out of range")
        body = memoryview(content)[HEADER.size :]
        try:
            body = memoryview(zlib.decompressobj().decompress(body, length + 1)) if deflated else body
        except zlib.error as error:
            raise ValueError(f"the dictionary does not inflate: {error}") from None
        if len(body) != length:
            raise ValueError("the dictionary's length does not fit its header")
        arrays = []
        for kind, count in tables:
            width = np.dtype(kind).itemsize
            planes, body = np.frombuffer(body[: width * count], np.uint8), body[width * count :]
            arrays.append(planes.reshape(width, count).T.copy().view(kind).ravel())
        base, steps, savings, sparse_classes, sparse_savings = arrays
        keys = steps.cumsum(dtype=np.uint64)
        if sparse_classes.max(initial=0) >= classes or keys[: START + 1].any() or (keys >> KIND_SHIFT > PAIR).any():
            raise ValueError("the dictionary's symbols are out of range")
        narrow = sparse_classes.reshape(-1, SPARSE_WIDTH), sparse_savings.reshape(-1, SPARSE_WIDTH)
        stored = cls(keys, base, savings.reshape(dense, classes), *narrow, bytes(body), unit, opening)
        stored.dense[:] = stored._against_words(+1)
        return stored


def _row_maxima(rows: np.ndarray) -> np.ndarray:
    """At least 0. NumPy reduces along a short axis slowly, so this goes column by column."""
    most = np.zeros(len(rows), np.int8)
    for column in rows.T if rows.shape[1] <= 32 else [rows.max(axis=1, initial=0)]:
        np.maximum(most, column, out=most)
    return most
