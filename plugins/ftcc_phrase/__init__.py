"""The `phrase` compressor: one parse for all classes, and a code for each that is tuned to tell them apart.

Each hook imports what it needs, so that listing plugins loads no numba and predicting loads no trainer.
"""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ftcc_core import Description, LabelMatrix, Option, Options, Phrases, hookimpl

if TYPE_CHECKING:
    from ftcc_phrase.coder import Coder

CLASS_BYTES = 2


def _chosen(name: str, kind: type, meaning: str, low: float, high: float) -> Option:
    """An option that training chooses unless it is given."""
    return Option(name, kind, "auto", meaning, low, high, ("auto",))


OPTIONS = [
    _chosen("cost", float, "How closely to fit the training texts. Lower suits noisy labels.", 0.001, 1000),
    _chosen("passes", int, "Passes over the training texts.", 1, 100),
    _chosen("pairs", float, "How much word pairs count beside words; 0 leaves them out.", 0, 10),
    _chosen("grams", float, "How much runs of letters count beside words; 0 leaves them out.", 0, 10),
    _chosen("focus", float, "How strongly to favour phrases that gather in few classes.", 0, 2),
    Option("opening", float, 1.5, "How much more a text's first words count; 0 treats all alike.", 0, 8),
    Option("entries", int, None, "Keep only this many of the most telling words, pairs and runs.", 1, 10_000_000),
]


@hookimpl
def describe() -> Description:
    summary = "One parse for all classes, with code lengths tuned to tell them apart."
    reveals = (
        "It holds hashes of words, which can confirm a guess, "
        "but no readable word, and no number, code or address that only one thread has."
    )
    return Description(
        summary, OPTIONS, thread_safe=True, keeps_text=False, format_version=2, cost=0.6, reveals=reveals
    )


@hookimpl
def train_classes(
    texts: Sequence[str],
    labels: LabelMatrix,
    rows: np.ndarray,
    max_bytes: int | None,
    options: Options,
    scratch: dict[str, Any],
    held: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> bytes:
    from ftcc_phrase.training.fitting import train

    return train(texts, labels, rows, max_bytes, options, scratch, held, weights, groups)


@hookimpl
def prepare_classes(dictionary: bytes) -> Callable[[Sequence[str]], np.ndarray]:
    from ftcc_phrase.dictionary import Dictionary
    from ftcc_phrase.scorer import Scorer

    return Scorer(Dictionary.from_bytes(dictionary)).sizes


@hookimpl
def prepare_phrases(dictionary: bytes) -> Callable[[str], Phrases]:
    from ftcc_phrase.dictionary import Dictionary
    from ftcc_phrase.scorer import Scorer

    return Scorer(Dictionary.from_bytes(dictionary)).phrases


@hookimpl
def summarize(dictionary: bytes) -> dict[str, Any]:
    from ftcc_phrase.dictionary import Dictionary

    opened = Dictionary.from_bytes(dictionary)
    if not opened.chosen:  # Format 1 chose nothing.
        return {}
    reading = opened.reading
    flags = {name: True for name in ("cased", "leading_digits", "word_lengths") if getattr(reading, name)}
    return {**json.loads(opened.chosen), "gram_lengths": list(reading.grams), **flags}


@hookimpl
def migrate(dictionary: bytes, version: int) -> bytes:
    from ftcc_phrase.dictionary import from_format_1

    return from_format_1(dictionary)


@hookimpl
def class_dictionary(dictionary: bytes, index: int) -> bytes:
    return index.to_bytes(CLASS_BYTES, "little") + dictionary


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None, options: Options) -> bytes:
    """The dictionary of a single class."""
    texts = [sample.decode("utf-8", "surrogateescape") for sample in samples] or [""]
    labels = LabelMatrix(np.arange(len(texts) + 1), np.zeros(len(texts), np.int32), 1, False)
    room = None if max_bytes is None else max_bytes - CLASS_BYTES
    return class_dictionary(train_classes(texts, labels, np.arange(len(texts)), room, options, {}), 0)


@lru_cache(2)
def _coder(dictionary: bytes) -> Coder:
    from ftcc_phrase.coder import Coder
    from ftcc_phrase.dictionary import Dictionary

    return Coder(Dictionary.from_bytes(dictionary[CLASS_BYTES:]), int.from_bytes(dictionary[:CLASS_BYTES], "little"))


@hookimpl
def compress(data: bytes, dictionary: bytes) -> bytes:
    return _coder(dictionary).compress(data)


@hookimpl
def decompress(data: bytes, dictionary: bytes) -> bytes:
    return _coder(dictionary).decompress(data)
