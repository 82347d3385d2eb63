"""Compiles numba kernels the same way for the engine and for plugins."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from ftcc_core.native.cache import KernelCache


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, event: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("ftcc").info("Compiling for this machine. Later runs start at once.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(**settings: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit`: it releases the GIL, and is cached on disk where a cache folder is writable."""
    settings = {"nogil": True, "error_model": "numpy", **settings}

    def compiled(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(**settings)(function)
        dispatcher._cache = KernelCache(function, settings)
        return dispatcher

    return compiled


# A named step of a kernel. It is inlined, allocates nothing, and so counts no references.
step = kernel(forceinline=True, _nrt=False, no_cpython_wrapper=True)
