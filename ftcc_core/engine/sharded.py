"""The member for a compressor that has a dictionary for each shard of each class."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from ftcc_core.engine.corpus import Corpus
from ftcc_core.engine.member import Member, to_bytes
from ftcc_core.engine.prepared import Prepared
from ftcc_core.engine.rounds import measure_spread, score_in_rounds
from ftcc_core.engine.shard_choice import candidate_sizes, merits
from ftcc_core.engine.shard_training import TrainedClass, class_budgets, size_bound, stated_reach, train_each_class
from ftcc_core.engine.shards import joined_length
from ftcc_core.engine.spec import MemberSpec
from ftcc_core.progress import task

CHUNK_TEXTS = 8192
CHUNK_BYTES = 8_000_000
CHUNK_CELLS = 2_000_000
TRIAL_TEXTS = 500
TRIAL_SHARDS = 32


class ShardedMember(Member):
    """Its layout has, for each class, `counts` of dictionaries and `unused` bytes. It also has the `shard` size, the
    `budget` in bytes of a class added later, and the `spread` of sizes among shards, without which no class is dropped.
    """

    def __init__(self, spec: MemberSpec, classes: int, dictionaries: list[bytes], layout: dict[str, Any]) -> None:
        super().__init__(spec, classes, dictionaries, layout)
        _check_layout(layout, classes, len(dictionaries))
        self._counts = np.array(layout["counts"])
        self._prepared = Prepared(spec, dictionaries)
        margin, spread = spec.options["margin"], layout["spread"]
        self._tolerance = None if margin == "off" or spread is None else margin * spread

    @classmethod
    def assemble(cls, spec: MemberSpec, trained: Sequence[TrainedClass], settings: dict[str, Any]) -> Self:
        lists = {"counts": [len(one.dictionaries) for one in trained], "unused": [one.unused for one in trained]}
        dictionaries = [dictionary for one in trained for dictionary in one.dictionaries]
        return cls(spec, len(trained), dictionaries, settings | lists)

    @classmethod
    def train(cls, spec: MemberSpec, corpus: Corpus, max_bytes: int | None, n_jobs: int) -> tuple[Self, np.ndarray]:
        data = [to_bytes(text) for text in corpus.texts]

        def build(rows: np.ndarray, shard: int, spread: float | None = None, most: int | None = None) -> Self:
            classes = _class_texts(corpus, data, rows)
            budgets = None if max_bytes is None else class_budgets(spec, classes, shard, max_bytes)
            trained = train_each_class(spec, classes, shard, budgets or [None] * len(classes), n_jobs, most)
            return cls.assemble(spec, trained, {"shard": shard, "budget": budgets and max(budgets), "spread": spread})

        def held_out(shard: int, trial: bool) -> tuple[np.ndarray, np.ndarray, float | None]:
            sizes, rows, spread = [], [], None
            step = -(-len(corpus.held_rows) // TRIAL_TEXTS)
            for fold in corpus.folds:
                member = build(fold.train, shard, None, TRIAL_SHARDS if trial else None)
                sample = fold.held[::step]
                if spread is None and not corpus.labels.multi_label:
                    spread = member.spread_on([data[row] for row in sample], corpus.truth(sample), n_jobs)
                rows.append(sample if trial else fold.held)
                margin = spec.options["margin"]
                tolerance = None if margin == "off" or spread is None else margin * spread
                sizes.append(member._score([corpus.texts[row] for row in rows[-1]], None, n_jobs, tolerance))
            return np.concatenate(sizes), np.concatenate(rows), spread

        everything = np.arange(len(data))
        lengths = [joined_length(texts) for texts in _class_texts(corpus, data, everything)]
        shards = candidate_sizes(lengths, None if size_bound(spec) else stated_reach(spec))
        if spec.options["cpc"] or spec.options["shard"] != "auto":
            shards = shards[:1] if spec.options["cpc"] else [spec.options["shard"]]
        with task(f"Training {spec.text}", len(shards) + 1) as advance:
            scores = []
            for shard in shards if len(shards) > 1 else []:
                sizes, rows, _ = held_out(shard, True)
                scores.append(merits(sizes, corpus.truth(rows), corpus.labels.multi_label).mean())
                advance(1)
            shard = shards[int(np.argmax(scores)) if scores else 0]
            sizes, _, spread = held_out(shard, False)
            return build(everything, shard, spread), sizes

    def revised(self, kept: list[int | None], new_texts: dict[int, list[str]], n_jobs: int) -> Self:
        """Class `i` of the result is this member's class `kept[i]` or, where that is None, is trained on `new_texts[i]`."""
        old = [
            TrainedClass(self.dictionaries[start:end], unused)
            for (start, end), unused in zip(
                pairwise(accumulate(self.layout["counts"], initial=0)), self.layout["unused"], strict=True
            )
        ]
        fresh = [[to_bytes(text) for text in new_texts[index]] for index, source in enumerate(kept) if source is None]
        new = iter(
            train_each_class(self.spec, fresh, self.layout["shard"], [self.layout["budget"]] * len(fresh), n_jobs)
        )
        return self.assemble(self.spec, [next(new) if source is None else old[source] for source in kept], self.layout)

    def sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        return self._score(texts, shortlist, n_jobs, self._tolerance)

    def exact_sizes(self, texts: Sequence[str], shortlist: np.ndarray | None = None, n_jobs: int = 1) -> np.ndarray:
        return self._score(texts, shortlist, n_jobs, None)

    def _score(
        self, texts: Sequence[str], shortlist: np.ndarray | None, n_jobs: int, tolerance: float | None
    ) -> np.ndarray:
        data = [to_bytes(text) for text in texts]
        sizes = np.zeros((len(data), self.classes))
        live = np.ones(sizes.shape, bool) if shortlist is None else shortlist
        measure = partial(self._prepared.bits, n_jobs=n_jobs)
        for chunk in _chunks(data, min(CHUNK_TEXTS, CHUNK_CELLS // len(self.dictionaries))):
            sizes[chunk] = score_in_rounds(data[chunk], self._counts, live[chunk], tolerance, measure)
        return sizes

    def spread_on(self, texts: Sequence[bytes], truth: np.ndarray, n_jobs: int) -> float | None:
        return measure_spread(texts, self._counts, truth, partial(self._prepared.bits, n_jobs=n_jobs))

    def notes(self) -> list[str]:
        notes = super().notes()
        if unused := sum(self.layout["unused"]):
            notes.append(
                f"{unused:,} bytes of training text lie past the compressor's reach and go unused. "
                "Leave out cpc and shard to use them."
            )
        return notes


def _class_texts(corpus: Corpus, data: list[bytes], rows: np.ndarray) -> list[list[bytes]]:
    parts = corpus.class_rows(rows)
    if corpus.labels.multi_label:  # The reference class is an even sample of all rows, as large as the largest class.
        parts[-1] = rows[:: max(len(rows) // max(*map(len, parts), 1), 1)]
    return [[data[row] for row in part.tolist()] for part in parts]


def _chunks(texts: Sequence[bytes], most_texts: int) -> Iterator[slice]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= CHUNK_BYTES or end - start >= most_texts or end == len(texts):
            yield slice(start, end)
            start, size = end, 0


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
        and (layout["spread"] is None or (type(layout["spread"]) is float and 0 <= layout["spread"] < 1e9))
    ):
        raise ValueError("the layout of a member's shards does not fit its classes and dictionaries")
