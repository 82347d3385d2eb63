"""Tells a file's format, and reads it as batches of rows."""

import logging
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

from ftcc_core.support.wording import listed
from ftcc_core.tables.json_objects import read_json
from ftcc_core.tables.lines import FASTTEXT_LABEL, read_fasttext, read_lines
from ftcc_core.tables.reading import SEPARATORS, SUFFIXES, InputFormat, Reading, folded
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import Stream, open_stream, plain_suffix
from ftcc_core.tables.values import JSON_DECODER

_ARRAY_START = re.compile(r"\s*\[\s*(?:\{\s*(?:\"|\Z)|\Z)")
_MAY_BE_MAIL = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:From |[A-Za-z-]+:)")
_FASTTEXT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*__label__[^\s,;|]+[ \t]")


def read_rows(path: Path, reading: Reading, labelled: bool = False, every_column: bool = True) -> Generator[Rows]:
    """The rows of a file, a folder or `-`, as they arrive. The first batch has the columns that are asked for.

    Without `every_column`, later batches may lack the columns that `reading` does not use.
    """
    first, text_names = 1, None
    for rows in _batches(path, reading, labelled, every_column):
        rows.file, rows.first = "Standard input" if str(path) == "-" else str(path), first
        rows.text_names = text_names = text_names or _text_columns(rows, reading, labelled)
        first += rows.count
        yield rows


def _text_columns(rows: Rows, reading: Reading, labelled: bool) -> tuple[str, ...]:
    """The columns that were named, or else the model's, or `text`, or those of the model's that are there."""
    whole = (choice for choice in reading.text_choices if all(map(rows.find, choice)))
    trained = reading.model.text
    present = tuple(filter(rows.find_all, trained))
    only_column = tuple(rows.columns) if not reading.header and len(rows.columns) == 1 else ()
    chosen = next(whole, () if reading.text else present or only_column)
    if not chosen:
        absent = next(name for name in reading.text_names if not rows.find(name))
        if len(rows.columns) == 1 and rows.titles and not labelled:
            raise rows.missing(absent, "--text, or pass --input-format lines if each line is a text")
        raise rows.missing(absent, "--text")
    if len(trained) > 1 and present and not set(map(folded, trained)) <= set(map(folded, chosen)):
        message = "%s: the model was trained on the columns %s, and gets only %s here, so it may do worse."
        logging.getLogger("ftcc").info(message, rows.file, listed(trained), listed(chosen))
    # A key that the first rows of JSON lack may come later.
    return trained if chosen == present and not reading.text else chosen


def _batches(path: Path, reading: Reading, labelled: bool, every_column: bool) -> Iterator[Rows]:
    """Arrow and `email` are slow to import, so only the formats that need them do."""
    if path.is_dir():
        from ftcc_core.tables.folder import read_folder

        yield from read_folder(path, reading, labelled)
        return
    with open_stream(path, reading.encoding) as stream:
        match format := reading.input_format or _format_of(path, stream, reading, labelled):
            case InputFormat.CSV | InputFormat.TSV:
                from ftcc_core.tables.delimited import read_delimited

                yield from read_delimited(stream, reading, "," if format == "csv" else "\t")
            case InputFormat.PARQUET:
                from ftcc_core.tables.parquet import read_parquet

                yield from read_parquet(stream, reading, every_column)
            case InputFormat.XLSX:
                from ftcc_core.tables.xlsx import read_xlsx

                yield from read_xlsx(stream, reading)
            case InputFormat.EML | InputFormat.MBOX:
                from ftcc_core.tables.mail import messages

                yield from Rows.of_records(messages(stream, reading), uneven=labelled)
            case InputFormat.LINES:
                yield from read_lines(stream, reading)
            case InputFormat.FASTTEXT:
                yield from read_fasttext(stream, reading)
            case _:
                yield from read_json(stream, reading)


def _format_of(path: Path, stream: Stream, reading: Reading, labelled: bool) -> InputFormat:
    start, named, notices = stream.peek(), SUFFIXES.get(plain_suffix(path)), logging.getLogger("ftcc")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return InputFormat.XLSX
    if start.startswith(b"PAR1\x15"):
        return InputFormat.PARQUET
    if named in (InputFormat.CSV, InputFormat.TSV) and reading.header and _FASTTEXT_START.match(start):
        notices.info("%s is read as fastText's lines. If it is a table, pass --no-header.", stream.name)
        return InputFormat.FASTTEXT
    if named:
        return named if start else InputFormat.JSONL  # An empty file has no rows, and is not damaged.
    if _MAY_BE_MAIL.match(start):
        from ftcc_core.tables.mail import looks_like_mail

        if looks_like_mail(start):
            notices.info("%s is read as mail. Pass --input-format lines to take each line as a text.", stream.name)
            return InputFormat.MBOX
    if not reading.header:
        stream.read_line(filled=True)
        return InputFormat.TSV if "\t" in _first_line(stream.text.lstrip()) else InputFormat.CSV
    names = set(map(folded, reading.text_names))
    if labelled or reading.text:
        stream.read_line(filled=True)
        line = _first_line(stream.text.lstrip())
        return _evident_format(line, names) or (InputFormat.JSON if line.startswith("{") else InputFormat.CSV)
    # A pipe may not send a second line for a long time, so the first must tell.
    stream.read_line()
    line = _first_line(stream.text)
    if found := _evident_format(line, names):
        notices.info("%s looks like %s. Pass --input-format lines to take each line as a text.", stream.name, found)
    elif line.startswith('{"') or names.intersection(_cells(line)):
        notices.info("%s is read as plain lines. If it is a table, name its column with --text.", stream.name)
    return found or InputFormat.LINES


def _first_line(text: str) -> str:
    return re.split("[\r\n]", text, maxsplit=1)[0]


def _cells(line: str) -> list[str]:
    return [folded(cell[:200]).strip('"') for cell in re.split(f"[{SEPARATORS}]", line)]


def _evident_format(line: str, text_names: set[str]) -> InputFormat | None:
    if _ARRAY_START.match(line):
        return InputFormat.JSON
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            return InputFormat.JSONL if text_names.intersection(map(folded, JSON_DECODER.decode(line))) else None
    if FASTTEXT_LABEL.search(line):
        return InputFormat.FASTTEXT
    cells = _cells(line)
    if (
        len(cells) > 1
        and text_names.intersection(cells)
        and all(len(cell.split()) <= 2 for cell in set(cells) - text_names)
    ):
        return InputFormat.TSV if "\t" in line else InputFormat.CSV
    return None
