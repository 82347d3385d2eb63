"""Finds the header among the first rows of a sheet or a delimited file."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from ftcc_core.support.wording import counted
from ftcc_core.tables.reading import Reading, folded

HEADER_WITHIN_ROWS = 30


class Header(NamedTuple):
    """Of two, the greater is the likelier."""

    has_text: bool
    has_label: bool
    rank: int
    position: int


def find_header(rows: Sequence[Sequence[str]], reading: Reading) -> Header:
    """The row that names the text's column, if only titles stand above it; or else the first of the fullest rows."""
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    widths = [len(cells) for cells in filled] or [0]
    found = [Header(False, False, min(widths.count(max(widths)), 3) * (max(widths) > 1), widths.index(max(widths)))]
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


def report_titles(file: str, above: Sequence[Sequence[str]]) -> None:
    if count := sum(any(map(str.strip, row)) for row in above):
        logging.getLogger("ftcc").info("%s: passed over %s above the header.", file, counted(count, "row"))
