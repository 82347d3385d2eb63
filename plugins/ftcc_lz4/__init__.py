"""LZ4's high-compression mode in the block format, with a class's text as the dictionary."""

from collections.abc import Mapping
from typing import Any

import lz4
import lz4.block

from ftcc_core import CLibrary, Description, Option, Options, hookimpl, window_dictionary

REACH = 65_535
SHORTEST_MATCH = 4
LARGEST_RATIO = 255

# The binding indexes the dictionary again for each text. The direct route does that once.
_SYMBOLS = "sizeofStateHC initStreamHC resetStreamHC_fast loadDictHC attach_HC_dictionary compress_HC_continue"
LIBRARY = CLibrary("lz4.block._block", [f"LZ4_{name}" for name in _SYMBOLS.split()])
ROUTES = ("direct", "portable")


@hookimpl
def describe() -> Description:
    return Description(
        summary="LZ4 in high-compression mode, with a dictionary.",
        options=[
            Option("level", int, 6, "How hard to search for matches.", low=3, high=12),
            Option("route", str, LIBRARY.best_route, "portable is slower, and runs anywhere.", choices=ROUTES),
        ],
        thread_safe=True,
        library=f"lz4 {lz4.library_version_string()}",
        cost=2 if LIBRARY.exports() else 25,
    )


@hookimpl
def older_options(library: str) -> Mapping[str, str]:
    return {"route": "direct" if "attached" in library else "portable"}


@hookimpl
def reach() -> int:
    return REACH


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None, options: Options) -> bytes:
    return window_dictionary(samples, max_bytes, options, REACH)


@hookimpl
def compress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    if LIBRARY.is_direct(options["route"]):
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
    if not LIBRARY.is_direct(options["route"]):
        return lambda texts: [8 * len(compress(text, dictionary, options)) for text in texts]
    from ftcc_lz4.attached import attach

    return attach(_window(dictionary), options["level"])


def _window(dictionary: bytes) -> bytes:
    """LZ4 cannot attach a dictionary that is shorter than a match."""
    return dictionary[-REACH:].rjust(SHORTEST_MATCH, b"\0")
