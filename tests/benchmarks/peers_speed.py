"""Times ftcc beside its peers, in one process on one thread, and prints the ratios as Markdown."""

import os
import tempfile
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

from harness import NEW_SETS, SETS, half, log, machine, parser, publish

from ftcc_core import Classifier
from ftcc_core.bench.measure import Speed, cpu_seconds, measure, speed_of
from ftcc_core.bench.ours import Ours
from ftcc_core.bench.peers import FastText, OneByOne, make_peer
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import sample_rows

US = "ftcc"
# A shared machine is slow for seconds at a time. So the contestants take turns, and each one's best turn counts.
TURNS = 6
PEERS = ["fasttext", *["fastertext"] * bool(find_spec("fastertext"))]


class FasterText(FastText):
    """Runs the model of a trained `FastText` in Rust."""

    def __init__(self, trained):
        os.environ["RAYON_NUM_THREADS"] = "1"
        import fastertext

        with tempfile.TemporaryDirectory() as folder:
            trained.model.save_model(path := str(Path(folder, "model.bin")))
            self.model = fastertext.load_model(path)
        self.bytes = trained.size()

    def fit(self, texts, labels):
        pass

    def predict(self, texts):
        """Class numbers: turning them into labels is left off the clock."""
        return self.model.batch(texts)[0]

    def classify(self, text):
        return self.model.batch([text])

    def top_probability(self, texts):
        return None

    def size(self):
        return self.bytes


def timings(title, names, given):
    train, test, contestants, asked, found = half(title, "train"), half(title, "test"), {}, {}, {}
    for name in names:
        if name == US:
            contestant = Ours(Classifier(given.member) if given.member else Classifier())
        else:
            contestant = FasterText(contestants["fasttext"]) if name == "fastertext" else make_peer(name)
        most = given.sample_ours if name == US else given.sample if isinstance(contestant, OneByOne) else None
        texts = test.take(sample_rows(len(test.texts), most)).texts
        contestants[name], asked[name] = contestant, contestant.prepare(texts)
        found[name] = measure(contestant, train, texts, 0.5)
    for name in names * (TURNS - 1):
        best, (_, first_run) = found[name].speed, cpu_seconds(partial(contestants[name].predict, asked[name]))
        again = speed_of(contestants[name], asked[name], 0.5, first_run)
        found[name] = replace(found[name], speed=Speed(*map(min, best, again, strict=True)))
    for name, timed in found.items():
        batch, single = (1e6 * value for value in timed.speed[:2])
        log(f"{title:16}{name:11}fit {timed.fit_seconds:6.2f} s, batch {batch:.2f} µs, one {single:.1f} µs")
    return found


def speed_table(results, peers, unit, cost):
    """ftcc's own cost, then how many times as long each peer takes."""
    figures = {
        title: [cost(row[US]), *(cost(row[name]) / cost(row[US]) for name in peers)] for title, row in results.items()
    }
    figures["**Geometric mean**"] = [geometric_mean(column) for column in zip(*figures.values(), strict=True)]
    rows = [
        [title, f"{own:,.2f}", *(f"{ratio:,.1f}x" for ratio in ratios)] for title, (own, *ratios) in figures.items()
    ]
    return markdown_table(["Set", f"{US}, {unit}", *peers], rows)


def main():
    arguments = parser(__doc__)
    arguments.set_defaults(sets=[*SETS, *NEW_SETS])
    arguments.add_argument("-c", "--member", action="append", help="ftcc's members (default: its own default)")
    arguments.add_argument("--peers", default=",".join(PEERS), help="names; fastertext must come after fasttext")
    arguments.add_argument("--sample", type=int, default=200, help="test texts for peers that go one text at a time")
    arguments.add_argument("--sample-ours", type=int, help="test texts for ftcc, where its members are slow")
    given = arguments.parse_args()
    peers = [name for name in given.peers.split(",") if name]
    trained = [name for name in peers if name != "fastertext"]

    results = {title: timings(title, [US, *peers], given) for title in given.sets}
    sections = {
        "Classifying a batch": speed_table(results, peers, "µs a text", lambda found: found.speed.seconds_a_text * 1e6),
        "Classifying one text": speed_table(results, peers, "median µs", lambda found: found.speed.p50 * 1e6),
        "Training": speed_table(results, trained, "seconds", lambda found: found.fit_seconds),
    }
    parts = [f"Measured on: {machine()}.", *(f"### {name}\n\n{body}" for name, body in sections.items())]
    publish("peers", "\n\n".join(parts), given.write)


if __name__ == "__main__":
    main()
