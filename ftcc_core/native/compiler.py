"""Cuts numba's compile time by optimising each kernel once, together with all that it calls.

Left alone, numba optimises and emits machine code for every function that a kernel calls, and does so again in each
caller that inlines it. This module uses numba's private names, so pyproject.toml bounds its version.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import base, postproc, transforms
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment
from numba.core.registry import cpu_target

_signatures: dict[tuple[Any, ...], Any] = {}
_call_type = types.Function.get_call_type
_post_process = postproc.PostProcessor.run
_takes_location = cache(base._has_loc)  # type: ignore[attr-defined]


class _LazyLibrary(JITCodeLibrary):
    """A function's LLVM module. It stays apart and unoptimised until its machine code is asked for."""

    unroll = True
    _codegen: Any
    _linking_libraries: list[Any]
    _reload_init: set[Any]
    _emitted = False

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True
        self._reload_init.update(*(callee._reload_init for callee in self._linking_libraries))

    def _link_callees(self, module: Any) -> None:
        """Each once. numba would copy a function into every caller above it."""
        waiting, linked = [*self._linking_libraries], set()
        while waiting:
            if (callee := waiting.pop()) not in linked:
                linked.add(callee)
                module.link_in(JITCodeLibrary._get_module_for_linking(callee), preserve=True)
                waiting += callee._linking_libraries

    def _get_module_for_linking(self) -> Any:
        """For a caller that is no kernel."""
        self._link_callees(module := super()._get_module_for_linking().clone())
        return module

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if not self._emitted and any(function.name == name for function in self._final_module.functions):
            self._emit()
        return super().get_pointer_to_function(name)

    def _emit(self) -> None:
        self._link_callees(self._final_module)
        self._linking_libraries, self._shared_module = [], None
        self._final_module.verify()
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = self.unroll
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)
        self._finalize_final_module()
        self._emitted = True
        for variable in self._final_module.global_variables:  # An inlined function needs its own to print or raise.
            if (environment := lookup_environment(variable.name)) is not None:
                self._codegen.set_env(variable.name, environment)


class _CompactLibrary(_LazyLibrary):
    unroll = False


def _remembered_call_type(function: Any, typing: Any, arguments: Any, keywords: Any) -> Any:
    """numba tries dozens of templates for an operator, again for each constant operand and on each of its passes."""
    is_operator = getattr(function.typing_key, "__module__", None) == "_operator"
    if is_operator and all(isinstance(kind, types.Number | types.CPointer | types.Array) for kind in arguments):
        arguments = tuple(map(types.unliteral, arguments))
    key = function, *arguments, *dict(keywords).items()
    if key in _signatures:
        return _signatures[key]
    signature = _call_type(function, typing, arguments, keywords)
    # Code that returns an array differs with whether its caller counts references.
    if signature and not cpu_target.target_context.data_model_manager[signature.return_type].contains_nrt_meminfo():
        _signatures[key] = signature
    return signature


def _without_liveness(processor: Any, emit_dels: bool = False, extend_lifetimes: bool = False) -> None:
    """numba finds each variable's lifetime after most passes, but needs it only to free references or to yield."""
    function = processor.func_ir
    if emit_dels or function.is_generator:
        _post_process(processor, emit_dels, extend_lifetimes)
        return
    function.blocks = transforms.canonicalize_cfg(function.blocks)
    function.variable_lifetime, function.generator_info = postproc.VariableLifetime(function.blocks), None


def _find_blas() -> None:
    """numba would import much of SciPy, only to learn whether it is there."""
    if not find_spec("scipy"):
        raise ImportError("scipy")


def with_stack_room(function: Callable[..., Any]) -> Callable[..., Any]:
    """CPython maps and frees 16 KB whenever calls cross the end of its stack of frames, as numba's often do.

    One huge frame makes it map a megabyte, of which half is left for the calls below.
    """

    def call(*arguments: Any) -> Any:
        return function(*arguments)

    call.__code__ = call.__code__.replace(co_stacksize=1 << 16)
    return call


@contextmanager
def _patched(*patches: tuple[Any, str, Any]) -> Iterator[None]:
    with ExitStack() as undo:
        for owner, name, value in patches:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


@contextmanager
def _without_collection() -> Iterator[None]:
    with ExitStack() as undo:
        if gc.isenabled():
            undo.callback(gc.enable)
            gc.disable()
        yield


@contextmanager
def whole_program(unroll: bool) -> Iterator[None]:
    """Applies to all that numba compiles within it. The caller holds numba's compiler lock."""
    codegen = cpu_target.target_context.codegen()
    if issubclass(codegen._library_class, _LazyLibrary):
        yield
        return
    with _without_collection(), _patched((import_module("numba.np.linalg"), "ensure_blas", _find_blas)):
        cpu_target.target_context.refresh()  # It compiles numba's runtime, which must not be lazy.
    set_env = codegen.set_env

    def set_env_if_emitted(name: str, environment: Any) -> None:
        if codegen._engine.is_symbol_defined(name):
            set_env(name, environment)

    with (
        _without_collection(),
        _patched(
            (codegen, "_library_class", _LazyLibrary if unroll else _CompactLibrary),
            (codegen, "set_env", set_env_if_emitted),
            (types.Function, "get_call_type", _remembered_call_type),
            (base, "_has_loc", _takes_location),
            (postproc.PostProcessor, "run", _without_liveness),
        ),
    ):
        yield
