"""What commands check before they train a model, and say of one."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ftcc_core.cli.terminal import say, show
from ftcc_core.errors import DataError
from ftcc_core.support.wording import counted, listed

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier
    from ftcc_core.tables.labelled import LabelledFile


def check_label_column(data: LabelledFile) -> None:
    """Adds to the library's refusal of one class, or of IDs, the column to blame."""
    from ftcc_core.data.inputs import check_class_count, read_as_names

    uses = data.all_labels
    classes = set(uses)
    others = f", such as {listed(data.other_columns)}" if data.other_columns else ""
    hint = f"The labels came from the column {data.label_column!r}; name another with --label{others}."
    try:
        check_class_count(classes, len(uses))
    except DataError as error:
        raise DataError(f"{error} {hint}") from None
    if len(classes) == len(uses) > 2 and not read_as_names(classes):
        say(f"Warning: Every text has a label of its own, as if the labels were IDs. {hint}")


def report_conflicts(data: LabelledFile) -> None:
    """Names identical texts that have different labels."""
    first: dict[str, int] = {}
    conflicts: dict[str, int] = {}
    answer: Any = frozenset if data.multi_label else lambda label: label
    for index, text in enumerate(data.texts):
        earlier = first.setdefault(text, index)
        if earlier != index and answer(data.labels[earlier]) != answer(data.labels[index]):
            conflicts.setdefault(text, index)
    if conflicts:
        pairs = [(first[text], index) for text, index in conflicts.items()][:3]
        examples = "; ".join(
            f"rows {data.rows[one]} and {data.rows[other]} ({listed([data.labels[one], data.labels[other]])})"
            for one, other in pairs
        )
        say(f"Identical texts with different labels: {len(conflicts):,}, as in {examples}. All were kept.")


def held_out_lines(info: dict[str, Any]) -> list[str]:
    if not (held_out := info["held_out"]):
        return ["Held-out accuracy: not measured. Run `ftcc evaluate` on other texts."]
    rule, repeats = ", with every label right" if info["multi_label"] else "", held_out["repeats"]
    if not repeats:
        return [f"Held-out accuracy: {held_out['accuracy']:.3f} on {counted(held_out['texts'], 'text')}{rule}."]
    parts = [
        f"{part['accuracy']:.3f} on {counted(part['texts'], noun)}"
        for part, noun in ((held_out, "new text"), (repeats, "repeat"))
        if part["texts"]
    ]
    lines = [f"Held-out accuracy: {' and '.join(parts)}{rule}."]
    expected = repeats["share"] * repeats["accuracy"] + (1 - repeats["share"]) * (held_out["accuracy"] or 0)
    return [
        *lines,
        f"{repeats['share']:.0%} of the rows repeat another. If later texts repeat as often, expect {expected:.3f}.",
    ]


def taught_lines(info: dict[str, Any]) -> list[str]:
    if not (taught := info["taught"]):
        return []
    parts = [
        counted(taught[key], noun)
        for key, noun in (("unlabelled", "unlabelled text"), ("words", "word"))
        if taught[key]
    ]
    return [f"Taught with {' and '.join(parts)}. The accuracy rests on real labels alone."]


def promise_line(model: Classifier) -> str:
    floors = model.min_confidence
    threshold = "each class's threshold" if isinstance(floors, Mapping) else f"a confidence of {floors or 0:.3f}"
    return f"For a precision of {model.precision}, it {when_unsure(model)} below {threshold}."


def when_unsure(model: Classifier) -> str:
    return "abstains" if model.fallback is None else f"answers {model.fallback!r}"


def model_notes(info: dict[str, Any]) -> list[str]:
    notes = [f"{member['member']}: {note}" for member in info["members"] for note in member["notes"]]
    known = "To know repeats, it can confirm that a text was trained on, but not the text's numbers or addresses."
    return notes + [known] * info["knows_repeats"]


def save_and_sum_up(model: Classifier, output: Path) -> None:
    model.save(output)
    info = model.info()
    size = f", {counted(output.stat().st_size, 'byte')}" if output.is_file() else ""
    # The model itself may have gone to /dev/stdout.
    tell = show if size else say
    tell(f"Saved {output}: {counted(len(info['classes']), 'class')}{size}.")
    for line in [*held_out_lines(info), *taught_lines(info), *([promise_line(model)] if model.precision else [])]:
        tell(line)
    for note in model_notes(info):
        say(note)
