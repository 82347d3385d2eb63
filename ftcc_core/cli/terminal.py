"""What a person sees: results on standard output; notices and progress bars on standard error."""

import errno
import io
import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ftcc_core.support.progress import Advance, unwatched, watched_by
from ftcc_core.support.wording import visible

if TYPE_CHECKING:
    from rich.console import RenderableType


# The width of tables that go to a file or a pipe.
_UNSEEN_WIDTH = 200
_GAP = 2
# A number, perhaps with an error or a unit, or an empty cell.
_FIGURE = re.compile(r"(?:[+-]?\d[\d\W]*[^\W\d]{0,2})?")
# Words are cut to no less than this before a table is split.
_LEAST_WIDTH = 14

_ADVICE = {
    errno.ENOENT: "Check the path.",
    errno.ENOTDIR: "Check the path.",
    errno.ELOOP: "Mend the link, or choose another path.",
    errno.EISDIR: "Name a file.",
    errno.EACCES: "Check its permissions, or choose another path.",
    errno.EROFS: "Choose another path.",
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some space, or write to another disk.",
    errno.EFBIG: "Raise the limit on a file's size, or write to another disk.",
}

_stdout_is_taken: ContextVar[bool] = ContextVar("stdout_is_taken", default=False)


def give_up_stdout() -> None:
    """Standard output carries a file, so results go to standard error from now on."""
    _stdout_is_taken.set(True)


def _results() -> TextIO:
    return sys.stderr if _stdout_is_taken.get() else sys.stdout


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports a pipe that nobody reads as an invalid argument."""
    return isinstance(error, BrokenPipeError) or (
        sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    )


def described(error: Exception) -> str:
    """What went wrong and what to do about it."""
    if isinstance(error, MemoryError):
        return "Out of memory. Use less data, fewer members or a larger machine."
    if not isinstance(error, OSError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{(error.strerror or str(error)).rstrip('.')}. {_ADVICE.get(error.errno or 0, '')}"


@contextmanager
def until_pipe_closes() -> Iterator[None]:
    """Goes on with the command if the reader of its output leaves."""
    try:
        yield
    except OSError as error:
        if not is_closed_pipe(error):
            raise


def _write(stream: TextIO, text: str) -> None:
    """A reader that leaves early, as `head` does, must not stop a command before it has saved its files."""
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def _width(stream: TextIO) -> int:
    if (given := os.environ.get("COLUMNS", "")).isdecimal() and int(given):
        return int(given)
    return (os.get_terminal_size(stream.fileno()).columns or 80) if stream.isatty() else _UNSEEN_WIDTH


def _wrapped(text: str, width: int) -> list[str]:
    """Breaks only at spaces, and counts a wide character as two."""
    from rich.cells import cell_len

    lines: list[str] = []
    for word in text.split(" "):
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _prose(stream: TextIO, line: str) -> None:
    """A program gets one line. So does an indented line, which may be a command to copy."""
    line = visible(line)
    _write(stream, "\n".join(_wrapped(line, _width(stream))) if stream.isatty() and line[:1] != " " else line)


def say(message: str) -> None:
    """A message, on standard error."""
    _prose(sys.stderr, message.strip())


def show(line: str = "") -> None:
    """One line of a result."""
    _prose(_results(), line)


def show_json(value: Any) -> None:
    _write(_results(), json.dumps(value, indent=2))


def show_drawn(drawing: RenderableType) -> None:
    """Reads no markup. Pass users' text through `visible` first."""
    from rich.console import Console

    stream = _results()
    console = Console(file=stream, markup=False, emoji=False, highlight=False, width=_width(stream), height=25)
    with console.capture() as drawn:
        console.print(drawing)
    _write(stream, drawn.get().removesuffix("\n"))


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """A table of any values that fits the terminal. Floats get three decimals, and columns of numbers align right.

    A table that is too wide wraps its cells, then shortens long words, and then continues in a second table.
    """
    columns = [list(column) for column in zip(map(visible, header), *(map(_cell, row) for row in rows), strict=True)]
    if title:
        show(title)
    # Where there are several rows, the first column names them in each part.
    keys = columns[: len(columns[0]) > 2]
    room, rest = _width(_results()), columns[len(keys) :]
    while True:
        count = next((n for n in range(len(rest), 1, -1) if _fitted(keys + rest[:n], room)), 1)
        part, rest = keys + rest[:count], rest[count:]
        _draw(part, _fitted(part, room) or [max((room - _GAP) // 2, 1)] * len(part))
        if not rest:
            return
        show()


def _fitted(columns: list[list[str]], room: int) -> list[int] | None:
    """Each column's width, or None if they cannot fit. A column's first cell is its name."""
    from rich.cells import cell_len

    def longest_word(cells: list[str]) -> int:
        return max((cell_len(word) for cell in cells for word in cell.split()), default=1)

    widths = [max(1, *map(cell_len, column)) for column in columns]
    names_wrapped = [max([longest_word(column[:1]), *map(cell_len, column[1:])]) for column in columns]
    cells_wrapped = [
        max(longest_word(column), min(width, 2 * _LEAST_WIDTH))
        for column, width in zip(columns, names_wrapped, strict=True)
    ]
    words_cut = [min(width, _LEAST_WIDTH) for width in names_wrapped]
    excess = sum(widths) + _GAP * (len(widths) - 1) - room
    for floors in (names_wrapped, cells_wrapped, words_cut):
        while excess > 0 and (spare := [at for at, floor in enumerate(floors) if widths[at] > floor]):
            widths[max(spare, key=widths.__getitem__)] -= 1
            excess -= 1
    return widths if excess <= 0 else None


def _draw(columns: list[list[str]], widths: list[int]) -> None:
    from rich import box
    from rich.table import Table

    # The box draws a space between columns, and the padding another.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0))
    for (name, *cells), width in zip(columns, widths, strict=True):
        numeric = all(map(_FIGURE.fullmatch, cells))
        # A script without spaces has no words to keep whole.
        overflow: Any = "ellipsis" if all(map(str.isascii, cells)) else "fold"
        table.add_column(name, justify="right" if numeric else "left", width=width, overflow=overflow)
    for row in zip(*(column[1:] for column in columns), strict=True):
        table.add_row(*row)
    show_drawn(table)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else visible(str(value))


class _Bars:
    """Draws a bar for each open task, and clears it when the task ends."""

    def __init__(self) -> None:
        self.progress: Any = None

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[Advance]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        outermost = self.progress is None
        if outermost:
            columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
            errors = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
            self.progress = Progress(
                *columns, TimeElapsedColumn(), console=errors, transient=True, redirect_stdout=sys.stdout.isatty()
            )
            self.progress.start()
        progress = self.progress
        bar = progress.add_task(visible(description), total=total)
        try:
            yield lambda amount: progress.advance(bar, amount)
        finally:
            progress.remove_task(bar)
            if outermost:
                progress.stop()
                self.progress = None


class _Notices(logging.Handler):
    """Says each notice once, though a file may be opened twice."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            say(message)


@contextmanager
def reporting() -> Iterator[None]:
    """While open, warnings and the library's notices are plain lines, and a terminal shows progress."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _stdout_is_taken.set(False)
    logger, notices = logging.getLogger("ftcc"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(notices)
    try:
        with warnings.catch_warnings(), watched_by(_Bars() if sys.stderr.isatty() else unwatched):
            warnings.showwarning = lambda message, *details, **more: say(f"Warning: {message}".replace("\n", " "))
            yield
    finally:
        logger.removeHandler(notices)
