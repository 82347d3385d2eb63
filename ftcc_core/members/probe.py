"""Tells whether a compressor gives the sizes here that it gave in training."""

import warnings
from typing import Any

import numpy as np

from ftcc_core.errors import FtccWarning
from ftcc_core.members.member import Member

PROBE = "A probe, so that a change in the compressor shows: 0123456789, déjà vu, 压缩. " * 2


def probe_sizes(member: Member) -> list[float]:
    """Sizes that another build of the compressor would hardly repeat."""
    texts = [PROBE, member.dictionaries[0][-2000:].decode("utf-8", "ignore")[-300:] + PROBE]
    return list(member.first_class_sizes(texts).round(3).tolist())


def check_probe(member: Member, state: dict[str, Any]) -> None:
    """`state` is what the model's file says of the member."""
    plugin, sizes = member.spec.plugin, probe_sizes(member)
    if state["format_version"] == plugin.description.format_version and not np.allclose(sizes, state["probe"], 0, 0.01):
        warnings.warn(
            f"{member.spec.text} gives other sizes here ({plugin.description.library or plugin.version}) than in "
            f"training ({state['library'] or state['version']}), so close calls may differ. Install that build.",
            FtccWarning,
            stacklevel=2,
        )
