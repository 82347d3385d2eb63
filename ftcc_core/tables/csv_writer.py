"""Writes CSV and TSV. Arrow's writer would quote every string and guard no formula, and the csv module is slow."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy import bool_, int32, int64, uint8

from ftcc_core.native.kernels import kernel, step
from ftcc_core.native.strings import pointer
from ftcc_core.tables.cells import Cells
from ftcc_core.tables.layout import Batch, Layout, as_list
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.values import all_spelled

# A sign alone, or before a plain number, computes nothing.
FORMULA = re.compile(r"[ \t\r\n]*+(?:[=@]|[+-](?!(?:[.,]?[0-9][0-9.,]*+(?:[eE][+-]?[0-9]+)?%?)? *\Z))")
# A guard that may have been put there. Where columns are joined into one text, each starts a line.
POSSIBLE_GUARD = re.compile(r"(?m)^'(?=\s*[=@+-])")
_MAY_START_FORMULA = np.isin(np.arange(256), list(b"=+-@ \t\r\n"))
QUOTE, GUARD, LINE_FEED, RETURN, COMMA, SEMICOLON, TAB = b"\"'\n\r,;\t"
# What a cell can need beside its doubled quotes: two quotes, a guard and a separator.
_MOST_ADDED = 4


@step
def _write_cell(cell: Any, length: int, is_formula: bool, output: Any, at: int) -> int:
    """Every separator needs quotes, because a spreadsheet chooses its own by the user's region."""
    has_quote = has_separator = False
    for place in range(length):
        byte = cell[place]
        has_quote |= byte == QUOTE
        has_separator |= (byte == COMMA) | (byte == SEMICOLON) | (byte == TAB) | (byte == LINE_FEED) | (byte == RETURN)
    quoted = has_quote | has_separator
    output[at] = QUOTE
    output[at + quoted] = GUARD
    at += quoted + is_formula
    for place in range(length if has_quote else 0):
        output[at] = output[at + 1] = byte = cell[place]
        at += 1 + (byte == QUOTE)
    for place in range(0 if has_quote else length):
        output[at + place] = cell[place]
    at += 0 if has_quote else length
    output[at] = QUOTE
    return at + quoted


@kernel(_nrt=False, unroll=False)
def _write_rows(addresses: int, width: int, count: int, separator: int, target: int) -> int:
    """Each column has three addresses: of its bounds, of its data, and of its flags for formulas."""
    columns, output, at = pointer(addresses, int64), pointer(target, uint8), 0
    for row in range(count):
        for column in range(width):
            bounds, is_formula = pointer(columns[3 * column], int32), pointer(columns[3 * column + 2], bool_)[row]
            cell = pointer(columns[3 * column + 1] + bounds[row], uint8)
            at = _write_cell(cell, bounds[row + 1] - bounds[row], is_formula, output, at) + 1
            output[at - 1] = separator if column + 1 < width else LINE_FEED
    return at


def _formula_flags(cells: Cells) -> np.ndarray:
    flags = cells.bounds[1:] > cells.bounds[:-1]
    if len(cells.data):
        flags &= _MAY_START_FORMULA[cells.data.take(cells.bounds[:-1], mode="clip")]
    flags[flags] = [FORMULA.match(cells.text(row)) is not None for row in np.flatnonzero(flags).tolist()]
    return flags


def _lines(columns: Sequence[Cells], count: int, separator: str) -> memoryview:
    arrays = [array for cells in columns for array in (*cells, _formula_flags(cells))]
    addresses = np.array([array.ctypes.data for array in arrays], int64)
    output = np.empty(sum(2 * len(cells.data) + _MOST_ADDED * count for cells in columns), uint8)
    return output[: _write_rows(addresses.ctypes.data, len(columns), count, ord(separator), output.ctypes.data)].data


def _spelled_cells(values: Any) -> Cells:
    if isinstance(values, np.ndarray) and np.isfinite(values).all():
        # As a JSON array, all are spelled in one call. Only its brackets and commas are then to go.
        spelled = np.frombuffer(msgspec.json.encode(values.tolist()), uint8)[1:]
        ends = np.append(np.flatnonzero(spelled == COMMA), len(spelled) - 1)
        return Cells(np.append(0, ends - np.arange(len(ends))).astype(int32), np.delete(spelled, ends))
    return Cells.of(all_spelled(as_list(values)))


def _own_cells(rows: Rows, name: str) -> Cells:
    if name in rows.typed:
        from ftcc_core.tables.arrow import cells_as_typed

        if (cells := cells_as_typed(rows.typed[name])) is not None:
            return cells
    return _spelled_cells(rows.columns.get(name, [""] * rows.count))


def delimited_pieces(layout: Layout, batches: Iterable[Batch], separator: str) -> Iterator[memoryview]:
    yield _lines([Cells.of([title]) for title in layout.header], 1, separator)
    for rows, added in batches:
        layout.check(rows)
        if rows.count:
            columns = [*(_own_cells(rows, name) for name in layout.titles), *map(_spelled_cells, added.values())]
            yield _lines(columns, rows.count, separator)
