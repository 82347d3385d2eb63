"""Turns the values in a label column into classes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from ftcc_core.tables.reading import UNSEEN, caseless
from ftcc_core.tables.values import Number, spelled

_PADDING = re.compile(rf"\A[\s{UNSEEN}]+|[\s{UNSEEN}]+\Z")
_STRAY_PUNCTUATION = re.compile(r"(?<=\w)(?:[.,;:!。]+\Z|[ _-](?=[^\W\d]))|(?<=\d)\.0+\Z")


def label_text(label: Any) -> str:
    """The label as typed, without the spaces around it; empty if there is none."""
    return _PADDING.sub("", spelled(label))


def match_labels(labels: Sequence[Any], classes: Iterable[Any]) -> list[Any]:
    """Each label, or list of labels, as the class that it stands for: 3 matches "3", and "Spam" matches "spam".

    A label that matches no class takes the classes' type, if they have one and it spells a value of it.
    """
    exact: dict[str, Any] = {}
    loose: dict[str, Any] = {}
    for known in classes:
        exact.setdefault(spelled(known), known)
        loose.setdefault(caseless(spelled(known)), known)
        if type(known) in (int, float) and known % 1 == 0:
            # One gap in a column of whole numbers makes pandas write them all as 3.0.
            loose |= {str(int(known)): known, f"{int(known)}.0": known}
    kinds = set(map(type, exact.values()))

    def match(label: Any) -> Any:
        if isinstance(label, list):
            return [match(one) for one in label]
        text = spelled(label)
        if text in exact:
            return exact[text]
        if isinstance(label, float) and label.is_integer():
            text = str(int(label))
        return loose.get(caseless(text), _of_kind(label, kinds))

    return [match(label) for label in labels]


def _of_kind(label: Any, kinds: set[type]) -> Any:
    text = label_text(label)
    with suppress(ValueError):
        if kinds == {int} and text in (str(whole := int(text.removesuffix(".0"))), f"{whole}.0"):
            return whole
        if kinds == {float} and math.isfinite(number := float(text)) and str(number) in (text, f"{text}.0"):
            return number
    return spelled(label) if kinds == {str} else label


def settle_classes(labels: Sequence[Any], known: Sequence[Any]) -> tuple[dict[str, Any], list[list[str]]]:
    """The class for each spelling among `labels`, and the groups of spellings that became one new class."""
    counts = Counter(map(spelled, labels))
    values = _typed(labels) or {text: label_text(text) for text in counts}
    classes = dict(zip(values, match_labels(list(values.values()), known), strict=True))
    known_set = set(known)
    groups: dict[str, list[str]] = {}
    for text, _ in counts.most_common():
        if classes[text] not in known_set:
            groups.setdefault(caseless(text), []).append(text)
    for commonest, *others in groups.values():
        classes |= dict.fromkeys(others, classes[commonest])
    spellings = [list(dict.fromkeys(map(label_text, group))) for group in groups.values()]
    return classes, [group for group in spellings if len(group) > 1]


def likely_typos(classes: Iterable[Any], known: Sequence[Any]) -> list[list[str]]:
    """Groups of classes, not all of them known, that differ only in a final full stop or `.0`, or in word breaks."""
    groups: dict[str, list[str]] = {}
    for label in dict.fromkeys(classes):
        if isinstance(label, str):
            groups.setdefault(_STRAY_PUNCTUATION.sub("", caseless(label)), []).append(label)
    return [group for group in groups.values() if len(group) > 1 and not all(label in known for label in group)]


def _typed(labels: Sequence[Any]) -> dict[str, Any] | None:
    """Labels keep their type if all are whole numbers, all booleans, or all floats that keep their spelling."""
    kinds = set(map(type, labels))
    if kinds == {Number} and all(str(float(text)) == text != "-0.0" for text in set(labels)):
        return {str(text): float(text) for text in set(labels)}
    return {spelled(label): label for label in labels} if kinds in ({int}, {bool}, {float}) else None
