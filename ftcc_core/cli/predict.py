"""`ftcc predict`."""

import os
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from ftcc_core.cli.answer_columns import Answerer
from ftcc_core.cli.common import Jobs, MinConfidence, ModelArgument, Scheduler, check_output, load_model, reads_files
from ftcc_core.cli.terminal import say
from ftcc_core.errors import OptionError
from ftcc_core.support.cluster import map_in_order
from ftcc_core.support.progress import unwatched, watched_by
from ftcc_core.support.wording import counted
from ftcc_core.tables.layout import Batch, Layout
from ftcc_core.tables.read import read_rows
from ftcc_core.tables.reading import Reading
from ftcc_core.tables.rows import Rows
from ftcc_core.tables.write import OutputFormat, format_by_name, write_batches

STDIN = Path("-")


@reads_files
def predict(
    model_path: ModelArgument,
    reading: Reading,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Files or folders of texts; - for stdin.")
    ] = None,
    typed: Annotated[
        list[str] | None, typer.Option("-t", metavar="TEXT", help="A text to classify; repeat it for several.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write this file, not standard output.")
    ] = None,
    format: Annotated[
        OutputFormat | None, typer.Option(help="The output's format. [default: by OUT's name; a table on a terminal]")
    ] = None,
    top: Annotated[int, typer.Option(metavar="K", min=0, help="Also give the K most probable classes.")] = 0,
    min_confidence: MinConfidence = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Classify texts: one row out for each row in, in order."""
    if not paths and not typed and sys.stdin.isatty():
        raise OptionError("There is nothing to classify. Name a FILE, give -t TEXT, or pipe lines in.")
    for path in paths or ():
        # Path.exists raises for a text that is too long to be a name.
        if path != STDIN and not os.path.exists(path):  # noqa: PTH110
            raise OptionError(f"There is no file {str(path)!r}. Check the path, or put -t before a text.")
    paths = paths or ([] if typed else [STDIN])
    output = None if output == STDIN else output
    check_output(output, model_path, *paths)
    on_screen = output is None and sys.stdout.isatty()
    format = format or _usual_format(output, paths, on_screen)
    answerer = Answerer(load_model(model_path, jobs), top, min_confidence, format, reading.label_separator)

    # Rows on the screen are progress enough, and a bar would be drawn across them.
    quiet = watched_by(unwatched) if on_screen else nullcontext()
    with quiet, suppress(BrokenPipeError), closing(_read_all(typed, paths, reading)) as batches:
        first = list(islice(batches, 1))
        layout = Layout(answerer.examples())
        if not format.is_json:
            for rows in chain(first, _look_ahead(first, paths, reading, format)):
                layout.include(rows)
        with closing(_answered(chain(first, batches), answerer, reading, scheduler)) as answered:
            write_batches(output, format, layout, answered)


def _usual_format(output: Path | None, paths: list[Path], on_screen: bool) -> OutputFormat:
    if output and (named := format_by_name(output)):
        return named
    if on_screen:
        return OutputFormat.TABLE
    like_input = format_by_name(paths[0]) if paths else None
    return like_input if like_input in (OutputFormat.CSV, OutputFormat.TSV) else OutputFormat.JSONL


def _read_all(typed: list[str] | None, paths: list[Path], reading: Reading) -> Generator[Rows, None, None]:
    if typed:
        yield Rows(len(typed), {"text": typed}, file="-t")
    for path in paths:
        yield from read_rows(path, reading)


def _look_ahead(first: list[Rows], paths: list[Path], reading: Reading, format: OutputFormat) -> Iterator[Rows]:
    """A header must name the columns of later files too, and keys that only late rows of JSON have."""
    for path in paths:
        already_seen = first and first[0].file == str(path) and first[0].objects is None
        if path == STDIN or already_seen or not (path.is_file() or path.is_dir()):
            continue
        with closing(read_rows(path, reading)) as batches:
            for rows in batches:
                yield rows
                if rows.objects is None or format == OutputFormat.TABLE:
                    break


def _answered(
    batches: Iterable[Rows], answerer: Answerer, reading: Reading, scheduler: str | None
) -> Generator[Batch, None, None]:
    waiting: deque[Rows] = deque()
    count = empty = 0

    def texts() -> Iterator[list[str]]:
        nonlocal count, empty
        for rows in batches:
            if rows.count:
                waiting.append(rows)
                batch = rows.texts(reading)
                count, empty = count + rows.count, empty + batch.count("") + sum(map(str.isspace, batch))
                yield batch

    with closing(map_in_order(Answerer.columns, answerer, texts(), scheduler)) as answers:
        for columns in answers:
            yield waiting.popleft(), columns
    if not count:
        say("There were no rows to classify.")
    elif empty:
        say(f"{counted(empty, 'row')} of {count:,} had no text.")
