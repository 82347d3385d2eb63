"""The plugin's loop over a batch, with direct calls to zlib. Python's `copy()` holds the GIL; this does not."""

import weakref
import zlib

import numpy as np

from ftcc_core import BatchCoder, kernel
from ftcc_gzip import LIBRARY, RAW_DEFLATE

# A z_stream, as 64-bit words.
STREAM_WORDS = 14
NEXT_IN, AVAIL_IN, NEXT_OUT, AVAIL_OUT, TOTAL_OUT = 0, 1, 3, 4, 5
OK, STREAM_END = 0, 1
STATE_BYTES = 270_000

version = LIBRARY.function("zlibVersion", 0, "intp")
start_stream = LIBRARY.function("deflateInit2_", 8)
set_dictionary = LIBRARY.function("deflateSetDictionary", 3)
copy_stream = LIBRARY.function("deflateCopy", 2)
deflate = LIBRARY.function("deflate", 2)
end_stream = LIBRARY.function("deflateEnd", 1)


def prime(dictionary: bytes, level: int) -> BatchCoder:
    primed = np.zeros(STREAM_WORDS, np.int64)
    coder = BatchCoder(_compress_each, primed.ctypes.data, keep=primed, nbytes=STATE_BYTES)
    weakref.finalize(coder, _end, primed).atexit = False
    if not _prime(primed, np.frombuffer(dictionary, np.uint8), level):
        raise MemoryError("zlib could not prepare a dictionary")
    return coder


@kernel(_nrt=False)
def _prime(stream: np.ndarray, window: np.ndarray, level: int) -> bool:
    address, method, memory, strategy = stream.ctypes.data, zlib.DEFLATED, zlib.DEF_MEM_LEVEL, zlib.Z_DEFAULT_STRATEGY
    if start_stream(address, level, method, RAW_DEFLATE, memory, strategy, version(), 8 * STREAM_WORDS) != OK:
        return False
    return not len(window) or set_dictionary(address, window.ctypes.data, len(window)) == OK


@kernel(_nrt=False)
def _end(stream: np.ndarray) -> None:
    end_stream(stream.ctypes.data)


@kernel()
def _compress_each(
    data: np.ndarray, bounds: np.ndarray, work: np.ndarray, output: np.ndarray, lengths: np.ndarray
) -> None:
    stream = np.empty(STREAM_WORDS, np.int64)
    for i in range(len(work)):
        text, primed = work[i, 0], work[i, 1]
        if copy_stream(stream.ctypes.data, primed) != OK:
            return
        stream[NEXT_IN], stream[AVAIL_IN] = np.intp(data.ctypes.data) + bounds[text], bounds[text + 1] - bounds[text]
        stream[NEXT_OUT], stream[AVAIL_OUT] = output.ctypes.data, len(output)
        if deflate(stream.ctypes.data, zlib.Z_FINISH) == STREAM_END:
            lengths[i] = stream[TOTAL_OUT]
        end_stream(stream.ctypes.data)
