"""Turns trained weights into a dictionary: ranks the symbols, prunes them and puts them in order."""

import numpy as np
from numpy import float32

from ftcc_phrase.constants import NEGLIGIBLE
from ftcc_phrase.dictionary import (
    BASE_STEP,
    GRAM,
    HAS_VARIANTS,
    KIND_SHIFT,
    LEVEL_SHIFT,
    MOST_UNIT,
    SPARSE_WIDTH,
    START,
    SYMBOL_BITS,
    WORD,
    Dictionary,
)
from ftcc_phrase.features import Features
from ftcc_phrase.tokens import EMPHASIS_UNIT
from ftcc_phrase.training.constants import BITS_A_WEIGHT
from ftcc_phrase.training.rows import Rows
from ftcc_phrase.training.weights import Weights

DENSE_CELLS = 12_000_000
MOST_ENTRIES = 1_000_000


class Builder:
    """Makes dictionaries of any size from one set of weights."""

    def __init__(self, features: Features, seen: np.ndarray, weights: Weights, classes: int) -> None:
        self._features, self._classes, self._rows = features, classes, Rows(features, weights, classes)
        self._typical_scale = float(np.sqrt((seen * weights.factors).sum() / seen.sum()))

        # How often a new text will use each symbol. Words seen once stand in for its unknown ones, and their n-grams.
        is_rare = (features.kinds == WORD) & (seen == 1)
        links = np.repeat(is_rare, np.diff(features.links.bounds))
        in_rare_words = np.bincount(features.links.grams[: len(links)][links], minlength=len(seen)).astype(float32)
        self._uses = np.where(features.kinds == GRAM, in_rare_words + 0.1, np.maximum(seen - 0.6, 0.1))
        self._escapes = int(is_rare.sum()) + 1

        self._worth, self._peaks = self._rows.measured()
        self._worth *= self._uses * (weights.factors > 0)
        self._worth[0] = 0

    def _least_worth(self) -> float:
        """That of the last of the entries that carry all but a negligible share of the evidence."""
        ranked = np.sort(self._worth)[::-1][:MOST_ENTRIES]
        wanted = (1 - NEGLIGIBLE) * self._worth.sum(dtype=np.float64)
        return float(ranked[min(int(ranked.cumsum(dtype=np.float64).searchsorted(wanted)), len(ranked) - 1)])

    def _choose(self, entries: int | None) -> np.ndarray:
        """The start of a text, and the features that are worth most. A pair needs both its parts."""
        features, worth = self._features, self._worth
        from_the_top = (features.levels == level for level in range(features.reading.depth, 0, -1))
        if entries is None:
            # An unknown word is slower than a known one, so a word goes only with the rarest.
            chosen = worth >= self._least_worth()
            chosen |= (features.kinds == WORD) & (self._uses > 1)
            chosen &= worth > 0
            for is_pair in from_the_top:
                chosen[features.parts.compress(is_pair & chosen, axis=0)] = True
        else:
            worth = worth.copy()
            for is_pair in from_the_top:
                for part in features.parts[is_pair].T:
                    np.maximum.at(worth, part, worth[is_pair] * (1 + 1e-6))
            worth[0] = 0
            chosen = np.zeros(len(worth), bool)
            chosen[np.argsort(-worth, kind="stable")[:entries]] = True
            chosen &= worth > 0
        chosen[0] = True
        return np.flatnonzero(chosen)

    def _keys(self, chosen: np.ndarray) -> np.ndarray:
        """Of words that differ only in their accents, the commonest is stored under the key of the bare letters.

        That is where scoring looks for a word that it does not know as written. The bare word itself comes first.
        """
        features = self._features
        keys, bare = features.parts.take(chosen, axis=0).T
        keys = keys.astype(np.uint64)
        words = np.flatnonzero(features.kinds[chosen] == WORD)
        accented = words[bare[words] != keys[words]]
        if len(accented) and not features.reading.cased:
            free = accented[~np.isin(bare[accented], keys[words], kind="sort")]
            free = free[np.lexsort((keys[free], -self._uses[chosen[free]]))]
            commonest = free[np.unique(bare[free], return_index=True)[1]]
            keys[commonest] = bare[commonest]
            variants = accented[bare[accented] != keys[accented]]
            keys[words[np.isin(keys[words], bare[variants], kind="sort")]] |= HAS_VARIANTS
        return keys

    def _base_lengths(self, chosen: np.ndarray) -> np.ndarray:
        uses = np.concatenate([[self._escapes], self._uses[chosen]])
        return np.rint(np.log2(uses.sum() / uses) / BASE_STEP).clip(0, 255).astype(np.uint8)

    def _in_order(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features in the dictionary's order, and its keys and base lengths. Rising keys compress well."""
        features, base = self._features, self._base_lengths(chosen)
        kinds, keys = features.kinds[chosen], self._keys(chosen)
        rank = base[START:].astype(np.uint64) << 56 | kinds.astype(np.uint64) << 54
        rank[0] = 0
        place, levels = np.zeros(len(features.kinds), np.uint32), features.levels[chosen]
        below, first_place = np.flatnonzero(kinds == WORD), START
        for level in range(features.reading.depth):
            place[chosen[below[np.argsort(rank[below] | keys[below])]]] = first_place + np.arange(len(below))
            below, first_place = np.flatnonzero(levels == level + 1), 0
            first, second = place[features.parts.take(chosen[below], axis=0)].T
            keys[below] = first.astype(np.uint64) << SYMBOL_BITS | second | level << LEVEL_SHIFT
        order = np.argsort(np.bitwise_or(rank, keys, out=rank))
        keys |= kinds.astype(np.uint64) << KIND_SHIFT
        return chosen[order], np.concatenate([keys[:1], keys[order]]), np.concatenate([base[:1], base[START:][order]])

    def dictionary(self, entries: int | None, levels: int, opening: float, notes: bytes = b"") -> Dictionary:
        """With savings from -`levels` to `levels` for all but the strongest rows. `notes` say what training chose."""
        chosen, keys, base = self._in_order(self._choose(entries))
        strong = max(float(np.quantile(self._peaks[chosen], 0.999)), 1e-9)
        dense = len(keys) if self._classes <= 3 * SPARSE_WIDTH else min(len(keys), DENSE_CELLS // self._classes)
        rows = self._rows.rounded(chosen, dense, levels / strong)
        unit = min(BITS_A_WEIGHT * strong / levels / self._typical_scale / EMPHASIS_UNIT, MOST_UNIT)
        return Dictionary(keys, base, *rows, notes, float(float32(unit)), opening, self._features.reading)
