"""Reads texts with their labels, and accounts for every row that is left out."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from ftcc_core.data.inputs import refuse_indicator_rows
from ftcc_core.errors import DataError
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.labels import label_text, likely_slips, settle_classes, written_list
from ftcc_core.tables.picked import TextFile
from ftcc_core.tables.read import read_rows
from ftcc_core.tables.reading import Reading, folded
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.times import sortable_times
from ftcc_core.tables.values import spelled

_INDICATORS = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}


@dataclass
class LabelledFile(TextFile):
    labels: list[Any] = field(default_factory=list)
    groups: list[str | None] | None = None
    times: list[Any] | None = None
    # How the file was read, for `Classifier.columns`.
    columns: dict[str, Any] | None = None
    multi_label: bool = False
    label_column: str = ""
    # The file's columns other than the text's and the label's.
    other_columns: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def all_labels(self) -> list[Any]:
        """Every use of a label."""
        return list(chain.from_iterable(self.labels)) if self.multi_label else self.labels


def read_labelled(
    path: Path, reading: Reading, classes: Sequence[Any] | None = None, keep_rows: bool = False
) -> LabelledFile:
    """Reads every row that has a text and a label. Labels that stand for one of `classes` become that class."""
    data = LabelledFile(path=path, groups=[] if reading.group else None, times=[] if reading.time else None)
    skipped: dict[str, list[int]] = {"with no label": [], "with no text": [], "repeating the header": []}
    rows = None
    with closing(read_rows(path, reading, labelled=True)) as batches:
        for rows in batches:
            data.batches += [rows] * keep_rows
            _gather(rows, reading, data, skipped)
    if rows is not None and not data.label_column:
        raise rows.missing(reading.label_names[0], "--label")
    data.remarks += [
        f"Skipped {counted(len(numbers), 'row')} {reason}: {listed(numbers)}."
        for reason, numbers in skipped.items()
        if numbers
    ]
    if not data.texts:
        raise DataError(" ".join([f"{path} has no rows with a text and a label.", *data.remarks, "Check the file."]))
    if data.times:
        data.times = sortable_times(data.times, data.rows, reading.day_first)
    _split_labels(data, reading)
    _settle_labels(data, classes or ())
    if not data.multi_label:
        _notice_joined_labels(data, classes or ())
    return data


def _gather(rows: Rows, reading: Reading, data: LabelledFile, skipped: dict[str, list[int]]) -> None:
    label_columns = rows.find(reading.label_names)
    text_columns = [column for name in rows.text_names for column in rows.find([name])]
    if set(label_columns) & set(text_columns):
        raise DataError(f"The column {label_columns[0]!r} is both the text and the label. Check --text and --label.")
    if label_columns and not data.label_column:
        data.label_column = label_columns[0]
        if reading.text or reading.label:
            data.columns = {"text": list(rows.text_names), "label": [data.label_column]}
        data.other_columns = [name for name in rows.columns if name and name not in label_columns + text_columns]
    before = len(data.rows)
    header = "\n".join(text_columns)
    is_blank = cache(lambda label: not label_text(label))
    pairs = zip(rows.texts(reading), rows.values(*reading.label_names), strict=True)
    for number, (text, label) in enumerate(pairs, rows.first):
        is_list = isinstance(label, list)
        if any(isinstance(one, dict | list | bytes) for one in label) if is_list else isinstance(label, dict | bytes):
            raise DataError(
                f"{rows.place(number - rows.first)}: the label is not a name, a number or a list of those. "
                "Name another column with --label."
            )
        if not is_list and is_blank(label):
            skipped["with no label"].append(number)
        elif not text or text.isspace():
            skipped["with no text"].append(number)
        elif label == data.label_column and text.lstrip("\ufeff") == header:
            skipped["repeating the header"].append(number)
        else:
            data.texts.append(text)
            data.labels.append(label)
            data.rows.append(number)
    for name, cells, option in ((reading.group, data.groups, "--group"), (reading.time, data.times, "--time")):
        if name and cells is not None:
            if not rows.find([name]):
                raise rows.missing(name, option)
            values = rows.values(name)
            cells += [label_text(values[number - rows.first]) or None for number in data.rows[before:]]


def _split_labels(data: LabelledFile, reading: Reading) -> None:
    """If any row has a list of labels, every row gets one."""
    if all(type(label) is str and label.lstrip()[0] == "[" for label in data.labels):
        lists = {label: written_list(label.strip()) for label in set(data.labels)}
        if None not in lists.values():
            data.labels = [lists[label] for label in data.labels]
    if separator := reading.label_separator:
        data.labels = [label.split(separator) if type(label) is str else label for label in data.labels]
    data.multi_label = any(isinstance(label, list) for label in data.labels)
    if data.multi_label:
        groups = (label if isinstance(label, list) else [label] for label in data.labels)
        data.labels = [list(filter(label_text, group)) for group in groups]
        refuse_indicator_rows([[_INDICATORS.get(label_text(label)) for label in group] for group in data.labels])
        if count := data.labels.count([]):
            data.remarks.append(f"Kept {counted(count, 'row')} with an empty list of labels, as fitting no class.")


def _settle_labels(data: LabelledFile, known: Sequence[Any]) -> None:
    classes, merged = settle_classes(data.all_labels, known)
    if data.multi_label:
        data.labels = [list(dict.fromkeys(classes[spelled(label)] for label in group)) for group in data.labels]
    else:
        data.labels = [classes[spelled(label)] for label in data.labels]
    if merged:
        data.remarks.append(f"Labels that differ only in case, width or spacing are one class: {_groups(merged)}.")
    if slips := likely_slips([*known, *classes.values()], known):
        data.remarks.append(f"These are kept as different classes; mend them if they are one: {_groups(slips)}.")
    if gaps := [label for label in classes.values() if label in ("nan", "NaN", "#N/A") and label not in known]:
        data.remarks.append(f"The label {gaps[0]!r} is a class. If it stands for no label, empty those cells.")


def _groups(groups: list[list[str]]) -> str:
    return "; ".join(map(listed, groups[:5])) + ("; and more" if len(groups) > 5 else "")


def _notice_joined_labels(data: LabelledFile, known: Sequence[Any]) -> None:
    """Keeps `billing|urgent` from passing unseen as a class of its own."""
    distinct = dict.fromkeys(label for label in data.labels if isinstance(label, str))
    classes = set(known)
    singles = {*distinct, *map(spelled, known)}
    is_plural = folded(data.label_column) == "labels"
    for label in (label for label in distinct if label not in classes):
        for separator in (separator for separator in "|;," if separator in label):
            if is_plural or all(part.strip() in singles for part in label.split(separator)):
                advice = f"{label!r} looks like several labels. If so, pass --label-separator '{separator}'"
                if is_plural:
                    raise DataError(f"{advice}; if not, call the column 'label'.")
                data.remarks.append(f"{advice}.")
                return
