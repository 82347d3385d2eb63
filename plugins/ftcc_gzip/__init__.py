"""gzip's algorithm, deflate, with a class's text as the preset dictionary."""

import zlib
from typing import Any

from ftcc_core import CLibrary, Description, Option, Options, hookimpl, window_dictionary

RAW_DEFLATE = -15  # The gzip container takes no dictionary, and its header would be the same for every class.
REACH = 32_506  # The 32 KiB window, less what zlib keeps for looking ahead.
LIBRARY = CLibrary(
    "zlib", ["zlibVersion", "deflateInit2_", "deflateSetDictionary", "deflateCopy", "deflate", "deflateEnd"]
)


@hookimpl
def describe() -> Description:
    return Description(
        summary="Deflate, as in gzip, with a preset dictionary.",
        options=[Option("level", int, 5, "How hard to search for matches.", low=1, high=9)],
        thread_safe=True,
        library=f"zlib {zlib.ZLIB_RUNTIME_VERSION}",
        cost=15,
    )


@hookimpl
def reach() -> int:
    return REACH


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None, options: Options) -> bytes:
    return window_dictionary(samples, max_bytes, options, REACH)


@hookimpl
def compress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    return _finish(_primed(dictionary, options), data)


@hookimpl
def decompress(data: bytes, dictionary: bytes) -> bytes:
    return zlib.decompressobj(RAW_DEFLATE, zdict=dictionary[-REACH:]).decompress(data)


@hookimpl
def prepare(dictionary: bytes, options: Options) -> Any:
    if LIBRARY.exports():  # The same sizes as below, but threads do not wait for each other.
        from ftcc_gzip.batch import prime

        return prime(dictionary[-REACH:], options["level"])
    primed = _primed(dictionary, options)
    return lambda texts: [8 * len(_finish(primed.copy(), text)) for text in texts]


def _primed(dictionary: bytes, options: Options) -> zlib._Compress:
    return zlib.compressobj(options["level"], wbits=RAW_DEFLATE, zdict=dictionary[-REACH:])


def _finish(compressor: zlib._Compress, data: bytes) -> bytes:
    return compressor.compress(data) + compressor.flush()
