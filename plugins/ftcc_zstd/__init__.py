"""Zstandard, with a class's text as a raw dictionary or with one that the library trains."""

from collections.abc import Sequence
from contextlib import suppress

import zstandard

from ftcc_core import Description, Option, Options, hookimpl, window_dictionary

TRAINED_MAGIC = b"\x37\xa4\x30\xec"  # Not UTF-8, so no text starts with it.
TRAINED_SEGMENT_BYTES = 200
# A batch call sets up a context of its own, which costs about as much as compressing this much text.
BYTES_WORTH_A_BATCH_CALL = 4000
BYTES_A_CALL = 100
CONTEXT_BYTES = 150_000


@hookimpl
def describe() -> Description:
    return Description(
        summary="Zstandard with a raw or trained dictionary.",
        options=[Option("level", int, 9, "How hard to search for matches. It also sets the reach.", low=1, high=22)],
        thread_safe=True,
        library="zstd {}.{}.{}".format(*zstandard.ZSTD_VERSION),
    )


@hookimpl
def reach(options: Options) -> int:
    """As many bytes as the level's hash table has places. Earlier ones are mostly overwritten."""
    parameters = zstandard.ZstdCompressionParameters.from_level(options["level"])
    return 1 << min(parameters.hash_log, parameters.window_log)


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None, options: Options) -> bytes:
    if options["size"] != "prefix":
        limit = min(sum(map(len, samples)) if max_bytes is None else max_bytes, reach(options))
        with suppress(zstandard.ZstdError):  # The trainer refuses few samples, little text and small limits.
            return zstandard.train_dictionary(
                limit, [*samples], k=TRAINED_SEGMENT_BYTES, d=6, split_point=1.0, level=options["level"]
            ).as_bytes()
    raw = window_dictionary(samples, max_bytes, options, reach(options))
    return raw[1:] if raw.startswith(TRAINED_MAGIC) else raw


@hookimpl
def compress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    return prepare(dictionary, options).compressor.compress(data)


@hookimpl
def decompress(data: bytes, dictionary: bytes) -> bytes:
    return zstandard.ZstdDecompressor(dict_data=zstandard.ZstdCompressionDict(dictionary)).decompress(data)


@hookimpl
def prepare(dictionary: bytes, options: Options) -> "Sizer":
    return Sizer(dictionary, options["level"])


class Sizer:
    """Not for two threads at once: that crashes the process."""

    def __init__(self, dictionary: bytes, level: int) -> None:
        tables = zstandard.ZstdCompressionDict(dictionary)
        try:
            tables.precompute_compress(level=level)  # It checks the code tables at the head of a trained dictionary.
        except zstandard.ZstdError as error:
            raise ValueError("a zstd dictionary is damaged") from error
        self.compressor = zstandard.ZstdCompressor(level=level, dict_data=tables, write_dict_id=False)
        parameters = zstandard.ZstdCompressionParameters.from_level(level, dict_size=len(dictionary))
        self.nbytes = 2 * len(dictionary) + 5 * 2**parameters.hash_log + 4 * 2**parameters.chain_log + CONTEXT_BYTES

    def __call__(self, texts: Sequence[bytes]) -> list[int]:
        total = sum(map(len, texts))
        if not total or total + BYTES_A_CALL * len(texts) < BYTES_WORTH_A_BATCH_CALL:  # A batch call needs some text.
            return [8 * len(self.compressor.compress(text)) for text in texts]
        frames = self.compressor.multi_compress_to_buffer(list(texts))  # It runs without the GIL.
        return [8 * len(frames[index]) for index in range(len(frames))]
