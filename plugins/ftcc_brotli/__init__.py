"""Brotli, with a class's text as an attached dictionary or, on the portable route, as a prefix."""

from collections.abc import Mapping
from typing import Any

import brotli

from ftcc_brotli.padding import PADDINGS
from ftcc_core import CLibrary, Description, Option, Options, hookimpl, window_dictionary

_ENCODER = "PrepareDictionary DestroyPreparedDictionary AttachPreparedDictionary SetParameter CompressStream IsFinished"
_DECODER = "AttachDictionary DecompressStream"
LIBRARY = CLibrary(
    "_brotli",
    [
        f"Brotli{side}{name}"
        for side, names in {"Encoder": _ENCODER, "Decoder": _DECODER}.items()
        for name in ["CreateInstance", "DestroyInstance", *names.split()]
    ],
)
REACH = {"direct": 2**25, "portable": 2**18}


@hookimpl
def describe() -> Description:
    return Description(
        summary="Brotli with a shared dictionary.",
        options=[
            # Below 5, brotli ignores an attached dictionary.
            Option("level", int, 5, "Brotli's quality: how hard to search for matches.", low=5, high=11),
            Option("padding", str, "full", "full suits short texts; light is faster on them.", choices=(*PADDINGS,)),
            Option("route", str, LIBRARY.best_route, "portable is slower, and runs anywhere.", choices=(*REACH,)),
        ],
        thread_safe=True,
        library=f"brotli {brotli.__version__}",
        cost=50 if LIBRARY.exports() else 1000,
    )


@hookimpl
def older_options(library: str) -> Mapping[str, str]:
    return {"padding": "light", "route": "direct" if "attached" in library else "portable"}


@hookimpl
def reach(options: Options) -> int:
    return REACH[options["route"]]


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None, options: Options) -> bytes:
    return window_dictionary(samples, max_bytes, options, reach(options))


@hookimpl
def compress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    if LIBRARY.is_direct(options["route"]):
        return prepare(dictionary, options).compress(data)
    compressor, _ = _after_prefix(dictionary, options)
    return compressor.process(PADDINGS[options["padding"]].add(data)) + compressor.finish()


@hookimpl
def decompress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    padding, window = PADDINGS[options["padding"]], _window(dictionary, options)
    if LIBRARY.is_direct(options["route"]):
        from ftcc_brotli.attached import decode

        return padding.remove(decode(data, window))
    _, prefix = _after_prefix(dictionary, options)
    return padding.remove(brotli.decompress(prefix + data)[len(window) :])


@hookimpl
def prepare(dictionary: bytes, options: Options) -> Any:
    if not LIBRARY.is_direct(options["route"]):
        return lambda texts: [8 * len(compress(text, dictionary, options)) for text in texts]
    from ftcc_brotli.attached import attach

    return attach(_window(dictionary, options), options["level"], PADDINGS[options["padding"]])


def _window(dictionary: bytes, options: Options) -> bytes:
    return PADDINGS[options["padding"]].masked(dictionary[-reach(options) :])


def _after_prefix(dictionary: bytes, options: Options) -> tuple[Any, bytes]:
    """A compressor that has read the dictionary, and what it wrote for it."""
    compressor = brotli.Compressor(quality=options["level"])
    return compressor, compressor.process(_window(dictionary, options)) + compressor.flush()
