"""A member as it is written: `name` or `name:option=value,...`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ftcc_core.data.representation import REPRESENTATION_OPTIONS, Representation
from ftcc_core.errors import OptionError, PluginError
from ftcc_core.members.sharded.shards import SHARD_OPTIONS
from ftcc_core.plugin.hookspec import OutsideFile
from ftcc_core.plugin.options import Option, resolve
from ftcc_core.plugin.registry import Plugin, load_plugin


def declared_options(plugin: Plugin) -> list[Option]:
    """The plugin's own options, then the engine's. A plugin that declares one of those gives it another default."""
    own = list(plugin.description.options)
    shared = [*(() if plugin.joint else SHARD_OPTIONS), *REPRESENTATION_OPTIONS]
    return own + [option for option in shared if option.name not in {mine.name for mine in own}]


def split_member(text: str) -> tuple[str, dict[str, str]]:
    """A member's compressor name and its options as typed."""
    name, _, rest = text.partition(":")
    given: dict[str, str] = {}
    for item in filter(str.strip, rest.split(",")):
        option, equals, value = map(str.strip, item.partition("="))
        if not equals or option in given:
            raise OptionError(f"Cannot read the member {text!r}. Write name:option=value,... with each option once.")
        given[option] = value
    return name.strip(), given


def _as_files(found: Any) -> tuple[OutsideFile, ...]:
    return tuple(OutsideFile(*map(str, file)) for file in found)


@dataclass(frozen=True)
class MemberSpec:
    text: str
    plugin: Plugin
    options: dict[str, Any]
    representation: Representation
    files: tuple[OutsideFile, ...] = ()
    scratch: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Where the plugin keeps work between the folds of one `fit`."""

    @classmethod
    def parse(cls, text: str) -> MemberSpec:
        if not isinstance(text, str):
            raise OptionError(f"A member is a string such as 'name:option=value', not {text!r}.")
        name, given = split_member(text)
        plugin = load_plugin(name)
        if missing := plugin.missing:
            raise PluginError(missing)
        try:
            options = resolve(declared_options(plugin), given)
        except OptionError as error:
            raise OptionError(f"In the member {text!r}: {error}") from None
        return cls(text.strip(), plugin, options, Representation.from_options(options))

    def call(self, hook: str, **arguments: Any) -> Any:
        own = {"options": self.options, "files": self.files, "scratch": self.scratch}
        return self.plugin.call(hook, **own | arguments)

    def for_one_fit(self) -> MemberSpec:
        """With its outside files found, and an empty scratch."""
        return replace(self if self.files else self.with_files(), scratch={})

    def with_files(self, recorded: Sequence[OutsideFile] = ()) -> MemberSpec:
        """With the plugin's outside files as they are here. They must be the `recorded` ones, if any are given."""
        found = self.call("outside_files", recorded=recorded) if self.plugin.has("outside_files") else ()
        files = self.plugin.guarded("outside_files", _as_files)(found)
        hashes = {file.sha256 for file in files}
        if changed := [file for file in recorded if file.sha256 not in hashes]:
            name, revision, sha256 = changed[0]
            raise PluginError(
                f"The member {self.text} was trained with {name} (revision {revision or 'unknown'}, SHA-256 "
                f"{sha256[:12]}…), and the file here differs. Restore that file, or train the model again."
            )
        return replace(self, files=tuple(recorded) or files)
