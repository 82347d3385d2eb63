"""`ftcc drift`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ftcc_core.cli.common import Jobs, JsonFlag, ModelArgument, check_output, load_model, read_unlabelled, reads_files
from ftcc_core.cli.findings import FAILED_CHECK, Details, Top, label_cell, show_as_json, show_section, text_cell
from ftcc_core.cli.terminal import show
from ftcc_core.support.wording import counted
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.evaluation.drift import Drift

PHRASES_A_ROW = 3


@reads_files
def drift(
    model_path: ModelArgument,
    data_path: Annotated[Path, typer.Argument(metavar="DATA", help="Recent texts. They need no labels.")],
    reading: Reading,
    reference: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Texts that the model fits, to compare with. [default: its held-out texts]"),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help=f"Exit with {FAILED_CHECK} if there is drift.")] = False,
    as_json: JsonFlag = False,
    top: Top = 5,
    details: Details = False,
    jobs: Jobs = 1,
) -> None:
    """Tell from unlabelled texts whether a model still fits."""
    from ftcc_core.evaluation.drift import drift as measured

    check_output(None, model_path, data_path, reference)
    model = load_model(model_path, jobs)
    data = read_unlabelled(data_path, reading, model)
    usual = None if reference is None else read_unlabelled(reference, reading, model).texts
    found = measured(model, data.texts, usual, PHRASES_A_ROW * top)
    found = replace(found, strangest=[replace(each, row=int(data.rows[each.row])) for each in found.strangest[:top]])
    if as_json:
        show_as_json(found)
    else:
        _show(found, details, top)
    if strict and found.drifted:
        raise typer.Exit(FAILED_CHECK)


def _show(found: Drift, details: bool, top: int) -> None:
    if found.drifted:
        show(f"Drift in these {counted(found.n, 'text')}. {' '.join(found.reasons)}")
        show("Label a sample of them, then run `ftcc evaluate` on it, or train again with it.")
    else:
        show(f"No drift beyond noise in these {counted(found.n, 'text')}.")
    shares = {
        "unfamiliar texts": found.unfamiliar,
        "unusual words": found.odd_wording,
        "unsure answers": found.unsure,
        "odd lengths": found.odd_length,
    }
    rows = [[name, f"{share.now:.1%}", f"{share.usual:.1%}"] for name, share in shares.items()]
    rows.append(["mean confidence", f"{found.confidence.now:.3f}", f"{found.confidence.usual:.3f}"])
    show_section("", ["", "now", "usual"], rows)
    chance = f"chance alone gives about {found.class_shift_noise:.0%}"
    show(f"The mix of classes differs by {found.class_shift:.0%} of the answers; {chance}.")
    if not (found.drifted or details):
        return
    if found.new_phrases:
        show()
        phrases = ", ".join(f"{each.phrase} ({each.texts:,})" for each in found.new_phrases)
        show(f"New phrases, with their unfamiliar texts: {phrases}")
    classes = [[each.label, f"{each.now:.1%}", f"{each.usual:.1%}"] for each in found.classes]
    show_section("Classes whose share moved most", ["class", "now", "usual"], classes[: None if details else top])
    show_section(
        "Least familiar texts",
        ["row", "predicted", "confidence", "text"],
        [[each.row, label_cell(each.predicted), each.confidence, text_cell(each.text)] for each in found.strangest],
    )
