"""All the texts that a student may learn from, in one numbering."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.groups import Grouping, connected, first_rows, group_texts
from ftcc_core.data.names import name_in_words
from ftcc_core.data.shingles import hash_texts, scrambled
from ftcc_core.plugin.hookspec import LabelMatrix

# Of more unlabelled texts a sample is used, since the search for neighbours compares all pairs.
MOST_UNLABELLED, MOST_CELLS = 50_000, 20_000_000


class Guesses(NamedTuple):
    rows: np.ndarray
    truth: np.ndarray
    """Rows × classes, as booleans."""
    weights: np.ndarray
    """A labelled text weighs 1."""


def new_rows(unlabelled: Sequence[str], labelled: Sequence[str]) -> np.ndarray:
    """Each text once, without the blank and the labelled ones, shuffled in a way that the rows' order cannot change."""
    hashes, firsts = np.unique(hash_texts(unlabelled).exact, return_index=True)
    is_new = ~np.isin(hashes, hash_texts([*labelled, ""]).exact)
    return firsts[is_new][np.argsort(scrambled(hashes[is_new]))]


def sample_size(classes: int) -> int:
    return min(MOST_UNLABELLED, MOST_CELLS // classes)


@dataclass(frozen=True)
class Pool:
    """The labelled texts, then the class names that have words, then the unlabelled texts, then single words."""

    corpus: Corpus
    texts: list[str]
    named: np.ndarray
    """The class of each name."""
    unlabelled: range
    grouping: Grouping
    """Across all of them, so that a ticket and its unlabelled reply count as one source of a secret."""

    @classmethod
    def of(cls, corpus: Corpus, unlabelled: Sequence[str], words: Sequence[str]) -> Pool:
        names = [name_in_words(str(name)) for name in corpus.names]
        _, spelling, uses = np.unique(names, return_inverse=True, return_counts=True)
        named = np.flatnonzero((uses[spelling] == 1) & (np.array(names) != ""))
        known = [*corpus.texts, *(names[c] for c in named)]
        new = [unlabelled[row] for row in new_rows(unlabelled, corpus.texts)[: sample_size(len(names))].tolist()]
        texts = [*known, *new, *words]
        grouping = group_texts(texts)
        groups = connected(grouping.groups, np.column_stack([np.arange(len(corpus.texts)), corpus.groups]))
        return cls(corpus, texts, named, range(len(known), len(known) + len(new)), grouping._replace(groups=groups))

    def _given(self, labelled: np.ndarray) -> list[Guesses]:
        corpus, named = self.corpus, self.named
        weights = np.ones(len(labelled)) if corpus.weights is None else corpus.weights[labelled]
        name_rows, name_truth = (
            len(corpus.texts) + np.arange(len(named)),
            named[:, None] == np.arange(len(corpus.names)),
        )
        return [Guesses(labelled, corpus.truth(labelled), weights), Guesses(name_rows, name_truth, np.ones(len(named)))]

    def known_classes(self, labelled: np.ndarray) -> np.ndarray:
        """For all but the single words, rows × classes: 1 where a name, or one of `labelled`, has the class."""
        known = np.zeros((self.unlabelled.stop, len(self.corpus.names)), np.float32)
        for rows, truth, _ in self._given(labelled):
            known[rows] = truth
        return known

    def taught_corpus(self, labelled: np.ndarray, guesses: list[Guesses]) -> Corpus:
        """Those of the `labelled` texts, the names, and the guesses."""
        corpus = self.corpus
        rows, truth, weights = map(np.concatenate, zip(*self._given(labelled), *guesses, strict=True))
        indptr, indices = np.r_[0, np.cumsum(truth.sum(axis=1))], np.nonzero(truth)[1].astype(np.int32)
        copies, templates, groups, keys = (column[rows] for column in self.grouping)
        taught = Corpus(
            tuple(map(self.texts.__getitem__, rows.tolist())),
            LabelMatrix(indptr, indices, corpus.labels.classes, corpus.labels.multi_label),
            corpus.names,
            Grouping(first_rows(copies), first_rows(templates), first_rows(groups), keys),
            weights,
        )
        # Only real labels can show that a template's numbers are codes, and not secrets.
        sources, is_own = groups.copy(), (corpus.sources != corpus.groups)[labelled]
        sources[: len(labelled)][is_own] = len(self.texts) + corpus.sources[labelled][is_own]
        vars(taught)["sources"] = first_rows(sources)
        return taught
