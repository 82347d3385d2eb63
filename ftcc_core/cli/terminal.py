"""What a person sees: results on standard output; notices and progress bars on standard error."""

import io
import json
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ftcc_core.support.progress import Advance, unwatched, watched_by
from ftcc_core.support.wording import visible

if TYPE_CHECKING:
    from rich.console import RenderableType


def _write(stream: TextIO, text: str) -> None:
    """A reader that leaves early, as `head` does, must not stop a command before it has saved its files."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def say(message: str) -> None:
    """One line on standard error."""
    _write(sys.stderr, visible(message.strip()))


def show(line: str = "") -> None:
    """One line of a result."""
    _write(sys.stdout, visible(line))


def show_json(value: Any) -> None:
    _write(sys.stdout, json.dumps(value, indent=2))


def show_drawn(drawing: "RenderableType") -> None:
    """Reads no markup. Pass users' text through `visible` first."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    with console.capture() as drawn:
        console.print(drawing)
    _write(sys.stdout, drawn.get().removesuffix("\n"))


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """A table of any values, safely. Floats get three decimals, and columns of numbers align right."""
    from rich import box
    from rich.table import Table

    cells = [[_cell(value) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(header):
        numeric = all(row[position].lstrip("+-")[:1] in "0123456789" for row in cells)
        table.add_column(visible(name), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    if title:
        show(title)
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
    logger, notices = logging.getLogger("ftcc"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(notices)
    try:
        with warnings.catch_warnings(), watched_by(_Bars() if sys.stderr.isatty() else unwatched):
            warnings.showwarning = lambda message, *details, **more: say(f"Warning: {message}".replace("\n", " "))
            yield
    finally:
        logger.removeHandler(notices)
