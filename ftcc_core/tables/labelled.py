"""Reads texts with their labels, and accounts for every row that is left out."""

import math
import re
from collections import ChainMap
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain, compress
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ftcc_core.errors import DataError
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.label_cells import LabelCells
from ftcc_core.tables.labels import label_text, likely_typos, settle_classes
from ftcc_core.tables.picked import TextFile
from ftcc_core.tables.read import read_rows
from ftcc_core.tables.reading import SUGGESTED, VERDICT, Reading, folded
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.times import sortable_times
from ftcc_core.tables.values import spelled

_CAPTION = re.compile(r"(?i)(?:grand )?(?:total|sum|count)\b.{0,30}|.{1,40}:")
_AMOUNT = re.compile(r"[-+$€£]?\d[\d., ]*\w{0,7}")
_REFUSALS = ("reject", "ignore")


@dataclass
class LabelledFile(TextFile):
    labels: list[Any] = field(default_factory=list)
    groups: list[str | None] | None = None
    times: list[float] | None = None
    sample_weights: list[float] | None = None
    multi_label: bool = False
    # How the file was read, for `Classifier.columns`. None if no option was needed.
    columns: dict[str, Any] | None = None
    label_column: str = ""
    # The file's columns other than the text's and the label's.
    other_columns: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def all_labels(self) -> list[Any]:
        """Every use of a label."""
        return list(chain.from_iterable(self.labels)) if self.multi_label else self.labels


def read_labelled(
    path: Path,
    reading: Reading,
    classes: Sequence[Any] | None = None,
    keep_rows: bool = False,
    may_be_empty: bool = False,
) -> LabelledFile:
    """Reads every row that has a text and a label. Labels that stand for one of `classes` become that class."""
    data, known = LabelledFile(path=path), set(map(spelled, classes or ()))
    cells = _Cells(reading, known)
    with closing(read_rows(path, reading, labelled=True, every_column=keep_rows)) as batches:
        for rows in batches:
            cells.add(rows)
            data.batches += [rows] * keep_rows
    cells.check_columns()
    labels = LabelCells(reading, cells.titles, known, data.remarks, cells.place, SUGGESTED in cells.other_columns)
    if cells.texts:
        data.labels = labels.labels(cells.labels)
    kept = _without_skipped(cells, data)
    if not any(kept):
        if may_be_empty:
            return LabelledFile(path=path, remarks=data.remarks)
        raise DataError(" ".join([f"{path} has no rows with a text and a label.", *data.remarks, "Check the file."]))
    data.texts, data.labels = list(compress(cells.texts, kept)), list(compress(data.labels, kept))
    data.rows = list(compress(range(1, len(kept) + 1), kept))
    if reading.group:
        data.groups = list(compress(cells.named[reading.group], kept))
    if reading.time:
        times = list(compress(cells.named[reading.time], kept))
        data.times = sortable_times(times, data.rows, reading.day_first)
        if gaps := times.count(None):
            data.remarks.append(f"Took {counted(gaps, 'row')} with no time for the oldest.")
    if reading.sample_weight:
        weights = compress(cells.named[reading.sample_weight], kept)
        data.sample_weights = list(map(_weight, weights, data.rows, strict=True))
    data.multi_label = isinstance(data.labels[0], list)
    data.label_column, data.other_columns = cells.titles[0], cells.other_columns
    if reading.text or reading.label or reading.label_separator or reading.model.text:
        data.columns = {
            "text": list(cells.text_names),
            "label": list(dict.fromkeys(cells.titles)),
            "label_separator": labels.separator,
            "header": reading.header,
        }
    _settle_labels(data, classes or ())
    return data


