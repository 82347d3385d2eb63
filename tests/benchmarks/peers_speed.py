"""Runs ftcc beside its peers, in one process on one thread, and prints accuracy and speed as Markdown."""

from statistics import fmean, geometric_mean
from typing import NamedTuple

from harness import BERT, SVMS, half, log, machine, parser, publish, share

from ftcc_core import Classifier
from ftcc_core.bench.measure import Measurement, measure
from ftcc_core.bench.ours import Ours
from ftcc_core.bench.peers import OneByOne, make_peer
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import sample_rows
from ftcc_core.evaluation.metrics import calibration_error, is_right, reliability

US = "ftcc"


class Result(NamedTuple):
    accuracy: float
    ece: float | None
    sampled: bool
    timing: Measurement


def run(contestant, train, test, most):
    part = test.take(sample_rows(len(test.texts), most))
    found = measure(contestant, train, part.texts, budget=1.0)
    right = is_right(part.labels, found.predicted)
    ece = None if found.top_probability is None else calibration_error(reliability(found.top_probability, right))
    return Result(right.mean(), ece, len(part.texts) < len(test.texts), found)


def accuracy_table(results, names):
    svms = [name for name in names if name in SVMS]
    calibrated = [name for name in names if all(row[name].ece is not None for row in results.values())]

    def figures(row):
        lead = [100 * (row[US].accuracy - max(row[name].accuracy for name in svms))] if svms else []
        return [row[name].accuracy for name in names] + [row[name].ece for name in calibrated] + lead

    def written(values):
        return [*map(share, values[:-1]), f"{values[-1]:+.1f}"] if svms else [*map(share, values)]

    rows = []
    for title, row in results.items():
        cells = written(figures(row))
        for place, name in enumerate(names):
            cells[place] += "†" * row[name].sampled
        rows.append([title, *cells, f"{100 * (row[US].accuracy - BERT[title]):+.1f}" if title in BERT else ""])
    means = [fmean(column) for column in zip(*map(figures, results.values()), strict=True)]
    header = ["Set", *names, *(f"ECE, {name}" for name in calibrated), *["Points over best SVM"] * bool(svms)]
    return markdown_table([*header, "Points over BERT"], [*rows, ["**Mean**", *written(means), ""]])


def speed_table(results, names, unit, cost):
    """ftcc's own cost, then how many times as long each peer takes."""
    figures = {
        title: [cost(row[US].timing), *(cost(row[name].timing) / cost(row[US].timing) for name in names[1:])]
        for title, row in results.items()
    }
    figures["**Geometric mean**"] = [geometric_mean(column) for column in zip(*figures.values(), strict=True)]
    rows = [
        [title, f"{own:,.2f}", *(f"{ratio:,.1f}x" for ratio in ratios)] for title, (own, *ratios) in figures.items()
    ]
    return markdown_table(["Set", f"{US}, {unit}", *names[1:]], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("-c", "--member", action="append", help="ftcc's members (default: its own default)")
    arguments.add_argument("--peers", default=",".join(["fasttext", *SVMS, "published"]), help="names, or '' for none")
    arguments.add_argument("--sample", type=int, default=500, help="test texts for peers that go one text at a time")
    arguments.add_argument("--sample-ours", type=int, help="test texts for ftcc, where its members are slow")
    given = arguments.parse_args()
    names = [US, *filter(None, given.peers.split(","))]

    results = {}
    for title in given.sets:
        train, test = half(title, "train"), half(title, "test")
        for name in names:
            if name == US:
                contestant, most = Ours(Classifier(given.member) if given.member else Classifier()), given.sample_ours
            else:
                contestant = make_peer(name)
                most = given.sample if isinstance(contestant, OneByOne) else None
            result = results.setdefault(title, {})[name] = run(contestant, train, test, most)
            fit, batch, single = result.timing.fit_seconds, *(1e6 * value for value in result.timing.speed[:2])
            log(
                f"{title:16}{name:10} {result.accuracy:.4f} fit {fit:6.2f} s, batch {batch:.2f} µs, one {single:.1f} µs"
            )

    sections = {
        "Accuracy": accuracy_table(results, names),
        "Classifying a batch": speed_table(results, names, "µs a text", lambda found: found.speed.seconds_a_text * 1e6),
        "Classifying one text": speed_table(results, names, "median µs", lambda found: found.speed.p50 * 1e6),
        "Training": speed_table(results, names, "seconds", lambda found: found.fit_seconds),
    }
    note = f"Measured on: {machine()}. † On a seeded sample of {given.sample_ours or given.sample:,} test texts."
    publish("peers", "\n\n".join([note, *(f"### {name}\n\n{body}" for name, body in sections.items())]), given.write)


if __name__ == "__main__":
    main()
