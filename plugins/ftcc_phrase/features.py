"""The training texts as bags of features. Nothing here depends on labels, so one `fit` builds it once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import uint64

from ftcc_core import kernel
from ftcc_phrase import vocabulary
from ftcc_phrase.dictionary import GRAM, PAIR, WORD
from ftcc_phrase.machine import WHOLE_LANES
from ftcc_phrase.tokens import LAST_POSITION, ONE, ZERO, emphasis_by_position
from ftcc_phrase.vocabulary import DIGITS, FROM, GRAMS_END, KEY, TEXT, TO, tally

# A word in more of the texts than this is known well enough without its n-grams, which would only cost time.
COMMON = 0.2
# A feature's burst is drawn towards 1 as if by this many ordinary texts.
BURST_PRIOR = 5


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

    bags: Bags
    counts: np.ndarray
    """About how many texts have each."""
    bursts: np.ndarray
    """Each one's mean amount in a text that has it, over that of all features."""
    kinds: np.ndarray
    keys: np.ndarray
    """Of words and n-grams."""
    pair_words: np.ndarray
    places: np.ndarray
    """For a word that may be written down, a text that has it and where; else zeros."""
    is_secret: np.ndarray
    """Words with a digit that only one text has. Even a hash of a PIN gives it away, so these are never stored."""


@kernel()
def _fill_bags(symbols: np.ndarray, bounds: np.ndarray, word_of: np.ndarray, emphasis: np.ndarray, bags: tuple) -> None:
    """As in scoring, each distinct symbol of a text counts once, for its word and for its pair if it is one."""
    ends, features, amounts = bags
    seen_in, place = np.full(len(word_of), -1, np.int32), np.zeros(len(word_of), np.uint64)
    count = ZERO
    for text in range(len(bounds) - 1):
        first = count
        for position in range(bounds[text + 1] - bounds[text]):
            symbol = symbols[bounds[text] + position]
            word, is_new = word_of[symbol], seen_in[symbol] != text
            seen_in[symbol] = text
            amount = emphasis[min(position, LAST_POSITION)] * is_new
            features[count], amounts[count] = symbol, amount
            count += uint64(is_new & (symbol != word))
            features[count], amounts[count] = word, 0
            listed = place[word] > first
            place[word] = at = place[word] if listed else count + ONE
            count += uint64(not listed)
            amounts[at - ONE] = min(amounts[at - ONE] + amount, 255)
        ends[text + 1] = count


@kernel()
def _counts_and_totals(features: np.ndarray, amounts: np.ndarray, length: int) -> np.ndarray:
    sums = np.zeros((length, 2), np.int64)
    for at in range(len(features)):
        sums[features[at], 0] += 1
        sums[features[at], 1] += amounts[at]
    return sums.T


@kernel()
def _renumber(numbers: np.ndarray, new: np.ndarray) -> None:
    for at in range(len(numbers)):
        numbers[at] = new[numbers[at]]


def _shared_grams(words: vocabulary.Words, shared: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, ...]:
    """The keys of the n-grams that two different texts have, and each link from a wanted word to one of them.

    An n-gram of one text alone is left out: chained, such n-grams would spell its rare words.
    """
    grams = words.gram_keys
    owners = np.repeat(np.arange(len(shared), dtype=np.uint32), np.diff(words.facts[:, GRAMS_END], prepend=0))
    grams, owners = grams[wanted[owners]], owners[wanted[owners]]
    keys = vocabulary.number_keys(grams)
    texts, some_text = words.facts[:, TEXT][owners], np.empty(len(keys), np.uint32)
    some_text[grams] = texts
    kept = np.zeros(len(keys), bool)
    kept[grams[shared[owners] | (texts != some_text[grams])]] = True
    links = kept[grams]
    return keys[kept], owners[links], (np.cumsum(kept) - 1)[grams[links]]


def find_features(texts: Sequence[str], opening: float) -> Features:
    words = vocabulary.read_words(texts)
    pairs, shared = vocabulary.join_pairs(words)
    word_count, room = len(shared), 2 * len(words.tokens) + 2
    word_of = np.concatenate([np.arange(word_count, dtype=np.uint32), pairs[:, 1]])
    bounds, features, amounts = np.zeros_like(words.bounds), np.empty(room, np.uint32), np.empty(room, np.uint8)
    _fill_bags(words.tokens, words.bounds, word_of, emphasis_by_position(opening), (bounds, features, amounts))
    features, amounts = features[: bounds[-1]], amounts[: bounds[-1]]
    counts, totals = _counts_and_totals(features, amounts, len(word_of))
    usual_amount = totals.sum() / len(features)
    gram_keys, owners, grams = _shared_grams(words, shared, counts[:word_count] <= max(COMMON * len(texts), 20))

    counts, totals = (np.append(own, np.bincount(grams, own[owners], len(gram_keys))) for own in (counts, totals))
    bursts = (totals / usual_amount + BURST_PRIOR) / (counts + BURST_PRIOR)
    rarity = (255 - 6 * np.log2(counts + 1)).astype(np.uint8)
    rarity[0] = 0
    order = np.argsort(rarity, kind="stable")
    new = np.empty(len(order), np.uint32)
    new[order] = np.arange(len(order))
    _renumber(features, new)
    # Words keep their order within each degree of rarity, so a stable sort on it brings their n-grams along.
    grams = new[grams + len(word_of)][np.argsort(rarity[owners], kind="stable")]
    gram_bounds = np.concatenate([[0], np.cumsum(tally(new[owners], len(new)))]).astype(np.uint32)

    def spread(values: np.ndarray, first: int) -> np.ndarray:
        whole = np.zeros((len(new), *values.shape[1:]), values.dtype)
        whole[new[first : first + len(values)]] = values
        return whole

    has_digits = words.facts[:, DIGITS] > 0
    return Features(
        Bags(bounds, features, amounts, gram_bounds, np.pad(grams, (0, WHOLE_LANES))),
        counts[order],
        bursts.astype(np.float32)[order],
        np.repeat(np.array([WORD, PAIR, GRAM], np.uint8), [word_count, len(pairs), len(gram_keys)])[order],
        spread(words.facts[:, KEY], 0) | spread(gram_keys, len(word_of)),
        spread(new[pairs], word_count),
        spread(words.facts[:, [TEXT, FROM, TO]] * (shared & ~has_digits)[:, None], 0),
        spread(has_digits & ~shared, 0),
    )
