"""The member for a compressor that has a dictionary for each shard of each class."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Self

import numpy as np

from ftcc_core.engine.corpus import Corpus
from ftcc_core.engine.member import Member, to_bytes
from ftcc_core.engine.rounds import Scorer
from ftcc_core.engine.shard_choice import Trials
from ftcc_core.engine.shard_training import TrainedClass, class_budgets, flatten, train_each_class
from ftcc_core.engine.spec import MemberSpec


class ShardedMember(Member):
    """Its layout has, for each class, the `counts` of dictionaries and the bytes that go `unused`.

    It also has the `shard` size, the `budget` in bytes of a class that is added later, and the `spread` of a text's
    sizes among shards, without which no class is dropped early.
    """

    def __init__(self, spec: MemberSpec, classes: int, dictionaries: list[bytes], layout: dict[str, Any]) -> None:
        super().__init__(spec, classes, dictionaries, layout)
        _check_layout(layout, classes, len(dictionaries))
        self._scorer = Scorer(spec, dictionaries, layout["counts"])

    @classmethod
    def _assemble(cls, spec: MemberSpec, trained: Sequence[TrainedClass], settings: dict[str, Any]) -> Self:
        dictionaries, counts = flatten(trained)
        layout = settings | {"counts": counts, "unused": [one.unused for one in trained]}
        return cls(spec, len(trained), dictionaries, layout)

    @classmethod
    def train(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> tuple[Self, np.ndarray]:
        trials = Trials(spec, corpus, lambda classes, shard: class_budgets(spec, classes, shard, max_bytes), n_jobs)
        shard = trials.choose_shard()
        held = trials.held_out(shard)
        budgets = class_budgets(spec, trials.classes, shard, max_bytes)
        trained = train_each_class(spec, trials.classes, shard, budgets, n_jobs)
        settings = {"shard": shard, "budget": budgets and max(budgets), "spread": held.spread}
        return cls._assemble(spec, trained, settings), held.sizes

    def revised(self, kept: list[int | None], new_texts: dict[int, list[str]], n_jobs: int) -> Self:
        """Its class `i` is this member's class `kept[i]` or, where that is None, is trained on `new_texts[i]`."""
        classes = {index: [to_bytes(text) for text in texts] for index, texts in new_texts.items()}
        return self._with_classes(kept, classes, self.layout, n_jobs)

    def retrained(self, kept: list[int | None], corpus: Corpus, n_jobs: int) -> tuple[Self, np.ndarray]:
        """Like `revised`, given all the data, and with held-out sizes as from `train`. `kept` omits a reference."""
        trials = Trials(self.spec, corpus, lambda classes, _: self._later_budgets(len(classes)), n_jobs)
        held = trials.held_out(self.layout["shard"])
        kept = [*kept, None] if corpus.labels.multi_label else kept
        settings = self.layout | {"spread": held.spread}
        return self._with_classes(kept, dict(enumerate(trials.classes)), settings, n_jobs), held.sizes

    def _later_budgets(self, classes: int) -> list[int] | None:
        return None if self.layout["budget"] is None else [self.layout["budget"]] * classes

    def _with_classes(
        self, kept: list[int | None], texts: dict[int, list[bytes]], settings: dict[str, Any], n_jobs: int
    ) -> Self:
        layout, dictionaries = self.layout, iter(self.dictionaries)
        old = [
            TrainedClass(list(islice(dictionaries, count)), unused)
            for count, unused in zip(layout["counts"], layout["unused"], strict=True)
        ]
        fresh = [texts[index] for index, source in enumerate(kept) if source is None]
        new = iter(train_each_class(self.spec, fresh, layout["shard"], self._later_budgets(len(fresh)), n_jobs))
        return self._assemble(self.spec, [next(new) if source is None else old[source] for source in kept], settings)

    def sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        return self._scorer.sizes([to_bytes(text) for text in texts], shortlist, self.layout["spread"], n_jobs)

    def exact_sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        return self._scorer.sizes([to_bytes(text) for text in texts], shortlist, None, n_jobs)

    def notes(self) -> list[str]:
        notes = super().notes()
        if unused := sum(self.layout["unused"]):
            notes.append(
                f"{unused:,} bytes of training text lie past the compressor's reach and go unused. "
                "To use them, set neither cpc nor shard."
            )
        return notes


def _check_layout(layout: Any, classes: int, dictionaries: int) -> None:
    def whole(value: Any, least: int) -> bool:
        return type(value) is int and least <= value < 2**62

    def one_a_class(values: Any, least: int) -> bool:
        return isinstance(values, list) and len(values) == classes > 0 and all(whole(value, least) for value in values)

    if not (
        isinstance(layout, dict)
        and layout.keys() >= {"counts", "unused", "shard", "budget", "spread"}
        and one_a_class(layout["counts"], 1)
        and sum(layout["counts"]) == dictionaries
        and one_a_class(layout["unused"], 0)
        and whole(layout["shard"], 1)
        and (layout["budget"] is None or whole(layout["budget"], 0))
        and (layout["spread"] is None or (type(layout["spread"]) is float and 0 <= layout["spread"] < 1e12))
    ):
        raise ValueError("a member's shards do not fit its classes and dictionaries")
