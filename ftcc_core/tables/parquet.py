"""Reads and writes Parquet."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow
import pyarrow.parquet
from pyarrow import compute

from ftcc_core.errors import DataError
from ftcc_core.support.progress import task
from ftcc_core.tables.arrow import STRING, arrow_rows, number_array, string_array
from ftcc_core.tables.layout import Batch, Layout, as_list
from ftcc_core.tables.metadata import class_names, with_metadata
from ftcc_core.tables.reading import Reading, folded
from ftcc_core.tables.rows import BATCH_BYTES, Rows, unique_titles
from ftcc_core.tables.stream import PIECE_BYTES, Stream
from ftcc_core.tables.values import encodable, spelled

_MOST_BATCH_ROWS = 1 << 16
# What a batch may take if each of its rows repeats a dictionary's longest value.
_WORST_BATCH_BYTES = 4 * BATCH_BYTES


def read_parquet(stream: Stream, reading: Reading, every_column: bool) -> Iterator[Rows]:
    try:
        source = stream.seekable()
        file = pyarrow.parquet.ParquetFile(source, buffer_size=PIECE_BYTES, pre_buffer=False)
        schema, names = file.schema_arrow, class_names(file.schema_arrow)
        yield arrow_rows(unique_titles(schema.names), [pyarrow.nulls(0, kind) for kind in schema.types], schema=schema)
        used = [name for name in dict.fromkeys(schema.names) if folded(name) in reading.used_names]
        with task("Reading rows", file.metadata.num_rows) as advance:
            for group in range(file.num_row_groups):
                columns = None if every_column else used
                size = _batch_rows(source, file.metadata, group, columns)
                for batch in file.iter_batches(size, [group], columns, use_threads=False):
                    yield arrow_rows(unique_titles(batch.schema.names), batch.columns, class_names=names)
                    advance(batch.num_rows)
    except MemoryError, DataError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        if getattr(error, "errno", None):
            raise
        if isinstance(error, NotImplementedError) or "ncrypt" in str(error):
            raise DataError(f"{stream.name} uses what Arrow cannot read ({error}). Save it in another way.") from None
        raise DataError(f"{stream.name} is damaged or is not Parquet ({error}). Get a whole copy.") from None


def _batch_rows(source: Any, metadata: Any, number: int, columns: list[str] | None) -> int:
    """How many rows of a row group make a batch of bounded size.

    A value that many rows repeat is stored once, so the stored size is not enough: the first row is read as well,
    with the dictionary that its column has.
    """
    group = metadata.row_group(number)
    chunks = [group.column(index) for index in range(group.num_columns)]
    chunks = [chunk for chunk in chunks if columns is None or chunk.path_in_schema.split(".")[0] in columns] or chunks
    stored = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
    rows = min(_MOST_BATCH_ROWS, BATCH_BYTES * group.num_rows // max(stored, 1))
    strings = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    strings = [chunk for chunk in strings if rows * chunk.total_uncompressed_size > _WORST_BATCH_BYTES]
    if strings:
        shared = [chunk.path_in_schema for chunk in strings if chunk.has_dictionary_page]
        file = pyarrow.parquet.ParquetFile(
            source, metadata=metadata, read_dictionary=shared, buffer_size=PIECE_BYTES, pre_buffer=False
        )
        first = next(file.iter_batches(1, [number], [chunk.path_in_schema for chunk in strings], use_threads=False))
        rows = min(rows, _WORST_BATCH_BYTES // max(sum(map(_longest_value, first.columns)), 1))
    return max(rows, 1)


def _longest_value(array: Any) -> int:
    if isinstance(array, pyarrow.DictionaryArray):
        return compute.max(compute.binary_length(array.dictionary)).as_py() or 0
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_longest_value, array.flatten()))
    return _longest_value(array.values) if hasattr(array, "values") else array.nbytes


def write_parquet(file: BinaryIO, layout: Layout, batches: Iterable[Batch]) -> None:
    """Columns that came from Parquet keep their types and metadata; those from other formats are text."""
    own = {name: layout.types.get(name) or STRING for name in layout.titles}
    added_kinds = [_kind_of(as_list(examples)) for examples in layout.added.values()]
    schema = pyarrow.schema(zip(map(encodable, layout.unique_header), [*own.values(), *added_kinds], strict=True))
    schema = with_metadata(schema, layout)
    # Confidences seldom repeat, so looking them up in a dictionary would only cost time.
    repeating = [field.name for field in schema if not pyarrow.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        for rows, added in batches:
            layout.check(rows)
            arrays = [_own_array(rows, name, kind) for name, kind in own.items()]
            arrays += map(_array, added.values(), added_kinds, strict=True)
            if rows.count:
                writer.write_batch(pyarrow.RecordBatch.from_arrays(arrays, schema=schema))


def _own_array(rows: Rows, name: str, kind: Any) -> Any:
    if name in rows.typed and rows.typed[name].type == kind:
        return rows.typed[name]
    return _array(rows.columns[name], kind) if name in rows.columns else pyarrow.nulls(rows.count, kind)


def _kind_of(examples: list[Any]) -> Any:
    plain = {str: STRING, float: pyarrow.float64()}
    if len(kinds := set(map(type, examples))) == 1 and kinds <= plain.keys():
        return plain[kinds.pop()]
    try:
        return pyarrow.array(examples).type
    except pyarrow.ArrowException, OverflowError, UnicodeError:
        return STRING


def _array(values: Any, kind: Any) -> Any:
    if isinstance(values, np.ndarray):
        return number_array(values).cast(kind)
    if kind != STRING:
        return pyarrow.array(values, kind)
    try:
        return string_array(values)
    except TypeError:
        return string_array([None if value is None else spelled(value) for value in values])
