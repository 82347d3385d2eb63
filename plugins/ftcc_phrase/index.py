"""A perfect hash from 32-bit keys to entries, built when a dictionary is opened.

Keys fall into small buckets by their top bits, and each bucket has a multiplier that sends its keys to free slots. A
look-up reads one multiplier and one slot and never branches, so the cache misses of neighbouring tokens overlap.
"""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint32, uint64

from ftcc_core import kernel, step
from ftcc_phrase.machine import Pointer, choose
from ftcc_phrase.tokens import HALF, MIX

FULLEST = 0.8
SLOTS_A_BUCKET_BITS = 2
# Honest keys stay far below these. They bound the work that a forged dictionary can cause.
LARGEST_BUCKET, MOST_TRIES = 32, 1 << 16


class Index(NamedTuple):
    """Arrays where it is built, and pointers in a kernel."""

    slots: Pointer
    """An entry above its key."""
    multipliers: Pointer
    shift: int


@step
def _bucket(key: uint32, shift: int) -> int64:
    return int64(key) >> shift + SLOTS_A_BUCKET_BITS


@step
def _slot(key: uint32, multiplier: uint32, shift: int) -> int64:
    return int64(uint32(key * multiplier)) >> shift


@step
def slot_of(index: Index, key: uint32) -> int64:
    """The one slot where the key can be."""
    return _slot(key, index.multipliers[_bucket(key, index.shift)], index.shift)


@step
def read(index: Index, slot: int64, key: uint32, otherwise: uint32) -> uint32:
    content = index.slots[slot]
    return choose(uint32(content) == key, uint32(content >> HALF), otherwise)


@step
def look_up(index: Index, key: uint32, otherwise: uint32) -> uint32:
    return read(index, slot_of(index, key), key, otherwise)


@kernel(_nrt=False, unroll=False, pointers=True)
def _chain(keys: Pointer, count: int, shift: int, heads: Pointer, links: Pointer, sizes: Pointer) -> bool:
    """Links the keys of each bucket. Of two with one hash, the earlier and more common stays."""
    for at in range(count):
        bucket = _bucket(keys[at], shift)
        other = heads[bucket]
        while other >= 0 and keys[other] != keys[at]:
            other = links[other]
        if other < 0:
            links[at], heads[bucket] = heads[bucket], at
            sizes[bucket] += 1
            if sizes[bucket] > LARGEST_BUCKET:
                return False
    return True


@kernel(_nrt=False, unroll=False, pointers=True)
def _place(
    keys: Pointer, entries: Pointer, buckets: Pointer, count: int, heads: Pointer, links: Pointer, index: Index
) -> bool:
    for turn in range(count):
        bucket = buckets[turn]
        for attempt in range(1, MOST_TRIES):
            at, multiplier = heads[bucket], uint32(uint64(attempt * attempt) * MIX >> HALF | uint64(1))
            while at >= 0:
                slot = _slot(keys[at], multiplier, index.shift)
                if index.slots[slot]:
                    break
                index.slots[slot] = uint64(entries[at]) << HALF | uint64(keys[at])
                at = links[at]
            if at < 0:
                index.multipliers[bucket] = multiplier
                break
            placed = heads[bucket]
            while placed != at:
                index.slots[_slot(keys[placed], multiplier, index.shift)] = 0
                placed = links[placed]
        else:
            return False
    return True


def build_index(keys: np.ndarray, entries: np.ndarray) -> Index:
    """Entries are above 0. The key 0 finds the entry 0 at worst, since an empty slot holds both."""
    bits, keys = int(len(keys) / FULLEST + 8).bit_length(), keys.astype(uint32)
    keys, entries = keys[keys > 0], entries[keys > 0]  # No multiplier could move it.
    index = Index(np.zeros(1 << bits, uint64), np.zeros(1 << bits - SLOTS_A_BUCKET_BITS, uint32), 32 - bits)
    heads, sizes = np.full(len(index.multipliers), -1, np.int32), np.zeros(len(index.multipliers), np.uint8)
    links = np.empty(len(keys), np.int32)
    if _chain(keys, len(keys), index.shift, heads, links, sizes):
        fullest_first = np.argsort(~sizes, kind="stable")[: np.count_nonzero(sizes)]
        if _place(keys, entries, fullest_first, len(fullest_first), heads, links, index):
            return index
    raise ValueError("the dictionary's keys are not hashes")
