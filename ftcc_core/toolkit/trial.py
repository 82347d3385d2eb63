"""A plugin under test, behind one face whether it trains shards or all classes together."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ftcc_core.demo import read_tickets
from ftcc_core.members.member import to_bytes
from ftcc_core.members.sharded.prepared import call_for_bytes
from ftcc_core.members.spec import MemberSpec
from ftcc_core.plugin.hookspec import LabelMatrix

TOPICS = ("billing", "shipping", "bug")


class Trial:
    def __init__(self, member: str) -> None:
        self.spec = MemberSpec.parse(member)
        self.plugin = self.spec.plugin
        rows = read_tickets()
        self.classes = [[row["text"] for row in rows if row["label"] == topic] for topic in TOPICS]
        # A long text of each class, then short ones in several scripts.
        self.probes = [" ".join(texts[:20]) for texts in self.classes] + ["Remboursez-moi, s’il vous plaît", "账单 🙂"]

    def train(self, classes: list[list[str]], max_bytes: int | None = None) -> list[bytes]:
        """What a model would save: a dictionary for each class, or one for all."""
        if not self.plugin.joint:
            samples = [list(map(to_bytes, texts)) for texts in classes]
            return [
                call_for_bytes(self.spec, "train_dictionary", samples=part, max_bytes=max_bytes) for part in samples
            ]
        indices = np.repeat(np.arange(len(classes), dtype=np.int32), [len(texts) for texts in classes])
        rows, labels = np.arange(len(indices)), LabelMatrix(np.arange(len(indices) + 1), indices, len(classes), False)
        texts = [text for part in classes for text in part]
        return [
            call_for_bytes(
                self.spec, "train_classes", texts=texts, labels=labels, rows=rows, max_bytes=max_bytes, scratch={}
            )
        ]

    @cached_property
    def saved(self) -> list[bytes]:
        return self.train(self.classes)

    def dictionaries(self, saved: list[bytes]) -> list[bytes]:
        """What `compress` takes for each class."""
        if not self.plugin.joint:
            return saved
        return [call_for_bytes(self.spec, "class_dictionary", dictionary=saved[0], index=c) for c in range(len(TOPICS))]

    def compress(self, text: str, dictionary: bytes) -> bytes:
        return call_for_bytes(self.spec, "compress", data=to_bytes(text), dictionary=dictionary)

    def true_bits(self, saved: list[bytes], texts: Sequence[str]) -> np.ndarray:
        dictionaries = self.dictionaries(saved)
        return np.array([[8 * len(self.compress(text, dictionary)) for dictionary in dictionaries] for text in texts])

    def prepared(self, hook: str, dictionary: bytes) -> Callable:
        return self.plugin.guarded(hook, self.spec.call(hook, dictionary=dictionary))

    def sizer(self, saved: list[bytes]) -> Callable[[Sequence[str]], np.ndarray]:
        """The route by which the engine gets bits, texts × classes."""
        if self.plugin.joint:
            return self.prepared("prepare_classes", saved[0])
        if not self.plugin.has("prepare"):
            return lambda texts: self.true_bits(saved, texts)
        sizers = [self.prepared("prepare", dictionary) for dictionary in saved]
        return lambda texts: np.array([sizer(list(map(to_bytes, texts))) for sizer in sizers]).T

    def fingerprint(self) -> str:
        """A digest of a fresh training and of what it compresses."""
        saved = self.train(self.classes)
        outputs = [self.compress(text, dictionary) for dictionary in self.dictionaries(saved) for text in self.probes]
        return hashlib.sha256(repr([saved, self.train(self.classes, 1000), outputs]).encode()).hexdigest()
