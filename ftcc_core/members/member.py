"""What every trained member offers the engine."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.words import TYPOGRAPHY
from ftcc_core.members.constants import UNKNOWN_COST
from ftcc_core.members.spec import MemberSpec
from ftcc_core.plugin.hookspec import Phrases


def to_bytes(text: str) -> bytes:
    """A text as codecs see it. Line ends, outer space, typography and the Unicode form must not change an answer."""
    text = text.strip().replace("\r\n", "\n")
    if text.isascii():
        return text.encode()
    for typeset, plain in TYPOGRAPHY:
        if typeset in text:
            text = text.replace(typeset, plain)
    return unicodedata.normalize("NFC", text).encode("utf-8", "surrogatepass")


class Member(ABC):
    """A compressor with its options and trained dictionaries. It never changes, and threads may share it.

    `layout` is the JSON data that is saved beside the dictionaries. It may come from a damaged file, so a
    constructor checks it and raises `ValueError`.
    """

    uses_threads = True
    """Whether `sizes` spreads its own work over threads, and so wants long batches."""
    skips_work = True
    """Whether `sizes` may differ from `exact_sizes`."""

    def __init__(self, spec: MemberSpec, classes: int, dictionaries: list[bytes], layout: dict[str, Any]) -> None:
        self.spec, self.classes, self.dictionaries, self.layout = spec, classes, dictionaries, layout

    @classmethod
    @abstractmethod
    def train(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> tuple[Self, np.ndarray]:
        """The member trained on all texts, and the sizes of `corpus.held_rows` when each fold is left out.

        `max_bytes` bounds the dictionaries together. Where it is too small, they are as small as they can be.
        """

    @classmethod
    def train_once(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> Self:
        """Like `train`, for a caller that needs no held-out sizes."""
        return cls.train(spec, corpus, max_bytes, n_jobs)[0]

    @abstractmethod
    def retrained(self, kept: list[int | None], corpus: Corpus, n_jobs: int) -> tuple[Self, np.ndarray]:
        """Like `train`. Class `i` has the same texts as this member's class `kept[i]`, unless that is None."""

    def need_for_data(self) -> str | None:
        """Why `revised` cannot work, if it cannot."""
        return None

    def revised(self, kept: list[int | None], new_texts: dict[int, list[str]], old_texts: int, n_jobs: int) -> Self:
        """With whole classes added or removed, without the earlier texts."""
        raise NotImplementedError

    @property
    def unit_cost(self) -> float:
        cost = self.spec.plugin.description.cost
        return UNKNOWN_COST if cost is None else cost

    def cost(self, classes: float) -> float:
        """Rough microseconds to size a short text in that many classes. It is stated, so no clock shapes a model."""
        return self.unit_cost * len(self.dictionaries) * classes / self.classes

    @abstractmethod
    def sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        """Bits as finite float64, texts × classes. Where `shortlist` is false, the value does not matter."""

    def exact_sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        """Like `sizes`, but no class is dropped early for being far behind."""
        return self.sizes(texts, shortlist, n_jobs)

    def first_class_sizes(self, texts: Sequence[str]) -> np.ndarray:
        """They need no other class's dictionaries to be prepared."""
        first = np.zeros((len(texts), self.classes), bool)
        first[:, 0] = True
        return self.exact_sizes(texts, first)[:, 0]

    def blank_sizes(self) -> list[float]:
        """The empty text's size in each class. Unless classes are trained together, it is only the codec's frame."""
        return [round(float(self.first_class_sizes([""])[0]), 3)] * self.classes

    def phrases(self, text: str) -> Phrases | None:
        """The text's sizes split among its phrases, where the compressor can tell."""
        return None

    def notes(self) -> list[str]:
        """What a user should know of this member, a sentence each."""
        description = self.spec.plugin.description
        if description.keeps_text:
            return ["Its dictionaries hold training text that anyone with the model can read."]
        return [description.reveals] if description.reveals else []

    def chosen(self) -> dict[str, Any]:
        """The settings that training chose."""
        return {}

    def summary(self) -> dict[str, Any]:
        plugin = self.spec.plugin
        return {
            "member": self.spec.text,
            "plugin": plugin.name,
            "package": plugin.package,
            "version": plugin.version,
            "library": plugin.description.library,
            "options": self.spec.options,
            "chosen": self.chosen(),
            "files": [file._asdict() for file in self.spec.files],
            "dictionaries": len(self.dictionaries),
            "bytes": sum(map(len, self.dictionaries)),
            "notes": self.notes(),
        }
