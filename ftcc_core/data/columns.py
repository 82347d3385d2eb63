"""An Arrow, polars or pandas column of texts, which kernels read from its UTF-8 buffers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ftcc_core.support.limits import MAX_TEXT_CHARACTERS


class TextColumn(Sequence[str]):
    """It makes Python strings only when asked for items. A slice shares the buffers."""

    def __init__(self, array: Any, data: np.ndarray, offsets: np.ndarray, first: int = 0) -> None:
        self._array, self._data, self._offsets, self._first = array, data, offsets, first

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, int):
            return self._array[self._first + rows].as_py()
        if rows.step != 1:
            return [self[row] for row in rows]
        offsets = self._offsets[rows.start : rows.start + len(rows) + 1]
        return TextColumn(self._array, self._data, offsets, self._first + rows.start)

    def __iter__(self) -> Iterator[str]:
        return iter(self._array.slice(self._first, len(self)).to_pylist())

    def ftcc_spans(self) -> Any:
        """What `strings` gives for this column."""
        return self._spans

    @cached_property
    def _spans(self) -> Any:
        from ftcc_core.native.utf8 import spans_of

        return spans_of(self._data, self._offsets)


def text_column(values: Any) -> TextColumn | None:
    """None unless the values are held as Arrow strings, with none missing and none that may be too long."""
    if isinstance(values, TextColumn):
        return values
    # A pandas column names its storage. Any other kind of it holds Python objects already.
    in_python = hasattr(values, "iloc") and getattr(getattr(values, "dtype", None), "storage", None) != "pyarrow"
    if in_python or not (hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")):
        return None
    import pyarrow as pa

    column = pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [pa.array(values)])
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()) or column.null_count or not len(column):
        return None
    if column.type == pa.string_view() or column.num_chunks > 1:
        column = column.cast(pa.large_string())
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, ends, content = array.buffers()
    kind = np.dtype(np.int32 if array.type == pa.string() else np.int64)
    offsets = np.frombuffer(ends, kind, len(array) + 1, array.offset * kind.itemsize).astype(np.int64)
    data, lengths = np.frombuffer(content or b"", np.uint8), np.diff(offsets)
    if min(offsets[0], lengths.min()) < 0 or offsets[-1] > len(data) or lengths.max() > MAX_TEXT_CHARACTERS:
        return None
    return TextColumn(array, data, offsets)
