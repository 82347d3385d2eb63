"""Makes bags of features from the stream, a batch at a time. All bags together would take more room than the texts."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ftcc_core import kernel
from ftcc_phrase.machine import choose, prefetch
from ftcc_phrase.stream import LOW_BITS, Stream, batches
from ftcc_phrase.tokens import LAST_POSITION, emphasis_by_position

# Columns of the table of symbols: a pair's second part or a word itself, and where the symbol was last listed, counting
# the entries of all bags so far.
PARENT, PLACE, COLUMNS = range(3)
MOST_ENTRIES = (1 << 32) - 1
# Bags take about seven bytes a token, and making them at every pass a seventh of the time. Up to here they are kept.
MOST_KEPT_TOKENS = 8_000_000


class Bags(NamedTuple):
    """The `i`th of `texts` texts has `features[starts[i]:ends[i]]`."""

    texts: int
    starts: np.ndarray
    ends: np.ndarray
    features: np.ndarray
    amounts: np.ndarray


@kernel(_nrt=False, unroll=False, pointers=True)
def _fill(
    bags: Bags, stream: tuple, scratch: tuple, table: np.ndarray, depth: int, emphasis: np.ndarray, before: int
) -> None:
    """As in scoring, each distinct symbol of a text counts once: for itself, and for each shorter one that ends it."""
    (starts, lengths, low, high), (symbols, was_token) = stream, scratch
    features, amounts, count = bags.features, bags.amounts, 0
    for text in range(bags.texts):
        bags.starts[text], first, start = count, count, starts[text]
        for position in range(lengths[text]):
            symbols[position] = symbol = np.int64(high[start + position]) << LOW_BITS | low[start + position]
            prefetch(table, COLUMNS * symbol)
        for position in range(lengths[text]):
            symbol, amount = np.int64(symbols[position]), np.int64(emphasis[min(position, LAST_POSITION)])
            for level in range(depth + 1):
                place, parent = table[COLUMNS * symbol + PLACE] - before, np.int64(table[COLUMNS * symbol + PARENT])
                at = choose(place < first, count, place)
                features[count], table[COLUMNS * symbol + PLACE] = symbol, before + at
                if not level:
                    amount, was_token[at] = amount * (not was_token[at]), True
                amounts[at] = min(amounts[at] + amount, 255)
                count, symbol, amount = count + (place < first), parent, amount * (parent != symbol)
        bags.ends[text] = count


class BagMaker:
    def __init__(self, stream: Stream, places: np.ndarray, parents: np.ndarray, depth: int, opening: float) -> None:
        """Row `i` is text `places[i]` of the stream."""
        self._stream, self._depth, self._emphasis = stream, depth, emphasis_by_position(opening)
        self._starts, self._lengths = stream.bounds[places], np.diff(stream.bounds)[places]
        self._table, self._entries = np.zeros((len(parents), COLUMNS), np.uint32), 1
        self._table[:, PARENT] = parents

    def __call__(self, rows: np.ndarray) -> Iterator[tuple[slice, Bags]]:
        """Each batch, as a slice of `rows`, and its bags."""
        if (kept := self._kept) is not None:
            yield slice(0, len(rows)), Bags(len(rows), kept.starts[rows], kept.ends[rows], kept.features, kept.amounts)
        else:
            yield from self.afresh(rows)

    def afresh(self, rows: np.ndarray) -> Iterator[tuple[slice, Bags]]:
        starts, lengths = self._starts[rows], self._lengths[rows]
        for batch in batches(lengths):
            yield batch, self._bags(starts[batch], lengths[batch])

    @cached_property
    def _kept(self) -> Bags | None:
        return self._bags(self._starts, self._lengths) if self._stream.bounds[-1] <= MOST_KEPT_TOKENS else None

    def _bags(self, starts: np.ndarray, lengths: np.ndarray) -> Bags:
        room = (self._depth + 1) * int(lengths.sum()) + 1
        if self._entries + room > MOST_ENTRIES:
            self._table[:, PLACE], self._entries = 0, 1
        ends = np.empty_like(starts), np.empty_like(starts)
        bags = Bags(len(starts), *ends, np.empty(room, np.uint32), np.zeros(room, np.uint8))
        scratch = np.empty(lengths.max(), np.uint32), np.zeros(room, bool)
        stream = starts, lengths, self._stream.low, self._stream.high
        _fill(bags, stream, scratch, self._table, self._depth, self._emphasis, self._entries)
        self._entries += int(bags.ends[-1])
        return bags._replace(features=bags.features[: bags.ends[-1]], amounts=bags.amounts[: bags.ends[-1]])
