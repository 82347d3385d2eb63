"""What tuning tries. It knows a compressor only by the options that it declares."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ftcc_core.bench.grid import Cell, representation_of, usable_plugins, with_options
from ftcc_core.bench.splits import Labelled, sample_rows
from ftcc_core.errors import PluginError
from ftcc_core.evaluation.metrics import label_list
from ftcc_core.members.sharded.training import stated_reach
from ftcc_core.members.spec import MemberSpec, split_member
from ftcc_core.plugin.options import Option
from ftcc_core.plugin.registry import DEFAULT_MEMBER, ensemble_members, load_plugin
from ftcc_core.tuning.constants import CLEANING_SAMPLE, LEAST_SHARD_KB, SHARDS_A_CLASS, STEP

DEFAULT = Cell((DEFAULT_MEMBER,))
EVERY_COMPRESSOR = "all"
BY_CHARACTERS = {"unit": "characters"}
REPRESENTATIONS = [{"unit": "words"}, {"stop_words": "en"}, BY_CHARACTERS]
CLEANINGS = [{"strip_html": "true"}, {"strip_quotes": "true"}]
WORDS = re.compile(r"\w+").findall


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
    """The default member with one thing changed. Options that `fit` chooses by itself are left to it."""
    sample = [texts[row] for row in sample_rows(len(texts), CLEANING_SAMPLE)]

    def changes_words(cleaning: dict[str, str]) -> bool:
        cleaned = representation_of(with_options(DEFAULT_MEMBER, cleaning)).apply(sample)
        return [*map(WORDS, cleaned)] != [*map(WORDS, sample)]

    options = load_plugin(DEFAULT_MEMBER).description.options
    steps = [{option.name: value} for option in options for value in other_values(option)]
    changes = [*filter(changes_words, CLEANINGS), *steps, *REPRESENTATIONS]
    # By characters it seldom beats the default alone, but it makes other mistakes.
    both_units = Cell((DEFAULT_MEMBER, with_options(DEFAULT_MEMBER, BY_CHARACTERS)))
    return [*(Cell((with_options(DEFAULT_MEMBER, change),)) for change in changes), both_units]


def members_to_try(asked: Sequence[str]) -> tuple[list[str], list[str]]:
    """The members besides the default, and the compressors that were left out because nobody asked for them.

    One whose model holds training text, or that needs an extra, must be asked for.
    """
    named = [member for entry in asked if entry != EVERY_COMPRESSOR for member in ensemble_members(entry)]
    for member in named:
        if missing := load_plugin(split_member(member)[0]).missing:
            raise PluginError(missing)
        representation_of(member)  # Checks its options.
    # Time may run out before the last, so the cheapest go first.
    others = sorted(usable_plugins(), key=lambda plugin: plugin.description.cost or math.inf)
    others = [plugin for plugin in others if plugin.name not in (DEFAULT_MEMBER, *(split_member(m)[0] for m in named))]
    unasked = [each.name for each in others if each.description.keeps_text or each.description.extra]
    unasked = [] if EVERY_COMPRESSOR in asked else unasked
    members = [*named, *(plugin.name for plugin in others if plugin.name not in unasked)]
    return [member for member in dict.fromkeys(members) if member != DEFAULT_MEMBER], unasked


def ensembles_of(members: Sequence[str], train: Labelled) -> list[Cell]:
    """Each beside the default and alone, then all together."""
    classes = {label for row in train.labels for label in label_list(row)}
    kilobytes = max(LEAST_SHARD_KB, sum(map(len, train.texts)) // (len(classes) * SHARDS_A_CLASS * 1000))
    others = [_sharded(member, kilobytes) for member in members]
    groups = [group for member in others for group in ((DEFAULT_MEMBER, member), (member,))]
    return [*map(Cell, dict.fromkeys([*groups, (DEFAULT_MEMBER, *others)] if others else []))]


def _sharded(member: str, kilobytes: int) -> str:
    if {"cpc", "shard"} & split_member(member)[1].keys():
        return member
    with suppress(PluginError):  # Its cell will fail, and say why.
        if reach := stated_reach(MemberSpec.parse(member)):
            kilobytes = min(kilobytes, max(reach // 1000, 1))
    return with_options(member, {"shard": f"{kilobytes}KB"})


def combinations(promising: Sequence[Cell]) -> list[Cell]:
    """Joins what helped, given the best first: changes merged into one member, and members into ensembles."""
    leaders = dict.fromkeys(cell.members[0] for cell in promising if cell.members[0] != DEFAULT_MEMBER)
    members = dict.fromkeys(member for cell in promising for member in cell.members)
    changed = [member for member in leaders if split_member(member)[0] == DEFAULT_MEMBER]
    others = [member for member in members if member not in (DEFAULT_MEMBER, *changed)]
    merged = changed[:1] or [DEFAULT_MEMBER]
    for member in changed[1:3]:
        merged.append(with_options(merged[-1], split_member(member)[1]))
    groups = [
        *((member,) for member in merged),
        tuple(changed[:2]),
        (merged[-1], *others[:1]),
        (merged[0], *others[:2]),
    ]
    return list(dict.fromkeys(Cell(tuple(dict.fromkeys(group))) for group in groups if group))
