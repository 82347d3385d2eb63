"""Rewrites the header of an earlier format as one of the current format."""

from typing import Any

UNBOUNDED = 1e16


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    rule = dict(header["rule"])
    rule["cascade"] = [rule.pop("scout"), 3.5, 4]
    rule["novelty_member"], rule["smoothing"] = rule.pop("judge"), rule.pop("doubt")
    rule["members"] = [[*row[:2], 0.0, *row[2:-1], UNBOUNDED, row[-1]] for row in rule["members"]]
    rule["profile"] = [*rule.pop("familiar"), UNBOUNDED, 1.0, 1.0]
    zeros = [0.0] * len(rule["counts"])
    rule |= {"calibration": None, "confidence_offsets": zeros, "priors": zeros, "seen": None}
    held_out = header["held_out"] and {"repeats": None} | header["held_out"]
    settings = header.get("settings", {}) | {"precision": None, "teacher": None, "columns": None}
    members = [{**member, "files": []} for member in header["members"]]
    added = {"sketch": None, "taught": None, "indicator_width": 0}
    return header | added | {"rule": rule, "held_out": held_out, "settings": settings, "members": members}


def migrated(header: dict[str, Any], version: int) -> dict[str, Any]:
    return _from_format_1(header) if version == 1 else header
