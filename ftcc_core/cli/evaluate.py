"""`ftcc evaluate`."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ftcc_core.cli.common import (
    DataArgument,
    Jobs,
    JsonFlag,
    ModelArgument,
    check_output,
    load_model,
    read_data,
    reads_files,
)
from ftcc_core.cli.terminal import say, show, show_json, show_table
from ftcc_core.cli.training import when_unsure
from ftcc_core.errors import DataError, OptionError
from ftcc_core.support.wording import counted, listed, shortened
from ftcc_core.tables.labels import match_labels
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.evaluation.evaluate import Evaluation, Thresholds
    from ftcc_core.evaluation.metrics import Cut


@reads_files
def evaluate(
    model_path: ModelArgument,
    data_path: DataArgument,
    reading: Reading,
    as_json: JsonFlag = False,
    top: Annotated[int, typer.Option(metavar="K", min=0, help="How many confused pairs and mistakes to list.")] = 10,
    precision: Annotated[
        float | None, typer.Option(metavar="P", help="Find the thresholds at which this share of answers is right.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save a model that keeps the threshold.")
    ] = None,
    per_class: Annotated[bool, typer.Option("--per-class", help="Keep a threshold for each class instead.")] = False,
    fallback: Annotated[
        str | None, typer.Option(metavar="LABEL", help="What the saved model answers below its threshold.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")] = None,
    jobs: Jobs = 1,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    from msgspec import to_builtins

    from ftcc_core.evaluation.evaluate import evaluate as evaluated
    from ftcc_core.model.model_file import plain

    if (output or per_class or fallback is not None) and not (output and precision is not None):
        raise OptionError("To keep thresholds in a model, give both --precision and -o.")
    if output and report and output.resolve() == report.resolve():
        raise OptionError("-o and --report name the same file. Choose another path for one.")
    for path in {output, report, None}:
        check_output(path, model_path, data_path)
    if report:
        from ftcc_core.report import check_libraries

        check_libraries()
    model = load_model(model_path, jobs)
    data = read_data(data_path, reading, model)
    found = evaluated(model, data.texts, data.labels, precision)
    found = replace(found, mistakes=[replace(mistake, row=int(data.rows[mistake.row])) for mistake in found.mistakes])
    if found.unseen:
        uses = counted(sum(found.unseen.values()), "time")
        say(f"Labels that the model never saw count as wrong: {listed(found.unseen)}, met {uses}.")

    shortlisted = replace(found, confusions=found.confusions[:top], mistakes=found.mistakes[:top])
    if as_json:
        show_json(to_builtins(shortlisted, enc_hook=plain))
    else:
        _show(shortlisted, model.multi_label_)
    if report:
        from ftcc_core.report.pages import write_evaluation_report

        write_evaluation_report(report, model, found, data.texts)
        say(f"Wrote {report}.")
    if output and found.thresholds:
        model.min_confidence = _to_keep(found.thresholds, per_class)
        model.fallback = model.fallback if fallback is None else match_labels([fallback], model.classes_.tolist())[0]
        model.save(output)
        say(f"Saved {output}, which {when_unsure(model)} when unsure.")


def _to_keep(thresholds: "Thresholds", per_class: bool) -> float | dict[Any, float]:
    if per_class and any(thresholds.classes.values()):
        return thresholds.per_class
    if thresholds.overall is None:
        raise DataError(f"No threshold reaches a precision of {thresholds.precision}, so none was saved. Ask for less.")
    return thresholds.overall.min_confidence


def _show(found: "Evaluation", multi_label: bool) -> None:
    measure = "precision" if multi_label else "accuracy"
    cut_header = ["min confidence", "coverage", measure, "answered"]
    figures = {
        "texts": found.n,
        "exact match" if multi_label else "accuracy": found.accuracy,
        "macro F1": found.macro_f1,
        "micro F1": found.micro_f1,
        "weighted F1": found.weighted_f1,
        **({"precision a text": found.text_precision} if multi_label else {}),
        "calibration error": found.ece,
    }
    show_table(list(figures), [list(figures.values())])
    if found.kept:
        kept = f"coverage {found.kept['coverage']:.3f} and {measure} {found.kept['accuracy']:.3f}"
        show(f"These figures answer every text. The model's own thresholds give {kept}.")
    _section("Classes", ["class", "precision", "recall", "F1", "texts"], [*map(astuple, found.classes)])
    _section("Most confused", ["label", "predicted", "texts"], [*map(astuple, found.confusions)])
    _section(f"{measure.capitalize()} against coverage", cut_header, [_cut(cut) for cut in found.coverage[::-2]])
    _section(
        "Most confident mistakes (often wrong labels)",
        ["row", "label", "predicted", "confidence", "text"],
        [
            [row.row, _names(row.label), _names(row.predicted), row.confidence, shortened(" ".join(row.text.split()))]
            for row in found.mistakes
        ],
    )
    if thresholds := found.thresholds:
        cuts = [("(overall)", thresholds.overall), *thresholds.classes.items()]
        rows = [[name, *_cut(cut)] for name, cut in cuts]
        _section(f"Thresholds for a precision of {thresholds.precision}", ["class", *cut_header], rows)


def _section(title: str, header: list[str], rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        show()
        show_table(header, rows, title)


def _cut(cut: "Cut | None") -> list[Any]:
    if cut is None:
        return ["out of reach", 0.0, None, 0]
    # Rounded down, so that the printed threshold still answers these texts.
    return [f"{int(cut.min_confidence * 10_000) / 10_000:.4f}", cut.coverage, cut.accuracy, cut.count]


def _names(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, list) else str(label)
