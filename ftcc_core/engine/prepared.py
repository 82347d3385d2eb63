"""A member's dictionaries, prepared on first use and kept within a memory budget."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ftcc_core.engine.spec import MemberSpec
from ftcc_core.engine.threads import map_in_threads
from ftcc_core.errors import PluginError

# The charge for a prepared dictionary that has no `nbytes` of its own.
ASSUMED_BYTES_PER_BYTE = 16
ASSUMED_OVERHEAD = 300_000
# Less work than this, in bytes of text, is done before threads would have started.
BYTES_WORTH_THREADS = 20_000
LARGEST_SIZE = 1e15

Job = tuple[int, list[bytes]]
"""The number of a dictionary, and the texts to size with it."""


class Prepared:
    """Threads share one copy of each prepared dictionary, and take turns at it.

    Nothing is evicted. Rounds use a class's first dictionaries most, and those are the first to be kept.
    """

    def __init__(self, spec: MemberSpec, dictionaries: Sequence[bytes]) -> None:
        self._spec, self._dictionaries = spec, dictionaries
        self._hook = "prepare" if spec.plugin.has("prepare") else "compress"
        self._kept: dict[int, Callable[[list[bytes]], Any]] = {}
        self._turns = [threading.Lock() for _ in dictionaries]
        self._budgeting = threading.Lock()
        self._room = spec.options["memory"]

    def bits(self, jobs: Sequence[Job], n_jobs: int) -> np.ndarray:
        """The sizes of every job's texts, end to end."""
        if n_jobs > 1 and not (self._spec.plugin.description.thread_safe and _worth_threads(jobs)):
            n_jobs = 1
        results = map_in_threads(self._run, jobs, n_jobs)
        try:
            if all(len(result) == len(texts) for result, (_, texts) in zip(results, jobs, strict=True)):
                bits = np.concatenate(results, dtype=np.float64)
                if bits.ndim == 1 and bits.min() >= 0 and bits.max() < LARGEST_SIZE:
                    return bits
        except (TypeError, ValueError):
            pass
        raise PluginError(
            f"Plugin {self._spec.plugin.name!r}: the function from prepare must return one size for each text, "
            "as a finite number of bits."
        )

    def _run(self, job: Job) -> Any:
        number, texts = job
        if self._hook == "compress":
            dictionary = self._dictionaries[number]
            return [8 * len(call_for_bytes(self._spec, "compress", data=text, dictionary=dictionary)) for text in texts]
        with self._turns[number]:
            return (self._kept.get(number) or self._prepare(number))(texts)

    def _prepare(self, number: int) -> Callable[[list[bytes]], Any]:
        dictionary = self._dictionaries[number]
        function = self._spec.call("prepare", dictionary=dictionary)
        sizer = self._spec.plugin.guarded("prepare", function)
        charge = getattr(function, "nbytes", ASSUMED_BYTES_PER_BYTE * len(dictionary) + ASSUMED_OVERHEAD)
        with self._budgeting:
            if charge <= self._room:
                self._room -= charge
                self._kept[number] = sizer
        return sizer


def _worth_threads(jobs: Sequence[Job]) -> bool:
    done = 0
    return any((done := done + len(text) + 100) > BYTES_WORTH_THREADS for _, texts in jobs for text in texts)


def call_for_bytes(spec: MemberSpec, hook: str, **arguments: Any) -> bytes:
    result = spec.call(hook, **arguments)
    if not isinstance(result, bytes | bytearray | memoryview):
        raise PluginError(f"Plugin {spec.plugin.name!r}: {hook} must return bytes, not {type(result).__name__}.")
    return bytes(result)
