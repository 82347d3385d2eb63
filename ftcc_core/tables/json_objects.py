"""Reads JSON Lines and JSON arrays, an object at a time.

A table library would give each key one type, and so change fields. Here each row is kept as it was typed.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from json import JSONDecodeError
from typing import Any

import msgspec

from ftcc_core.tables.reading import Reading
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import Stream
from ftcc_core.tables.values import JSON_DECODER, Number, as_json

_GAP = re.compile("[ \t\r\n,\ufeff]*")
_LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*")
_BLANK_LINE = re.compile(r"\n(?=[ \t\r]*\n)")
_LINE_DECODER = msgspec.json.Decoder(dict, float_hook=Number)

# Objects parsed, the same as typed, and where they end in the text.
Found = tuple[list[dict[str, Any]], list[str], int]


class _Columns(Mapping[str, list[Any]]):
    """Objects seen as columns. One is built only when asked for."""

    def __init__(self, objects: list[dict[str, Any]]) -> None:
        self._objects = objects
        self._names = dict.fromkeys(chain.from_iterable(objects))

    def __getitem__(self, name: str) -> list[Any]:
        if name not in self._names:
            raise KeyError(name)
        return [fields.get(name) for fields in self._objects]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def read_json(stream: Stream, reading: Reading) -> Iterator[Rows]:
    while not (stream.ended or stream.text.strip()):
        stream.read_more()
    in_array = stream.text.lstrip().startswith("[")
    if in_array:
        stream.use(stream.text.index("[") + 1)
    left_out, at_line_start = 0, True
    for _ in stream.turns():
        quickly = None if in_array else _whole_lines(stream)
        objects, typed, end = quickly or _whole_objects(stream, reading, in_array)
        if end and not in_array:
            used = "\n" if quickly else "\n" * at_line_start + stream.text[:end]
            left_out += len(_BLANK_LINE.findall(used))
            at_line_start = used.rstrip(" \t\r").endswith("\n")
        if objects:
            yield Rows(len(objects), _Columns(objects), objects=typed, uneven=True, left_out=left_out)
            left_out = 0
        stream.use(end)
    if in_array and stream.text.rstrip() != "]":
        problem = "more follows the array. Keep one array" if stream.text else "the array never ends. Get a whole copy"
        raise stream.error(0, f"{problem}.")


def _whole_lines(stream: Stream) -> Found | None:
    """The usual case, at three times the speed: each line is one object in strict JSON."""
    text = stream.text.replace("\r\n", "\n") if "\r" in stream.text else stream.text
    lines = list(map(str.rstrip, text.split("\n")[:-1]))
    if lines and "\r" not in text and not stream.ended:
        with suppress(msgspec.MsgspecError, ValueError, RecursionError):
            return list(map(_LINE_DECODER.decode, lines)), lines, stream.text.rindex("\n") + 1
    return None


def _whole_objects(stream: Stream, reading: Reading, in_array: bool) -> Found:
    """The complete objects at the start of the stream's text, however laid out, with NaN and lone surrogates."""
    text, end = stream.text, 0
    decode, gap = JSON_DECODER.raw_decode, _GAP.match
    objects: list[dict[str, Any]] = []
    typed: list[str] = []
    try:
        while True:
            start = gap(text, end).end()  # type: ignore[union-attr]
            fields, end = decode(text, start)
            source = text[start:end]
            if type(fields) is not dict:
                if type(fields) is not str:
                    problem = 'each row must be an object, such as {"text": "..."}'
                    break
                fields = {(reading.text or ["text"])[0]: fields}
                source = as_json(fields)
            objects.append(fields)
            typed.append(_LINE_BREAK.sub(" ", source) if "\n" in source or "\r" in source else source)
    except JSONDecodeError as error:
        at_the_end = start == len(text) or (in_array and text[start] == "]")
        unfinished = not stream.ended and not _LINE_BREAK.search(text, error.pos)
        if at_the_end or unfinished:
            return objects, typed, start
        problem = f"this row is not valid JSON ({error.msg.removesuffix(' at')})"
    except RecursionError, ValueError:
        problem = "this row is nested too deeply or has too long a number"
    raise stream.error(start, f"{problem}. Mend or remove it.")
