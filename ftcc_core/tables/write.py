"""Writes batches of rows to standard output or, atomically, to a file."""

import codecs
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from ftcc_core.errors import DataError, OptionError
from ftcc_core.model.container import MAGIC
from ftcc_core.support.atomic import atomic_write, descriptor_of, starts_with
from ftcc_core.support.wording import visible
from ftcc_core.tables import text_formats
from ftcc_core.tables.layout import Batch, Layout
from ftcc_core.tables.reading import SUFFIXES
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import ARCHIVES, COMPRESSIONS, plain_suffix


class OutputFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    JSON = "json"
    PARQUET = "parquet"
    XLSX = "xlsx"

    @property
    def is_json(self) -> bool:
        return self in (self.JSONL, self.JSON)


def format_by_name(path: Path) -> OutputFormat | None:
    named = SUFFIXES.get(plain_suffix(path))
    return next((format for format in OutputFormat if format == named), None)


def usual_format(output: Path | None, first_input: Path | None) -> OutputFormat:
    """By the output's name. Otherwise a terminal gets a table, CSV and TSV stay as they are, and the rest is JSON."""
    if output and (named := format_by_name(output)):
        return named
    if on_screen(output):
        return OutputFormat.TABLE
    like_input = format_by_name(first_input) if first_input else None
    return like_input if like_input in (OutputFormat.CSV, OutputFormat.TSV) else OutputFormat.JSONL


def on_screen(output: Path | None) -> bool:
    return (output is None or descriptor_of(output) == 1) and sys.stdout.isatty()


def write_batches(
    path: Path | None, format: OutputFormat, layout: Layout, batches: Iterable[Batch], bom: bool = False
) -> None:
    """Each batch goes out as soon as it arrives. JSON needs no layout."""
    if bom and format not in (OutputFormat.CSV, OutputFormat.TSV):
        raise OptionError(f"--bom is for CSV and TSV, and the output is {format}. Leave it out, or pass --format csv.")
    with _destination(path) as file:
        if format in (OutputFormat.PARQUET, OutputFormat.XLSX) and file.isatty():
            raise OptionError(f"A terminal cannot show {format}. Name a file with -o.")
        try:
            file.write(codecs.BOM_UTF8 * bom)
            _write(file, format, layout, batches)
        except RecursionError:
            raise DataError(f"A field is nested too deeply to be written as {format}. Remove it.") from None


def _write(file: BinaryIO, format: OutputFormat, layout: Layout, batches: Iterable[Batch]) -> None:
    if format == OutputFormat.PARQUET:
        from ftcc_core.tables.parquet import write_parquet

        write_parquet(file, layout, batches)
    elif format == OutputFormat.XLSX:
        from ftcc_core.tables.xlsx import write_xlsx

        write_xlsx(file, layout, batches)
    else:
        to_terminal = file.isatty()
        for piece in _pieces(format, layout, batches):
            if to_terminal:
                piece = visible(piece if isinstance(piece, str) else str(piece, "utf-8"), keep="\n\t")
            file.write(piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece)
            file.flush()


def write_records(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    """Writes dictionaries as rows, in the format that the file's name gives, or else as CSV."""
    columns = {name: [record.get(name) for record in records] for name in dict.fromkeys(chain(*records))}
    write_batches(path, format_by_name(path) or OutputFormat.CSV, Layout(columns), [(Rows(len(records), {}), columns)])


def _pieces(format: OutputFormat, layout: Layout, batches: Iterable[Batch]) -> Iterator[str | memoryview]:
    match format:
        case OutputFormat.TABLE:
            return text_formats.table_pieces(layout, batches)
        case OutputFormat.JSONL:
            return text_formats.jsonl_pieces(batches)
        case OutputFormat.JSON:
            return text_formats.json_array_pieces(batches)
    from ftcc_core.tables.csv_writer import delimited_pieces

    return delimited_pieces(layout, batches, "\t" if format == OutputFormat.TSV else ",")


@contextmanager
def _destination(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdout.buffer
        return
    if (suffix := plain_suffix(path)) in {*ARCHIVES, ".ods", ".xls", ".xlsb", ".xlsm"}:
        raise OptionError(f"Cannot write {suffix} files. End the name in .csv, .jsonl, .parquet, .xlsx or .csv.gz.")
    if descriptor_of(path) is None and path.is_file() and starts_with(path, MAGIC):
        raise OptionError(f"{path} is a model, and this output is a table. Choose another path.")
    with atomic_write(path) as file:
        if compression := COMPRESSIONS.get(path.suffix.lower()):
            import pyarrow

            with pyarrow.CompressedOutputStream(file, compression) as packed:
                yield packed
        else:
            yield file
