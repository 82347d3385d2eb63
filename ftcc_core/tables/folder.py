"""Reads a folder that has one subfolder a class and one file a text."""

from collections.abc import Iterator
from pathlib import Path

from ftcc_core.errors import DataError
from ftcc_core.support.progress import task
from ftcc_core.tables.reading import Reading
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.stream import Stream

_BATCH_FILES = 256
_SYSTEM_FILES = {"__macosx", "__pycache__", "desktop.ini", "thumbs.db", "icon\r"}


def _files(folder: Path) -> Iterator[Path]:
    """In order of name, without what systems and editors leave behind."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name.endswith("~") or path.name.lower() in _SYSTEM_FILES:
            continue
        yield from _files(path) if path.is_dir() else [path]


def _text(path: Path, reading: Reading) -> str:
    with path.open("rb") as file:
        return Stream(file, str(path), reading.encoding).read_all()


def read_folder(folder: Path, reading: Reading, labelled: bool) -> Iterator[Rows]:
    """A file outside the subfolders has no label; if labels are wanted, it is not opened."""
    names = [path.relative_to(folder) for path in _files(folder)]
    halves = [name.parts[0] for name in names if len(name.parts) > 2 and name.parts[0].lower() == "train"]
    if labelled and halves:
        raise DataError(f"{folder} holds a split, not classes. Name one part of it, such as {folder / halves[0]}.")
    in_classes = any(len(name.parts) > 1 for name in names)
    if labelled and not in_classes:
        raise DataError(f"{folder} has no subfolder with files. Give one subfolder a class, or name a file.")
    with task(f"Reading {folder}", len(names)) as advance:
        for start in range(0, len(names), _BATCH_FILES):
            batch = names[start : start + _BATCH_FILES]
            texts = ["" if labelled and len(name.parts) == 1 else _text(folder / name, reading) for name in batch]
            labels = {"label": [name.parts[0] if len(name.parts) > 1 else None for name in batch]} if in_classes else {}
            yield Rows(len(batch), {"path": [name.as_posix() for name in batch], "text": texts, **labels})
            advance(len(batch))
