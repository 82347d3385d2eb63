"""Brotli, with a class's text as an attached dictionary or, where the binding hides that, as a prefix."""

from typing import Any

import brotli

from ftcc_core import CLibrary, Description, Option, Options, hookimpl, window_dictionary

LIBRARY = CLibrary("_brotli")
ATTACHED = LIBRARY.exports("BrotliEncoderPrepareDictionary")
# In a short text, a match adds more to brotli's code tables than it saves, or the text is stored as it is and all
# classes tie. So each text is followed by this tail, whose matches of many lengths pay for the tables in every class.
_LETTERS = b"etaoin shrdlu, ante."
TAIL = _LETTERS + b"".join(b"senatorial"[i % 3 :][: i % 8] + _LETTERS[i % 5 :][: 4 + i] for i in range(11)) + bytes(64)


@hookimpl
def describe() -> Description:
    return Description(
        summary="Brotli with a shared dictionary.",
        # Below 5, brotli ignores an attached dictionary.
        options=[Option("level", int, 5, "Brotli's quality: how hard to search for matches.", low=5, high=11)],
        thread_safe=True,
        library=f"brotli {brotli.__version__}, {'attached dictionary' if ATTACHED else 'dictionary as a prefix'}",
    )


@hookimpl
def reach() -> int:
    return 2**25 if ATTACHED else 2**18


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None, options: Options) -> bytes:
    return window_dictionary(samples, max_bytes, options, reach())


@hookimpl
def compress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    if ATTACHED:
        return prepare(dictionary, options).compress(data)
    compressor, _ = _after_prefix(dictionary, options)
    return compressor.process(data + TAIL) + compressor.finish()


@hookimpl
def decompress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    if ATTACHED:
        from ftcc_brotli.attached import decode

        return decode(data, dictionary[-reach() :]).removesuffix(TAIL)
    _, prefix = _after_prefix(dictionary, options)
    return brotli.decompress(prefix + data)[min(len(dictionary), reach()) :].removesuffix(TAIL)


@hookimpl
def prepare(dictionary: bytes, options: Options) -> Any:
    if not ATTACHED:
        return lambda texts: [8 * len(compress(text, dictionary, options)) for text in texts]
    from ftcc_brotli.attached import attach

    return attach(dictionary[-reach() :], options["level"])


def _after_prefix(dictionary: bytes, options: Options) -> tuple[Any, bytes]:
    """A compressor that has read the dictionary, and what it wrote for it."""
    compressor = brotli.Compressor(quality=options["level"])
    return compressor, compressor.process(dictionary[-reach() :]) + compressor.flush()
