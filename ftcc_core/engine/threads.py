"""Spreads independent pieces of work over threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS, PIECES_A_THREAD = 1024, 6
# Less text than this is done before a thread would have started.
FEWEST_BYTES = 2000


def in_pieces(function: Callable[[slice], np.ndarray], lengths: np.ndarray, n_jobs: int) -> np.ndarray:
    """Joins what `function` gives for runs of items, which have about equal sums of `lengths`."""
    pieces = min(PIECES_A_THREAD * n_jobs, lengths.sum() // FEWEST_BYTES) if n_jobs > 1 else 1
    if pieces < 2:
        return function(slice(0, len(lengths)))
    return np.concatenate(map_in_threads(function, even_runs(lengths, pieces), n_jobs))


def even_runs(loads: np.ndarray, count: int) -> list[slice]:
    """At most `count` runs of items, none empty, with about equal sums of `loads`."""
    ends = loads.cumsum()
    cuts = np.searchsorted(ends, np.arange(1, count) * (ends[-1] / count)).tolist()
    return [slice(start, end) for start, end in pairwise([0, *cuts, len(loads)]) if start < end]


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int) -> list[Result]:
    """The results in order. Threads take items as they come free, which costs less than a future for each."""
    helpers = min(n_jobs, len(items)) - 1
    if helpers < 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting, taking = list(enumerate(items))[::-1], threading.Lock()

    def work() -> None:
        try:
            while True:
                with taking:
                    if not waiting:
                        return
                    place, item = waiting.pop()
                results[place] = function(item)
        finally:
            with taking:
                waiting.clear()  # After a failure or an interrupt, the other threads stop too.

    futures = [_pool(os.getpid()).submit(work) for _ in range(helpers)]
    try:
        work()
    finally:
        started = wait([future for future in futures if not future.cancel()]).done
    for future in started:
        future.result()
    return results


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads are kept, since a new one can wait milliseconds for a core. A forked process gets its own."""
    return ThreadPoolExecutor(MOST_THREADS, "ftcc")
