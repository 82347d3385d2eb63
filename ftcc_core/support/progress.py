"""Lets long work report how far it is, without knowing who watches."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Watcher = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def unwatched(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


_watcher: ContextVar[Watcher] = ContextVar("watcher", default=unwatched)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Opens a piece of work. Call what it yields, from any thread, with each amount done."""
    return _watcher.get()(description, total)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Sends the tasks that this thread opens to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
