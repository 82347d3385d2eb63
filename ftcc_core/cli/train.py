"""`ftcc train`."""

from typing import Annotated, Any

import typer

from ftcc_core.cli.common import DataArgument, Jobs, MinConfidence, ModelOutput, check_output, read_data, reads_files
from ftcc_core.cli.terminal import say
from ftcc_core.cli.training import check_label_column, report_conflicts, save_and_sum_up
from ftcc_core.errors import OptionError
from ftcc_core.plugin.options import byte_count
from ftcc_core.plugin.registry import DEFAULT_MEMBER, ensemble_members
from ftcc_core.support.wording import counted
from ftcc_core.tables.labels import match_labels
from ftcc_core.tables.reading import Reading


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
        list[str] | None, typer.Option(metavar="LABEL=W", help="Let a class count W times; repeat it for several.")
    ] = None,
    min_confidence: MinConfidence = None,
    fallback: Annotated[
        str | None, typer.Option(metavar="LABEL", help="What the model answers where it would abstain.")
    ] = None,
    jobs: Jobs = 1,
) -> None:
    """Train a model on labelled texts."""
    check_output(output, data_path)
    from ftcc_core.classifier import Classifier
    from ftcc_core.model.training import parse_members, settled_voting

    # Mistakes in the options come out before a large file is read.
    members = [member for entry in members or [DEFAULT_MEMBER] for member in ensemble_members(entry)]
    shares = None if weights is None else [_number(part, "--weights 2,1") for part in weights.split(",")]
    settled_voting(voting, shares, len(parse_members(members)))
    budget = None if max_size is None else byte_count(max_size)
    boosts = _class_weights(class_weight or [])
    if fallback is not None and min_confidence is None:
        say("The fallback is used only below a threshold. Give --min-confidence here or to `ftcc predict`.")

    data = read_data(data_path, reading)
    check_label_column(data)
    report_conflicts(data)
    classes = set(data.all_labels)
    model = Classifier(
        members,
        voting=voting,
        weights=shares,
        n_jobs=jobs,
        max_size=budget,
        class_weight=dict(zip(match_labels(list(boosts), classes), boosts.values(), strict=True)) or None,
        min_confidence=min_confidence,
        fallback=None if fallback is None else match_labels([fallback], classes)[0],
    )
    say(f"Training on {counted(len(data.texts), 'text')}.")
    save_and_sum_up(model.fit(data.texts, data.labels), output)


def _class_weights(typed: list[str]) -> dict[Any, float]:
    example = "--class-weight urgent=3"
    pairs = [item.rpartition("=") for item in typed]
    if not all(label for label, _, _ in pairs):
        raise OptionError(f"A class weight needs a label and a number, as in {example}.")
    return {label: _number(weight, example) for label, _, weight in pairs}


def _number(text: str, example: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise OptionError(f"{text!r} is not a number. Write it as in {example}.") from None
