"""Tells a file's format, and reads it as batches of rows."""

import logging
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path

from ftcc_core.support.wording import listed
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
    first, text_names = 1, None
    for rows in _batches(path, reading, labelled):
        rows.file, rows.first = "Standard input" if str(path) == "-" else str(path), first
        rows.text_names = text_names = text_names or _text_columns(rows, reading, labelled)
        first += rows.count
        yield rows


def _text_columns(rows: Rows, reading: Reading, labelled: bool) -> tuple[str, ...]:
    """The columns that were named, or else the model's, or `text`, or those of the model's that are there."""
    whole = (choice for choice in reading.text_choices if all(rows.find([name]) for name in choice))
    trained = reading.model.text
    present = tuple(name for name in trained if rows.find([name]))
    chosen = next(whole, () if reading.text else present)
    if not chosen:
        absent = next(name for name in reading.text_names if not rows.find([name]))
        otherwise = "--no-header if it has none" if labelled else "--input-format lines if each line is a text"
        raise rows.missing(absent, f"--text, or pass {otherwise}")
    if len(trained) > 1 and present and not set(map(folded, trained)) <= set(map(folded, chosen)):
        message = "%s: the model was trained on the columns %s, and gets only %s here, so it may do worse."
        logging.getLogger("ftcc").info(message, rows.file, listed(trained), listed(chosen))
    # A key that the first rows of JSON lack may come later.
    return trained if chosen == present and not reading.text else chosen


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
    if labelled or reading.text:
        stream.read_line(filled=True)
        line = _first_line(stream.text.lstrip())
        return _evident_format(line) or (InputFormat.JSON if line.startswith("{") else InputFormat.CSV)
    # A pipe may not send a second line for a long time, so the first must tell.
    stream.read_line()
    line, notices = _first_line(stream.text), logging.getLogger("ftcc")
    if found := _evident_format(line):
        notices.info("%s looks like %s. Pass --input-format lines to take each line as a text.", stream.name, found)
    elif line.startswith('{"') or "text" in _cells(line):
        notices.info("%s is read as plain lines. If it is a table, name its column with --text.", stream.name)
    return found or InputFormat.LINES


def _first_line(text: str) -> str:
    return re.split("[\r\n]", text, maxsplit=1)[0]


def _cells(line: str) -> list[str]:
    return [folded(cell).strip('"') for cell in re.split(f"[{SEPARATORS}]", line)]


def _evident_format(line: str) -> InputFormat | None:
    if _ARRAY_START.match(line):
        return InputFormat.JSON
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            return InputFormat.JSONL if "text" in map(folded, JSON_DECODER.decode(line)) else None
    if FASTTEXT_LABEL.search(line):
        return InputFormat.FASTTEXT
    cells = _cells(line)
    if len(cells) > 1 and "text" in cells and all(len(cell.split()) <= 2 for cell in cells):
        return InputFormat.TSV if "\t" in line else InputFormat.CSV
    return None
