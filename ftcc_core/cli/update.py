"""`ftcc update`."""

from pathlib import Path
from typing import Annotated

import typer

from ftcc_core.cli.common import Jobs, ModelArgument, ModelOutput, check_output, load_model, read_data, reads_files
from ftcc_core.cli.terminal import say
from ftcc_core.cli.training import report_conflicts, save_and_sum_up
from ftcc_core.errors import OptionError
from ftcc_core.tables.labels import match_labels
from ftcc_core.tables.reading import Reading
from ftcc_core.wording import listed


@reads_files
def update(
    model_path: ModelArgument,
    output: ModelOutput,
    reading: Reading,
    new_path: Annotated[
        Path | None, typer.Argument(metavar="NEW", help="Labelled texts to add, of new classes or known ones.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the earlier texts of the classes in NEW.")] = False,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="A class to remove; repeat it for several.")
    ] = None,
    earlier_path: Annotated[
        Path | None, typer.Option("--data", metavar="DATA", help="The texts that the model was trained on.")
    ] = None,
    jobs: Jobs = 1,
) -> None:
    """Add examples to a model, or add, replace or remove classes."""
    if new_path is None and (replace or not remove):
        raise OptionError("Name a file of new texts" + (" for --replace." if replace else ", or a class to --remove."))
    check_output(output, model_path, new_path, earlier_path)
    model = load_model(model_path, jobs)
    before = model.classes_.tolist()
    new = read_data(new_path, reading, model) if new_path else None
    earlier = read_data(earlier_path, reading, model) if earlier_path else None
    if new:
        report_conflicts(new)
    model.update(
        new.texts if new else (),
        new.labels if new else (),
        replace=replace,
        remove=match_labels(remove or [], before),
        data=(earlier.texts, earlier.labels) if earlier else None,
    )
    after, touched = model.classes_.tolist(), set(new.all_labels if new else ())
    changes = {
        "New classes": [label for label in after if label not in before],
        "Replaced classes" if replace else "Classes with more texts": [label for label in before if label in touched],
        "Removed classes": [label for label in before if label not in after],
    }
    for change, labels in changes.items():
        if labels:
            say(f"{change}: {listed(labels, 10)}.")
    save_and_sum_up(model, output)
