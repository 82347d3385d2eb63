"""Numbers the n-grams and shapes that two groups of texts have, and links each word to its own."""

from typing import NamedTuple

import numpy as np

from ftcc_core import kernel
from ftcc_phrase.constants import FEWEST_CODES
from ftcc_phrase.numbering import Table, number_of, table_for, with_room
from ftcc_phrase.stream import BATCH_TOKENS, batches
from ftcc_phrase.vocabulary import Words


class Grams(NamedTuple):
    """Word `w` has the next `counts[w]` of `links`."""

    keys: np.ndarray
    is_shape: np.ndarray
    counts: np.ndarray
    links: np.ndarray


class Tally(NamedTuple):
    """For each n-gram."""

    is_shape: np.ndarray
    latest_word: np.ndarray
    latest_group: np.ndarray
    is_kept: np.ndarray
    groups: np.ndarray


@kernel(_nrt=False, unroll=False, pointers=True)
def _number(words: Words, is_shared: np.ndarray, first: int, end: int, table: Table, tally: Tally, count: int) -> int:
    """Writes numbers over these words' keys, and 0 where a word repeats one. Returns the table's new `count`."""
    facts = words.facts
    for word in range(first, end):
        # A word of just two groups is marked by both, since which is first depends on the order of the texts.
        group = np.uint32(facts.first_group[word] + 1 + (facts.groups[word] == 2) * (facts.latest_group[word] << 16))
        for at in range(facts.end[word - 1], facts.end[word]):
            gram = number_of(table, np.uint64(words.grams[at]), count)
            count += gram == count
            words.grams[at] = gram * (tally.latest_word[gram] != word)
            tally.groups[gram] += tally.latest_group[gram] != group
            tally.latest_word[gram], tally.latest_group[gram] = word, group
            tally.is_shape[gram] |= at >= facts.grams_end[word]
            is_common = (at < facts.shapes_end[word]) & (is_shared[word] | (tally.groups[gram] > 1))
            tally.is_kept[gram] |= is_common | (tally.groups[gram] >= FEWEST_CODES)
    return count


def shared_grams(words: Words) -> Grams:
    """An n-gram of one group alone is left out: chained, such n-grams would spell its rare words."""
    ends, table, count = words.facts.end.astype(np.int64), table_for(BATCH_TOKENS), 1
    tally = Tally(*(np.zeros(1, kind) for kind in (bool, np.uint32, np.uint32, bool, np.uint32)))
    is_shared = (words.facts.groups > 1) & ~words.is_secret
    for batch in batches(np.diff(ends)):
        more = int(ends[batch.stop] - ends[batch.start])
        table, tally = table_for(more, table, count), Tally(*(with_room(column, count, more) for column in tally))
        count = _number(words, is_shared, batch.start + 1, batch.stop + 1, table, tally, count)
    is_kept = tally.is_kept[:count]
    kept = np.flatnonzero(is_kept[words.grams])
    links = (is_kept.cumsum(dtype=np.uint32) - 1)[words.grams[kept]]
    keys, counts = table.keys[:count][is_kept].astype(np.uint32), np.diff(kept.searchsorted(ends), prepend=0)
    return Grams(keys, tally.is_shape[:count][is_kept], counts, links)
