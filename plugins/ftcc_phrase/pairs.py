"""Finds the pairs of neighbouring symbols that two groups of texts have.

A counting sort takes the place of a hash table of all pairs, most of which occur only once.
"""

import numpy as np
from numpy import int64, uint32, uint64

from ftcc_core import kernel, step
from ftcc_phrase.tokens import ONE

NEW_GROUP = 1 << 31
# Columns of the table of symbols. For a symbol as a pair's first part: where its followers go, and its latest group.
# As a second part, after the present first part: its first group, and its pair.
CURSOR, LATEST_GROUP, FIRST_GROUP, PAIR = range(4)


@step
def _find_cursors(tokens: np.ndarray, table: np.ndarray) -> None:
    for at in range(len(tokens)):
        table[tokens[at], CURSOR] += 1
    total = 0
    for symbol in range(len(table)):
        table[symbol, CURSOR], total = total, total + table[symbol, CURSOR]


@step
def _sort_followers(
    tokens: np.ndarray, bounds: np.ndarray, groups: np.ndarray, table: np.ndarray, followers: np.ndarray
) -> None:
    """Lists each token under the symbol before it, marking each new group. Cursors move to the lists' ends."""
    for text in range(len(groups)):
        group, end = groups[text] + 1, uint64(bounds[text + 1])
        for at in range(uint64(bounds[text]), end):
            symbol, follower = tokens[at], tokens[at + ONE] if at + ONE < end else uint32(0)
            followers[uint64(table[symbol, CURSOR])] = follower | NEW_GROUP * (table[symbol, LATEST_GROUP] != group)
            table[symbol, CURSOR], table[symbol, LATEST_GROUP] = table[symbol, CURSOR] + 1, group


@step
def _number_pairs(lowest: int, table: np.ndarray, followers: np.ndarray, pairs: np.ndarray) -> int:
    """Turns each follower into its pair's symbol, where there is one. Cursors go back to the lists' starts."""
    symbols, group, count, end = len(table), 0, 0, uint64(0)
    for symbol in range(symbols):
        earliest_group, earliest_pair = group + 1, symbols + count
        start, end, least = end, uint64(table[symbol, CURSOR]), max(lowest, 1) if symbol >= lowest else symbols
        table[symbol, CURSOR] = start
        for at in range(start, end):
            group += followers[at] >= NEW_GROUP
            followers[at] = follower = uint32(followers[at] & NEW_GROUP - 1)
            if table[follower, FIRST_GROUP] < earliest_group:
                table[follower, FIRST_GROUP] = group
            elif (
                (table[follower, FIRST_GROUP] != group) & (table[follower, PAIR] < earliest_pair) & (follower >= least)
            ):
                table[follower, PAIR], pairs[count, 0], pairs[count, 1] = symbols + count, symbol, follower
                count += 1
        for at in range(start, end):
            found = table[followers[at], PAIR]
            followers[at] = found if found >= earliest_pair else int64(followers[at])
    return count


@step
def _restore_order(tokens: np.ndarray, table: np.ndarray, followers: np.ndarray) -> None:
    previous = tokens[0]
    for at in range(1, len(tokens)):
        symbol, tokens[at] = tokens[at], followers[uint64(table[previous, CURSOR])]
        table[previous, CURSOR] += 1
        previous = symbol


@kernel(_nrt=False, unroll=False)
def _join(tokens: np.ndarray, bounds: np.ndarray, groups: np.ndarray, lowest: int, room: tuple) -> int:
    table, followers, pairs = room
    _find_cursors(tokens, table)
    _sort_followers(tokens, bounds, groups, table, followers)
    count = _number_pairs(lowest, table, followers, pairs)
    _restore_order(tokens, table, followers)
    return count


def join_pairs(tokens: np.ndarray, bounds: np.ndarray, groups: np.ndarray, symbols: range) -> np.ndarray:
    """Puts each pair of `symbols` in the place of its second part, numbering pairs after them. Returns their parts."""
    table, pairs = np.zeros((symbols.stop, PAIR + 1), np.int64), np.empty((len(tokens) // 2 + 1, 2), np.uint32)
    return pairs[: _join(tokens, bounds, groups, symbols.start, (table, np.empty_like(tokens), pairs))].copy()
