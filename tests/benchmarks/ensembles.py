"""`phrase` with the four codecs, under each voting rule, beside its best member and the published method."""

import time
from dataclasses import replace
from statistics import fmean

import numpy as np
from harness import half, log, parser, prepare, publish

from ftcc_core import Classifier
from ftcc_core.bench.peers import make_peer
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import sample_rows
from ftcc_core.data.inputs import as_corpus
from ftcc_core.evaluation.metrics import is_right
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.ensemble import Ensemble, train_member

MEMBERS = ["phrase", "zstd", "brotli", "lz4", "gzip"]
TIMED_TEXTS = 300


def as_model(ensemble, n_jobs):
    model = Classifier(n_jobs=n_jobs)
    model.ensemble_ = ensemble
    return model


def seconds(predict, texts):
    predict(texts[:20])
    start = time.process_time()
    predict(texts)
    return time.process_time() - start


def measure(name, given):
    train, test = half(name, "train"), half(name, "test")
    test, corpus = test.take(sample_rows(len(test.texts), given.sample)), as_corpus(*train)
    trained = [train_member(MemberSpec.parse(member), corpus, None, given.jobs) for member in MEMBERS]
    alone = max(
        (Ensemble.fit([each], corpus, "average", None) for each in trained), key=lambda e: e.held_out["accuracy"]
    )
    learned, average = (Ensemble.fit(trained, corpus, voting, None) for voting in ("learned", "average"))
    sizes, truth = [each.held_sizes for each in trained], corpus.truth(corpus.held_rows)
    skipped, unskipped = (
        truth[np.arange(len(truth)), ensemble.probabilities_from(sizes).argmax(axis=1)].mean()
        for ensemble in (learned, replace(learned, rule=replace(learned.rule, scout=-1)))
    )

    def right(ensemble):
        return is_right(test.labels, as_model(ensemble, given.jobs).predict(test.texts)).mean()

    few = test.take(sample_rows(len(test.texts), TIMED_TEXTS))
    published = make_peer("published")
    published.fit(*train)
    prepare(learned.members)
    ratio = seconds(published.predict, few.texts) / seconds(as_model(learned, 1).predict, few.texts)
    accuracies = [right(alone), right(learned), right(average)]
    return alone.members[0].spec.text, [*accuracies, skipped - unskipped], ratio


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
        "Points from skipping",
        "Speed over published",
    ]
    lines = [
        [name, best, *(f"{value:.4f}"[1:] for value in own[:3]), f"{100 * own[3]:+.1f}", f"{ratio:.2f}x"]
        for name, (best, own, ratio) in rows.items()
    ]
    method = f"Accuracy on at most {given.sample:,} test texts, skipping on the held-out ones, speed on {TIMED_TEXTS}."
    publish("ensembles", f"{method}\n\n{markdown_table(header, lines)}", given.write)


if __name__ == "__main__":
    main()
