"""The training texts as bags of features. One `fit` builds them once, for all its folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from ftcc_core import LabelMatrix, kernel, step
from ftcc_phrase.dictionary import GRAM, PAIR, WORD
from ftcc_phrase.machine import WHOLE_LANES
from ftcc_phrase.pairs import join_pairs
from ftcc_phrase.reading import Reading
from ftcc_phrase.survey import choose_reading
from ftcc_phrase.tokens import HALF, LAST_POSITION, MIX, ONE, ROLL, ZERO, emphasis_by_position
from ftcc_phrase.vocabulary import (
    BARE_KEY,
    END,
    FIRST_GROUP,
    GRAMS_END,
    IN_CODE,
    IS_SHARED,
    KEY,
    SHAPES_END,
    Words,
    number_of,
    read_words,
    table_for,
    with_room,
)

# A shape is a word's length, its case or a code's first digits. A dictionary stores it as an n-gram.
WORDS, PAIRS, GRAMS, SHAPES = range(4)
_KINDS = np.array([WORD, PAIR, GRAM, GRAM], np.uint8)
# A code's first digits are kept only where this many groups each bring another code that starts with them.
FEWEST_CODES = 5
# Columns of the table of n-grams. An n-gram is kept once it has no more groups to wait for.
GRAM_KEY, FAMILY, LATEST_WORD, LATEST_GROUP, AWAITED = range(5)
# Columns of the table of symbols: a pair's second part or a word itself, the last text that had the symbol as a token,
# the last text that listed it, and where.
PARENT, SEEN_IN, LISTED_IN, PLACE = range(4)


class Bags(NamedTuple):
    """Text `i` has `features[bounds[i]:bounds[i + 1]]`. A word brings its n-grams with it, at the same amount."""

    bounds: np.ndarray
    features: np.ndarray
    amounts: np.ndarray
    gram_bounds: np.ndarray
    grams: np.ndarray
    """With a vector's room to spare."""


@dataclass(frozen=True)
class Features:
    """Features are numbered from common to rare, and 0 is the start of a text."""

    reading: Reading
    bags: Bags
    prints: np.ndarray
    """A hash of each text's bag, which depends neither on the order of the texts nor on any secret."""
    longest: int
    """No text has more features than this, with its words' n-grams."""
    counts: np.ndarray
    """About how many texts have each."""
    families: np.ndarray
    kinds: np.ndarray
    levels: np.ndarray
    """1 for a pair of words, 2 for a pair of those, and so on."""
    keys: np.ndarray
    """Of words and n-grams."""
    bare_keys: np.ndarray
    parts: np.ndarray
    """Of pairs."""
    is_secret: np.ndarray
    """Numbers, codes and addresses of one group. Even a hash of a PIN gives it away, so these are never stored."""


@kernel(_nrt=False, unroll=False)
def _fill_bags(
    words: Words, places: np.ndarray, table: np.ndarray, depth: int, emphasis: np.ndarray, bags: tuple
) -> None:
    """As in scoring, each distinct symbol of a text counts once: for itself, and for each shorter one that ends it."""
    (ends, features, amounts, counts), count = bags, ZERO
    for text in range(len(places)):
        first, start, stamp = count, words.bounds[places[text]], text + 1
        for position in range(words.bounds[places[text] + 1] - start):
            symbol = words.tokens[uint64(start + position)]
            amount = emphasis[uint64(min(position, LAST_POSITION))] * (table[symbol, SEEN_IN] != stamp)
            table[symbol, SEEN_IN] = stamp
            for _ in range(depth + 1):
                is_listed = table[symbol, LISTED_IN] == stamp
                at = first + table[symbol, PLACE] if is_listed else count
                features[count], amounts[count] = symbol, 0
                table[symbol, LISTED_IN], table[symbol, PLACE] = stamp, at - first
                amounts[at], count = min(amounts[at] + amount, 255), count + uint64(not is_listed)
                symbol, amount = table[symbol, PARENT], amount * (table[symbol, PARENT] != symbol)
        for at in range(first, count):
            counts[features[at]] += 1
        ends[text + 1] = count


