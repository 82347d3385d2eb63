"""Digests a dictionary once, for any number of threads to read."""

import weakref

import numpy as np

from ftcc_core import BatchCoder, kernel
from ftcc_zstd import DAMAGED, LIBRARY

WRITE_DICTIONARY_ID = 202

new_dictionary = LIBRARY.function("ZSTD_createCDict_byReference", 3, "intp")
dictionary_bytes = LIBRARY.function("ZSTD_sizeof_CDict", 1, "intp")
free_dictionary = LIBRARY.function("ZSTD_freeCDict", 1, "intp")
new_context = LIBRARY.function("ZSTD_createCCtx", 0, "intp")
set_parameter = LIBRARY.function("ZSTD_CCtx_setParameter", 3, "intp")
use_dictionary = LIBRARY.function("ZSTD_CCtx_refCDict", 2, "intp")
compress_frame = LIBRARY.function("ZSTD_compress2", 5, "intp")
free_context = LIBRARY.function("ZSTD_freeCCtx", 1, "intp")


def digest(dictionary: bytes, level: int) -> BatchCoder:
    window = np.frombuffer(dictionary, np.uint8)
    tables, nbytes = _digest(window, level)
    if not tables:  # zstd checks the code tables at the head of a trained dictionary.
        raise ValueError(DAMAGED)
    coder = BatchCoder(_compress_each, tables, keep=window, nbytes=nbytes)
    weakref.finalize(coder, _free, tables).atexit = False
    return coder


@kernel(_nrt=False)
def _digest(window: np.ndarray, level: int) -> tuple[int, int]:
    tables = new_dictionary(window.ctypes.data, len(window), level)
    return tables, dictionary_bytes(tables)


@kernel(_nrt=False)
def _free(tables: int) -> None:
    free_dictionary(tables)


@kernel(_nrt=False)
def _compress_each(
    data: np.ndarray, bounds: np.ndarray, work: np.ndarray, output: np.ndarray, lengths: np.ndarray
) -> None:
    context = new_context()
    if not context:
        return
    set_parameter(context, WRITE_DICTIONARY_ID, 0)
    for i in range(len(work)):
        start, end = bounds[work[i, 0]], bounds[work[i, 0] + 1]
        use_dictionary(context, work[i, 1])
        length = compress_frame(
            context, output.ctypes.data, len(output), np.intp(data.ctypes.data) + start, end - start
        )
        lengths[i] = length if length > 0 else 0  # An error is negative.
    free_context(context)
