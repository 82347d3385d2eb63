"""`phrase` with the four codecs, under each voting rule, beside its best member and the published method."""

import time
from copy import copy
from dataclasses import replace
from statistics import fmean

import numpy as np
from harness import half, log, parser, prepare, publish

from ftcc_core import Classifier
from ftcc_core.bench.peers import make_peer
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import sample_rows
from ftcc_core.classifier import fit_on
from ftcc_core.data.inputs import as_corpus
from ftcc_core.model.training import MemberCache
from ftcc_core.voting.cascade import NO_CASCADE

MEMBERS = ["phrase", "zstd", "brotli", "lz4", "gzip"]
TIMED_TEXTS = 300


def seconds(predict, texts):
    predict(texts[:20])
    start = time.process_time()
    predict(texts)
    return time.process_time() - start


def measure(name, given):
    train, test = half(name, "train"), half(name, "test")
    test, cache = test.take(sample_rows(len(test.texts), given.sample)), MemberCache(as_corpus(*train))
    singles = [fit_on(Classifier(member, n_jobs=given.jobs), cache) for member in MEMBERS]
    alone = max(singles, key=lambda model: model.info()["held_out"]["accuracy"])
    learned, average = (fit_on(Classifier(MEMBERS, rule, n_jobs=given.jobs), cache) for rule in ("learned", "average"))
    unskipped = copy(learned)
    unskipped.ensemble_ = replace(learned.ensemble_, rule=replace(learned.ensemble_.rule, cascade=NO_CASCADE))
    few = test.take(sample_rows(len(test.texts), TIMED_TEXTS))
    published = make_peer("published")
    published.fit(*train)
    prepare(learned.ensemble_.members)
    accuracies = [model.score(*test) for model in (alone, learned, average)]
    ratio = seconds(published.predict, few.texts) / seconds(learned.set_params(n_jobs=1).predict, few.texts)
    return alone.members, [*accuracies, accuracies[1] - unskipped.score(*test)], ratio


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sample", type=int, default=4000, help="the most test texts")
    arguments.add_argument("--jobs", type=int, default=1, help="threads for what is not timed")
    given, rows = arguments.parse_args(), {}
    for name in given.sets:
        rows[name] = measure(name, given)
        log(f"{name:16} {rows[name]}")
    _, figures, ratios = zip(*rows.values(), strict=True)
    rows["**Mean**"] = "", list(map(fmean, zip(*figures, strict=True))), np.exp(np.log(ratios).mean())
    header = [
        "Set",
        "Best member",
        "Its accuracy",
        "Learned",
        "Average",
        "Points from the cascade",
        "Speed over published",
    ]
    lines = [
        [name, best, *(f"{value:.4f}"[1:] for value in own[:3]), f"{100 * own[3]:+.1f}", f"{ratio:.2f}x"]
        for name, (best, own, ratio) in rows.items()
    ]
    method = f"Accuracy on at most {given.sample:,} test texts, and speed on {TIMED_TEXTS}."
    publish("ensembles", f"{method}\n\n{markdown_table(header, lines)}", given.write)


if __name__ == "__main__":
    main()
