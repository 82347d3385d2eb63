"""Runs the codec members beside the published method: accuracy, speed, and the effects of pruning and threads."""

from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean

from harness import half, log, machine, parser, prepare, publish, share, two_thread_gain

from ftcc_core import Classifier
from ftcc_core.bench.measure import cpu_seconds, single_calls
from ftcc_core.bench.ours import warm_up
from ftcc_core.bench.peers import make_peer
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import sample_rows
from ftcc_core.evaluation.metrics import is_right
from ftcc_core.members.spec import split_member

CODECS = ["zstd", "zstd:level=9,cpc=5", "lz4", "brotli", "gzip"]
SETS = ["r8", "r52", "dbpedia", "yelp_polarity", "banking77", "thucnews"]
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


def pruning(models, title, test):
    """The points of accuracy that pruning gains."""
    figures = {}
    for member, model in models:
        (trained,) = model.ensemble_.members
        pruned, exact = (
            is_right(test.labels, model.classes_[sizes.argmin(axis=1)].tolist()).mean()
            for sizes in (trained.sizes(test.texts), trained.exact_sizes(test.texts))
        )
        figures[f"{member}, points"] = 100 * (pruned - exact)
    return figures


def threads(models, title, test):
    return {f"{member}, x": two_thread_gain(model, test.texts, 3) for member, model in models}


def summary(column, values):
    return geometric_mean(values) if ", x" in column or ", µs" in column else fmean(values)


def written(column, value):
    unit = column.rpartition(", ")[2].split()[0]
    return {"x": f"{value:.2f}x", "µs": f"{value:,.0f}", "points": f"{value:+.2f}"}.get(unit, share(value))


def speed_table(results):
    def cell(one, member):
        return f"{share(one[f'{member}, accuracy'])}, {one[f'{member}, x']:.1f}x"

    rows = [
        [title, share(one["published, accuracy"]), *(cell(one, m) for m in CODECS)] for title, one in results.items()
    ]
    rows.append(["One text a call", "", *(f"{results['**Mean**'][f'{member}, x singly']:.1f}x" for member in CODECS)])
    return (
        "Each cell is accuracy, then how many times as fast as the published method (zstd level 9, five dictionaries "
        "a class), by CPU time for one batch on one thread. The means of the ratios are geometric.\n\n"
    ) + markdown_table(["Set", "Published", *(f"`{member}`" for member in CODECS)], rows)


def main():
    measures = {measure.__name__: measure for measure in (speed, pruning, threads)}
    arguments = parser(__doc__)
    arguments.add_argument("-m", "--measure", choices=measures, default="speed")
    arguments.add_argument("-c", "--member", action="append", help=f"default: {' '.join(CODECS)}")
    arguments.add_argument("--sample", type=int, default=1000, help="test texts from each set")
    arguments.add_argument("--models", type=Path, help="a folder that keeps the trained models between runs")
    arguments.set_defaults(sets=SETS)
    given = arguments.parse_args()
    if given.write and (given.measure != "speed" or given.member):
        arguments.error("only the default table can be written")

    results = {}
    for title in given.sets:
        test = half(title, "test")
        test = test.take(sample_rows(len(test.texts), given.sample))
        models = ((member, fitted(member, title, given.models)) for member in given.member or CODECS)
        row = results[title] = measures[given.measure](models, title, test)
        log(f"{title}: " + "; ".join(f"{column} {written(column, value)}" for column, value in row.items()))
    results["**Mean**"] = {column: summary(column, [one[column] for one in results.values()]) for column in row}
    rows = [[title, *(written(*cell) for cell in one.items())] for title, one in results.items()]
    table = speed_table(results) if given.write else markdown_table(["Set", *row], rows)
    publish(
        "codecs", f"Measured on: {machine()}, with up to {given.sample:,} test texts a set.\n\n{table}", given.write
    )


if __name__ == "__main__":
    main()
