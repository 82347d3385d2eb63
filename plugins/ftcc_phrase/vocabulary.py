"""Numbers the words of the training texts, lists their n-grams, and notes which words may be secrets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from ftcc_core import kernel, pointer, step, string_at, strings
from ftcc_phrase.characters import CAPITAL, LAST_TAIL
from ftcc_phrase.machine import Pointer, allocate, release
from ftcc_phrase.reading import DETAILS, GRAM_COUNT, GRAM_LENGTHS, SAMPLING, SYMBOLS_A_LETTER, Reading
from ftcc_phrase.scratch import Work, bytes_for, lay_out
from ftcc_phrase.tokens import (
    HALF,
    ONE,
    ROLL,
    add_shapes,
    bare_key,
    exact_key,
    find_starts,
    fold,
    gram_key,
    is_sampled,
    room_for,
    spell,
)

# Columns of `Words.facts`. A word's n-grams come first in `Words.grams`, then its shapes, then its leading digits.
KEY, BARE_KEY, FIRST_GROUP, IS_SHARED, IN_CODE, GRAMS_END, SHAPES_END, END = range(8)
# A word of more letters is taken for a code.
LONGEST_PLAIN_WORD = 16
# Between letters, these make an address, a path or an identifier.
_JOINS = np.isin(np.arange(256), list(b".@/\\_:="))


class Words(NamedTuple):
    """Word 0 is the start of a text. Texts stand in the order of their groups, and words in that of their first use."""

    tokens: np.ndarray
    bounds: np.ndarray
    """The `i`th text is `tokens[bounds[i]:bounds[i + 1]]`."""
    facts: np.ndarray
    grams: np.ndarray
    """The keys of each word's n-grams and shapes."""


@step
def number_of(table: np.ndarray, key: uint64, fresh: uint64) -> uint64:
    """The key's number in an open-addressed table. A new key gets `fresh`, which is above 0."""
    mask = uint64(len(table) - 1)
    slot = key * ROLL >> HALF & mask
    while table[slot] >> HALF != key and table[slot]:
        slot = slot + ONE & mask
    if not table[slot]:
        table[slot] = key << HALF | fresh
    return uint64(np.uint32(table[slot]))


@kernel(_nrt=False, unroll=False)
def _rehash(old: np.ndarray, new: np.ndarray) -> None:
    for slot in range(len(old)):
        if old[slot]:
            number_of(new, old[slot] >> HALF, uint64(np.uint32(old[slot])))


def table_for(count: int, old: np.ndarray | None = None) -> np.ndarray:
    """A table for `number_of` that is at most half full with `count` keys. It is `old` if that will do."""
    if old is not None and 2 * count <= len(old):
        return old
    table = np.zeros(4 << count.bit_length(), np.uint64)
    if old is not None:
        _rehash(old, table)
    return table


@step
def _add_grams(work: Work, start: int, end: int, reading: Pointer, words: Words, word: int) -> None:
    count, facts, sampling = int64(words.facts[word - 1, END]), words.facts, reading[SAMPLING]
    work.spelled[0] = 0
    length, keys = spell(work, start, end, 0, reading), pointer(int64(words.grams.ctypes.data), np.uint32)
    for place in range(GRAM_LENGTHS, GRAM_LENGTHS + reading[GRAM_COUNT] * (length > 0)):
        gram = reading[place]
        for at in range(gram == 1, length + 3 - gram - (gram == 1)):  # A word's edge alone is no n-gram.
            key = gram_key(work.spelled, at, gram)
            keys[count] = key << sampling
            count += is_sampled(key, sampling)
    ends = add_shapes(work, start, length, reading, keys, count) if length else (count, count)
    facts[word, GRAMS_END], facts[word, SHAPES_END], facts[word, END] = count, ends[0], ends[1]


@step
def _scan_for_code(work: Work, start: int) -> tuple[int, bool]:
    """Where the stretch without spaces around `start` ends, and whether it may be a number, a code or an address.

    It may if it has a digit, or a letter after one of `_JOINS`. Characters of unspaced scripts bound it, as spaces do.
    """
    letters, at, is_code = work.letters, start, False
    while letters[at - 1] > ord(" "):
        at -= 1
    while letters[at] > ord(" "):
        is_code |= (ord("0") <= letters[at] <= ord("9")) | _JOINS[letters[at]] & (letters[at + 1] >= ord("a"))
        at += 1
    return at, is_code


