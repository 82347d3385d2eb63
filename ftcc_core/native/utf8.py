"""Turns texts in one UTF-8 buffer into spans that a kernel reads as it does Python's strings."""

from typing import Any

import numpy as np
from numpy import int64, uint8, uint16, uint32

from ftcc_core.native.kernels import kernel, step
from ftcc_core.native.strings import Spans, pointer


@step
def _highest_byte(address: int, length: int) -> uint8:
    data, highest = pointer(address, uint8), uint8(0)
    for at in range(length):
        highest = data[at] if data[at] > highest else highest
    return highest


@step
def _decode(address: int, length: int, target: int, width: int) -> int:
    """Returns the number of characters. Invalid UTF-8 gives wrong characters, but stays within both buffers."""
    data, at, count = pointer(address, uint8), 0, 0
    while at < length:
        code: Any = int64(data[at])
        if code < 0xC0:
            at += 1
        elif code < 0xE0 and at + 2 <= length:
            code, at = (code & 0x1F) << 6 | data[at + 1] & 0x3F, at + 2
        elif code < 0xF0 and at + 3 <= length:
            code, at = (code & 0xF) << 12 | (data[at + 1] & 0x3F) << 6 | data[at + 2] & 0x3F, at + 3
        elif at + 4 <= length:
            code = (code & 7) << 18 | (data[at + 1] & 0x3F) << 12 | (data[at + 2] & 0x3F) << 6 | data[at + 3] & 0x3F
            code, at = code if code <= 0x10FFFF else 0xFFFD, at + 4
        else:
            code, at = 0xFFFD, length
        if width == 2:
            pointer(target, uint16)[count] = code
        else:
            pointer(target, uint32)[count] = code
        count += 1
    return count


@kernel(_nrt=False)
def _fill(address: int, offsets: np.ndarray, spans: np.ndarray, target: int) -> None:
    """ASCII is read where it lies. Other texts are decoded to `target`."""
    all_ascii = _highest_byte(address + offsets[0], offsets[len(offsets) - 1] - offsets[0]) < 0x80
    for text in range(len(offsets) - 1):
        start, length, width = address + offsets[text], offsets[text + 1] - offsets[text], 1
        highest = 0 if all_ascii else _highest_byte(start, length)
        if highest >= 0x80:
            width = 2 if highest < 0xF0 else 4
            start, length = target, _decode(start, length, target, width)
            target += (length * width + 3) & -4
        spans[3 * text], spans[3 * text + 1], spans[3 * text + 2] = start, length, width


def spans_of(data: np.ndarray, offsets: np.ndarray) -> Spans:
    """Text `i` is `data[offsets[i]:offsets[i + 1]]`. The offsets must be int64 that rise and lie within the data."""
    spans, decoded = Spans(Spans.BYTES_EACH * (len(offsets) - 1)), np.empty(offsets[-1] - offsets[0], uint32)
    spans.owners = data, decoded
    _fill(data.ctypes.data, offsets, np.frombuffer(spans, int64), decoded.ctypes.data)
    return spans
