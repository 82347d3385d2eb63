"""Reads CSV and TSV."""

import csv
import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import pyarrow
import pyarrow.compute
import pyarrow.csv

from ftcc_core.errors import DataError
from ftcc_core.support.limits import MAX_TEXT_CHARACTERS
from ftcc_core.support.wording import counted, shortened
from ftcc_core.tables.arrow import arrow_rows, blank_flags, flags_of, number_array, plain_strings
from ftcc_core.tables.header import HEADER_WITHIN_ROWS, find_header, report_titles
from ftcc_core.tables.quoting import LINE, NO_SEPARATOR, Quoting
from ftcc_core.tables.reading import SEPARATORS, Reading, folded
from ftcc_core.tables.rows import Rows, numbered_header, unique_titles
from ftcc_core.tables.stream import Stream

_SAMPLE_CHARACTERS = 100_000
_MOST_FOOTER_ROWS = 30


def read_delimited(stream: Stream, reading: Reading, usual_separator: str) -> Iterator[Rows]:
    csv.field_size_limit(2 * MAX_TEXT_CHARACTERS)
    header, separator, spaced = _take_header(stream, reading, usual_separator)
    if not header:
        return
    table, quoting = _Table(header, separator, spaced, reading), Quoting(len(header), separator, spaced, reading.quotes)
    yield Rows.under(table.titles, [[] for _ in header])
    for _ in stream.turns():
        if stream.ended and stream.text[-1:] not in "\r\n":
            stream.text += "\n"
        block, end = quoting.whole_rows(stream)
        if block:
            yield table.rows(block, stream)
        stream.use(end)
    table.report_footer(stream.name)


def _take_header(stream: Stream, reading: Reading, usual_separator: str) -> tuple[list[str], str, bool]:
    """The header's cells, the separator, and whether a space follows each separator."""
    separators = list(dict.fromkeys(usual_separator + SEPARATORS))
    for _ in stream.turns():
        sample = stream.text[:_SAMPLE_CHARACTERS] + ("\n" if stream.ended else "")
        lines = LINE.findall(sample, 0, max(sample.rfind("\n"), sample.rfind("\r")) + 1)
        tried = {separator: _first_rows(lines, separator, reading) for separator in separators}
        headers = {separator: find_header(rows, reading) for separator, (rows, _) in tried.items()}
        separator = max(separators, key=headers.__getitem__)
        found = headers[separator].has_text if reading.header else any(map(str.strip, lines))
        if found or len(lines) > HEADER_WITHIN_ROWS or len(sample) >= _SAMPLE_CHARACTERS:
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
    if reading.header:
        header = rows[position] if spaced else _first_rows(typed, separator, reading, skip_spaces=False)[0][0]
        stream.use(sum(map(len, lines[: line_ends[position + 1]])))
    else:
        header = numbered_header(len(rows[position]))
    return header, separator if len(header) > 1 else NO_SEPARATOR, spaced


def _first_rows(
    lines: list[str], separator: str, reading: Reading, skip_spaces: bool = True
) -> tuple[list[list[str]], list[int]]:
    # Without a header, the first rows are texts, and one in a TSV may open with a quote that it never closes.
    unquoted = not reading.header and (reading.quotes is False or (reading.quotes is None and separator == "\t"))
    quoting = csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces, quoting=quoting)  # type: ignore[arg-type]
    rows, line_ends = [], [0]
    for row in islice(reader, HEADER_WITHIN_ROWS):
        rows.append(row)
        line_ends.append(reader.line_num)
    return rows, line_ends


class _Ragged(NamedTuple):
    line: int
    cells: list[str]


