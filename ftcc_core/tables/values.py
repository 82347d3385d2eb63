"""Spells a cell's value as text or as JSON, changing nothing that was typed."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

import msgspec


class Number(str):
    """A JSON number with a point or an exponent, as typed: a float would turn 1.10 into 1.1."""

    __slots__ = ()


JSON_DECODER = json.JSONDecoder(parse_float=Number)


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def spelled(value: Any) -> str:
    """The value as it would stand in a CSV file."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, bool | list | tuple | Mapping):
        return as_json(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


def as_json(value: Any) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Number) else encode_basestring(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | Decimal):
        return str(value)
    if isinstance(value, float):
        return str(value) if math.isfinite(value) else "null"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_json(spelled(key))}: {as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    return encode_basestring(spelled(value))


def all_spelled(values: list[Any]) -> list[str]:
    kinds = set(map(type, values))
    if kinds <= {str}:
        return values
    return _plain_numbers(values, kinds) or list(map(spelled, values))


def all_as_json(values: list[Any]) -> list[str]:
    kinds = set(map(type, values))
    if kinds <= {str}:
        return list(map(encode_basestring, values))
    return _plain_numbers(values, kinds) or list(map(as_json, values))


def _plain_numbers(values: list[Any], kinds: set[type]) -> list[str] | None:
    """Spells a column of numbers in one call."""
    if kinds == {int} or (kinds == {float} and math.isfinite(sum(values))):
        return msgspec.json.encode(values).decode()[1:-1].split(",")
    return None


def encodable(text: str) -> str:
    """`text` with each lone surrogate, which UTF-8 cannot hold, spelled as an escape."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
