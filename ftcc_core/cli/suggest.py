"""`ftcc suggest`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ftcc_core.cli.common import (
    BomFlag,
    Jobs,
    ModelArgument,
    check_output,
    load_model,
    read_data,
    read_unlabelled,
    reading_for,
    reads_files,
    write_rows,
)
from ftcc_core.cli.terminal import say
from ftcc_core.support.wording import counted
from ftcc_core.tables.reading import Reading


@reads_files
def suggest(
    model_path: ModelArgument,
    path: Annotated[Path, typer.Argument(metavar="UNLABELLED", help="Texts to choose from; - for stdin.")],
    reading: Reading,
    count: Annotated[int, typer.Option("-n", metavar="N", min=1, help="How many rows to give.")] = 100,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the rows here, in the name's format.")
    ] = None,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Leave out the texts that have a label here; repeat it for several."),
    ] = None,
    bom: BomFlag = False,
    jobs: Jobs = 1,
) -> None:
    """Pick the texts that are best to label next."""
    from ftcc_core.evaluation.suggest import suggest as suggested

    check_output(output, model_path, path, *labelled or ())
    model = load_model(model_path, jobs)
    done = [text for file in labelled or () for text in read_data(file, reading, model).texts]
    data = read_unlabelled(path, reading, model, keep_rows=True)
    picks = suggested(model, data.texts, count, done)

    names = reading_for(model, reading).label_names
    present = [name for name in names if any(rows.find_all(name) for rows in data.batches)]
    # The guess has a column of its own, so that training never takes an unchecked one for a label.
    added: dict[str, list[Any]] = {} if present else {names[0]: [None] * len(picks)}
    added["suggested"] = [pick.suggested for pick in picks]
    added["confidence"] = [round(pick.confidence, 4) for pick in picks]
    write_rows(output, data, [pick.row for pick in picks], added, bom)
    place, column = f" to {output}" if output else "", (present or names)[0]
    say(f"Wrote {counted(len(picks), 'row')}{place}, the most useful first. Fill in the column {column!r}.")
    if (taught := model.ensemble_.taught) and taught["unlabelled"]:
        say("This model was taught, which hides its doubts. One trained on the labels alone makes better picks.")