@step
def _looks_like_code(work: Work, start: int, end: int) -> bool:
    """Whether a token is very long, or has capitals at three places past its first, as few words do."""
    at = capitals = 0
    while at < end - start and work.letters[start + at] > LAST_TAIL:
        at, capitals = at + 1, capitals + (work.details[start + at] & CAPITAL) * (at > 0)
    return at > LONGEST_PLAIN_WORD or capitals >= 3


@step
def _number_tokens(
    work: Work, tokens: int, text: int, group: int, reading: Pointer, numbers: np.ndarray, words: Words, known: int
) -> int:
    """Returns the number of words so far."""
    first, facts, bits, scanned, in_code = words.bounds[text], words.facts, uint64(reading[DETAILS]), 0, False
    words.tokens[first], words.bounds[text + 1] = 0, first + tokens
    for token in range(1, tokens):
        start, end = int64(work.starts[token]), int64(work.starts[token + 1])
        bare = bare_key(work, start, end)
        key = exact_key(work, start, end, bare, bits)
        words.tokens[uint64(first + token)] = word = number_of(numbers, key, uint64(known))
        if word == known:
            facts[word, KEY], facts[word, BARE_KEY], facts[word, FIRST_GROUP] = key, bare, group
            _add_grams(work, start, end, reading, words, known)
            known += 1
        if facts[word, FIRST_GROUP] != group:
            facts[word, IS_SHARED] = True
        else:
            if start >= scanned:
                scanned, in_code = _scan_for_code(work, start)
            facts[word, IN_CODE] |= in_code or _looks_like_code(work, start, end)
    return known


@kernel(_nrt=False, unroll=False)
def _read(
    holder: int, order: np.ndarray, groups: np.ndarray, address: int, numbers: np.ndarray, words: Words, done: tuple
) -> tuple[int, int, int, int]:
    """Fills in `words` until a text may not fit. `done` has the numbers of texts and of words so far.

    Returns those two again, and the room that the next text needs for tokens and for n-grams.
    """
    (text, known), reading = done, pointer(address, int64)
    memory = room = tokens = grams = 0
    while text < len(order):
        string = string_at(holder, order[text])
        needed = room_for(string, reading)
        if needed > room:
            release(memory)
            room, memory = needed, allocate(bytes_for((needed, 0, 0, 0)))
            if not memory:
                return -1, 0, 0, 0
        work = lay_out(memory, (room, 0, 0, 0))
        end = fold(string, reading, work, 0)
        tokens, grams = find_starts(work, end), end * reading[SYMBOLS_A_LETTER]
        fits = words.bounds[text] + tokens <= len(words.tokens) and words.facts[known - 1, END] + grams < len(
            words.grams
        )
        if not fits or known + tokens > min(len(words.facts), len(numbers) // 2):
            break
        known = _number_tokens(work, tokens, text, groups[text], reading, numbers, words, known)
        text += 1
    release(memory)
    return text, known, tokens, grams


def with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    if used + more <= len(array):
        return array
    larger = np.zeros((2 * (used + more), *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def read_words(texts: Sequence[str], order: np.ndarray, groups: np.ndarray, reading: Reading) -> Words:
    """Reads the texts in `order`, in which they have the `groups`. The arrays grow as the vocabulary does."""
    held, settings = strings(texts), reading.for_kernels()
    # Pages that are never written take no memory.
    tokens, bounds = np.empty(sum(map(len, texts)) // 2 + len(order), np.uint32), np.zeros(len(order) + 1, np.int64)
    facts, grams, numbers = np.zeros((1 << 14, END + 1), np.uint32), np.empty(1 << 18, np.uint32), table_for(1 << 13)
    text, known, facts[0, IS_SHARED] = 0, 1, True
    while True:
        words = Words(tokens, bounds, facts, grams)
        text, known, more, more_grams = _read(
            id(held), order, groups, settings.ctypes.data, numbers, words, (text, known)
        )
        if text < 0:
            raise MemoryError("There is too little memory to parse so long a text.")
        gram_count = int(facts[known - 1, END])
        if text == len(order):
            return Words(tokens[: bounds[-1]], bounds, facts[:known], grams[:gram_count])
        tokens, facts = with_room(tokens, int(bounds[text]), more), with_room(facts, known, more)
        grams, numbers = with_room(grams, gram_count, more_grams + 1), table_for(known + more, numbers)
