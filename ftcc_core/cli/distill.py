"""`ftcc distill`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ftcc_core.cli.common import (
    DataArgument,
    Jobs,
    JsonFlag,
    ModelArgument,
    check_model_output,
    check_output,
    load_model,
    read_data,
    reads_files,
)
from ftcc_core.cli.terminal import say, show, show_json, show_table
from ftcc_core.errors import DataError
from ftcc_core.support.wording import counted
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from ftcc_core.evaluation.bands import Band, Corner

# What to do with a band in which at least this share of answers is right.
_ADVICE = (
    (0.95, "Accept these without a check."),
    (0.8, "Accept these where a mistake is cheap; otherwise check them."),
    (0.5, "Have a person confirm the suggested label."),
    (0, "Have a person label these."),
)


@reads_files
def distill(
    model_path: ModelArgument,
    data_path: DataArgument,
    reading: Reading,
    bands: Annotated[int, typer.Option(metavar="K", help="How many bands to make.")] = 3,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save a model that gives each answer's band.")
    ] = None,
    frontier: Annotated[bool, typer.Option("--frontier", help="Also show what each number of bands tells.")] = False,
    as_json: JsonFlag = False,
    jobs: Jobs = 1,
) -> None:
    """Cut confidence into the few bands that best tell right answers from wrong ones."""
    from ftcc_core.evaluation.bands import distill as distilled

    check_model_output(output, model_path, data_path)
    check_output(None, model_path, data_path)
    model = load_model(model_path, jobs)
    data = read_data(data_path, reading, model)
    found = distilled(model, data.texts, data.labels, bands)
    if not found.edges:
        raise DataError(
            f"No bands can tell these answers apart: {found.bands[0].accuracy:.0%} are right at every confidence. "
            "Use more texts, and none that the model was trained on."
        )
    if len(found.bands) < bands:
        say(f"{counted(len(found.bands), 'band')} already keep all that confidence tells on these texts.")
    if as_json:
        show_json(asdict(found))
    else:
        _show_bands(found.bands, "precision" if model.multi_label_ else "accuracy")
        if frontier:
            show()
            _show_frontier(found.frontier)
    if output:
        model.bands = found.edges
        model.save(output)
        say(f"Saved {output}, which gives each answer's band.")


def _show_bands(bands: list[Band], measure: str) -> None:
    surest_first = list(enumerate(bands))[::-1]
    for number, band in surest_first:
        advice = next(advice for least, advice in _ADVICE if band.accuracy >= least)
        show(f"Band {number} has {band.share:.0%} of the texts, and {band.accuracy:.1%} are right. {advice}")
    show()
    rows = [[n, f"{band.min_confidence:.4f}", band.share, band.accuracy, band.count] for n, band in surest_first]
    show_table(["band", "min confidence", "share", measure, "texts"], rows)


def _show_frontier(corners: list[Corner]) -> None:
    import plotille

    costs, kept = [corner.entropy for corner in corners], [corner.information for corner in corners]
    counts = [str(len(corner.edges) + 1) for corner in corners]
    title = "The frontier: what a band costs to state, and what it says about being right, in bits"
    show_table(
        ["bands", "entropy", "information"], zip(counts, costs, (f"{bits:.4f}" for bits in kept), strict=True), title
    )
    figure = plotille.Figure()
    figure.width, figure.height, figure.origin, figure.with_colors = 50, 10, False, False
    figure.x_label, figure.y_label = "entropy", "inform."
    figure.x_ticks_fkt = figure.y_ticks_fkt = lambda low, high: f"{low:.3f}"
    figure.set_x_limits(0, max(costs) * 1.05)
    figure.set_y_limits(0, max(*kept, 1e-6) * 1.05)
    # On few texts, a cut into more bands can cost less too. The line joins the cuts that none beats.
    unbeaten = [at for at, cost in enumerate(costs) if cost == min(costs[at:])]
    figure.plot([costs[at] for at in unbeaten], [kept[at] for at in unbeaten])
    figure.text(costs, kept, [count[-1] for count in counts])
    show()
    for line in figure.show().replace("\N{BRAILLE PATTERN BLANK}", " ").splitlines():
        show(line.rstrip())
