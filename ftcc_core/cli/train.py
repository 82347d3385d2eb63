"""`ftcc train`."""

from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from ftcc_core.cli.common import (
    DataArgument,
    GroupColumn,
    Jobs,
    MinConfidence,
    ModelOutput,
    SampleWeightColumn,
    TimeColumn,
    check_model_output,
    read_data,
    read_unlabelled,
    reads_files,
)
from ftcc_core.cli.terminal import say
from ftcc_core.cli.training import check_label_column, report_conflicts, save_and_sum_up
from ftcc_core.errors import OptionError
from ftcc_core.plugin.options import byte_count
from ftcc_core.plugin.registry import DEFAULT_MEMBER, ensemble_members
from ftcc_core.support.wording import counted
from ftcc_core.tables.labels import match_labels
from ftcc_core.tables.reading import Reading

FEW_LABELS = 20


@reads_files
def train(
    data_path: DataArgument,
    output: ModelOutput,
    reading: Reading,
    members: Annotated[
        list[str] | None,
        typer.Option(
            "--compressor",
            "-c",
            metavar="MEMBER",
            help=f"A member, as name or name:option=value,...; repeat it for an ensemble. [default: {DEFAULT_MEMBER}]",
        ),
    ] = None,
    voting: Annotated[
        str | None, typer.Option(metavar="RULE", help="How members decide together: learned, average or majority.")
    ] = None,
    weights: Annotated[str | None, typer.Option(metavar="W,W,...", help="The members' weights, in order.")] = None,
    max_size: Annotated[str | None, typer.Option(metavar="SIZE", help="Bound the model's file, as in 1MB.")] = None,
    class_weight: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=W", help="Let a class count W times; repeat it for several. Or: balanced."),
    ] = None,
    group: GroupColumn = None,
    time: TimeColumn = None,
    sample_weight: SampleWeightColumn = None,
    precision: Annotated[
        float | None, typer.Option(metavar="P", help="Abstain as needed for this share of answers to be right.")
    ] = None,
    per_class: Annotated[bool, typer.Option("--per-class", help="Keep that precision in each class.")] = False,
    min_confidence: MinConfidence = None,
    fallback: Annotated[
        str | None, typer.Option(metavar="LABEL", help="What the model answers where it would abstain.")
    ] = None,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Texts with no label, to learn from too.")
    ] = None,
    teacher: Annotated[
        list[str] | None,
        typer.Option(metavar="MEMBER", help="A member that teaches the model, and is not saved in it."),
    ] = None,
    jobs: Jobs = 1,
) -> None:
    """Train a model on labelled texts."""
    check_model_output(output, data_path, unlabelled)
    if str(data_path) == str(unlabelled) == "-":
        raise OptionError("DATA and --unlabelled cannot both be standard input. Name a file for one.")
    from ftcc_core.classifier import Classifier
    from ftcc_core.model.training import parse_members, settled_voting
    from ftcc_core.voting.thresholds import check_precision

    # Mistakes in the options come out before a large file is read.
    members = [member for entry in members or [DEFAULT_MEMBER] for member in ensemble_members(entry)]
    shares = None if weights is None else [_number(part, "--weights 2,1") for part in weights.split(",")]
    settled_voting(voting, shares, len(parse_members(members)))
    teachers = [member for entry in teacher or [] for member in ensemble_members(entry)]
    if teachers:
        parse_members(teachers)
    budget = None if max_size is None else byte_count(max_size)
    boosts = _class_weights(class_weight or [])
    if precision is not None:
        check_precision(precision)
        if min_confidence is not None:
            raise OptionError("--precision finds the threshold that --min-confidence sets. Give one of them.")
    elif per_class:
        raise OptionError("--per-class needs --precision.")
    elif fallback is not None and min_confidence is None:
        say("The fallback is used only below a threshold. Give --min-confidence here or to `ftcc predict`.")

    data = read_data(data_path, replace(reading, group=group, time=time, sample_weight=sample_weight))
    check_label_column(data)
    report_conflicts(data)
    classes = set(data.all_labels)
    model = Classifier(
        members,
        voting=voting,
        weights=shares,
        n_jobs=jobs,
        max_size=budget,
        class_weight=boosts if isinstance(boosts, str) else _by_class(boosts, classes),
        min_confidence={} if per_class else min_confidence,
        precision=precision,
        teacher=teachers or None,
        fallback=None if fallback is None else match_labels([fallback], classes)[0],
    )
    model.columns = data.columns
    # Unlike --text, the model's columns give way to `text` in a file that lacks them.
    more = read_unlabelled(unlabelled, replace(reading, text=()), model).texts if unlabelled else None
    say(f"Training on {counted(len(data.texts), 'text')}.")
    model.fit(data.texts, data.labels, data.groups, data.sample_weights, more, data.times)
    save_and_sum_up(model, output)
    found = model.info()
    has_help = teachers or unlabelled or any(member["files"] for member in found["members"])
    if not has_help and median(row["texts"] for row in found["classes"]) < FEW_LABELS:
        say("With so few labels, --unlabelled FILE and --teacher embed help most; `ftcc suggest` picks what to label.")


def _by_class(weights: dict[Any, float], classes: set[Any]) -> dict[Any, float] | None:
    return dict(zip(match_labels(list(weights), classes), weights.values(), strict=True)) or None


def _class_weights(typed: list[str]) -> dict[Any, float] | str:
    if [item.lower() for item in typed] == ["balanced"]:
        return "balanced"
    example = "--class-weight urgent=3"
    pairs = [item.rpartition("=") for item in typed]
    if not all(label for label, _, _ in pairs):
        raise OptionError(f"A class weight needs a label and a number, as in {example}. Or give balanced alone.")
    if len({label for label, _, _ in pairs}) < len(pairs):
        raise OptionError("--class-weight names a class twice. Give one weight for each.")
    return {label: _number(weight, example) for label, _, weight in pairs}


def _number(text: str, example: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise OptionError(f"{text!r} is not a number. Write it as in {example}.") from None
