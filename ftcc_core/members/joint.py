"""A member whose compressor trains all classes together, into one dictionary."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.errors import PluginError
from ftcc_core.members.member import Member
from ftcc_core.members.spec import MemberSpec
from ftcc_core.plugin.hookspec import Phrases
from ftcc_core.support import progress


class JointMember(Member):
    def __init__(self, spec: MemberSpec, classes: int, dictionaries: list[bytes], layout: dict[str, Any]) -> None:
        super().__init__(spec, classes, dictionaries, layout)
        (self._dictionary,) = dictionaries
        self._measure = self._prepared("prepare_classes")

    def _prepared(self, hook: str) -> Callable[[Any], Any]:
        return self.spec.plugin.guarded(hook, self.spec.call(hook, dictionary=self._dictionary))

    @classmethod
    def train(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> tuple[Self, np.ndarray]:
        shared: dict[str, Any] = {"texts": corpus.texts, "labels": corpus.labels, "max_bytes": max_bytes, "scratch": {}}
        with progress.task(f"Training {spec.text}", len(corpus.folds) + 1) as advance:

            def trained_on(rows: np.ndarray) -> Any:
                dictionary = spec.call("train_classes", rows=rows, **shared)
                if not isinstance(dictionary, bytes):
                    raise PluginError(f"Plugin {spec.plugin.name!r}: train_classes must return bytes.")
                advance(1)
                return cls(spec, corpus.labels.classes, [dictionary], {})

            held = [trained_on(fold.train).sizes([corpus.texts[row] for row in fold.held]) for fold in corpus.folds]
            return trained_on(np.arange(len(corpus.texts))), np.concatenate(held)

    def sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        sizes = np.ascontiguousarray(self._measure(texts), np.float64)
        if sizes.shape != (len(texts), self.classes):
            raise PluginError(
                f"Plugin {self.spec.plugin.name!r}: prepare_classes gave sizes of shape {sizes.shape} for "
                f"{len(texts)} texts × {self.classes} classes."
            )
        return sizes

    def blank_sizes(self) -> list[float]:
        return list(self.sizes([""])[0].round(3).tolist())

    @cached_property
    def _split(self) -> Callable[[str], Phrases]:
        return self._prepared("prepare_phrases")

    def phrases(self, text: str) -> Phrases | None:
        return self._split(text) if self.spec.plugin.has("prepare_phrases") else None
