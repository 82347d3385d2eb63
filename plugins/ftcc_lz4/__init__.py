"""LZ4's high-compression mode in the block format, with a class's text as the dictionary."""

from typing import Any

import lz4
import lz4.block

from ftcc_core import CLibrary, Description, Option, Options, hookimpl, window_dictionary

REACH = 65_535
SHORTEST_MATCH = 4
LARGEST_RATIO = 255

LIBRARY = CLibrary("lz4.block._block")
# The binding indexes the dictionary again for each text. Where it exports the library, that is done once.
ATTACHED = LIBRARY.exports("LZ4_attach_HC_dictionary")


@hookimpl
def describe() -> Description:
    return Description(
        summary="LZ4 in high-compression mode, with a dictionary.",
        options=[Option("level", int, 6, "How hard to search for matches.", low=3, high=12)],
        thread_safe=True,
        library=f"lz4 {lz4.library_version_string()}, {'attached' if ATTACHED else 'reloaded'} dictionary",
    )


@hookimpl
def reach() -> int:
    return REACH


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None, options: Options) -> bytes:
    return window_dictionary(samples, max_bytes, options, REACH)


@hookimpl
def compress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    if ATTACHED:
        return prepare(dictionary, options).compress(data)
    return lz4.block.compress(
        data, "high_compression", store_size=False, compression=options["level"], dict=_window(dictionary)
    )


@hookimpl
def decompress(data: bytes, dictionary: bytes) -> bytes:
    room = min(LARGEST_RATIO * len(data), 2**31 - 1)
    return lz4.block.decompress(data, uncompressed_size=room, dict=_window(dictionary))


@hookimpl
def prepare(dictionary: bytes, options: Options) -> Any:
    if not ATTACHED:
        return lambda texts: [8 * len(compress(text, dictionary, options)) for text in texts]
    from ftcc_lz4.attached import attach

    return attach(_window(dictionary), options["level"])


def _window(dictionary: bytes) -> bytes:
    """LZ4 cannot attach a dictionary that is shorter than a match."""
    return dictionary[-REACH:].rjust(SHORTEST_MATCH, b"\0")
