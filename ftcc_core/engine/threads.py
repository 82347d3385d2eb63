"""Spreads independent pieces of work over threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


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

    with ThreadPoolExecutor(helpers) as pool:
        futures = [pool.submit(work) for _ in range(helpers)]
        work()
        for future in futures:
            future.result()
    return results
