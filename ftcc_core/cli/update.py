"""`ftcc update`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ftcc_core.cli.common import (
    GroupColumn,
    Jobs,
    ModelArgument,
    ModelOutput,
    SampleWeightColumn,
    TimeColumn,
    check_model_output,
    load_model,
    read_data,
    reads_files,
)
from ftcc_core.cli.terminal import say
from ftcc_core.cli.training import report_conflicts, save_and_sum_up
from ftcc_core.errors import DataError, OptionError
from ftcc_core.support.wording import listed
from ftcc_core.tables.labels import match_labels
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.tables.labelled import LabelledFile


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
    earlier_paths: Annotated[
        list[Path] | None,
        typer.Option("--data", metavar="DATA", help="The texts that the model was trained on; repeat it for several."),
    ] = None,
    group: GroupColumn = None,
    time: TimeColumn = None,
    sample_weight: SampleWeightColumn = None,
    jobs: Jobs = 1,
) -> None:
    """Add examples to a model, or add, replace or remove classes."""
    if new_path is None and (replace or not remove):
        raise OptionError("Name a file of new texts" + (" for --replace." if replace else ", or a class to --remove."))
    check_model_output(output, model_path, new_path, *earlier_paths or ())
    from ftcc_core.model.updating import ASK

    model = load_model(model_path, jobs)
    before = model.classes_.tolist()
    reading = dataclasses.replace(reading, group=group, time=time, sample_weight=sample_weight)
    new = read_data(new_path, reading, model) if new_path else None
    files = [read_data(path, reading, model) for path in earlier_paths or ()]
    earlier: Any = (_joined(files, "texts"), _joined(files, "labels")) if files else None
    files += [new] if new else []
    if new:
        report_conflicts(new)
    texts, labels = (new.texts, new.labels) if new else ((), ())
    try:
        model.update(
            texts,
            labels,
            replace=replace,
            remove=match_labels(remove or [], before),
            data=earlier,
            groups=_joined(files, "groups"),
            sample_weight=_joined(files, "sample_weights"),
            times=_joined(files, "times"),
        )
    except DataError as error:
        ask = "Give --data FILE for each file that it was trained or updated on."
        raise DataError(str(error).replace(ASK, ask)) from None
    after, touched = model.classes_.tolist(), set(new.all_labels if new else ())
    changes = {
        "New classes": [label for label in after if label not in before],
        "Replaced classes" if replace else "Classes with more texts": [label for label in before if label in touched],
        "Removed classes": [label for label in before if label not in after],
    }
    for change, classes in changes.items():
        if classes:
            say(f"{change}: {listed(classes, 10)}.")
    if model.min_confidence and not model.precision:
        say("The thresholds are from before this update. Choose them again with `ftcc evaluate --precision`.")
    if model.bands:
        say("The bands are from before this update. Choose them again with `ftcc distill`.")
    model.columns = model.columns or (new.columns if new else None)
    save_and_sum_up(model, output)


def _joined(files: list[LabelledFile], column: str) -> list[Any] | None:
    """A column of several files, as if they were one."""
    return [value for file in files for value in getattr(file, column) or ()] or None
