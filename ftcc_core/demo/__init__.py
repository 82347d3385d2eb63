"""A small set of support tickets, model-written and model-labelled, for `ftcc demo`, the plugin checks and the docs."""

from pathlib import Path
from typing import NamedTuple

TICKETS = Path(__file__).with_name("tickets.csv")
RIVALS = ["phrase", "zstd", "brotli", "lz4", "gzip"]
NEW_TICKETS = [
    "You charged my card twice for one invoice",
    "The courier never came and tracking is stuck",
    "Could you add a way to print labels?",
    "Zebras graze at dawn",
]


class Part(NamedTuple):
    texts: list[str]
    labels: list[str]


def split(texts: list[str], labels: list[str]) -> tuple[Part, Part]:
    """Holds back every fifth ticket of each class."""
    held = set(sorted(range(len(texts)), key=labels.__getitem__)[::5])
    train, test = Part([], []), Part([], [])
    for row, (text, label) in enumerate(zip(texts, labels, strict=True)):
        part = test if row in held else train
        part.texts.append(text)
        part.labels.append(label)
    return train, test
