"""What tuning tries. It knows a compressor only by the options that it declares."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ftcc_core.bench.grid import Cell, usable_plugins, with_options
from ftcc_core.bench.splits import Labelled
from ftcc_core.errors import PluginError
from ftcc_core.evaluation.metrics import label_list
from ftcc_core.members.sharded.training import stated_reach
from ftcc_core.members.spec import MemberSpec, split_member
from ftcc_core.plugin.options import Option
from ftcc_core.plugin.registry import DEFAULT_MEMBER, load_plugin

DEFAULT = Cell((DEFAULT_MEMBER,))
BY_CHARACTERS = {"unit": "characters"}
REPRESENTATIONS = [{"unit": "words"}, {"stop_words": "en"}, BY_CHARACTERS]
# Alone it seldom beats the default. But its mistakes are other ones, so it helps where another compressor does.
SECOND_VIEW = with_options(DEFAULT_MEMBER, BY_CHARACTERS)
STEP = 2
LEAST_SHARD_KB = 30
SHARDS_A_CLASS = 8


def other_values(option: Option) -> list[Any]:
    """A step either way from an option's default, and each of its other choices."""
    default = option.default
    if option.type is bool:
        return [str(not default).lower()]
    values: list[Any] = [*option.choices]
    if option.type in (int, float) and isinstance(default, int | float):
        for value in (default / STEP, default * STEP or 1):
            value = min(value, value if option.high is None else option.high)
            value = max(value, value if option.low is None else option.low)
            values.append(round(value) if option.type is int else float(f"{value:.3g}"))
    return [value for value in dict.fromkeys(values) if value != default]


def variants(texts: Sequence[str]) -> list[Cell]:
    """The default member with one thing changed."""
    options = load_plugin(DEFAULT_MEMBER).description.options
    changes = [{"strip_html": "true"}] if any("</" in text for text in texts) else []
    changes += [{option.name: value} for option in options for value in other_values(option)]
    return [Cell((with_options(DEFAULT_MEMBER, change),)) for change in [*changes, *REPRESENTATIONS]]


def other_compressors(train: Labelled) -> list[Cell]:
    """Each beside the default and alone, then all together.

    Their shard size is fixed: beside the default, searching for one costs several times as much and gains nothing.
    """
    classes = {label for row in train.labels for label in label_list(row)}
    kilobytes = max(LEAST_SHARD_KB, sum(map(len, train.texts)) // (len(classes) * SHARDS_A_CLASS * 1000))
    # Time may run out before the last. Of the built-in compressors, this order has the quickest first.
    others = [_sharded(name, kilobytes) for name in reversed(usable_plugins()) if name != DEFAULT_MEMBER]
    groups = [group for member in others for group in ((DEFAULT_MEMBER, member), (member,))]
    return [*map(Cell, dict.fromkeys([*groups, (DEFAULT_MEMBER, *others)] if others else []))]


def _sharded(name: str, kilobytes: int) -> str:
    with suppress(PluginError):  # Its cell will fail, and say why.
        if reach := stated_reach(MemberSpec.parse(name)):
            kilobytes = min(kilobytes, max(reach // 1000, 1))
    return with_options(name, {"shard": f"{kilobytes}KB"})


def offspring(promising: Sequence[Cell]) -> list[Cell]:
    """Joins what helped, given the best first: changes merged into one member, and members into ensembles."""
    leaders = dict.fromkeys(cell.members[0] for cell in promising if cell.members[0] != DEFAULT_MEMBER)
    members = dict.fromkeys(member for cell in promising for member in cell.members)
    changed = [member for member in leaders if split_member(member)[0] == DEFAULT_MEMBER]
    others = [member for member in members if split_member(member)[0] != DEFAULT_MEMBER]
    merged = changed[:1] or [DEFAULT_MEMBER]
    for member in changed[1:3]:
        merged.append(with_options(merged[-1], split_member(member)[1]))
    groups = [
        *((member,) for member in merged),
        tuple(changed[:2]),
        (merged[-1], *others[:1]),
        (merged[0], *others[:2]),
        *((leader, SECOND_VIEW, other) for other in others[:1] for leader in (DEFAULT_MEMBER, merged[-1])),
    ]
    return list(dict.fromkeys(Cell(tuple(dict.fromkeys(group))) for group in groups if group))
