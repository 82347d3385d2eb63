"""Keeps compiled kernels on disk, under a hash of all the source that went into them.

numba's own cache looks only at a kernel's file, so after an upgrade it would keep a kernel that inlines changed code.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import AppDirs

SETTINGS: Any = numba.config
CHECKSUM_BYTES = hashlib.sha256().digest_size
# Their versions are in the key, so their source need not be.
LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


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
    elif isinstance(value, FunctionType) and value.__module__.partition(".")[0] not in LIBRARIES:
        if id(value) in seen:
            return
        seen.add(id(value))
        yield _file_hash(value.__code__.co_filename) + f"{value.__module__} {value.__code__.co_firstlineno}".encode()
        names = list(dict.fromkeys(_names_in(value.__code__)))
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _sources((*map(value.__globals__.get, names), *captured, value.__defaults__), names, seen)


class KernelCache(caching.NullCache):
    """One file for each kernel, signature and processor. A file that is damaged or cannot be written is only a miss."""

    def __init__(self, function: Any, settings: dict[str, Any]) -> None:
        self._function, self._settings = function, settings
        beside_source = Path(function.__code__.co_filename).parent / "__pycache__"
        usual = [beside_source, Path(AppDirs("ftcc", False).user_cache_dir)]
        self._folders = [Path(SETTINGS.CACHE_DIR)] if SETTINGS.CACHE_DIR else usual

    @cached_property
    def _source_hash(self) -> str:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__, SETTINGS.BOUNDSCHECK
        parts = [repr((versions, self._settings)).encode(), *_sources(self._function, [], set())]
        return hashlib.sha256(b"\0".join(parts)).hexdigest()

    def _file_name(self, signature: Any, codegen: Any) -> str:
        key = repr((self._source_hash, signature, codegen.magic_tuple()))
        return f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for folder in self._folders:
            with suppress(OSError):
                content = (folder / self._file_name(signature, context.codegen())).read_bytes()
                checksum, packed = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
                if hashlib.sha256(packed).digest() == checksum:
                    return compiler.CompileResult._rebuild(context, *pickle.loads(packed))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals or compiled.lifted:  # Such code holds addresses of this process.
            return
        packed = serialize.dumps(compiled._reduce())
        for folder in self._folders:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                # A reader that meets half a file sees a wrong checksum.
                path = folder / self._file_name(signature, compiled.codegen)
                path.write_bytes(hashlib.sha256(packed).digest() + packed)
                return
