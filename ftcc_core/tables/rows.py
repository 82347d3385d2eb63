"""A batch of rows, as every format hands it over, and the look-up of its columns."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ftcc_core.errors import DataError
from ftcc_core.support.limits import MAX_TEXT_CHARACTERS
from ftcc_core.support.wording import listed
from ftcc_core.tables.reading import Reading, folded
from ftcc_core.tables.values import all_spelled

BATCH_ROWS = 4096


@dataclass
class Rows:
    count: int
    columns: Mapping[str, list[Any]]
    # The header's own words, for columns whose name had to be made unique.
    titles: Mapping[str, str] = field(default_factory=dict)
    # Each row as typed, if it was a JSON object; the columns with their types, if they came from Parquet.
    objects: list[str] | None = None
    typed: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""
    first: int = 1
    # The columns that hold the text.
    text_names: Sequence[str] = ("text",)

    @classmethod
    def under(cls, header: Sequence[str], columns: Sequence[list[Any]]) -> "Rows":
        titles: dict[str, str] = {}
        for title in header:
            titles[unused_name(title, [*titles, *header]) if title in titles else title] = title
        return cls(len(columns[0]), dict(zip(titles, columns, strict=True)), titles)

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    def find(self, names: Iterable[str]) -> list[str]:
        """The column with the first of these names that is there. In JSON, every such key: rows may differ."""
        found: list[str] = []
        for name in names:
            exact = [column for column in self.columns if self.title(column) == name]
            alike = [column for column in self.columns if folded(self.title(column)) == folded(name)]
            if self.objects is not None:
                found += dict.fromkeys(exact + alike)
            elif len(exact or alike) > 1:
                raise DataError(f"{self.file} has {len(alike)} columns called {name!r}. Rename all but one.")
            elif alike:
                return exact or alike
        return found

    def values(self, *names: str) -> list[Any]:
        """The values in the column that `find` gives, and None where there are none."""
        columns = [self.columns[name] for name in self.find(names)]
        if len(columns) > 1:
            return [next((value for value in row if value is not None), None) for row in zip(*columns, strict=True)]
        return columns[0] if columns else [None] * self.count

    def texts(self, reading: Reading | None = None) -> list[str]:
        """Each row's text. Several columns are joined."""
        parts = [self._text_column(name) for name in self.text_names]
        texts = parts[0] if len(parts) == 1 else ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
        if max(map(len, texts), default=0) > MAX_TEXT_CHARACTERS:
            longest = max(range(self.count), key=lambda index: len(texts[index]))
            raise DataError(f"{self.place(longest)}: the text is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
        return texts

    def _text_column(self, name: str) -> list[str]:
        values = self.values(name)
        if nested := set(map(type, values)) & {list, dict, bytes}:
            index = next(index for index, value in enumerate(values) if type(value) in nested)
            raise DataError(
                f"{self.place(index)}: {name!r} is of type {type(values[index]).__name__}, not text. "
                "Give one text a row, or name another column with --text."
            )
        return all_spelled(values)

    def place(self, index: int) -> str:
        return f"{self.file}, row {self.first + index:,}"

    def missing(self, name: str, option: str) -> DataError:
        found = listed(map(self.title, self.columns), 20) or "none"
        return DataError(f"{self.file} has no column {name!r}. Its columns are: {found}. Name one with {option}.")


def unused_name(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
