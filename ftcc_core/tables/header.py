"""Finds the header among the first rows of a sheet or a delimited file."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ftcc_core.support.wording import counted
from ftcc_core.tables.reading import Reading, folded

HEADER_WITHIN_ROWS = 30
# If fewer rows than this share have the same width, the separator is probably just part of the texts.
_LEAST_EVEN_SHARE = 0.8


class Header(NamedTuple):
    """A candidate. They sort from the least likely to the most."""

    has_text: bool
    has_label: bool
    rank: int
    position: int


def find_header(rows: Sequence[Sequence[str]], reading: Reading) -> Header:
    """The row that names the text's column, if only titles stand above it; or else the first row of the table.

    In a table that has no header, it is that first row.
    """
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    top = next((position for position, cells in enumerate(filled) if cells), 0)
    if not reading.header:
        return Header(False, False, _even_rows([len(row) for row in rows if row]), top)
    found = [_table_start(rows, filled, top)]
    for position, cells in enumerate(filled):
        names = set(map(folded, cells))
        has_label = any(folded(name) in names for name in reading.label_names)
        if not any(folded(name) in names for name in reading.text_names):
            continue
        # Without this, a cell that says "text" would make a header of its row.
        under_titles = all(len(above) < len(cells) or above[0].startswith("#") for above in filled[:position])
        if has_label or under_titles or not filled[position - 1]:
            found.append(Header(True, has_label, -position, position))
            if len(cells) > 1:  # One cell alone may yet be a title.
                break
    return max(found)


def _even_rows(widths: list[int]) -> int:
    """How many rows are as wide as the first, give or take a trailing separator. 0 if they make no table."""
    even = sum(width - widths[0] in (0, 1) for width in widths)
    return even if even >= _LEAST_EVEN_SHARE * len(widths) and widths and widths[0] > 1 else 0


def _table_start(rows: Sequence[Sequence[str]], filled: list[list[str]], top: int) -> Header:
    """The first row of the usual width that is full. A spreadsheet pads its titles to that width with empty cells."""
    widths = Counter(len(row) for row, cells in zip(rows, filled, strict=True) if cells)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    has_trailing = all(not row[-1] for row in rows if row and len(row) == usual)
    # The first column may have no name, as when pandas writes its index.
    fullness = {
        position: len(cells) + (not row[0].strip())
        for position, (row, cells) in enumerate(zip(rows, filled, strict=True))
        if cells and (len(row) == usual or (len(row) == usual - 1 and has_trailing))
    }
    position = max(fullness, key=fullness.__getitem__, default=top)
    rank = _even_rows([len(row) for row, cells in zip(rows[position:], filled[position:], strict=True) if cells])
    return Header(False, False, rank, position if rank else top)


def report_titles(file: str, above: Sequence[Sequence[str]]) -> None:
    if count := sum(any(map(str.strip, row)) for row in above):
        logging.getLogger("ftcc").info("%s: skipped %s above the header.", file, counted(count, "row"))
