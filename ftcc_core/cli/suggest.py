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
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.reading import SUGGESTED, Reading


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
    from ftcc_core.tables.csv_writer import POSSIBLE_GUARD

    check_output(output, model_path, path, *labelled or ())
    model = load_model(model_path, jobs)
    files = [read_data(file, reading, model, may_be_empty=True) for file in labelled or ()]
    data = read_unlabelled(path, reading, model, keep_rows=True)
    done = {POSSIBLE_GUARD.sub("", text) for file in files for text in file.texts}
    # The texts to choose from may have a guard too, or a line that looks like one.
    done |= {text for text in data.texts if done and POSSIBLE_GUARD.sub("", text) in done}
    picks = suggested(model, data.texts, count, list(done))

    choices = reading_for(model, reading).label_choices
    present = {name for choice in choices for name in choice if any(rows.find_all(name) for rows in data.batches)}
    # Only a single label column has other names that can stand in for it.
    names = next((choice for choice in choices if len(choice) > 1 or choice[0] in present), choices[0])
    added: dict[str, list[Any]] = {name: [None] * len(picks) for name in names if name not in present}
    # The guess has a column of its own, so that training never takes an unchecked one for a label.
    added[SUGGESTED] = [pick.suggested for pick in picks]
    added["confidence"] = [round(pick.confidence, 4) for pick in picks]
    write_rows(output, data, [pick.row for pick in picks], added, bom)
    place, columns = f" to {output}" if output else "", f"column{'s' * (len(names) > 1)} {listed(names)}"
    say(f"Wrote {counted(len(picks), 'row')}{place}, the most useful first. Fill in the {columns}.")
    if (taught := model.ensemble_.taught) and taught["unlabelled"]:
        say("This model was taught, which hides its doubts. One trained on the labels alone makes better picks.")
