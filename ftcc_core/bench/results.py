"""The figures of measured cells, and the forms in which they are written."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ftcc_core.bench.grid import Cell
from ftcc_core.bench.measure import Measurement
from ftcc_core.bench.splits import Dataset
from ftcc_core.errors import OptionError
from ftcc_core.evaluation.metrics import calibration_error, is_right, reliability, score, share_interval
from ftcc_core.support.atomic import atomic_write
from ftcc_core.support.wording import visible
from ftcc_core.tables.write import format_by_name, write_records

HEADER = [
    "Model",
    "Accuracy",
    "95% interval",
    "Macro F1",
    "Weighted F1",
    "Train s",
    "Texts/s",
    "p50 ms",
    "p90 ms",
    "KB",
]
MARKDOWN_SUFFIXES = (".md", ".markdown")


@dataclass(frozen=True)
class Row:
    """One model on one data set. Scores pool the folds; costs are their mean. A failed cell has `error` and n = 0."""

    data: str
    model: str
    peer: bool
    n: int = 0
    accuracy: Any = None
    accuracy_low: Any = None
    accuracy_high: Any = None
    macro_f1: Any = None
    micro_f1: Any = None
    weighted_f1: Any = None
    text_precision: Any = None
    ece: Any = None
    train_seconds: Any = None
    texts_per_second: Any = None
    p50_ms: Any = None
    p90_ms: Any = None
    model_bytes: Any = None
    error: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, cell: Cell, by_split: Mapping[int, Measurement]) -> Row:
        folds, labels = by_split.values(), [label for split in by_split for label in dataset.splits[split].test.labels]
        predicted = [label for fold in folds for label in fold.predicted]
        scores, tops = score(labels, predicted), [fold.top_probability for fold in folds]
        known = [top for top in tops if top is not None]
        seconds_a_text, p50, p90 = np.mean([fold.speed for fold in folds], axis=0).tolist()
        right = is_right(labels, predicted)
        low, high = share_interval(right, dataset.test_groups(by_split))
        return cls(
            data=dataset.name,
            model=cell.name,
            peer=bool(cell.peer),
            n=scores.n // dataset.draws,
            accuracy=scores.accuracy,
            accuracy_low=low,
            accuracy_high=high,
            macro_f1=scores.macro_f1,
            micro_f1=scores.micro_f1,
            weighted_f1=scores.weighted_f1,
            text_precision=scores.text_precision,
            ece=calibration_error(reliability(np.concatenate(known), right)) if known else None,
            train_seconds=fmean(fold.fit_seconds for fold in folds),
            texts_per_second=1 / seconds_a_text,
            p50_ms=1000 * p50,
            p90_ms=1000 * p90,
            model_bytes=round(fmean(fold.size for fold in folds)),
        )

    def cells(self) -> list[str]:
        """As people read it, under `HEADER`."""
        if self.error:
            return [self.model, "failed", *[""] * (len(HEADER) - 2)]
        return [
            self.model,
            f"{self.accuracy:.3f}",
            f"{self.accuracy_low:.3f}–{self.accuracy_high:.3f}",
            f"{self.macro_f1:.3f}",
            f"{self.weighted_f1:.3f}",
            f"{self.train_seconds:,.2f}",
            f"{self.texts_per_second:,.0f}",
            f"{self.p50_ms:,.3f}",
            f"{self.p90_ms:,.3f}",
            f"{self.model_bytes / 1000:,.1f}",
        ]


@dataclass(frozen=True)
class Results:
    rows: list[Row]
    notes: dict[str, list[str]]
    """For each data set, how it was tested and what went wrong."""
    cells: dict[str, Cell] = field(repr=False)
    datasets: dict[str, Dataset] = field(repr=False)

    def of(self, data: str) -> list[Row]:
        """A data set's rows, the most accurate first."""
        return sorted((row for row in self.rows if row.data == data), key=lambda row: 1 if row.error else -row.accuracy)

    def records(self) -> list[dict[str, Any]]:
        return [asdict(row) for row in self.rows]

    def markdown(self) -> str:
        parts = []
        for data, notes in self.notes.items():
            rows = [[_code(row.model), *row.cells()[1:]] for row in self.of(data)]
            remarks = "\n".join(f"- {_escaped(note)}" for note in notes)
            parts += [f"## {_code(data)}", markdown_table(HEADER, rows), remarks]
        return "\n\n".join(parts) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes Markdown, or a table such as CSV or JSON, by the file's name."""
        check_format(Path(path))
        if Path(path).suffix.lower() in MARKDOWN_SUFFIXES:
            with atomic_write(path) as file:
                file.write(self.markdown().encode())
        else:
            write_records(Path(path), self.records())


def check_format(path: Path) -> None:
    if path.suffix.lower() not in MARKDOWN_SUFFIXES and not format_by_name(path):
        raise OptionError(f"The name {path} tells no format. End it in .csv, .json or .md; a page takes --report.")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines)


def _code(text: str) -> str:
    """A code span, in which no markup or link takes effect."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * (len(fence) > 1)
    return f"{fence}{space}{visible(text)}{space}{fence}"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~$#@|]|:(?=\S)|(?<=www)\.", r"\\\g<0>", visible(text))
