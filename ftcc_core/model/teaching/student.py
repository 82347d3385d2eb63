"""Trains members on a teacher's lessons, and measures them on real labels alone."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.errors import FtccWarning, OptionError
from ftcc_core.members.kinds import member_type
from ftcc_core.members.member import Member
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.teaching.teacher import Teacher
from ftcc_core.model.training import MemberCache, Trained
from ftcc_core.support import progress
from ftcc_core.support.gain import Gain, brier_scores
from ftcc_core.voting.calibration import fit_rule


class Students(MemberCache):
    """Each fold has its own teacher, which never sees that fold's labels. The teacher is `teachers` and `students`."""

    def __init__(
        self,
        corpus: Corpus,
        students: list[MemberSpec],
        teachers: list[MemberSpec],
        unlabelled: Sequence[str],
        n_jobs: int,
    ) -> None:
        super().__init__(corpus)
        specs = list({spec.text: spec for spec in [*students, *teachers]}.values())
        if teachers and not unlabelled and not any(spec.plugin.has("vocabulary") for spec in specs):
            raise OptionError("There is nothing to teach with. Give unlabelled texts, or a pretrained teacher.")
        self._arguments = specs, corpus, unlabelled, n_jobs
        self._is_taught: dict[str, bool] = {}

    @cached_property
    def _teacher(self) -> Teacher:
        """Made late, so that a mistake in another setting does not wait for the encoder."""
        return Teacher(*self._arguments)

    @cached_property
    def _lessons(self) -> list[Corpus]:
        return self._teacher.lessons()

    def record(self) -> dict[str, Any] | None:
        """What the saved members were taught with, or None if teaching helped none."""
        pool, words = self._teacher.pool, self._teacher.words
        counts = {"unlabelled": len(pool.unlabelled), "words": len(words)}
        return counts if any(self._is_taught.values()) and any(counts.values()) else None

    def trained(self, spec: MemberSpec, max_bytes: int | None, n_jobs: int) -> Trained:
        if not self._is_taught.get(spec.text, True):
            return super().trained(spec, max_bytes, n_jobs)
        taught = self._taught(spec, max_bytes, n_jobs)
        if spec.text not in self._is_taught:
            plain = super().trained(spec, max_bytes, n_jobs)
            loss = Gain.of(self._losses(taught) - self._losses(plain))
            self._is_taught[spec.text] = not (self.corpus.has_held_out and loss.mean > loss.error)
            if not self._is_taught[spec.text]:
                message = (
                    f"Teaching made {spec.text} worse on the held-out labels, so it learned from the labels alone."
                )
                warnings.warn(message, FtccWarning, stacklevel=2)
                return plain
        return taught

    def _taught(self, spec: MemberSpec, max_bytes: int | None, n_jobs: int) -> Trained:
        spec, seen = self.prepared(spec)

        def student(lesson: Corpus) -> Member:
            shown = replace(lesson, texts=spec.representation.apply(lesson.texts))
            vars(shown)["sources"] = lesson.sources
            member = member_type(spec).train_once(replace(spec, scratch={}), shown, max_bytes, n_jobs)
            advance(1)
            return member

        with progress.task(f"Teaching {spec.text}", len(self._lessons)) as advance:
            whole, sizes = student(self._lessons[-1]), []
            for fold, lesson in zip(seen.folds, self._lessons, strict=False):
                member = student(lesson) if seen.has_held_out else whole
                sizes.append(member.exact_sizes([seen.texts[row] for row in fold.held.tolist()], None, n_jobs).copy())
        return Trained(whole, np.concatenate(sizes))

    def _losses(self, trained: Trained) -> np.ndarray:
        sizes = trained.held_sizes[:, None]
        _, measured = fit_rule([trained.member], sizes, self.corpus, "average", None)
        return brier_scores(measured.probabilities, self.corpus.truth(self.corpus.held_rows))
