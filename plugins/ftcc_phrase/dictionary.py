"""A phrase dictionary and its bytes. docs/phrase.md describes the layout."""

import struct
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ftcc_phrase.reading import FORMAT_1, PACKED, Reading
from ftcc_phrase.tokens import emphasis_by_position

# A key's top two bits. A word's or n-gram's key holds a 32-bit hash. A pair's holds its level less 1, and its two
# parts' places among the symbols of the level below, where words are level 0.
WORD, GRAM, PAIR = 0, 1, 2
KIND_SHIFT, LEVEL_SHIFT, SYMBOL_BITS = 62, 48, 24
# Set in the key of a word that is stored under its bare letters, where another word has the same ones.
HAS_VARIANTS = 1 << 32
# The first two symbols, which count as words. ESCAPE ends a word that is not in the dictionary; START opens a text.
ESCAPE, START = 0, 1
BASE_STEP, MOST_BASE = 0.5, 127
SPARSE_WIDTH = 8
MOST_OPENING, MOST_UNIT = 8, 0.125
MOST_BYTES = 2_000_000_000  # Scoring keeps the offset of a row in an int32.
# Classes, symbols, dense rows, bytes of `chosen`, bits for a unit of saving, `opening`, whether the rest is deflated,
# and the `Reading`. Format 1 has no `Reading`, and has words' spellings in the place of `chosen`.
FIRST_HEADER = struct.Struct("<IIIIdd?")
HEADER = struct.Struct(f"{FIRST_HEADER.format}{PACKED.size}s")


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
    chosen: bytes
    """What training chose, for `info`."""
    unit: float
    opening: float
    reading: Reading

    @property
    def classes(self) -> int:
        return int(self.dense.shape[1])

    @cached_property
    def emphasis(self) -> np.ndarray:
        return emphasis_by_position(self.opening)

    @cached_property
    def kinds(self) -> np.ndarray:
        return (self.keys >> KIND_SHIFT).astype(np.uint8)

    def of_kind(self, kind: int) -> np.ndarray:
        return np.flatnonzero(self.kinds == kind)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """For each level, three rows: its pairs' symbols, and those of their first and second parts."""
        pairs, below, levels, mask = self.of_kind(PAIR), self.of_kind(WORD), [], (1 << SYMBOL_BITS) - 1
        level_of = (self.keys[pairs] >> LEVEL_SHIFT).astype(np.uint8)
        for level in range(self.reading.depth):
            own = pairs[level_of == level]
            keys = self.keys[own].view(np.int64)
            first, second = keys >> SYMBOL_BITS & mask, keys & mask
            if max(first.max(initial=-1), second.max(initial=-1)) >= len(below):
                raise ValueError("a pair names a part that is not in the dictionary")
            levels.append(np.stack([own, below[first], below[second]]))
            below = own
        return levels

    def _dense_pairs(self) -> list[np.ndarray]:
        """For each level, the pairs and their second parts, where both have dense rows."""
        return [level[::2].compress(level[::2].max(axis=0) < len(self.dense), axis=1) for level in self.levels]

    def _less_second_parts(self) -> np.ndarray:
        """The dense rows, each pair's less its second part's. What is left compresses far better."""
        rows = self.dense.copy()
        for pairs, second in self._dense_pairs():
            rows[pairs] = self.dense.take(pairs, axis=0) - self.dense.take(second, axis=0)
        return rows

    def savings_in(self, index: int) -> np.ndarray:
        sparse = (self.sparse_savings * (self.sparse_classes == index)).sum(axis=1)
        return np.concatenate([self.dense[:, index], sparse])

    def savings_of(self, symbols: np.ndarray) -> np.ndarray:
        """Some symbols' savings in every class. The symbols must be in rising order."""
        rows, dense = np.zeros((len(symbols), self.classes), np.int32), int(symbols.searchsorted(len(self.dense)))
        rows[:dense] = self.dense.take(symbols[:dense], axis=0)
        if dense < len(symbols):
            sparse, places = symbols[dense:] - len(self.dense), np.arange(dense, len(symbols))[:, None]
            np.add.at(rows, (places, self.sparse_classes[sparse]), self.sparse_savings[sparse])
        return rows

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
            self._less_second_parts().ravel(),
            self.sparse_classes.ravel(),
            self.sparse_savings.ravel(),
        ]
        body = b"".join([*map(_by_planes, tables), self.chosen])
        counts = self.classes, len(self.keys), len(self.dense), len(self.chosen)
        header = HEADER.pack(*counts, self.unit, self.opening, deflate, self.reading.to_bytes())
        return header + (zlib.compress(body) if deflate else body)

    @classmethod
    def from_bytes(cls, content: bytes) -> Dictionary:
        """Checks all that a kernel would trust, and raises `ValueError`."""
        if len(content) < HEADER.size:
            raise ValueError("the dictionary is cut short")
        classes, symbols, dense, noted, unit, opening, deflated, reading = HEADER.unpack_from(content)
        sparse = (symbols - dense) * SPARSE_WIDTH
        tables = [("u1", symbols), ("<u8", symbols), ("i1", dense * classes), ("<u2", sparse), ("i1", sparse)]
        length = sum(np.dtype(kind).itemsize * count for kind, count in tables) + noted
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
        in_range = sparse_classes.max(initial=0) < classes and base.max() <= MOST_BASE
        if not in_range or keys[: START + 1].any() or (keys >> KIND_SHIFT > PAIR).any():
            raise ValueError("the dictionary's symbols are out of range")
        narrow = sparse_classes.reshape(-1, SPARSE_WIDTH), sparse_savings.reshape(-1, SPARSE_WIDTH)
        rows = savings.reshape(dense, classes)
        stored = cls(keys, base, rows, *narrow, bytes(body), unit, opening, Reading.from_bytes(reading))
        for pairs, second in stored._dense_pairs():
            rows[pairs] = rows.take(pairs, axis=0) + rows.take(second, axis=0)
        return stored


def from_format_1(content: bytes) -> bytes:
    """The same dictionary in today's format, less its readable words. It is still read with the first table."""
    content = content[: FIRST_HEADER.size] + FORMAT_1.to_bytes() + content[FIRST_HEADER.size :]
    return replace(Dictionary.from_bytes(content), chosen=b"").to_bytes(deflate=False)


def _row_maxima(rows: np.ndarray) -> np.ndarray:
    """At least 0. NumPy reduces along a short axis slowly, so this goes column by column."""
    most = np.zeros(len(rows), np.int8)
    for column in rows.T if rows.shape[1] <= 32 else [rows.max(axis=1, initial=0)]:
        np.maximum(most, column, out=most)
    return most
