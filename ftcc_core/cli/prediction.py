"""Reads files, classifies their rows and writes them out: the work of `ftcc predict` for one output."""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ftcc_core.cli.answer_columns import Answerer
from ftcc_core.support.cluster import map_in_order
from ftcc_core.support.pipeline import ahead
from ftcc_core.support.wording import counted
from ftcc_core.tables.layout import Batch, Layout
from ftcc_core.tables.read import read_rows
from ftcc_core.tables.reading import Reading
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.write import OutputFormat, write_batches

STDIN = Path("-")


@dataclass
class Prediction:
    answerer: Answerer
    reading: Reading
    bom: bool = False
    # Whether to read, classify and write at the same time.
    overlapped: bool = False
    scheduler: str | None = None
    rows: int = 0
    without_text: int = 0
    left_out: int = 0

    def run(self, typed: list[str] | None, paths: list[Path], output: Path | None) -> None:
        format = self.answerer.format
        with ExitStack() as stack:
            batches: Iterator[Rows] = stack.enter_context(closing(self._read(typed, paths)))
            first = list(islice(batches, 1))
            layout = Layout(self.answerer.examples())
            if not format.is_json:
                for rows in chain(first, self._look_ahead(first, paths)):
                    layout.include(rows)
            # A thread that waits on a pipe could not be stopped.
            overlapped = self.overlapped and paths and all(map(_can_be_reread, paths))
            if overlapped:
                batches = stack.enter_context(closing(ahead(batches)))
            answered = stack.enter_context(closing(self._answered(chain(first, batches))))
            if overlapped and not self.scheduler:
                answered = stack.enter_context(closing(ahead(answered)))
            write_batches(output, format, layout, answered, self.bom)

    def report(self, prefix: str = "") -> None:
        notices = logging.getLogger("ftcc")
        if self.left_out:
            notices.info("%sLeft out %s.", prefix, counted(self.left_out, "empty row"))
        if not self.rows:
            notices.info("%sThere were no rows to classify.", prefix)
        elif self.without_text:
            notices.info("%s%s of %s had no text.", prefix, counted(self.without_text, "row"), f"{self.rows:,}")

    def _read(self, typed: list[str] | None, paths: list[Path]) -> Generator[Rows]:
        if typed:
            name, *others = self.reading.text or ("text",)
            columns = {name: typed, **{other: [None] * len(typed) for other in others}}
            yield Rows(len(typed), columns, file="-t", text_names=[name])  # type: ignore[arg-type]
        for path in paths:
            yield from read_rows(path, self.reading)

    def _look_ahead(self, first: list[Rows], paths: list[Path]) -> Iterator[Rows]:
        """A header must name the columns of later files too, and those that only late rows have."""
        for path in filter(_can_be_reread, paths):
            if first and first[0].file == str(path) and not first[0].uneven:
                continue
            with closing(read_rows(path, self.reading)) as batches:
                for rows in batches:
                    yield rows
                    if not rows.uneven or self.answerer.format == OutputFormat.TABLE:
                        break

    def _answered(self, batches: Iterable[Rows]) -> Generator[Batch]:
        waiting: deque[Rows] = deque()

        def texts() -> Iterator[Any]:
            for rows in batches:
                self.rows, self.left_out = self.rows + rows.count, self.left_out + rows.left_out
                if rows.count:
                    waiting.append(rows)
                    yield self._texts(rows)

        with closing(map_in_order(Answerer.columns, self.answerer, texts(), self.scheduler)) as answers:
            for columns in answers:
                yield waiting.popleft(), columns

    def _texts(self, rows: Rows) -> Any:
        if (column := rows.arrow_texts()) is not None:
            from ftcc_core.tables.arrow import blank_flags

            self.without_text += int(blank_flags(column).sum())
            return column
        texts = rows.texts()
        self.without_text += texts.count("") + sum(map(str.isspace, texts))
        return texts


def _can_be_reread(path: Path) -> bool:
    return path != STDIN and (path.is_file() or path.is_dir())
