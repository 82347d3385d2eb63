"""The linear classifier on an encoder's vectors, which is all that a model holds of `embed`."""

import struct
from typing import NamedTuple

import numpy as np

# Classes, dimensions, whether a text may have several classes, and the value of a weight of 1.
HEADER = struct.Struct("<II?f")
VECTOR_BITS = 12


def on_grid(values: np.ndarray, bits: int) -> np.ndarray:
    """Rounded to multiples of 2^-bits. Sums of products of such numbers are exact in float64, so a matrix product
    depends neither on the batch nor on how BLAS splits it among threads."""
    return np.rint(values * np.float64(2**bits)) / 2**bits


def directions(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Unit vectors from `centre`. Texts of one domain lie in a narrow cone, which this spreads out."""
    centred = vectors[:, : len(centre)].astype(np.float64) - centre
    return on_grid(centred / np.maximum(np.sqrt((centred**2).sum(axis=1, keepdims=True)), 1e-3), VECTOR_BITS)


def log_sum_exp(scores: np.ndarray) -> np.ndarray:
    top = scores.max(axis=1, keepdims=True)
    return top + np.log(np.exp(scores - top).sum(axis=1, keepdims=True))


class Head(NamedTuple):
    centre: np.ndarray
    """float16, for each dimension that is kept."""
    weights: np.ndarray
    """int8, dimensions × classes."""
    biases: np.ndarray
    """float32, for each class."""
    unit: float
    multi_label: bool

    def bits(self, vectors: np.ndarray) -> np.ndarray:
        """−log2 of each class's probability. With several labels, of its odds; then the reference class's 0."""
        scores = directions(vectors, self.centre) @ self.weights.astype(np.float64) * self.unit + self.biases
        nats = np.pad(-scores, ((0, 0), (0, 1))) if self.multi_label else log_sum_exp(scores) - scores
        return nats / np.log(2)

    @staticmethod
    def dimensions_within(max_bytes: int, classes: int) -> int:
        return max((max_bytes - HEADER.size - 4 * classes) // (2 + classes), 1)

    def to_bytes(self) -> bytes:
        header = HEADER.pack(len(self.biases), len(self.centre), self.multi_label, self.unit)
        return header + self.biases.astype("<f4").tobytes() + self.centre.astype("<f2").tobytes() + bytes(self.weights)

    @classmethod
    def from_bytes(cls, content: bytes) -> Head:
        classes, dimensions, multi_label, unit = HEADER.unpack_from(content)
        if len(content) != HEADER.size + 4 * classes + dimensions * (2 + classes):
            raise ValueError("the dictionary has the wrong length")
        biases = np.frombuffer(content, "<f4", classes, HEADER.size)
        centre = np.frombuffer(content, "<f2", dimensions, HEADER.size + biases.nbytes)
        weights = np.frombuffer(content, np.int8, -1, HEADER.size + biases.nbytes + centre.nbytes)
        return cls(centre, weights.reshape(dimensions, classes), biases, unit, multi_label)
