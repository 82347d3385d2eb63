"""Numbers the words, n-grams and word pairs of the training texts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from ftcc_core import kernel, step
from ftcc_phrase import characters
from ftcc_phrase.machine import Pointer, strings
from ftcc_phrase.tokens import (
    HALF,
    LONG_GRAM,
    MARGIN,
    ONE,
    ROLL,
    SHORT_GRAM,
    ZERO,
    gram_key,
    most_letters,
    spell,
    tokenise,
    trace,
    word_key,
)

# Columns of `Words.facts`: the key; the first text with it, and where; whether it has a digit; where its n-grams end.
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
    return uint64(np.uint32(table[slot]))


@kernel()
def _number_keys(table: np.ndarray, keys: np.ndarray, distinct: np.ndarray) -> np.int64:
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


@step
def _add_grams(letters: Pointer, start: int, end: int, spelled: np.ndarray, keys: np.ndarray, count: int) -> int:
    length = spell(letters, start, end, spelled, 0)
    for gram in (SHORT_GRAM, LONG_GRAM):
        for at in range(length + 3 - gram):
            keys[count] = gram_key(spelled, at, gram)
            count += 1
    return count


@step
def _has_digit(letters: np.ndarray) -> bool:
    found = False
    for letter in letters:
        found |= ord("0") <= letter <= ord("9")
    return found


@kernel(_nrt=False)
def _read(
    holder: int, first: int, table: np.ndarray, room: tuple, numbers: np.ndarray, words: Words, known: int
) -> tuple:
    """Fills in `words` from the text `first` on, until one may not fit.

    Returns that text, its number of tokens and of folded bytes, and the number of words so far.
    """
    (letters, spelled, starts, places), facts = room, words.facts
    for text in range(first, len(words.bounds) - 1):
        tokens = tokenise(holder, text, table, letters, starts)
        at, grams = words.bounds[text], np.int64(facts[known - 1, GRAMS_END])
        fits = at + tokens < len(words.tokens) and grams + 2 * starts[tokens] <= len(words.gram_keys)
        if not fits or known + tokens > min(len(facts), len(numbers) // 2):
            return text, tokens, np.int64(starts[tokens]), known
        words.tokens[at], words.bounds[text + 1], known_before = 0, at + tokens + 1, known
        for token in range(tokens):
            start, end = np.int64(starts[token]), np.int64(starts[token + 1])
            key = word_key(letters, start, end)
            words.tokens[uint64(at + token + 1)] = word = _number_of(numbers, key, uint64(known))
            if word == known:
                if known == known_before:
                    trace(holder, text, table, places)
                known += 1
                grams = _add_grams(letters, start, end, spelled, words.gram_keys, grams)
                facts[word, KEY], facts[word, TEXT], facts[word, GRAMS_END] = key, text, grams
                facts[word, FROM], facts[word, TO] = places[start], places[end]
                facts[word, DIGITS] = _has_digit(letters[start:end])
    return len(words.bounds) - 1, 0, 0, known


def _with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    if used + more <= len(array):
        return array
    larger = np.empty((2 * (used + more), *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def read_words(texts: Sequence[str]) -> Words:
    """The arrays grow with the vocabulary, which is far smaller than the text."""
    held = strings(texts)
    most = most_letters(id(held), len(held), characters.table())
    room = np.empty(most, np.uint8), np.zeros(MARGIN, np.uint8), np.empty(most, np.int32), np.empty(most, np.int32)
    tokens, bounds = np.empty(sum(map(len, held)) // 3, np.uint32), np.zeros(len(held) + 1, np.int64)
    facts, grams, numbers = np.zeros((1, GRAMS_END + 1), np.uint32), np.empty(0, np.uint32), _table_for(1 << 14)
    text, known = 0, 1
    while True:
        words = Words(tokens, bounds, facts, grams)
        text, more, letters, known = _read(id(held), text, characters.table(), room, numbers, words, known)
        gram_count = int(facts[known - 1, GRAMS_END])
        if text == len(held):
            return Words(tokens[: bounds[-1]], bounds, facts[:known].copy(), grams[:gram_count].copy())
        tokens, facts = _with_room(tokens, int(bounds[text]), more + 1), _with_room(facts, known, more)
        grams = _with_room(grams, gram_count, 2 * letters)
        if known + more > len(numbers) // 2:
            numbers = _table_for(4 * known + 2 * more)
            _number_keys(numbers, facts[1:known, KEY].copy(), np.empty(known, np.uint32))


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


@kernel(_nrt=False)
def _fingerprint(words: Words, prints: np.ndarray) -> None:
    for text in range(len(prints)):
        rolling = ZERO
        for token in words.tokens[words.bounds[text] : words.bounds[text + 1]]:
            rolling = (rolling ^ rolling >> HALF) * ROLL + uint64(token)
        prints[text] = rolling


def _copies(words: Words) -> np.ndarray:
    """The texts that have the same tokens as an earlier one. They do not make a word any less of a secret."""
    prints = np.empty(len(words.bounds) - 1, np.uint64)
    _fingerprint(words, prints)
    is_copy = np.ones(len(prints), bool)
    is_copy[np.unique(prints, return_index=True)[1]] = False
    return is_copy


def join_pairs(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """Rewrites `words.tokens` as symbols, numbering pairs after the words.

    Returns the pairs' words, and which words two different texts have. A counting sort takes the place of a hash
    table of all pairs, most of which stand only once.
    """
    count = len(words.facts)
    bounds = np.concatenate([[0], np.cumsum(tally(words.tokens, count))])
    followers, shared = np.empty_like(words.tokens), np.zeros(count, np.bool_)
    _sort_followers(words, _copies(words), bounds[:-1].astype(np.uint64), followers, shared)
    pairs = np.empty((len(followers) // 2 + 1, 2), np.uint32)
    found = _number_pairs(bounds, followers, pairs)
    _restore_order(words.tokens, bounds[:-1].astype(np.uint64), followers)
    return pairs[:found].copy(), shared
