"""The columns of an output: the inputs' own, then those that are added."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ftcc_core.errors import DataError
from ftcc_core.support.wording import listed
from ftcc_core.tables.rows import Namer, Rows

# An added column is a list, or a NumPy array of numbers.
Columns = Mapping[str, Any]
Batch = tuple[Rows, Columns]


def as_list(column: Any) -> list[Any]:
    return column if isinstance(column, list) else column.tolist()


def names_beside(names: Iterable[str], added: Iterable[str]) -> list[str]:
    """The input's names, with `input_` before any that an added column has."""
    own, reserved = list(names), set(added)
    namer = Namer([*own, *reserved])
    return [namer.unused(f"input_{name}") if name in reserved else name for name in own]


@dataclass
class Layout:
    # Each added column, with values of the kind that it holds.
    added: Columns = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    # A column's Arrow type, where all the inputs that have it agree on one.
    types: dict[str, Any] = field(default_factory=dict)
    # Each input's Arrow schema, or None if it is not Parquet.
    schemas: list[Any] = field(default_factory=list)
    reordered: bool = False

    def include(self, rows: Rows) -> None:
        self.schemas.append(rows.schema)
        self.reordered |= rows.reordered
        for name in rows.columns:
            self.titles.setdefault(name, rows.title(name))
            kind = rows.typed[name].type if name in rows.typed else None
            if self.types.setdefault(name, kind) != kind:
                self.types[name] = None

    @property
    def header(self) -> list[str]:
        return [*names_beside(self.titles.values(), self.added), *self.added]

    @property
    def unique_header(self) -> list[str]:
        return [*names_beside(self.titles, self.added), *self.added]

    def check(self, rows: Rows) -> None:
        if late := [name for name in rows.columns if name not in self.titles]:
            raise DataError(
                f"{rows.file} brings the new field {listed(late)} after the header was written. Use --format jsonl."
            )

    def columns(self, rows: Rows, added: Columns) -> list[list[Any]]:
        self.check(rows)
        gaps = [None] * rows.count
        return [*(rows.columns.get(name, gaps) for name in self.titles), *map(as_list, added.values())]
