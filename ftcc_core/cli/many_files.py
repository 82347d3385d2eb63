"""`ftcc predict --output-dir`: one output for each input file, each made by one worker, and none made twice."""

import hashlib
import json
import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ftcc_core.cli.answer_columns import Answerer
from ftcc_core.cli.prediction import STDIN, Prediction
from ftcc_core.cli.terminal import described, say
from ftcc_core.errors import DataError, FtccError, ModelError, OptionError
from ftcc_core.support.atomic import atomic_write, remove_drafts
from ftcc_core.support.cluster import map_in_order
from ftcc_core.support.pipeline import map_in_processes
from ftcc_core.support.progress import task, unwatched, watched_by
from ftcc_core.support.wording import counted
from ftcc_core.tables.folder import files_in
from ftcc_core.tables.reading import SUFFIXES, InputFormat, Reading
from ftcc_core.tables.stream import COMPRESSIONS, plain_suffix
from ftcc_core.tables.write import OutputFormat, format_by_name

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier

# The subfolder that says, for each output, what it was made from.
RECEIPTS = ".ftcc"


class Job(NamedTuple):
    source: Path
    output: Path
    receipt: Path
    format: OutputFormat
    # A hash of the source's real path, which may be private.
    origin: str


class Outcome(NamedTuple):
    rows: int
    notices: list[str]
    error: str | None = None
    was_done: bool = False


@dataclass
class Worker:
    """What each worker is sent once."""

    model_path: Path
    reading: Reading
    top: int
    min_confidence: float | None
    bom: bool
    threads: int = field(default=1, repr=False)

    def __post_init__(self) -> None:
        self.content = self.model_path.read_bytes()
        settings = repr((self.reading, self.top, self.min_confidence, self.bom))
        self.recipe = {"model": hashlib.sha256(self.content).hexdigest(), "options": settings}

    @cached_property
    def model(self) -> Classifier:
        from ftcc_core.classifier import Classifier

        try:
            return Classifier.load(self.content, self.threads)
        except ModelError as error:
            raise ModelError(str(error).replace("the model", str(self.model_path), 1)) from None

    def is_done(self, job: Job) -> bool:
        """Tells without reading the source. A source that has moved is left to `do`."""
        with suppress(OSError):
            return self._is_current(job, {"source": job.origin, "read": _stamp(job.source)})
        return False

    def _is_current(self, job: Job, source: dict[str, Any]) -> bool:
        """Whether this recipe made the output from such a source, and nothing has changed it since."""
        if not job.output.exists():
            return False
        return _receipt(job).items() >= {**self.recipe, **source, "written": _stamp(job.output)}.items()

    def do(self, job: Job) -> Outcome:
        """A fault of the file is the outcome's error. One of the model is raised, and stops the run."""
        model = self.model
        answerer = Answerer(model, self.top, self.min_confidence, job.format, self.reading.label_separator)
        prediction = Prediction(answerer, self.reading.for_model(model.columns), self.bom, self.threads > 1)
        with _collected_notices() as notices, watched_by(unwatched):
            try:
                source = {"source": job.origin, "read": _stamp(job.source), "content": _digest(job.source)}
                _check_own_output(job, source["content"])
                was_done = self._is_current(job, {"content": source["content"]})
                if not was_done:
                    # If the worker dies before the full receipt, the output is still known as this source's.
                    _write_receipt(job, source)
                    job.output.parent.mkdir(parents=True, exist_ok=True)
                    prediction.run(None, [job.source], job.output)
                    prediction.report(f"{job.source}: ")
                _write_receipt(job, {**self.recipe, **source, "written": _stamp(job.output)})
            except (FtccError, OSError, MemoryError) as error:
                message = described(error)
                return Outcome(0, notices, message if job.source.name in message else f"{job.source}: {message}")
        return Outcome(prediction.rows, notices, was_done=was_done)


def _receipt(job: Job) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(job.receipt.read_bytes()))
    return {}


def _write_receipt(job: Job, receipt: dict[str, Any]) -> None:
    job.receipt.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(job.receipt) as file:
        file.write(json.dumps(receipt).encode())


def _check_own_output(job: Job, content: object) -> None:
    """A source is known by its path, or after a move by its content."""
    receipt = _receipt(job)
    if job.output.exists() and receipt.get("source") != job.origin and receipt.get("content") != content:
        raise DataError(f"{job.output} was not made from {job.source}. Delete it, or choose another --output-dir.")


