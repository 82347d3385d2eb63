"""`ftcc bench`."""

import os
import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from ftcc_core.cli.common import GroupColumn, JsonFlag, Scheduler, TimeColumn, check_output, reads_files
from ftcc_core.cli.findings import Details
from ftcc_core.cli.terminal import say, show, show_json, show_table
from ftcc_core.errors import FtccError, OptionError
from ftcc_core.report import check_libraries
from ftcc_core.tables.reading import Reading

ReportOption = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The seed for splitting.")]
DRAWS = 5
BRIEF_COLUMNS = ["Model", "Accuracy", "95% interval", "Train s", "Texts/s", "KB"]
Many = list[str] | None


@reads_files
def bench(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...", help="A file to split, a folder with train and test files, hf:NAME or trigrams:FILE."
        ),
    ],
    reading: Reading,
    members: Annotated[
        Many,
        typer.Option(
            "--compressor",
            "-c",
            metavar="MEMBER",
            help="A member, or an ensemble as a+b; repeat it for several. [default: each compressor, and all together]",
        ),
    ] = None,
    level: Annotated[Many, typer.Option(metavar="N,N", help="Levels to try.")] = None,
    cpc: Annotated[Many, typer.Option(metavar="N,N", help="Numbers of dictionaries a class to try.")] = None,
    size: Annotated[Many, typer.Option(metavar="S,S", help="Dictionary sizes to try: prefix, trained, 64KB.")] = None,
    vary: Annotated[Many, typer.Option(metavar="OPTION=A,B", help="Values to try for any other option.")] = None,
    representation: Annotated[
        Many, typer.Option(metavar="OPTIONS", help="One to try, as none or casefold=true,unit=words; repeatable.")
    ] = None,
    voting: Annotated[Many, typer.Option(metavar="RULE,RULE", help="Voting rules to try for ensembles.")] = None,
    peers: Annotated[
        Many, typer.Option("--peer", metavar="PEER", help="A peer, such as fasttext or svm-words; repeatable.")
    ] = None,
    test_share: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of a file to test on. [default: 0.2]")
    ] = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Cross-validate a file in K folds.")] = None,
    in_order: Annotated[bool, typer.Option("--in-order", help="Train on a file's start and test on its end.")] = False,
    group: GroupColumn = None,
    time: TimeColumn = None,
    per_class: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="Train on only K labelled texts of each class.")
    ] = None,
    draws: Annotated[
        int | None, typer.Option(metavar="N", min=1, help=f"With --per-class, pick them N times. [default: {DRAWS}]")
    ] = None,
    sample: Annotated[int | None, typer.Option(metavar="N", min=1, help="Test on at most N texts.")] = None,
    seed: Seed = 0,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the results as .csv, .json or .md; repeatable."),
    ] = None,
    as_json: JsonFlag = False,
    details: Details = False,
    report: ReportOption = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep finished cells here, for later runs to reuse.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare members, ensembles and peers on your data. After an interruption, the same command resumes."""
    from ftcc_core.bench.benchmarking import benchmark
    from ftcc_core.bench.journal import Journal
    from ftcc_core.bench.results import HEADER, Row, check_format
    from ftcc_core.bench.sources import inputs_of, load_dataset

    check_outputs(outputs or [], report, [path for source in sources for path in inputs_of(source)])
    for output in outputs or ():
        check_format(output)
    grid = {name: _values(given) for name, given in {"level": level, "cpc": cpc, "size": size}.items() if given}
    for option, equals, values in (item.partition("=") for item in vary or ()):
        if not equals:
            raise OptionError(f"Cannot read --vary {option}. Write an option and its values, as in shard=8KB,64KB.")
        grid.setdefault(option.strip(), []).extend(_values([values]))
    if draws and not per_class:
        raise OptionError("--draws says how often to pick the texts of --per-class. Give both.")
    how: dict[str, Any] = vars(reading) | {"group": group, "time": time}
    how |= {"test_share": test_share, "folds": folds, "in_order": in_order, "seed": seed}
    datasets = [load_dataset(source, **how).sampled(sample, seed) for source in sources]
    if per_class:
        datasets = [dataset.with_few_labels(per_class, draws or DRAWS, seed) for dataset in datasets]

    folder = cache or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ftcc", "bench")
    found = benchmark(
        datasets,
        members,
        grid=grid,
        representations=representation or (),
        voting=_values(voting),
        peers=peers or (),
        cache=folder,
        scheduler=scheduler,
    )
    if as_json:
        show_json(found.records())
    for name, notes in found.notes.items():
        if not as_json:
            columns = [HEADER.index(column) for column in (HEADER if details else BRIEF_COLUMNS)]
            header, *rows = ([cells[at] for at in columns] for cells in [HEADER, *map(Row.cells, found.of(name))])
            show_table(header, rows, name)
        for note in notes:
            (say if as_json else show)(note)
    for output in outputs or ():
        found.save(output)
    if report:
        from ftcc_core.report.pages import write_report

        write_report(report, found)
    for path in filter(None, [*(outputs or ()), report]):
        say(f"Wrote {path}.")
    if cache is None:
        for dataset in datasets:
            shutil.rmtree(Journal.folder_for(folder, dataset), ignore_errors=True)
    if all(row.error for row in found.rows):
        raise FtccError("Every cell failed. The reasons are above.")


def check_outputs(outputs: list[Path], report: Path | None, inputs: list[Path]) -> None:
    """Refuses, before any work, what could not be written after it."""
    paths = [*outputs, *filter(None, [report])]
    if len({path.resolve() for path in paths}) < len(paths):
        raise OptionError("Two outputs name the same file. Choose another path for one.")
    for path in (*paths, None):
        check_output(path, *inputs)
    if report:
        check_libraries()


def _values(given: Many) -> list[str]:
    return [value.strip() for item in given or () for value in item.split(",") if value.strip()]
