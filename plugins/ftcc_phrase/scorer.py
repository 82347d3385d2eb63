"""A dictionary, opened for scoring."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ftcc_core import Phrases, strings
from ftcc_phrase import characters
from ftcc_phrase.constants import FAMILIAR_LETTER
from ftcc_phrase.dictionary import BASE_STEP, ESCAPE, GRAM, HAS_VARIANTS, START, SYMBOL_BITS, WORD, Dictionary
from ftcc_phrase.index import build_index
from ftcc_phrase.machine import WHOLE_LANES
from ftcc_phrase.reading import SYMBOLS_A_LETTER
from ftcc_phrase.scoring import FIRST_FACTOR, IN_DOUBT, SECOND_FACTOR, size_texts
from ftcc_phrase.tokens import LAST_POSITION

CACHE_LINE, HUGE_PAGE = 64, 2 << 20


class Parse(NamedTuple):
    """A text's symbols: `START`, one for each token, then the unknown words' n-grams."""

    symbols: np.ndarray
    positions: np.ndarray
    bounds: np.ndarray
    """The text of position `p`, with the space after it, runs from `bounds[p]` to `bounds[p + 1]`."""


def _shared_costs(dictionary: Dictionary) -> tuple[np.ndarray, float]:
    """The base lengths in a size, and the bits taken off for each known n-gram.

    An unknown word costs as much as the rarest symbol, plus its spelling. Known n-grams make it cheaper to spell.
    """
    if dictionary.reading.table == 1:  # Its models were calibrated with n-grams that add their lengths.
        return dictionary.base, 0.0
    base, reading = np.where(dictionary.kinds == GRAM, 0, dictionary.base), dictionary.reading
    base[ESCAPE] = base.max()
    grams_a_letter = len(reading.grams) / 2**reading.sampling + reading.has_shapes
    return base, dictionary.slack + FAMILIAR_LETTER / grams_a_letter


def _packed(fields: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The fields as numbers, with each array's address in its place; and the memory that those point into.

    NumPy asks for huge pages for a large array, and look-ups all over one array then miss the TLB far less.
    """
    sizes = [-(-field.nbytes // CACHE_LINE) * CACHE_LINE if isinstance(field, np.ndarray) else 0 for field in fields]
    memory = np.empty(sum(sizes) + 2 * HUGE_PAGE, np.uint8)
    start, numbers = -memory.ctypes.data % HUGE_PAGE, []
    for field, size in zip(fields, sizes, strict=True):
        if isinstance(field, np.ndarray):
            memory[start : start + field.nbytes] = field.view(np.uint8).ravel()
        numbers.append(memory.ctypes.data + start if isinstance(field, np.ndarray) else int(field))
        start += size
    return np.array(numbers, np.int64), memory


class Scorer:
    """It never changes, so threads may share it."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._classes, symbols = dictionary, dictionary.classes, len(dictionary.keys)
        base, gram_discount = _shared_costs(dictionary)
        entries = np.arange(symbols, dtype=np.uint32) | base.astype(np.uint32) << SYMBOL_BITS
        words, grams = dictionary.of_kind(WORD)[START + 1 :], dictionary.of_kind(GRAM)
        pairs, first, second = np.concatenate(dictionary.levels, axis=1)
        in_doubt = (dictionary.keys[words] & HAS_VARIANTS > 0) | dictionary.reading.cased
        fields = [  # In the order of the places in `scoring`.
            *dictionary.reading.for_kernels(),
            *build_index(dictionary.keys[words], entries[words] | in_doubt * np.uint32(IN_DOUBT)),
            *build_index(entries[first] * FIRST_FACTOR + entries[second] * SECOND_FACTOR, entries[pairs]),
            *build_index(dictionary.keys[grams], entries[grams]),
            np.pad(dictionary.emphasis, (0, WHOLE_LANES), "edge"),
            np.concatenate([dictionary.dense.ravel(), np.zeros(WHOLE_LANES, np.int8)]),
            dictionary.sparse_classes.astype(np.uint32) << 8 | dictionary.sparse_savings.view(np.uint8),
            np.array([dictionary.unit, dictionary.slack, gram_discount]),
            *(self._classes, symbols, len(dictionary.dense)),
            255 // int(dictionary.emphasis[0]),  # So many rows cannot overflow an int16.
            *entries[: START + 1],
        ]
        self._tables, self._memory = _packed(fields)
        self._address = self._tables.ctypes.data

    def sizes(self, texts: Sequence[str], parse: int = 0) -> np.ndarray:
        """Bits, texts × classes: the symbols' lengths, and an estimate for spelling out the unknown words."""
        held = strings(texts)
        bits = np.empty((len(held), self._classes))
        if not size_texts(id(held), self._address, bits, parse):
            raise MemoryError("There is too little memory to parse so long a text.")
        return bits

    def parse(self, text: str) -> Parse:
        ends = characters.folded_lengths(characters.entries_of(text, self._dictionary.reading.table)).cumsum(dtype=int)
        letters = int(ends[-1]) if text else 0
        found = np.empty((2 + letters * self._tables[SYMBOLS_A_LETTER], 2), np.int32)
        self.sizes((text,), found.ctypes.data)
        tokens, end = found[0].tolist()
        (symbols, starts), grams = found[1 : 1 + tokens].T, found[1 + tokens : 1 + end]
        return Parse(
            np.concatenate([symbols, grams[:, 0]]),
            np.concatenate([np.arange(tokens), grams[:, 1]]),
            np.concatenate([ends.searchsorted(starts), [len(text)]]),
        )

    def phrases(self, text: str) -> Phrases:
        """A part for each token. The first part is empty: what the classes' priors add to any text."""
        dictionary, (symbols, positions, bounds) = self._dictionary, self.parse(text)
        starts, (distinct, firsts) = bounds[:-1], np.unique(symbols, return_index=True)
        shared = np.bincount(positions, BASE_STEP * dictionary.base[symbols] + dictionary.slack)
        bits, places = np.repeat(shared[:, None], self._classes, axis=1), positions[firsts]
        weights = dictionary.unit * dictionary.emphasis[np.minimum(places, LAST_POSITION)]
        np.subtract.at(bits, places, weights[:, None] * dictionary.savings_of(distinct))
        ends = starts + [len(text[start:end].rstrip()) or 1 for start, end in pairwise(bounds.tolist())]
        ends[0] = 0
        return Phrases(starts, ends, bits)
