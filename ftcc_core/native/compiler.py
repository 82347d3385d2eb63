"""Cuts numba's compile time by optimising each kernel once, together with all that it calls.

Left alone, numba optimises and emits machine code for every function that a kernel calls, down to `min`, and does so
again in each caller that inlines it. This module uses numba's private names, so pyproject.toml bounds its version.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment
from numba.core.registry import cpu_target

_scalar_signatures: dict[tuple[Any, ...], Any] = {}


class _LazyLibrary(JITCodeLibrary):
    """A function's LLVM module. It stays unoptimised, for callers to link, until its own machine code is asked for."""

    unroll = True
    _codegen: Any
    _emitted = False

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if not self._emitted and any(function.name == name for function in self._final_module.functions):
            self._emit()
        return super().get_pointer_to_function(name)

    def _emit(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = self.unroll
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)
        super()._finalize_final_module()
        self._emitted = True
        for variable in self._final_module.global_variables:  # An inlined function needs its own to print or raise.
            if (environment := lookup_environment(variable.name)) is not None:
                self._codegen.set_env(variable.name, environment)


class _CompactLibrary(_LazyLibrary):
    unroll = False


@contextmanager
def whole_program(unroll: bool) -> Iterator[None]:
    """Applies to all that numba compiles within it. The caller holds numba's compiler lock."""
    codegen, typing = cpu_target.target_context.codegen(), cpu_target.typing_context
    if issubclass(codegen._library_class, _LazyLibrary):
        yield
        return
    cpu_target.target_context.refresh()  # It compiles numba's runtime, which must not be lazy.
    resolve, set_env = typing.resolve_function_type, codegen.set_env

    def resolve_once(function: Any, arguments: Any, keywords: Any) -> Any:
        """Type inference tries dozens of templates for each operator, on each of its passes."""
        if keywords or not isinstance(function, types.Function | types.NumberClass):
            return resolve(function, arguments, keywords)
        signature = _scalar_signatures.get((function, *arguments)) or resolve(function, arguments, keywords)
        # Code that returns an array differs with whether its caller counts references.
        if signature and isinstance(signature.return_type, types.Number | types.Boolean | types.NoneType):
            _scalar_signatures[function, *arguments] = signature
        return signature

    def set_env_if_emitted(name: str, environment: Any) -> None:
        if codegen._engine.is_symbol_defined(name):
            set_env(name, environment)

    was_collecting = gc.isenabled()
    gc.disable()
    codegen._library_class = _LazyLibrary if unroll else _CompactLibrary
    codegen.set_env, typing.resolve_function_type = set_env_if_emitted, resolve_once
    try:
        yield
    finally:
        del codegen._library_class, codegen.set_env, typing.resolve_function_type
        if was_collecting:
            gc.enable()
