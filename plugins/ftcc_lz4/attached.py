"""Indexes a dictionary once, and attaches it to the stream of each text."""

import numpy as np

from ftcc_core import BatchCoder, kernel
from ftcc_lz4 import LIBRARY

state_bytes = LIBRARY.function("LZ4_sizeofStateHC", 0)
start_stream = LIBRARY.function("LZ4_initStreamHC", 2, "intp")
reset_stream = LIBRARY.function("LZ4_resetStreamHC_fast", 2, "void")
load_dictionary = LIBRARY.function("LZ4_loadDictHC", 3)
attach_dictionary = LIBRARY.function("LZ4_attach_HC_dictionary", 2, "void")
compress_block = LIBRARY.function("LZ4_compress_HC_continue", 5)


def attach(dictionary: bytes, level: int) -> BatchCoder:
    window = np.frombuffer(dictionary, np.uint8)
    index = _index(window, level)
    return BatchCoder(_compress_each, index.ctypes.data, level, keep=(window, index), nbytes=index.nbytes + len(window))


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
    data: np.ndarray, bounds: np.ndarray, work: np.ndarray, output: np.ndarray, lengths: np.ndarray, level: int
) -> None:
    stream = _new_stream(level)
    for i, (text, index) in enumerate(work):
        reset_stream(stream.ctypes.data, level)
        attach_dictionary(stream.ctypes.data, index)
        source, length = data[bounds[text] :].ctypes.data, bounds[text + 1] - bounds[text]
        lengths[i] = compress_block(stream.ctypes.data, source, output.ctypes.data, length, len(output))
    stream[0] = 0  # numba frees an array after its last use.
