"""Sets thresholds on half of each test set, and measures what they give on the other half."""

import numpy as np
from harness import half, share

from ftcc_core import Classifier, evaluate
from ftcc_core.bench.results import markdown_table

PRECISION = 0.95
DRAWS = 5


def outcome(model, test, seed):
    order = np.random.default_rng(seed).permutation(len(test.texts))
    thresholds = evaluate(model, *test.take(order[::2]), precision=PRECISION).thresholds
    for floors in (thresholds.overall.min_confidence, thresholds.per_class):
        model.min_confidence = floors
        kept = evaluate(model, *test.take(order[1::2])).kept
        yield from (kept["accuracy"], kept["coverage"])


def main():
    rows = []
    for title in ("ag_news", "banking77", "ohsumed"):
        model, test = Classifier().fit(*half(title, "train")), half(title, "test")
        means = np.mean([list(outcome(model, test, seed)) for seed in range(DRAWS)], axis=0)
        rows.append([title, *map(share, means)])
    print(markdown_table(["Set", "Overall: precision", "Coverage", "Per class: precision", "Coverage"], rows))


if __name__ == "__main__":
    main()
