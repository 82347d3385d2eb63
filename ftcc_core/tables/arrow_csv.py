"""Spells a batch of Arrow columns as CSV, by the rules of `text_formats.csv_cells`, at the speed of Arrow's writer.

That writer itself would quote every string, and guard no formula.
"""

from typing import Any

import numpy as np
from pyarrow import compute, types

from ftcc_core.tables.arrow import STRING, bytes_of, number_array, plain_strings, string_array, string_scalar
from ftcc_core.tables.layout import Columns, Layout
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.text_formats import FORMULA, NEEDS_QUOTES
from ftcc_core.tables.values import all_spelled

_MAY_START_FORMULA = np.isin(np.arange(256), list(b"=+-@ \t\r\n"))


def csv_bytes(layout: Layout, rows: Rows, added: Columns, separator: str) -> memoryview:
    layout.check(rows)
    cells = [_own_cells(rows, name) for name in layout.titles] + [_added_cells(values) for values in added.values()]
    cells[-1] = compute.binary_join_element_wise(cells[-1], string_scalar(""), string_scalar("\n"))
    return bytes_of(compute.binary_join_element_wise(*cells, string_scalar(separator)))[1].data


def _own_cells(rows: Rows, name: str) -> Any:
    if name not in rows.columns:
        return string_scalar("")
    if (array := rows.typed.get(name)) is not None:
        if types.is_integer(array.type):
            return plain_strings(array.cast(STRING))
        if (strings := plain_strings(array)) is not None:
            return _guarded_and_quoted(strings)
    return _added_cells(rows.columns[name])


def _added_cells(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        cells = number_array(values).cast(STRING)
        # Arrow spells 1.0 as 1, and tiny numbers in its own way.
        odd = (values == values.round()) | (abs(values) < 1e-4)
        if values.dtype.kind != "f" or not odd.any():
            return cells
        return compute.replace_with_mask(cells, number_array(odd), string_array(all_spelled(values[odd].tolist())))
    try:
        strings = plain_strings(string_array(values))
    except TypeError:
        strings = string_array(all_spelled(values))
    return _guarded_and_quoted(strings)


def _guarded_and_quoted(strings: Any) -> Any:
    starts, data = bytes_of(strings)
    if not len(data):
        return strings
    suspect = _MAY_START_FORMULA[data.take(starts[:-1], mode="clip")] & (starts[1:] > starts[:-1])
    if suspect.any():
        cells = strings.filter(number_array(suspect)).to_pylist()
        guarded = string_array([f"'{cell}" if FORMULA.match(cell) else cell for cell in cells])
        strings = compute.replace_with_mask(strings, number_array(suspect), guarded)
        starts, data = bytes_of(strings)
    special = np.zeros(len(data), bool)
    for mark in NEEDS_QUOTES.encode():
        special |= data == mark
    places = np.flatnonzero(special)
    if not len(places):
        return strings
    if (data[places] == ord('"')).any():
        strings = compute.replace_substring(strings, '"', '""')
    needed = number_array(np.diff(np.searchsorted(places, starts)) > 0)
    quotes = compute.if_else(needed, string_scalar('"'), string_scalar(""))
    return compute.binary_join_element_wise(quotes, strings, quotes, string_scalar(""))
