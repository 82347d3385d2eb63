"""Reads the cells that plainly hold several labels: lists and objects, as programs and people write them."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ftcc_core.tables.values import JSON_DECODER

FASTTEXT_PREFIX = "__label__"
# What Python, NumPy and R print around a list, and around its items.
_CALL = re.compile(r"(?s)(?:(?:np\.|numpy\.)?array|tensor|frozenset|set|list)\((.*?)(?:,\s*dtype=[^()]*)?\)|c(\(.*\))")
_NUMPY_ITEM = re.compile(r"""np\.\w+\(('[^']*'|"[^"]*"|[\d.-]+)\)""")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_BARE_ITEM = re.compile(rf"\s*({_QUOTED.pattern}|[^,]*[^,\s])\s*(?:,|\Z)")
_NUMBERS = re.compile(r"(?:(?:-?\d++(?:\.\d*+)?+|True|False)[\s,]*+)++")
_URI = r"(?:<[a-z][\w+.-]*+:[^<>\s]++>|https?://[^<>\s]++)"
_URIS = re.compile(rf"{_URI}(?:\s++{_URI})+")
_BRACKETS = ("[]", "()", "{}")
_NAME_KEYS = ("label", "name", "title", "text", "value")
_LEAST_SCORE = 0.5
_INDICATORS = {
    **dict.fromkeys(["1", "1.", "1.0", "true", "yes", "y", "x", "✓"], True),
    **dict.fromkeys(["0", "0.", "0.0", "false", "no", "n"], False),
}


def indicator(text: str) -> bool | None:
    """Whether a cell says yes or no; None if it says neither."""
    return _INDICATORS.get(text.lower())


def labels_within(value: Any) -> list[Any] | None:
    """The labels in a list or an object, or None if it has a shape that holds none.

    An object may score each label, as spaCy's `cats` does; wrap a list, as Label Studio's `choices`; or name one label.
    """
    if isinstance(value, Mapping):
        scores = {name: _score(score) for name, score in value.items() if score is not None}
        if None not in scores.values() and not any(type(value.get(key)) is str for key in _NAME_KEYS):
            return [name for name, score in scores.items() if score >= _LEAST_SCORE]  # type: ignore[operator]
        if len(value) == 1 and isinstance(inner := next(iter(value.values())), list):
            return labels_within(inner)
        name = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
        # A name with a place is a span of the text, and one with a score may be a class that the text lacks.
        return None if name is None or value.keys() & {"start", "score", "prob"} else [name]
    if not isinstance(value, list | tuple):
        return None
    if value and all(isinstance(item, tuple) and len(item) == 2 for item in value):  # A map in Parquet.
        return labels_within(dict(value))
    labels: list[Any] = []
    for item in value:
        inner = labels_within(item) if isinstance(item, Mapping) else [item]
        if inner is None or isinstance(item, list | tuple | set | bytes):
            return None
        labels += inner
    return labels


def _score(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= float(value) <= 1:
            return float(value)
    return None


def unbracketed(cell: str) -> str | None:
    """What stands between a cell's outer brackets, if it has any."""
    if call := _CALL.fullmatch(cell):
        cell = (call[1] or call[2] or "[]").strip()
    inner = cell[1:-1]
    # "(a) and (b)" has no outer brackets.
    is_enclosed = cell[:1] + cell[-1:] in _BRACKETS and not 0 <= inner.find(cell[-1]) < inner.find(cell[0])
    return inner.strip() if is_enclosed or (cell[:1] + cell[-1:] in _BRACKETS and inner[:1] in "'\"{") else None


def written_labels(cell: str) -> tuple[Any, bool]:
    """The list or object that a cell spells, or None; and whether the cell can be nothing else.

    `[masked]` may be a list of one or a label. Only the column's other cells can tell.
    """
    if FASTTEXT_PREFIX in cell[1:] and not unbracketed(cell):
        return [label for part in cell.split(FASTTEXT_PREFIX) if (label := part.strip(",;| \t"))], True
    if cell.startswith(FASTTEXT_PREFIX):
        return [cell.removeprefix(FASTTEXT_PREFIX)], False
    if _URIS.fullmatch(cell):
        return cell.split(), True
    if (inner := unbracketed(cell)) is None:
        return None, False
    inner = _NUMPY_ITEM.sub(r"\1", inner)
    if inner.startswith("{") or (cell.startswith("{") and re.match(rf"(?:{_QUOTED.pattern})\s*:", inner)):
        return _literal(cell), True
    if _NUMBERS.fullmatch(inner):
        numbers = re.findall(r"[^\s,]+", inner)
        return [_number(number) for number in numbers], len(numbers) > 1 or inner.endswith(",")
    # NumPy leaves out the commas.
    is_quoted = not _QUOTED.sub("", inner).strip(", \t\r\n")
    items = _QUOTED.findall(inner) if is_quoted else _BARE_ITEM.findall(inner)
    labels = [_literal(item) or item[1:-1] if _QUOTED.fullmatch(item) else item for item in items]
    return labels, is_quoted or len(labels) > 1


def _number(text: str) -> Any:
    return int(text.removesuffix(".")) if re.fullmatch(r"(?:0|-?[1-9]\d{0,17})\.?", text) else text


def _literal(text: str) -> Any:
    for parse in (JSON_DECODER.decode, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None
