"""Reads plain lines, and fastText's `__label__x text` lines."""

import re
from collections.abc import Iterator

from ftcc_core.tables.reading import Reading
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import Stream

# fastText takes a word with this prefix as a label wherever it stands, and ends a word only at these characters.
_SPACES = r" \n\r\t\v\f\0"
FASTTEXT_LABEL = re.compile(rf"__label__(?<![^{_SPACES}]__label__)([^{_SPACES}]*)[{_SPACES}]*")


def _line_batches(stream: Stream) -> Iterator[list[str]]:
    """Only a line feed ends a line, unless the file has nothing but carriage returns."""
    line_end = None
    for _ in stream.turns():
        if line_end is None and "\n" in stream.text:
            line_end = "\n"
        elif line_end is None and (stream.ended or stream.text.count("\r") > 1000):
            line_end = "\r"
        *lines, rest = stream.text.split(line_end or "\n")
        if stream.ended and rest:
            lines.append(rest)
        if lines:
            yield [line.removesuffix("\r") for line in lines] if "\r" in stream.text else lines
        stream.use(len(stream.text) - len(rest))


def read_lines(stream: Stream, reading: Reading) -> Iterator[Rows]:
    yield Rows(0, {"text": []})
    for lines in _line_batches(stream):
        yield Rows(len(lines), {"text": lines})


def read_fasttext(stream: Stream, reading: Reading) -> Iterator[Rows]:
    for lines in _line_batches(stream):
        labels = [found if len(found) > 1 else "".join(found) or None for found in map(FASTTEXT_LABEL.findall, lines)]
        texts = [FASTTEXT_LABEL.sub("", line).strip(" \t") for line in lines]
        yield Rows(len(lines), {"text": texts, "label": labels})
