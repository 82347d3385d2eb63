"""A member whose compressor trains all classes together, into one dictionary."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.errors import PluginError
from ftcc_core.members.member import Member
from ftcc_core.members.sizes import check_sizes
from ftcc_core.members.spec import MemberSpec
from ftcc_core.plugin.hookspec import Phrases
from ftcc_core.support import progress


class JointMember(Member):
    uses_threads = False
    skips_work = False

    def __init__(self, spec: MemberSpec, classes: int, dictionaries: list[bytes], layout: dict[str, Any]) -> None:
        super().__init__(spec, classes, dictionaries, layout)
        (self._dictionary,) = dictionaries
        self._measure, self._name = self._prepared("prepare_classes"), spec.plugin.name

    def _prepared(self, hook: str) -> Callable[[Any], Any]:
        return self.spec.plugin.guarded(hook, self.spec.call(hook, dictionary=self._dictionary))

    @classmethod
    def train(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> tuple[Self, np.ndarray]:
        shared: dict[str, Any] = {"texts": corpus.texts, "labels": corpus.labels, "max_bytes": max_bytes}
        shared |= {"groups": corpus.sources, "weights": corpus.weights, "names": [*map(str, corpus.names)]}
        with progress.task(f"Training {spec.text}", len(corpus.folds) + 1) as advance:

            def trained(rows: np.ndarray, held: np.ndarray, opened_by: MemberSpec) -> Any:
                dictionary = spec.call("train_classes", rows=rows, held=held, n_jobs=n_jobs, **shared)
                if not isinstance(dictionary, bytes):
                    raise PluginError(f"Plugin {spec.plugin.name!r}: train_classes must return bytes.")
                advance(1)
                return cls(opened_by, corpus.labels.classes, [dictionary], {})

            sizes = []
            for fold in corpus.folds:
                member = trained(fold.train, fold.held[: None if corpus.has_held_out else 0], spec)
                sizes.append(member.sizes([corpus.texts[row] for row in fold.held.tolist()]).copy())
            rows = np.arange(len(corpus.texts))
            return trained(rows, rows[:0], replace(spec, scratch={})), np.concatenate(sizes)

    def retrained(self, kept: list[int | None], corpus: Corpus, n_jobs: int) -> tuple[Self, np.ndarray]:
        return self.train(replace(self.spec, scratch={}), corpus, None, n_jobs)

    def need_for_data(self) -> str | None:
        return f"The member {self.spec.text} trains all classes together"

    def cost(self, classes: float) -> float:
        return self.unit_cost

    def sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        if shortlist is None:
            return check_sizes(self._name, "prepare_classes", self._measure(texts), (len(texts), self.classes))
        sizes, rows = np.zeros(shortlist.shape), np.flatnonzero(shortlist.any(axis=1))
        if len(rows):
            sizes[rows] = self.sizes([texts[row] for row in rows.tolist()])
        return sizes

    def blank_sizes(self) -> list[float]:
        return list(self.sizes([""])[0].round(3).tolist())

    @cached_property
    def _split(self) -> Callable[[str], Phrases]:
        return self._prepared("prepare_phrases")

    def phrases(self, text: str) -> Phrases | None:
        return self._split(text) if self.spec.plugin.has("prepare_phrases") else None

    def chosen(self) -> dict[str, Any]:
        return (
            dict(self.spec.call("summarize", dictionary=self._dictionary)) if self.spec.plugin.has("summarize") else {}
        )
