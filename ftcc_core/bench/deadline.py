"""Stops training that cannot finish in time, by watching the progress that it reports."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ftcc_core.errors import FtccError
from ftcc_core.support import progress

# A task is judged by its pace once it has used this share of the time that is left to it.
PATIENCE = 0.2


class OutOfTime(FtccError):
    def __init__(self) -> None:
        super().__init__("there was not enough time.")


def check(deadline: float) -> None:
    if time.time() > deadline:
        raise OutOfTime


@contextmanager
def finishing_by(deadline: float) -> Iterator[None]:
    """Raises `OutOfTime` inside the block once the clock, or the pace of a task, shows that `deadline` is lost."""

    @contextmanager
    def watcher(description: str, total: float | None) -> Iterator[progress.Advance]:
        start, done = time.time(), 0.0

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            check(deadline)
            spent, allowed = time.time() - start, deadline - start
            if total and spent > PATIENCE * allowed and spent * total > allowed * done:
                raise OutOfTime

        yield advance

    if math.isinf(deadline):
        yield
        return
    check(deadline)
    with progress.watched_by(watcher):
        yield
