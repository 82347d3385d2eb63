"""PPMd as an ftcc compressor. It learns a class by coding its dictionary, and then goes on to code the text.

There is no `prepare` hook: pyppmd cannot copy a trained model, so every text pays for the dictionary again.
"""

import pyppmd

from ftcc_core import Description, Option, Options, hookimpl

MODEL_BYTES = 8 << 20
# PPMd forgets all when its model is full. This much text fits at every order allowed.
REACH = 32_000


@hookimpl
def describe() -> Description:
    return Description(
        summary="PPMd, which predicts each byte from the few before it.",
        options=[Option("order", int, 5, "How many bytes of context to use.", low=2, high=16)],
        thread_safe=True,
        library=f"pyppmd {pyppmd.__version__}",
        api_version=1,
    )


@hookimpl
def reach() -> int:
    return REACH


@hookimpl
def train_dictionary(samples: list[bytes], max_bytes: int | None) -> bytes:
    return b"\n".join(samples)[:max_bytes]


@hookimpl
def compress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    encoder, _ = primed(dictionary, options)
    return encoder.encode(data) + encoder.flush(endmark=True)


@hookimpl
def decompress(data: bytes, dictionary: bytes, options: Options) -> bytes:
    _, head = primed(dictionary, options)
    return pyppmd.Ppmd8Decoder(options["order"], MODEL_BYTES).decode(head + data)[len(dictionary) :]


def primed(dictionary: bytes, options: Options) -> tuple[pyppmd.Ppmd8Encoder, bytes]:
    """An encoder that has seen the dictionary, and its output so far, which a decoder can make for itself."""
    encoder = pyppmd.Ppmd8Encoder(options["order"], MODEL_BYTES)
    return encoder, encoder.encode(dictionary)
