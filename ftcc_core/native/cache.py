"""Keeps compiled kernels on disk, under a hash of all the source that went into them.

numba's own cache looks only at a kernel's file, so after an upgrade it would keep a kernel that inlines changed code.
"""

import hashlib
import logging
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, EnumType
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from numba.core.typing.templates import builtin_registry
from numba.misc.appdirs import AppDirs

from ftcc_core.errors import FtccError
from ftcc_core.native.processors import portable_levels

SETTINGS: Any = numba.config
CHECKSUM_BYTES = hashlib.sha256().digest_size
# Their versions are in the key, so their source need not be.
LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
REMEDY = "Run `ftcc compile` as the user who installed ftcc, or set NUMBA_CACHE_DIR to a writable folder."
COMPILER_FILES = [
    str(Path(__file__).with_name(name)) for name in ("compiler.py", "kernels.py", "pipeline.py", "pointers.py")
]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


@cache
def _file_hash(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def _sources(value: Any, names: list[str], seen: set[int]) -> Iterator[bytes]:
    """The source of each function that `value` reaches, and each constant that numba would freeze into the code."""
    if hasattr(value, "py_func"):
        yield repr(value.targetoptions).encode()
    value = getattr(value, "_dispatcher", value)  # Of a vectorized function.
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # A kernel's or an intrinsic's function.
    if isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, int | float | str | bytes | np.generic | np.dtype | numba.types.Type):
        yield repr((value, getattr(value, "sig", None))).encode()
    elif isinstance(value, tuple):
        for item in value:
            yield from _sources(item, names, seen)
    elif isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in LIBRARIES:
        for name in filter(vars(value).__contains__, names):
            yield from _sources(vars(value)[name], [other for other in names if other != name], seen)
    elif isinstance(value, type):
        yield repr((value.__module__, value.__qualname__, getattr(value, "_fields", None))).encode()
        if isinstance(value, EnumType):
            yield repr([*value]).encode()
        if compiled := getattr(value, "class_type", None):
            accessors = (each for both in compiled.jit_props.values() for each in both.values())
            methods = *compiled.jit_methods.values(), *compiled.jit_static_methods.values(), *accessors
            yield from _sources(methods, names, seen)
    elif isinstance(value, Enum):
        yield repr(value).encode()
    elif isinstance(value, FunctionType) and value.__module__.partition(".")[0] not in LIBRARIES:
        if id(value) in seen:
            return
        seen.add(id(value))
        yield _file_hash(value.__code__.co_filename) + f"{value.__module__} {value.__code__.co_firstlineno}".encode()
        names = list(dict.fromkeys(_names_in(value.__code__)))
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        reached = *map(value.__globals__.get, names), *captured, value.__defaults__, *_overloads(value)
        yield from _sources(reached, names, seen)


def _overloads(function: FunctionType) -> Iterator[Any]:
    """What `numba.extending.overload` puts in its place, which may stand in another file."""
    for stub, kind in builtin_registry.globals:
        if stub is function:
            yield from (getattr(template, "_overload_func", None) for template in kind.templates)


@cache
def _tell_once(level: int, message: str) -> None:
    logging.getLogger("ftcc").log(level, message)


def _external_symbols(compiled: Any) -> list[str]:
    module = compiled.library._final_module
    declared = [item.name for item in (*module.functions, *module.global_variables) if item.is_declaration]
    return [name for name in declared if not name.startswith("llvm.")]


class KernelCache(caching.NullCache):
    """One file for each kernel, signature and processor. A file that is damaged or cannot be written is only a miss.

    Without a file for this very processor, one for a portable level will do. Only `ftcc compile` makes those.
    """

    building: ClassVar[bool] = False
    """Set by `ftcc compile`: only a file for this very processor counts, and a failure to save one is an error."""

    def __init__(self, function: Any, settings: dict[str, Any]) -> None:
        self._function, self._settings = function, settings

    @cached_property
    def _folders(self) -> list[Path]:
        if SETTINGS.CACHE_DIR:
            return [Path(SETTINGS.CACHE_DIR)]
        beside_source = Path(self._function.__code__.co_filename).parent / "__pycache__"
        in_home = Path(AppDirs("ftcc", False).user_cache_dir)  # Without a home, it starts with a literal "~".
        # An image is run by another user than built it, so a home is no place for what `ftcc compile` makes.
        return [beside_source, in_home] if in_home.is_absolute() and not self.building else [beside_source]

    @cached_property
    def _source_hash(self) -> str:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__, SETTINGS.BOUNDSCHECK
        parts = [repr((versions, self._settings)).encode(), *map(_file_hash, COMPILER_FILES)]
        return hashlib.sha256(b"\0".join([*parts, *_sources(self._function, [], set())])).hexdigest()

    def _file_name(self, signature: Any, processor: tuple[str, str, str]) -> str:
        key = repr((self._source_hash, signature, processor))
        return f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        own = system, _, features = context.codegen().magic_tuple()
        portable = [] if self.building else [(system, level, "") for level in portable_levels(features)]
        for processor, folder in product([own, *portable], self._folders):
            with suppress(OSError):
                content = (folder / self._file_name(signature, processor)).read_bytes()
                checksum, packed = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
                if hashlib.sha256(packed).digest() == checksum:
                    symbols, state = pickle.loads(packed)
                    rtsys.initialize(context)
                    if not all(map(llvm.address_of_symbol, symbols)):
                        context.refresh()  # It imports all that numba can compile, which most kernels run without.
                    return compiler.CompileResult._rebuild(context, *state)
        _tell_once(logging.INFO, "Compiling for this machine, which takes some seconds.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Such code holds addresses or types of this process. Only parallel loops ask for a `reload_init`.
        is_generator = isinstance(compiled.signature.return_type, numba.types.Generator)
        if compiled.library.has_dynamic_globals or compiled.lifted or compiled.library._reload_init or is_generator:
            return
        packed = serialize.dumps((_external_symbols(compiled), compiled._reduce()))
        for folder in self._folders:
            try:
                name = self._file_name(signature, compiled.codegen.magic_tuple())
                folder.mkdir(parents=True, exist_ok=True)
                # A reader that meets half a file sees a wrong checksum.
                (folder / name).write_bytes(hashlib.sha256(packed).digest() + packed)
                return
            except OSError as error:
                if self.building:
                    raise FtccError(f"Cannot save compiled code in {folder}: {error.strerror}. {REMEDY}") from error
        _tell_once(logging.WARNING, f"The compiled code cannot be saved, so the next run compiles it again. {REMEDY}")
