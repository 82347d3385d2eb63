"""A small set of support tickets, model-written and model-labelled, for `ftcc demo`, the plugin checks and the docs."""

import csv
from collections import Counter
from pathlib import Path
from typing import NamedTuple

TICKETS = Path(__file__).with_name("tickets.csv")
NEW_TICKETS = [
    "You charged my card twice for one invoice",
    "The courier never came and tracking is stuck",
    "Could you add a way to print labels?",
    "Zebras graze at dawn",
]


class Part(NamedTuple):
    texts: list[str]
    labels: list[str]


def read_tickets() -> list[dict[str, str]]:
    with TICKETS.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def split(tickets: list[dict[str, str]]) -> tuple[Part, Part]:
    """Holds back every fifth ticket of each class."""
    train, test = Part([], []), Part([], [])
    seen: Counter[str] = Counter()
    for ticket in tickets:
        seen[ticket["label"]] += 1
        part = train if seen[ticket["label"]] % 5 else test
        part.texts.append(ticket["text"])
        part.labels.append(ticket["label"])
    return train, test
