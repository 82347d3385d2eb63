"""A member's dictionaries, prepared on first use and kept within a memory budget."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ftcc_core.errors import PluginError
from ftcc_core.members.sizes import check_sizes
from ftcc_core.members.spec import MemberSpec
from ftcc_core.native.codecs import Batch, BatchCoder
from ftcc_core.support.threads import in_pieces

# The charge for a prepared dictionary that has no `nbytes` of its own.
ASSUMED_BYTES_PER_BYTE = 16
ASSUMED_OVERHEAD = 300_000
# Starting and ending a compression costs about as much as this much text.
BYTES_A_CALL = 20


class Prepared:
    """Threads share one copy of each prepared dictionary. Unless it is a `BatchCoder`, they take turns at it.

    Nothing is evicted. Pruning uses a class's first dictionaries most, and those are the first to be kept.
    """

    def __init__(self, spec: MemberSpec, dictionaries: Sequence[bytes]) -> None:
        self._spec, self._dictionaries = spec, dictionaries
        self._kept: dict[int, Callable[[list[bytes]], Any]] = {}
        self._turns = [threading.Lock() for _ in dictionaries]
        self._budgeting = threading.Lock()
        self._room = spec.options["memory"]
        # The addresses of the kept `BatchCoder`s, and 0 for other dictionaries. Any one of them can run them all.
        self._handles = np.zeros(len(dictionaries), np.int64)
        self._run_together: Any = None

    def bits(self, batch: Batch, work: np.ndarray, n_jobs: int) -> np.ndarray:
        """A size for each row of `work`, which has the number of a text and of a dictionary, grouped by dictionary."""
        bits, n_jobs = np.empty(len(work)), n_jobs if self._spec.plugin.description.thread_safe else 1
        loads = batch.lengths[work[:, 0]] + BYTES_A_CALL
        in_pieces(lambda piece: self._fill(batch, work[piece], bits[piece]), loads, n_jobs)
        return bits

    def _fill(self, batch: Batch, work: np.ndarray, bits: np.ndarray) -> None:
        handled = work.copy()
        handled[:, 1] = handles = self._handles[work[:, 1]]
        if handles.all():
            bits[:] = self._run_together((batch, handled))
            return
        ready, others = np.flatnonzero(handles), np.flatnonzero(handles == 0)
        if len(ready):
            bits[ready] = self._run_together((batch, handled[ready]))
        rows, numbers = work[others].T
        for start, end in pairwise(np.flatnonzero(np.diff(numbers, prepend=-1, append=-1)).tolist()):
            bits[others[start:end]] = self._run(numbers[start], [batch.texts[row] for row in rows[start:end].tolist()])

    def _run(self, number: int, texts: list[bytes]) -> np.ndarray:
        if not self._spec.plugin.has("prepare"):
            compress = partial(call_for_bytes, self._spec, "compress", dictionary=self._dictionaries[number])
            return np.array([8.0 * len(compress(data=text)) for text in texts])
        with self._turns[number]:
            result = (self._kept.get(number) or self._prepare(number))(texts)
            # A copy, since the function may use its array again.
            return check_sizes(self._spec.plugin.name, "prepare", result, (len(texts),)).copy()

    def _prepare(self, number: int) -> Callable[[list[bytes]], Any]:
        dictionary = self._dictionaries[number]
        function = self._spec.call("prepare", dictionary=dictionary)
        sizer = self._spec.plugin.guarded("prepare", function)
        charge = getattr(function, "nbytes", ASSUMED_BYTES_PER_BYTE * len(dictionary) + ASSUMED_OVERHEAD)
        with self._budgeting:
            if charge <= self._room:
                self._room -= charge
                self._kept[number] = sizer
                if isinstance(function, BatchCoder):
                    self._run_together = self._spec.plugin.guarded("prepare", lambda job: function.bits(*job))
                    self._handles[number] = function.handle
        return sizer


def call_for_bytes(spec: MemberSpec, hook: str, **arguments: Any) -> bytes:
    result = spec.call(hook, **arguments)
    if not isinstance(result, bytes | bytearray | memoryview):
        raise PluginError(f"Plugin {spec.plugin.name!r}: {hook} must return bytes, not {type(result).__name__}.")
    return bytes(result)
