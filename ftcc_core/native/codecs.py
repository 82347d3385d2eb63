"""Lets a kernel call the C library inside a codec's Python binding, so that a whole batch runs without the GIL."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from ftcc_core.errors import PluginError


class CLibrary:
    """The C functions that an extension module exports. Every argument is passed as an integer or an address.

    `symbols` are all the functions that a plugin's direct route calls, so that one check covers the route.
    """

    def __init__(self, module: str, symbols: Sequence[str] = ()) -> None:
        spec, self._module, self._symbols = find_spec(module), module, symbols
        self._library = spec and (ctypes.CDLL(spec.origin) if spec.has_location else ctypes.pythonapi)

    def exports(self, *names: str) -> bool:
        """Whether those, or else all `symbols`, can be called. Never where a C long is not 64 bits, as on Windows."""
        plain_words = ctypes.sizeof(ctypes.c_long) == 8 and sys.byteorder == "little"
        return plain_words and all(hasattr(self._library, name) for name in names or self._symbols)

    @property
    def best_route(self) -> str:
        return "direct" if self.exports() else "portable"

    def is_direct(self, route: str) -> bool:
        """Whether a member takes the direct route. Where that is closed it is refused, since its sizes would change."""
        if route == "direct" and not self.exports():
            raise PluginError(
                f"A member has route=direct, which calls C functions that {self._module} does not export on this "
                "platform, and the other route gives other sizes. Train the model here, or with route=portable."
            )
        return route == "direct"

    def function(self, name: str, arguments: int, returns: str = "int32") -> Any:
        """A function that kernels can call. It `returns` the numba type of that name: `intp` for an address."""
        if self._symbols and name not in self._symbols:
            raise ValueError(f"{name} is not among the library's symbols, so `exports` does not check it")
        from llvmlite.binding import add_symbol
        from numba import types

        # A cached kernel finds the function by this name, wherever the library is loaded next time.
        add_symbol(f"ftcc_{name}", ctypes.cast(getattr(self._library, name), ctypes.c_void_p).value)
        return types.ExternalFunction(f"ftcc_{name}", getattr(types, returns)(*[types.intp] * arguments))


class Batch:
    """Texts end to end, as kernels take them: text `i` is `data[bounds[i]:bounds[i + 1]]`."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.texts, self.lengths = texts, np.fromiter(map(len, texts), np.int64, len(texts))
        self.bounds = np.zeros(len(texts) + 1, np.int64)
        self.lengths.cumsum(out=self.bounds[1:])
        self.data = np.frombuffer(b"".join([*texts, bytes(8)]), np.uint8)  # A kernel may read eight bytes at a time.


class BatchCoder:
    """A prepared dictionary at the address `handle`, for `kernel(data, bounds, work, output, lengths, *settings)`.

    For each `i` and `text, handle = work[i]`, the kernel compresses `data[bounds[text]:bounds[text + 1]]` to the start
    of `output`, and sets `lengths[i]`, which stays 0 if the library fails. One call serves many dictionaries of a
    member, so `settings` must be the same for all, and the kernel must not change what a handle points to.
    `keep` is what must live as long as the handle, and `nbytes` the memory that it all holds.
    """

    def __init__(self, kernel: Callable[..., None], handle: int, *settings: Any, keep: Any, nbytes: int) -> None:
        self._kernel, self._settings, self._keep, self.handle, self.nbytes = kernel, settings, keep, handle, nbytes

    def __call__(self, texts: Sequence[bytes]) -> np.ndarray:
        return self.bits(Batch(texts), np.column_stack([np.arange(len(texts)), np.full(len(texts), self.handle)]))

    def bits(self, batch: Batch, work: np.ndarray) -> np.ndarray:
        return 8.0 * self._run(batch, work)[0]

    def compress(self, data: bytes) -> bytes:
        lengths, output = self._run(Batch([data]), np.array([[0, self.handle]]))
        return output[: lengths[0]].tobytes()

    def _run(self, batch: Batch, work: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        output = np.empty(batch.lengths.max(initial=0) * 5 // 4 + 2048, np.uint8)
        lengths = np.zeros(len(work), np.int64)
        self._kernel(batch.data, batch.bounds, work, output, lengths, *self._settings)
        if np.count_nonzero(lengths) < len(lengths):
            raise MemoryError("the library could not compress a text")
        return lengths, output