def _digest(path: Path) -> str:
    """Of a file, or of all that a folder holds. A pipe can be read only once, so it is like no other."""
    whole = hashlib.sha256()
    for one in files_in(path) if path.is_dir() else [path]:
        if not one.is_file():
            return os.urandom(32).hex()
        with one.open("rb") as file:
            whole.update(os.fsencode(one.relative_to(path)) + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _stamp(path: Path) -> list[int]:
    """The size and the time of last change, of a file or of all that a folder holds."""
    found = [file.stat() for file in (files_in(path) if path.is_dir() else [path])]
    return [sum(one.st_size for one in found), max((one.st_mtime_ns for one in found), default=0)]


@contextmanager
def _collected_notices() -> Iterator[list[str]]:
    """A worker on another machine has no terminal. A Dask worker's other threads are busy with other files."""
    notices: list[str] = []
    thread, logger, handler = threading.get_ident(), logging.getLogger("ftcc"), logging.Handler()
    handler.addFilter(lambda record: record.thread == thread or str(record.threadName).startswith("ftcc"))
    handler.emit = lambda record: notices.append(record.getMessage())  # type: ignore[method-assign]
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield notices
    finally:
        logger.removeHandler(handler)


def predict_each(
    worker: Worker, paths: list[Path], folder: Path, format: OutputFormat | None, cores: int, scheduler: str | None
) -> None:
    jobs = _jobs(paths, folder, format, worker.model_path, worker.reading.input_format)
    # The largest first, so that the workers finish together.
    to_do = sorted((job for job in jobs if not worker.is_done(job)), key=_size, reverse=True)
    processes = 1 if scheduler else min(cores, len(to_do))
    worker = worker if scheduler or not to_do else replace(worker, threads=cores // processes)
    if scheduler and to_do:
        outcomes = map_in_order(Worker.do, worker, to_do, scheduler, _lost)
    elif processes > 1:
        outcomes = map_in_processes(Worker.do, worker, to_do, processes, _lost)
    else:
        outcomes = (worker.do(job) for job in to_do)
    rows, failures, done = 0, 0, len(jobs) - len(to_do)
    notices = logging.getLogger("ftcc")
    try:
        with closing(outcomes), task("Classifying files", len(to_do)) as advance:
            for outcome in outcomes:
                for notice in outcome.notices:
                    notices.info("%s", notice)
                if outcome.error:
                    say(f"Error: {outcome.error}")
                rows, failures = rows + outcome.rows, failures + bool(outcome.error)
                done += outcome.was_done
                advance(1)
    finally:
        remove_drafts(path for job in to_do for path in (job.output, job.receipt))
    skipped = f" Skipped {counted(done, 'file')} already done." if done else ""
    say(f"Wrote {counted(len(jobs) - done - failures, 'file')} with {counted(rows, 'row')} to {folder}.{skipped}")
    if failures:
        raise DataError(f"{counted(failures, 'file')} failed. After mending, the same command does only what is left.")


def _lost(job: Job) -> Outcome:
    return Outcome(0, [], f"{job.source}: each worker that took this file died. It may need more memory.")


def _size(job: Job) -> int:
    return job.source.stat().st_size if job.source.is_file() else 0


def _jobs(
    paths: list[Path], folder: Path, format: OutputFormat | None, model_path: Path, input_format: InputFormat | None
) -> list[Job]:
    """An output has its input's name, or its path below the folder that was named, whatever the other inputs are."""
    if not paths or STDIN in paths:
        raise OptionError("--output-dir needs files. Name them, or use -o for standard input.")
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"--output-dir {folder} is a file. Name a folder.")
    for path in paths:
        if path.is_dir() and folder.resolve().is_relative_to(path.resolve()):
            raise OptionError(f"The outputs would be written into the input {path}. Choose another --output-dir.")
    sources: dict[Path, Path] = {}
    for path in paths:
        for file in _tables_in(path, input_format):
            # Workers on a cluster have working folders of their own. Links keep their names.
            source = Path(os.path.abspath(file))  # noqa: PTH100
            sources.setdefault(source, Path(source.name) if file == path else file.relative_to(path))
    told = next((one for one in OutputFormat if one == input_format), None)
    outputs = [_output_name(name, format or format_by_name(name) or told) for name in sources.values()]
    jobs, top = [], folder.absolute()
    for source, name in zip(sources, outputs, strict=True):
        origin = hashlib.sha256(os.fsencode(os.path.realpath(source))).hexdigest()
        written_as = format or format_by_name(name) or OutputFormat.JSONL
        jobs.append(Job(source, top / name, top / RECEIPTS / f"{name}.json", written_as, origin))
    inputs, uses = {os.path.realpath(path) for path in (*sources, model_path)}, Counter(outputs)
    for job, name in zip(jobs, outputs, strict=True):
        if os.path.realpath(job.output) in inputs:
            raise OptionError(f"The output {job.output} would overwrite the input. Choose another --output-dir.")
        if uses[name] > 1:
            raise OptionError(
                f"{uses[name]} inputs would be written to {folder / name}. "
                "Name a folder above theirs, so that they keep their paths, or rename all but one."
            )
    return jobs


def _tables_in(path: Path, input_format: InputFormat | None) -> list[Path]:
    """A folder of tables stands for its tables. A folder of texts or messages is one input."""

    def is_table(file: Path) -> bool:
        named = SUFFIXES.get(plain_suffix(file))
        # Spark and Hadoop leave markers such as _SUCCESS among their tables.
        is_marker = not named and file.name.startswith("_")
        return not is_marker and (input_format or named) not in (None, InputFormat.EML, InputFormat.LINES)

    files = list(files_in(path)) if path.is_dir() else []
    tables = list(filter(is_table, files))
    if tables and (others := len(files) - len(tables)):
        say(f"{path}: skipped {counted(others, 'file')} whose name tells no format.")
    return tables or [path]


def _output_name(name: Path, format: OutputFormat | None) -> Path:
    own = format_by_name(name)
    if own and format in (None, own):
        return name
    packing = name.suffix if name.suffix.lower() in COMPRESSIONS else ""
    stem = name.name.removesuffix(packing)
    stem = Path(stem).stem if plain_suffix(name) in (*SUFFIXES, ".txt") else stem
    packing = "" if format in (OutputFormat.PARQUET, OutputFormat.XLSX) else packing
    return name.with_name(f"{stem}.{'txt' if format == OutputFormat.TABLE else format or 'jsonl'}{packing}")
