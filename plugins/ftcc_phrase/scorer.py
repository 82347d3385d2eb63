"""A dictionary, opened for scoring."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ftcc_core import Phrases
from ftcc_phrase import characters
from ftcc_phrase.dictionary import GRAM, START, SYMBOL_BITS, WORD, Dictionary
from ftcc_phrase.index import build_index
from ftcc_phrase.machine import WHOLE_LANES, strings
from ftcc_phrase.scoring import FIRST_FACTOR, SECOND_FACTOR, parse_text, size_texts


class Parse(NamedTuple):
    """A text's symbols: `START`, one for each token, then the unknown words' n-grams."""

    symbols: np.ndarray
    positions: np.ndarray
    bounds: np.ndarray
    """The text of position `p`, with the space after it, runs from `bounds[p]` to `bounds[p + 1]`."""
    bits: np.ndarray


class Scorer:
    """It never changes, so threads may share it."""

    def __init__(self, dictionary: Dictionary) -> None:
        symbols, self._classes = len(dictionary.keys), dictionary.classes
        entries = np.arange(symbols, dtype=np.uint32) | dictionary.base.astype(np.uint32) << SYMBOL_BITS
        words, grams = dictionary.of_kind(WORD)[START + 1 :], dictionary.of_kind(GRAM)
        pairs, first, second = dictionary.pairs
        self._fields = [  # In the order of the places in `scoring`.
            *build_index(dictionary.keys[words], entries[words]),
            *build_index(entries[first] * FIRST_FACTOR + entries[second] * SECOND_FACTOR, entries[pairs]),
            *build_index(dictionary.keys[grams], entries[grams]),
            characters.table(),
            np.pad(dictionary.emphasis, (0, WHOLE_LANES), "edge"),
            np.concatenate([dictionary.dense.ravel(), np.zeros(WHOLE_LANES, np.int8)]),
            dictionary.sparse_classes.astype(np.uint32) << 8 | dictionary.sparse_savings.view(np.uint8),
            np.array([dictionary.unit, dictionary.slack]),
            *(self._classes, symbols, len(dictionary.dense), *entries[: START + 1]),
        ]
        numbers = [field.ctypes.data if isinstance(field, np.ndarray) else int(field) for field in self._fields]
        self._tables = np.array(numbers, np.int64)

    def sizes(self, texts: Sequence[str]) -> np.ndarray:
        """Bits, texts × classes: the symbols' lengths, and an estimate for spelling out the unknown words."""
        held = strings(texts)
        bits = np.empty((len(held), self._classes))
        size_texts(id(held), self._tables, bits)
        return bits

    def parse(self, text: str, sized: bool) -> Parse:
        held = strings([text])
        entries, bits = parse_text(id(held), self._tables, sized)
        symbols, positions, places = entries.T
        return Parse(symbols, positions, np.append(places[: positions.max() + 1], len(text)), bits)

    def phrases(self, text: str) -> Phrases:
        """A part for each token. The first part is empty: what the classes' priors add to any text."""
        parse = self.parse(text, sized=True)
        starts, bits = parse.bounds[:-1], np.zeros((len(parse.bounds) - 1, self._classes))
        np.add.at(bits, parse.positions, parse.bits)
        ends = starts + [len(text[start:end].rstrip()) or 1 for start, end in pairwise(parse.bounds.tolist())]
        ends[0] = 0
        return Phrases(starts, ends, bits)
