"""Indexes a dictionary once, and attaches it to the stream of each text."""

import numpy as np

from ftcc_core import BatchCoder, kernel, step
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


@step
def _start(stream: np.ndarray, level: int) -> None:
    start_stream(stream.ctypes.data, len(stream))
    reset_stream(stream.ctypes.data, level)


@kernel()
def _index(window: np.ndarray, level: int) -> np.ndarray:
    index = np.empty(state_bytes(), np.uint8)
    _start(index, level)
    load_dictionary(index.ctypes.data, window.ctypes.data, len(window))
    return index


@kernel()
def _compress_each(
    data: np.ndarray, bounds: np.ndarray, work: np.ndarray, output: np.ndarray, lengths: np.ndarray, level: int
) -> None:
    stream = np.empty(state_bytes(), np.uint8)
    _start(stream, level)
    for i in range(len(work)):
        start, end = bounds[work[i, 0]], bounds[work[i, 0] + 1]
        reset_stream(stream.ctypes.data, level)
        attach_dictionary(stream.ctypes.data, work[i, 1])
        source = np.intp(data.ctypes.data) + start
        lengths[i] = compress_block(stream.ctypes.data, source, output.ctypes.data, end - start, len(output))
    stream[0] = 0  # numba frees an array after its last use.
