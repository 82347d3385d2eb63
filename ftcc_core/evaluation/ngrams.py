"""Counts the word n-grams that several groups of texts share. No n-gram crosses punctuation or a line end."""

from dataclasses import dataclass

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.evaluation.tokens import Tokens
from ftcc_core.native.kernels import kernel


@dataclass(frozen=True)
class Grams:
    """The n-grams of one length that stand in several groups."""

    length: int
    places: np.ndarray
    starts: np.ndarray
    """N-gram `g` starts at the tokens `places[starts[g]:starts[g + 1]]`. The rest have an item for each n-gram."""
    first: np.ndarray
    uses: np.ndarray
    groups: np.ndarray
    head: np.ndarray
    tail: np.ndarray
    """The n-gram without its last word, and without its first, as numbers among those one word shorter."""

    def share(self, marked: np.ndarray) -> np.ndarray:
        """The share of each n-gram's uses that are marked."""
        return np.add.reduceat(marked, self.starts[:-1], dtype=np.int32) / self.uses

    def places_of(self, gram: int) -> np.ndarray:
        return self.places[self.starts[gram] : self.starts[gram + 1]]


@kernel(_nrt=False)
def _extend(shorter: tuple, following: tuple, fewest: int, scratch: np.ndarray, out: tuple) -> int:
    """Splits each n-gram's places by the next word, in a counting sort. Keeps the parts that `fewest` groups have."""
    (places, starts), (last_words, rows, groups), (new_places, table) = shorter, following, out
    uses, holders, last_holder, met = scratch[0], scratch[1], scratch[2], scratch[3]
    found = filled = 0
    for gram in range(len(starts) - 1):
        distinct = 0
        for place in places[starts[gram] : starts[gram + 1]]:
            word, group = last_words[place], groups[rows[place]]
            if word >= 0:
                if uses[word] == 0:
                    met[distinct], holders[word], last_holder[word] = word, 0, -1
                    distinct += 1
                uses[word] += 1
                holders[word] += last_holder[word] != group
                last_holder[word] = group
        for word in met[:distinct]:
            if holders[word] >= fewest:
                table[found, 0], table[found, 1], table[found, 2] = filled, holders[word], gram
                last_holder[word] = filled  # From here on, where its next place goes.
                found, filled = found + 1, filled + uses[word]
            uses[word] = 0
        for place in places[starts[gram] : starts[gram + 1]]:
            word = last_words[place]
            if word >= 0 and holders[word] >= fewest:
                new_places[last_holder[word]] = place
                last_holder[word] += 1
    table[found, 0] = filled
    return found


@kernel(_nrt=False)
def _count_by_class(grams: tuple, owners: tuple, labels: tuple, scratch: np.ndarray, out: np.ndarray) -> int:
    (places, starts, wanted), (rows, groups), (indptr, indices) = grams, owners, labels
    entry, last_holder, filled = scratch[0], scratch[1], 0
    for gram in wanted:
        first_entry = filled
        for place in places[starts[gram] : starts[gram + 1]]:
            row = rows[place]
            for label in indices[indptr[row] : indptr[row + 1]]:
                if entry[label] < first_entry:
                    entry[label], last_holder[label] = filled, -1
                    out[filled, 0], out[filled, 1] = gram, label
                    filled += 1
                out[entry[label], 2] += 1
                out[entry[label], 3] += last_holder[label] != groups[row]
                last_holder[label] = groups[row]
    return filled


class GramCounter:
    def __init__(self, corpus: Corpus) -> None:
        # With each group's texts side by side, counting groups is counting changes of group.
        order = np.argsort(corpus.groups, kind="stable")
        self.corpus, self.tokens = corpus, Tokens.of(corpus.texts[row] for row in order.tolist())
        self.lengths = self.tokens.lengths[np.argsort(order)]
        self.owners = np.repeat(order.astype(np.int32), self.tokens.lengths), corpus.groups

    def repeated(self, longest: int, fewest: int) -> list[Grams]:
        """The n-grams of each length, grown a word at a time as in Apriori."""
        words, levels = self.tokens.words, []
        places, starts = np.arange(len(words), dtype=np.int32), np.array([0, len(words)], np.int32)
        gram_at, scratch = np.zeros(len(words) + 1, np.int32), np.zeros((4, len(self.tokens.vocabulary)), np.int32)
        for length in range(1, longest + 1):
            longer, table = np.empty_like(places), np.empty((len(places) // 2 + 1, 3), np.int32)
            found = _extend((places, starts), (words[length - 1 :], *self.owners), fewest, scratch, (longer, table))
            starts, (groups, head) = table[: found + 1, 0].copy(), table[:found, 1:].T.copy()
            places, uses = longer[: starts[-1]], np.diff(starts)
            first = places[starts[:-1]]
            levels.append(Grams(length, places, starts, first, uses, groups, head, gram_at[first + 1]))
            gram_at[places] = np.repeat(np.arange(found, dtype=np.int32), uses)
        return levels

    def by_class(self, grams: Grams, wanted: np.ndarray) -> np.ndarray:
        """A column for each wanted n-gram and class that meet: the n-gram, the class, its uses and its groups."""
        indptr, indices, classes, _ = self.corpus.labels
        room = np.minimum(grams.uses[wanted] * np.diff(indptr).max(), classes).sum()
        out, scratch = np.zeros((room, 4), np.int32), np.full((2, classes), -1)
        chosen = grams.places, grams.starts, np.flatnonzero(wanted)
        return out[: _count_by_class(chosen, self.owners, (indptr, indices), scratch, out)].T