@step
def _count_grams(words: Words, word: int, numbers: np.ndarray, table: np.ndarray, links: tuple, done: tuple) -> tuple:
    """Numbers a word's n-grams from 1, and links it to each once."""
    (owners, grams), (count, linked), facts = links, done, words.facts
    for at in range(facts[word - 1, END], facts[word, END]):
        gram = number_of(numbers, uint64(words.grams[at]), uint64(count))
        is_leading = at >= facts[word, SHAPES_END]
        if gram == count:
            table[gram, GRAM_KEY], table[gram, AWAITED] = words.grams[at], FEWEST_CODES if is_leading else 2
            table[gram, FAMILY] = GRAMS if at < facts[word, GRAMS_END] else SHAPES
            count += 1
        group = facts[word, FIRST_GROUP] + 1
        found = (table[gram, LATEST_GROUP] != group) + 2 * (facts[word, IS_SHARED] > is_leading)
        table[gram, AWAITED], table[gram, LATEST_GROUP] = max(int64(table[gram, AWAITED]) - found, 0), group
        owners[linked], grams[linked] = word, gram
        linked, table[gram, LATEST_WORD] = linked + (table[gram, LATEST_WORD] != word), word
    return count, linked


@kernel(_nrt=False, unroll=False)
def _link_grams(words: Words, numbers: np.ndarray, table: np.ndarray, links: tuple, done: tuple) -> tuple:
    """Goes on until a word's n-grams may not fit. `done` has the numbers of words, of n-grams and of links so far."""
    word, count, linked = done
    while word < len(words.facts):
        if count + words.facts[word, END] - words.facts[word - 1, END] > min(len(table), len(numbers) // 2):
            break
        count, linked = _count_grams(words, word, numbers, table, links, (count, linked))
        word += 1
    return word, count, linked


def _shared_grams(words: Words) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the n-grams that two groups have, and the two ends of each link from a word to one of them.

    An n-gram of one group alone is left out: chained, such n-grams would spell its rare words.
    """
    links = np.empty(len(words.grams) + 1, np.uint32), words.grams  # Each key is read before its place is written.
    numbers, table = table_for(1 << 14), np.zeros((1 << 15, AWAITED + 1), np.uint32)
    word, count, linked, table[0, AWAITED] = 1, 1, 0, 1
    while True:
        word, count, linked = _link_grams(words, numbers, table, links, (word, count, linked))
        if word == len(words.facts):
            break
        more = int(words.facts[word, END] - words.facts[word - 1, END])
        numbers, table = table_for(count + more, numbers), with_room(table, count, more)
    is_kept = table[:count, AWAITED] == 0
    owners, grams = (ends[:linked] for ends in links)
    kept = is_kept.take(grams)
    return table[:count][is_kept], owners[kept], (is_kept.cumsum(dtype=np.int32) - 1).take(grams[kept])


@kernel(_nrt=False, unroll=False)
def _renumber(bags: Bags, new: np.ndarray, hashes: np.ndarray, prints: np.ndarray) -> int:
    """Renumbers the bags' features and hashes each bag. Returns the most features of a text, with their n-grams."""
    longest = 0
    for text in range(len(prints)):
        total, length = ZERO, 0
        for at in range(uint64(bags.bounds[text]), uint64(bags.bounds[text + 1])):
            total += hashes[bags.features[at]] * uint64(2 * bags.amounts[at] + 1)
            bags.features[at] = feature = new[bags.features[at]]
            length += 1 + int64(bags.gram_bounds[feature + ONE]) - bags.gram_bounds[feature]
        prints[text], longest = total, max(longest, length)
    return longest


def _mixed(numbers: np.ndarray) -> np.ndarray:
    numbers = (numbers + ONE) * MIX
    return (numbers ^ numbers >> HALF) * ROLL


def _symbols(words: Words, groups: np.ndarray, depth: int) -> list[np.ndarray]:
    """Rewrites the tokens as symbols. Returns the parts of each level's pairs, which are numbered after the words."""
    levels, symbols = [], range(len(words.facts))
    for _ in range(depth):
        levels.append(join_pairs(words.tokens, words.bounds, groups, symbols))
        symbols = range(symbols.stop, symbols.stop + len(levels[-1]))
    return levels


def _bags(words: Words, order: np.ndarray, pairs: np.ndarray, depth: int, opening: float) -> tuple[np.ndarray, ...]:
    """The bags' bounds, features and amounts; and for each symbol its number of texts."""
    table, room = np.zeros((len(words.facts) + len(pairs), PLACE + 1), np.uint32), (depth + 1) * len(words.tokens) + 1
    table[:, PARENT] = np.concatenate([np.arange(len(words.facts)), pairs[:, 1]])
    bounds, features, amounts = np.zeros_like(words.bounds), np.empty(room, np.uint32), np.empty(room, np.uint8)
    counts = np.zeros(len(table), np.int64)
    _fill_bags(words, order.argsort(), table, depth, emphasis_by_position(opening), (bounds, features, amounts, counts))
    return bounds, features[: bounds[-1]], amounts[: bounds[-1]], counts


def find_features(
    texts: Sequence[str], opening: float, groups: np.ndarray | None, labels: LabelMatrix, reading: Reading | None = None
) -> Features:
    """Texts of one group count as one where secrets are concerned. The labels serve only to choose a `reading`."""
    groups = np.arange(len(texts)) if groups is None else np.unique(groups, return_inverse=True)[1]
    reading, order = reading or choose_reading(texts, groups, labels), groups.argsort(kind="stable")
    words = read_words(texts, order, groups[order], reading)
    levels = _symbols(words, groups[order], reading.depth)
    facts, pairs = words.facts, np.concatenate(levels)
    bounds, features, amounts, counts = _bags(words, order, pairs, reading.depth, opening)
    words = words._replace(tokens=words.tokens[:0].copy())  # Frees the largest array.
    symbols = len(counts)
    gram_rows, owners, grams = _shared_grams(words)
    is_secret = facts[:, IN_CODE] > facts[:, IS_SHARED]

    hashes = _mixed(facts[:, KEY].astype(np.uint64)) * ~is_secret
    np.add.at(hashes, owners, _mixed(gram_rows[:, GRAM_KEY].astype(np.uint64)).take(grams))
    for first, second in (level.T for level in levels):
        hashes = np.append(hashes, _mixed(hashes[first] * ROLL + hashes[second]))

    counts = np.append(counts, np.bincount(grams, counts.take(owners), len(gram_rows)))
    rarity = (255 - 6 * np.log2(counts + 1)).astype(np.uint8)
    rarity[0] = 0
    by_rarity = np.argsort(rarity, kind="stable")
    new = np.empty(len(by_rarity), np.uint32)
    new[by_rarity] = np.arange(len(new))
    # Words keep their order within each degree of rarity, so a stable sort on it brings their n-grams along.
    grams = new[symbols:].take(grams).take(np.argsort(rarity.take(owners), kind="stable"))
    gram_bounds = np.append(0, np.bincount(owners, minlength=len(new))[by_rarity].cumsum()).astype(np.uint32)
    bags, prints = (
        Bags(bounds, features, amounts, gram_bounds, np.pad(grams, (0, WHOLE_LANES))),
        np.empty(len(texts), uint64),
    )
    longest = _renumber(bags, new, hashes, prints)

    def spread(values: np.ndarray, first: int) -> np.ndarray:
        whole = np.zeros((len(new), *values.shape[1:]), values.dtype)
        whole[new[first : first + len(values)]] = values
        return whole

    level_of = np.repeat(np.arange(len(levels) + 1, dtype=np.uint8), [len(facts), *map(len, levels)])
    families = np.append(np.minimum(level_of, PAIRS), gram_rows[:, FAMILY].astype(np.uint8))[by_rarity]
    return Features(
        reading,
        bags,
        prints,
        longest,
        counts[by_rarity],
        families,
        _KINDS[families],
        spread(level_of, 0),
        spread(facts[:, KEY], 0) | spread(gram_rows[:, GRAM_KEY], symbols),
        spread(facts[:, BARE_KEY], 0),
        spread(new[pairs], len(facts)),
        spread(is_secret, 0),
    )
