"""Reads and writes Parquet."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow
import pyarrow.parquet

from ftcc_core.errors import DataError
from ftcc_core.support.progress import task
from ftcc_core.tables.layout import Batch, Layout
from ftcc_core.tables.reading import Reading
from ftcc_core.tables.rows import BATCH_ROWS, Rows
from ftcc_core.tables.stream import PIECE_BYTES, Stream
from ftcc_core.tables.values import encodable, spelled


def read_parquet(stream: Stream, reading: Reading) -> Iterator[Rows]:
    try:
        file = pyarrow.parquet.ParquetFile(stream.seekable(), buffer_size=PIECE_BYTES, pre_buffer=False)
        yield _rows(file.schema_arrow.names, [pyarrow.nulls(0, kind) for kind in file.schema_arrow.types])
        with task("Reading rows", file.metadata.num_rows) as advance:
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                yield _rows(batch.schema.names, batch.columns)
                advance(batch.num_rows)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{stream.name} is damaged or is not Parquet ({error}). Get a whole copy.") from None


def _rows(names: list[str], arrays: list[Any]) -> Rows:
    if not names:
        return Rows(0, {})
    # Python's own times stop at microseconds.
    plain = [array.cast(pyarrow.string()) if getattr(array.type, "unit", "") == "ns" else array for array in arrays]
    rows = Rows.under(names, [array.to_pylist() for array in plain])
    rows.typed = dict(zip(rows.columns, arrays, strict=True))
    return rows


def write_parquet(file: BinaryIO, layout: Layout, batches: Iterable[Batch]) -> None:
    """Columns that came from Parquet keep their types; those from other formats are text."""
    kinds = [layout.types.get(name) or pyarrow.string() for name in layout.titles]
    kinds += [_kind_of(examples) for examples in layout.added.values()]
    schema = pyarrow.schema(zip(map(encodable, layout.unique_header), kinds, strict=True))
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for rows, added in batches:
            typed = [rows.typed.get(name) if layout.types.get(name) else None for name in layout.titles]
            columns = zip([*typed, *[None] * len(added)], layout.columns(rows, added), kinds, strict=True)
            arrays = [_array(values, kind) if array is None else array for array, values, kind in columns]
            if rows.count:
                writer.write_batch(pyarrow.record_batch(arrays, schema=schema))


def _kind_of(examples: list[Any]) -> Any:
    try:
        return pyarrow.array(examples).type
    except (pyarrow.ArrowException, OverflowError, UnicodeError):
        return pyarrow.string()


def _array(values: list[Any], kind: Any) -> Any:
    if kind == pyarrow.string():
        values = [None if value is None else encodable(spelled(value)) for value in values]
    return pyarrow.array(values, kind)
