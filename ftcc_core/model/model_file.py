"""An ensemble as plain data, and back. docs/model-format.md describes the fields."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from ftcc_core.data.sketch import Sketch
from ftcc_core.errors import ModelError, PluginError
from ftcc_core.members.stored import member_from, member_state
from ftcc_core.model.container import RESTORE
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.model.held_answers import QUANTILES
from ftcc_core.support.limits import MAX_CLASSES
from ftcc_core.voting.rule import Rule

SETTINGS = ("voting", "weights", "max_size", "class_weight", "min_confidence", "fallback", "bands", "precision")
# These are saved as the plain data that they are.
RECORDS = ("teacher", "columns")


def label_state(label: Any) -> Any:
    if isinstance(label, np.generic) and label.dtype.kind in "biufU":
        return {"numpy": label.dtype.kind if label.dtype.kind == "U" else label.dtype.name, "value": label.item()}
    if type(label) not in (str, int, float, bool):
        raise ModelError(
            f"The label {label!r} is a {type(label).__name__}, and a model file holds only strings, numbers and "
            "booleans. Convert the labels and fit again."
        )
    return label


def label_from(state: Any) -> Any:
    label = np.dtype(str(state["numpy"])).type(state["value"]) if isinstance(state, dict) else state
    label_state(label)
    return label


def plain(value: Any) -> Any:
    """`value` without NumPy's types, for JSON."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def settings_state(model: Any) -> dict[str, Any]:
    """JSON's keys are strings, so a setting for each class is kept as pairs."""
    state = {name: getattr(model, name) for name in SETTINGS}
    for name, value in state.items():
        if name == "fallback" and value is not None:
            state[name] = label_state(plain(value))
        elif isinstance(value, Mapping):
            state[name] = {"pairs": [[label_state(label), float(number)] for label, number in value.items()]}
        elif isinstance(value, list | tuple | np.ndarray):
            state[name] = [float(number) for number in value]
        elif value is not None:
            state[name] = label_state(plain(value))
    return state | json.loads(json.dumps({name: getattr(model, name) for name in RECORDS}))


def settings_from(state: dict[str, Any]) -> dict[str, Any]:
    settings = {name: state[name] for name in SETTINGS}
    for name, value in settings.items():
        if isinstance(value, dict):
            settings[name] = {label_from(label): number for label, number in value["pairs"]}
    if settings["fallback"] is not None:
        label_state(settings["fallback"])
    if not isinstance(state["columns"], dict | None):
        raise ValueError("its columns cannot be read")
    return settings | {name: state[name] for name in RECORDS}


def ensemble_state(ensemble: Ensemble) -> tuple[dict[str, Any], list[bytes]]:
    """All but the labels, which a file and a pickle keep in different ways."""
    header = {
        "members": [member_state(member) for member in ensemble.members],
        "rule": ensemble.rule.state(),
        "held_out": ensemble.held_out,
        "sketch": ensemble.sketch,
        "taught": ensemble.taught,
        "indicator_width": ensemble.indicator_width,
    }
    return header, [dictionary for member in ensemble.members for dictionary in member.dictionaries]


def _held_out_from(state: dict[str, Any], classes: int) -> dict[str, Any]:
    def figures(part: dict[str, Any]) -> dict[str, Any]:
        return {"texts": int(part["texts"]), "accuracy": float(part["accuracy"]) if part["texts"] else None}

    def numbers(name: str, count: int) -> list[float] | None:
        values = state.get(name)
        return None if values is None else [float(value) for value, _ in zip(values, range(count), strict=True)]

    repeats = {**figures(state["repeats"]), "share": float(state["repeats"]["share"])} if state["repeats"] else None
    spread = {name: numbers(name, len(QUANTILES)) for name in ("confidence", "novelty", "oddness")}
    spread["length"] = numbers("length", 2)
    return {**figures(state), "repeats": repeats, "answers": numbers("answers", classes), **spread}


def ensemble_from(header: dict[str, Any], blobs: list[bytes], names: list[Any]) -> Ensemble:
    rule, width = Rule.from_state(header["rule"]), header["indicator_width"]
    if not len(set(names)) == len(names) == len(rule.counts) <= MAX_CLASSES:
        raise ValueError("its labels do not fit its rule")
    if type(width) is not int or (width and not (width <= MAX_CLASSES and set(names) <= set(range(width)))):
        raise ValueError("its labels do not fit its columns")
    if len(header["members"]) != len(rule.members):
        raise ValueError("its members do not fit its rule")
    held_out = None if header["held_out"] is None else _held_out_from(header["held_out"], len(names))
    sketch = None if header["sketch"] is None else Sketch.from_state(*header["sketch"])
    classes, remaining = len(names) + bool(rule.multi_label), iter(blobs)
    members = [member_from(each, classes, list(islice(remaining, each["dictionaries"]))) for each in header["members"]]
    taught = {name: int(header["taught"][name]) for name in ("unlabelled", "words")} if header["taught"] else None
    return Ensemble(members, rule, names, held_out, sketch, width, taught)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns whatever a file's content makes go wrong into one error that names the file."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"Cannot load {name}. {error}") from None
    except PluginError as error:
        if isinstance(error.__cause__, ValueError):  # How a plugin refuses a dictionary.
            raise ModelError(f"Cannot load {name}. It is damaged ({error}). {RESTORE}") from error
        raise
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, zlib.error) as error:
        raise ModelError(f"Cannot load {name}. It is damaged ({error}). {RESTORE}") from error
