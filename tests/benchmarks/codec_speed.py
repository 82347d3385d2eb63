"""Runs the codec members beside the published method: accuracy, speed, what rounds cost, and what two threads give."""

from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
from harness import half, log, machine, parser, prepare, share, two_thread_gain

from ftcc_core import Classifier
from ftcc_core.bench.measure import cpu_seconds, single_calls
from ftcc_core.bench.ours import warm_up
from ftcc_core.bench.peers import make_peer
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import sample_rows
from ftcc_core.evaluation.metrics import calibration_error, is_right, reliability
from ftcc_core.members.spec import split_member

CODECS = ["zstd", "zstd:level=9,cpc=5", "lz4", "brotli", "gzip"]
SINGLE_CALL_SECONDS = 0.2


def fitted(member, title, folder):
    warm_up(split_member(member)[0])
    path = folder and folder / f"{title}-{member.replace(':', '-')}.ftcc"
    if path and path.exists():
        model = Classifier.load(path)
    else:
        model = Classifier(member).fit(*half(title, "train"))
        if path:
            model.save(path)
    prepare(model.ensemble_.members)
    model.classify("a text")
    return model


def speed(models, title, test):
    """Accuracy, and times as fast as the published method by CPU time, in a batch and in single calls."""
    peer = make_peer("published")
    peer.fit(*half(title, "train"))
    predicted, seconds = cpu_seconds(lambda: peer.predict(test.texts))
    each = seconds / len(test.texts)
    figures = {"published, accuracy": is_right(test.labels, predicted).mean(), "published, µs": each * 1e6}
    for member, model in models:
        predicted, own_seconds = cpu_seconds(partial(model.predict, test.texts))
        figures[f"{member}, accuracy"] = is_right(test.labels, predicted).mean()
        figures[f"{member}, x"] = seconds / own_seconds
        figures[f"{member}, x singly"] = each / single_calls(model.classify, test.texts, SINGLE_CALL_SECONDS).mean()
    return figures


def rounds(models, title, test):
    """The points of accuracy that dropping classes gains, and the calibration error with it and without."""
    figures = {}
    for member, model in models:
        (trained,) = model.ensemble_.members
        found = []
        for sizes in (trained.sizes(test.texts), trained.exact_sizes(test.texts)):
            probabilities = model.ensemble_.probabilities_from([sizes])
            right = is_right(test.labels, np.array(model.classes_)[probabilities.argmax(axis=1)].tolist())
            found.append((right.mean(), calibration_error(reliability(probabilities.max(axis=1), right))))
        figures[f"{member}, points"] = 100 * (found[0][0] - found[1][0])
        figures[f"{member}, ECE"], figures[f"{member}, ECE without"] = found[0][1], found[1][1]
    return figures


def threads(models, title, test):
    return {f"{member}, x": two_thread_gain(model, test.texts, 3) for member, model in models}


def summary(column, values):
    return geometric_mean(values) if ", x" in column or ", µs" in column else fmean(values)


def written(column, value):
    unit = column.rpartition(", ")[2].split()[0]
    return {"x": f"{value:.2f}x", "µs": f"{value:,.0f}", "points": f"{value:+.2f}"}.get(unit, share(value))


def main():
    measures = {measure.__name__: measure for measure in (speed, rounds, threads)}
    arguments = parser(__doc__)
    arguments.add_argument("-m", "--measure", choices=measures, default="speed")
    arguments.add_argument("-c", "--member", action="append", help=f"default: {' '.join(CODECS)}")
    arguments.add_argument("--sample", type=int, default=1500, help="test texts from each set")
    arguments.add_argument("--models", type=Path, help="a folder that keeps the trained models between runs")
    given = arguments.parse_args()
    if given.write:
        arguments.error("this script only prints its table")

    results = {}
    for title in given.sets:
        test = half(title, "test")
        test = test.take(sample_rows(len(test.texts), given.sample))
        models = ((member, fitted(member, title, given.models)) for member in given.member or CODECS)
        row = results[title] = measures[given.measure](models, title, test)
        log(f"{title}: " + "; ".join(f"{column} {written(column, value)}" for column, value in row.items()))
    results["**Mean**"] = {column: summary(column, [one[column] for one in results.values()]) for column in row}
    rows = [[title, *(written(*cell) for cell in one.items())] for title, one in results.items()]
    print(f"Measured on: {machine()}, with up to {given.sample:,} test texts a set.\n")
    print(markdown_table(["Set", *row], rows))


if __name__ == "__main__":
    main()
