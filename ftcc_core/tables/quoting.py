"""Finds where the whole rows of CSV or TSV end, and checks their quotes.

Arrow forgives a quote that is never closed, and then swallows the rows after it, so it is only given checked rows.
"""

import re

import numpy as np

from ftcc_core.tables.stream import Stream

# Stands in for the separator of a file with one column, whose commas belong to its texts.
NO_SEPARATOR = "\x1f"
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)")


class Quoting:
    def __init__(self, width: int, separator: str, spaced: bool, quotes: bool | None) -> None:
        self.width, self.separator, self.quotes = width, separator, quotes
        # Many TSV and one-column files are written with no quoting at all.
        self.may_be_unquoted = quotes is None and separator in ("\t", NO_SEPARATOR)
        self.beside_quotes = np.isin(np.arange(256), list(f'"\r\n{separator}'.encode()))
        between, spaces = re.escape(separator), " *+" if spaced else ""
        plain = rf'(?!")[^{between}\r\n]*+'
        opened, opened_on_one_line = r'"[^"]*+(?>(?:""[^"]*+)*)', r'"[^"\r\n]*+(?>(?:""[^"\r\n]*+)*)'

        def cell(opened: str) -> str:
            return rf'{spaces}(?>{plain}|{opened}" *+)'

        def row(opened: str) -> str:
            return rf"(?>{cell(opened)}(?:{between}{cell(opened)})*(?:\r\n?|\n))"

        self.row = re.compile(row(opened))
        self.sure_rows = re.compile(f"{row(opened_on_one_line if self.may_be_unquoted else opened)}*")
        self.unfinished_row = re.compile(rf'(?:{cell(opened)}{between})*{spaces}(?:{plain}|{opened}"? *+)\Z')

    def whole_rows(self, stream: Stream) -> tuple[str, int]:
        """The complete rows at the start of the stream's text, properly quoted, and where they end."""
        text = stream.text
        last_line_end = text.rfind("\n") + 1
        last_line_end = text.rfind("\r", last_line_end) + 1 or last_line_end
        if self.quotes is False or '"' not in text:
            return text[:last_line_end], last_line_end
        start = 0 if stream.ended else self._strict_rows(text[:last_line_end])
        pieces = [text[:start]]
        while True:
            end = self.sure_rows.match(text, start).end()  # type: ignore[union-attr]
            pieces.append(text[start:end])
            if end >= last_line_end or (not stream.ended and self.unfinished_row.match(text, end)):
                return "".join(pieces), end
            piece, start = self._doubtful_row(stream, end)
            pieces.append(piece)

    def _strict_rows(self, lines: str) -> int:
        """Where the rows end, if all follow RFC 4180; otherwise 0. It looks only at the quotes, and so is fast."""
        encoded = lines.encode(errors="surrogatepass")
        data = np.frombuffer(encoded, np.uint8)
        quotes = np.flatnonzero(data == ord('"'))
        opening, closing = quotes[::2], quotes[1::2]
        # Before the first byte stands, by wrapping round, the last line's end.
        if not (self.beside_quotes[data[opening - 1]].all() and self.beside_quotes[data[closing + 1]].all()):
            return 0
        if len(opening) == len(closing) and not self.may_be_unquoted:
            return len(lines)
        line_ends = np.flatnonzero((data == ord("\n")) | (data == ord("\r")))
        row_ends = line_ends[np.searchsorted(quotes, line_ends) % 2 == 0]
        if not len(row_ends) or (self.may_be_unquoted and len(row_ends) < len(line_ends)):
            return 0
        return len(lines) - len(encoded[row_ends[-1] + 1 :].decode(errors="surrogatepass"))

    def _doubtful_row(self, stream: Stream, start: int) -> tuple[str, int]:
        if not self.may_be_unquoted:
            raise stream.error(
                start,
                "a quote opens a cell and is not closed at its end. Close it, double the quotes inside the cell, "
                "or pass --no-quotes if quotes are part of the text.",
            )
        if row := self.row.match(stream.text, start):
            tabs = {line.count("\t") for line in LINE.findall(row[0]) if line.strip(" \r\n")}
            if self.width > 1 and tabs == {self.width - 1}:
                raise stream.error(
                    start,
                    "a quoted cell spans lines that each look like a row. Pass --no-quotes if they are rows, "
                    "or --quotes if they are one cell.",
                )
            return row[0], row.end()
        line: re.Match[str] = LINE.match(stream.text, start)  # type: ignore[assignment]
        cells = line[0].rstrip("\r\n").replace('"', '""').split(self.separator)
        return self.separator.join(f'"{cell}"' for cell in cells) + "\n", line.end()
