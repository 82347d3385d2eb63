"""A member's dictionaries, prepared on first use and kept within a memory budget."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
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
BYTES_A_CALL = 100
LARGEST_SIZE = 1e15

Job = tuple[int, list[bytes]]
"""The number of a dictionary, and the texts to size with it."""


class Prepared:
    """Threads share one copy of each prepared dictionary, and take turns at it.

    Nothing is evicted. Rounds use a class's first dictionaries most, and those are the first to be kept.
    """

    def __init__(self, spec: MemberSpec, dictionaries: Sequence[bytes]) -> None:
        self._spec, self._dictionaries = spec, dictionaries
        self._kept: dict[int, Callable[[list[bytes]], Any]] = {}
        self._turns = [threading.Lock() for _ in dictionaries]
        self._budgeting = threading.Lock()
        self._room = spec.options["memory"]

    def bits(self, jobs: Sequence[Job], n_jobs: int) -> np.ndarray:
        """The sizes of every job's texts, end to end."""
        if n_jobs > 1 and not (self._spec.plugin.description.thread_safe and _worth_threads(jobs)):
            n_jobs = 1
        bits = np.concatenate(map_in_threads(self._run, jobs, n_jobs))
        if not (bits.min() >= 0 and bits.max() < LARGEST_SIZE):
            raise self._bad_sizes()
        return bits

    def _run(self, job: Job) -> np.ndarray:
        number, texts = job
        if not self._spec.plugin.has("prepare"):
            compress = partial(call_for_bytes, self._spec, "compress", dictionary=self._dictionaries[number])
            return np.array([8.0 * len(compress(data=text)) for text in texts])
        with self._turns[number]:
            result = (self._kept.get(number) or self._prepare(number))(texts)
            try:
                bits = np.array(result, np.float64)  # A copy, since the function may use its array again.
            except (TypeError, ValueError):
                raise self._bad_sizes() from None
        if bits.shape != (len(texts),):
            raise self._bad_sizes()
        return bits

    def _bad_sizes(self) -> PluginError:
        return PluginError(
            f"Plugin {self._spec.plugin.name!r}: the function from prepare must return one size for each text, "
            "as a finite number of bits."
        )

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
    work = accumulate(len(text) + BYTES_A_CALL for _, texts in jobs for text in texts)
    return any(done > BYTES_WORTH_THREADS for done in work)


def call_for_bytes(spec: MemberSpec, hook: str, **arguments: Any) -> bytes:
    result = spec.call(hook, **arguments)
    if not isinstance(result, bytes | bytearray | memoryview):
        raise PluginError(f"Plugin {spec.plugin.name!r}: {hook} must return bytes, not {type(result).__name__}.")
    return bytes(result)
