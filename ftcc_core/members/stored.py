"""A member as plain data, and back. docs/model-format.md describes the fields."""

from typing import Any

from ftcc_core.data.representation import Representation
from ftcc_core.errors import PluginError
from ftcc_core.members.kinds import member_type
from ftcc_core.members.member import Member
from ftcc_core.members.probe import check_probe, probe_sizes
from ftcc_core.members.spec import MemberSpec, declared_options, split_member
from ftcc_core.plugin.hookspec import OutsideFile
from ftcc_core.plugin.options import resolve
from ftcc_core.plugin.registry import Plugin, load_plugin, plugin_names


def member_state(member: Member) -> dict[str, Any]:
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
        "files": [list(file) for file in spec.files],
        "dictionaries": len(member.dictionaries),
        "layout": member.layout,
        "probe": probe_sizes(member),
    }


def _plugin_for(state: dict[str, Any]) -> Plugin:
    name = split_member(state["member"])[0]
    try:
        plugin = load_plugin(name)
    except PluginError:
        if name in plugin_names():
            raise
        remedy = f"Install the package {state['package']}" if state["package"] else "Call register_plugin for it first"
        raise PluginError(f"The model needs the compressor {name!r}, which is missing. {remedy}.") from None
    if missing := plugin.missing:
        raise PluginError(missing)
    ours = plugin.description.format_version
    if state["format_version"] > ours or (state["format_version"] < ours and not plugin.has("migrate")):
        raise PluginError(
            f"The model's {name!r} dictionaries have format {state['format_version']}, which the installed plugin "
            f"(format {ours}) cannot read. Install {state['package'] or name} {state['version']}, or train again."
        )
    return plugin


def member_from(state: dict[str, Any], classes: int, dictionaries: list[bytes]) -> Member:
    plugin = _plugin_for(state)
    if not 0 < len(dictionaries) == state["dictionaries"] or plugin.joint != state["joint"]:
        raise ValueError("a member's dictionaries do not fit it")
    older = plugin.call("older_options", library=str(state["library"])) if plugin.has("older_options") else {}
    options = resolve(declared_options(plugin), {**older, **state["options"]})
    spec = MemberSpec(state["member"], plugin, options, Representation.from_state(state["representation"]))
    spec = spec.with_files([OutsideFile(*map(str, file)) for file in state["files"]])
    if state["format_version"] < plugin.description.format_version:
        dictionaries = [spec.call("migrate", dictionary=old, version=state["format_version"]) for old in dictionaries]
    member = member_type(spec)(spec, classes, dictionaries, state["layout"])
    check_probe(member, state)
    return member
