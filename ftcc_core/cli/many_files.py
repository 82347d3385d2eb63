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
from typing import TYPE_CHECKING, NamedTuple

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


class Outcome(NamedTuple):
    rows: int
    notices: list[str]
    error: str | None = None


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
    def model(self) -> "Classifier":
        from ftcc_core.classifier import Classifier

        try:
            return Classifier.load(self.content, self.threads)
        except ModelError as error:
            raise ModelError(str(error).replace("the model", str(self.model_path), 1)) from None

    def is_done(self, job: Job) -> bool:
        with suppress(OSError, ValueError):
            return json.loads(job.receipt.read_bytes()) == self._receipt(job, _stamp(job.source))
        return False

    def _receipt(self, job: Job, source_stamp: list[int]) -> dict[str, object]:
        return {**self.recipe, "source": job.source.name, "read": source_stamp, "written": _stamp(job.output)}

    def do(self, job: Job) -> Outcome:
        """A fault of the file is the outcome's error. One of the model is raised, and stops the run."""
        model = self.model
        answerer = Answerer(model, self.top, self.min_confidence, job.format, self.reading.label_separator)
        prediction = Prediction(answerer, self.reading.for_model(model.columns), self.bom, self.threads > 1)
        with _collected_notices() as notices, watched_by(unwatched):
            try:
                stamp = _stamp(job.source)
                job.output.parent.mkdir(parents=True, exist_ok=True)
                prediction.run(None, [job.source], job.output)
                job.receipt.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(job.receipt) as file:
                    file.write(json.dumps(self._receipt(job, stamp)).encode())
            except (FtccError, OSError, MemoryError) as error:
                message = described(error)
                return Outcome(0, notices, message if job.source.name in message else f"{job.source}: {message}")
            prediction.report(f"{job.source}: ")
        return Outcome(prediction.rows, notices)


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
    jobs = _jobs(paths, folder, format, worker.model_path)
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
    rows = failures = 0
    notices = logging.getLogger("ftcc")
    try:
        with closing(outcomes), task("Classifying files", len(to_do)) as advance:
            for outcome in outcomes:
                for notice in outcome.notices:
                    notices.info("%s", notice)
                if outcome.error:
                    say(f"Error: {outcome.error}")
                rows, failures = rows + outcome.rows, failures + bool(outcome.error)
                advance(1)
    finally:
        remove_drafts(path for job in to_do for path in (job.output, job.receipt))
    skipped = f" Skipped {counted(len(jobs) - len(to_do), 'file')} already done." if len(to_do) < len(jobs) else ""
    say(f"Wrote {counted(len(to_do) - failures, 'file')} with {counted(rows, 'row')} to {folder}.{skipped}")
    if failures:
        raise DataError(f"{counted(failures, 'file')} failed. After mending, the same command does only what is left.")


def _lost(job: Job) -> Outcome:
    return Outcome(0, [], f"{job.source}: each worker that took this file died. It may need more memory.")


def _size(job: Job) -> int:
    return job.source.stat().st_size if job.source.is_file() else 0


def _jobs(paths: list[Path], folder: Path, format: OutputFormat | None, model_path: Path) -> list[Job]:
    """Outputs keep their inputs' names. If two have one name, all keep their folders too."""
    if not paths or STDIN in paths:
        raise OptionError("--output-dir needs files. Name them, or use -o for standard input.")
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"--output-dir {folder} is a file. Name a folder.")
    for path in paths:
        if path.is_dir() and folder.resolve().is_relative_to(path.resolve()):
            raise OptionError(f"The outputs would be written into the input {path}. Choose another --output-dir.")
    # Workers on a cluster have working folders of their own. Links keep their names.
    sources = list(dict.fromkeys(Path(os.path.abspath(file)) for path in paths for file in _tables_in(path)))  # noqa: PTH100
    names = [Path(source.name) for source in sources]
    if len(set(names)) < len(names):
        root = os.path.commonpath([source.parent for source in sources])
        names = [source.relative_to(root) for source in sources]
    outputs, top = [_output_name(name, format) for name in names], folder.absolute()
    jobs = [
        Job(source, top / name, top / RECEIPTS / f"{name}.json", format or format_by_name(name) or OutputFormat.JSONL)
        for source, name in zip(sources, outputs, strict=True)
    ]
    inputs, uses = {os.path.realpath(path) for path in (*sources, model_path)}, Counter(outputs)
    for job, name in zip(jobs, outputs, strict=True):
        if os.path.realpath(job.output) in inputs:
            raise OptionError(f"The output {job.output} would overwrite the input. Choose another --output-dir.")
        if uses[name] > 1:
            raise OptionError(f"{uses[name]} inputs would be written to {folder / name}. Rename all but one.")
    return jobs


def _tables_in(path: Path) -> list[Path]:
    """A folder of tables stands for its tables. A folder of texts or messages is one input."""
    files = list(files_in(path)) if path.is_dir() else []
    tables = [file for file in files if SUFFIXES.get(plain_suffix(file), InputFormat.EML) != InputFormat.EML]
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
