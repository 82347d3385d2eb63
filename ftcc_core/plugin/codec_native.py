"""Lets a kernel call the C library inside a codec's Python binding, so that a whole batch runs without the GIL."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from itertools import accumulate
from types import ModuleType
from typing import Any

import numpy as np


class CLibrary:
    """The C functions that an extension module exports. Every argument is passed as an integer or an address."""

    def __init__(self, module: ModuleType) -> None:
        path = getattr(module, "__file__", None)  # A built-in module has none.
        self._library = ctypes.CDLL(path) if path else ctypes.pythonapi

    def exports(self, *names: str) -> bool:
        """Whether they can be called. Never where a C long is not 64 bits, little-endian, as on Windows."""
        plain_words = ctypes.sizeof(ctypes.c_long) == 8 and sys.byteorder == "little"
        return plain_words and all(hasattr(self._library, name) for name in names)

    def function(self, name: str, arguments: int, returns: str = "int32") -> Any:
        """A function that kernels can call. It `returns` the numba type of that name: `intp` for an address."""
        from llvmlite.binding import add_symbol
        from numba import types

        # A cached kernel finds the function by this name, wherever the library is loaded next time.
        add_symbol(f"ftcc_{name}", ctypes.cast(self._library[name], ctypes.c_void_p).value)
        return types.ExternalFunction(f"ftcc_{name}", getattr(types, returns)(*[types.intp] * arguments))


class BatchCoder:
    """A prepared dictionary whose work is done by `kernel(data, bounds, output, lengths, *state)`.

    For each `i`, the kernel compresses `data[bounds[i]:bounds[i + 1]]` to the start of `output`, and sets
    `lengths[i]`, which stays 0 if the library fails. `nbytes` is the memory that the dictionary holds.
    """

    def __init__(self, kernel: Callable[..., None], *state: Any, nbytes: int) -> None:
        self._kernel, self._state, self.nbytes = kernel, state, nbytes

    def __call__(self, texts: Sequence[bytes]) -> np.ndarray:
        return 8 * self._run(texts)[0]

    def compress(self, data: bytes) -> bytes:
        lengths, output = self._run([data])
        return output[: lengths[0]].tobytes()

    def _run(self, texts: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        sizes = list(map(len, texts))
        bounds = np.fromiter(accumulate(sizes, initial=0), np.int64, len(sizes) + 1)
        output = np.empty(max(sizes, default=0) * 5 // 4 + 1024, np.uint8)
        lengths = np.zeros(len(sizes), np.int64)
        self._kernel(np.frombuffer(b"".join(texts), np.uint8), bounds, output, lengths, *self._state)
        if np.count_nonzero(lengths) < len(sizes):
            raise MemoryError("the library could not compress a text")
        return lengths, output
