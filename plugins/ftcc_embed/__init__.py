"""The `embed` plugin: a pretrained sentence encoder, and a logistic regression that gives each class's bits.

It is no lossless compressor. Each hook imports what it needs, so that listing plugins loads no runtime.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ftcc_core import Description, LabelMatrix, Option, Options, OutsideFile, hookimpl, name_in_words

OPTIONS = [
    Option("model", str, "Xenova/all-MiniLM-L6-v2", "The encoder: a name on the Hugging Face Hub, or a folder."),
    Option("revision", str, "main", "The branch, tag or commit on the Hub."),
    Option("file", str, None, "The ONNX file within the model. Unset, onnx/model.onnx or model.onnx."),
    Option("pooling", str, "mean", "How the tokens' vectors make the text's.", choices=("mean", "first")),
    Option("tokens", int, 128, "How many of a text's first tokens are read.", 8, 8192),
    Option("names", bool, True, "Whether class names that mean something count as examples."),
]


@hookimpl
def describe() -> Description:
    return Description(
        "A pretrained sentence encoder. Strong with few labels, but slow, and no lossless compressor.",
        OPTIONS,
        thread_safe=True,
        keeps_text=False,
        cost=4000,
        reveals="It holds no text, but a class's weights show what its texts are about, closely if it has only one.",
        modules=("onnxruntime", "tokenizers", "huggingface_hub"),
        extra="embed",
    )


@hookimpl
def outside_files(options: Options, recorded: Sequence[OutsideFile]) -> Sequence[OutsideFile]:
    from ftcc_embed.files import find_files

    return find_files(options, recorded)


@hookimpl
def vectors(
    texts: Sequence[str], options: Options, files: Sequence[OutsideFile], scratch: dict[str, Any], n_jobs: int
) -> np.ndarray:
    from ftcc_embed.encoder import open_encoder

    return open_encoder(options, files).encode_and_keep(texts, scratch, n_jobs)


@hookimpl
def vocabulary(options: Options, files: Sequence[OutsideFile]) -> Sequence[str]:
    from ftcc_embed.encoder import open_encoder

    return open_encoder(options, files).words()


@hookimpl
def train_classes(
    texts: Sequence[str],
    labels: LabelMatrix,
    rows: np.ndarray,
    weights: np.ndarray | None,
    names: list[str],
    max_bytes: int | None,
    options: Options,
    files: Sequence[OutsideFile],
    scratch: dict[str, Any],
    n_jobs: int,
) -> bytes:
    from ftcc_embed.encoder import open_encoder
    from ftcc_embed.training import train_head

    open_encoder(options, files).check_longest()
    spelled = [name_in_words(name) if options["names"] else "" for name in names]
    found = vectors([*texts, *spelled], options, files, scratch, n_jobs)
    return train_head(found[: len(texts)], labels, rows, weights, spelled, found[len(texts) :], max_bytes).to_bytes()


@hookimpl
def prepare_classes(
    dictionary: bytes, options: Options, files: Sequence[OutsideFile]
) -> Callable[[Sequence[str]], np.ndarray]:
    from ftcc_embed.encoder import open_encoder
    from ftcc_embed.head import Head

    head, encoder = Head.from_bytes(dictionary), open_encoder(options, files)
    return lambda texts: head.bits(encoder.encode(texts))
