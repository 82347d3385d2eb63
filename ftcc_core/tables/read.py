"""Tells a file's format, and reads it as batches of rows."""

import logging
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path

from ftcc_core.tables.folder import read_folder
from ftcc_core.tables.json_objects import read_json
from ftcc_core.tables.lines import FASTTEXT_LABEL, read_fasttext, read_lines
from ftcc_core.tables.reading import SEPARATORS, SUFFIXES, InputFormat, Reading, folded
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import Stream, open_stream, plain_suffix
from ftcc_core.tables.values import JSON_DECODER

_ARRAY_START = re.compile(r"\s*\[\s*(?:\{\s*(?:\"|\Z)|\Z)")


def read_rows(path: Path, reading: Reading, labelled: bool = False) -> Generator[Rows, None, None]:
    """The rows of a file, a folder or `-`, as they arrive. The first batch has the columns that are asked for."""
    first = 1
    for number, rows in enumerate(_batches(path, reading, labelled)):
        rows.file, rows.first = "Standard input" if str(path) == "-" else str(path), first
        if number == 0:
            _check_columns(rows, reading, labelled)
        first += rows.count
        yield rows


def _check_columns(rows: Rows, reading: Reading, labelled: bool) -> None:
    for name in reading.text_names:
        if not rows.find([name]):
            raise rows.missing(name, "--text, or pass --input-format lines if each line is a text")
    # Files of JSON may well start with many rows that have no label yet.
    if labelled and rows.objects is None and not rows.find(reading.label_names):
        raise rows.missing(reading.label_names[0], "--label")


def _batches(path: Path, reading: Reading, labelled: bool) -> Iterator[Rows]:
    if path.is_dir():
        yield from read_folder(path, reading, labelled)
        return
    with open_stream(path, reading.encoding) as stream:
        yield from _reader(_format_of(path, stream, reading, labelled))(stream, reading)


def _reader(format: InputFormat) -> Callable[[Stream, Reading], Iterator[Rows]]:
    """Arrow is slow to import, so only the formats that need it do."""
    match format:
        case InputFormat.CSV | InputFormat.TSV:
            from ftcc_core.tables.delimited import read_delimited

            return lambda stream, reading: read_delimited(stream, reading, "," if format == "csv" else "\t")
        case InputFormat.PARQUET:
            from ftcc_core.tables.parquet import read_parquet

            return read_parquet
        case InputFormat.XLSX:
            from ftcc_core.tables.xlsx import read_xlsx

            return read_xlsx
    return {InputFormat.LINES: read_lines, InputFormat.FASTTEXT: read_fasttext}.get(format, read_json)


def _format_of(path: Path, stream: Stream, reading: Reading, labelled: bool) -> InputFormat:
    if reading.input_format:
        return reading.input_format
    if stream.starts_with(b"PK\x03\x04") or stream.starts_with(b"\xd0\xcf\x11\xe0"):
        return InputFormat.XLSX
    if named := SUFFIXES.get(plain_suffix(path)):
        return named
    if stream.starts_with(b"PAR1\x15"):
        return InputFormat.PARQUET
    must_be_table = labelled or bool(reading.text)
    stream.read_line()
    while must_be_table and stream.text.isspace() and not stream.ended:
        stream.read_more()
    found = _format_of_line(
        re.split("[\r\n]", stream.text.lstrip() if must_be_table else stream.text, maxsplit=1)[0], must_be_table
    )
    if found != InputFormat.LINES and not must_be_table:
        message = "%s looks like %s. Pass --input-format lines to take each line as a text."
        logging.getLogger("ftcc").info(message, stream.name, found)
    return found


def _format_of_line(line: str, must_be_table: bool) -> InputFormat:
    """Judges by the first line alone, since a pipe may not send a second for a long time."""
    if _ARRAY_START.match(line) or (must_be_table and line.startswith("{")):
        return InputFormat.JSON
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            if "text" in map(folded, JSON_DECODER.decode(line)):
                return InputFormat.JSONL
    if FASTTEXT_LABEL.search(line):
        return InputFormat.FASTTEXT
    cells = [folded(cell).strip('"') for cell in re.split(f"[{SEPARATORS}]", line)]
    is_header = len(cells) > 1 and "text" in cells and all(len(cell.split()) <= 2 for cell in cells)
    return InputFormat.CSV if is_header or must_be_table else InputFormat.LINES
