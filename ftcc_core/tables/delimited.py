"""Reads CSV and TSV.

Arrow parses the cells. It forgives a quote that is never closed, and then swallows the rows after it, so it is only
given whole rows whose quotes have been checked.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress, islice

import pyarrow
import pyarrow.csv

from ftcc_core.errors import DataError
from ftcc_core.support.limits import MAX_TEXT_CHARACTERS
from ftcc_core.support.wording import counted
from ftcc_core.tables.header import HEADER_WITHIN_ROWS, find_header, report_titles
from ftcc_core.tables.reading import SEPARATORS, Reading
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import Stream

_SAMPLE_CHARACTERS = 100_000
# Stands in for the separator of a file with one column, whose commas belong to its texts.
_NO_SEPARATOR = "\x1f"
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)")


def read_delimited(stream: Stream, reading: Reading, usual_separator: str) -> Iterator[Rows]:
    csv.field_size_limit(2 * MAX_TEXT_CHARACTERS)
    header, separator, spaced = _take_header(stream, reading, usual_separator)
    if not header:
        return
    yield Rows.under(header, [[] for _ in header])
    dialect = _Dialect(len(header), separator, spaced, reading.quotes)
    for _ in stream.turns():
        if stream.ended:
            stream.text += "\n"
        block, end = dialect.whole_rows(stream)
        if block.strip():
            yield Rows.under(header, _without_empty_rows(dialect.columns(block, stream)))
        stream.use(end)


def _take_header(stream: Stream, reading: Reading, usual_separator: str) -> tuple[list[str], str, bool]:
    """The header's cells, the separator, and whether a space follows each separator."""
    separators = list(dict.fromkeys(usual_separator + SEPARATORS))
    for _ in stream.turns():
        sample = stream.text[:_SAMPLE_CHARACTERS] + ("\n" if stream.ended else "")
        lines = _LINE.findall(sample, 0, max(sample.rfind("\n"), sample.rfind("\r")) + 1)
        tried = {separator: _first_rows(lines, separator) for separator in separators}
        headers = {separator: find_header(rows, reading) for separator, (rows, _) in tried.items()}
        separator = max(separators, key=headers.__getitem__)
        if headers[separator].has_text or len(lines) > HEADER_WITHIN_ROWS or len(sample) >= _SAMPLE_CHARACTERS:
            break
    if not sample.strip():
        return [], separator, False
    if not lines:
        raise stream.error(0, "this is too long for a header. Check the file, or name its --input-format.")
    (rows, line_ends), position = tried[separator], headers[separator].position
    if headers[separator].has_text:
        report_titles(stream.name, rows[:position])
    typed = lines[line_ends[position] : line_ends[position + 1]]
    spaced = separator != "\t" and "".join(typed).count(separator + " ") >= len(rows[position]) - 1 > 0
    header = rows[position] if spaced else _first_rows(typed, separator, skip_spaces=False)[0][0]
    stream.use(sum(map(len, lines[: line_ends[position + 1]])))
    return header, separator if len(header) > 1 else _NO_SEPARATOR, spaced


def _first_rows(lines: list[str], separator: str, skip_spaces: bool = True) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces)
    rows, line_ends = [], [0]
    for row in islice(reader, HEADER_WITHIN_ROWS):
        rows.append(row)
        line_ends.append(reader.line_num)
    return rows, line_ends


def _without_empty_rows(columns: list[list[str]]) -> list[list[str]]:
    if all(map(str.strip, columns[0])):
        return columns
    if len(columns) == 1:
        # Only a written "" gives an empty cell here, and whoever wrote it meant a row.
        return [[cell for cell in columns[0] if not cell.isspace()]]
    filled = [any(map(str.strip, row)) for row in zip(*columns, strict=True)]
    return [list(compress(column, filled)) for column in columns]


