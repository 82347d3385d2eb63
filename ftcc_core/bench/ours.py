"""ftcc's own models as contestants."""

from functools import cache
from typing import Any

import numpy as np

from ftcc_core.bench.measure import Contestant
from ftcc_core.classifier import Classifier
from ftcc_core.data.seen import Seen, wordings
from ftcc_core.members.spec import split_member


@cache
def warm_up(compressor: str) -> None:
    """Loads or compiles the kernels that a compressor needs."""
    texts = [f"{topic} text number {number}" for number in range(6) for topic in ("one", "another")]
    model = Classifier(compressor).fit(texts, [0, 1] * 6)
    model.predict(texts)
    model.predict_proba(texts)
    model.classify(texts[0])
    Seen.of(wordings(texts)).has_one((texts[0],))  # Only data that repeat would reach these.


class Ours(Contestant):
    def __init__(self, model: Classifier) -> None:
        self.model = model

    def warm_up(self) -> None:
        members = self.model.members
        for member in [members] if isinstance(members, str) else members:
            warm_up(split_member(member)[0])

    def fit(self, texts: list[str], labels: list[Any]) -> None:
        self.model.fit(texts, labels)

    def predict(self, texts: list[str]) -> np.ndarray:
        return self.model.predict(texts)

    def classify(self, text: str) -> Any:
        return self.model.classify(text)

    def top_probability(self, texts: list[str]) -> np.ndarray | None:
        return None if self.model.multi_label_ else self.model.predict_proba(texts).max(axis=1)

    def size(self) -> int:
        return len(self.model.to_bytes())
