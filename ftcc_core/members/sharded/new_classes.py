"""Biases for classes that are added without the earlier texts, and so with no held-out ones.

A class with little text compresses everything worse than the others do, and would never be chosen. Stretches of the
other classes' dictionaries show by how much: they are as foreign to it as to every class but their own.
"""

import numpy as np

from ftcc_core.members.member import Member
from ftcc_core.members.sharded import constants
from ftcc_core.members.sharded.biases import LARGEST_SHARE, Biases


def carried_biases(old: Biases, kept: list[int | None], old_lengths: np.ndarray, lengths: np.ndarray) -> Biases:
    """A new class gets the median prior, and the share that the trend suggests for its dictionaries' log length."""
    centred = old_lengths - old_lengths.mean()
    slope = (centred * old.shares).sum() / ((centred**2).sum() + 1)
    shares = (old.shares.mean() + slope * (lengths - old_lengths.mean())).clip(old.shares.min(), old.shares.max())
    priors = np.full(len(kept), np.median(old.priors))
    for index, source in enumerate(kept):
        if source is not None:
            shares[index], priors[index] = old.shares[source], old.priors[source]
    return Biases(shares, priors)


def measured_biases(old: Member, new: Member, kept: list[int | None], old_texts: int) -> Biases:
    """`new`'s biases, with those of its new classes moved to where foreign texts cost them what they cost others."""
    random, is_new = np.random.default_rng(0), np.array([source is None for source in kept])
    sources = random.permutation([source for source in kept if source is not None])[: constants.MOST_PEERS]
    # One kept class is not enough, since it cannot be its own peer.
    peers = np.isin(np.arange(old.classes), sources) if len(sources) > 1 else np.ones(old.classes, bool)
    owners, spread = np.resize(sources, constants.PROBES), constants.LENGTH_SPREAD
    lengths = sum(old.layout["lengths"]) / old_texts * np.geomspace(1 / spread, spread, constants.PROBES)
    lengths = lengths.clip(1, constants.LONGEST_PROBE).astype(np.int64)
    probes = [_stretch(old, owner, length, random) for owner, length in zip(owners, lengths, strict=True)]
    foreign = peers & (np.arange(old.classes) != owners[:, None])
    usual = np.median(old.exact_sizes(probes, foreign)[foreign].reshape(constants.PROBES, -1), axis=1, keepdims=True)
    own = new.exact_sizes(probes, np.tile(is_new, (constants.PROBES, 1)))[:, is_new]
    biases = Biases.from_layout(new.layout)
    ratios, factors = np.maximum(usual, 1) / np.maximum(own, 1), 1 + biases.shares
    factors[is_new] *= np.median(ratios, axis=0)
    return biases._replace(shares=(factors - 1).clip(-LARGEST_SHARE, LARGEST_SHARE))


def _stretch(member: Member, owner: int, length: int, random: np.random.Generator) -> str:
    counts = member.layout["counts"]
    dictionary = member.dictionaries[sum(counts[:owner]) + random.integers(counts[owner])]
    start = random.integers(max(len(dictionary) - length, 1))
    return dictionary[start : start + length].decode(errors="ignore")
