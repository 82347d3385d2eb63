"""Trains an ensemble from checked settings, within a size budget where there is one."""

import time
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.sketch import Sketch
from ftcc_core.errors import OptionError
from ftcc_core.members.kinds import member_type
from ftcc_core.members.member import Member
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.answers import class_weights
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.model.held_answers import HeldAnswers
from ftcc_core.support.budget import largest_within
from ftcc_core.voting.calibration import fit_rule
from ftcc_core.voting.rule import VOTING

# A first guess at the frame and the compressed header.
FRAME_BYTES, MEMBER_BYTES, CLASS_BYTES = 1000, 300, 16
# Left free in a model that is cut to size, for thresholds and bands that are kept later.
SPARE_BYTES, SPARE_CLASS_BYTES = 150, 16


class Trained(NamedTuple):
    member: Member
    held_sizes: np.ndarray


class Fit(NamedTuple):
    ensemble: Ensemble
    answers: HeldAnswers


class MemberCache:
    """Trains members on one corpus. Each is trained once, however many ensembles have it."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.seconds: dict[str, float] = {}
        """The processor time that each whole member took."""
        self._whole: dict[str, Trained] = {}
        self._shared: dict[str, tuple[MemberSpec, Corpus]] = {}

    def prepared(self, spec: MemberSpec) -> tuple[MemberSpec, Corpus]:
        """The member with its outside files and the scratch of this fit, and the corpus in its representation."""
        if spec.text not in self._shared:
            seen = self.corpus.with_texts(spec.representation.apply(self.corpus.texts))
            self._shared[spec.text] = spec.for_one_fit(), seen
        return self._shared[spec.text]

    def trained(self, spec: MemberSpec, max_bytes: int | None, n_jobs: int) -> Trained:
        if max_bytes is None and spec.text in self._whole:
            return self._whole[spec.text]
        start = time.process_time()
        trained = Trained(*member_type(spec).train(*self.prepared(spec), max_bytes, n_jobs))
        if max_bytes is None:
            self._whole[spec.text], self.seconds[spec.text] = trained, time.process_time() - start
        return trained

    def record(self) -> dict[str, Any] | None:
        """What a teacher added to the corpus, if any did."""
        return None

    def forget(self, member: str) -> None:
        self._whole.pop(member, None)

    def clear_scratch(self) -> None:
        """It may hold far more than the model does, and training texts too."""
        while self._shared:
            self._shared.popitem()[1][0].scratch.clear()


def fit_ensemble(
    trained: Sequence[Trained],
    corpus: Corpus,
    voting: str,
    weights: Sequence[float] | None,
    class_weight: Any,
    is_whole: bool = True,
) -> Fit:
    """The held-out texts are answered under `class_weight`, as later ones will be.

    Members that were cut to a budget are not whole, and leave no room for a filter of the texts.
    """
    members, sizes = [member for member, _ in trained], np.stack([sizes for _, sizes in trained], axis=1)
    rule, measured = fit_rule(members, sizes, corpus, voting, weights, is_whole)
    offsets = rule.boosted(class_weights(corpus.names, class_weight, rule.balancing_weights))
    answers = HeldAnswers.of(rule, corpus, sizes, measured, offsets)
    return Fit(Ensemble(members, rule, corpus.names, answers.summary(), Sketch.of(corpus.grouping.keys)), answers)


def parse_members(members: str | Sequence[str]) -> list[MemberSpec]:
    listed = list(members) if isinstance(members, list | tuple) else [members]
    if not listed:
        raise OptionError("An ensemble needs at least one member.")
    return [MemberSpec.parse(member) for member in listed]  # type: ignore[arg-type]


def check_voting(voting: str | None) -> None:
    if voting is not None and voting not in VOTING:
        raise OptionError(f"There is no voting rule {voting!r}. Choose from: {', '.join(VOTING)}.")


def settled_voting(voting: str | None, weights: Sequence[float] | None, members: int) -> str:
    check_voting(voting)
    if weights is None:
        return voting or "learned"
    if voting == "learned":
        raise OptionError("Learned voting fits the weights itself. Leave them out, or vote by average.")
    if np.shape(weights) != (members,):
        raise OptionError(f"The weights are {weights!r}. Give a list of {members}, one for each member.")
    if not (all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in weights) and any(weights)):
        raise OptionError(f"The weights are {weights!r}. Give numbers of 0 or more, not all 0.")
    return voting or "average"


def within_budget(train: Callable[[int | None], Fit], file_size: Callable[[Fit], int], most: int) -> Fit:
    """The whole model if it fits, or else about the largest that does. `train` takes each member's share of bytes.

    The file is compressed, so a share's effect on it is found by trying.
    """
    fit = train(None)
    if file_size(fit) <= most:
        return fit
    members, classes = len(fit.ensemble.members), len(fit.ensemble.names)
    aim = most - SPARE_BYTES - SPARE_CLASS_BYTES * classes
    overhead = FRAME_BYTES + MEMBER_BYTES * members + CLASS_BYTES * classes
    best = largest_within(aim, train, file_size, (aim - overhead) // members, overhead=overhead, tolerance=0.1)
    if (size := file_size(best)) > most:
        least = (size + 150) // 100 * 100  # Rounded up, since the budget is itself written in the file.
        raise OptionError(f"No such model fits in {most:,} bytes. The least possible size is {least:,} bytes.")
    return best
