"""Turns trained weights into a dictionary: folds, ranks, prunes and rounds them."""

from collections.abc import Sequence

import numpy as np
from numpy import float32, uint64

from ftcc_core import kernel, step
from ftcc_phrase.dictionary import (
    BASE_STEP,
    GRAM,
    KIND_SHIFT,
    MOST_UNIT,
    PAIR,
    SPARSE_WIDTH,
    START,
    SYMBOL_BITS,
    WORD,
    Dictionary,
)
from ftcc_phrase.features import Bags, Features
from ftcc_phrase.machine import FLOAT_LANES
from ftcc_phrase.tokens import EMPHASIS_UNIT, MOST_GRAMS, ONE
from ftcc_phrase.training.scales import trust
from ftcc_phrase.weights import Weights, add_up

DENSE_CELLS = 12_000_000
# Without a budget, pairs and n-grams go as long as they carry no more than this share of the evidence together.
NEGLIGIBLE = 0.0003
MOST_ENTRIES = 1_000_000
BITS_A_WEIGHT = 0.5


@step
def _fold(feature: uint64, word: uint64, bags: Bags, weights: Weights, room: tuple) -> None:
    """A word's row takes in its n-grams', and a pair's its `word`'s, so that a token costs one row."""
    features, amounts, row, boosts = room
    features[0], features[1], count = word, feature, ONE + uint64(feature != word)
    for link in range(uint64(bags.gram_bounds[word]), uint64(bags.gram_bounds[word + ONE])):
        features[count] = bags.grams[link]
        count += ONE
    for at in range(count):
        amounts[at] = boosts[features[at]]
    add_up(features, amounts, count, weights, row)


@kernel(_nrt=False)
def _measure(bags: Bags, weights: Weights, room: tuple, energies: np.ndarray, peaks: np.ndarray) -> None:
    row = room[2]
    for feature in range(len(peaks)):
        _fold(uint64(feature), uint64(feature), bags, weights, room)
        energy = other_energy = peak = other_peak = float32(0)  # Two of each in turn, so neither waits.
        for c in range(weights.stride):
            energy, other_energy = other_energy, energy + row[c] * row[c]
            peak, other_peak = other_peak, max(peak, abs(row[c]))
        energies[feature], peaks[feature] = energy + other_energy, max(peak, other_peak)


@step
def _rounded(weight: float32, factor: float32) -> float32:
    return min(max(np.rint(weight * factor), float32(-127)), float32(127))


@step
def _round_all(row: np.ndarray, factor: float32, savings: np.ndarray) -> None:
    for c in range(len(savings)):
        savings[c] = np.int32(_rounded(row[c], factor))


@step
def _keep_largest(row: np.ndarray, factor: float32, classes: np.ndarray, savings: np.ndarray) -> None:
    """Fills a sparse row with the classes whose savings are farthest from 0, by an insertion sort."""
    least = float32(0.5) / factor
    for c in range(len(row)):
        if abs(row[c]) > least:
            slot, saving = SPARSE_WIDTH - 1, _rounded(row[c], factor)
            while slot and abs(savings[slot - 1]) < abs(saving):
                classes[slot], savings[slot] = classes[slot - 1], savings[slot - 1]
                slot -= 1
            classes[slot], savings[slot] = c, saving
            least = (abs(savings[SPARSE_WIDTH - 1]) + float32(0.5)) / factor


@kernel(_nrt=False)
def _round_rows(
    chosen: np.ndarray, words: np.ndarray, bags: Bags, weights: Weights, room: tuple, factor: float32, rows: tuple
) -> None:
    """Fills the rows from `START` on."""
    (dense, classes, savings), row = rows, room[2]
    for symbol in range(START, START + len(chosen)):
        _fold(uint64(chosen[symbol - START]), uint64(words[symbol - START]), bags, weights, room)
        if symbol < len(dense):
            _round_all(row, factor, dense[symbol])
        else:
            _keep_largest(row[: dense.shape[1]], factor, classes[symbol - len(dense)], savings[symbol - len(dense)])


