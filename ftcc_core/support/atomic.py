"""Writes a file whole or not at all, and never over one that must be kept."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ftcc_core.errors import OptionError

_MOST_LINKS = 40
# How much of a name its draft keeps: at four bytes a character, it still fits a file name.
_DRAFT_NAME = 50


def descriptor_of(path: Path) -> int | None:
    """The open file that `-`, /dev/stdout or /dev/fd/3 stands for."""
    if str(path) == "-":
        return 1
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def starts_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def check_replaceable(path: Path, model_signature: bytes | None = None) -> None:
    """Refuses a write-protected file. With `model_signature`, also any that is neither empty nor a model."""
    if descriptor_of(path) is not None:
        return
    try:
        found = path.stat()
    except FileNotFoundError:
        return
    if not stat.S_ISREG(found.st_mode):
        return
    # The bits count too, since the superuser has access to every file.
    if not (found.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise OptionError(f"{path} is write-protected. Choose another path, or make it writable.")
    if model_signature and found.st_size and not starts_with(path, model_signature):
        raise OptionError(f"{path} exists and is not a model. Choose another path, or delete it first.")


@contextmanager
def atomic_write(path: str | os.PathLike[str], model_signature: bytes | None = None) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path` when the block ends well. On any failure `path` stays as it was.

    A link is written through. A replaced file keeps its permissions, and its owner where the system allows that.
    """
    given = Path(path)
    check_replaceable(given, model_signature)
    if (descriptor := descriptor_of(given)) == 1:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif descriptor is not None:
        # Opening its name again would empty a file that the shell opened for appending.
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            yield file
    elif given.exists() and not given.is_file():
        with given.open("wb") as device:
            yield device
    else:
        with _replacing(given) as file:
            yield file


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = path.resolve()
    draft = target.with_name(f".{target.name[:_DRAFT_NAME]}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb", buffering=0) as held:
            if target.exists():
                _copy_access(target.stat(), draft)
            # A second handle, so that a library may close what it is given.
            with os.fdopen(held.fileno(), "wb", closefd=False) as file:
                yield file
            os.fsync(held)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        if draft.exists():
            draft.unlink()


def remove_drafts(paths: Iterable[Path]) -> None:
    """Clears away what killed processes left when they wrote these files."""
    wanted = {(path.parent, path.name[:_DRAFT_NAME]) for path in paths}
    for folder in {folder for folder, _ in wanted}:
        for draft in folder.glob(".*.????????.part"):
            if (folder, draft.name[1:].rsplit(".", 2)[0]) in wanted:
                draft.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, draft: Path) -> None:
    if sys.platform != "win32":
        # One at a time: a user who may not give a file away may still set its group.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    draft.chmod(stat.S_IMODE(old.st_mode))
