"""Texts as sparse TF-IDF vectors, and the graph of each text's nearest neighbours."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.data.words import UNSPACED, WORD, pattern
from ftcc_core.model.teaching import constants
from ftcc_core.native.kernels import kernel

BLOCK_ROWS = 256


class Sparse(NamedTuple):
    """Row `i` has `values[bounds[i]:bounds[i + 1]]`, in those `columns`."""

    bounds: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, height: int) -> Sparse:
        order = np.argsort(rows, kind="stable")
        bounds = np.r_[0, np.cumsum(np.bincount(rows, minlength=height))]
        return cls(bounds, columns[order].astype(np.int32), values[order].astype(np.float32))

    def times(self, dense: np.ndarray) -> np.ndarray:
        product = np.zeros((len(self.bounds) - 1, dense.shape[1]), np.float32)
        _add_product(self, np.ascontiguousarray(dense, np.float32), product)
        return product


@kernel(_nrt=False)
def _add_product(sparse: Sparse, dense: np.ndarray, product: np.ndarray) -> None:
    for row in range(len(product)):
        for at in range(sparse.bounds[row], sparse.bounds[row + 1]):
            value, added, total = sparse.values[at], dense[sparse.columns[at]], product[row]
            for c in range(len(total)):
                total[c] += value * added[c]


class Bags(NamedTuple):
    """A matrix of texts × terms with rows of unit length, and its transpose."""

    by_text: Sparse
    by_term: Sparse


def words_of(text: str) -> list[str]:
    return pattern(WORD).findall(unicodedata.normalize("NFKC", text[: constants.MOST_CHARACTERS]).casefold())


def tf_idf(texts: Sequence[str]) -> Bags:
    """The terms are the words that at least two texts have."""
    numbers: dict[str, int] = {}
    terms: list[int] = []
    lengths = []
    for text in texts:
        words = words_of(text)
        # In a script without spaces each character is a word, and says little alone.
        found = (
            words
            if text.isascii()
            else words + pattern(f"{UNSPACED}{{2}}").findall(text[: constants.MOST_CHARACTERS], overlapped=True)
        )
        terms += [numbers.setdefault(term, len(numbers)) for term in found]
        lengths.append(len(found))
    width = max(len(numbers), 1)
    cells, counts = np.unique(
        np.repeat(np.arange(len(texts)), lengths) * width + np.array(terms, np.int64), return_counts=True
    )
    frequencies = np.bincount(cells % width, minlength=width)
    kept = frequencies[cells % width] > 1
    rows, columns = np.divmod(cells[kept], width)
    values = (1 + np.log(counts[kept])) * (1 + np.log(len(texts) / frequencies[columns]))
    values /= np.sqrt(np.bincount(rows, values**2))[rows]
    used, columns = np.unique(columns, return_inverse=True)
    return Bags(Sparse.of(rows, columns, values, len(texts)), Sparse.of(columns, rows, values, len(used)))


@kernel(_nrt=False)
def _add_cosines(bags: Bags, first: int, cosines: np.ndarray) -> None:
    texts, terms = bags
    for row in range(len(cosines)):
        for at in range(texts.bounds[first + row], texts.bounds[first + row + 1]):
            start, end = terms.bounds[texts.columns[at]], terms.bounds[texts.columns[at] + 1]
            for posting in range(start, end if end - start <= constants.MOST_POSTINGS else start):
                cosines[row, terms.columns[posting]] += texts.values[at] * terms.values[posting]


@kernel(_nrt=False)
def _keep_nearest(cosines: np.ndarray, first: int, nearest: np.ndarray, best: np.ndarray) -> None:
    """Insertion into a short sorted list. Ties go to the earlier text."""
    for row in range(len(cosines)):
        text, last = first + row, best.shape[1] - 1
        for other in range(cosines.shape[1]):
            if cosines[row, other] > best[text, last] and other != text:
                at = last
                while at and cosines[row, other] > best[text, at - 1]:
                    best[text, at], nearest[text, at] = best[text, at - 1], nearest[text, at - 1]
                    at -= 1
                best[text, at], nearest[text, at] = cosines[row, other], other


def _graph(cosines: Callable[[int, int], np.ndarray], count: int) -> Sparse:
    """Symmetric, and weighted by cosine. Two texts that list each other have two edges."""
    nearest, best = (
        np.zeros((count, constants.NEIGHBOURS), np.int64),
        np.zeros((count, constants.NEIGHBOURS), np.float32),
    )
    for first in range(0, count, BLOCK_ROWS):
        _keep_nearest(cosines(first, min(first + BLOCK_ROWS, count)), first, nearest, best)
    texts, others, weights = np.nonzero(best)[0], nearest[best > 0], best[best > 0]
    return Sparse.of(np.r_[texts, others], np.r_[others, texts], np.r_[weights, weights], count)


def graph_of_words(bags: Bags) -> Sparse:
    count = len(bags.by_text.bounds) - 1

    def cosines(first: int, end: int) -> np.ndarray:
        block = np.zeros((end - first, count), np.float32)
        _add_cosines(bags, first, block)
        return block

    return _graph(cosines, count)


def directions(vectors: np.ndarray) -> np.ndarray:
    """Centred unit vectors, rounded to 11 bits: their products are exact in float32, however BLAS splits the work."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    centred /= np.maximum(np.sqrt((centred**2).sum(axis=1, keepdims=True)), 1e-9)
    return (np.rint(centred * 2048) / 2048).astype(np.float32)


def graph_of_vectors(vectors: np.ndarray) -> Sparse:
    return _graph(lambda first, end: vectors[first:end] @ vectors.T, len(vectors))
