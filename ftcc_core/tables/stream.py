"""Opens a file or standard input, unpacks it and decodes it, a piece at a time."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ftcc_core.errors import DataError, OptionError
from ftcc_core.support.limits import MAX_TEXT_CHARACTERS
from ftcc_core.support.progress import Advance, task

PIECE_BYTES = 1 << 20
COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
ARCHIVES = {".7z", ".br", ".bz2", ".lz4", ".lzma", ".rar", ".tar", ".tgz", ".xz", ".zip"}
_OUTLOOK = {".msg", ".ost", ".pst"}
_SIGNATURES = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


def plain_suffix(path: Path) -> str:
    """`.csv` for `Tickets.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


class Stream:
    """`text` is what has been read and not yet used; it starts on line `line`."""

    def __init__(self, file: Any, name: str, encoding: str, advance: Advance = lambda amount: None) -> None:
        if plain_suffix(Path(name)) in ARCHIVES:
            raise DataError(f"{name} is packed. Unpack it first: ftcc unpacks only gzip and zstd.")
        if plain_suffix(Path(name)) in _OUTLOOK and file.peek(4).startswith((b"\xd0\xcf\x11\xe0", b"!BDN")):
            raise DataError(f"{name} is in Outlook's own format. Save the mail as .eml or mbox.")
        self.name, self.text, self.line, self.ended = name, "", 1, False
        self._stored, self._advance, self._position = file, advance, 0
        self._encoding, self._started, self._after_return = encoding, False, False
        try:
            b"\0\0\0\0".decode(encoding)
        except LookupError, UnicodeError:
            raise OptionError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
        self._decoder = codecs.getincrementaldecoder(encoding)()
        head = file.peek(4)
        compression = next((kind for signature, kind in _SIGNATURES.items() if head.startswith(signature)), None)
        self._file = io.BufferedReader(_Unpacked(file, name, compression), PIECE_BYTES) if compression else file

    def peek(self) -> bytes:
        """Some of the first bytes, before any are read."""
        return self._file.peek(8)

    def byte_lines(self) -> Iterator[bytes]:
        """For mail, which names its own encodings. Every kind of line end becomes a line feed."""
        if "\n".encode(self._encoding)[-2:] in (b"\n\0", b"\0\n", b"\0\0"):
            raise OptionError(f"{self.name} is mail, which is never {self._encoding}. Leave out --encoding.")
        while lines := self._file.readlines(PIECE_BYTES):
            yield from b"".join(lines).replace(b"\r\n", b"\n").replace(b"\r", b"\n").splitlines(keepends=True)
            self._show_progress()

    def seekable(self) -> Any:
        """The bytes, for the formats that are not read from front to back."""
        return self._file if self._file.seekable() else io.BytesIO(self._file.read())

    def read_more(self) -> None:
        """Adds what is there now, so that a pipe is answered line by line."""
        if len(self.text) > 2 * MAX_TEXT_CHARACTERS:
            raise self.error(0, f"this row is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it, or close its quote.")
        # A long row is read in doubling steps, since each step searches it again.
        data = self._file.read(len(self.text)) if len(self.text) > PIECE_BYTES else self._file.read1(PIECE_BYTES)
        self.ended = not data
        try:
            self.text += self._decoder.decode(data, self.ended)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                self.text += error.object[: error.start].decode(self._encoding, "replace")
            raise self.error(
                len(self.text), f"this is not {self._encoding}. Name the --encoding, such as cp1252 or utf-16."
            ) from None
        if self.text and not self._started:
            self.text, self._started = self.text.removeprefix("\ufeff"), True
        if self._after_return and self.text:
            self.text, self._after_return = self.text.removeprefix("\n"), False
        self._show_progress()

    def _show_progress(self) -> None:
        if self._stored.seekable():
            before, self._position = self._position, self._stored.tell()
            self._advance(self._position - before)

    def read_line(self, filled: bool = False) -> None:
        """Reads to the end of the first line, or of the first that is not blank."""
        while not (self.ended or re.search("[\r\n]", self.text.lstrip() if filled else self.text)):
            self.read_more()

    def read_all(self) -> str:
        while not self.ended:
            self.read_more()
        return self.text

    def turns(self) -> Iterator[None]:
        """Gives a reader a turn to use some of `text` after each piece, and a last one when `ended`."""
        yield
        while not self.ended:
            self.read_more()
            yield

    def use(self, end: int) -> None:
        # The line feed of a CRLF may come with the next piece, and is no empty line.
        self._after_return |= end == len(self.text) and self.text.endswith("\r")
        self.line, self.text = self.line_at(end), self.text[end:]

    def line_at(self, position: int) -> int:
        return self.line + self.text.count("\n" if "\n" in self.text else "\r", 0, position)

    def error(self, position: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {self.line_at(position):,}: {problem}")


class _Unpacked(io.RawIOBase):
    def __init__(self, file: Any, name: str, compression: str) -> None:
        import pyarrow

        self._name = name
        self._packed = pyarrow.CompressedInputStream(pyarrow.PythonFile(file, "r"), compression)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._packed.readinto(buffer)
        except OSError as error:
            if error.errno:
                raise
            raise DataError(f"{self._name} is damaged or cut short ({error}). Get a whole copy.") from None


@contextmanager
def open_stream(path: Path, encoding: str) -> Iterator[Stream]:
    if str(path) == "-":
        yield Stream(sys.stdin.buffer, "Standard input", encoding)
        return
    # A pipe may be slow for ever, and shows no progress.
    reading = task(f"Reading {path.name}", path.stat().st_size) if path.is_file() else nullcontext(lambda amount: None)
    with path.open("rb") as file, reading as advance:
        yield Stream(file, str(path), encoding, advance)
