"""Compiles numba kernels the same way for the engine and for plugins."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from ftcc_core.native.cache import KernelCache
from ftcc_core.native.compiler import whole_program, with_stack_room
from ftcc_core.native.pipeline import PlainLoopCompiler
from ftcc_core.native.pointers import as_pointers

SETTINGS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Kernel(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile a callee again for each constant that it is given."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _PointerKernel(_Kernel):
    """Is compiled for pointers, and called with arrays."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._called_with: set[Any] = set()

    @global_compiler_lock
    def compile(self, signature: Any) -> Any:
        entry = super().compile(tuple(map(as_pointers, signature)))
        if signature not in self._called_with and signature not in self.overloads:
            self._called_with.add(signature)
            self._insert([kind._code for kind in signature], entry, False)  # type: ignore[attr-defined]
        return entry


def kernel(*, unroll: bool = True, pointers: bool = False, **settings: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit`, but it releases the GIL, and is cached on disk where a cache folder is writable.

    With `unroll=False` it compiles sooner, and its tightest loops run a little slower. With `pointers=True` it
    compiles sooner still: each array, also within a tuple, arrives as `pointer` would give it, flat and with no length.
    """
    settings = SETTINGS | settings

    def compiled(function: Callable[..., Any]) -> Any:
        pipeline = Compiler if settings.get("_nrt", True) else PlainLoopCompiler
        dispatcher: Any = (_PointerKernel if pointers else _Kernel)(function, {}, settings, pipeline)
        dispatcher._compiler.compile = whole_program(unroll)(with_stack_room(dispatcher._compiler.compile))
        if not settings.get("no_cpython_wrapper"):  # What Python cannot call is cached as part of its callers.
            dispatcher._cache = KernelCache(function, settings | {"unroll": unroll})
        return dispatcher

    return compiled


# A named step of a kernel. It is inlined, allocates nothing, and so counts no references.
step = kernel(forceinline=True, _nrt=False, no_cpython_wrapper=True)
