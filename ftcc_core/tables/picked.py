"""Reads texts without labels, and gathers chosen rows of a file so that they can be written out again."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ftcc_core.errors import DataError
from ftcc_core.tables.read import read_rows
from ftcc_core.tables.reading import Reading
from ftcc_core.tables.rows import Rows


@dataclass
class TextFile:
    texts: list[str] = field(default_factory=list)
    # Each text's number among the file's rows, from 1, without the header and empty rows.
    rows: list[int] = field(default_factory=list)
    path: Path = Path("-")
    # The file's rows with all their columns, if they were asked for.
    batches: list[Rows] = field(default_factory=list)

    def picked(self, indices: Iterable[int]) -> Rows:
        """The whole rows of these texts, in this order."""
        return _gathered(self.batches, [self.rows[index] - 1 for index in indices])


def read_texts(path: Path, reading: Reading, keep_rows: bool = False) -> TextFile:
    """Reads every row that has a text."""
    data = TextFile(path=path)
    with closing(read_rows(path, reading, every_column=keep_rows)) as batches:
        for rows in batches:
            data.batches += [rows] * keep_rows
            for number, text in enumerate(rows.texts(), rows.first):
                if text and not text.isspace():
                    data.texts.append(text)
                    data.rows.append(number)
    if not data.texts:
        raise DataError(f"{path} has no texts. Check the file, and --text.")
    return data


def _gathered(batches: Sequence[Rows], positions: list[int]) -> Rows:
    def taken(parts: Iterable[list]) -> list:
        whole = [value for part in parts for value in part]
        return [whole[position] for position in positions]

    titles = {name: rows.title(name) for rows in batches for name in rows.columns}
    columns = {name: taken(rows.columns.get(name) or [None] * rows.count for rows in batches) for name in titles}
    gathered = Rows(len(positions), columns, titles, file=batches[0].file, schema=batches[0].schema, reordered=True)
    gathered.class_names = batches[-1].class_names
    columns |= {name: gathered.named_classes(name) for name in gathered.class_names if name in columns}
    if batches[0].objects is not None:
        gathered.objects = taken(rows.objects or [] for rows in batches)
    gathered.typed = {
        name: _taken_array([rows.typed[name] for rows in batches], positions)
        for name in titles
        if name not in gathered.class_names and all(name in rows.typed for rows in batches)
    }
    return gathered


def _taken_array(parts: list[Any], positions: list[int]) -> Any:
    import pyarrow

    whole = pyarrow.chunked_array(parts)
    try:
        return whole.take(pyarrow.array(positions, pyarrow.int64())).combine_chunks()
    except pyarrow.ArrowNotImplementedError:  # Arrow cannot take from views, also nested ones, but it can slice them.
        cells = [chunk for position in positions for chunk in whole.slice(position, 1).chunks]
        return pyarrow.chunked_array(cells, whole.type).combine_chunks()
