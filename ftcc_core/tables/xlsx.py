"""Reads and writes Excel workbooks."""

import io
import logging
import re
from collections.abc import Iterable, Iterator
from datetime import date, time
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from ftcc_core.errors import DataError
from ftcc_core.support.extras import require
from ftcc_core.support.wording import listed
from ftcc_core.tables.header import HEADER_WITHIN_ROWS, find_header, report_titles
from ftcc_core.tables.layout import Batch, Layout
from ftcc_core.tables.reading import Reading, folded
from ftcc_core.tables.rows import BATCH_ROWS, Rows
from ftcc_core.tables.stream import Stream
from ftcc_core.tables.values import encodable, spelled

# Numbers that a spreadsheet shows as they were typed: it drops outer zeros, and keeps 15 digits.
_NUMBER = re.compile(r"(?=.{1,15}\Z)(?!-0\Z)-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")


def read_xlsx(stream: Stream, reading: Reading) -> Iterator[Rows]:
    calamine = require("python_calamine", "xlsx")
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream.seekable())
        names = _sheet_names(book, calamine, stream.name, reading)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except calamine.CalamineError as error:
        raise DataError(f"{stream.name} is damaged or is not a workbook ({error}). Save it again as xlsx.") from None
    tops = {
        name: [[spelled(_plain(cell)) for cell in row] for row in islice(sheet.iter_rows(), HEADER_WITHIN_ROWS)]
        for name, sheet in sheets.items()
        if sheet.height
    }
    if not tops:
        return
    headers = {name: find_header(top, reading) for name, top in tops.items()}
    name = max(headers, key=lambda name: headers[name][:2])
    if rivals := [other for other in headers if other != name and headers[other].has_text]:
        message = "%s: read the sheet %r, and not %s. Choose with --sheet."
        logging.getLogger("ftcc").info(message, stream.name, name, listed(rivals))
    position = headers[name].position
    if headers[name].has_text:
        report_titles(stream.name, tops[name][:position])
    header = tops[name][position]
    yield Rows.under(header, [[] for _ in header])
    below = islice(sheets[name].iter_rows(), position + 1, None)
    filled = (row for row in below if any(str(cell).strip() for cell in row))
    while batch := list(islice(filled, BATCH_ROWS)):
        yield Rows.under(header, [list(map(_plain, column)) for column in zip(*batch, strict=True)])


def _sheet_names(book: Any, calamine: Any, file: str, reading: Reading) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if reading.sheet is None:
        return [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    if chosen := [sheet.name for sheet in sheets if folded(sheet.name) == folded(reading.sheet)]:
        return chosen
    raise DataError(f"{file} has no sheet {reading.sheet!r}. Choose from: {listed(book.sheet_names, 20)}.")


def _plain(cell: Any) -> Any:
    """A workbook stores every number as a float, and shows 3.0 as 3."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e21 else cell


def write_xlsx(file: BinaryIO, layout: Layout, batches: Iterable[Batch]) -> None:
    xlsxwriter = require("xlsxwriter", "xlsx")
    packed = io.BytesIO()
    with TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch})
        sheet = book.add_worksheet()
        patterns = {"date": "yyyy-mm-dd", "time": "hh:mm:ss", "datetime": "yyyy-mm-dd hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        body = chain.from_iterable(zip(*layout.columns(*batch), strict=True) for batch in batches)
        for row, cells in enumerate(chain([layout.header], body)):
            for column, value in enumerate(cells):
                if _write_cell(sheet, (row, column), value, formats):
                    raise DataError(
                        f"Row {row:,} does not fit in xlsx, which holds 1,048,576 rows and 32,767 characters a cell. "
                        "Write CSV, JSON Lines or Parquet."
                    )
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
