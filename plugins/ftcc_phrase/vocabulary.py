"""Numbers the words, n-grams and word pairs of the training texts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64

from ftcc_core import kernel
from ftcc_phrase import characters
from ftcc_phrase.index import LOW
from ftcc_phrase.machine import strings
from ftcc_phrase.tokens import HALF, ONE, ROLL, ZERO, gram_keys, key_of, letter_at, step, tokenise

CHUNK_CHARACTERS = 1 << 16
# Columns of `Words.facts`: the key; the first text that has it and where; whether it has a digit; where its n-grams end.
KEY, TEXT, FROM, TO, DIGITS, GRAMS_END = range(6)
NEW_TEXT = uint64(1 << 31)


class Words(NamedTuple):
    """Word 0 is the start of a text."""

    tokens: np.ndarray
    bounds: np.ndarray
    """Text `i` is `tokens[bounds[i]:bounds[i + 1]]`."""
    facts: np.ndarray
    gram_keys: np.ndarray


@step
def _number_of(table: np.ndarray, key: uint64, fresh: uint64) -> uint64:
    """The key's number in an open-addressed table. A new key gets `fresh`, which is above 0."""
    mask = uint64(len(table) - 1)
    slot = key * ROLL >> HALF & mask
    while table[slot] >> HALF != key and table[slot]:
        slot = slot + ONE & mask
    if not table[slot]:
        table[slot] = key << HALF | fresh
    return table[slot] & LOW


@kernel()
def _number_keys(table: np.ndarray, keys: np.ndarray, distinct: np.ndarray) -> int:
    """Replaces keys by their numbers, from 0 in order of appearance. Returns how many are distinct."""
    count = ZERO
    for at in range(len(keys)):
        distinct[count] = keys[at]
        keys[at] = _number_of(table, uint64(keys[at]), count + ONE) - ONE
        count += uint64(keys[at] == count)
    return np.int64(count)


def _table_for(count: int) -> np.ndarray:
    return np.zeros(1 << count.bit_length(), np.uint64)


