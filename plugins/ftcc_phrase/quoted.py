"""Counts a code once, however many replies quote it, also where they were not found to be one group."""

from collections.abc import Sequence

import numpy as np

from ftcc_core import split_quote
from ftcc_phrase.constants import CONTEXT_TOKENS
from ftcc_phrase.reading import Reading
from ftcc_phrase.stream import Stream
from ftcc_phrase.tokens import HALF, MIX
from ftcc_phrase.vocabulary import Words, read_words


def _by_key(keys: np.ndarray, others: Words, values: np.ndarray) -> np.ndarray:
    """The `values` of the `others` that have these keys, or 0."""
    order = others.keys.argsort()
    places = order.take(others.keys.searchsorted(keys, sorter=order), mode="clip")
    return np.where(others.keys[places] == keys, values[places], 0)


def _contexts(stream: Stream, is_wanted: np.ndarray, may_be_cut: np.ndarray, side: int) -> np.ndarray:
    """How many different runs of tokens stand after each wanted word, or with a `side` of -1 before it.

    Where the quotes `may_be_cut`, all runs that end early count as one.
    """
    tagged = [np.zeros(1, np.uint64)]
    for texts, words in stream:
        bounds, places = stream.bounds[texts.start : texts.stop + 1], np.flatnonzero(is_wanted[words])
        owners = (bounds - bounds[0]).searchsorted(places, "right") - 1
        room = abs(bounds[owners + (side > 0)] - bounds[0] - places)
        hashes = np.zeros(len(places), np.uint64)
        for distance in range(1, CONTEXT_TOKENS + 1):
            hashes = (hashes + words.take(places + side * distance, mode="clip") * (distance < room)) * MIX
        hashes *= (room > CONTEXT_TOKENS) | ~may_be_cut[words[places]]
        tagged.append(words[places].astype(np.uint64) << HALF | hashes >> HALF)
    ranked = np.sort(np.concatenate(tagged))
    return np.bincount((ranked[1:][ranked[1:] != ranked[:-1]] >> HALF).astype(np.intp), minlength=len(is_wanted))


def discount_quotes(
    words: Words, texts: Sequence[str], order: np.ndarray, groups: np.ndarray, reading: Reading
) -> None:
    """Lowers a code's number of groups to those that wrote it, or to the different messages that are quoted with it.

    Where someone wrote it, a quote is of another message only if both sides of the code differ: it may have been cut.
    """
    if not any(split_quote(text)[1] for text in texts):
        return
    own, quotes = zip(*map(split_quote, texts), strict=True)
    facts, writers = words.facts, read_words(own, order, groups, reading, only_words=True)[1]
    codes = np.flatnonzero((facts.groups_needed > 0) & ~words.is_secret)
    wrote = _by_key(words.keys[codes], writers, writers.facts.groups)
    stream, quoted = read_words(quotes, order, groups, reading)
    in_doubt = np.isin(quoted.keys, words.keys[codes[wrote < facts.groups_needed[codes]]])
    was_written = np.isin(quoted.keys, words.keys[codes[wrote > 0]])
    sides = [_by_key(words.keys[codes], quoted, _contexts(stream, in_doubt, was_written, side)) for side in (-1, 1)]
    messages = np.where(wrote > 0, np.minimum(*sides), np.maximum(*sides))
    facts.groups[codes] = np.maximum(wrote, messages).clip(1, facts.groups[codes])
