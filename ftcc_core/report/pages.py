"""Gathers what a page shows, and fills the template."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ftcc_core.bench import results
from ftcc_core.bench.measure import speed_of
from ftcc_core.bench.ours import Ours
from ftcc_core.bench.splits import Dataset
from ftcc_core.classifier import Classifier
from ftcc_core.data.inputs import as_texts
from ftcc_core.errors import OptionError
from ftcc_core.evaluation.evaluate import Evaluation, evaluate
from ftcc_core.evaluation.metrics import label_list
from ftcc_core.report import charts
from ftcc_core.report.marks import marked
from ftcc_core.support.atomic import atomic_write, descriptor_of, starts_with
from ftcc_core.support.extras import require
from ftcc_core.support.wording import visible
from ftcc_core.tuning import search

MOST_MISTAKES = 20
MOST_PAIRS = 12
TIMING_SECONDS = 0.3


@dataclass
class Section:
    title: str
    notes: list[str] = field(default_factory=list)
    chart: str | None = None
    header: Sequence[str] = ()
    rows: list[list[str]] = field(default_factory=list)
    closer_look: dict[str, Any] | None = None


def write_report(path: str | os.PathLike[str], found: results.Results | search.Tuning) -> None:
    """Writes the page for what `benchmark` or `tune` returned. For a closer look, the best model is trained again."""
    if isinstance(found, search.Tuning):
        _write(path, "ftcc tune", [_tuning_section(found)])
    else:
        _write(path, "ftcc bench", [_benchmark_section(found, dataset) for dataset in found.datasets.values()])


def write_evaluation_report(
    path: str | os.PathLike[str], model: Classifier, evaluation: Evaluation, texts: Iterable[str] = ()
) -> None:
    """Writes the page for what `evaluate` returned. With the `texts` that it was given, the model is timed too."""
    section = Section(_name(model), closer_look=_closer_look(model, evaluation, None))
    if listed := list(as_texts(texts)):
        speed = 1 / speed_of(Ours(model), listed, TIMING_SECONDS).seconds_a_text
        low, high = evaluation.accuracy_low, evaluation.accuracy_high
        section.chart = charts.speed_chart([charts.Point("1", speed, evaluation.accuracy, (high - low) / 2, False)])
        section.header = ["Model", "Accuracy", "95% interval", "Texts/s"]
        section.rows = [[_name(model), f"{evaluation.accuracy:.3f}", f"{low:.3f}–{high:.3f}", f"{speed:,.0f}"]]
    _write(path, "ftcc evaluate", [section])


def _benchmark_section(found: results.Results, dataset: Dataset) -> Section:
    rows = found.of(dataset.name)
    section = Section(dataset.name, found.notes[dataset.name], None, results.HEADER, [row.cells() for row in rows])
    finished = [row for row in rows if not row.error]
    if finished:
        section.chart = charts.speed_chart([_point(n, row, row.accuracy) for n, row in enumerate(finished, 1)])
    if best := next((found.cells[row.model] for row in finished if not row.peer), None):
        section.closer_look = _on_first_split(Classifier(list(best.members), best.voting), dataset)
    return section


def _tuning_section(found: search.Tuning) -> Section:
    section = Section(_name(found.model), found.notes, None, search.HEADER, [trial.cells() for trial in found.trials])
    if found.dataset and found.trials:
        default = found.trials[0].row.accuracy - found.trials[0].gain.mean
        points = [_point(n, trial.row, default + trial.gain.mean) for n, trial in enumerate(found.trials, 1)]
        section.chart = charts.speed_chart(points, "The default's accuracy, plus the gain")
        section.closer_look = _on_first_split(Classifier(**found.model.get_params()), found.dataset)
    return section


def _name(model: Classifier) -> str:
    return " + ".join(member["member"] for member in model.info()["members"])


def _point(number: int, row: results.Row, accuracy: float) -> charts.Point:
    error = (row.accuracy_high - row.accuracy_low) / 2
    return charts.Point(str(number), row.texts_per_second, accuracy, error, row.peer)


def _on_first_split(model: Classifier, dataset: Dataset) -> dict[str, Any]:
    train, test = dataset.splits[0]
    model.fit(*train)
    title = f"A closer look at {_name(model)}" + ", on the first fold" * (len(dataset.splits) > 1)
    return _closer_look(model, evaluate(model, *test), title)


def _closer_look(model: Classifier, found: Evaluation, title: str | None) -> dict[str, Any]:
    return {
        "title": title,
        "found": found,
        "confusion": charts.confusion_chart(found),
        "classes_shown": min(len(found.classes), charts.MOST_CLASSES),
        "pairs": found.confusions[:MOST_PAIRS],
        "reliability": charts.reliability_chart(found.reliability),
        "coverage": charts.coverage_chart(found.coverage),
        "mistakes": [marked(model, mistake) for mistake in found.mistakes[:MOST_MISTAKES]],
    }


def _inert(value: Any) -> Any:
    """Spells out control characters and reordering marks. The template then escapes markup."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return visible(re.sub(r"[\t\r\n]+", " ", value))
    return value


def _is_page(path: Path) -> bool:
    return descriptor_of(path) is not None or not path.stat().st_size or starts_with(path, b"<!doctype html>")


def _write(path: str | os.PathLike[str], title: str, sections: list[Section]) -> None:
    if Path(path).is_file() and Path(path).suffix.lower() not in (".html", ".htm") and not _is_page(Path(path)):
        raise OptionError(f"{path} exists and is not a report. Choose a name that ends in .html.")
    jinja = require("jinja2", "report")
    pages = jinja.Environment(
        loader=jinja.PackageLoader("ftcc_core.report", "."), autoescape=True, finalize=_inert, trim_blocks=True
    )
    pages.filters["labels"] = lambda label: ", ".join(map(str, label_list(label))) or "no label"
    page = pages.get_template("page.html").render(title=title, sections=sections)
    with atomic_write(path) as file:
        file.write(page.encode())
