"""Reads and writes Excel workbooks."""

import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from ftcc_core.errors import DataError
from ftcc_core.support.extras import require
from ftcc_core.support.wording import listed
from ftcc_core.tables.header import HEADER_WITHIN_ROWS, Header, find_header, report_titles
from ftcc_core.tables.layout import Batch, Layout
from ftcc_core.tables.reading import Reading, folded
from ftcc_core.tables.rows import Rows, bounded_batches, numbered_header, unique_titles
from ftcc_core.tables.stream import Stream
from ftcc_core.tables.values import encodable, spelled
from ftcc_core.tables.workbook import Workbook

# Numbers that a spreadsheet shows as they were typed: it drops outer zeros, and keeps 15 digits.
_NUMBER = re.compile(r"(?=.{1,15}\Z)(?!-0\Z)-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
# A column is as wide as its longest cell among the first rows, within these numbers of characters.
_MEASURED_ROWS, _LEAST_WIDTH, _MOST_WIDTH = 200, 8, 60


class _Sheet(NamedTuple):
    name: str
    header: Header
    top: list[Sequence[Any]]
    rest: Iterator[Sequence[Any]]


def read_xlsx(stream: Stream, reading: Reading) -> Iterator[Rows]:
    sheet = _chosen_sheet(Workbook(stream.seekable(), stream.name), stream.name, reading)
    if sheet is None:
        return
    top, position = _spelled_rows(sheet.top), sheet.header.position
    if sheet.header.has_text:
        report_titles(stream.name, top[:position])
    filled = [place for row in top[position:] for place, cell in enumerate(row) if cell.strip()]
    start, end = min(filled), max(filled) + 1
    titles = unique_titles(top[position][start:end] if reading.header else numbered_header(end - start))
    yield Rows.under(titles, [[] for _ in titles])

    def rows() -> Iterator[Sequence[Any]]:
        """In a sheet of one column, an empty cell between rows is an empty text. Elsewhere it is left out, as ()."""
        gap, empty_row = 0, [""] if len(titles) == 1 else ()
        for row in chain(sheet.top[position + reading.header :], sheet.rest):
            cells = [*map(_plain, row[start:end]), *[""] * (end - max(len(row), start))]
            if any(str(cell).strip() for cell in cells):
                yield from [*[empty_row] * gap, cells]
                gap = 0
            else:
                gap += 1

    for batch in bounded_batches(rows(), lambda row: sum(len(cell) for cell in row if type(cell) is str)):
        kept = list(filter(None, batch))
        yield Rows.under(titles, [[row[place] for row in kept] for place in range(len(titles))], len(batch) - len(kept))


def _chosen_sheet(book: Workbook, file: str, reading: Reading) -> _Sheet | None:
    """The first sheet that has the columns. One that cannot be read matters only if no other has them."""
    names = book.visible
    if reading.sheet is not None:
        names = [name for name in book.sheets if folded(name) == folded(reading.sheet)]
        if not names:
            raise DataError(f"{file} has no sheet {reading.sheet!r}. Choose from: {listed(book.sheets, 20)}.")
    best, with_text, failure = None, [], None
    for name in names:
        rows = book.rows(name)
        try:
            top = list(islice(rows, HEADER_WITHIN_ROWS))
        except DataError as error:
            failure = failure or error
            continue
        if any(cell.strip() for row in _spelled_rows(top) for cell in row):
            sheet = _Sheet(name, find_header(_spelled_rows(top), reading), top, rows)
            with_text += [name] * sheet.header.has_text
            best = sheet if best is None or sheet.header[:2] > best.header[:2] else best
    if failure and not with_text:
        raise failure
    if best and (rivals := [name for name in with_text if name != best.name]):
        message = "%s: read the sheet %r, and not %s. Choose with --sheet."
        logging.getLogger("ftcc").info(message, file, best.name, listed(rivals))
    return best


def _spelled_rows(rows: list[Sequence[Any]]) -> list[list[str]]:
    width = max(map(len, rows), default=0)
    return [[spelled(_plain(cell)) for cell in row] + [""] * (width - len(row)) for row in rows]


def _plain(cell: Any) -> Any:
    """A workbook stores every number as a float, and shows 3.0 as 3."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 1e21 else cell
    return "" if cell is None else cell


def write_xlsx(file: BinaryIO, layout: Layout, batches: Iterable[Batch]) -> None:
    xlsxwriter = require("xlsxwriter", "xlsx")
    packed = io.BytesIO()
    with TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch})
        sheet = book.add_worksheet()
        patterns = {"date": "yyyy-mm-dd", "time": "hh:mm:ss", "datetime": "yyyy-mm-dd hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        body = chain.from_iterable(zip(*layout.columns(*batch), strict=True) for batch in batches)
        top: list[Any] = [layout.header, *islice(body, _MEASURED_ROWS)]
        for column, cells in enumerate(zip(*top, strict=True)):
            # The filter's button covers the end of a title.
            width = max(len(cells[0]) + 2, *(len(spelled(cell)) for cell in cells), _LEAST_WIDTH)
            sheet.set_column(column, column, min(width, _MOST_WIDTH) + 2)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        for row, cells in enumerate(chain(top, body)):
            for column, value in enumerate(cells):
                if _write_cell(sheet, (row, column), value, formats):
                    raise DataError(
                        f"Row {row:,} does not fit in xlsx, which holds 1,048,576 rows, 16,384 columns and 32,767 "
                        "characters a cell. Write CSV, JSON Lines or Parquet."
                    )
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row, len(layout.header) - 1)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _write_cell(sheet: Any, cell: tuple[int, int], value: Any, formats: dict[str, Any]) -> int:
    """Returns 0 if the value fitted. Text is stored as a string, which a spreadsheet never runs."""
    if isinstance(value, bool):
        return sheet.write_boolean(*cell, value)
    if isinstance(value, date | time) and not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900:
        return sheet.write_datetime(*cell, value, formats.get(type(value).__name__))
    text = encodable(spelled(value))
    if _NUMBER.fullmatch(text) or (isinstance(value, float) and text[-1:].isdigit()):
        return sheet.write_number(*cell, float(text))
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for markup of its own, unless it comes in pieces.
        return sheet.write_rich_string(*cell, text[0], text[1], text[2:])
    return sheet.write_string(*cell, text) if text else 0
