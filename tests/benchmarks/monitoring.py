"""What `audit` finds where labels are made wrong, and what `drift` says with and without texts of another set."""

import random

import numpy as np
from harness import half, log, parser, publish, share

from ftcc_core import Classifier, audit, drift
from ftcc_core.bench.measure import cpu_seconds
from ftcc_core.bench.ours import warm_up
from ftcc_core.bench.results import markdown_table

# Each set, and the one that its foreign texts come from.
PAIRS = {
    "banking77": "clinc150",
    "clinc150": "banking77",
    "ag_news": "dbpedia",
    "dbpedia": "ag_news",
    "ohsumed": "r8",
    "r8": "ag_news",
    "amazon_polarity": "ag_news",
    "yelp_polarity": "amazon_polarity",
    "wisesight": "thucnews",
    "germeval18": "ag_news",
    "card_spend": "dga_domains",
}
WRONG_SHARE = 0.05


def found_by_audit(texts, labels):
    """Of the N most suspect rows, where N labels were changed at random, the share that are those."""
    draw, classes = random.Random(0), sorted(set(labels))
    wrong = np.array([draw.random() < WRONG_SHARE for _ in labels])
    noisy = [draw.choice([c for c in classes if c != y]) if bad else y for y, bad in zip(labels, wrong, strict=True)]
    found, seconds = cpu_seconds(lambda: audit(texts, noisy))
    return wrong[[suspect.row for suspect in found.suspects[: wrong.sum()]]].mean(), seconds


def verdict(model, texts):
    found = drift(model, texts)
    return f"{'drift' if found.drifted else 'quiet'}, {found.unfamiliar.now:.0%}, {found.odd_wording.now:.0%}"


def main():
    arguments = parser(__doc__)
    arguments.set_defaults(sets=list(PAIRS))
    given, rows = arguments.parse_args(), []
    warm_up("phrase")
    for title in given.sets:
        train, test, other = half(title, "train"), half(title, "test").texts, PAIRS.get(title, "r8")
        model, fit_seconds = cpu_seconds(lambda train=train: Classifier().fit(*train))
        hits, seconds = found_by_audit(*train)
        foreign = half(other, "test").texts
        test = random.Random(0).sample(test, min(len(test), 9 * len(foreign)))
        mixed = test + random.Random(0).sample(foreign, len(test) // 9)
        audited = share(hits), f"{seconds / fit_seconds:.1f}x"
        rows.append([title, *audited, verdict(model, test), other, verdict(model, mixed)])
        log(" ".join(rows[-1]))
    summary = (
        f"`audit` runs on each training half with {WRONG_SHARE:.0%} of the labels changed at random. Found is the "
        "share of those among as many most suspect rows; a set's own wrong labels count against it. `drift` runs "
        "on the test half, then with a tenth of the texts from another set. "
        "It shows its verdict, the share of unfamiliar texts and the share with unusual words. germeval18's halves "
        "do differ: a model tells them apart, and few of the accounts that one mentions stand in the other."
    )
    header = ["Set", "Found", "Time against `fit`", "Test half", "Other set", "With a tenth of it"]
    publish("monitoring", f"{summary}\n\n{markdown_table(header, rows)}", given.write)


if __name__ == "__main__":
    main()
