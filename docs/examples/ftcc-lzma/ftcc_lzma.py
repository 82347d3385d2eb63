"""LZMA as an ftcc compressor. Python's lzma takes no dictionary, so the dictionary goes in front of the text."""

import lzma
from functools import lru_cache

from ftcc_core import hookimpl


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None) -> bytes:
    return b"\n".join(samples)[:max_bytes]


@hookimpl
def compress(data: bytes, dictionary: bytes) -> bytes:
    # Only the bytes that the text adds may count, or the class with the smallest dictionary would always win.
    return pack(dictionary + data)[packed_length(dictionary) :]


@lru_cache(maxsize=1024)
def packed_length(dictionary: bytes) -> int:
    return len(pack(dictionary))


def pack(data: bytes) -> bytes:
    window = max(len(data), 4096)
    return lzma.compress(data, lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": window}])
