"""The most probable classes of each text in a batch."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from ftcc_core.voting import decision

# Past this many classes, a whole sort is faster than inserting each.
MOST_INSERTED = 64


class TopClasses(Sequence[Any]):
    """For each text, a list of (label, probability) pairs, made when it is read: that costs more than classifying.

    `labels` and `probabilities` are the same as arrays, texts × places.
    """

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        self.labels, self.probabilities = labels, probabilities

    @classmethod
    def of(cls, names: np.ndarray, probabilities: np.ndarray, count: int) -> Self:
        """Of equal classes, the earlier comes first."""
        shape = len(probabilities), min(count, len(names))
        if shape[1] > MOST_INSERTED:
            order = np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
            return cls(names[order], np.take_along_axis(probabilities, order, 1))
        order, tops = np.empty(shape, np.int64), np.empty(shape)
        decision.rank_top(probabilities, order, tops)
        return cls(names[order], tops)

    @classmethod
    def joined(cls, parts: Sequence[TopClasses]) -> Self:
        return cls(
            np.concatenate([part.labels for part in parts]), np.concatenate([part.probabilities for part in parts])
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return TopClasses(self.labels[row], self.probabilities[row])
        return list(zip(self.labels[row].tolist(), self.probabilities[row].tolist(), strict=True))

    def __iter__(self) -> Iterator[list[tuple[Any, float]]]:
        return map(list, map(zip, self.labels.tolist(), self.probabilities.tolist(), strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))
