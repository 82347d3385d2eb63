"""Finds groups of near copies, in linear time: repeats, templates, and texts that quote one another."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.data.constants import (
    ANCHORS,
    EXACT_SHINGLES,
    FEWEST_SHINGLES,
    FULL_WEIGHT_OTHERS,
    MOST_JOINED,
    MOST_TEXTS_A_RARE_SHINGLE,
    RARE_SHARE,
    SHINGLES_A_MISS,
)
from ftcc_core.data.shingles import Hashes, hash_texts
from ftcc_core.errors import DataError
from ftcc_core.native.kernels import kernel, step

MOST_COUNTED, MOST_COUNTER_BITS = 255, 26
# What a shingle weighs, by its count. A sender's signature stands in many texts, so it says little of any two.
WHOLE = MOST_COUNTED
_WEIGHTS = WHOLE * FULL_WEIGHT_OTHERS // np.arange(-1, MOST_COUNTED).clip(FULL_WEIGHT_OTHERS)


class Grouping(NamedTuple):
    """Ever wider sets of rows, each named by its first row."""

    copies: np.ndarray
    templates: np.ndarray
    groups: np.ndarray
    keys: np.ndarray
    """A hash of each row's template, which puts rows in an order that does not depend on the file's."""


class _Search(NamedTuple):
    count_mask: int
    head_mask: int
    counts: np.ndarray
    """How often each shingle stands, by its low bits."""
    heads: np.ndarray
    links: np.ndarray
    anchors: np.ndarray
    """Those of text `t` start at `ANCHORS × t`. `heads` and `links` chain the ones with the same low bits, from 1."""
    visits: np.ndarray
    limits: np.ndarray
    """For each text, the highest count of a shingle that it is judged on."""
    misses: np.ndarray
    """For each text, the weight of those that a container may lack."""
    tried: np.ndarray
    present: np.ndarray
    """The shingles of the container at hand, by open addressing."""


def first_rows(keys: np.ndarray) -> np.ndarray:
    """For each row, the first that has its key."""
    order = np.argsort(keys)
    starts = np.flatnonzero(np.r_[True, keys[order][1:] != keys[order][:-1]])[: len(keys)]
    first = np.empty(len(keys), np.int64)
    first[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(keys)))
    return first


def count_earlier(keys: np.ndarray) -> np.ndarray:
    """For each row, how many earlier ones have its key."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts


