"""Indexes a dictionary once, and attaches it to the stream of each text."""

import threading
from typing import Any

import numpy as np

from ftcc_core import BatchCoder, kernel
from ftcc_lz4 import LIBRARY

SHORTEST_MATCH = 4

state_bytes = LIBRARY.function("LZ4_sizeofStateHC", 0)
start_stream = LIBRARY.function("LZ4_initStreamHC", 2, "intp")
reset_stream = LIBRARY.function("LZ4_resetStreamHC_fast", 2, "void")
load_dictionary = LIBRARY.function("LZ4_loadDictHC", 3)
attach_dictionary = LIBRARY.function("LZ4_attach_HC_dictionary", 2, "void")
compress_block = LIBRARY.function("LZ4_compress_HC_continue", 5)


_per_thread = threading.local()


def attach(dictionary: bytes, level: int) -> BatchCoder:
    window = np.frombuffer(dictionary, np.uint8)
    index = _index(window, level)
    return BatchCoder(_with_stream, window, index, level, nbytes=index.nbytes + window.nbytes)


def _with_stream(*arguments: Any) -> None:
    """Clearing a new stream takes longer than compressing a short text, so each thread keeps one."""
    if not hasattr(_per_thread, "stream"):
        _per_thread.stream = _new_stream(0)
    _compress_each(_per_thread.stream, *arguments)


@kernel()
def _new_stream(level: int) -> np.ndarray:
    stream = np.empty(state_bytes(), np.uint8)
    start_stream(stream.ctypes.data, len(stream))
    reset_stream(stream.ctypes.data, level)
    return stream


@kernel()
def _index(window: np.ndarray, level: int) -> np.ndarray:
    index = _new_stream(level)
    load_dictionary(index.ctypes.data, window.ctypes.data, len(window))
    return index


@kernel()
def _compress_each(
    stream: np.ndarray,
    data: np.ndarray,
    bounds: np.ndarray,
    output: np.ndarray,
    lengths: np.ndarray,
    window: np.ndarray,
    index: np.ndarray,
    level: int,
) -> None:
    for i in range(len(lengths)):
        reset_stream(stream.ctypes.data, level)
        if len(window) >= SHORTEST_MATCH:
            attach_dictionary(stream.ctypes.data, index.ctypes.data)
        text = data[bounds[i] : bounds[i + 1]]
        lengths[i] = compress_block(stream.ctypes.data, text.ctypes.data, output.ctypes.data, len(text), len(output))
