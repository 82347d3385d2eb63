"""The features of the training texts. One `fit` finds them once, for all its folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftcc_phrase.bags import BagMaker
from ftcc_phrase.dictionary import GRAM, PAIR, WORD
from ftcc_phrase.grams import Grams, shared_grams
from ftcc_phrase.machine import WHOLE_LANES
from ftcc_phrase.pairs import join_pairs
from ftcc_phrase.quoted import discount_quotes
from ftcc_phrase.reading import Reading
from ftcc_phrase.tokens import HALF, MIX, ONE, ROLL
from ftcc_phrase.vocabulary import read_words


class Links(NamedTuple):
    """In a bag, word `w` brings the n-grams `grams[bounds[w]:bounds[w + 1]]` with it, at the same amount."""

    bounds: np.ndarray
    grams: np.ndarray
    """With a vector's room to spare."""


@dataclass(frozen=True)
class Features:
    """Features are numbered from common to rare, and 0 is the start of a text."""

    reading: Reading
    bags: BagMaker
    links: Links
    sizes: np.ndarray
    """Of each text's bag."""
    prints: np.ndarray
    """A hash of each text's bag, which depends neither on the order of the texts nor on any secret."""
    longest: int
    """No text has more features than this, with its words' n-grams."""
    counts: np.ndarray
    """How many texts have each. For an n-gram, it is the sum over its words."""
    kinds: np.ndarray
    is_shape: np.ndarray
    """A shape is a word's length, its case or a code's first digits. A dictionary stores it as an n-gram."""
    levels: np.ndarray
    """1 for a pair of words, 2 for a pair of those, and so on."""
    parts: np.ndarray
    """Two numbers each: a pair's parts, a word's key and the key of its bare letters, or an n-gram's key and 0."""
    is_secret: np.ndarray
    """Rare numbers, codes and addresses, and their pairs. Even a hash of a PIN gives it away, so none is stored."""


def _mixed(numbers: np.ndarray) -> np.ndarray:
    numbers = (numbers + ONE) * MIX
    return (numbers ^ numbers >> HALF) * ROLL


def _hashes(keys: np.ndarray, is_secret: np.ndarray, grams: Grams, levels: list[np.ndarray]) -> np.ndarray:
    """Of each word and pair. A secret word is known only by its n-grams."""
    sums = np.zeros(len(grams.links) + 1, np.uint64)
    _mixed(grams.keys.astype(np.uint64))[grams.links].cumsum(out=sums[1:])
    own = _mixed(keys.astype(np.uint64)) * ~is_secret[: len(keys)]
    hashes = own + np.diff(sums[grams.counts.cumsum()], prepend=sums[0])
    for first, second in (level.T for level in levels):
        hashes = np.append(hashes, _mixed(hashes[first] * ROLL + hashes[second]))
    return hashes


def _survey(bags: BagMaker, texts: int, hashes: np.ndarray, grams: Grams) -> tuple[np.ndarray, ...]:
    """Each feature's `counts`; and each text's size of bag, its print, and its number of n-grams."""
    counts, gram_counts = np.zeros(len(hashes), np.int64), np.append(grams.counts, 0)
    sizes, prints, lengths = np.empty(texts, np.int64), np.empty(texts, np.uint64), np.empty(texts, np.int64)
    for batch, found in bags.afresh(np.arange(texts)):
        features, sizes[batch] = found.features.astype(np.intp), found.ends - found.starts
        np.add.at(counts, features, 1)
        prints[batch] = np.add.reduceat(hashes.take(features) * (2 * found.amounts.astype(np.uint16) + 1), found.starts)
        lengths[batch] = np.add.reduceat(gram_counts.take(features, mode="clip"), found.starts)
    in_words = np.bincount(grams.links, counts[: len(grams.counts)].repeat(grams.counts), len(grams.keys))
    return np.concatenate([counts, in_words], dtype=np.float32), sizes, prints, lengths


def _links(grams: Grams, new: np.ndarray, rarity: np.ndarray) -> Links:
    """Words keep their order within each degree of rarity, so a stable sort on it brings their n-grams along."""
    words, bounds = len(grams.counts), np.zeros(len(new) + 1, np.uint32)
    bounds[1:][new[:words]] = grams.counts
    linked = new[len(new) - len(grams.keys) :][grams.links[rarity[:words].repeat(grams.counts).argsort(kind="stable")]]
    return Links(bounds.cumsum(dtype=np.uint32), np.pad(linked, (0, WHOLE_LANES)))


def find_features(texts: Sequence[str], opening: float, groups: np.ndarray, reading: Reading) -> Features:
    """Texts of one group count as one where secrets are concerned. Groups are numbered from 0."""
    order = groups.argsort(kind="stable")
    stream, words = read_words(texts, order, groups[order], reading)
    discount_quotes(words, texts, order, groups[order], reading)
    keys, bare_keys, is_secret = words.keys, words.facts.bare_key, words.is_secret
    grams, levels, level = shared_grams(words), [], range(len(keys))
    del words
    for _ in range(reading.depth):
        levels.append(join_pairs(stream, groups[order], level))
        level = range(level.stop, level.stop + len(levels[-1]))
        is_secret = np.append(is_secret, is_secret[levels[-1]].any(axis=1))
    parents = np.concatenate([np.arange(len(keys), dtype=np.uint32), *(pairs[:, 1] for pairs in levels)])

    def bag_maker(parents: np.ndarray) -> BagMaker:
        return BagMaker(stream, order.argsort(), parents, reading.depth, opening)

    hashes = _hashes(keys, is_secret, grams, levels)
    counts, sizes, prints, lengths = _survey(bag_maker(parents), len(texts), hashes, grams)
    del hashes
    rarity = (255 - 6 * np.log2(counts + 1)).astype(np.uint8)
    rarity[0] = 0
    new = np.empty(len(rarity), np.uint32)
    new[rarity.argsort(kind="stable")] = np.arange(len(new), dtype=np.uint32)
    stream.renumber(new)

    def spread(values: np.ndarray, first: int = 0) -> np.ndarray:
        whole = np.zeros((len(new), *values.shape[1:]), values.dtype)
        whole[new[first : first + len(values)]] = values
        return whole

    parts = [np.column_stack([keys, bare_keys]), *map(new.take, levels)]
    numbers = [*map(len, parts)]
    levels.clear()
    return Features(
        reading,
        bag_maker(spread(new[parents])),
        _links(grams, new, rarity),
        sizes,
        prints,
        int((sizes + lengths).max()),
        spread(counts),
        spread(np.array([WORD, *[PAIR] * reading.depth, GRAM], np.uint8).repeat([*numbers, len(grams.keys)])),
        spread(grams.is_shape, level.stop),
        spread(np.arange(len(numbers), dtype=np.uint8).repeat(numbers)),
        spread(np.concatenate([*parts, np.column_stack([grams.keys, np.zeros_like(grams.keys)])])),
        spread(is_secret),
    )
