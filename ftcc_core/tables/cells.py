"""A column of strings as one buffer of UTF-8, the way Arrow holds it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Cells(NamedTuple):
    """Cell `i` is `data[bounds[i]:bounds[i + 1]]`."""

    bounds: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> Cells:
        """A lone surrogate, which UTF-8 cannot hold, becomes an escape."""
        whole, bounds = "".join(texts), np.zeros(len(texts) + 1, np.int32)
        encoded = texts if whole.isascii() else [text.encode(errors="backslashreplace") for text in texts]
        np.cumsum(np.fromiter(map(len, encoded), np.int32, len(texts)), out=bounds[1:])
        return cls(bounds, np.frombuffer(whole.encode(errors="backslashreplace"), np.uint8))

    def text(self, row: int) -> str:
        return self.data[self.bounds[row] : self.bounds[row + 1]].tobytes().decode()
