"""A perfect hash from keys to symbols, built when a dictionary is opened.

Keys fall into small buckets, and each bucket has a pilot that sends its keys to free slots. A look-up reads one pilot
and one slot and never branches, so the cache misses of neighbouring tokens overlap.

An index is one uint64 array: a slot holds a key's 32-bit tag and its 32-bit value, and the last ninth of the array
holds the pilots, four to an item.
"""

import numpy as np
from numpy import uint64

from ftcc_core import kernel
from ftcc_phrase.tokens import HALF, MIX, ROLL, ZERO, step

LOW = uint64(0xFFFFFFFF)
PILOTS = 1 << 16


@step
def _scrambled(key: uint64) -> uint64:
    key *= ROLL
    return (key ^ key >> HALF) * MIX


@step
def _bucket(scrambled: uint64, ninth: uint64) -> uint64:
    return (scrambled >> HALF) * (ninth << uint64(2)) >> HALF


@step
def _slot(scrambled: uint64, pilot: uint64, ninth: uint64) -> uint64:
    return ((scrambled ^ pilot * MIX) * ROLL >> HALF) * (ninth << uint64(3)) >> HALF


@step
def _pilot_place(bucket: uint64, ninth: uint64) -> tuple[uint64, uint64]:
    return (ninth << uint64(3)) + (bucket >> uint64(2)), (bucket & uint64(3)) << uint64(4)


@step
def find(index: np.ndarray, key: uint64) -> uint64:
    """The key's value, or 0."""
    scrambled, ninth = _scrambled(key), uint64(len(index) // 9)
    item, shift = _pilot_place(_bucket(scrambled, ninth), ninth)
    slot = index[_slot(scrambled, index[item] >> shift & uint64(PILOTS - 1), ninth)]
    return slot & LOW if slot >> HALF == scrambled & LOW else ZERO


@kernel()
def _chain(keys: np.ndarray, ninth: uint64, heads: np.ndarray, links: np.ndarray, sizes: np.ndarray) -> None:
    for at in range(len(keys)):
        bucket = _bucket(_scrambled(keys[at]), ninth)
        links[at], heads[bucket] = heads[bucket], at
        sizes[bucket] = min(sizes[bucket] + 1, 255)


@kernel()
def _place(
    keys: np.ndarray, values: np.ndarray, buckets: np.ndarray, heads: np.ndarray, links: np.ndarray, index: np.ndarray
) -> bool:
    ninth = uint64(len(index) // 9)
    for bucket in buckets:
        for pilot in range(PILOTS):
            at = heads[bucket]
            while at >= 0:
                scrambled = _scrambled(keys[at])
                slot = _slot(scrambled, uint64(pilot), ninth)
                if index[slot]:
                    break
                index[slot] = scrambled << HALF | uint64(values[at])
                at = links[at]
            if at < 0:
                item, shift = _pilot_place(uint64(bucket), ninth)
                index[item] |= uint64(pilot) << shift
                break
            placed = heads[bucket]
            while placed != at:
                index[_slot(_scrambled(keys[placed]), uint64(pilot), ninth)] = 0
                placed = links[placed]
        else:
            return False
    return True


def build_index(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values are above 0 and below 2³². Raises `ValueError` if a key stands twice."""
    ninth = len(keys) // 5 + 2
    heads, links, sizes = np.full(4 * ninth, -1, np.int32), np.empty(len(keys), np.int32), np.zeros(4 * ninth, np.uint8)
    _chain(keys, uint64(ninth), heads, links, sizes)
    fullest_first = np.argsort(~sizes, kind="stable")[: np.count_nonzero(sizes)]
    index = np.zeros(9 * ninth, np.uint64)
    if not _place(keys, values, fullest_first, heads, links, index):
        raise ValueError("a phrase stands twice in the dictionary")
    return index
