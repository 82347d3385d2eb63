"""Reads a folder that has one subfolder a class, and one file a text or a mailbox of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ftcc_core.errors import DataError
from ftcc_core.support.progress import task
from ftcc_core.tables.mail import looks_like_mail, messages
from ftcc_core.tables.reading import MAIL_FORMATS, SUFFIXES, InputFormat, Reading
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import Stream, plain_suffix

_SYSTEM_FILES = {"__macosx", "__pycache__", "desktop.ini", "thumbs.db", "icon\r", "table_of_contents", "maildirfolder"}
_MAIL_INDEXES = ("dovecot-", "dovecot.index")


def files_in(folder: Path) -> Iterator[Path]:
    """In order of name, without what systems, editors and mail programs leave behind."""
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if not (name.startswith((".", "~$", *_MAIL_INDEXES)) or name.endswith(("~", ".msf")) or name in _SYSTEM_FILES):
            yield from files_in(path) if path.is_dir() else [path]


def _label(name: Path) -> str | None:
    """The subfolder's name. Mail programs export a folder as NAME.mbox, which may be a file."""
    top = Path(name.parts[0])
    if SUFFIXES.get(plain_suffix(top)) == InputFormat.MBOX:
        return top.name[: top.name.lower().rindex(plain_suffix(top))]
    return top.name if len(name.parts) > 1 else None


def _contents(path: Path, reading: Reading) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        stream = Stream(file, str(path), reading.encoding)
        format = reading.input_format or SUFFIXES.get(plain_suffix(path))
        if format in MAIL_FORMATS or (reading.input_format is None and looks_like_mail(stream.peek())):
            yield from messages(stream, reading)
        else:
            yield {"text": stream.read_all()}


def read_folder(folder: Path, reading: Reading, labelled: bool) -> Iterator[Rows]:
    """A file outside the subfolders has no label; if the subfolders give the labels, it is not opened."""
    labels = {name: _label(name) for name in (path.relative_to(folder) for path in files_in(folder))}
    halves = [name.parts[0] for name in labels if len(name.parts) > 2 and name.parts[0].lower() == "train"]
    if labelled and halves:
        raise DataError(f"{folder} holds a split, not classes. Name one part of it, such as {folder / halves[0]}.")
    in_classes = any(labels.values())
    if labelled and not in_classes and not reading.label:
        raise DataError(f"{folder} has no subfolder with files. Give one subfolder a class, or name a file.")

    def records() -> Iterator[dict[str, Any]]:
        with task(f"Reading {folder}", len(labels)) as advance:
            for name, label in labels.items():
                unwanted = labelled and in_classes and label is None
                for content in [{"text": ""}] if unwanted else _contents(folder / name, reading):
                    yield {"path": name.as_posix(), **content, **({"label": label} if in_classes else {})}
                advance(1)

    return Rows.of_records(records(), uneven=labelled)
