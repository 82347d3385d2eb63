"""Trained members and the rule that joins them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.members.joint import JointMember
from ftcc_core.members.member import Member, text_length, text_lengths
from ftcc_core.members.sharded.member import ShardedMember
from ftcc_core.members.spec import MemberSpec
from ftcc_core.support.threads import map_in_threads
from ftcc_core.voting import decision
from ftcc_core.voting.calibration import fit_rule
from ftcc_core.voting.rule import Rule

Result = TypeVar("Result")

# A chunk's sizes stay in the processor's cache between a joint member and the decision.
JOINT_CHUNK_CELLS = 32_768
# Sharded members visit each dictionary once a chunk, so they want long ones.
SHARDED_CHUNK_CELLS = 2_000_000


def member_type(spec: MemberSpec) -> type[Member]:
    return JointMember if spec.plugin.joint else ShardedMember


def as_seen_by(spec: MemberSpec, corpus: Corpus) -> Corpus:
    return corpus.with_texts(spec.representation.apply(corpus.texts))


class Trained(NamedTuple):
    member: Member
    held_sizes: np.ndarray


def train_member(spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> Trained:
    return Trained(*member_type(spec).train(spec, as_seen_by(spec, corpus), max_bytes, n_jobs))


@dataclass(frozen=True)
class Ensemble:
    """It never changes, so threads may share it."""

    members: list[Member]
    rule: Rule
    names: list[Any]
    held_out: dict[str, Any] | None
    """How many texts were held out of the dictionaries in training, and the accuracy on them."""

    @classmethod
    def fit(
        cls, trained: Sequence[Trained], corpus: Corpus, voting: str, weights: Sequence[float] | None
    ) -> "Ensemble":
        members = [member for member, _ in trained]
        rule, accuracy = fit_rule(members, np.stack([sizes for _, sizes in trained], axis=1), corpus, voting, weights)
        held_out = None if accuracy is None else {"texts": len(corpus.held_rows), "accuracy": accuracy}
        return cls(members, rule, corpus.names, held_out)

    @cached_property
    def name_array(self) -> np.ndarray:
        return np.fromiter(self.names, object, len(self.names))

    @cached_property
    def _all_joint(self) -> bool:
        return all(member.spec.plugin.joint for member in self.members)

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
        for m in sorted(range(len(self.members)), key=lambda m: m != self.rule.scout):
            member, scouting = self.members[m], m == self.rule.scout
            if scouting or m == self.rule.judge or self.rule.weights[m] > 0:
                sizes[:, m] = found = member.sizes(member.spec.representation.apply(texts), shortlist, n_jobs)
                shortlist = self.rule.shortlists(found) if scouting else shortlist
        return sizes

    def _in_chunks(
        self, work: Callable[[Sequence[str], np.ndarray], Result], texts: Sequence[str], n_jobs: int
    ) -> list[Result]:
        """Joint members share out the chunks among threads; sharded ones share out their dictionaries."""
        cells = JOINT_CHUNK_CELLS if self._all_joint else SHARDED_CHUNK_CELLS
        outer, inner = (n_jobs, 1) if self._all_joint else (1, n_jobs)
        length = max(16, cells // (len(self.members) * len(self.names)))
        if outer > 1:
            length = min(length * 4, len(texts) // (4 * outer) + 16)
        chunks = [texts[start : start + length] for start in range(0, len(texts) or 1, length)]
        return list(map_in_threads(lambda chunk: work(chunk, self.sizes(chunk, inner)), chunks, outer))

    def choose(self, texts: Sequence[str], n_jobs: int) -> np.ndarray:
        return np.concatenate(self._in_chunks(lambda _, sizes: self.rule.choose(sizes), texts, n_jobs))

    def decide(
        self, finish: Callable[..., Result], texts: Sequence[str], offsets: np.ndarray, n_jobs: int
    ) -> list[Result]:
        """For each chunk, `finish(chosen classes, confidences, probabilities)`."""

        def work(chunk: Sequence[str], sizes: np.ndarray) -> Result:
            return finish(*self.rule.decide(sizes, text_lengths(chunk), offsets))

        return self._in_chunks(work, texts, n_jobs)

    def decide_one(self, text: str, n_jobs: int) -> tuple[int, float]:
        """The chosen class and the confidence in it, with the least ado."""
        rule, only = self.rule, self._only_member
        sizes = only.sizes((text,), None, n_jobs) if only else self.sizes((text,), n_jobs)[0]
        return decision.decide_one(sizes, text_length(text), rule.table, rule.offsets, rule.settings)

    def probabilities(self, texts: Sequence[str], n_jobs: int) -> np.ndarray:
        return np.concatenate(self._in_chunks(lambda _, sizes: self.rule.probabilities(sizes), texts, n_jobs))

    def probabilities_from(self, sizes: Sequence[np.ndarray]) -> np.ndarray:
        """From each member's sizes, computed earlier."""
        return self.rule.probabilities(np.stack(sizes, axis=1))
