"""`ftcc audit`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ftcc_core.cli.common import (
    BomFlag,
    DataArgument,
    GroupColumn,
    Jobs,
    JsonFlag,
    check_output,
    read_data,
    reads_files,
    write_rows,
)
from ftcc_core.cli.findings import Top, label_cell, show_as_json, show_section, text_cell
from ftcc_core.cli.terminal import give_up_stdout, say, show
from ftcc_core.cli.training import check_label_column
from ftcc_core.plugin.registry import DEFAULT_MEMBER, ensemble_members
from ftcc_core.support.wording import counted, listed
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.evaluation.audit import Audit

ROWS_ON_A_TERMINAL = 10


@reads_files
def audit(
    data_path: DataArgument,
    reading: Reading,
    count: Annotated[
        int | None, typer.Option("-n", metavar="N", min=1, help="How many rows to give. [default: all]")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the rows here, in the name's format.")
    ] = None,
    bom: BomFlag = False,
    group: GroupColumn = None,
    members: Annotated[
        list[str] | None,
        typer.Option("--compressor", "-c", metavar="MEMBER", help=f"As for train. [default: {DEFAULT_MEMBER}]"),
    ] = None,
    as_json: JsonFlag = False,
    top: Top = 5,
    jobs: Jobs = 1,
) -> None:
    """Find wrong labels: the rows of a training file, the most suspect first."""
    from ftcc_core.evaluation.audit import audit as audited

    check_output(output, data_path)
    writes_rows = output is not None or not (as_json or sys.stdout.isatty())
    if writes_rows and output is None:
        give_up_stdout()
    data = read_data(data_path, replace(reading, group=group), keep_rows=writes_rows)
    check_label_column(data)
    members = [member for entry in members or [DEFAULT_MEMBER] for member in ensemble_members(entry)]
    found = audited(data.texts, data.labels, data.groups, members=members, n_jobs=jobs)

    suspects = found.suspects[: count or (None if writes_rows else found.disputed)]
    numbered = replace(
        found,
        suspects=[replace(suspect, row=int(data.rows[suspect.row])) for suspect in suspects[: count or found.disputed]],
        conflicts=[replace(each, rows=[int(data.rows[row]) for row in each.rows]) for each in found.conflicts],
    )
    if as_json:
        show_as_json(numbered)
    else:
        _show(numbered, 0 if writes_rows else count or ROWS_ON_A_TERMINAL, top)
    if writes_rows:
        added = {
            "suggested": [suspect.suggested for suspect in suspects],
            "confidence": [round(suspect.confidence, 4) for suspect in suspects],
        }
        write_rows(output, data, [suspect.row for suspect in suspects], added, bom=bom)
        if output:
            say(f"Wrote {counted(len(suspects), 'row')} to {output}, the most suspect first.")


def _show(found: Audit, suspects: int, top: int) -> None:
    show(
        f"Cross-validation disputes {found.disputed:,} of {counted(found.n, 'label')} (accuracy {found.accuracy:.3f})."
    )
    if found.disputed:
        show("Many are the model's own mistakes. Review from the top until wrong labels grow rare.")
    show_section(
        "Most suspect (-o FILE writes all the rows)",
        ["row", "label", "suggested", "confidence", "text"],
        [
            [each.row, label_cell(each.label), label_cell(each.suggested), each.confidence, text_cell(each.text)]
            for each in found.suspects[:suspects]
        ],
    )
    show_section(
        f"Near copies with different labels: {counted(len(found.conflicts), 'group')}",
        ["rows", "labels", "text"],
        [
            [
                listed(each.rows, 3),
                "; ".join(f"{label_cell(label)} ({n})" for label, n in zip(each.labels[:3], each.counts, strict=False)),
                text_cell(each.text),
            ]
            for each in found.conflicts[:top]
        ],
    )
    show_section(
        f"Classes that are hard to tell apart: {counted(len(found.overlaps), 'pair')} (a coin's error is 0.5)",
        ["class", "other class", "mistakes", "error"],
        [[*each.labels, each.mistakes, each.error] for each in found.overlaps[:top]],
    )
