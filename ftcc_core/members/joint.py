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


def _dictionary(
    spec: MemberSpec, corpus: Corpus, rows: np.ndarray, held: np.ndarray, max_bytes: int | None, n_jobs: int
) -> bytes:
    data = {"texts": corpus.texts, "labels": corpus.labels, "groups": corpus.sources, "weights": corpus.weights}
    names = [*map(str, corpus.names)]
    found = spec.call("train_classes", rows=rows, held=held, names=names, max_bytes=max_bytes, n_jobs=n_jobs, **data)
    if not isinstance(found, bytes):
        raise PluginError(f"Plugin {spec.plugin.name!r}: train_classes must return bytes.")
    return found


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
        sizes = []
        with progress.task(f"Training {spec.text}", len(corpus.folds) + 1) as advance:
            for rows, held, _ in corpus.folds:
                dictionary = _dictionary(
                    spec, corpus, rows, held if corpus.has_held_out else held[:0], max_bytes, n_jobs
                )
                texts = [corpus.texts[row] for row in held.tolist()]
                sizes.append(cls(spec, corpus.labels.classes, [dictionary], {}).sizes(texts).copy())
                advance(1)
            return cls.train_once(spec, corpus, max_bytes, n_jobs), np.concatenate(sizes)

    @classmethod
    def train_once(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> Self:
        rows = np.arange(len(corpus.texts))
        dictionary = _dictionary(spec, corpus, rows, rows[:0], max_bytes, n_jobs)
        return cls(replace(spec, scratch={}), corpus.labels.classes, [dictionary], {})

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
