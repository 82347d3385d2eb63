"""The arguments and steps that commands share."""

import functools
import inspect
import os
import stat
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ftcc_core.cli.terminal import give_up_stdout, say, until_pipe_closes
from ftcc_core.errors import OptionError
from ftcc_core.support.atomic import check_replaceable, descriptor_of
from ftcc_core.tables.reading import InputFormat, Reading

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier
    from ftcc_core.tables.labelled import LabelledFile
    from ftcc_core.tables.picked import TextFile

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="Labelled texts: a file, a folder of class folders, or - for stdin.")
]
ModelOutput = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")]
Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", help="Threads to use; -1 for one a core.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
BomFlag = Annotated[bool, typer.Option("--bom", help="Start CSV with the byte-order mark that Excel needs.")]
MinConfidence = Annotated[
    float | None, typer.Option("--min-confidence", metavar="P", min=0, max=1, help="Abstain below this confidence.")
]
GroupColumn = Annotated[
    str | None,
    typer.Option("--group", metavar="COLUMN", help="Rows that share this, such as a thread, are held out together."),
]
TimeColumn = Annotated[
    str | None, typer.Option("--time", metavar="COLUMN", help="Each row's date or number. The newest are held out.")
]
SampleWeightColumn = Annotated[
    str | None, typer.Option("--sample-weight", metavar="COLUMN", help="How much each row counts in training.")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]


def _reading_options(
    text: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="COLUMN", help="The text's column; repeat it to join several. [default: text]"),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            "--label", metavar="COLUMN", help="The label's column; repeat it for several labels. [default: label]"
        ),
    ] = None,
    label_separator: Annotated[
        str | None, typer.Option(metavar="SEPARATOR", help="What stands between several labels in one cell.")
    ] = None,
    whole_labels: Annotated[
        bool, typer.Option("--whole-labels", help="Take each label's cell as one class, whatever it looks like.")
    ] = False,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="The table has no header. Its columns are named 1, 2 and so on.")
    ] = False,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The file's encoding, such as cp1252.")] = "utf-8",
    input_format: Annotated[
        InputFormat | None,
        typer.Option(metavar="FORMAT", help=f"If the file's name does not tell: {', '.join(InputFormat)}."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an xlsx file.")] = None,
    quotes: Annotated[
        bool | None,
        typer.Option(
            "--quotes/--no-quotes", show_default=False, help="Whether quotes enclose cells or are plain text."
        ),
    ] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", show_default=False, help="How to read 01/02/2024.")
    ] = None,
) -> Reading:
    return Reading(
        text=tuple(text or ()),
        label=tuple(label) if label else None,
        label_separator=label_separator and label_separator.replace("\\n", "\n").replace("\\t", "\t"),
        encoding=encoding,
        input_format=input_format,
        sheet=sheet,
        quotes=quotes,
        header=not no_header,
        whole_labels=whole_labels,
        day_first=day_first,
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options for reading files, and hands them to it as one argument, `reading`."""
    shared = dict(inspect.signature(_reading_options).parameters)
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    if not any(parameter.name == "time" or parameter.annotation is TimeColumn for parameter in own):
        del shared["day_first"]
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        reading = _reading_options(**{name: given.pop(name) for name in shared})
        command(reading=reading, **given)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def reading_for(model: Classifier | None, reading: Reading) -> Reading:
    return reading.for_model(getattr(model, "columns", None))


def read_data(
    path: Path, reading: Reading, model: Classifier | None = None, keep_rows: bool = False, may_be_empty: bool = False
) -> LabelledFile:
    """Reads labelled texts and says what was left out. `model` gives the default columns, and the classes to match."""
    from ftcc_core.tables.labelled import read_labelled

    classes = None if model is None else model.classes_.tolist()
    data = read_labelled(path, reading_for(model, reading), classes, keep_rows, may_be_empty)
    for remark in data.remarks:
        say(remark)
    return data


def read_unlabelled(path: Path, reading: Reading, model: Classifier | None = None, keep_rows: bool = False) -> TextFile:
    """Reads the rows that have a text. `model` gives the default columns."""
    from ftcc_core.tables.picked import read_texts

    return read_texts(path, reading_for(model, reading), keep_rows)


def write_rows(
    output: Path | None, data: TextFile, indices: Sequence[int], added: Mapping[str, list[Any]], bom: bool = False
) -> None:
    """Writes the input's rows for these of its texts, with columns added. `data` was read with `keep_rows`."""
    from ftcc_core.tables.layout import Layout
    from ftcc_core.tables.write import usual_format, write_batches

    rows, layout = data.picked(indices), Layout(added)
    layout.include(rows)
    with until_pipe_closes():
        write_batches(output, usual_format(output, data.path), layout, [(rows, added)], bom)


def load_model(path: Path, jobs: int = 1) -> Classifier:
    from ftcc_core.classifier import Classifier

    return Classifier.load(path, jobs)


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuses at once a missing input, and an output that is an input or cannot be written. None is stdout."""
    descriptor = 1 if output is None else descriptor_of(output)
    if output is not None and descriptor is None:
        _check_writable(output)
    elif output is not None and descriptor == 1:
        give_up_stdout()
    written = _identity(descriptor or output or 1)
    for path in filter(None, inputs):
        if str(path) != "-":
            path.stat()
        within = output is not None and descriptor is None and path.resolve() in output.resolve().parents
        if written and (within or written == _identity(0 if str(path) == "-" else path)):
            raise OptionError(f"The output would overwrite the input {path}. Choose another path.")


def check_model_output(output: Path | None, *inputs: Path | None) -> None:
    """`check_output` for a model, which replaces only a model or an empty file."""
    from ftcc_core.model.container import MAGIC

    check_output(output, *inputs)
    if output is not None:
        check_replaceable(output, MAGIC)
        if descriptor_of(output) == 1 and sys.stdout.isatty():
            raise OptionError("A terminal cannot show a model. Name a file with -o.")


def _check_writable(output: Path) -> None:
    if output.is_dir():
        raise OptionError(f"The output {output} is a folder. Name a file.")
    check_replaceable(output)
    folder = output.resolve().parent
    if (output.is_file() or not output.exists()) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        problem = "is not writable" if folder.is_dir() else "does not exist"
        raise OptionError(f"Cannot write {output}: its folder {problem}. Choose another path.")


def _identity(file: Path | int) -> tuple[int, int] | None:
    """What all the names of one regular file have in common."""
    with suppress(OSError):
        found = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino
    return None
