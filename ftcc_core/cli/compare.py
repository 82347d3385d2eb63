"""`ftcc compare`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ftcc_core.cli.common import DataArgument, Jobs, JsonFlag, check_output, load_model, read_data, reads_files
from ftcc_core.cli.findings import (
    FAILED_CHECK,
    Details,
    SameThread,
    Top,
    label_cell,
    show_as_json,
    show_section,
    text_cell,
)
from ftcc_core.cli.terminal import say, show
from ftcc_core.errors import OptionError
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.evaluation.compare import Comparison

_VERDICTS = {
    "better": "The new model is better",
    "worse": "The new model is worse",
    "undecided": "Neither model is better beyond noise",
}


class Requirement(StrEnum):
    NOT_WORSE = "not-worse"
    NO_CLASS_WORSE = "no-class-worse"
    BETTER = "better"
    NOTHING = "nothing"

    def met_by(self, found: Comparison) -> bool:
        return {
            Requirement.NOT_WORSE: found.verdict != "worse",
            Requirement.NO_CLASS_WORSE: "worse" not in (found.verdict, *(row.verdict for row in found.classes)),
            Requirement.BETTER: found.verdict == "better",
            Requirement.NOTHING: True,
        }[self]


@reads_files
def compare(
    old_path: Annotated[Path, typer.Argument(metavar="OLD", help="The model in use.")],
    new_path: Annotated[Path, typer.Argument(metavar="NEW", help="The model that would replace it.")],
    data_path: DataArgument,
    reading: Reading,
    require: Annotated[
        Requirement, typer.Option(help=f"Exit with {FAILED_CHECK} unless the new model is this, beyond noise.")
    ] = Requirement.NOT_WORSE,
    group: SameThread = None,
    as_json: JsonFlag = False,
    top: Top = 5,
    details: Details = False,
    jobs: Jobs = 1,
) -> None:
    """Test whether a new model is better than an old one, on labelled texts."""
    from ftcc_core.evaluation.compare import compare as compared

    check_output(None, old_path, new_path, data_path)
    old, new = load_model(old_path, jobs), load_model(new_path, jobs)
    reading = replace(reading, group=group)
    data, old_texts = read_data(data_path, reading, new), None
    if reading.for_model(old.columns).text_choices != reading.for_model(new.columns).text_choices:
        if not (data_path.is_file() or data_path.is_dir()):
            raise OptionError("The models read different columns, so DATA is read twice. Name a file, or give --text.")
        earlier = read_data(data_path, reading, old)
        text_of = dict(zip(earlier.rows, earlier.texts, strict=True))
        old_texts = [text_of.get(row, "") for row in data.rows]
    found = compared(old, new, data.texts, data.labels, data.groups, old_texts=old_texts)
    changes = [replace(change, row=int(data.rows[change.row])) for change in found.changes]
    if as_json:
        show_as_json(replace(found, changes=changes))
    else:
        _show(replace(found, changes=changes), None if details else top)
    if not require.met_by(found):
        say(f"The new model fails --require {require}.")
        raise typer.Exit(FAILED_CHECK)


def _show(found: Comparison, top: int | None) -> None:
    old, new = found.old, found.new
    p_value = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"
    show(f"{_VERDICTS[found.verdict]}: accuracy goes from {old.accuracy:.3f} to {new.accuracy:.3f}.")
    interval = f"95% interval {100 * found.gain_low:+.1f} to {100 * found.gain_high:+.1f}"
    show(f"That is {100 * found.gain:+.1f} points ({interval}; paired test, {p_value}).")
    show(f"{found.changed:,} of {counted(found.n, 'answer')} changed: {found.fixed:,} fixed, {found.broken:,} broken.")
    show(f"Macro F1 goes from {old.macro_f1:.3f} to {new.macro_f1:.3f}.")
    if worse := [row.label for row in found.classes if row.verdict == "worse"]:
        show(f"Classes that lose texts beyond noise: {listed(worse)}.")
    for name, side in (("old", old), ("new", new)):
        if side.kept:
            kept = f"{side.kept['coverage']:.1%} of the texts, with accuracy {side.kept['accuracy']:.3f}"
            show(f"With its own thresholds the {name} model answers {kept}.")

    losses = [row for row in found.classes if row.new_f1 < row.old_f1]
    gains = [row for row in reversed(found.classes) if row.new_f1 > row.old_f1]
    for title, rows in (("Classes that lose", losses), ("Classes that gain", gains)):
        show_section(
            title + _part(len(rows), top),
            ["class", "texts", "old F1", "new F1", "fixed", "broken"],
            [[row.label, row.support, row.old_f1, row.new_f1, row.fixed, row.broken] for row in rows[:top]],
        )
    show_section(
        "Changed answers, the broken ones first" + _part(found.changed, top),
        ["row", "label", "old", "new", "text"],
        [
            [change.row, *map(label_cell, (change.label, change.old, change.new)), text_cell(change.text)]
            for change in found.changes[:top]
        ],
    )


def _part(rows: int, top: int | None) -> str:
    return "" if top is None or rows <= top else f" ({top} of {rows:,}; --details shows all)"
