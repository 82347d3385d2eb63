"""Trained members and the rule that joins them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ftcc_core.data.sketch import Sketch
from ftcc_core.members.member import Member, to_bytes
from ftcc_core.support.threads import map_in_threads
from ftcc_core.voting import decision
from ftcc_core.voting.novelty import Signs
from ftcc_core.voting.rule import Rule

# A short chunk's sizes stay in the processor's cache until the decision. Members that run their own threads visit
# each dictionary once a chunk, so they want long ones.
SHORT_CHUNK_CELLS, LONG_CHUNK_CELLS = 131_072, 2_000_000


@dataclass(frozen=True)
class Ensemble:
    """It never changes, so threads may share it."""

    members: list[Member]
    rule: Rule
    names: list[Any]
    held_out: dict[str, Any] | None = None
    """How the model did on the texts that were held out in training."""
    sketch: Sketch | None = None
    indicator_width: int = 0
    """If the labels came as a matrix of 0 and 1, its number of columns. The names are then column numbers."""
    taught: dict[str, Any] | None = None
    """How many `unlabelled` texts and `words` a teacher labelled for it."""

    @cached_property
    def name_array(self) -> np.ndarray:
        return np.fromiter(self.names, object, len(self.names))

    @cached_property
    def typed_names(self) -> np.ndarray:
        """Numbers of one type get that type, as scikit-learn needs. All else stays an object."""
        first = self.names[0]
        if isinstance(first, int | float | np.number | np.bool_) and len(set(map(type, self.names))) == 1:
            numbers = np.array(self.names)
            if numbers.dtype.kind != "f" or isinstance(first, float | np.floating):  # Huge integers become floats.
                return numbers
        return self.name_array

    def in_columns(self, values: np.ndarray) -> np.ndarray:
        """Texts × classes, with zeros for the columns of an indicator matrix that no training text had."""
        if not self.indicator_width:
            return values
        whole = np.zeros((len(values), self.indicator_width), values.dtype)
        whole[:, self.names] = values
        return whole

    @cached_property
    def _running(self) -> list[int]:
        """The members that a decision needs, the cascade's first member first."""
        rule = self.rule
        needed = [
            m for m, weight in enumerate(rule.weights) if weight or m in (rule.cascade.first, rule.novelty_member)
        ]
        return sorted(needed, key=lambda m: m != rule.cascade.first)

    @cached_property
    def _only_member(self) -> Member | None:
        """The member, where there is one and it takes texts as they are."""
        return self.members[0] if len(self.members) == 1 and self.members[0].spec.representation.is_identity else None

    def sizes(self, texts: Sequence[str], n_jobs: int = 1) -> np.ndarray:
        """The sizes that a decision needs, texts × members × classes. Work that cannot change it is skipped."""
        if len(self.members) == 1:
            member = self.members[0]
            return member.sizes(member.spec.representation.apply(texts), None, n_jobs)[:, None]
        sizes, shortlist = np.zeros((len(texts), len(self.members), self.members[0].classes)), None
        for m in self._running:
            member, sees_all = self.members[m], shortlist is None or m == self.rule.novelty_member
            seen = member.spec.representation.apply(texts)
            sizes[:, m] = found = member.sizes(seen, None if sees_all else shortlist, n_jobs)
            if m == self.rule.cascade.first:
                shortlist = self.rule.cascade.shortlists(found, self.rule.table)
        return sizes

    def _in_chunks[Result](
        self, work: Callable[[Sequence[str], np.ndarray], Result], texts: Sequence[str], n_jobs: int
    ) -> list[Result]:
        """Threads share out the chunks, unless a member has better work for them."""
        is_long = any(self.members[m].uses_threads for m in self._running)
        cells, outer, inner = (LONG_CHUNK_CELLS, 1, n_jobs) if is_long else (SHORT_CHUNK_CELLS, n_jobs, 1)
        length = max(16, cells // (len(self.members) * len(self.names)))
        if outer > 1:
            length = min(length, len(texts) // (4 * outer) + 16)
        chunks = [texts[start : start + length] for start in range(0, len(texts) or 1, length)]
        return list(map_in_threads(lambda chunk: work(chunk, self.sizes(chunk, inner)), chunks, outer))

    def choose(self, texts: Sequence[str], n_jobs: int) -> np.ndarray:
        return np.concatenate(self._in_chunks(lambda _, sizes: self.rule.choose(sizes), texts, n_jobs))

    def decide[Result](
        self, finish: Callable[..., Result], texts: Sequence[str], offsets: np.ndarray, n_jobs: int
    ) -> list[Result]:
        """For each chunk, `finish(chosen classes, confidences, probabilities)`."""

        def work(chunk: Sequence[str], sizes: np.ndarray) -> Result:
            return finish(*self.rule.decide(sizes, self.rule.lengths(chunk), self.rule.has_seen(chunk), offsets))

        return self._in_chunks(work, texts, n_jobs)

    def decide_one(self, text: str, n_jobs: int) -> tuple[int, float]:
        """The chosen class and the confidence in it, without the cost of a batch."""
        rule, only, held = self.rule, self._only_member, (text,)
        if only is None:
            best, confidence, _ = rule.decide(
                self.sizes(held, n_jobs), rule.lengths(held), rule.has_seen(held), rule.offsets
            )
            return int(best[0]), float(confidence[0])
        length = decision.NO_LENGTH if rule.calibration else len(to_bytes(text))
        sizes, scores = only.sizes(held, None, n_jobs), np.empty(len(self.names))
        is_seen = rule.seen is not None and rule.seen.has_one(held)
        return decision.decide_one(sizes, id(held), length, is_seen, rule.offsets, rule.settings, scores)

    def probabilities(self, texts: Sequence[str], n_jobs: int) -> np.ndarray:
        return np.concatenate(self._in_chunks(lambda own, sizes: self.rule.probabilities(sizes, own), texts, n_jobs))

    def signs(self, texts: Sequence[str], n_jobs: int) -> Signs:
        chunks = self._in_chunks(lambda chunk, sizes: self.rule.signs(sizes, self.rule.lengths(chunk)), texts, n_jobs)
        return Signs(*np.concatenate(chunks, axis=1))
