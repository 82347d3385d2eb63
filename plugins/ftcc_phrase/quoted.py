"""Counts a code once, however many replies quote it, also where they were not found to be one group."""

from collections.abc import Iterator

import numpy as np

from ftcc_phrase.constants import CONTEXT_TOKENS
from ftcc_phrase.stream import Stream
from ftcc_phrase.tokens import HALF, MIX
from ftcc_phrase.vocabulary import Words


def _tokens(stream: Stream, is_wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The wanted texts in batches: each token's word, and its text."""
    for texts, words in stream:
        if is_wanted[texts].any():
            owners = np.arange(texts.start, texts.stop).repeat(np.diff(stream.bounds[texts.start : texts.stop + 1]))
            yield words[is_wanted[owners]], owners[is_wanted[owners]]


def _tagged(words: np.ndarray, tags: np.ndarray) -> np.ndarray:
    return words.astype(np.uint64) << HALF | tags.astype(np.uint64)


def _distinct_tags(tagged: list[np.ndarray], words: int) -> np.ndarray:
    ranked = np.sort(np.concatenate([np.zeros(1, np.uint64), *tagged]))
    return np.bincount((ranked[1:][ranked[1:] != ranked[:-1]] >> HALF).astype(np.intp), minlength=words)


def _contexts(stream: Stream, is_quoting: np.ndarray, is_code: np.ndarray, is_mark: np.ndarray) -> np.ndarray:
    """In how many contexts each code stands. One is new only if both sides are, as a quote may end beside it."""
    sides: dict[int, list[np.ndarray]] = {-1: [], 1: []}
    for words, owners in _tokens(stream, is_quoting):
        words, owners = words[~is_mark[words]], owners[~is_mark[words]]
        places = np.flatnonzero(is_code[words])
        for side, tagged in sides.items():
            hashes = np.zeros(len(places), np.uint64)
            for distance in range(1, CONTEXT_TOKENS + 1):
                near = places + side * distance
                is_inside = (near < len(words)) & (owners.take(near, mode="clip") == owners[places])
                hashes = (hashes + words.take(near, mode="clip") * is_inside) * MIX
            tagged.append(_tagged(words[places], hashes >> HALF))
    counts: np.ndarray = np.minimum(*(_distinct_tags(tagged, len(is_code)) for tagged in sides.values()))
    return counts


def discount_quotes(words: Words, stream: Stream, groups: np.ndarray, is_quoting: np.ndarray, mark: int) -> None:
    """Lowers the codes' numbers of groups. `mark` is the key of the token that begins a quoted line.

    In the texts that quote, a code counts once for each context after the first, which is taken for the quote.
    """
    facts = words.facts
    is_code = (facts.groups_needed > 0) & ~words.is_secret
    contexts = _contexts(stream, is_quoting, is_code, words.keys == mark)
    in_doubt = (contexts > 0) & (contexts <= facts.groups_needed)
    own = [_tagged(found, groups[owners])[in_doubt[found]] for found, owners in _tokens(stream, ~is_quoting)]
    counts = _distinct_tags(own, len(is_code)) + contexts - 1
    facts.groups[in_doubt] = counts.clip(1, facts.groups)[in_doubt]
