"""Works on Arrow columns without making a Python value of each cell.

Arrays are built from buffers here: given Python values, `pyarrow.array` and `pyarrow.scalar` import pandas.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute, types

from ftcc_core.support.limits import MAX_TEXT_CHARACTERS
from ftcc_core.tables.cells import Cells
from ftcc_core.tables.rows import Rows

STRING = pyarrow.string()


def string_array(texts: Sequence[Any]) -> Any:
    """The texts are strings or None."""
    try:
        validity, cells = None, Cells.of(texts)
    except TypeError:
        validity = _bits(np.array([text is not None for text in texts]))
        cells = Cells.of([text or "" for text in texts])
    return pyarrow.Array.from_buffers(STRING, len(texts), [validity, *map(pyarrow.py_buffer, cells)])


@cache
def string_scalar(text: str) -> Any:
    return string_array([text])[0]


def number_array(numbers: np.ndarray) -> Any:
    data = _bits(numbers) if numbers.dtype == bool else pyarrow.py_buffer(np.ascontiguousarray(numbers))
    return pyarrow.Array.from_buffers(pyarrow.from_numpy_dtype(numbers.dtype), len(numbers), [None, data])


def _bits(flags: np.ndarray) -> Any:
    return pyarrow.py_buffer(np.packbits(flags, bitorder="little"))


def flags_of(booleans: Any) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(booleans.buffers()[1], np.uint8), bitorder="little")
    return bits[booleans.offset : booleans.offset + len(booleans)].view(bool)


def cells_of(strings: Any) -> Cells:
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return Cells(bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]])


def plain_strings(array: Any) -> Any:
    """A column of any kind of strings as plain ones, with empty strings for nulls. Any other column gives None."""
    kind = array.type.value_type if types.is_dictionary(array.type) else array.type
    if not (types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)):
        return None
    strings = array if array.type == STRING else array.cast(STRING)
    try:
        strings.validate(full=True)
    except pyarrow.ArrowInvalid:  # It is not UTF-8.
        return None
    return compute.coalesce(strings, string_scalar("")) if strings.null_count else strings


def cells_as_typed(array: Any) -> Cells | None:
    """A column of strings or of integers. Arrow would spell any other kind in its own way, so that gives None."""
    strings = plain_strings(array.cast(STRING) if types.is_integer(array.type) else array)
    return None if strings is None else cells_of(strings)


def joined_texts(columns: Sequence[Any]) -> Any:
    """The columns with line breaks between them. None unless all hold strings that are surely within the limit."""
    parts = [None if column is None else plain_strings(column) for column in columns]
    if not parts or any(part is None for part in parts):
        return None
    texts, nothing = parts[0], string_scalar("")
    for part in parts[1:]:
        both = (np.diff(cells_of(texts).bounds) > 0) & (np.diff(cells_of(part).bounds) > 0)
        between = compute.if_else(number_array(both), string_scalar("\n"), nothing)
        texts = compute.binary_join_element_wise(texts, between, part, nothing)
    return texts if np.diff(cells_of(texts).bounds).max() <= MAX_TEXT_CHARACTERS else None


def blank_flags(strings: Any) -> np.ndarray:
    """Which strings are null, empty or all spaces."""
    empty = np.diff(cells_of(strings).bounds) == 0
    return empty | flags_of(compute.utf8_is_space(strings)) if not empty.all() else empty


def python_values(array: Any) -> list[Any]:
    """Never fails for a value that Python cannot hold, since the column may be one that is only passed through."""
    # Python's own times stop at microseconds.
    if getattr(array.type, "unit", "") != "ns":
        with suppress(OverflowError, ValueError, KeyError, ImportError, pyarrow.ArrowException):
            return array.to_pylist()
    if types.is_string(array.type) or types.is_large_string(array.type):
        cells = array.cast(pyarrow.large_binary()).to_pylist()
        return [None if cell is None else cell.decode(errors="replace") for cell in cells]
    # Without its zone, a time is in UTC and needs no time-zone database.
    unzoned = _retyped(array.type, lambda kind: pyarrow.timestamp(kind.unit) if types.is_timestamp(kind) else kind)
    cells = array.cast(unzoned).cast(_retyped(unzoned, lambda kind: STRING)).to_pylist()
    return [cell and f"{cell}Z" for cell in cells] if getattr(array.type, "tz", None) else cells


def _retyped(kind: Any, change: Callable[[Any], Any]) -> Any:
    """The type with each date, time and duration in it changed."""
    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(_retyped(field.type, change)) for field in kind])
    if types.is_map(kind):
        return pyarrow.map_(_retyped(kind.key_type, change), _retyped(kind.item_type, change))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pyarrow.large_list(_retyped(kind.value_type, change))
    return change(kind) if types.is_temporal(kind) else kind


class _Columns(Mapping[str, list[Any]]):
    """Arrow arrays seen as lists. One is converted only when asked for."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays = arrays

    def __getitem__(self, name: str) -> list[Any]:
        return python_values(self._arrays[name])

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def arrow_rows(titles: Mapping[str, str], arrays: Sequence[Any], **details: Any) -> Rows:
    typed = dict(zip(titles, arrays, strict=True))
    return Rows(len(arrays[0]) if arrays else 0, _Columns(typed), titles, typed=typed, **details)
