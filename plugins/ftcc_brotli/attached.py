"""Brotli's shared dictionaries, for which the Python binding has no argument."""

import weakref

import numpy as np

from ftcc_brotli import LIBRARY
from ftcc_brotli.padding import Padding
from ftcc_core import BatchCoder, kernel, step

RAW_DICTIONARY = 0
QUALITY, WINDOW_BITS = 1, 2
FINISH = 2
DECODED, NEEDS_ROOM = 1, 3
# The window is for the text alone: the dictionary lies beyond it. Above 16 bits, each text pays for a large table.
TEXT_WINDOW_BITS = 16

prepare_dictionary = LIBRARY.function("BrotliEncoderPrepareDictionary", 7, "intp")
free_dictionary = LIBRARY.function("BrotliEncoderDestroyPreparedDictionary", 1, "void")
new_encoder = LIBRARY.function("BrotliEncoderCreateInstance", 3, "intp")
set_parameter = LIBRARY.function("BrotliEncoderSetParameter", 3)
attach_to_encoder = LIBRARY.function("BrotliEncoderAttachPreparedDictionary", 2)
encode_stream = LIBRARY.function("BrotliEncoderCompressStream", 7)
is_finished = LIBRARY.function("BrotliEncoderIsFinished", 1)
free_encoder = LIBRARY.function("BrotliEncoderDestroyInstance", 1, "void")
new_decoder = LIBRARY.function("BrotliDecoderCreateInstance", 3, "intp")
attach_to_decoder = LIBRARY.function("BrotliDecoderAttachDictionary", 4)
decode_stream = LIBRARY.function("BrotliDecoderDecompressStream", 6)
free_decoder = LIBRARY.function("BrotliDecoderDestroyInstance", 1, "void")


def attach(dictionary: bytes, level: int, padding: Padding) -> BatchCoder:
    window = _window(dictionary)
    index = _index(window, level)
    if not index:
        raise MemoryError("brotli could not prepare a dictionary")
    settings = level, padding.mask, np.frombuffer(padding.tail, np.uint8)
    coder = BatchCoder(_compress_each, index, *settings, keep=window, nbytes=6 * len(window) + 300_000)
    weakref.finalize(coder, _free, index).atexit = False
    return coder


def decode(data: bytes, dictionary: bytes) -> bytes:
    state, room = NEEDS_ROOM, 4 * len(data) + 1024
    while state == NEEDS_ROOM:
        output = np.empty(room := 4 * room, np.uint8)
        cursors = np.empty(4, np.intp)
        state = _decode(np.frombuffer(data, np.uint8), _window(dictionary), output, cursors)
    if state != DECODED:
        raise ValueError("these bytes are not a brotli stream for this dictionary")
    return output[: room - cursors[2]].tobytes()


def _window(dictionary: bytes) -> np.ndarray:
    """Brotli cannot attach an empty dictionary."""
    return np.frombuffer(dictionary or b"\0", np.uint8)


@kernel(_nrt=False)
def _index(window: np.ndarray, level: int) -> int:
    return prepare_dictionary(RAW_DICTIONARY, len(window), window.ctypes.data, level, 0, 0, 0)


@kernel(_nrt=False)
def _free(index: int) -> None:
    free_dictionary(index)


@step
def _point(cursors: np.ndarray, source: np.ndarray, length: int, target: np.ndarray) -> tuple:
    """Sets the bytes left and the place of a stream's input, then of its output. Returns the four addresses."""
    cursors[0], cursors[1], cursors[2], cursors[3] = length, source.ctypes.data, len(target), target.ctypes.data
    first = np.intp(cursors.ctypes.data)
    return first, first + 8, first + 16, first + 24


@kernel(unroll=False)
def _compress_each(
    data: np.ndarray,
    bounds: np.ndarray,
    work: np.ndarray,
    output: np.ndarray,
    lengths: np.ndarray,
    level: int,
    mask: int,
    tail: np.ndarray,
) -> None:
    cursors, padded = np.empty(4, np.intp), np.empty(len(output) + len(tail), np.uint8)
    for i in range(len(work)):
        start, end = bounds[work[i, 0]], bounds[work[i, 0] + 1]
        for at in range(end - start):
            padded[at] = data[start + at] ^ mask
        for at in range(len(tail)):
            padded[end - start + at] = tail[at]
        encoder = new_encoder(0, 0, 0)  # An encoder cannot be reset.
        if not encoder:
            return
        set_parameter(encoder, QUALITY, level)
        set_parameter(encoder, WINDOW_BITS, TEXT_WINDOW_BITS)
        if attach_to_encoder(encoder, work[i, 1]):
            left, source, room, target = _point(cursors, padded, end - start + len(tail), output)
            if encode_stream(encoder, FINISH, left, source, room, target, 0) and is_finished(encoder):
                lengths[i] = len(output) - cursors[2]
        free_encoder(encoder)


@kernel(_nrt=False)
def _decode(data: np.ndarray, window: np.ndarray, output: np.ndarray, cursors: np.ndarray) -> int:
    decoder, state = new_decoder(0, 0, 0), 0
    if decoder and attach_to_decoder(decoder, RAW_DICTIONARY, len(window), window.ctypes.data):
        left, source, room, target = _point(cursors, data, len(data), output)
        state = decode_stream(decoder, left, source, room, target, 0)
    free_decoder(decoder)
    return state
