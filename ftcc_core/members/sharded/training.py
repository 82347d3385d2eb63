"""Trains the dictionaries of classes, within a byte budget where there is one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.errors import PluginError
from ftcc_core.members.sharded.prepared import call_for_bytes
from ftcc_core.members.sharded.shards import SMALLEST_DICTIONARY, Shard, counted_chunks, equal_shards, joined_length
from ftcc_core.members.spec import MemberSpec
from ftcc_core.support.progress import Advance, task
from ftcc_core.support.threads import map_in_threads


class TrainedClass(NamedTuple):
    dictionaries: list[bytes]
    length: int
    """Bytes of its text."""
    unused: int
    """Those that lie past the compressor's reach."""


def flatten(trained: Sequence[TrainedClass]) -> tuple[list[bytes], list[int]]:
    """All dictionaries in class order, and how many each class has."""
    dictionaries = [dictionary for one in trained for dictionary in one.dictionaries]
    return dictionaries, [len(one.dictionaries) for one in trained]


def mean_log_lengths(dictionaries: Sequence[bytes], counts: Sequence[int]) -> np.ndarray:
    """For each class, of its dictionaries."""
    logs = np.log1p([len(dictionary) for dictionary in dictionaries])
    return np.add.reduceat(logs, np.cumsum(counts) - counts) / counts


def stated_reach(spec: MemberSpec) -> int | None:
    reach = spec.call("reach") if spec.plugin.has("reach") else None
    if reach is not None and (type(reach) is not int or reach < 1):
        raise PluginError(f"Plugin {spec.plugin.name!r}: reach must return a positive int or None, not {reach!r}.")
    return reach


def size_bound(spec: MemberSpec) -> int | None:
    """The most bytes that the `size` option allows a dictionary."""
    return size if isinstance(size := spec.options["size"], int) else None


def class_budgets(
    spec: MemberSpec, classes: Sequence[list[bytes]], shard: int, max_bytes: int | None
) -> list[int] | None:
    """Splits `max_bytes` evenly among classes, and hands what a small one does not need to the others."""
    if max_bytes is None:
        return None
    needs = []
    for texts in classes:
        total, cpc = joined_length(texts), spec.options["cpc"]
        count, length = (cpc, -(-total // cpc)) if cpc else (-(-total // shard), min(total, shard))
        needs.append(max(count * min(length, size_bound(spec) or length), 1))
    left, level = max_bytes, max(needs)
    for served, need in enumerate(sorted(needs)):
        if need * (len(needs) - served) > left:
            level = max(left // (len(needs) - served), 1)
            break
        left -= need
    shares = [min(need, level) for need in needs]
    total = sum(shares)
    return [share * max_bytes // total for share in shares]


def train_each_class(
    spec: MemberSpec,
    classes: Sequence[list[bytes]],
    shard: int,
    budgets: list[int] | None,
    n_jobs: int,
    most_shards: int | None = None,
) -> list[TrainedClass]:
    """Cuts each class into shards of `shard` bytes, or as `cpc` says, and trains a dictionary on each."""
    cuts = [_cut(spec, texts, shard, budgets[index] if budgets else None) for index, texts in enumerate(classes)]
    if not spec.options["cpc"]:
        cuts = [(shards[:most_shards], bound) for shards, bound in cuts]
    threads = n_jobs if spec.plugin.description.thread_safe else 1
    jobs = [(samples, bound) for shards, bound in cuts for samples in shards]
    with task(f"Building dictionaries for {spec.text}", len(jobs)) as advance:
        trained = iter(map_in_threads(lambda job: _train_one(spec, *job, advance), jobs, threads))
    reach = stated_reach(spec)
    results = []
    for texts, (shards, bound) in zip(classes, cuts, strict=True):
        dictionaries = [next(trained) for _ in shards]
        whole = spec.options["size"] == "prefix" and bound is None
        lengths = map(joined_length, shards) if whole else map(len, dictionaries)
        unused = sum(max(length - reach, 0) for length in lengths) if reach else 0
        results.append(TrainedClass(dictionaries, joined_length(texts), unused))
    return results


def _cut(spec: MemberSpec, texts: list[bytes], shard: int, budget: int | None) -> tuple[list[Shard], int | None]:
    """A class's shards, and the most bytes that the dictionary of each may have."""
    bound, cpc = size_bound(spec), spec.options["cpc"]
    shards = counted_chunks(texts, cpc) if cpc else equal_shards(texts, shard)
    if budget is None:
        return shards, bound
    if not cpc:  # Fewer whole shards, since cutting all of them short would undo the choice of their size.
        shards = shards[: max(budget // min(shard, bound or shard), 1)]
    return shards, max(min(budget // len(shards), bound or budget), SMALLEST_DICTIONARY)


def _train_one(spec: MemberSpec, samples: Shard, max_bytes: int | None, advance: Advance) -> bytes:
    dictionary = call_for_bytes(spec, "train_dictionary", samples=samples, max_bytes=max_bytes)
    if max_bytes is not None and len(dictionary) > max_bytes:
        raise PluginError(
            f"Plugin {spec.plugin.name!r}: train_dictionary returned {len(dictionary):,} bytes where max_bytes was "
            f"{max_bytes:,}. Make it keep to max_bytes, or train without a size limit."
        )
    advance(1)
    return dictionary
