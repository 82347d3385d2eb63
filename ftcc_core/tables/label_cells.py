"""Turns the cells of the label columns into a label, or a list of labels, for each row."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ftcc_core.errors import DataError
from ftcc_core.support.wording import counted, listed, shortened
from ftcc_core.tables.joined_labels import Joined, find_joined
from ftcc_core.tables.label_lists import indicator, labels_within, unbracketed, written_labels
from ftcc_core.tables.labels import label_text
from ftcc_core.tables.reading import SUGGESTED, Reading, folded
from ftcc_core.tables.values import spelled

# What only databases, spreadsheets and pandas write, for an empty cell.
_NULLS = {"NULL", "\\N", "(null)", "<null>", "#N/A", "<NA>", "NaN"}
# These may be classes: North America, the language Min Nan, "none of these".
_MAYBE_NULLS = {"N/A", "n/a", "NA", "nan", "null", "None", "undefined"}
_ONE_HOT = (
    "The labels are rows of 0 and 1, which do not name their classes. Give each text a list of names, or give each "
    "class a column of its own and name each with --label."
)


@dataclass
class LabelCells:
    reading: Reading
    titles: list[str]
    known: set[str]
    """How the model's classes are spelled."""
    remarks: list[str]
    place: Callable[[int], str]
    to_fill_in: bool
    """Whether the file was given out for labelling, so that a blank row is one that nobody has reached."""

    @property
    def separator(self) -> str | None:
        return self.reading.label_separator or (
            None if self.reading.whole_labels else self.reading.model.label_separator
        )

    def labels(self, columns: Sequence[list[Any]]) -> list[Any]:
        """For each row None, a label or a list. Either all that are not None are lists, or none is."""
        if len(columns) > 1 and (marked := self._from_indicators(columns)):
            return marked
        read = [self._column(cells) for cells in columns]
        labels = read[0] if len(read) == 1 else [_together(row) for row in zip(*read, strict=True)]
        if len(read) > 1:
            self.remarks.append(f"Read the columns {listed(self.titles)} as several labels a text.")
        if any(isinstance(label, list) for label in labels):
            labels = [label if label is None or isinstance(label, list) else [label] for label in labels]
            _refuse_one_hot([label for label in labels if label is not None])
        self._notice_joined(labels)
        return labels

    def _from_indicators(self, columns: Sequence[list[Any]]) -> list[Any] | None:
        """Columns of 0 and 1 are named after their labels. A blank row fits no class only where blank stands for 0."""
        texts = [_each(label_text, cells) for cells in columns]
        others = [{text for text in set(cells) - _NULLS - {"", "-1"} if indicator(text) is None} for cells in texts]
        holds_marks = [not other and any(cells) for other, cells in zip(others, texts, strict=True)]
        if any(others):
            odd, example = next((title, min(other)) for title, other in zip(self.titles, others, strict=True) if other)
            if any(holds_marks) or all(text.startswith("0.") for other in others for text in other):
                raise DataError(
                    f"The column {odd!r} holds {shortened(example)!r}, not 0 or 1. Give --label columns that each "
                    "mark one label with 0 and 1, or columns that all hold labels' names."
                )
            return None
        if len(set(self.titles)) < len(self.titles):
            return None
        marks = [_each(indicator, cells) for cells in texts]
        blank_is_zero = set().union(*marks) - {None} == {True}
        if blank_is_zero and self.to_fill_in and any(set(row) == {None} for row in zip(*marks, strict=True)):
            blank_is_zero = False
            self.remarks.append(
                f"Beside a {SUGGESTED!r} column, a row with no mark counts as not yet labelled. "
                "If such rows fit no class, delete that column."
            )
        return [
            None
            if not blank_is_zero and set(row) == {None}
            else [title for title, mark in zip(self.titles, row, strict=True) if mark]
            for row in zip(*marks, strict=True)
        ]

    def _column(self, cells: list[Any]) -> list[Any]:
        texts = {cell: label_text(cell) for cell in dict.fromkeys(cell for cell in cells if type(cell) is str)}
        meanings: dict[str, Any] = {cell: cell if text else None for cell, text in texts.items()}
        new = {cell: text for cell, text in texts.items() if text and text not in self.known}
        if not self.reading.whole_labels:
            meanings |= self._written_lists(new, cells) | self._nulls(new)
        if separator := self.separator:
            meanings = {cell: _split(value, separator, self.known) for cell, value in meanings.items()}
        return [meanings[cell] if type(cell) is str else self._typed_cell(cell, row) for row, cell in enumerate(cells)]

    def _typed_cell(self, value: Any, row: int) -> Any:
        """A cell that is no string, as JSON and Parquet can have."""
        if not isinstance(value, list | tuple | dict | bytes):
            return value if label_text(value) else None
        if (labels := labels_within(value)) is None:
            raise DataError(
                f"{self.place(row)}: the label is not a name, a number, a list of those, or an object that scores "
                "each name. Write it as one of these, or name another column with --label."
            )
        return list(filter(label_text, labels))

    def _nulls(self, texts: dict[str, str]) -> dict[str, None]:
        nulls = {cell: text for cell, text in texts.items() if text in _NULLS}
        if nulls:
            spellings = ", ".join(dict.fromkeys(nulls.values()))
            self.remarks.append(f"Took {spellings} for no label. If it is a class, pass --whole-labels.")
        if doubtful := list(dict.fromkeys(text for text in texts.values() if text in _MAYBE_NULLS)):
            self.remarks.append(f"Kept {listed(doubtful)} as a class. If it stands for no label, empty those cells.")
        return dict.fromkeys(nulls)

    def _written_lists(self, texts: dict[str, str], cells: list[Any]) -> dict[str, list[Any]]:
        """If any cell is surely a list, so is each that may be one."""
        written = {cell: written_labels(text) for cell, text in texts.items()}
        sure = [cell for cell, (_, is_sure) in written.items() if is_sure]
        all_numbered = all(text[0] == "[" and text[1:-1].strip().isdecimal() for text in texts.values())
        if not sure and not all_numbered and not self.separator:
            return {}
        lists = {}
        for cell, (value, is_sure) in written.items():
            if (labels := labels_within(value)) is not None:
                lists[cell] = list(filter(label_text, labels))
            elif is_sure:
                raise DataError(
                    f"{self.place(cells.index(cell))}: cannot tell the labels in {shortened(cell)!r}. Write them as a "
                    "list, or pass --whole-labels if the cell is one class."
                )
        if examples := [cell for cell in sure if len(lists[cell]) > 1 and cell[:2] not in ('["', "['")]:
            self.remarks.append(
                f"Read cells such as {shortened(examples[0])!r} as several labels. If each is one, pass --whole-labels."
            )
        return lists

    def _notice_joined(self, labels: list[Any]) -> None:
        """Keeps `billing#urgent` from becoming a class of its own."""
        if self.reading.whole_labels:
            return
        is_split = any(isinstance(label, list) for label in labels)
        uses = (one for label in labels for one in label or ()) if is_split else labels
        names = [label_text(name) for name, _ in Counter(use for use in uses if isinstance(use, str)).most_common()]
        names = list(dict.fromkeys(name if name in self.known else unbracketed(name) or name for name in names))
        joined = find_joined(names, self.known)
        if folded(self.titles[0]) == "labels" and not is_split and not (joined and joined.is_sure):
            plural = (Joined(name, mark, True) for name in names for mark in "|;," if mark in name)
            joined = next((found for found in plural if found.example not in self.known), joined)
        if joined is None:
            return
        escaped = joined.separator.replace("\n", "\\n").replace("\t", "\\t")
        remedy = f"pass --label-separator {_quoted(escaped)}" if escaped else "put a separator between them in the file"
        if self.separator:
            remedy = "use one separator throughout the file"
        message = f"{shortened(joined.example)!r} looks like several labels. If so, {remedy}."
        message += " If each is one class, pass --whole-labels."
        if joined.is_sure and not is_split:
            made = counted(len(names), "class")
            raise DataError(
                f"The column {self.titles[0]!r} would give {made} that are made of the same parts. {message}"
            )
        self.remarks.append(message)


def _quoted(word: str) -> str:
    return shlex.quote(word) if "'" in word else f"'{word}'"


def _each(function: Callable[[Any], Any], cells: list[Any]) -> list[Any]:
    """Calls the function once for each spelling."""
    texts = list(map(spelled, cells))
    return list(map({text: function(text) for text in set(texts)}.__getitem__, texts))


def _split(value: Any, separator: str, known: set[str]) -> Any:
    if value is None:
        return None
    parts = (
        part
        for label in (value if isinstance(value, list) else [value])
        for part in (label.split(separator) if type(label) is str and label not in known else [label])
    )
    return list(filter(label_text, parts))


def _together(row: Sequence[Any]) -> list[Any] | None:
    given = [label if isinstance(label, list) else [label] for label in row if label is not None]
    return [label for labels in given for label in labels] if given else None


def _refuse_one_hot(lists: list[list[Any]]) -> None:
    """Read as labels, a row such as [0, 1, 0] would train the classes 0 and 1."""
    if len(widths := set(map(len, lists))) == 1 and widths.pop() > 1:
        texts = {spelled(label).lower() for labels in lists for label in labels}
        if texts <= {"0", "1", "0.0", "1.0", "true", "false"}:
            raise DataError(_ONE_HOT)
