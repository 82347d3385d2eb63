"""Training texts with numbered classes, and the texts that are held out for calibration."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.plugin.hookspec import LabelMatrix

OPENING_BYTES = 20
FOLDS = 5
FEWEST_HELD_OUT = 200
MOST_HELD_OUT = 2000
MOST_HELD_OUT_CELLS = 2_000_000
LOWER_CASE = bytes(range(256)).lower()


def _plain(text: str) -> bytes:
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
    return text.encode("utf-8", "surrogatepass").translate(LOWER_CASE, b" \t\r\n")


def originals(texts: Sequence[str]) -> np.ndarray:
    """For each text, the first row that has it. Case, spacing and the Unicode form do not make a new text."""
    # Most texts differ in their opening, and need not be read further.
    openings = [_plain(text.lstrip()[: 5 * OPENING_BYTES])[:OPENING_BYTES] for text in texts]
    counts, first = Counter(openings), dict[bytes | int, int]()
    keys = (
        hash(_plain(text)) if counts[opening] > 1 else opening for text, opening in zip(texts, openings, strict=True)
    )
    return np.fromiter(map(first.setdefault, keys, range(len(texts))), np.int64, len(texts))


class Fold(NamedTuple):
    train: np.ndarray
    held: np.ndarray


@dataclass(frozen=True)
class Corpus:
    texts: Sequence[str]
    labels: LabelMatrix
    names: list[Any]
    """The label of each class, without the reference class of a multi-label corpus."""

    def with_texts(self, texts: Sequence[str]) -> "Corpus":
        """The same corpus, and the same folds, in another representation."""
        other = replace(self, texts=texts)
        vars(other)["folds"] = self.folds
        return other

    @cached_property
    def label_rows(self) -> np.ndarray:
        """The text that each entry of `labels.indices` belongs to."""
        return np.repeat(np.arange(len(self.texts)), np.diff(self.labels.indptr))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels.indices, minlength=len(self.names))

    def class_rows(self, rows: np.ndarray) -> list[np.ndarray]:
        """For each class, those of `rows` that have it, in file order."""
        wanted = np.isin(self.label_rows, rows)
        classes = self.labels.indices[wanted]
        ends = np.cumsum(np.bincount(classes, minlength=self.labels.classes))
        return np.split(self.label_rows[wanted][np.argsort(classes, kind="stable")], ends[:-1])

    def truth(self, rows: np.ndarray) -> np.ndarray:
        """Which classes each of `rows` has, as booleans: rows × named classes."""
        truth, place = np.zeros((len(rows), len(self.names)), bool), np.full(len(self.texts), -1)
        place[rows] = np.arange(len(rows))
        places = place[self.label_rows]
        truth[places[places >= 0], self.labels.indices[places >= 0]] = True
        return truth

    @cached_property
    def folds(self) -> list[Fold]:
        """Up to a fifth of each class, or several fifths of a small corpus. Copies of a text stay together.

        A class with one distinct text is never held out. If all are such, the one fold tests on its training texts.
        """
        original, rows = originals(self.texts), np.arange(len(self.texts))
        strata = np.full(len(rows), -1)
        rare_last = np.argsort(-self.counts[self.labels.indices], kind="stable")
        strata[self.label_rows[rare_last]] = self.labels.indices[rare_last]

        random = np.random.default_rng(0)
        distinct = random.permutation(rows[original == rows])
        distinct = distinct[np.argsort(strata[distinct], kind="stable")]
        distinct = distinct[np.bincount(strata[distinct] + 1)[strata[distinct] + 1] > 1]
        most = min(MOST_HELD_OUT, MOST_HELD_OUT_CELLS // self.labels.classes)
        if not len(distinct):
            return [Fold(rows, random.permutation(rows)[:most])]
        stride = max(FOLDS, len(distinct) // most)
        count = min(FOLDS, len(distinct), -(-min(most, FEWEST_HELD_OUT) * stride // len(distinct)))
        held = [np.sort(distinct[start::stride]) for start in range(count)]
        return [Fold(rows[~np.isin(original, part)], part) for part in held]

    @cached_property
    def held_rows(self) -> np.ndarray:
        return np.concatenate([fold.held for fold in self.folds])

    @property
    def has_held_out(self) -> bool:
        return len(self.folds[0].train) < len(self.texts)
