"""What compressors that match a text against a window of earlier bytes have in common."""

import numpy as np

from ftcc_core.plugin.options import Options

SEGMENT_BYTES = 128
GRAM_BYTES = 6
GRAM_HASH_BITS = 20


def window_dictionary(samples: list[bytes], max_bytes: int | None, options: Options, reach: int) -> bytes:
    """The dictionary that the `size` option asks for. Either kind holds readable training text.

    A prefix is the samples, a line each. It is not cut to `reach`, so that the engine can report what goes unused.
    """
    text = b"\n".join(samples)
    limit = len(text) if max_bytes is None else min(max_bytes, len(text))
    if options["size"] == "prefix":
        return text[len(text) - limit :]
    return _common_segments(text, min(limit, reach))


def _common_segments(text: bytes, limit: int) -> bytes:
    """Up to `limit` bytes that cover the text's most repeated strings, the best last, where matches are cheapest."""
    width = min(SEGMENT_BYTES, limit)
    if width < GRAM_BYTES or len(text) < 2 * width:
        return text[len(text) - limit :]
    grams = _distinct_grams(text, width)
    worth = np.bincount(grams.ravel()) - 1
    worth[0] = 0
    chosen = []
    for rivals in np.array_split(np.arange(len(grams)), limit // width):
        gains = worth[grams[rivals]].sum(axis=1)
        if gains.max():
            best = int(rivals[gains.argmax()])
            chosen.append((int(gains.max()), best * width))
            worth[grams[best]] = 0
    return b"".join(text[start : start + width] for _, start in sorted(chosen)) or text[len(text) - limit :]


def _distinct_grams(text: bytes, width: int) -> np.ndarray:
    """The hashes of each segment's strings, segments × width. A repeat within a segment becomes 0."""
    length = len(text) - len(text) % width
    words = np.ndarray(length, "<u8", text + bytes(8), strides=1) << np.uint64(64 - 8 * GRAM_BYTES)
    hashes = (words * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - GRAM_HASH_BITS)
    grams = np.sort(hashes.astype(np.int32).reshape(-1, width))
    grams[:, 1:][grams[:, 1:] == grams[:, :-1]] = 0
    return grams
