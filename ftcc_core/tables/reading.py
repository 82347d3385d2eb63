"""What a user may say about how a file is read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any
from unicodedata import normalize


class InputFormat(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    JSON = "json"
    PARQUET = "parquet"
    XLSX = "xlsx"
    FASTTEXT = "fasttext"
    LINES = "lines"
    EML = "eml"
    MBOX = "mbox"


SUFFIXES = {f".{format}": format for format in InputFormat} | {
    ".ndjson": InputFormat.JSONL,
    ".tab": InputFormat.TSV,
    ".pq": InputFormat.PARQUET,
    ".mbx": InputFormat.MBOX,
}
MAIL_FORMATS = (InputFormat.EML, InputFormat.MBOX)
SEPARATORS = ",;\t|"
# Where Prodigy says whether the annotator accepted the label.
VERDICT = "answer"
# Where a file that is to be filled in has the model's guess.
SUGGESTED = "suggested"
# The marks of direction, and others without width, that come along when a cell is pasted. Joiners are part of words.
UNSEEN = "\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_UNSEEN = re.compile(f"[{UNSEEN}]")


@dataclass(frozen=True)
class ModelColumns:
    """How a model's training file was read. As a dict, it is `Classifier.columns`."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    label_separator: str | None = None

    @classmethod
    def of(cls, saved: Mapping[str, Any] | None) -> ModelColumns:
        """A program may have stored anything there, so what has another shape is ignored."""
        saved = saved or {}
        text, label, separator = saved.get("text"), saved.get("label"), saved.get("label_separator")
        return cls(_names(text), _names(label), separator if isinstance(separator, str) else None)


def _names(value: Any) -> tuple[str, ...]:
    names = value if isinstance(value, list | tuple) else [value]
    return tuple(name for name in names if isinstance(name, str))


@dataclass(frozen=True)
class Reading:
    text: tuple[str, ...] = ()
    label: str | tuple[str, ...] | None = None
    label_separator: str | None = None
    encoding: str = "utf-8"
    input_format: InputFormat | None = None
    sheet: str | None = None
    quotes: bool | None = None
    header: bool = True
    whole_labels: bool = False
    group: str | None = None
    time: str | None = None
    sample_weight: str | None = None
    day_first: bool | None = None
    model: ModelColumns = field(default=ModelColumns(), repr=False)

    def for_model(self, columns: Mapping[str, Any] | None) -> Reading:
        """Where no column is named, those that the model was trained on come first."""
        # Numbers name columns only where there is no header.
        is_alike = (columns or {}).get("header", True) == self.header
        return replace(self, model=ModelColumns.of(columns if is_alike else None))

    @property
    def text_choices(self) -> list[tuple[str, ...]]:
        """The sets of columns that may hold the text, the likeliest first."""
        return [self.text] if self.text else [*filter(None, [self.model.text]), ("text",)]

    @property
    def label_choices(self) -> list[tuple[str, ...]]:
        """The sets of columns that may hold the labels, the likeliest first."""
        if self.label:
            return [_names(self.label)]
        return [*filter(None, [self.model.label]), ("label",), ("labels",), ("cats",), ("accept",)]

    @property
    def text_names(self) -> list[str]:
        return [name for choice in self.text_choices for name in choice]

    @property
    def label_names(self) -> list[str]:
        return [name for choice in self.label_choices for name in choice]

    @property
    def named_columns(self) -> dict[str, str]:
        """The columns that say something about each row, with the option that named each."""
        options = {"--group": self.group, "--time": self.time, "--sample-weight": self.sample_weight}
        return {name: option for option, name in options.items() if name}

    @cached_property
    def used_names(self) -> set[str]:
        """The folded names of all the columns that reading labelled texts may need."""
        return set(map(folded, [*self.text_names, *self.label_names, *self.named_columns, VERDICT]))

    def arguments(self) -> list[str]:
        """The command-line options that give this reading."""
        words = []
        for option in fields(self):
            value, name = getattr(self, option.name), option.name.replace("_", "-")
            if value == option.default or name == "model":
                continue
            if isinstance(value, bool):
                words.append(f"--{name}" if value else "--month-first" if name == "day-first" else f"--no-{name}")
            else:
                words += [word for one in _names(value) for word in (f"--{name}", str(one))]
        return words


def caseless(text: str) -> str:
    """The form in which labels are compared."""
    return " ".join(normalize("NFKC", _UNSEEN.sub("", text)).casefold().split())


@lru_cache(1 << 15)
def folded(name: str) -> str:
    """The form in which columns' names are compared."""
    return caseless(name.replace("_", " "))
