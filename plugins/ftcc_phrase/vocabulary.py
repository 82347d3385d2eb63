"""Numbers the words of the training texts, lists their n-grams, and notes which words may be secrets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from ftcc_core import kernel, step, string_at, strings
from ftcc_phrase.characters import CAPITAL, LAST_TAIL
from ftcc_phrase.constants import FEWEST_CODE_GROUPS, LONGEST_PLAIN_WORD
from ftcc_phrase.machine import Pointer, allocate, release
from ftcc_phrase.numbering import number_of, table_for, with_room
from ftcc_phrase.reading import DETAILS, GRAM_COUNT, GRAM_LENGTHS, SAMPLING, SYMBOLS_A_LETTER, Reading
from ftcc_phrase.scratch import Work, bytes_for, lay_out
from ftcc_phrase.stream import BATCH_TOKENS, Stream
from ftcc_phrase.tokens import (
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

# Between letters, these make an address, a path or an identifier.
_JOINS = np.isin(np.arange(256), list(b".@/\\_:="))


class Facts(NamedTuple):
    """For each word. Its n-grams come first in `Words.grams`, then its shapes, then its leading digits."""

    bare_key: np.ndarray
    first_group: np.ndarray
    latest_group: np.ndarray
    groups: np.ndarray
    """How many have it, counted up to `FEWEST_CODE_GROUPS`."""
    groups_needed: np.ndarray
    """With fewer, it may be a secret."""
    grams_end: np.ndarray
    shapes_end: np.ndarray
    end: np.ndarray


class Words(NamedTuple):
    """Word 0 is the start of a text. The others stand in the order of their first use."""

    keys: np.ndarray
    facts: Facts
    grams: np.ndarray
    """The keys of each word's n-grams and shapes."""

    @property
    def is_secret(self) -> np.ndarray:
        return self.facts.groups < self.facts.groups_needed


@step
def _add_grams(work: Work, start: int, end: int, reading: Pointer, facts: Facts, keys: Pointer, word: int) -> None:
    count, sampling = int64(facts.end[word - 1]), reading[SAMPLING]
    work.spelled[0] = 0
    length = spell(work, start, end, 0, reading)
    for place in range(GRAM_LENGTHS, GRAM_LENGTHS + reading[GRAM_COUNT] * (length > 0)):
        gram = reading[place]
        for at in range(gram == 1, length + 3 - gram - (gram == 1)):  # A word's edge alone is no n-gram.
            key = gram_key(work.spelled, at, gram)
            keys[count] = key << sampling
            count += is_sampled(key, sampling)
    facts.grams_end[word] = count
    facts.shapes_end[word], facts.end[word] = (
        add_shapes(work, start, length, reading, keys, count) if length else (count, count)
    )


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
def _number_tokens(work: Work, tokens: int, group: int, reading: Pointer, room: tuple, first: int, known: int) -> int:
    """Returns the number of words so far."""
    (table, facts, grams, symbols), scanned, in_code = room, 0, False
    symbols[first] = 0
    for token in range(1, tokens):
        start, end = int64(work.starts[token]), int64(work.starts[token + 1])
        bare = bare_key(work, start, end)
        word = number_of(table, exact_key(work, start, end, bare, uint64(reading[DETAILS])), known)
        symbols[first + token] = word
        if word == known:
            facts.bare_key[word], facts.first_group[word] = bare, group
            _add_grams(work, start, end, reading, facts, grams, word)
            known += 1
        if facts.groups[word] < FEWEST_CODE_GROUPS:
            facts.groups[word] += facts.latest_group[word] != group + 1
            facts.latest_group[word] = group + 1
            if start >= scanned:
                scanned, in_code = _scan_for_code(work, start)
            needed = FEWEST_CODE_GROUPS if in_code else 2 * _looks_like_code(work, start, end)
            facts.groups_needed[word] = max(int64(facts.groups_needed[word]), needed)
    return known


@kernel(_nrt=False, unroll=False, pointers=True)
def _read(
    texts: tuple, reading: Pointer, room: tuple, sizes: tuple, bounds: Pointer, text: int, known: int
) -> tuple[int, int, int, int]:
    """Goes on from `text`, with `known` words, until a text may not fit the `sizes` of tokens and n-grams in `room`.

    Returns those two again, and the room that the next text needs for tokens and for n-grams.
    """
    (holder, count, order, groups), (table, facts, _, _) = texts, room
    memory = letters = tokens = grams = filled = 0
    while text < count:
        string = string_at(holder, order[text])
        needed = room_for(string, reading)
        if needed > letters:
            release(memory)
            letters, memory = needed, allocate(bytes_for((needed, 0, 0, 0)))
            if not memory:
                return -1, 0, 0, 0
        work = lay_out(memory, (letters, 0, 0, 0))
        end = fold(string, reading, work, 0)
        tokens, grams = find_starts(work, end), end * reading[SYMBOLS_A_LETTER] + 1
        if (filled + tokens > sizes[0]) | (facts.end[known - 1] + grams > sizes[1]) | (known + tokens > table.room):
            break
        known = _number_tokens(work, tokens, groups[text], reading, room, filled, known)
        bounds[text + 1] = bounds[text] + tokens
        text, filled = text + 1, filled + tokens
    release(memory)
    return text, known, tokens, grams


def read_words(
    texts: Sequence[str], order: np.ndarray, groups: np.ndarray, reading: Reading, only_words: bool = False
) -> tuple[Stream, Words]:
    """Reads the texts in `order`, in which they have the `groups`. The arrays grow as the vocabulary does.

    With `only_words` the stream is left unwritten, and so takes no memory.
    """
    held, settings = strings(texts), reading.for_kernels()
    stream, symbols = Stream(len(order), sum(map(len, texts)) + len(order)), np.empty(BATCH_TOKENS, np.uint32)
    table, grams = table_for(1 << 14), np.empty(1 << 18, np.uint32)
    facts = Facts(*(np.zeros(table.room, kind) for kind in (np.uint32,) * 3 + (np.uint8,) * 2 + (np.uint32,) * 3))
    text, known = 0, 1
    while True:
        first, room, sizes = text, (table, facts, grams, symbols), (len(symbols), len(grams))
        text, known, more, more_grams = _read(
            (id(held), len(order), order, groups), settings, room, sizes, stream.bounds, text, known
        )
        if text < 0:
            raise MemoryError("There is too little memory to parse so long a text.")
        if not only_words:
            stream.write(slice(first, text), symbols[: stream.bounds[text] - stream.bounds[first]])
        gram_count = int(facts.end[known - 1])
        if text == len(order):
            keys = table.keys[:known].astype(np.uint32)
            return stream, Words(keys, Facts(*(column[:known] for column in facts)), grams[:gram_count])
        table, symbols = table_for(more, table, known), with_room(symbols, 0, more)
        facts = Facts(*(with_room(column, known, table.room - known) for column in facts))
        grams = with_room(grams, gram_count, more_grams)
