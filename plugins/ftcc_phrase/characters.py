"""The tables that fold any character into the bytes that the tokeniser reads. docs/phrase.md describes them.

They ship as files, so that a model parses alike under every Python. tools/character_table.py writes the newest.
"""

import zlib
from pathlib import Path

import numpy as np

NEWEST_TABLE = 2
# A character has two entries. The first has its letters in the low six bytes. The next byte holds their number, and 8
# more if the last is only padding. The top byte is a mark to add to the letter before, or 0.
MOST_BYTES, LENGTH_SHIFT, PADDED, MARK_SHIFT = 6, 48, 8, 56
# The second has a byte of details for each letter: 1 for a capital, plus even numbers for its alphabet and accents.
CAPITAL, DOT_ABOVE = 1, 2
# Letters from here up are those of other alphabets. Bytes from 1 to LAST_TAIL continue a token and never start one.
NOT_ASCII, LAST_TAIL = 0x80, 31
# Later code points are rare ideographs, tags or unassigned. They share entries, by plane and by their low bits.
CODE_POINTS, SHARED_BITS, PLANES_SHIFT = 0x20000, 12, 19
ROWS = CODE_POINTS + (3 << SHARED_BITS)
_PRIVATE_USE = 0xE000


def file_of(version: int) -> Path:
    return Path(__file__).with_name(f"characters-{version}.bin")


def row_of(code: np.ndarray) -> np.ndarray:
    """For an array of code points, or in a kernel for one."""
    shared = CODE_POINTS + (code >> PLANES_SHIFT << SHARED_BITS) + (code & (1 << SHARED_BITS) - 1)
    return code - (code >= CODE_POINTS) * (code - shared)


_tables: dict[int, np.ndarray] = {}


def table(version: int) -> np.ndarray:
    """`ROWS` × 2 entries. Kernels keep its address, so threads that read it at once must all get the one that stays."""
    return _tables[version] if version in _tables else _tables.setdefault(version, _read_table(version))


def _read_table(version: int) -> np.ndarray:
    """A file holds the entries byte plane by byte plane."""
    planes = np.frombuffer(zlib.decompress(file_of(version).read_bytes()), np.uint8)
    if version > 1:
        return planes.reshape(16, ROWS).T.copy().view(np.uint64)
    # The first table has no details, and reads later code points as private use characters.
    first = planes.reshape(8, CODE_POINTS).T.copy().view(np.uint64).ravel()
    first = np.append(first, np.resize(first[_PRIVATE_USE:][: 1 << SHARED_BITS], ROWS - CODE_POINTS))
    return np.stack([first, np.zeros_like(first)], axis=1)


def entries_of(text: str, version: int) -> np.ndarray:
    """The two entries of each character."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
    return table(version).take(codes if codes.max(initial=0) < CODE_POINTS else row_of(codes), axis=0)


def folded_lengths(entries: np.ndarray) -> np.ndarray:
    return entries.view(np.uint8)[:, LENGTH_SHIFT // 8] & PADDED - 1
