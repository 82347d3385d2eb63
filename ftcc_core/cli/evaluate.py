"""`ftcc evaluate`."""

from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ftcc_core.cli.common import (
    DataArgument,
    Jobs,
    JsonFlag,
    ModelArgument,
    check_model_output,
    check_output,
    load_model,
    read_data,
    reads_files,
)
from ftcc_core.cli.findings import Details, SameThread, label_cell, show_as_json, show_section, text_cell
from ftcc_core.cli.terminal import say, show
from ftcc_core.cli.training import when_unsure
from ftcc_core.errors import DataError, OptionError
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.labels import match_labels
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.evaluation.evaluate import Evaluation, Thresholds
    from ftcc_core.voting.thresholds import Cut, Shortfall


@reads_files
def evaluate(
    model_path: ModelArgument,
    data_path: DataArgument,
    reading: Reading,
    as_json: JsonFlag = False,
    top: Annotated[
        int | None,
        typer.Option(
            metavar="K", min=0, help="How many rows each list shows. [default: 5; 10 with --json or --details]"
        ),
    ] = None,
    details: Details = False,
    precision: Annotated[
        float | None, typer.Option(metavar="P", help="Find the threshold at which new texts reach this precision.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save a model that keeps the threshold.")
    ] = None,
    per_class: Annotated[bool, typer.Option("--per-class", help="Find a threshold for each class instead.")] = False,
    fallback: Annotated[
        str | None, typer.Option(metavar="LABEL", help="What the saved model answers below its threshold.")
    ] = None,
    group: SameThread = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")] = None,
    jobs: Jobs = 1,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    from ftcc_core.evaluation.evaluate import evaluate as evaluated

    if (output or fallback is not None) and not (output and precision is not None):
        raise OptionError("To keep thresholds in a model, give both --precision and -o.")
    if per_class and precision is None:
        raise OptionError("--per-class finds a threshold for each class. Give --precision too.")
    if output and report and output.resolve() == report.resolve():
        raise OptionError("-o and --report name the same file. Choose another path for one.")
    check_model_output(output, model_path, data_path)
    for path in {report, None}:
        check_output(path, model_path, data_path)
    if report:
        from ftcc_core.report import check_libraries

        check_libraries()
    model = load_model(model_path, jobs)
    data = read_data(data_path, replace(reading, group=group), model)
    found = evaluated(model, data.texts, data.labels, precision, data.groups)
    found = replace(found, mistakes=[replace(mistake, row=int(data.rows[mistake.row])) for mistake in found.mistakes])
    if found.unseen:
        uses = counted(sum(found.unseen.values()), "time")
        say(f"Labels that the model never saw count as wrong: {listed(found.unseen)}, met {uses}.")

    if top is None:
        top = 10 if as_json or details else 5
    shortlisted = replace(found, confusions=found.confusions[:top], mistakes=found.mistakes[:top])
    refusal = _shortfall(found.thresholds, per_class) if output and found.thresholds else None
    if as_json:
        show_as_json(shortlisted)
    elif not refusal:
        _show(shortlisted, model.multi_label_, per_class, None if details else top)
    if report:
        from ftcc_core.report.pages import write_evaluation_report

        write_evaluation_report(report, model, found, data.texts)
        say(f"Wrote {report}.")
    if refusal:
        raise DataError(f"These texts cannot promise a precision of {precision:g}. Nothing was saved. {refusal.reason}")
    if output and (thresholds := found.thresholds):
        overall = thresholds.overall
        model.min_confidence = overall.min_confidence if overall and not per_class else thresholds.per_class
        model.precision = precision
        model.fallback = model.fallback if fallback is None else match_labels([fallback], model.classes_.tolist())[0]
        model.save(output)
        say(f"Saved {output}, which {when_unsure(model)} when unsure.")


def _shortfall(thresholds: Thresholds, per_class: bool) -> Shortfall | None:
    """Why the model could answer no text, if so."""
    if not per_class:
        return thresholds.shortfall
    return None if any(thresholds.classes.values()) else next(iter(thresholds.class_shortfalls.values()))


def _show(found: Evaluation, multi_label: bool, per_class: bool, top: int | None) -> None:
    """With no `top`, everything is shown."""
    measure = "precision" if multi_label else "accuracy"
    if found.thresholds:
        _show_promise(found.thresholds, per_class, top)
        show()
    _show_scores(found, multi_label)
    if found.kept:
        kept = f"{found.kept['coverage']:.1%} of the texts, with {measure} {found.kept['accuracy']:.3f}"
        show(f"These figures answer every text. With its own thresholds the model answers {kept}.")
    if top is None or not found.thresholds:
        _show_tables(found, measure, top)
    if top is not None and (found.thresholds or len(found.classes) > 2 * top):
        show()
        show("Add --details for every table and class.")


def _show_scores(found: Evaluation, multi_label: bool) -> None:
    low, high = found.accuracy_low, found.accuracy_high
    name = "Every label right:" if multi_label else "Accuracy:"
    show(f"{name} {found.accuracy:.3f} on {counted(found.n, 'text')} (95% interval {low:.3f} to {high:.3f}).")
    each_text = f" Precision a text: {found.text_precision:.3f}." * multi_label
    show(f"F1: macro {found.macro_f1:.3f}, micro {found.micro_f1:.3f}, weighted {found.weighted_f1:.3f}.{each_text}")
    show(f"Calibration error: {found.confidence_ece:.3f} for confidence, {found.ece:.3f} for probabilities.")


def _show_tables(found: Evaluation, measure: str, top: int | None) -> None:
    title, classes = "Classes", found.classes
    if top is not None and len(classes) > 2 * top:
        title, classes = f"The weakest of {len(classes):,} classes", sorted(classes, key=lambda row: row.f1)[:top]
    show_section(title, ["class", "precision", "recall", "F1", "texts"], [*map(astuple, classes)])
    show_section("Most confused", ["label", "predicted", "texts"], [*map(astuple, found.confusions)])
    cuts = found.coverage[:: -1 if top is None else -4]
    header = ["min confidence", "coverage", measure, "answered"]
    show_section(f"{measure.capitalize()} against coverage", header, [_cells(cut) for cut in cuts])
    show_section(
        "Most confident mistakes (often wrong labels)",
        ["row", "label", "predicted", "confidence", "text"],
        [
            [row.row, label_cell(row.label), label_cell(row.predicted), row.confidence, text_cell(row.text)]
            for row in found.mistakes
        ],
    )


def _show_promise(thresholds: Thresholds, per_class: bool, top: int | None) -> None:
    promise = f"a precision of {thresholds.precision:g}"
    if shortfall := _shortfall(thresholds, per_class):
        show(f"These texts cannot promise {promise}. {shortfall.reason}")
        return
    if not per_class and (cut := thresholds.overall):
        show(f"For {promise}, answer only from a confidence of {_cells(cut)[0]}.")
        here = f"{cut.coverage:.1%} of these texts, with a precision of {cut.accuracy:.3f}"
        show(f"That answers {here}. New texts like them reach {thresholds.precision:g} in nine draws of ten.")
        return
    pool = f"({len(thresholds.pooled):,} small classes)"
    names = {name: pool if name in thresholds.pooled else name for name in thresholds.classes}
    cuts = {names[name]: cut for name, cut in thresholds.classes.items() if cut}
    failed = {names[name]: shortfall for name, shortfall in thresholds.class_shortfalls.items()}
    answered = counted(sum(cut.count for cut in cuts.values()), "text")
    show(f"Thresholds for {promise} answer {answered} here. Each holds for new texts in nine draws of ten.")
    if thresholds.pooled:
        show("The small classes share a threshold, and reach the precision together, not each alone.")
    for name, shortfall in list(failed.items())[:top]:
        show(f"{name}: never answered. {shortfall.reason}")
    if top is not None and len(failed) > top:
        show(f"{len(failed) - top:,} more are never answered.")
    rows = [[name, *_cells(cut)] for name, cut in sorted(cuts.items(), key=lambda item: -item[1].count)]
    title = "Thresholds" if top is None or len(rows) <= top else f"The most used of {len(rows):,} thresholds"
    show_section(title, ["class", "min confidence", "coverage", "precision", "answered"], rows[:top])


def _cells(cut: Cut) -> list[Any]:
    # Rounded down, so that the printed threshold still answers these texts.
    return [f"{int(cut.min_confidence * 10_000) / 10_000:.4f}", cut.coverage, cut.accuracy, cut.count]
