"""A member whose compressor trains all classes together, into one dictionary."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.errors import PluginError
from ftcc_core.members.constants import PROBE_TEXTS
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
        sizes, probes = [], []
        with progress.task(f"Training {spec.text}", len(corpus.folds) + 1) as advance:
            for rows, held, _ in corpus.folds:
                dictionary = _dictionary(
                    spec, corpus, rows, held if corpus.has_held_out else held[:0], max_bytes, n_jobs
                )
                member = cls(spec, corpus.labels.classes, [dictionary], {})
                sizes.append(member.sizes([corpus.texts[row] for row in held.tolist()]).copy())
                probe = [corpus.texts[row] for row in rows[:: len(rows) // PROBE_TEXTS + 1].tolist()]
                probes.append((probe, member._code_length(probe)))
                advance(1)
            whole = cls.train_once(spec, corpus, max_bytes, n_jobs)
        # Each training has an overhead of its own for every symbol. Texts that both were trained on show the change,
        # which would otherwise make all new texts look unusual. The gaps between classes stay as they are.
        for own, (probe, before) in zip(sizes, probes, strict=True):
            own += (whole._code_length(probe) / before - 1) * own.min(axis=1, keepdims=True)
        return whole, np.concatenate(sizes)

    def _code_length(self, texts: Sequence[str]) -> float:
        """Of all the texts together. It is 1 where the sizes are scores, and no code's lengths."""
        return max(float(self.sizes(texts).mean(axis=1).sum()), 1) if self.spec.plugin.has("compress") else 1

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
        found = self.spec.call("summarize", dictionary=self._dictionary) if self.spec.plugin.has("summarize") else None
        return dict(found or {})
