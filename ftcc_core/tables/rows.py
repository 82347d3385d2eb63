"""A batch of rows, as every format hands it over, and the look-up of its columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ftcc_core.errors import DataError
from ftcc_core.support.limits import MAX_TEXT_CHARACTERS
from ftcc_core.support.wording import listed
from ftcc_core.tables.reading import folded
from ftcc_core.tables.values import all_spelled

BATCH_ROWS = 4096
BATCH_BYTES = 1 << 23
# A sentence, a number or a date: more likely a cell of data than a column's name.
_LIKE_DATA = re.compile(r"(?:\S+\s+){3}\S|.{40}|[\d.,:/ -]+\Z")


@dataclass
class Rows:
    count: int
    columns: Mapping[str, list[Any]]
    # The header's own words, for columns whose name had to be made unique.
    titles: Mapping[str, str] = field(default_factory=dict)
    # Each row as typed, if it was a JSON object; the columns as Arrow arrays, if Arrow read them.
    objects: list[str] | None = None
    typed: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""
    first: int = 1
    # The columns that hold the text.
    text_names: Sequence[str] = ("text",)
    # For a column of class numbers, the names that the file gives them.
    class_names: Mapping[str, list[str]] = field(default_factory=dict)
    # In a Parquet file's first batch, its Arrow schema.
    schema: Any = None
    # Whether the rows were picked, and so are not in their file's order.
    reordered: bool = False
    # Whether later batches may have other columns.
    uneven: bool = False
    # How many empty rows the reader left out of this batch.
    left_out: int = 0

    @classmethod
    def under(cls, titles: Mapping[str, str], columns: Sequence[list[Any]], left_out: int = 0) -> Rows:
        return cls(len(columns[0]), dict(zip(titles, columns, strict=True)), titles, left_out=left_out)

    @classmethod
    def of_records(cls, records: Iterable[dict[str, Any]], uneven: bool) -> Iterator[Rows]:
        """Batches of records that each have a `text`. Unless they may be `uneven`, the first sets the columns."""
        names: dict[str, None] = {}
        for batch in bounded_batches(records, lambda record: len(record["text"])):
            if uneven or not names:
                names = dict.fromkeys(name for record in batch for name in record)
            yield cls(len(batch), {name: [record.get(name) for record in batch] for name in names}, uneven=uneven)

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    def find_all(self, name: str) -> list[str]:
        """Every column of this name. In a table, an exact match rules out those that differ in case or spacing."""
        alike = [column for column in self.columns if folded(self.title(column)) == folded(name)]
        exact = [column for column in alike if self.title(column) == name]
        return exact or alike if self.objects is None else list(dict.fromkeys(exact + alike))

    def find(self, name: str) -> list[str]:
        """The one column of this name, if any. In JSON, every such key, since rows may differ."""
        found = self.find_all(name)
        if len(found) > 1 and self.objects is None:
            raise DataError(f"{self.file} has {len(found)} columns called {name!r}. Rename all but one.")
        return found

    def values(self, *names: str) -> list[Any]:
        """Each row's first value under one of these names, and None where there is none."""
        columns = [self.columns[column] for name in names for column in self.find(name)]
        if len(columns) > 1:
            return [next((value for value in row if value is not None), None) for row in zip(*columns, strict=True)]
        return columns[0] if columns else [None] * self.count

    def named_classes(self, column: str) -> list[Any]:
        """The column with names in place of class numbers. -1 is no label."""
        by_number = {-1: None, **dict(enumerate(self.class_names[column]))}
        return [
            [by_number.get(one, one) for one in cell] if isinstance(cell, list) else by_number.get(cell, cell)
            for cell in self.columns[column]
        ]

    def texts(self) -> list[str]:
        """Each row's text. Several columns are joined."""
        if (column := self.arrow_texts()) is not None:
            return column.to_pylist()
        parts = [self._text_column(name) for name in self.text_names]
        texts = parts[0] if len(parts) == 1 else ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
        if max(map(len, texts), default=0) > MAX_TEXT_CHARACTERS:
            longest = max(range(self.count), key=lambda index: len(texts[index]))
            raise DataError(f"{self.place(longest)}: the text is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
        return texts

    def arrow_texts(self) -> Any:
        """The texts as an Arrow array, if they can be had without making Python strings; otherwise None."""
        if not self.typed or not self.count:
            return None
        from ftcc_core.tables.arrow import joined_texts

        return joined_texts([self.typed.get(column) for name in self.text_names for column in self.find(name)])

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
        titles = [title for title in map(self.title, self.columns) if title.strip()]
        may_lack_header = self.titles and not self.typed and titles != numbered_header(len(titles))
        if may_lack_header and any(map(_LIKE_DATA.match, titles)):
            return DataError(
                f"{self.file} has no column {name!r}. Its first row is: {listed(titles, 20)}. If that is data, pass "
                f"--no-header, and name columns by number from 1. If it is the header, name one with {option}."
            )
        found = listed(titles, 20) or "none"
        advice = f"Name one with {option}." + " If they are data, pass --no-header." * bool(may_lack_header)
        return DataError(f"{self.file} has no column {name!r}. Its columns are: {found}. {advice}")


def bounded_batches(items: Iterable[Any], size_of: Callable[[Any], int]) -> Iterator[list[Any]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def numbered_header(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def unique_titles(header: Sequence[str]) -> dict[str, str]:
    """Each column's title, under a name that no other column has: a second `note` is `note_2`."""
    titles: dict[str, str] = {}
    names = Namer(header)
    for title in header:
        titles[names.unused(title) if title in titles else title] = title
    return titles


class Namer:
    """Gives out names that are not taken, in time linear in their number."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._tried = set(taken), Counter[str]()

    def unused(self, name: str) -> str:
        candidate = name
        while candidate in self._taken:
            self._tried[name] += 1
            candidate = f"{name}_{self._tried[name] + 1}"
        self._taken.add(candidate)
        return candidate
