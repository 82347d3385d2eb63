"""Overlaps the stages of a job in threads, and spreads whole jobs over local processes."""

import os
import signal
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any

_END: Any = object()
_ITEMS_AHEAD = 2
_TRIES = 2
# The signals that end a process unless it catches them, other than those for its own faults.
_ENDING = "HUP QUIT TERM ALRM USR1 USR2 XCPU VTALRM PROF IO PWR STKFLT ABRT SYS TRAP BREAK"


def exit_on_signals() -> None:
    """Leaving by an exception lets a half-written file be cleared away. What `nohup` ignores stays ignored."""
    numbers = [getattr(signal, f"SIG{name}") for name in _ENDING.split() if hasattr(signal, f"SIG{name}")]
    numbers += range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1)
    caught = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]

    def leave(number: int, frame: object) -> None:
        for each in caught:  # A second signal must not cut the clearing short.
            signal.signal(each, lambda number, frame: None)
        sys.exit(128 + number)

    for number in caught:
        signal.signal(number, leave)


def ahead[Item](items: Iterator[Item]) -> Generator[Item]:
    """The same items, made a little in advance by another thread. Making one must not wait for ever."""
    thread, context = ThreadPoolExecutor(1, "ftcc"), copy_context()

    def make() -> Item:
        return context.run(lambda: next(items, _END))

    try:
        pending = deque(thread.submit(make) for _ in range(_ITEMS_AHEAD))
        while (item := pending.popleft().result()) is not _END:
            pending.append(thread.submit(make))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)


def map_in_processes[Shared, Item, Result](
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Iterable[Item],
    processes: int,
    lost: Callable[[Item], Result],
) -> Generator[Result]:
    """Yields `function(shared, item)` for each item, as it is done, or `lost(item)` if its process keeps dying.

    The standard library's pools would hang or fail all items when one process dies.
    """
    import multiprocessing.connection

    context = multiprocessing.get_context("spawn")
    waiting, tries = deque(enumerate(items)), Counter[int]()
    workers: dict[Any, Any] = {}
    idle: list[Any] = []
    busy: dict[Any, tuple[int, Item]] = {}
    try:
        while waiting or busy:
            new = []
            for _ in range(min(len(waiting), processes - len(busy)) - len(idle)):
                ours, theirs = context.Pipe()
                workers[ours] = context.Process(target=_serve, args=(function, theirs))
                workers[ours].start()
                theirs.close()
                new.append(ours)
            # Only now, since sending waits for a process to start, and they should all start at once.
            for pipe in new:
                with suppress(OSError):
                    pipe.send(shared)
            idle += new
            while idle and waiting:
                pipe = idle.pop()
                busy[pipe] = waiting.popleft()
                with suppress(OSError):  # Its death shows below.
                    pipe.send(busy[pipe][1])
            ready: Any = multiprocessing.connection.wait(busy)
            for pipe in ready:
                number, item = busy.pop(pipe)
                try:
                    result, error = pipe.recv()
                except EOFError, OSError:
                    tries[number] += 1
                    if tries[number] < _TRIES:
                        waiting.appendleft((number, item))
                    else:
                        yield lost(item)
                    continue
                idle.append(pipe)
                if error:
                    raise error
                yield result
    finally:
        for pipe, worker in workers.items():
            pipe.close()
            if pipe in busy:
                worker.terminate()
        for worker in workers.values():
            worker.join()


def _serve(function: Callable[[Any, Any], Any], pipe: Any) -> None:
    """Works until the pipe closes, as it also does when the parent is killed."""
    exit_on_signals()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent passes Ctrl-C on.
    with suppress(EOFError, OSError):
        shared = pipe.recv()
        while True:
            item = pipe.recv()
            try:
                outcome: Any = function(shared, item), None
            except Exception as error:
                outcome = None, error
            pipe.send(outcome)
    os._exit(0)  # There is nothing to save, and unloading the libraries would keep the parent waiting.
