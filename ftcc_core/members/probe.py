"""Refuses a saved member whose compressor gives other sizes here than it gave in training."""

from typing import Any

import numpy as np

from ftcc_core.errors import ModelError
from ftcc_core.members.member import Member
from ftcc_core.members.sharded.member import ShardedMember

PROBE = "A probe, so that a change in the compressor shows: 0123456789, déjà vu, 压缩. " * 2
# A codec picks its strategy by a text's length, so the probes span the lengths where that changes.
PROBE_LENGTHS = (10, 20, 40, 70, 110, 170, 260, 400, 700, 1500, 5000)
LONGEST_STRETCH, MOST_CLASSES = 10_000, 16
TOLERANCE_BITS = 0.01


def probe_sizes(member: Member) -> list[float]:
    """Sizes that another build of the compressor would hardly repeat. Saved models depend on the texts."""
    if not isinstance(member, ShardedMember):
        sizes = member.sizes(_two_texts(member))
        return list(sizes[:, :: sizes.shape[1] // MOST_CLASSES + 1].ravel().round(3).tolist())
    # Another class's text has short matches, which is where builds differ. The dictionary's own has long ones.
    own, other = (member.dictionaries[end][-LONGEST_STRETCH:].decode("utf-8", "ignore") for end in (0, -1))
    texts = [PROBE, own[:300] + PROBE, *(other[length : 2 * length] for length in PROBE_LENGTHS)]
    return list(member.first_dictionary_sizes([*texts, other + PROBE + own]).round(3).tolist())


def _two_texts(member: Member) -> list[str]:
    return [PROBE, member.dictionaries[0][-2000:].decode("utf-8", "ignore")[-300:] + PROBE]


def check_probe(member: Member, state: dict[str, Any]) -> None:
    """`state` is what the model's file says of the member. In format 1 every member has two probes."""
    plugin, recorded = member.spec.plugin, state["probe"]
    sizes = member.first_class_sizes(_two_texts(member)).round(3) if len(recorded) == 2 else probe_sizes(member)
    was_migrated = state["format_version"] != plugin.description.format_version
    if was_migrated or np.allclose(sizes, recorded, 0, TOLERANCE_BITS):
        return
    here, there = plugin.description.library or plugin.version, state["library"] or state["version"]
    builds = f"with {here} than it gave in training with {there}" if here != there else "than it gave in training"
    raise ModelError(
        f"{member.spec.text} gives other sizes here {builds}, so its labels could change. Install the build that "
        "trained it, or train the model again here."
    )