class _Dialect:
    def __init__(self, width: int, separator: str, spaced: bool, quotes: bool | None) -> None:
        self.width, self.separator, self.spaced, self.quotes = width, separator, spaced, quotes
        # Many TSV and one-column files are written with no quoting at all.
        self.may_be_unquoted = quotes is None and separator in ("\t", _NO_SEPARATOR)
        # Whether rows end in a separator that the header lacks. The first row decides.
        self.spare: bool | None = None
        between, spaces = re.escape(separator), " *+" if spaced else ""
        plain = rf'(?!")[^{between}\r\n]*+'
        opened, opened_on_one_line = r'"[^"]*+(?>(?:""[^"]*+)*)', r'"[^"\r\n]*+(?>(?:""[^"\r\n]*+)*)'

        def cell(opened: str) -> str:
            return rf'{spaces}(?>{plain}|{opened}" *+)'

        def row(opened: str) -> str:
            return rf"(?>{cell(opened)}(?:{between}{cell(opened)})*(?:\r\n?|\n))"

        self.row = re.compile(row(opened))
        self.sure_rows = re.compile(f"{row(opened_on_one_line if self.may_be_unquoted else opened)}*")
        self.unfinished_row = re.compile(rf'(?:{cell(opened)}{between})*{spaces}(?:{plain}|{opened}"? *+)\Z')

    def whole_rows(self, stream: Stream) -> tuple[str, int]:
        """The complete rows at the start of the stream's text, properly quoted, and where they end."""
        text = stream.text
        last_line_end = max(text.rfind("\n"), text.rfind("\r")) + 1
        if self.quotes is False or '"' not in text:
            return text[:last_line_end], last_line_end
        pieces, start = [], 0
        while True:
            end = self.sure_rows.match(text, start).end()  # type: ignore[union-attr]
            pieces.append(text[start:end])
            if end >= last_line_end or (not stream.ended and self.unfinished_row.match(text, end)):
                return "".join(pieces), end
            piece, start = self._doubtful_row(stream, end)
            pieces.append(piece)

    def _doubtful_row(self, stream: Stream, start: int) -> tuple[str, int]:
        if not self.may_be_unquoted:
            raise stream.error(
                start,
                "a quote opens a cell and is not closed at its end. Close it, double the quotes inside the cell, "
                "or pass --no-quotes if quotes are part of the text.",
            )
        if row := self.row.match(stream.text, start):
            tabs = {line.count("\t") for line in _LINE.findall(row[0]) if line.strip(" \r\n")}
            if self.width > 1 and tabs == {self.width - 1}:
                raise stream.error(
                    start,
                    "a quoted cell spans lines that each look like a row. Pass --no-quotes if they are rows, "
                    "or --quotes if they are one cell.",
                )
            return row[0], row.end()
        line: re.Match[str] = _LINE.match(stream.text, start)  # type: ignore[assignment]
        cells = line[0].rstrip("\r\n").replace('"', '""').split(self.separator)
        return self.separator.join(f'"{cell}"' for cell in cells) + "\n", line.end()

    def columns(self, block: str, stream: Stream) -> list[list[str]]:
        if self.spare is False and not self.spaced:
            with suppress(pyarrow.ArrowInvalid, UnicodeError):
                return self._parse_at_once(block)
        return self._parse_by_row(block, stream)

    def _parse_at_once(self, block: str) -> list[list[str]]:
        data = f"\n{block}".encode()  # Arrow would drop a U+FEFF at the very start.
        names = [str(number) for number in range(self.width)]
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, quote_char=self.quotes is not False and '"', newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string()), check_utf8=False),
        )
        return [column.to_pylist() for column in table.columns]

    def _is_empty(self, row: list[str]) -> bool:
        return not any(map(str.strip, row)) and not (self.width == 1 and row == [""])

    def _parse_by_row(self, block: str, stream: Stream) -> list[list[str]]:
        """The slow way, which can skip spaces and spare separators, and name the line of a ragged row."""
        reader = csv.reader(
            io.StringIO(block, newline=""),
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_NONE if self.quotes is False else csv.QUOTE_MINIMAL,
        )
        rows = [(reader.line_num, row) for row in reader if not self._is_empty(row)]
        for line, row in rows:
            has_spare = len(row) == self.width + 1 and not row[-1]
            self.spare = has_spare if self.spare is None else self.spare
            if not (has_spare if self.spare else len(row) == self.width):
                raise DataError(
                    f"{stream.name}, line {stream.line + line - 1:,}: this row has {counted(len(row), 'cell')} and the "
                    f"{'first row' if self.spare else 'header'} has {self.width + self.spare}. "
                    "Quote a text that holds a separator or a line break, or fill the row."
                )
        return [[row[column] for _, row in rows] for column in range(self.width)]
