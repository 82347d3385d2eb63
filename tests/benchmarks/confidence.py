"""Whether the figures that a model gives are true: its held-out accuracy and its confidence."""

import random
from statistics import fmean

import numpy as np
from harness import NEW_SETS, SETS, half, parser, publish, share
from sklearn.metrics import roc_auc_score

from ftcc_core import Classifier
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import Labelled
from ftcc_core.evaluation.metrics import calibration_error, reliability

EXPORTED = ["banking77", "clinc150", "ag_news", "ohsumed", "dbpedia"]


def right_of(found, labels):
    return np.array([said == true for said, true in zip(found.labels, labels, strict=True)])


def calibration(sets):
    rows = []
    for name in sets:
        model, test = Classifier().fit(*half(name, "train")), half(name, "test")
        found, held_out = model.decide(test.texts, top=1), model.info()["held_out"]
        right, measures = right_of(found, test.labels), (np.array([top[0][1] for top in found.top]), found.confidence)
        errors = [calibration_error(reliability(measure, right)) for measure in measures]
        rows.append([held_out["accuracy"], right.mean(), *errors, *(roc_auc_score(right, each) for each in measures)])
    header = ["Set", "Held out", "Test", "Error of the probability", "Of the confidence", "AUROC of the probability"]
    named = zip([*sets, "**Mean**"], [*rows, np.mean(rows, axis=0)], strict=True)
    return markdown_table([*header, "Of the confidence"], [[name, *map(share, row)] for name, row in named])


def as_export(data, seed):
    """A help desk's rows: each text with a signature, and a third of them quoted by one to three replies."""
    draw, rows = random.Random(seed), []
    for text, label in draw.sample(list(zip(*data, strict=True)), min(len(data.texts), 5000)):
        name = "".join(draw.choices("aeiouklmnprst", k=7)).title()
        signature = draw.choice([f"Best wishes,\n{name}\nOrder {draw.randrange(10**6)}", "Sent from my tablet"])
        rows.append((body := f"Good afternoon,\n{text}\n{signature}", label))
        for _ in range(draw.choice([0, 0, 0, 0, 0, 0, 1, 2, 3])):
            body = f"I have had no answer yet.\n{signature}\n{name} wrote:\n> " + body.replace("\n", "\n> ")
            rows.append((body, label))
    return Labelled(*map(list, zip(*rows, strict=True)))


def exports():
    printed, later, quoted = [], [], []
    for name in EXPORTED:
        model, test = Classifier().fit(*as_export(half(name, "train"), 0)), as_export(half(name, "test"), 1)
        found, is_reply = model.decide(test.texts), np.array(["wrote:" in text for text in test.texts])
        printed.append(model.info()["held_out"]["accuracy"])
        later.append((right := right_of(found, test.labels)).mean())
        quoted.append([found.confidence[is_reply].mean(), right[is_reply].mean()])
    yield "Threads that quote", f"Held out {share(fmean(printed))}; on other threads {share(fmean(later))}"
    yield "The replies in them", "Confidence {}; right {}".format(*map(share, np.mean(quoted, axis=0)))


def repeats():
    train, test = half("card_spend", "train"), half("card_spend", "test")
    model, seen = Classifier().fit(*train), set(train.texts)
    found, held_out = model.decide(test.texts), model.info()["held_out"]
    is_repeat, right = np.array([text in seen for text in test.texts]), right_of(found, test.labels)
    for kind, rows, printed in (("new texts", ~is_repeat, held_out), ("repeats", is_repeat, held_out["repeats"])):
        figures = map(share, (printed["accuracy"], found.confidence[rows].mean(), right[rows].mean()))
        yield f"card_spend, {kind}", "Held out {}; confidence {}; right {}".format(*figures)


def out_of_scope():
    model = Classifier().fit(*half("clinc150", "train"))
    known, unknown = (model.decide(half("clinc150", part).texts).confidence for part in ("test", "oos"))
    area = roc_auc_score([True] * len(known) + [False] * len(unknown), np.r_[known, unknown])
    yield "clinc150, out of scope", f"AUROC {share(area)}; {(unknown > 0.9).mean():.1%} pass a confidence of .9"


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.set_defaults(sets=[*SETS, *NEW_SETS])
    given = arguments.parse_args()
    cases = markdown_table(["Case", "Result"], [row for task in (exports, repeats, out_of_scope) for row in task()])
    publish("confidence", f"{calibration(given.sets)}\n\n{cases}", given.write)
