"""An ensemble as plain data, and back. docs/model-format.md describes the fields."""

import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from ftcc_core.data.representation import Representation
from ftcc_core.errors import FtccWarning, ModelError, PluginError
from ftcc_core.members.member import Member
from ftcc_core.members.spec import MemberSpec, declared_options, split_member
from ftcc_core.model.container import RESTORE
from ftcc_core.model.ensemble import Ensemble, member_type
from ftcc_core.plugin.options import resolve
from ftcc_core.plugin.registry import Plugin, load_plugin, plugin_names
from ftcc_core.support.limits import MAX_CLASSES
from ftcc_core.voting.rule import Rule

SETTINGS = ("voting", "weights", "max_size", "class_weight", "min_confidence", "fallback", "bands")
PROBE = "A probe, so that a change in the compressor shows: 0123456789, déjà vu, 压缩. " * 2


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
    return state


def settings_from(state: dict[str, Any]) -> dict[str, Any]:
    settings = {name: state[name] for name in SETTINGS}
    for name, value in settings.items():
        if isinstance(value, dict):
            settings[name] = {label_from(label): number for label, number in value["pairs"]}
    if settings["fallback"] is not None:
        label_state(settings["fallback"])
    return settings


def _probe_sizes(member: Member) -> list[float]:
    """Sizes that another build of the compressor would hardly repeat."""
    texts = [PROBE, member.dictionaries[0][-2000:].decode("utf-8", "ignore")[-300:] + PROBE]
    return list(member.first_class_sizes(texts).round(3).tolist())


def _member_state(member: Member) -> dict[str, Any]:
    spec, plugin = member.spec, member.spec.plugin
    return {
        "member": spec.text,
        "options": {name: str(value) for name, value in spec.options.items() if value is not None},
        "representation": spec.representation.state(),
        "package": plugin.package,
        "version": plugin.version,
        "library": plugin.description.library,
        "format_version": plugin.description.format_version,
        "joint": plugin.joint,
        "dictionaries": len(member.dictionaries),
        "layout": member.layout,
        "probe": _probe_sizes(member),
    }


def ensemble_state(ensemble: Ensemble) -> tuple[dict[str, Any], list[bytes]]:
    """All but the labels, which a file and a pickle keep in different ways."""
    members = [_member_state(member) for member in ensemble.members]
    header = {"members": members, "rule": ensemble.rule.state(), "held_out": ensemble.held_out}
    return header, [dictionary for member in ensemble.members for dictionary in member.dictionaries]


def _plugin_for(state: dict[str, Any]) -> Plugin:
    name = split_member(state["member"])[0]
    try:
        plugin = load_plugin(name)
    except PluginError:
        if name in plugin_names():
            raise
        remedy = f"Install the package {state['package']}" if state["package"] else "Call register_plugin for it first"
        raise PluginError(f"The model needs the compressor {name!r}, which is missing. {remedy}.") from None
    ours = plugin.description.format_version
    if state["format_version"] > ours or (state["format_version"] < ours and not plugin.has("migrate")):
        raise PluginError(
            f"The model's {name!r} dictionaries have format {state['format_version']}, which the installed plugin "
            f"(format {ours}) cannot read. Install {state['package'] or name} {state['version']}, or train again."
        )
    return plugin


def _member_from(state: dict[str, Any], classes: int, dictionaries: list[bytes]) -> Member:
    plugin = _plugin_for(state)
    if not 0 < len(dictionaries) == state["dictionaries"] or plugin.joint != state["joint"]:
        raise ValueError("a member's dictionaries do not fit it")
    options = resolve(declared_options(plugin), state["options"])
    spec = MemberSpec(state["member"], plugin, options, Representation.from_state(state["representation"]))
    if state["format_version"] < plugin.description.format_version:
        dictionaries = [spec.call("migrate", dictionary=old, version=state["format_version"]) for old in dictionaries]
    member = member_type(spec)(spec, classes, dictionaries, state["layout"])
    sizes = _probe_sizes(member)
    if state["format_version"] == plugin.description.format_version and not np.allclose(sizes, state["probe"], 0, 0.01):
        warnings.warn(
            f"{spec.text} gives other sizes here ({plugin.description.library or plugin.version}) than in training "
            f"({state['library'] or state['version']}), so close calls may differ. Install that build, or train again.",
            FtccWarning,
            stacklevel=2,
        )
    return member


def ensemble_from(header: dict[str, Any], blobs: list[bytes], names: list[Any]) -> Ensemble:
    rule = Rule(**header["rule"])
    if not len(set(names)) == len(names) == len(rule.counts) <= MAX_CLASSES:
        raise ValueError("its labels do not fit its rule")
    if len(header["members"]) != len(rule.members):
        raise ValueError("its members do not fit its rule")
    held_out = header["held_out"]
    if held_out is not None:
        held_out = {"texts": int(held_out["texts"]), "accuracy": float(held_out["accuracy"])}
    classes, remaining = len(names) + bool(rule.multi_label), iter(blobs)
    members = [_member_from(each, classes, list(islice(remaining, each["dictionaries"]))) for each in header["members"]]
    return Ensemble(members, rule, names, held_out)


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
