"""Counts the runs of words that several texts share. No run crosses punctuation or a line end."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from ftcc_core.data.words import LETTER, UNSPACED, pattern

_WORD = rf"{LETTER}+(?:['’&./@-]{LETTER}+)*|{UNSPACED}\p{{M}}*"
_INITIAL = r"\p{Lu}\.(?= \p{Lu})"
_TOKEN = rf"{_INITIAL}|{_WORD}|\S|\n|(?<={UNSPACED}) (?={UNSPACED})"


def distinct(values: np.ndarray) -> np.ndarray:
    """Like `np.unique`, whose hash table is several times slower than a sort on this many values."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]


@dataclass(frozen=True)
class Tokens:
    """All texts end to end. Each array has an item for each token; `spelt` and `words` point into the two lists."""

    spellings: list[str]
    vocabulary: list[str]
    spelt: np.ndarray
    words: np.ndarray
    """A number for each word whatever its case, and -1 for punctuation and the end of a text."""
    rows: np.ndarray
    unspaced: np.ndarray
    capital: np.ndarray
    """Whether it is capitalised though it follows a word, as in a name."""
    after_number: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        numbers: dict[str, int] = defaultdict(count().__next__)
        found, ends = array("i"), [0]
        for text in texts:
            found.extend(map(numbers.__getitem__, pattern(_TOKEN).findall(text + "\n")))
            ends.append(len(found))
        spelt = np.array(found)
        folded: dict[str, int] = defaultdict(count().__next__)
        words = np.array([folded[token.casefold()] if pattern(_WORD).match(token) else -1 for token in numbers])[spelt]

        def marked(source: str) -> np.ndarray:
            return np.array([bool(pattern(source).match(token)) for token in numbers])[spelt]

        return cls(
            list(numbers),
            list(folded),
            spelt,
            words,
            rows=np.repeat(np.arange(len(ends) - 1, dtype=np.int32), np.diff(ends)),
            unspaced=marked(UNSPACED),
            capital=marked(r"\p{Lu}\w") & np.roll(words >= 0, 1),
            after_number=np.roll(marked(r"\d"), 1),
        )

    def spelling(self, place: int, length: int) -> tuple[str, ...]:
        return tuple(self.spellings[number] for number in self.spelt[place : place + length])


@dataclass(frozen=True)
class Grams:
    """The runs of one length that stand in two texts or more."""

    length: int
    places: np.ndarray
    ids: np.ndarray
    """Where each use of a run starts, and which run it is, sorted by run. The rest have an item for each run."""
    first: np.ndarray
    uses: np.ndarray
    texts: np.ndarray
    head: np.ndarray
    tail: np.ndarray
    """The run without its last word, and without its first, as numbers among the runs one word shorter."""

    def share(self, marked: np.ndarray) -> np.ndarray:
        """The share of each run's uses that are marked."""
        return np.bincount(self.ids, marked, len(self.uses)) / self.uses

    def places_of(self, gram: int) -> np.ndarray:
        return self.places[slice(*np.searchsorted(self.ids, [gram, gram + 1]))]


def repeated_grams(tokens: Tokens, longest: int) -> list[Grams]:
    """Grows runs a word at a time: a run can repeat only where its head and tail both do."""
    levels = []
    run_at = tokens.words
    places = np.flatnonzero(run_at >= 0)
    keys = run_at[places]
    for length in range(1, longest + 1):
        order = np.argsort(keys, kind="stable")
        places, new_run = places[order], np.diff(keys[order], prepend=-1) > 0
        ids = np.cumsum(new_run) - 1
        texts = np.bincount(ids[new_run | (np.diff(tokens.rows[places], prepend=-1) != 0)])
        first, repeats = places[new_run][texts > 1], (texts > 1)[ids]
        places, ids = places[repeats], np.cumsum(new_run[repeats]) - 1
        head, tail = run_at[first], run_at[first + 1]
        levels.append(Grams(length, places, ids, first, np.bincount(ids), texts[texts > 1], head, tail))

        run_at = np.full(len(tokens.words), -1)
        run_at[places] = ids
        places = np.flatnonzero((run_at[:-1] >= 0) & (run_at[1:] >= 0))
        keys = run_at[places] * len(first) + run_at[places + 1]
    return levels
