"""The arguments and steps that commands share."""

import functools
import inspect
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ftcc_core.cli.terminal import say
from ftcc_core.errors import OptionError
from ftcc_core.tables.reading import InputFormat, Reading

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier
    from ftcc_core.tables.labelled import LabelledFile

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="Labelled texts: a file, a folder of class folders, or - for stdin.")
]
ModelOutput = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")]
Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", help="Threads to use; -1 for one a core.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
MinConfidence = Annotated[
    float | None, typer.Option("--min-confidence", metavar="P", min=0, max=1, help="Abstain below this confidence.")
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
        str | None, typer.Option("--label", metavar="COLUMN", help="The label's column. [default: label, or labels]")
    ] = None,
    label_separator: Annotated[
        str | None, typer.Option(metavar="SEPARATOR", help="What stands between several labels in one cell.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The file's encoding, such as cp1252.")] = "utf-8",
    input_format: Annotated[
        InputFormat | None, typer.Option(help="The file's format, where its name does not tell.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an xlsx file.")] = None,
    quotes: Annotated[
        bool | None,
        typer.Option(
            "--quotes/--no-quotes", show_default=False, help="Whether quotes enclose cells or are plain text."
        ),
    ] = None,
) -> Reading:
    return Reading(tuple(text or ()), label, label_separator, encoding, input_format, sheet, quotes)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options for reading files, and hands them to it as one argument, `reading`."""
    shared = inspect.signature(_reading_options).parameters
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        reading = _reading_options(**{name: given.pop(name) for name in shared})
        command(reading=reading, **given)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def read_data(path: Path, reading: Reading, model: "Classifier | None" = None) -> "LabelledFile":
    """Reads labelled texts and says what was left out. With `model`, labels are matched to its classes."""
    from ftcc_core.tables.labelled import read_labelled

    data = read_labelled(path, reading, None if model is None else model.classes_.tolist())
    for remark in data.remarks:
        say(remark)
    return data


def read_together(paths: Iterable[Path], reading: Reading, model: "Classifier") -> tuple[list[str], list[Any]]:
    """The texts and the labels of several files, as if they were one."""
    parts = [read_data(path, reading, model) for path in paths]
    return [text for part in parts for text in part.texts], [label for part in parts for label in part.labels]


def load_model(path: Path, jobs: int = 1) -> "Classifier":
    from ftcc_core.classifier import Classifier

    return Classifier.load(path, jobs)


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuses at once a missing input, and an output that is an input or cannot be written. None is stdout."""
    if output is not None:
        if output.is_dir():
            raise OptionError(f"The output {output} is a folder. Name a file.")
        folder = output.resolve().parent
        if (output.is_file() or not output.exists()) and not (folder.is_dir() and os.access(folder, os.W_OK)):
            problem = "is not writable" if folder.is_dir() else "does not exist"
            raise OptionError(f"Cannot write {output}: its folder {problem}. Choose another path.")
    written = _identity(output or 1)
    for path in filter(None, inputs):
        if str(path) != "-":
            path.stat()
        within = output is not None and path.resolve() in output.resolve().parents
        if written and (within or written == _identity(0 if str(path) == "-" else path)):
            raise OptionError(f"The output would overwrite the input {path}. Choose another path.")


def _identity(file: Path | int) -> tuple[int, int] | None:
    """What all the names of one regular file have in common."""
    with suppress(OSError):
        found = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino
    return None
