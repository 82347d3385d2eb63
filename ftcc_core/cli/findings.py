"""What the commands that judge a model share: how they list their findings, and their exit code."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from ftcc_core.cli.terminal import show, show_json, show_table
from ftcc_core.support.wording import shortened

# 1 is an error, and 2 a mistake in the command line.
FAILED_CHECK = 3

Top = Annotated[int, typer.Option(metavar="K", min=0, help="How many rows each list shows.")]
Details = Annotated[bool, typer.Option("--details", help="Show every table, row and column.")]
SameThread = Annotated[
    str | None, typer.Option("--group", metavar="COLUMN", help="Rows that share this, such as a thread, count as one.")
]


def show_as_json(found: Any) -> None:
    from msgspec import to_builtins

    from ftcc_core.model.model_file import plain

    show_json(to_builtins(found, enc_hook=plain))


def show_section(title: str, header: list[str], rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        show()
        show_table(header, rows, title)


def label_cell(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, list) else str(label)


def text_cell(text: str) -> str:
    return shortened(" ".join(text.split()))
