"""Typed options, declared once and validated from that declaration."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ftcc_core.errors import OptionError

Options = Mapping[str, Any]

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def byte_count(value: str | int) -> int:
    """Reads `4096`, `64KB` (64,000), `64KiB` (65,536) or `1.5MB` as a number of bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmg]i?)?b?", str(value).strip().lower())
    if not match:
        raise OptionError(f"{value!r} is not a size. Write a number of bytes, such as 4096, 64KB or 1.5MB.")
    return round(float(match[1]) * _UNITS[match[2] or ""])


@dataclass(frozen=True)
class Option:
    """One setting of a compressor.

    `type` turns the typed text into a value: `int`, `float`, `bool`, `str`, `byte_count` or a function of your own
    that returns one of those. `choices` are words that stand for themselves; with `str`, no other word is allowed.
    """

    name: str
    type: Callable[[str], Any]
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        """The values that this option takes, in words."""
        if self.type is str and self.choices:
            return " or ".join(self.choices)
        kinds: dict[Any, str] = {int: "a whole number", float: "a number", bool: "true or false", byte_count: "a size"}
        kind = kinds.get(self.type, "text")
        if self.low is not None:
            kind += f" from {self.low}"
        if self.high is not None:
            kind += f" up to {self.high}"
        return " or ".join([*self.choices, kind])

    @property
    def default_text(self) -> str:
        return "" if self.default is None else str(self.default).lower() if self.type is bool else str(self.default)

    def parse(self, text: str) -> Any:
        if text.lower() in self.choices:
            return text.lower()
        refusal = OptionError(f"{self.name}={text} is not allowed. Give {self.allowed}.")
        try:
            value = _TRUTHS[text.lower()] if self.type is bool else self.type(text)
        except KeyError, ValueError:
            raise refusal from None
        in_range = (self.low is None or value >= self.low) and (self.high is None or value <= self.high)
        if not in_range or (self.type is str and self.choices):
            raise refusal
        return value


def resolve(declared: Iterable[Option], given: Mapping[str, str]) -> dict[str, Any]:
    """Every declared option's value: the given one, checked, or else its default."""
    by_name = {option.name: option for option in declared}
    for name in given:
        if name not in by_name:
            raise OptionError(f"There is no option {name!r}. Choose from: {', '.join(by_name)}.")
    return {name: option.parse(given[name]) if name in given else option.default for name, option in by_name.items()}
