"""The cells of a grid: members and ensembles, crossed with values of their options."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ftcc_core.data.representation import Representation
from ftcc_core.errors import FtccError, FtccWarning, OptionError, PluginError
from ftcc_core.members.spec import MemberSpec, declared_options, split_member
from ftcc_core.model.training import check_voting
from ftcc_core.plugin.registry import DEFAULT_MEMBER, Plugin, ensemble_members, load_plugin, plugin_names


@dataclass(frozen=True)
class Cell:
    """One thing to measure: a member, an ensemble of several, or a peer."""

    members: tuple[str, ...] = ()
    voting: str | None = None
    peer: str | None = None

    @property
    def name(self) -> str:
        return self.peer or " + ".join(self.members) + (f" ({self.voting})" if self.voting else "")


def default_entries() -> list[str]:
    """Each installed compressor that needs no extra, then all of them together."""
    names = list(
        dict.fromkeys([DEFAULT_MEMBER, *(each.name for each in usable_plugins() if not each.description.extra)])
    )
    return [*names, " + ".join(names)]


def usable_plugins() -> list[Plugin]:
    """A plugin that cannot be loaded is named, and the others still run."""
    plugins = []
    for name in plugin_names():
        try:
            plugins.append(load_plugin(name))
        except PluginError as error:
            warnings.warn(f"Left out: {error}", FtccWarning, stacklevel=2)
    return [plugin for plugin in plugins if not plugin.missing]


def dependencies_of(member: str) -> object:
    """What a result depends on beyond the member's name, such as the words in a stop-word file."""
    try:
        spec = MemberSpec.parse(member)
    except FtccError:
        return None  # The cell will fail, and failures are not kept.
    return spec.plugin.version, spec.plugin.description.library, spec.representation.state()


def representation_of(member: str) -> Representation:
    return MemberSpec.parse(member).representation


def with_options(member: str, options: Mapping[str, Any]) -> str:
    """`member` with those of `options` that it takes and does not set itself."""
    name, given = split_member(member)
    taken = {option.name for option in declared_options(load_plugin(name))} - set(given)
    given |= {option: str(value) for option, value in options.items() if option in taken}
    return name + ":" * bool(given) + ",".join(f"{option}={value}" for option, value in given.items())


def representation_options(text: str) -> dict[str, str]:
    return {} if text == "none" else split_member(f"representation:{text}")[1]


def expand(
    entries: Iterable[str | Sequence[str]],
    axes: Mapping[str, Sequence[Any]],
    representations: Sequence[str],
    votings: Sequence[str],
) -> list[Cell]:
    """Every distinct cell. A mistake in what was typed is refused here; a value that one member refuses is not."""
    groups = [[MemberSpec.parse(member) for member in ensemble_members(entry)] for entry in entries]
    views = [representation_options(text) for text in representations] or [{}]
    taken = {option for group in groups for spec in group for option in spec.options}
    for option in [*axes, *(option for view in views for option in view)]:
        if option not in taken:
            raise OptionError(f"No member of the grid takes {option!r}. They take: {', '.join(sorted(taken))}.")
    for voting in votings:
        check_voting(voting)

    cells = []
    for view, values, group in product(views, product(*axes.values()), groups):
        members = tuple(with_options(spec.text, dict(zip(axes, values, strict=True)) | view) for spec in group)
        cells += [Cell(members, voting) for voting in votings] if votings and len(members) > 1 else [Cell(members)]
    return list(dict.fromkeys(cells))
