"""`ftcc info`."""

from collections.abc import Iterator
from typing import Any

from ftcc_core.cli.common import JsonFlag, ModelArgument, load_model
from ftcc_core.cli.findings import Details
from ftcc_core.cli.terminal import show, show_json, show_table
from ftcc_core.cli.training import held_out_lines, model_notes, taught_lines
from ftcc_core.support.wording import counted

_SETTINGS = {
    "label_threshold": "A label is given from the probability",
    "max_size": "Size budget",
    "class_weight": "Weight",
    "min_confidence": "Least confidence",
    "precision": "Promised precision",
    "teacher": "Taught by",
    "fallback": "Fallback",
    "bands": "Edges of the confidence bands",
}
_MOST_LISTED = 20
# The settings that may differ by class, and the value of a class that they leave out.
_UNLESS_GIVEN = {"class_weight": 1.0, "min_confidence": 0.0}


def info(model_path: ModelArgument, as_json: JsonFlag = False, details: Details = False) -> None:
    """Show what a model is made of, and what it gives away."""
    model = load_model(model_path)
    found = model.info()
    found["bytes"] = model_path.stat().st_size
    if as_json:
        show_json(found)
        return
    classes, members = found["classes"], found["members"]
    kind = "several labels a text" if found["multi_label"] else "one label a text"
    show(f"{model_path}: {counted(len(classes), 'class')}, {kind}, {counted(found['bytes'], 'byte')}.")
    for line in [*held_out_lines(found), *taught_lines(found)]:
        show(line)
    if len(members) > 1:
        show(f"Voting: {found['voting']}")
    by_class = {name: getattr(model, name) for name in _UNLESS_GIVEN if isinstance(found[name], dict)}
    for name, title in _SETTINGS.items():
        if found[name] is not None and name not in by_class:
            show(f"{title}: {_rounded(found[name])}")
    show()
    rows = [[member["member"], member["weight"], member["dictionaries"], f"{member['bytes']:,}"] for member in members]
    show_table(["member", "weight", "dictionaries", "unpacked bytes"], rows)
    for member in members:
        for line in _details(member):
            show(f"{member['member']}: {line}")
    for note in model_notes(found):
        show(note)
    show()
    if len(classes) > _MOST_LISTED and not details:
        counts = [row["texts"] for row in classes]
        show(f"Classes have {min(counts):,} to {max(counts):,} texts. Add --details to list them.")
        return
    rows = [
        [
            str(row["label"]),
            row["texts"],
            *(_rounded(values.get(label, _UNLESS_GIVEN[name])) for name, values in by_class.items()),
        ]
        for row, label in zip(classes, model.classes_.tolist(), strict=True)
    ]
    show_table(["class", "texts", *(_SETTINGS[name].lower() for name in by_class)], rows)


def _details(member: dict[str, Any]) -> Iterator[str]:
    if source := ", ".join(filter(None, [f"{member['package']} {member['version']}".strip(), member["library"]])):
        yield f"Trained with {source}."
    if member["chosen"]:
        yield f"Training chose {'; '.join(f'{name}={_rounded(value)}' for name, value in member['chosen'].items())}."
    for file in member["files"]:
        yield f"It needs {file['name']}, with the SHA-256 {file['sha256'][:12]}…."


def _rounded(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_rounded, value))
    return str(round(value, 4) if isinstance(value, float) else value)
