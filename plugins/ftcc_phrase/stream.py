"""The training texts as one stream of symbols. It is all that training keeps of them, at three bytes a token."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ftcc_phrase.numbering import with_room

# Work goes by batches of about this many tokens, whose arrays stay in the cache.
BATCH_TOKENS = 1 << 16
LOW_BITS = 16


def batches(lengths: np.ndarray) -> list[slice]:
    """Cuts texts of these lengths into batches."""
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // BATCH_TOKENS)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(lengths)]) if len(lengths)]


class Stream:
    """Text `i` has the tokens from `bounds[i]` to `bounds[i + 1]`. A symbol's `low` and `high` bits lie apart."""

    def __init__(self, texts: int, room: int) -> None:
        self.bounds = np.zeros(texts + 1, np.int64)
        self.low, self.high = np.empty(room, np.uint16), np.empty(room, np.uint8)

    def write(self, texts: slice, symbols: np.ndarray) -> None:
        start, high = int(self.bounds[texts.start]), symbols >> LOW_BITS
        self.low, self.high = (with_room(plane, start, len(symbols)) for plane in (self.low, self.high))
        if high.max(initial=0) > np.iinfo(self.high.dtype).max:
            self.high = self.high[: self.bounds.max()].astype(np.uint16)
        self.low[start : start + len(symbols)], self.high[start : start + len(symbols)] = symbols, high

    def __iter__(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each batch of texts, and its symbols."""
        for texts in batches(np.diff(self.bounds)):
            tokens = slice(self.bounds[texts.start], self.bounds[texts.stop])
            yield texts, self.high[tokens].astype(np.uint32) << LOW_BITS | self.low[tokens]

    def renumber(self, new: np.ndarray) -> None:
        for texts, symbols in self:
            self.write(texts, new.take(symbols))