class _Cells:
    """The cells that matter, of every row."""

    def __init__(self, reading: Reading, known: set[str]) -> None:
        self.reading, self.known = reading, known
        self.texts: list[str] = []
        # The label columns' titles, and their cells.
        self.titles: list[str] = []
        self.labels: list[list[Any]] = [[]]
        self.named: dict[str, list[str | None]] = {name: [] for name in reading.named_columns}
        self.rejected: set[int] = set()
        self.headers: set[int] = set()
        self.other_columns: list[str] = []
        self.text_names: Sequence[str] = ()
        self._absent = {name: "--label" for name in reading.label_choices[0] if reading.label}
        self._absent |= reading.named_columns
        self._columns: list[str] = []
        self._last: Rows | None = None

    def place(self, index: int) -> str:
        return f"{self._last.file if self._last else ''}, row {index + 1:,}"

    def add(self, rows: Rows) -> None:
        self._last, self.text_names = rows, rows.text_names
        self._absent = {name: option for name, option in self._absent.items() if not rows.find_all(name)}
        if not self.titles:
            self._choose_label_columns(rows)
        # Files of JSON may well start with many rows that have no label yet.
        if not rows.uneven:
            self.check_columns()
        self._name_classes(rows)
        texts, columns = rows.texts(), self._label_columns(rows)
        self._find_rejected(rows)
        header = "\n".join(column for name in rows.text_names for column in rows.find(name))
        for index in _places(columns[0], self.titles[0]) if self.titles and self.reading.header else ():
            if texts[index].lstrip("\ufeff") == header:
                self.headers.add(len(self.texts) + index)
                for column in columns:
                    column[index] = None
        self.texts += texts
        for held, column in zip(self.labels, columns, strict=True):
            # Rows share one copy of each label.
            copies: dict[str, str] = {}
            held += [copies.setdefault(cell, cell) if type(cell) is str else cell for cell in column]
        for name, values in self.named.items():
            values += [label_text(value) or None for value in rows.values(name)]

    def check_columns(self) -> None:
        absent = self._absent or ({} if self.titles else {self.reading.label_names[0]: "--label"})
        if absent and self._last is not None:
            raise self._last.missing(*next(iter(absent.items())))

    def _choose_label_columns(self, rows: Rows) -> None:
        named = self.reading.label_choices[0] if self.reading.label else ()
        whole = (choice for choice in self.reading.label_choices if all(map(rows.find_all, choice)))
        # A table may repeat a column, once for each label. In JSON, rows may spell one key differently.
        most = 1 if rows.uneven else None
        columns = [column for name in next(whole, named) for column in rows.find_all(name)[:most] or [name]]
        if not any(column in rows.columns for column in columns):
            return
        self._columns = list(dict.fromkeys(columns))
        self.titles = [rows.title(column) for column in self._columns]
        self.labels = [[None] * len(self.texts) for _ in self.titles]
        text_columns = [column for name in rows.text_names for column in rows.find(name)]
        if both := [column for column in columns if column in text_columns]:
            raise DataError(f"The column {both[0]!r} is both the text and the label. Check --text and --label.")
        self.other_columns = [name for name in rows.columns if rows.title(name) and name not in columns + text_columns]

    def _label_columns(self, rows: Rows) -> list[list[Any]]:
        if rows.uneven and len(self.titles) <= 1 and not self.reading.label:
            return [list(rows.values(*self.titles, *self.reading.label_names))]
        if rows.uneven or not self.titles:
            return [list(rows.values(title)) for title in self.titles] or [[None] * rows.count]
        return [list(rows.columns[column]) for column in self._columns]

    def _name_classes(self, rows: Rows) -> None:
        """Puts names in place of class numbers, unless the model has learned the numbers."""
        for column in self.titles:
            names = rows.class_names.get(column)
            if names and not (self.known and self.known.isdisjoint(names) and all(map(str.isdecimal, self.known))):
                rows.columns = ChainMap({column: rows.named_classes(column)}, rows.columns)  # type: ignore[arg-type]
                rows.typed = {name: array for name, array in rows.typed.items() if name != column}

    def _find_rejected(self, rows: Rows) -> None:
        if len(rows.find_all(VERDICT)) == 1 and VERDICT not in map(folded, [*self.titles, *rows.text_names]):
            verdicts = [spelled(value).strip().lower() for value in rows.values(VERDICT)]
            if set(verdicts) <= {"", "accept", *_REFUSALS}:
                self.rejected.update(row for row, one in enumerate(verdicts, len(self.texts)) if one in _REFUSALS)


def _weight(cell: str | None, row: int) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell or ""):
        raise DataError(f"Row {row:,}: the comma in the weight {cell!r} is ambiguous. Leave it out, or write a point.")
    with suppress(ValueError):
        if 0 <= (weight := float(normalize("NFKC", cell or "").replace(",", "."))) < math.inf:
            return weight
    raise DataError(f"Row {row:,}: the weight is {repr(cell) if cell else 'empty'}. Give a number that is 0 or more.")


def _places(cells: list[Any], value: str) -> list[int]:
    return [index for index, cell in enumerate(cells) if cell == value] if value in cells else []


def _without_skipped(cells: _Cells, data: LabelledFile) -> list[bool]:
    """Whether each row is kept. The others are counted under the first reason that applies."""
    kept = [True] * len(cells.texts)
    reasons = {
        "repeating the header": sorted(cells.headers),
        f"whose {VERDICT!r} is reject or ignore": sorted(cells.rejected),
        "with a total under the table": _total(cells.texts, data.labels),
        "with no label": [index for index, label in enumerate(data.labels) if label is None],
        "with no text": [index for index, text in enumerate(cells.texts) if not text or text.isspace()],
    }
    for reason, indices in reasons.items():
        if numbers := [index + 1 for index in indices if kept[index]]:
            data.remarks.append(f"Skipped {counted(len(numbers), 'row')} {reason}: {listed(numbers)}.")
        for index in indices:
            kept[index] = False
    return kept


def _total(texts: list[str], labels: list[Any]) -> list[int]:
    """The last row, if it is a footer as wide as the table: a caption, and the only label that is an amount."""

    def is_amount(label: Any) -> bool:
        return not isinstance(label, list) and bool(_AMOUNT.fullmatch(label_text(label)))

    is_total = len(texts) > 1 and _CAPTION.fullmatch(texts[-1].strip()) and is_amount(labels[-1])
    return [len(texts) - 1] if is_total and not any(map(is_amount, labels[:-1])) else []


def _settle_labels(data: LabelledFile, known: Sequence[Any]) -> None:
    classes, merged = settle_classes(data.all_labels, known)
    if data.multi_label:
        data.labels = [list(dict.fromkeys(classes[spelled(label)] for label in group)) for group in data.labels]
        if count := data.labels.count([]):
            data.remarks.append(f"Kept {counted(count, 'row')} with an empty list of labels, as fitting no class.")
    else:
        data.labels = [classes[spelled(label)] for label in data.labels]
    if merged:
        data.remarks.append(f"Labels that differ only in case, width or spacing are one class: {_groups(merged)}.")
    if typos := likely_typos([*known, *classes.values()], known):
        data.remarks.append(f"These are kept as different classes; correct them if they are one: {_groups(typos)}.")


def _groups(groups: list[list[str]]) -> str:
    return "; ".join(map(listed, groups[:5])) + ("; and more" if len(groups) > 5 else "")
