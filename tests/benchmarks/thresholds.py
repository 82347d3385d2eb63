"""Sets thresholds on a random half of each test set, and counts the draws in which the other half keeps the promise."""

import numpy as np
from harness import half, parser, publish, share

from ftcc_core import Classifier
from ftcc_core.bench.results import markdown_table
from ftcc_core.evaluation.marking import Marked
from ftcc_core.evaluation.sampling import sampling_units
from ftcc_core.voting.thresholds import find_thresholds

PRECISIONS = {"ag_news": 0.95, "banking77": 0.95, "clinc150": 0.98, "dbpedia": 0.99, "ohsumed": 0.9, "wisesight": 0.8}
DRAWS = 200
SIMULATED_PRECISION = 0.95
# Each gives an answer's chance of being right from its confidence. The first is the worst case for trying every
# threshold: none reaches the precision, and all come close.
CHANCES = {
    "Every threshold just short": lambda confidence: np.full(len(confidence), SIMULATED_PRECISION - 0.001),
    "Calibrated": lambda confidence: confidence,
}


def on_real_answers(title, precision):
    model, test = Classifier().fit(*half(title, "train")), half(title, "test")
    marked, units = Marked.of(model, *test), sampling_units(model, test.texts)
    columns = marked.confidence, marked.credit, marked.chosen, units
    for per_class in (False, True):
        kept, precisions, coverages = [], [], []
        for seed in range(DRAWS):
            known = np.random.default_rng(seed).random(len(units))[units] < 0.5
            promise = find_thresholds(*(each[known] for each in columns), len(model.classes_), precision, per_class)
            answered = (marked.confidence >= promise.floors[marked.chosen])[~known]
            coverages.append(answered.mean())
            if answered.any():
                precisions.append(marked.credit[~known][answered].mean())
                kept.append(precisions[-1] >= precision)
        yield from (f"{sum(kept)} of {len(kept)}", share(np.mean(precisions) if kept else None))
        yield share(np.mean(coverages))


def simulated(chance_of, answers, copies):
    """The share of draws whose threshold has a true precision below the target."""
    random, broken = np.random.default_rng(0), 0
    population = np.sort(random.beta(4, 0.5, 100_000))[::-1]
    true_precision = np.cumsum(chance_of(population)) / np.arange(1, len(population) + 1)
    groups = np.repeat(np.arange(answers), copies)
    for _ in range(5 * DRAWS):
        confidence = random.choice(population, answers)
        credit = random.random(answers) < chance_of(confidence)
        promise = find_thresholds(confidence[groups], 1.0 * credit[groups], 0 * groups, groups, 1, SIMULATED_PRECISION)
        if not promise.shortfall:
            broken += true_precision[(population >= promise.floors[0]).sum() - 1] < SIMULATED_PRECISION
    return broken / (5 * DRAWS)


def main():
    arguments = parser(__doc__)
    arguments.set_defaults(sets=list(PRECISIONS))
    given = arguments.parse_args()
    asked = {title: PRECISIONS.get(title, 0.95) for title in given.sets}
    header = ["Set", "Asked", "Draws kept", "Precision", "Coverage", "Per class: kept", "Precision", "Coverage"]
    real = [[title, f"{precision:g}", *on_real_answers(title, precision)] for title, precision in asked.items()]
    sizes = [(100, 1), (1000, 1), (1000, 5), (10_000, 1)]
    made = [[name, *(share(simulated(chance, *size)) for size in sizes)] for name, chance in CHANCES.items()]
    parts = [
        f"Thresholds from a random half of each test set, measured on the other half, in {DRAWS} draws. "
        "Draws in which no threshold was given are not counted as kept.",
        markdown_table(header, real),
        f"On simulated answers, the share of {5 * DRAWS:,} draws with a threshold whose true precision is below "
        f"{SIMULATED_PRECISION}. The promise allows .100.",
        markdown_table(["Answers", *(f"{n:,}" + f", each {k} times" * (k > 1) for n, k in sizes)], made),
    ]
    publish("thresholds", "\n\n".join(parts), given.write)


if __name__ == "__main__":
    main()
