"""A plugin under test, behind one interface for both kinds."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ftcc_core.demo import read_tickets
from ftcc_core.members.member import to_bytes
from ftcc_core.members.sharded.prepared import call_for_bytes
from ftcc_core.members.sizes import check_sizes
from ftcc_core.members.spec import MemberSpec
from ftcc_core.plugin.hookspec import LabelMatrix

TOPICS = ("billing", "shipping", "bug")

Sizer = Callable[[Sequence[str]], np.ndarray]


class Trial(ABC):
    sizing_hook: str
    """The hook that gives the engine its sizes."""
    no_samples: tuple[str, ...]
    """The least that a class can be trained on."""
    shares_sizer: bool
    """Whether threads call one function from `sizing_hook` at the same time."""
    may_exceed_bound: bool
    """Whether a dictionary may be longer than a `max_bytes` that is too small for it."""

    def __init__(self, spec: MemberSpec) -> None:
        self.spec, self.plugin, rows = spec, spec.plugin, read_tickets()
        self.classes = [[row["text"] for row in rows if row["label"] == topic] for topic in TOPICS]
        # A long text of each class, then short ones in several scripts.
        self.probes = [" ".join(texts[:20]) for texts in self.classes] + ["Remboursez-moi, s’il vous plaît", "账单 🙂"]

    @abstractmethod
    def train(self, classes: list[list[str]], max_bytes: int | None = None) -> list[bytes]:
        """What a model would save: a dictionary for each class, or one for all."""

    @abstractmethod
    def sizer(self, saved: list[bytes]) -> Sizer:
        """The function by which the engine gets bits, texts × classes."""

    @abstractmethod
    def coding_dictionaries(self, saved: list[bytes]) -> list[bytes]:
        """What `compress` takes for each class. A plugin that only scores has none."""

    def reach(self) -> int | None:
        return None

    @cached_property
    def saved(self) -> list[bytes]:
        return self.train(self.classes)

    def compress(self, text: str, dictionary: bytes) -> bytes:
        return call_for_bytes(self.spec, "compress", data=to_bytes(text), dictionary=dictionary)

    def coded_bits(self, saved: list[bytes], texts: Sequence[str]) -> np.ndarray:
        """The lengths of real output, texts × coding dictionaries."""
        dictionaries = self.coding_dictionaries(saved)
        return np.array([[8 * len(self.compress(text, dictionary)) for dictionary in dictionaries] for text in texts])

    def prepared(self, hook: str, dictionary: bytes) -> Callable:
        return self.plugin.guarded(hook, self.spec.call(hook, dictionary=dictionary, scratch={}))

    def _checked(self, hook: str, sizes: object, shape: tuple[int, ...]) -> np.ndarray:
        return check_sizes(self.plugin.name, hook, sizes, shape).copy()

    def fingerprint(self) -> str:
        """A digest of a fresh training, of its sizes and of what it compresses."""
        saved = self.train(self.classes)
        outputs = [self.compress(text, one) for one in self.coding_dictionaries(saved) for text in self.probes]
        results = [saved, self.train(self.classes, 1000), outputs, self.sizer(saved)(self.probes).tolist()]
        return hashlib.sha256(repr(results).encode()).hexdigest()


class CodecTrial(Trial):
    sizing_hook, shares_sizer, may_exceed_bound = "prepare", False, False
    no_samples = ()

    def train(self, classes: list[list[str]], max_bytes: int | None = None) -> list[bytes]:
        shared: dict[str, Any] = {"max_bytes": max_bytes, "scratch": {}}
        return [
            call_for_bytes(self.spec, "train_dictionary", samples=list(map(to_bytes, texts)), **shared)
            for texts in classes
        ]

    def sizer(self, saved: list[bytes]) -> Sizer:
        if not self.plugin.has("prepare"):
            return lambda texts: self.coded_bits(saved, texts)
        sizers = [self.prepared("prepare", dictionary) for dictionary in saved]
        return lambda texts: np.column_stack(
            [self._checked("prepare", sizer(list(map(to_bytes, texts))), (len(texts),)) for sizer in sizers]
        )

    def coding_dictionaries(self, saved: list[bytes]) -> list[bytes]:
        return saved

    def reach(self) -> int | None:
        return self.spec.call("reach") if self.plugin.has("reach") else None


class JointTrial(Trial):
    sizing_hook, shares_sizer, may_exceed_bound = "prepare_classes", True, True
    no_samples = ("",)

    def train(self, classes: list[list[str]], max_bytes: int | None = None) -> list[bytes]:
        """Calls the hooks as `fit` does: for a fold, and then for all rows, with one `scratch`."""
        indices = np.repeat(np.arange(len(classes), dtype=np.int32), [len(texts) for texts in classes])
        texts, rows = [text for part in classes for text in part], np.arange(len(indices))
        weights = None if max_bytes else np.linspace(0.5, 1.5, len(rows))  # So that both cases are tried.
        shared: dict[str, Any] = {
            "texts": texts,
            "labels": LabelMatrix(np.arange(len(rows) + 1), indices, len(classes), False),
            "names": list(TOPICS),
            "groups": rows,
            "weights": weights,
            "max_bytes": max_bytes,
            "scratch": {},
            "n_jobs": 1,
        }
        held = rows[4::5][indices[4::5] == indices[3:-1:5]]  # No class loses its first text.
        if len(held):
            fold = call_for_bytes(self.spec, "train_classes", rows=np.setdiff1d(rows, held), held=held, **shared)
            sizer = self.spec.call("prepare_classes", dictionary=fold, scratch=shared["scratch"])
            self.plugin.guarded("prepare_classes", sizer)([texts[row] for row in held.tolist()])
        return [call_for_bytes(self.spec, "train_classes", rows=rows, held=rows[:0], **shared)]

    def sizer(self, saved: list[bytes]) -> Sizer:
        sizer = self.prepared("prepare_classes", saved[0])
        return lambda texts: self._checked("prepare_classes", sizer(texts), (len(texts), len(TOPICS)))

    def coding_dictionaries(self, saved: list[bytes]) -> list[bytes]:
        count = len(TOPICS) * (self.plugin.has("class_dictionary") and self.plugin.has("compress"))
        return [call_for_bytes(self.spec, "class_dictionary", dictionary=saved[0], index=c) for c in range(count)]


def trial_of(member: str) -> Trial:
    spec = MemberSpec.parse(member).with_files()
    return JointTrial(spec) if spec.plugin.joint else CodecTrial(spec)