@kernel(_nrt=False, unroll=False, pointers=True)
def _choose_anchors(rows: np.ndarray, count: int, hashes: Hashes, rare: int, search: _Search) -> None:
    """Only for the texts that share enough of their shingles to lie within another."""
    shingles, counts, mask = hashes.shingles, search.counts, search.count_mask
    for row in range(count):
        text = rows[row]
        for at in range(hashes.bounds[text], hashes.bounds[text + 1]):
            counts[shingles[at] & mask] += counts[shingles[at] & mask] < MOST_COUNTED
    for row in range(count):
        text = rows[row]
        start, length = hashes.bounds[text], hashes.bounds[text + 1] - hashes.bounds[text]
        judged = weight = run = lost = 0
        for at in range(start, start + length):
            uses = counts[shingles[at] & mask]
            judged, weight = judged + (uses <= rare), weight + (uses <= rare) * _WEIGHTS[uses]
            run = (run + 1) * (uses == 1)
            lost += (run > 3) + 3 * (run == 3)  # No container has these, and so long a run is not forgiven.
            if lost * SHINGLES_A_MISS > length:
                break
        # A text of common shingles, as the first of a long thread is, must lie wholly within another.
        search.limits[text] = rare if judged >= FEWEST_SHINGLES else MOST_COUNTED
        search.misses[text] = max(weight - WHOLE * EXACT_SHINGLES, 0) // SHINGLES_A_MISS
        if length < FEWEST_SHINGLES or WHOLE * lost > search.misses[text]:
            continue
        parts = min(length // (2 * EXACT_SHINGLES) + 1, ANCHORS)
        for part in range(parts):
            least, anchor = search.limits[text] + 1, ANCHORS * text + part
            for at in range(start + length * part // parts, start + length * (part + 1) // parts):
                if 1 < counts[shingles[at] & mask] < least:
                    least, search.anchors[anchor] = counts[shingles[at] & mask], shingles[at]
            if least <= search.limits[text]:
                slot = search.anchors[anchor] & search.head_mask
                search.links[anchor], search.heads[slot] = search.heads[slot], anchor + 1


@step
def _slot_of(shingle: int, present: np.ndarray, mask: int) -> int:
    slot = shingle >> 4 & mask
    while present[slot] != 0 and present[slot] != shingle:
        slot = slot + 1 & mask
    return slot


@step
def _missing_weight(text: int, hashes: Hashes, search: _Search, mask: int) -> int:
    """Of the text's shingles that the container lacks. It stops once that is too much.

    Past the first few, two between others that it has are forgiven: no word is lost, as where a quote breaks a line.
    """
    missing = run = before_run = 0
    for at in range(hashes.bounds[text], hashes.bounds[text + 1]):
        shingle = hashes.shingles[at]
        if search.present[_slot_of(shingle, search.present, mask)] == shingle:
            if run == 2 and at - run >= hashes.bounds[text] + EXACT_SHINGLES:
                missing = before_run
            run, before_run = 0, missing
            continue
        uses = search.counts[shingle & search.count_mask]
        missing, run = missing + (uses <= search.limits[text]) * _WEIGHTS[uses], run + 1
        if run > 2 and missing > search.misses[text]:
            break
    return missing


@kernel(_nrt=False, unroll=False, pointers=True)
def _find_containers(
    rows: np.ndarray, count: int, hashes: Hashes, rare: int, search: _Search, pairs: np.ndarray
) -> int:
    """Lists (text, container, missing weight), and returns how many. An anchor is tried in `rare` texts at most."""
    found = 0
    for row in range(count):
        container = rows[row]
        start, end, mask = hashes.bounds[container], hashes.bounds[container + 1], 0
        for at in range(start, end):
            slot = hashes.shingles[at] & search.head_mask
            link, before = search.heads[slot], -1
            while link:
                anchor = link - 1
                text, link = anchor // ANCHORS, search.links[anchor]
                if search.visits[anchor] >= rare or search.misses[text] < 0:  # Spent, so it leaves the chain.
                    if before < 0:
                        search.heads[slot] = link
                    else:
                        search.links[before] = link
                    continue
                before = anchor
                if (
                    search.anchors[anchor] != hashes.shingles[at]
                    or text == container
                    or search.tried[text] == container
                ):
                    continue
                search.visits[anchor], search.tried[text] = search.visits[anchor] + 1, container
                if hashes.templates[text] == hashes.templates[container]:  # They are one group already.
                    continue
                if not mask:
                    while mask < 2 * (end - start):
                        mask = 2 * mask + 1
                    for place in range(mask + 1):
                        search.present[place] = 0
                    for own in range(start, end):
                        search.present[_slot_of(hashes.shingles[own], search.present, mask)] = hashes.shingles[own]
                missing = _missing_weight(text, hashes, search, mask)
                if missing <= search.misses[text]:
                    pairs[3 * found], pairs[3 * found + 1], pairs[3 * found + 2] = text, container, missing
                    found += 1
                    if search.limits[text] > rare:  # One container only, or a bare signature would join all.
                        search.misses[text] = -1
    return found


def _contained_pairs(hashes: Hashes, rows: np.ndarray) -> np.ndarray:
    texts, lengths = len(hashes.exact), np.diff(hashes.bounds)
    rare = int(np.clip(RARE_SHARE * len(rows), ANCHORS, MOST_TEXTS_A_RARE_SHINGLE))
    counters = 1 << min(int(2 * lengths[rows].sum()).bit_length(), MOST_COUNTER_BITS)
    heads = 1 << (2 * ANCHORS * len(rows)).bit_length()
    search = _Search(
        counters - 1,
        heads - 1,
        np.zeros(counters, np.uint8),
        np.zeros(heads, np.int32),
        np.zeros(ANCHORS * texts, np.int32),
        np.zeros(ANCHORS * texts, np.uint32),
        np.zeros(ANCHORS * texts, np.uint8),
        np.zeros(texts, np.int32),
        np.zeros(texts, np.int32),
        np.full(texts, -1, np.int32),
        np.empty(4 * lengths.max(initial=0) + 2, np.uint32),
    )
    _choose_anchors(rows, len(rows), hashes, rare, search)
    pairs = np.empty((rare * np.count_nonzero(search.anchors) + ANCHORS * rare, 3), np.int32)
    return pairs[: _find_containers(rows, len(rows), hashes, rare, search, pairs)]


def connected(first: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The connected components of the sets in `first` and the `pairs` of rows, by hooking and pointer jumping."""
    while len(pairs := np.sort(first[pairs], axis=1).compress(first[pairs[:, 0]] != first[pairs[:, 1]], axis=0)):
        first = first.copy()
        np.minimum.at(first, pairs[:, 1], pairs[:, 0])
        while (first[first] != first).any():
            first = first[first]
    return first


def group_texts(texts: Sequence[str], given: np.ndarray | None = None) -> Grouping:
    """`given` names, for each row, the first row of the group that the caller knows it to be in."""
    hashes, rows = hash_texts(texts), np.arange(len(texts))
    copies, templates = first_rows(hashes.exact), first_rows(hashes.templates)
    templates = connected(templates, np.column_stack([rows, copies]))
    distinct = rows[copies == rows]
    pairs = _contained_pairs(hashes, distinct[np.argsort(hashes.exact[distinct])])
    groups = connected(templates, pairs[:, :2])
    # Stock phrases can chain most texts together. In so large a group, each text keeps only its best container.
    sizes = np.bincount(groups[templates == rows], minlength=len(rows))
    if (is_giant := sizes[groups] > max(RARE_SHARE * sizes.sum(), MOST_TEXTS_A_RARE_SHINGLE)).any():
        pairs = pairs[np.argsort(pairs[:, 2], kind="stable")]
        groups = connected(templates, pairs[~is_giant[pairs[:, 0]] | (count_earlier(pairs[:, 0]) == 0), :2])
    if given is not None:
        spans = np.bincount(np.unique(groups * len(rows) + given) // len(rows), minlength=len(rows))
        groups = connected(given, np.column_stack([rows, groups])[spans[groups] <= MOST_JOINED])
    return Grouping(copies, templates, groups, hashes.templates)


def find_groups(texts: Sequence[str], given: Sequence[object] | None = None) -> np.ndarray:
    """For each text, the first row of its group. Texts with equal `given` values are in one group."""
    return group_texts(texts, None if given is None else number_groups(given)).groups


def number_groups(values: Sequence[object]) -> np.ndarray:
    """For each row, the first with its value. A missing value stands alone."""
    first: dict[object, int] = {}
    if kinds := [kind for kind in set(map(type, values)) if not issubclass(kind, Hashable)]:
        raise DataError(f"A group is a {kinds[0].__name__}. Give a string, a number or a tuple for each text.")
    return np.array([first.setdefault(value, row) if is_present(value) else row for row, value in enumerate(values)])


def is_present(value: object) -> bool:
    """Whether it can name a class or a group."""
    try:
        hash(value)
        return value is not None and bool(value == value) and not (isinstance(value, str) and not value.strip())
    except TypeError:  # Unhashable, or pandas' NA, which has no truth value.
        return False
