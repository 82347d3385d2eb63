"""The member for a compressor that has a dictionary for each shard of each class."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.members.member import Member, to_bytes
from ftcc_core.members.sharded.biases import LARGEST_PRIOR, LARGEST_SHARE, Biases
from ftcc_core.members.sharded.new_classes import carried_biases, measured_biases
from ftcc_core.members.sharded.pruning.estimator import SizeEstimator
from ftcc_core.members.sharded.scorer import Scorer
from ftcc_core.members.sharded.selection import ShardSelection
from ftcc_core.members.sharded.shards import has_biases, may_prune
from ftcc_core.members.sharded.training import (
    TrainedClass,
    class_budgets,
    flatten,
    mean_log_lengths,
    train_each_class,
)
from ftcc_core.members.spec import MemberSpec


class ShardedMember(Member):
    """Its layout has, for each class, the `counts` of dictionaries, the `lengths` of text and the bytes `unused`.

    It also has the `shard` size, the `budget` in bytes of a class that is added later, the class biases (`handicaps`
    and `priors`), and the size estimator (`forecast`), without which no class is pruned.
    """

    def __init__(self, spec: MemberSpec, classes: int, dictionaries: list[bytes], layout: dict[str, Any]) -> None:
        if isinstance(layout, dict):
            layout = {"priors": [0.0] * classes} | layout  # Format 1 has none.
        super().__init__(spec, classes, dictionaries, layout)
        _check_layout(layout, classes, len(dictionaries), may_prune(spec.options))
        self._estimator = None if layout["forecast"] is None else SizeEstimator.from_state(layout["forecast"], classes)
        self._scorer = Scorer(spec, dictionaries, layout["counts"], Biases.from_layout(layout))

    @classmethod
    def _assemble(cls, spec: MemberSpec, trained: Sequence[TrainedClass], settings: dict[str, Any]) -> Self:
        dictionaries, counts = flatten(trained)
        sizes = {"lengths": [one.length for one in trained], "unused": [one.unused for one in trained]}
        return cls(spec, len(trained), dictionaries, settings | sizes | {"counts": counts})

    @classmethod
    def train(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> tuple[Self, np.ndarray]:
        selection = ShardSelection(spec, corpus, partial(class_budgets, spec, max_bytes=max_bytes), n_jobs)
        shard, trial = selection.choose_shard()
        budgets = class_budgets(spec, selection.classes, shard, max_bytes)
        trained = train_each_class(spec, selection.classes, shard, budgets, n_jobs)
        settings = {"shard": shard, "budget": budgets and max(budgets), **trial.layout(trained)}
        return cls._assemble(spec, trained, settings), trial.held.sizes

    def revised(self, kept: list[int | None], new_texts: dict[int, list[str]], old_texts: int, n_jobs: int) -> Self:
        """Its class `i` is this member's class `kept[i]` or, where that is None, is trained on `new_texts[i]`.

        `old_texts` is how many texts this member was trained on.
        """
        classes = {index: [to_bytes(text) for text in texts] for index, texts in new_texts.items()}
        trained = self._kept_or_trained(kept, classes, n_jobs)
        old, lengths = Biases.from_layout(self.layout), mean_log_lengths(*flatten(trained))
        biases = carried_biases(old, kept, self._scorer.log_lengths, lengths)
        estimator = self._estimator and self._estimator.for_classes(kept).state()
        member = self._assemble(self.spec, trained, self.layout | biases.layout() | {"forecast": estimator})
        can_measure = self.spec.plugin.description.keeps_text and len(classes) < len(kept)
        if not (classes and can_measure and has_biases(self.spec.options)):
            return member
        biases = measured_biases(self, member, kept, old_texts)
        return self._assemble(self.spec, trained, member.layout | biases.layout())

    def retrained(self, kept: list[int | None], corpus: Corpus, n_jobs: int) -> tuple[Self, np.ndarray]:
        """Like `revised`, given all the data, and with held-out sizes as from `train`. `kept` omits a reference."""
        selection = ShardSelection(self.spec, corpus, lambda classes, _: self._later_budgets(len(classes)), n_jobs)
        trial = selection.trial(self.layout["shard"])
        kept = [*kept, None] if corpus.labels.multi_label else kept
        trained = self._kept_or_trained(kept, dict(enumerate(selection.classes)), n_jobs)
        return self._assemble(self.spec, trained, self.layout | trial.layout(trained)), trial.held.sizes

    def _later_budgets(self, classes: int) -> list[int] | None:
        return None if self.layout["budget"] is None else [self.layout["budget"]] * classes

    def _kept_or_trained(
        self, kept: list[int | None], texts: dict[int, list[bytes]], n_jobs: int
    ) -> list[TrainedClass]:
        layout, dictionaries = self.layout, iter(self.dictionaries)
        old = [
            TrainedClass(list(islice(dictionaries, count)), length, unused)
            for count, length, unused in zip(layout["counts"], layout["lengths"], layout["unused"], strict=True)
        ]
        fresh = [texts[index] for index, source in enumerate(kept) if source is None]
        new = iter(train_each_class(self.spec, fresh, layout["shard"], self._later_budgets(len(fresh)), n_jobs))
        return [next(new) if source is None else old[source] for source in kept]

    def sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        return self._scorer.score(texts, shortlist, self._estimator, n_jobs)[0]

    def exact_sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        return self._scorer.score(texts, shortlist, None, n_jobs)[0]

    def first_dictionary_sizes(self, texts: Sequence[str]) -> np.ndarray:
        return self._scorer.first_dictionary_sizes(texts)

    def chosen(self) -> dict[str, Any]:
        return {} if self.spec.options["cpc"] else {"shard": self.layout["shard"]}

    def notes(self) -> list[str]:
        notes = super().notes()
        if unused := sum(self.layout["unused"]):
            notes.append(
                f"{unused:,} bytes of training text lie past the compressor's reach and go unused. "
                "To use them, set neither cpc nor shard."
            )
        return notes


def _check_layout(layout: Any, classes: int, dictionaries: int, prunes: bool) -> None:
    def fits(value: Any, kind: type, low: float, high: float = 2**62) -> bool:
        return type(value) is kind and low <= value <= high  # type: ignore[operator]

    def one_a_class(name: str, *bounds: Any) -> bool:
        values = layout.get(name)
        return isinstance(values, list) and len(values) == classes > 0 and all(fits(one, *bounds) for one in values)

    if not (
        isinstance(layout, dict)
        and one_a_class("counts", int, 1)
        and sum(layout["counts"]) == dictionaries
        and one_a_class("lengths", int, 0)
        and one_a_class("unused", int, 0)
        and one_a_class("handicaps", float, -LARGEST_SHARE, LARGEST_SHARE)
        and one_a_class("priors", float, 0, LARGEST_PRIOR)
        and fits(layout.get("shard"), int, 1)
        and layout.keys() >= {"budget", "forecast"}
        and (layout["forecast"] is None or prunes)
        and (layout["budget"] is None or fits(layout["budget"], int, 0))
    ):
        raise ValueError("a member's shards do not fit its classes and dictionaries")
