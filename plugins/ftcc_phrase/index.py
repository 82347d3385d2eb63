"""A perfect hash from keys to symbols, built when a dictionary is opened.

Keys fall into small buckets, and each bucket has a pilot that sends its keys to free slots. A look-up reads one pilot
and one slot and never branches, so the cache misses of neighbouring tokens overlap. A slot holds a 32-bit value below
the key's 32-bit tag.
"""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint16, uint32, uint64

from ftcc_core import kernel
from ftcc_phrase.machine import Pointer, choose, step
from ftcc_phrase.tokens import HALF, MIX, ROLL

PILOTS = 1 << 16
FULLEST = 0.8
SLOTS_A_BUCKET = uint64(2)  # As a power of two.


class Index(NamedTuple):
    """Arrays where it is built, and pointers in a kernel."""

    slots: Pointer
    pilots: Pointer
    shift: uint64


@step
def hashed(key: uint64) -> uint64:
    return key * ROLL


@step
def hashed_pair(first: uint64, second: uint64) -> uint64:
    return first * MIX + second * ROLL


@step
def _slot(hash: uint64, pilot: uint16, shift: uint64) -> uint64:
    return (hash ^ uint64(pilot)) * MIX >> shift


@step
def locate(index: Index, hash: uint64) -> uint64:
    """A probe: the only slot that can hold the key, above the key's tag."""
    slot = _slot(hash, index.pilots[hash >> index.shift + SLOTS_A_BUCKET], index.shift)
    return slot << HALF | uint64(uint32(hash))


@step
def fetch(index: Index, probe: uint64, otherwise: uint32) -> uint32:
    slot = index.slots[probe >> HALF]
    return choose(uint32(slot >> HALF) == uint32(probe), uint32(slot), uint32(otherwise))


@kernel(_nrt=False)
def _chain(hashes: np.ndarray, shift: uint64, heads: np.ndarray, links: np.ndarray, sizes: np.ndarray) -> None:
    for at in range(len(hashes)):
        bucket = hashes[at] >> shift + SLOTS_A_BUCKET
        links[at], heads[bucket] = heads[bucket], at
        sizes[bucket] = min(sizes[bucket] + 1, 255)


@kernel(_nrt=False)
def _place(
    hashes: np.ndarray, values: np.ndarray, buckets: np.ndarray, heads: np.ndarray, links: np.ndarray, index: Index
) -> bool:
    for bucket in buckets:
        for pilot in range(PILOTS):
            at = int64(heads[bucket])
            while at >= 0:
                slot = _slot(hashes[at], uint16(pilot), index.shift)
                if index.slots[slot]:
                    break
                index.slots[slot] = hashes[at] << HALF | uint64(values[at])
                at = int64(links[at])
            if at < 0:
                index.pilots[bucket] = pilot
                break
            placed = heads[bucket]
            while placed != at:
                index.slots[_slot(hashes[placed], uint16(pilot), index.shift)] = 0
                placed = links[placed]
        else:
            return False
    return True


def build_index(hashes: np.ndarray, values: np.ndarray) -> Index:
    """Values are above 0. Raises `ValueError` if a key stands twice."""
    least = int(len(hashes) / FULLEST + 8).bit_length()
    for bits in range(least, least + 3):  # Once in many thousand dictionaries, no pilot parts two keys.
        index = Index(np.zeros(1 << bits, uint64), np.zeros(1 << bits - int(SLOTS_A_BUCKET), uint16), uint64(64 - bits))
        heads, sizes = np.full(len(index.pilots), -1, np.int32), np.zeros(len(index.pilots), np.uint8)
        links = np.empty(len(hashes), np.int32)
        _chain(hashes, index.shift, heads, links, sizes)
        if _place(hashes, values, np.argsort(~sizes, kind="stable")[: np.count_nonzero(sizes)], heads, links, index):
            return index
    raise ValueError("a phrase stands twice in the dictionary")
