"""Opens a workbook's sheets as rows of Python values, at a cost in proportion to the file.

calamine is fast, but holds a sheet as a full grid, with a copy of a shared string for each cell that uses it. Where
that would dwarf the file, openpyxl reads the sheet a row at a time.
"""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from ftcc_core.errors import DataError
from ftcc_core.support.extras import require
from ftcc_core.tables.stream import PIECE_BYTES

_GRID_CELL_BYTES = 32
# calamine may take this much, and this many times the size of the sheets' XML.
_FREE_BYTES, _MOST_GROWTH = 100_000_000, 3
_STRING_END = re.compile(rb"si/?>(?<!<si>)(?<!:si>)|</\w+:si>")
_STRING_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})""")
_COLUMN = re.compile(rb""" r=["']([A-Z]{1,3})""")
_LAST_ROW = re.compile(rb"""(?s).* r=["'][A-Z]{1,3}(\d{1,9})["']""")
_XML_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, KeyError, IndexError, ValueError, TypeError)


class Workbook:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self._calamine, self._file, self._name = require("python_calamine", "xlsx"), file, name
        with self._errors():
            self._book = self._calamine.CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == self._calamine.SheetTypeEnum.WorkSheet]
        self.sheets = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == self._calamine.SheetVisibleEnum.Visible]

    def rows(self, sheet: str) -> Iterator[Sequence[Any]]:
        """From row 1 and column A. Rows may differ in length, and an empty cell is None or ""."""
        done = 0
        with self._errors():
            if self._fits_a_grid:
                with suppress(OverflowError):  # A duration that Python cannot hold.
                    grid = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
                    margin = [""] * grid.start[1] if grid.start else []
                    for row in grid.iter_rows() if grid.start else ():
                        yield margin + row
                        done += 1
                    return
            yield from islice(self._streamed(sheet), done, None)

    def _streamed(self, sheet: str) -> Iterator[Sequence[Any]]:
        # It warns of each feature that it would lose on saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        with closing(require("openpyxl", "xlsx").load_workbook(self._file, read_only=True, data_only=True)) as book:
            book[sheet].reset_dimensions()
            yield from book[sheet].iter_rows(values_only=True)

    @cached_property
    def _fits_a_grid(self) -> bool:
        if not zipfile.is_zipfile(self._file):
            return True
        with zipfile.ZipFile(self._file) as parts:
            strings = next((name for name in parts.namelist() if name.lower().endswith("sharedstrings.xml")), None)
            ends = [found.end() for found in _STRING_END.finditer(parts.read(strings))] if strings else []
            lengths = np.diff([0, *ends, ends[-1] if ends else 0])
            sheets = [part for part in parts.infolist() if re.search(r"(?i)worksheets/[^/]+\.xml$", part.filename)]
            return all(
                _grid_bytes(parts, part, lengths) <= _FREE_BYTES + _MOST_GROWTH * (part.file_size + lengths.sum())
                for part in sheets
            )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except self._calamine.PasswordError:
            raise DataError(f"{self._name} has a password. Save a copy without one.") from None
        except (self._calamine.CalamineError, *_XML_ERRORS) as error:
            raise DataError(f"{self._name} is damaged or is not a workbook ({error}). Save it again as xlsx.") from None


def _grid_bytes(parts: zipfile.ZipFile, sheet: zipfile.ZipInfo, string_lengths: np.ndarray) -> int:
    """About what calamine would allocate for a sheet."""
    strings, rows, columns = 0, 0, {b"A"}
    with suppress(*_XML_ERRORS), parts.open(sheet) as xml:  # Damage matters only in a sheet that is read.
        while piece := xml.read(PIECE_BYTES):
            uses = np.array(list(map(int, _STRING_USE.findall(piece))), np.int64)
            strings += int(string_lengths.take(uses, mode="clip").sum())
            columns.update(_COLUMN.findall(piece))
            rows = max(rows, int(last[1]) if (last := _LAST_ROW.match(piece)) else 0)
    width = max(sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in columns)
    return strings + rows * width * _GRID_CELL_BYTES
