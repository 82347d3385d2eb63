"""Spells batches of rows as JSON, or as a table for a terminal."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from ftcc_core.support.wording import visible
from ftcc_core.tables.layout import Batch, Columns, Layout, as_list, names_beside
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.values import JSON_DECODER, all_as_json, as_json, spelled

_LEAST_WIDTH = 8


def _woven(count: int, parts: Sequence[str | list[str]]) -> str:
    """For each of `count` rows, all the parts in turn: a string as it is, and of a column, that row's cell."""
    pieces = [""] * (count * len(parts))
    for position, part in enumerate(parts):
        pieces[position :: len(parts)] = [part] * count if isinstance(part, str) else part
    return "".join(pieces)


def jsonl_pieces(batches: Iterable[Batch]) -> Iterator[str]:
    return (_json_text(rows, added, "}\n") for rows, added in batches)


def json_array_pieces(batches: Iterable[Batch]) -> Iterator[str]:
    before = "\n"
    yield "["
    for rows, added in batches:
        if rows.count:
            yield before + _json_text(rows, added, "},\n").removesuffix(",\n")
            before = ",\n"
    yield "\n]\n"


def _json_text(rows: Rows, added: Columns, closing: str) -> str:
    parts: list[str | list[str]] = []
    if rows.objects is None:
        fields = dict(zip(names_beside(rows.columns, added), rows.columns.values(), strict=True)) | dict(added)
        before = "{"
    else:
        # Each object goes out as typed, with the added fields before its closing brace.
        may_clash = any(name in rows.columns for name in added)
        objects = [_without_clash(source, added) for source in rows.objects] if may_clash else rows.objects
        parts += [[source[:-1] for source in objects], [", " if '"' in source else "" for source in objects]]
        fields, before = dict(added), ""
    for name, values in fields.items():
        parts += [f"{before}{as_json(name)}: ", all_as_json(as_list(values))]
        before = ", "
    text = _woven(rows.count, [*parts, closing])
    # JSON allows these unescaped, but many readers end a line at them.
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _without_clash(source: str, added: Columns) -> str:
    fields = JSON_DECODER.decode(source)
    if fields.keys().isdisjoint(added):
        return source
    return as_json(dict(zip(names_beside(fields, added), fields.values(), strict=True)))


def table_pieces(layout: Layout, batches: Iterable[Batch]) -> Iterator[str]:
    """One line a row, cut to fit the terminal; columns widen if a later batch needs it.

    An added cell that is a tuple takes a line for each of its items.
    """
    from rich.cells import cell_len, set_cell_size

    room, header = shutil.get_terminal_size((120, 0)).columns, layout.header
    widths, waiting = [0] * len(header), [list(map(visible, header))]

    def line(cells: Iterable[str]) -> str:
        fitted = (
            set_cell_size(cell, width) if cell_len(cell) <= width else set_cell_size(cell, width - 1) + "…"
            for cell, width in zip(cells, widths, strict=True)
            if width
        )
        return "  ".join(fitted).rstrip() + "\n"

    for rows, added in (batch for batch in batches if batch[0].count):
        own = [[[cell] for cell in rows.columns.get(name, [None] * rows.count)] for name in layout.titles]
        answers = [list(map(_stacked, as_list(values))) for values in added.values()]
        for stacks in zip(*own, *answers, strict=True):
            waiting += [[visible(spelled(value)[:room]) for value in cells] for cells in zip_longest(*stacks)]
        widths = [max(width, *map(cell_len, cells)) for width, *cells in zip(widths, *waiting, strict=True)]
        texts = {column for name in rows.text_names for column in rows.find_all(name)}
        _narrow(widths, [name in texts for name in layout.titles], room)
        yield "".join(map(line, waiting))
        waiting = []


def _stacked(cell: Any) -> list[Any]:
    return [f"{value:.3f}" if type(value) is float else value for value in (cell if type(cell) is tuple else [cell])]


def _narrow(widths: list[int], is_text: list[bool], room: int) -> None:
    """The input's other columns give way first, and the answers last. A width of 0 leaves a column out."""
    texts, others = ([place for place, flag in enumerate(is_text) if flag == wanted] for wanted in (True, False))
    added = range(len(is_text), len(widths))

    def excess() -> int:
        return sum(width + 2 for width in widths if width) - 2 - room

    def cut(places: Sequence[int], least: int) -> None:
        most = max((widths[place] for place in places), default=0)
        while excess() > 0 and (most := most - 1) >= least:
            for place in places:
                widths[place] = min(widths[place], most)

    cut([*texts, *others], 4 * _LEAST_WIDTH)
    cut(others, _LEAST_WIDTH)
    cut(texts, 3 * _LEAST_WIDTH)
    cut([*texts, *added], 2 * _LEAST_WIDTH)
    spare = excess()
    for place in reversed(others):
        if spare > 0 and widths[place]:
            spare, widths[place] = spare - widths[place] - 2, 0
    cut([*texts, *added], _LEAST_WIDTH)