class _Table:
    """Parses blocks of whole rows. Ragged rows are a footer if the table ends with them, and otherwise an error."""

    def __init__(self, header: list[str], separator: str, spaced: bool, reading: Reading) -> None:
        self.titles, self.width = unique_titles(header), len(header)
        self.separator, self.spaced, self.quoted = separator, spaced, reading.quotes is not False
        text_names = set(map(folded, reading.text_names))
        self.text_place = next((place for place, title in enumerate(header) if folded(title) in text_names), 0)
        # Whether rows end in a separator that the header lacks. The first row decides.
        self.trailing: bool | None = None
        self.ragged: list[_Ragged] = []
        self.after_empty_row = False

    def rows(self, block: str, stream: Stream) -> Rows:
        if not (self.trailing or self.spaced or self.ragged):
            with suppress(pyarrow.ArrowInvalid, UnicodeError):
                return self._parse_at_once(block)
        return self._parse_by_row(block, stream)

    def _parse_at_once(self, block: str) -> Rows:
        data = f"\n{block}".encode()  # Arrow would drop a U+FEFF at the very start.
        names = numbered_header(self.width)
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.quoted and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pyarrow.string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=self.width == 1,
                quoted_strings_can_be_null=False,
            ),
        )
        columns = [column.chunk(0)[1:] for column in table.combine_chunks().columns]
        empty = blank_flags(columns[0])
        if self.width == 1:
            # Whoever wrote "" meant a row. A blank line is null here.
            lengths = pyarrow.compute.binary_length(columns[0]).cast(pyarrow.bool_())
            empty &= flags_of(lengths) | flags_of(columns[0].is_null())
        for column in columns[1:]:
            if empty.any():
                empty &= blank_flags(column)
        if empty.any():
            columns = [plain_strings(column.filter(number_array(~empty))) for column in columns]
        self.after_empty_row = bool(empty[-1])
        self.trailing = False if len(columns[0]) else self.trailing
        return arrow_rows(self.titles, columns, left_out=int(empty.sum()))

    def _parse_by_row(self, block: str, stream: Stream) -> Rows:
        """The slow way, which can skip spaces and trailing separators, and name the line of a ragged row."""
        reader = csv.reader(
            io.StringIO(block, newline=""),
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
        )
        rows, left_out = [], 0
        for row in reader:
            is_empty = not any(map(str.strip, row)) and not (self.width == 1 and row == [""])
            if is_empty:
                left_out += not self.ragged
            elif self._fits(row) and not self.ragged:
                rows.append(row)
            else:
                self.ragged.append(_Ragged(stream.line + reader.line_num - 1, row))
                if self._fits(row) or len(self.ragged) > _MOST_FOOTER_ROWS or not self._may_be_footer(row):
                    raise self._refusal(stream.name)
            self.after_empty_row = is_empty or (self.after_empty_row and bool(self.ragged))
        return Rows.under(self.titles, [[row[place] for row in rows] for place in range(self.width)], left_out)

    def _fits(self, row: list[str]) -> bool:
        has_trailing = len(row) == self.width + 1 and not row[-1]
        fits = has_trailing if self.trailing else len(row) == self.width or (has_trailing and self.trailing is None)
        if fits and self.trailing is None:
            self.trailing = has_trailing
        return fits

    def _may_be_footer(self, row: list[str]) -> bool:
        """A footer stands under some rows. It is set apart by an empty row, or is short and holds no text."""
        if self.trailing is None:
            return False
        has_text = len(row) > max(self.text_place, 1) and any(map(str.isalpha, row[self.text_place]))
        return self.after_empty_row or (len(row) < self.width and (not has_text or row[0].rstrip().endswith(":")))

    def _refusal(self, file: str) -> DataError:
        line, cells = self.ragged[0]
        width = self.width + bool(self.trailing)
        if len(cells) > width:
            advice = "Put quotes around a text that holds a separator."
        else:
            advice = "Fill the row or remove it, or put quotes around a text that holds a line break."
        return DataError(
            f"{file}, line {line:,}: this row has {counted(len(cells), 'cell')} and the "
            f"{'first row' if self.trailing else 'header'} has {width}. {advice}"
        )

    def report_footer(self, file: str) -> None:
        if self.ragged:
            line, cells = self.ragged[0]
            logging.getLogger("ftcc").info(
                "%s: skipped %s under the table, from line %s: %r.",
                *(file, counted(len(self.ragged), "row"), f"{line:,}", shortened(self.separator.join(cells))),
            )
