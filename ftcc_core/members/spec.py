"""A member as it is written: `name` or `name:option=value,...`."""

from dataclasses import dataclass
from typing import Any

from ftcc_core.data.representation import REPRESENTATION_OPTIONS, Representation
from ftcc_core.errors import OptionError
from ftcc_core.members.sharded.shards import SHARD_OPTIONS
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


@dataclass(frozen=True)
class MemberSpec:
    text: str
    plugin: Plugin
    options: dict[str, Any]
    representation: Representation

    @classmethod
    def parse(cls, text: str) -> "MemberSpec":
        if not isinstance(text, str):
            raise OptionError(f"A member is a string such as 'name:option=value', not {text!r}.")
        name, given = split_member(text)
        plugin = load_plugin(name)
        try:
            options = resolve(declared_options(plugin), given)
        except OptionError as error:
            raise OptionError(f"In the member {text!r}: {error}") from None
        return cls(text.strip(), plugin, options, Representation.from_options(options))

    def call(self, hook: str, **arguments: Any) -> Any:
        return self.plugin.call(hook, options=self.options, **arguments)
