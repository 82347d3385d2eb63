"""Charts as SVG, drawn with matplotlib. Text stays text, so that the browser's fonts show any script."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.evaluation.metrics import Cut, ReliabilityBin, Scores
from ftcc_core.support.extras import require
from ftcc_core.support.wording import shortened, visible

BLUE, ORANGE, GREY = "#1565c0", "#d95f02", "#8a8f98"
MOST_CLASSES = 200
MOST_NUMBERED_CLASSES = 25
NAME_DISTANCES = (5, 16, 27, 38, 49)
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ftcc",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Point(NamedTuple):
    label: str
    texts_per_second: float
    accuracy: float
    error: float
    peer: bool


@contextmanager
def _drawing(svg: io.StringIO, width: float, height: float) -> Iterator[Any]:
    style = require("matplotlib.style", "report")
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # matplotlib only measures the text here, so a glyph that its own font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = require("matplotlib.figure", "report").Figure((width, height))
        yield figure.add_subplot()
        anonymous = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", bbox_inches="tight", pad_inches=0.2, metadata=anonymous)


def _element(svg: io.StringIO) -> str:
    document = svg.getvalue()
    return document[document.index("<svg") :]


def frontier(points: Sequence[Point]) -> list[Point]:
    """The points that no other beats in both accuracy and speed, the fastest first."""
    best: list[Point] = []
    for point in sorted(points, key=lambda point: (point.texts_per_second, point.accuracy), reverse=True):
        if not best or point.accuracy > best[-1].accuracy:
            best.append(point)
    return best


def speed_chart(points: Sequence[Point], measure: str = "Accuracy") -> str:
    ticker, svg = require("matplotlib.ticker", "report"), io.StringIO()
    with _drawing(svg, 8.5, 4.4) as axes:
        _, speeds, accuracies, _, _ = zip(*frontier(points), strict=True)
        axes.plot(speeds, accuracies, "--", color=GREY, drawstyle="steps-post", label="frontier")
        for peer, colour, marker, name in ((False, BLUE, "o", "ftcc"), (True, ORANGE, "s", "peers")):
            if own := [point for point in points if point.peer == peer]:
                _, speeds, accuracies, errors, _ = zip(*own, strict=True)
                axes.errorbar(speeds, accuracies, errors, fmt="none", color=colour, alpha=0.25)
                axes.plot(speeds, accuracies, marker, color=colour, label=name)
        axes.set(xscale="log", xlabel="Texts a second, on one thread", ylabel=measure)
        # Wide margins, so that a few percent of noise in the timing do not fill the axis.
        speeds = tuple(point.texts_per_second for point in points)
        axes.set_xlim(min(speeds) / 2, max(speeds) * 3)
        axes.set_ymargin(0.1)
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if max(speeds) < 1e5 * min(speeds) else (1,)))
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        axes.grid(alpha=0.2)
        axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        _name_points(axes, points)
    return _element(svg)


def _name_points(axes: Any, points: Sequence[Point]) -> None:
    """Each name goes in the nearest place where it covers no name and no point. A line leads to a distant one."""
    boxes = require("matplotlib.transforms", "report").Bbox
    axes.autoscale_view()
    places = [(point.texts_per_second, point.accuracy) for point in points]
    taken = [boxes([centre, centre]).padded(5) for centre in axes.transData.transform(places)]
    leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0}
    for point, place in zip(points, places, strict=True):
        name = axes.annotate(visible(point.label), place, (0, 0), textcoords="offset points")
        for distance, (right, up) in product(NAME_DISTANCES, ((1, 1), (1, -1), (-1, 1), (-1, -1), (0, 1), (0, -1))):
            name.set(position=(distance * right, distance * up), va="bottom" if up > 0 else "top")
            name.set(ha=("center", "left", "right")[right])
            if not (box := name.get_window_extent().padded(1)).count_overlaps(taken):
                taken.append(box)
                if distance > NAME_DISTANCES[0]:
                    axes.annotate("", place, name.get_position(), textcoords="offset points", arrowprops=leader)
                break
        else:
            name.remove()


def confusion_chart(scores: Scores) -> str:
    """With too many classes to number the cells, mistakes get their own scale, or they would fade."""
    worst = sorted(scores.classes, key=lambda row: (row.recall - 1) * row.support)[:MOST_CLASSES]
    classes = sorted(worst, key=lambda row: str(row.label))
    place, count = {row.label: index for index, row in enumerate(classes)}, len(classes)
    hits = np.diag([round(row.recall * row.support) for row in classes])
    misses = np.zeros_like(hits)
    for pair in scores.confusions:
        if pair.label in place and pair.predicted in place:
            misses[place[pair.label], place[pair.predicted]] = pair.count

    svg, numbered = io.StringIO(), count <= MOST_NUMBERED_CLASSES
    cell = max(0.42, 0.11 * len(str(max(hits.max(), misses.max())))) if numbered else 0.125
    side = max(2.6 if numbered else 8, cell * count)
    with _drawing(svg, side, side) as axes:
        for counts, colours in ((hits, "Blues"), (misses, "Oranges")):
            most = max((hits + misses if numbered else counts).max(), 1)
            axes.imshow(np.ma.masked_equal(counts, 0), colours, vmin=-0.4 * most, vmax=most, interpolation="none")
            for row, column in np.argwhere(counts) if numbered else ():
                ink = "white" if counts[row, column] > 0.45 * most else "black"
                axes.text(column, row, counts[row, column], ha="center", va="center", color=ink, size=8)
        names, size = [visible(shortened(str(row.label), 28)) for row in classes], 9 if numbered else 6
        axes.set_xticks(range(count), names, rotation=0 if count == 2 and max(map(len, names)) < 8 else 90, size=size)
        axes.set_yticks(range(count), names, size=size)
        axes.set(xlabel="Predicted", ylabel="True")
        if not numbered:
            axes.grid(alpha=0.25, linewidth=0.3)
    return _element(svg)


def reliability_chart(bins: Sequence[ReliabilityBin]) -> str:
    svg, most = io.StringIO(), max(row.count for row in bins)
    with _drawing(svg, 4.2, 3.4) as axes:
        curve = [row.probability for row in bins], [row.accuracy for row in bins]
        axes.plot([0, 1], [0, 1], "--", color=GREY)
        axes.plot(*curve, color=BLUE, alpha=0.4)
        axes.scatter(*curve, [8 + 150 * row.count / most for row in bins], BLUE)
        axes.set(xlabel="Probability of the best class", ylabel="Share that is right")
    return _element(svg)


def coverage_chart(cuts: Sequence[Cut]) -> str:
    svg = io.StringIO()
    with _drawing(svg, 4.2, 3.4) as axes:
        axes.plot([cut.coverage for cut in cuts], [cut.accuracy for cut in cuts], ".-", color=BLUE)
        axes.set(xlabel="Share answered, the most confident first", ylabel="Accuracy", xlim=(0, 1.02))
        axes.grid(alpha=0.2)
    return _element(svg)
