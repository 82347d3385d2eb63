"""`ftcc predict`."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ftcc_core.cli.answer_columns import Answerer
from ftcc_core.cli.common import (
    BomFlag,
    Jobs,
    MinConfidence,
    ModelArgument,
    Scheduler,
    check_output,
    load_model,
    reading_for,
    reads_files,
)
from ftcc_core.cli.prediction import STDIN, Prediction
from ftcc_core.cli.terminal import until_pipe_closes
from ftcc_core.errors import OptionError
from ftcc_core.support.progress import unwatched, watched_by
from ftcc_core.support.threads import core_count
from ftcc_core.tables.reading import Reading
from ftcc_core.tables.write import OutputFormat, on_screen, usual_format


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
    output_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a file here for each FILE, and skip those that are done.")
    ] = None,
    format: Annotated[
        OutputFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"One of {', '.join(OutputFormat)}. [default: by OUT's name; a table on a terminal]",
        ),
    ] = None,
    bom: BomFlag = False,
    top: Annotated[int, typer.Option(metavar="K", min=0, help="Also give the K most probable classes.")] = 0,
    min_confidence: MinConfidence = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Classify texts: one row out for each row in, in order."""
    cores = core_count(jobs)
    if output_dir is not None:
        from ftcc_core.cli.many_files import Worker, predict_each

        if output or typed:
            raise OptionError("--output-dir writes a file for each FILE. Leave out -o and -t.")
        worker = Worker(model_path, reading, top, min_confidence, bom)
        predict_each(worker, paths or [], output_dir, format, cores, scheduler)
        return
    if not paths and not typed and sys.stdin.isatty():
        raise OptionError("There is nothing to classify. Name a FILE, give -t TEXT, or pipe lines in.")
    for path in paths or ():
        # Path.exists raises for a text that is too long to be a name.
        if path != STDIN and not os.path.lexists(path):
            raise OptionError(f"There is no file {str(path)!r}. Check the path, or put -t before a text.")
    paths = paths or ([] if typed else [STDIN])
    check_output(output, model_path, *paths)
    format = format or (OutputFormat.CSV if bom and not output else usual_format(output, next(iter(paths), None)))
    model = load_model(model_path, cores)
    answerer = Answerer(model, top, min_confidence, format, reading.label_separator)
    prediction = Prediction(answerer, reading_for(model, reading), bom, cores > 1, scheduler)
    # Rows on the screen are progress enough, and a bar would be drawn across them.
    with until_pipe_closes(), watched_by(unwatched) if on_screen(output) else nullcontext():
        prediction.run(typed, paths, output)
        prediction.report()
