"""Chooses how to read the training texts, from the openings of a sample of them."""

from collections.abc import Sequence

import numpy as np

from ftcc_core import LabelMatrix
from ftcc_phrase import characters, constants
from ftcc_phrase.characters import CAPITAL, NOT_ASCII
from ftcc_phrase.reading import MOST_SAMPLING, Reading

_IS_LETTER = np.isin(np.arange(256), [*range(ord("a"), ord("z") + 1), *range(NOT_ASCII, 256)])


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


def _is_telling(cues: np.ndarray, owners: np.ndarray, classes: np.ndarray) -> bool:
    """Whether cues, each in one of the texts `owners`, predict those texts' classes well when each is left out."""
    cues, sizes, own = np.unique(cues, return_inverse=True)[1], np.bincount(classes), classes[owners]
    _, cells, together = np.unique(cues * len(sizes) + own, return_inverse=True, return_counts=True)
    prior, others = sizes[own] / len(classes), np.bincount(cues)[cues] - 1
    # Smoothed towards the prior, as if by a text of each class.
    saved = np.log2((together[cells] - 1 + len(sizes) * prior) / (others + len(sizes)) / prior)
    return float(np.bincount(cues, saved).clip(0).sum()) > constants.TELLING_SHARE * len(classes) * _entropy(sizes)


def _case_is_telling(capitals: np.ndarray, letters: np.ndarray, bounds: np.ndarray, classes: np.ndarray) -> bool:
    """The cue is a text's share of capitals, roughly, and whether it starts with one."""
    capitals_in, letters_in = (np.add.reduceat(marks, bounds, dtype=np.int32) for marks in (capitals, letters))
    shares = np.ceil(6 * np.sqrt(capitals_in / np.maximum(letters_in, 1)))
    return _is_telling(2 * shares + capitals[bounds], np.arange(len(classes)), classes)


def _digits_are_telling(folded: np.ndarray, bounds: np.ndarray, classes: np.ndarray) -> bool:
    """The cues are the first two digits of each number that has more, and else its first."""
    digits = np.append(np.uint8(0), folded) - np.uint8(ord("0"))
    starts = np.flatnonzero((digits[:-2] > 9) & (digits[1:-1] <= 9) & (folded[1:] != 0))
    has_third = digits.take(starts + 3, mode="clip") <= 9
    cues = digits[starts + 1] + 10 * np.where(has_third, np.minimum(digits[starts + 2], 10), 10)
    owners, cues = np.divmod(np.unique((bounds.searchsorted(starts, "right") - 1) * 256 + cues), 256)
    return _is_telling(cues, owners, classes)


def choose_reading(texts: Sequence[str], groups: np.ndarray, labels: LabelMatrix, rows: np.ndarray) -> Reading:
    """From these `rows` alone, one of each group."""
    rows = rows[np.unique(groups[rows], return_index=True)[1]]
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), constants.SAMPLE_TEXTS)).astype(np.intp)]
    sample = [texts[row] for row in rows.tolist()]
    openings = [text[: constants.SAMPLE_CHARACTERS] + " " for text in sample]
    # Each text's first label. One that has none is in the last class.
    firsts = np.where(np.diff(labels.indptr)[rows], labels.indptr[rows], len(labels.indices))
    classes = np.append(labels.indices, labels.classes - 1)[firsts].astype(np.int64)

    entries = characters.entries_of("".join(openings), characters.NEWEST_TABLE).view(np.uint8)
    folded, capitals = entries[:, 0].copy(), entries[:, 8] & CAPITAL
    counts, bounds = np.bincount(folded, minlength=256), np.cumsum([0, *map(len, openings[:-1])])
    letters, unspaced = counts[_IS_LETTER], counts[ord("A") : ord("Z") + 1].sum()
    cased, leading = (
        _case_is_telling(capitals, _IS_LETTER.take(folded), bounds, classes),
        _digits_are_telling(folded, bounds, classes),
    )
    if unspaced > letters.sum():
        return Reading(depth=constants.UNSPACED_DEPTH, cased=cased, leading_digits=leading)
    bits = max(_entropy(letters), 2)
    grams = {round(wanted / bits) for wanted in constants.GRAM_BITS}
    has_few_words = np.count_nonzero((folded[:-1] != 0) & (folded[1:] == 0)) <= constants.FEW_WORDS * len(sample)
    length = sum(map(len, sample)) / len(sample)
    are_names = has_few_words and length < constants.SAMPLE_CHARACTERS
    sampling = int(np.clip(np.log2(length / constants.SEQUENCE_SAMPLE + 1e-9), 0, MOST_SAMPLING)) * has_few_words
    return Reading(
        grams=tuple(sorted(grams | {1, 2} if are_names else grams)),
        sampling=int(sampling),
        cased=cased,
        leading_digits=leading,
        word_lengths=bool(are_names),
    )
