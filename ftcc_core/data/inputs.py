"""Checks the texts and labels that a caller hands the library, and numbers the classes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from ftcc_core.data.columns import text_column
from ftcc_core.data.corpus import Corpus
from ftcc_core.data.groups import group_texts, is_present, number_groups
from ftcc_core.data.lengths import longest
from ftcc_core.errors import DataError
from ftcc_core.plugin.hookspec import LabelMatrix
from ftcc_core.support.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS

LABEL_GROUPS = (list, tuple, set, frozenset, np.ndarray)
# Below this many classes, one text a class is a fair way to start; above it, the labels are more likely IDs.
FEWEST_ID_LIKE_CLASSES = 50
# Unless they are short names without digits: a file may have one description for each of this many classes.
MOST_DESCRIBED_CLASSES, MOST_NAME_WORDS = 1000, 5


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


def as_texts(texts: Iterable[str]) -> Sequence[str]:
    """A snapshot, so that the caller's list may change meanwhile."""
    if (column := text_column(texts)) is not None:
        return column
    held = tuple(_as_list(texts, "texts"))
    with suppress(TypeError):
        if longest(held) <= MAX_TEXT_CHARACTERS:
            return held
    for position, text in enumerate(held):
        check_text(text, f"The text at position {position}")
    return held


def indicator_width(labels: Any) -> int:
    """The number of columns, if the labels are scikit-learn's indicator matrix of 0 and 1; else 0."""
    shape: Any = getattr(labels, "shape", ())
    is_matrix = isinstance(labels, np.ndarray) and len(shape) == 2 and shape[1] > 1 and labels.dtype.kind in "biuf"
    return int(shape[1]) if is_matrix and np.isin(labels, (0, 1)).all() else 0


def as_labels(labels: Iterable[Any], count: int) -> tuple[list[Any], bool]:
    """The labels, and whether a text may have several. If so, each entry is a list."""
    if indicator_width(labels):
        labels = [np.flatnonzero(row).tolist() for row in np.asarray(labels)]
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
        usable = all(map(is_present, set(chain.from_iterable(listed) if multi_label else listed)))
    except TypeError:
        usable = False
    if not usable:
        for position, entry in enumerate(listed):
            for label in entry if multi_label else [entry]:
                if not is_present(label):
                    raise DataError(f"The label at position {position} is {label!r}. Drop that text or label it.")
    return listed, multi_label


def sorted_labels(labels: Iterable[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(labels))
    try:
        return sorted(distinct)
    except TypeError:
        return sorted(distinct, key=lambda label: (type(label).__name__, repr(label)))


def read_as_names(labels: Collection[Any]) -> bool:
    """Whether nearly all are a few words without digits, and so no IDs."""
    names = [label for label in labels if isinstance(label, str) and len(label.split()) <= MOST_NAME_WORDS]
    return sum(not any(map(str.isdigit, name)) for name in names) >= 0.9 * len(labels)


def check_class_count(names: Collection[Any], texts: int) -> None:
    classes = len(names)
    if classes < 2:
        found = "only one" if classes else "none"
        raise DataError(f"Training needs at least two classes, and there is {found}. Check the labels.")
    looks_like_ids = classes > FEWEST_ID_LIKE_CLASSES and classes > 0.9 * texts
    if looks_like_ids and classes <= MOST_DESCRIBED_CLASSES:
        looks_like_ids = not read_as_names(names)
    if classes > MAX_CLASSES or looks_like_ids:
        raise DataError(
            f"There are {classes:,} different labels for {texts:,} texts, so they look like IDs. Check the label "
            f"column: classes need at least two texts each, and the limit is {MAX_CLASSES:,} classes."
        )


def refuse_indicator_rows(entries: Sequence[Sequence[Any]]) -> None:
    """A row such as [0, 1, 0] marks classes by place. Read as labels, it would train the classes 0 and 1."""
    widths = set(map(len, entries))
    if len(widths) == 1 and widths.pop() > 1 and all(label in (0, 1) for entry in entries for label in entry):
        raise DataError("The labels are rows of 0 and 1. Give, for each text, the list of its labels' names.")


def as_column(values: Any, name: str, count: int) -> list[Any]:
    listed = _as_list(values, name)
    if len(listed) != count:
        raise DataError(f"There are {count} texts and {len(listed)} {name}. Give one for each text.")
    return listed


def as_weights(values: Any, count: int) -> np.ndarray | None:
    if values is None:
        return None
    listed = as_column(values, "sample weights", count)
    for position, weight in enumerate(listed):
        if not (isinstance(weight, Real | np.bool_) and 0 <= float(weight) < np.inf):
            raise DataError(f"The sample weight at position {position} is {weight!r}. Give a number of 0 or more.")
    if not any(listed):
        raise DataError("All sample weights are 0. Give some texts a weight.")
    return np.array(listed, np.float64) / np.mean(listed)


def _as_ranks(values: Any, count: int) -> np.ndarray:
    listed = as_column(values, "times", count)
    for position, time in enumerate(listed):
        if not is_present(time) or isinstance(time, str):
            raise DataError(f"The time at position {position} is {time!r}. Give a number or a datetime.")
    try:
        return np.argsort(sorted(range(count), key=listed.__getitem__))
    except TypeError as error:
        raise DataError(f"The times cannot be put in order ({error}). Give them all in one form.") from None


def _label_matrix(entries: list[Any], multi_label: bool) -> tuple[LabelMatrix, list[Any]]:
    flat = list(chain.from_iterable(entries)) if multi_label else entries
    names = sorted_labels(flat)
    check_class_count(names, len(flat))
    number = {name: index for index, name in enumerate(names)}
    if not multi_label:
        indices = np.fromiter(map(number.__getitem__, flat), np.int32, len(flat))
        return LabelMatrix(np.arange(len(flat) + 1), indices, len(names), False), names
    numbered = [sorted({number[label] for label in entry}) for entry in entries]
    indices = np.fromiter(chain.from_iterable(numbered), np.int32)
    return LabelMatrix(np.cumsum([0, *map(len, numbered)]), indices, len(names) + 1, True), names


def as_corpus(
    texts: Iterable[str], labels: Iterable[Any], groups: Any = None, sample_weight: Any = None, times: Any = None
) -> Corpus:
    """Texts with a weight of 0 are left out."""
    listed = tuple(as_texts(texts))
    entries, multi_label = as_labels(labels, len(listed))
    if not listed:
        raise DataError("There are no texts to train on.")
    if multi_label and not indicator_width(labels):
        refuse_indicator_rows(entries)
    matrix, names = _label_matrix(entries, multi_label)
    given = None if groups is None else number_groups(as_column(groups, "groups", len(listed)))
    weights = as_weights(sample_weight, len(listed))
    ranks = None if times is None else _as_ranks(times, len(listed))
    corpus = Corpus(listed, matrix, names, group_texts(listed, given), weights, ranks)
    if weights is not None and not weights.all():
        corpus = corpus.take(np.flatnonzero(weights))
        check_class_count(corpus.names, len(corpus.labels.indices))
    return corpus
