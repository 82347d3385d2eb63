"""Writes a file whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path` when the block ends well. On any failure `path` stays as it was.

    A link is written through, and a replaced file keeps its permissions.
    """
    given = Path(path)
    if given.exists() and not given.is_file():
        # A device or a pipe, such as /dev/stdout, must not be replaced by a file.
        with given.open("wb") as device:
            yield device
        return
    target = given.resolve()
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb", buffering=0) as held:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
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
