"""Measures the handicap of a class that is added without the earlier texts.

A class with little text compresses everything worse than the others do, and would never be chosen. Stretches of the
other classes' dictionaries show by how much: they are as foreign to it as to every class but their own.
"""

import numpy as np

from ftcc_core.members.member import Member
from ftcc_core.members.sharded.handicaps import LARGEST_HANDICAP

PROBES, MOST_PEERS, LONGEST_PROBE = 64, 9, 2000
# The gap changes with a text's length. Probes are about as long as the texts that the new class must not take.
LENGTH_SPREAD = 3
# The rest comes from the trend among known classes. Closing the whole gap takes too many of their texts.
MEASURED_SHARE = 0.75


def measured_handicaps(old: Member, new: Member, kept: list[int | None], old_texts: int) -> list[float]:
    """`new`'s handicaps, with those of its new classes moved to where foreign texts cost them what they cost others."""
    random, is_new = np.random.default_rng(0), np.array([source is None for source in kept])
    sources = random.permutation([source for source in kept if source is not None])[:MOST_PEERS]
    # One kept class is not enough, since it cannot be its own peer.
    peers = np.isin(np.arange(old.classes), sources) if len(sources) > 1 else np.ones(old.classes, bool)
    owners = np.resize(sources, PROBES)
    lengths = sum(old.layout["lengths"]) / old_texts * np.geomspace(1 / LENGTH_SPREAD, LENGTH_SPREAD, PROBES)
    lengths = lengths.clip(1, LONGEST_PROBE).astype(np.int64)
    probes = [_stretch(old, owner, length, random) for owner, length in zip(owners, lengths, strict=True)]
    foreign = peers & (np.arange(old.classes) != owners[:, None])
    usual = np.median(old.exact_sizes(probes, foreign)[foreign].reshape(PROBES, -1), axis=1, keepdims=True)
    own = new.exact_sizes(probes, np.tile(is_new, (PROBES, 1)))[:, is_new]
    factors = 1 + np.array(new.layout["handicaps"])
    factors[is_new] *= 1 + MEASURED_SHARE * (np.median((usual + 1) / (own + 1), axis=0) - 1)
    return list((factors - 1).clip(-LARGEST_HANDICAP, LARGEST_HANDICAP).round(5).tolist())


def _stretch(member: Member, owner: int, length: int, random: np.random.Generator) -> str:
    counts = member.layout["counts"]
    dictionary = member.dictionaries[sum(counts[:owner]) + random.integers(counts[owner])]
    start = random.integers(max(len(dictionary) - length, 1))
    return dictionary[start : start + length].decode(errors="ignore")
