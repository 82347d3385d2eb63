"""Cuts a class's texts into shards, each of which becomes one dictionary."""

from collections.abc import Sequence

import numpy as np

from ftcc_core.plugin.options import Option, Options, byte_count

SMALLEST_DICTIONARY = 16
SMALLEST_SHARD = 256

SHARD_OPTIONS = [
    Option("cpc", int, None, "Cut each class by count into this many dictionaries, not into equal shards.", low=1),
    Option(
        "size",
        byte_count,
        "prefix",
        "What a dictionary is: the shard as it stands, its most common stretches, or those up to this many bytes.",
        low=SMALLEST_DICTIONARY,
        choices=("prefix", "trained"),
    ),
    Option(
        "shard",
        byte_count,
        "auto",
        "Bytes of training text in a shard. auto tries a few sizes on held-out texts.",
        low=SMALLEST_SHARD,
        choices=("auto",),
    ),
    Option(
        "handicaps",
        bool,
        True,
        "Learn each class's bias and prior, and correct its sizes for them. Not with cpc.",
    ),
    Option(
        "margin",
        float,
        2.5,
        "Stop scoring a class once it is this many standard errors behind. off scores every dictionary.",
        low=0,
        high=100,
        choices=("off",),
    ),
    Option(
        "memory", byte_count, 512 * 10**6, "Bytes of prepared dictionaries to keep. Others are prepared on each use."
    ),
]

Shard = list[bytes]


def has_biases(options: Options) -> bool:
    return bool(options["handicaps"]) and not options["cpc"]


def may_prune(options: Options) -> bool:
    return bool(options["margin"] != "off")


def joined_length(texts: Sequence[bytes]) -> int:
    """Their bytes, with a separator between each two."""
    return max(sum(map(len, texts)) + len(texts) - 1, 0)


def counted_chunks(texts: list[bytes], chunks: int) -> list[Shard]:
    """The published chunking: runs of ceil(n / chunks) texts, which can be fewer than `chunks`."""
    step = max(-(-len(texts) // chunks), 1)
    return [texts[start : start + step] for start in range(0, len(texts), step)] or [[]]


def equal_shards(texts: list[bytes], length: int) -> list[Shard]:
    """Shards of `length` bytes that cover the texts. They overlap rather than leave a short one.

    The texts are shuffled first, so that any one shard is a fair sample of its class.
    """
    total = joined_length(texts)
    texts = [texts[index] for index in np.random.default_rng(0).permutation(len(texts))]
    if total <= length:
        return [texts]
    offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
    starts = np.linspace(0, total - length, -(-total // length)).astype(np.int64)
    return [_stretch(texts, offsets, start, start + length) for start in starts.tolist()]


def _stretch(texts: list[bytes], offsets: np.ndarray, start: int, end: int) -> Shard:
    first, last = np.searchsorted(offsets, [start, end], "right") - 1
    shard = texts[first : last + 1]
    shard[-1] = shard[-1][: _character_start(shard[-1], end - offsets[last], -1)]
    shard[0] = shard[0][_character_start(shard[0], start - offsets[first], 1) :]
    return [text for text in shard if text]


def _character_start(text: bytes, place: int, step: int) -> int:
    """Moves a cut out of a character, so that a plugin can decode every sample."""
    while 0 < place < len(text) and text[place] & 0xC0 == 0x80:
        place += step
    return place
