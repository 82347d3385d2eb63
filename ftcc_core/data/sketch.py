"""A sketch of the training texts that recognises their file, but no single text.

Each text adds +1 or -1 to one of a few counters, of which only the signs are kept: a count sketch, cut to a bit each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.data.shingles import hash_texts, scrambled

COUNTERS = 1024


def _votes(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct key's counter, and its +1 or -1."""
    keys = np.sort(keys)
    mixed = scrambled(keys[np.r_[True, keys[1:] != keys[:-1]]], 1).astype(np.int64)
    return mixed % COUNTERS, np.where(mixed < 0, -1, 1)


class Sketch(NamedTuple):
    signs: str
    """In hexadecimal."""
    agreement: float
    """The mean product of a training text's vote and its counter's sign. For other texts it is 0."""

    @classmethod
    def of(cls, keys: np.ndarray) -> Sketch:
        counters, votes = _votes(keys)
        is_positive = np.bincount(counters, votes, COUNTERS) > 0
        agreement = (votes * np.where(is_positive, 1, -1)[counters]).mean()
        return cls(np.packbits(is_positive).tobytes().hex(), round(max(float(agreement), 1e-4), 4))

    @classmethod
    def from_state(cls, signs: str, agreement: float) -> Sketch:
        if len(bytes.fromhex(signs)) * 8 != COUNTERS or not 0 < agreement <= 1:
            raise ValueError("its sketch of the training texts is out of range")
        return cls(signs, agreement)

    def share_seen(self, texts: Sequence[str]) -> float:
        """The share of the distinct texts that were trained on, less three standard errors."""
        counters, votes = _votes(hash_texts(texts).templates)
        signs = 2.0 * np.unpackbits(np.frombuffer(bytes.fromhex(self.signs), np.uint8)) - 1
        return float(np.clip(((votes * signs[counters]).mean() - 3 / len(votes) ** 0.5) / self.agreement, 0, 1))
