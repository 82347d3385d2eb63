"""Puts users' text and numbers into messages."""

import re
from collections.abc import Iterable

# Control characters, line separators, the marks that reorder text, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str, keep: str = "") -> str:
    """`text` on one line, with whatever a terminal would act on spelled out as an escape."""
    return _ACTIVE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def shortened(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def listed(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, and how many more there are."""
    every = list(values)
    shown = ", ".join(repr(shortened(value) if isinstance(value, str) else value) for value in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"
