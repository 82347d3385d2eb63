"""Spreads independent pieces of work over threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from ftcc_core.errors import OptionError

MOST_THREADS = 1024
# Each piece is a chance to wait for the GIL, so there are few: large ones, then small ones to even out the finish.
SHARES_A_THREAD = (16, 4, 1)
# Less work than compressing this much text is done before another thread would have woken.
FEWEST_BYTES = 1000


def core_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: -1 is every core that this process may use, -2 one fewer."""
    if n_jobs is None or n_jobs == 1:
        return 1
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise OptionError(f"n_jobs (--jobs) is {n_jobs!r}. Give a number of threads, or -1 for all cores.")
    cores = os.process_cpu_count() or 1
    return int(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


def in_pieces(work: Callable[[slice], None], loads: np.ndarray, n_jobs: int) -> None:
    """Does `work` on runs of items that cover them all. An item's load is what it costs, as bytes to compress."""
    pieces = int(loads.sum() // FEWEST_BYTES) if n_jobs > 1 else 1
    if pieces < 2:
        work(slice(0, len(loads)))
    else:
        map_in_threads(work, runs_of(loads, np.repeat(SHARES_A_THREAD, n_jobs)[:pieces]), n_jobs)


def runs_of(loads: np.ndarray, shares: np.ndarray) -> list[slice]:
    """Runs of items whose sums of `loads` are about in the proportions of `shares`. Empty ones are left out."""
    ends = loads.cumsum()
    cuts = np.searchsorted(ends, shares.cumsum()[:-1] * (ends[-1] / shares.sum()), "right").tolist()
    return [slice(start, end) for start, end in pairwise([0, *cuts, len(loads)]) if start < end]


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int
) -> list[Result]:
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
