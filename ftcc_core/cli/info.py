"""`ftcc info`."""

from ftcc_core.cli.common import JsonFlag, ModelArgument, load_model
from ftcc_core.cli.terminal import show, show_json, show_table
from ftcc_core.cli.training import held_out_line, member_notes
from ftcc_core.wording import counted

_SETTINGS = {
    "label_threshold": "A label is given from the probability",
    "max_size": "Size budget",
    "class_weight": "Class weights",
    "min_confidence": "Least confidence",
    "fallback": "Fallback",
    "bands": "Edges of the confidence bands",
}


def info(model_path: ModelArgument, as_json: JsonFlag = False) -> None:
    """Show what a model is made of, and what it gives away."""
    found = load_model(model_path).info()
    found["bytes"] = model_path.stat().st_size
    if as_json:
        show_json(found)
        return
    classes, members = found["classes"], found["members"]
    kind = "several labels a text" if found["multi_label"] else "one label a text"
    show(f"{model_path}: {counted(len(classes), 'class')}, {kind}, {counted(found['bytes'], 'byte')}.")
    show(held_out_line(found))
    if len(members) > 1:
        show(f"Voting: {found['voting']}")
    for name, title in _SETTINGS.items():
        if found[name] is not None:
            show(f"{title}: {found[name]}")
    show()
    columns = ["member", "weight", "dictionaries", "bytes", "package", "version", "library"]
    show_table(columns, [[member[column] for column in columns] for member in members])
    for note in member_notes(found):
        show(note)
    show()
    show_table(["class", "texts"], [[str(row["label"]), row["texts"]] for row in classes])
