"""What a user may say about how a file is read."""

import re
from dataclasses import dataclass
from enum import StrEnum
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


SUFFIXES = {f".{format}": format for format in InputFormat} | {
    ".ndjson": InputFormat.JSONL,
    ".tab": InputFormat.TSV,
    ".pq": InputFormat.PARQUET,
}
SEPARATORS = ",;\t|"
# The marks of direction, and others without width, that come along when a cell is pasted. Joiners are part of words.
UNSEEN = "\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_UNSEEN = re.compile(f"[{UNSEEN}]")


@dataclass(frozen=True)
class Reading:
    text: tuple[str, ...] = ()
    label: str | None = None
    label_separator: str | None = None
    encoding: str = "utf-8"
    input_format: InputFormat | None = None
    sheet: str | None = None
    quotes: bool | None = None

    @property
    def text_names(self) -> tuple[str, ...]:
        return self.text or ("text",)

    @property
    def label_names(self) -> tuple[str, ...]:
        """The names that the label's column may have, the likeliest first."""
        return (self.label,) if self.label else ("label", "labels")


def caseless(text: str) -> str:
    """The form in which labels are compared."""
    return " ".join(normalize("NFKC", _UNSEEN.sub("", text)).casefold().split())


def folded(name: str) -> str:
    """The form in which columns' names are compared."""
    return caseless(name.replace("_", " "))