class Builder:
    """Makes dictionaries of any size from one set of weights."""

    def __init__(
        self, features: Features, seen: np.ndarray, scales: np.ndarray, weights: Weights, classes: int
    ) -> None:
        self._features, self._weights, self._classes = features, weights, classes
        self._room = (
            np.empty(MOST_GRAMS + 2, np.uint32),
            np.empty(MOST_GRAMS + 2, float32),
            np.empty(weights.stride + FLOAT_LANES, float32),
            1 / trust(seen),
        )
        energies, self._peaks = np.empty_like(scales), np.empty_like(scales)
        _measure(features.bags, weights, self._room, energies, self._peaks)
        self._typical_scale = float(np.sqrt((seen * scales**2).sum() / seen.sum()))

        # How often a new text will use each symbol. Words seen once stand in for its unknown ones, and their n-grams.
        is_rare = (features.kinds == WORD) & (seen == 1)
        links = np.repeat(is_rare, np.diff(features.bags.gram_bounds))
        in_rare_words = np.bincount(features.bags.grams[: len(links)][links], minlength=len(seen)).astype(float32)
        self._uses = np.where(features.kinds == GRAM, in_rare_words + 0.1, np.maximum(seen - 0.6, 0.1))
        self._escapes = int(is_rare.sum()) + 1

        self._worth = self._uses * features.bursts**2 * energies * ((scales > 0) & ~features.is_secret)
        self._worth[0] = 0
        self._candidates = int(np.count_nonzero(self._worth))
        self._ranked = np.sort(self._worth)[::-1]

    @property
    def _natural_entries(self) -> int:
        """How many entries carry all but a negligible share of the evidence."""
        totals = np.cumsum(self._ranked, dtype=np.float64)
        return min(int(np.searchsorted(totals, (1 - NEGLIGIBLE) * totals[-1])) + 1, self._candidates, MOST_ENTRIES)

    def _choose(self, entries: int | None) -> np.ndarray:
        """The start of a text, and the features that are worth most. A pair needs both its words."""
        kinds, pair_words, worth = self._features.kinds, self._features.pair_words, self._worth
        if entries is None:
            # An unknown word is slower than a known one, so a word goes only with the rarest.
            chosen = worth >= self._ranked[max(self._natural_entries - 1, 0)]
            chosen |= (kinds == WORD) & (self._uses > 1)
            chosen &= worth > 0
            chosen[pair_words.compress(chosen, axis=0)] = True
        else:
            worth, pairs = worth.copy(), np.flatnonzero(kinds == PAIR)
            for words in pair_words[pairs].T:
                np.maximum.at(worth, words, worth[pairs] * (1 + 1e-6))
            worth[0] = 0
            chosen = np.zeros(len(worth), bool)
            chosen[np.argsort(-worth, kind="stable")[:entries]] = True
            chosen &= worth > 0
        chosen[0] = True
        return np.flatnonzero(chosen)

    def _in_order(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features in the dictionary's order, and its keys and base lengths. Rising keys compress well."""
        features, uses = self._features, np.concatenate([[self._escapes], self._uses[chosen]])
        base = np.rint(np.log2(uses.sum() / uses) / BASE_STEP).clip(0, 255).astype(np.uint8)
        kinds, keys = features.kinds[chosen], features.keys[chosen].astype(np.uint64)
        rank = base[START:].astype(np.uint64) << 56 | kinds.astype(np.uint64) << 54
        rank[0] = 0
        words, pairs = np.flatnonzero(kinds == WORD), np.flatnonzero(kinds == PAIR)
        place = np.zeros(len(features.kinds), np.uint64)
        place[chosen[words[np.argsort(rank[words] | keys[words])]]] = np.arange(START, START + len(words))
        first, second = place[features.pair_words[chosen[pairs]]].T
        keys[pairs] = first << SYMBOL_BITS | second
        order = np.argsort(rank | keys)
        keys |= kinds.astype(np.uint64) << KIND_SHIFT
        return chosen[order], np.concatenate([keys[:1], keys[order]]), np.concatenate([base[:1], base[START:][order]])

    def _spellings(self, chosen: np.ndarray, texts: Sequence[str]) -> bytes:
        places = self._features.places[chosen[self._features.kinds[chosen] == WORD]]
        words = [
            (texts[text][start:end].split() or [""])[0] if end else ""  # A token takes in the spaces after it.
            for text, start, end in zip(*places.T.tolist(), strict=True)
        ]
        return "\n".join(["", *words]).lower().encode("utf-8", "surrogatepass")

    def dictionary(self, entries: int | None, levels: int, opening: float, texts: Sequence[str] | None) -> Dictionary:
        """With savings from -`levels` to `levels` for all but the strongest rows, and words spelled from `texts`."""
        chosen, keys, base = self._in_order(self._choose(entries))
        strong = max(float(np.quantile(self._peaks[chosen], 0.999)), 1e-9)
        dense = len(keys) if self._classes <= 3 * SPARSE_WIDTH else min(len(keys), DENSE_CELLS // self._classes)
        shape = len(keys) - dense, SPARSE_WIDTH
        rows = np.zeros((dense, self._classes), np.int8), np.zeros(shape, np.uint16), np.zeros(shape, np.int8)
        words = np.where(self._features.kinds[chosen] == PAIR, self._features.pair_words[chosen, 1], chosen)
        _round_rows(chosen, words, self._features.bags, self._weights, self._room, float32(levels / strong), rows)
        unit = min(BITS_A_WEIGHT * strong / levels / self._typical_scale / EMPHASIS_UNIT, MOST_UNIT)
        spellings = b"" if texts is None else self._spellings(chosen, texts)
        return Dictionary(keys, base, *rows, spellings, float(float32(unit)), opening)
