"""Zstandard, with a class's text as a raw dictionary or with one that the library trains."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import zstandard

from ftcc_core import CLibrary, Description, Option, Options, hookimpl, window_dictionary

TRAINED_MAGIC = b"\x37\xa4\x30\xec"  # Not UTF-8, so no text starts with it.
TRAINED_SEGMENT_BYTES = 200
CONTEXT_BYTES = 150_000
DAMAGED = "a zstd dictionary is damaged"

# The binding's second backend has the same library, and exports it.
_SYMBOLS = (
    "createCDict_byReference sizeof_CDict freeCDict createCCtx CCtx_setParameter CCtx_refCDict compress2 freeCCtx"
)
LIBRARY = CLibrary("zstandard._cffi", [f"ZSTD_{name}" for name in _SYMBOLS.split()])
ROUTES = ("direct", "portable")
# The routes give the same sizes, unless a text has this many bytes and is this many times as long as the dictionary.
LONG_TEXT, LONG_RATIO = 128 * 1024, 6


@hookimpl
def describe() -> Description:
    return Description(
        summary="Zstandard with a raw or trained dictionary.",
        options=[
            Option("level", int, 9, "How hard to search for matches. It also sets the reach.", low=1, high=22),
            Option("route", str, LIBRARY.best_route, "portable is slower, and runs anywhere.", choices=ROUTES),
        ],
        thread_safe=True,
        library="zstd {}.{}.{}".format(*zstandard.ZSTD_VERSION),
        cost=5,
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
    return prepare(dictionary, options).compress(data)


@hookimpl
def decompress(data: bytes, dictionary: bytes) -> bytes:
    return zstandard.ZstdDecompressor(dict_data=zstandard.ZstdCompressionDict(dictionary)).decompress(data)


@hookimpl
def prepare(dictionary: bytes, options: Options) -> Any:
    if options["route"] == "direct" and LIBRARY.exports():
        from ftcc_zstd.digested import digest

        return digest(dictionary, options["level"])
    return _Bound(dictionary, options["level"], options["route"])


class _Bound:
    """Through the binding. Not for two threads at once: that crashes the process."""

    def __init__(self, dictionary: bytes, level: int, route: str) -> None:
        tables = zstandard.ZstdCompressionDict(dictionary)
        try:
            tables.precompute_compress(level=level)  # It checks the code tables at the head of a trained dictionary.
        except zstandard.ZstdError as error:
            raise ValueError(DAMAGED) from error
        used = tables if dictionary or route == "portable" else None  # The direct route ignores an empty dictionary.
        self._compress = zstandard.ZstdCompressor(level=level, dict_data=used, write_dict_id=False).compress
        self._route, self._long = route, max(LONG_TEXT, LONG_RATIO * len(dictionary))
        parameters = zstandard.ZstdCompressionParameters.from_level(level, dict_size=len(dictionary))
        self.nbytes = 2 * len(dictionary) + 5 * 2**parameters.hash_log + 4 * 2**parameters.chain_log + CONTEXT_BYTES

    def compress(self, text: bytes) -> bytes:
        if len(text) >= self._long:
            LIBRARY.is_direct(self._route)  # Refuses a text whose size would not be the one on the model's route.
        return self._compress(text)

    def __call__(self, texts: Sequence[bytes]) -> list[int]:
        return [8 * len(self.compress(text)) for text in texts]
