"""Checks the texts and labels that a caller hands the library, and numbers the classes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.errors import DataError
from ftcc_core.plugin.hookspec import LabelMatrix
from ftcc_core.support.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS

LABEL_GROUPS = (list, tuple, set, frozenset, np.ndarray)
# Below this many classes, one text a class is a fair way to start; above it, the labels are more likely IDs.
FEWEST_ID_LIKE_CLASSES = 50


def _as_list(values: Any, name: str) -> list[Any]:
    if type(values) is list:
        return values
    if isinstance(values, str | bytes):
        raise DataError(f"The {name} are one bare string. Pass a list: [{name[:-1]}].")
    if isinstance(values, Mapping | set | frozenset) or not isinstance(values, Iterable):
        raise DataError(f"The {name} are a {type(values).__name__}. Pass a list, an array or a column.")
    shape = getattr(values, "shape", (0,))
    if len(shape) != 1:
        if tuple(shape[1:]) != (1,):
            hint = " For several labels a text, pass lists of labels." if name == "labels" else ""
            raise DataError(f"The {name} have the shape {tuple(shape)}. Pass one column.{hint}")
        values = np.asarray(values).ravel()
    for method in ("to_pylist", "to_list"):  # Arrow, then pandas and polars: plain values, and no loop in Python.
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def check_text(text: Any, place: str = "The text") -> None:
    if not isinstance(text, str):
        found = repr(text) if text is None or isinstance(text, float) else f"of type {type(text).__name__}"
        raise DataError(f"{place} is {found}, not a string. Drop it or convert it.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise DataError(f"{place} has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Shorten it.")


def as_texts(texts: Iterable[str]) -> tuple[str, ...]:
    """A snapshot, so that the caller's list may change meanwhile."""
    held = tuple(_as_list(texts, "texts"))
    with suppress(TypeError):
        "".startswith(held, 1)  # The fastest check that all are strings. None can start past the end.
        if len(max(held, key=len, default="")) <= MAX_TEXT_CHARACTERS:
            return held
    for position, text in enumerate(held):
        check_text(text, f"The text at position {position}")
    return held


def _is_usable(label: Any) -> bool:
    try:
        hash(label)
        return label is not None and bool(label == label) and not (isinstance(label, str) and not label.strip())
    except TypeError:  # Unhashable, or pandas' NA, which has no truth value.
        return False


def as_labels(labels: Iterable[Any], count: int) -> tuple[list[Any], bool]:
    """The labels, and whether a text may have several. If so, each entry is a list."""
    listed = _as_list(labels, "labels")
    if len(listed) != count:
        lacking = "label" if len(listed) < count else "text"
        raise DataError(
            f"There are {count} texts and {len(listed)} labels: position {min(count, len(listed))} has no {lacking}."
        )
    multi_label = any(issubclass(kind, LABEL_GROUPS) for kind in set(map(type, listed)))
    if multi_label:
        listed = [list(entry) if isinstance(entry, LABEL_GROUPS) else [entry] for entry in listed]
    try:
        usable = all(map(_is_usable, set(chain.from_iterable(listed) if multi_label else listed)))
    except TypeError:
        usable = False
    if not usable:
        for position, entry in enumerate(listed):
            for label in entry if multi_label else [entry]:
                if not _is_usable(label):
                    raise DataError(f"The label at position {position} is {label!r}. Drop that text or label it.")
    return listed, multi_label


def sorted_labels(labels: Iterable[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(labels))
    try:
        return sorted(distinct)
    except TypeError:
        return sorted(distinct, key=lambda label: (type(label).__name__, repr(label)))


def check_class_count(classes: int, texts: int) -> None:
    if classes < 2:
        found = "only one" if classes else "none"
        raise DataError(f"Training needs at least two classes, and there is {found}. Check the labels.")
    if classes > MAX_CLASSES or (classes > FEWEST_ID_LIKE_CLASSES and classes > 0.9 * texts):
        raise DataError(
            f"There are {classes:,} different labels for {texts:,} texts, so they look like IDs. Check the label "
            f"column: classes need at least two texts each, and the limit is {MAX_CLASSES:,} classes."
        )


def refuse_indicator_rows(entries: Sequence[Sequence[Any]]) -> None:
    """A row such as [0, 1, 0] marks classes by place. Read as labels, it would train the classes 0 and 1."""
    widths = set(map(len, entries))
    if len(widths) == 1 and widths.pop() > 1 and all(label in (0, 1) for entry in entries for label in entry):
        raise DataError("The labels are rows of 0 and 1. Give, for each text, the list of its labels' names.")


def as_corpus(texts: Iterable[str], labels: Iterable[Any]) -> Corpus:
    listed = as_texts(texts)
    entries, multi_label = as_labels(labels, len(listed))
    if not listed:
        raise DataError("There are no texts to train on.")
    flat = list(chain.from_iterable(entries)) if multi_label else entries
    names = sorted_labels(flat)
    check_class_count(len(names), len(flat))
    number = {name: index for index, name in enumerate(names)}
    if not multi_label:
        indices = np.fromiter(map(number.__getitem__, flat), np.int32, len(flat))
        return Corpus(listed, LabelMatrix(np.arange(len(flat) + 1), indices, len(names), False), names)
    refuse_indicator_rows(entries)
    groups = [sorted({number[label] for label in entry}) for entry in entries]
    indices = np.fromiter(chain.from_iterable(groups), np.int32)
    return Corpus(listed, LabelMatrix(np.cumsum([0, *map(len, groups)]), indices, len(names) + 1, True), names)