def number_keys(keys: np.ndarray) -> np.ndarray:
    """In place. Returns the key of each number."""
    distinct = np.empty(len(keys) + 1, np.uint32)
    return distinct[: _number_keys(_table_for(len(keys) * 5 // 4), keys, distinct)].copy()


@kernel()
def _read_chunk(
    holder: int, first: int, table: np.ndarray, room: tuple, numbers: np.ndarray, words: Words, known: uint64
) -> int:
    """Fills in `words` for the texts from `first` on. Returns the new number of words."""
    hashes, starts, places = room
    at, grams = ZERO, uint64(words.facts[known - ONE, GRAMS_END])
    for text in range(len(words.bounds)):
        words.tokens[at] = 0
        at += ONE
        for token in range(tokenise(holder, first + text, table, hashes, starts, places)):
            start, end = uint64(starts[token]), uint64(starts[token + 1])
            key = key_of(hashes[end])
            words.tokens[at] = word = _number_of(numbers, key, known)
            at += ONE
            if word == known:
                known += ONE
                grams = gram_keys(hashes, start, end, words.gram_keys, grams)
                digits = False
                for letter in range(start, end):
                    digits |= letter_at(hashes, start, letter) - uint64(ord("0")) < 10
                facts = words.facts
                facts[word, KEY], facts[word, TEXT], facts[word, DIGITS] = key, first + text, digits
                facts[word, FROM], facts[word, TO], facts[word, GRAMS_END] = places[token], places[token + 1], grams
        words.bounds[text] = at
    return np.int64(known)


def _chunks(lengths: np.ndarray) -> Iterator[tuple[int, int, int]]:
    ends = np.cumsum(lengths)
    cuts = [0, *(np.flatnonzero(np.diff(ends // CHUNK_CHARACTERS)) + 1).tolist(), len(lengths)]
    return ((first, last, int(lengths[first:last].sum())) for first, last in pairwise(cuts))


def _with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    if used + more <= len(array):
        return array
    larger = np.empty((2 * (used + more), *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def read_words(texts: Sequence[str]) -> Words:
    """Chunk by chunk, so that the arrays can grow with the vocabulary rather than with the text."""
    held = strings(texts)
    lengths = np.fromiter(map(len, held), np.int64, len(held)) + 1
    room = tuple(np.empty(lengths.max(), kind) for kind in (np.uint64, np.uint32, np.uint32))
    facts, grams, numbers = np.zeros((1, GRAMS_END + 1), np.uint32), np.empty(0, np.uint32), _table_for(0)
    tokens, bounds, known, read = np.empty(lengths.sum() // 4, np.uint32), np.zeros(len(held) + 1, np.int64), 1, 0
    for first, last, size in _chunks(lengths):
        facts, tokens = _with_room(facts, known, size), _with_room(tokens, read, size)
        grams = _with_room(grams, int(facts[known - 1, GRAMS_END]), 2 * size + 2)
        if len(numbers) <= max(2 * known, known + size):
            numbers = _table_for(3 * known + size)
            _number_keys(numbers, facts[1:known, KEY].copy(), np.empty(known, np.uint32))
        chunk = Words(tokens[read:], bounds[first + 1 : last + 1], facts, grams)
        known = _read_chunk(id(held), first, characters.table(), room, numbers, chunk, uint64(known))
        bounds[first + 1 : last + 1] += read
        read = int(bounds[last])
    return Words(tokens[:read], bounds, facts[:known].copy(), grams[: facts[known - 1, GRAMS_END]].copy())


@kernel()
def _sort_followers(
    words: Words, is_copy: np.ndarray, cursors: np.ndarray, followers: np.ndarray, shared: np.ndarray
) -> None:
    """Groups each token under the word before it, marking where another text begins. Notes the words that two have."""
    latest = np.full(len(cursors), -1, np.int32)
    for text in range(len(is_copy)):
        is_original = not is_copy[text]
        for at in range(words.bounds[text], words.bounds[text + 1]):
            word = words.tokens[at]
            is_new = is_original & (latest[word] != text)
            shared[word] |= is_new & (latest[word] >= 0)
            latest[word] = text
            follower = words.tokens[at + 1] if at + 1 < len(words.tokens) else np.uint32(0)
            followers[cursors[word]] = uint64(follower) | (NEW_TEXT if is_new else ZERO)
            cursors[word] += ONE


@kernel()
def _number_pairs(bounds: np.ndarray, followers: np.ndarray, pairs: np.ndarray) -> int:
    """Turns each follower into its pair's symbol, where two different texts have that pair. Returns their number."""
    words = len(bounds) - 1
    first_text, symbol = np.zeros(words, np.int64), np.zeros(words, np.int64)
    text = count = 0
    for word in range(words):
        earliest_text, earliest_symbol = text + 1, words + count
        for at in range(bounds[word], bounds[word + 1]):
            text += followers[at] >= NEW_TEXT
            followers[at] = follower = followers[at] & ~NEW_TEXT
            if first_text[follower] < earliest_text:
                first_text[follower] = text
            elif first_text[follower] != text and symbol[follower] < earliest_symbol and follower:
                symbol[follower], pairs[count, 0], pairs[count, 1] = words + count, word, follower
                count += 1
        for at in range(bounds[word], bounds[word + 1]):
            found = symbol[followers[at]]
            followers[at] = found if found >= earliest_symbol else np.int64(followers[at])
    return count


@kernel()
def _restore_order(tokens: np.ndarray, cursors: np.ndarray, followers: np.ndarray) -> None:
    previous = tokens[0]
    for at in range(1, len(tokens)):
        word, tokens[at] = tokens[at], followers[cursors[previous]]
        cursors[previous] += ONE
        previous = word


@kernel()
def tally(numbers: np.ndarray, length: int) -> np.ndarray:
    """`np.bincount`, without its copy of the input as int64."""
    counts = np.zeros(length, np.int64)
    for number in numbers:
        counts[number] += 1
    return counts


def join_pairs(words: Words, is_copy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rewrites `words.tokens` as symbols, numbering pairs after the words.

    Returns the pairs' words, and which words two different texts have. A counting sort takes the place of a hash
    table of all pairs, most of which stand only once.
    """
    count = len(words.facts)
    bounds = np.concatenate([[0], np.cumsum(tally(words.tokens, count))])
    followers, shared = np.empty_like(words.tokens), np.zeros(count, np.bool_)
    _sort_followers(words, is_copy, bounds[:-1].astype(np.uint64), followers, shared)
    pairs = np.empty((len(followers) // 2 + 1, 2), np.uint32)
    found = _number_pairs(bounds, followers, pairs)
    _restore_order(words.tokens, bounds[:-1].astype(np.uint64), followers)
    return pairs[:found].copy(), shared
