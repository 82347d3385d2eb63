"""What each tuned rule is worth: cross-validated accuracy and time on training halves, with the rule switched off.

A table in ablations/ has the `MEMBERS` to train, and `ABLATIONS`: for each rule, the values that switch it off. Each
runs in a process of its own, since kernels freeze their constants. A rule should go if it is worth less than 0.1 points
and a tenth of the time.
"""

import argparse
import json
import subprocess
import sys
import time
from importlib import import_module

import numpy as np


def measured(table, sets, most, folds):
    """For each set: accuracy or micro-F1, three figures of the confidence, and seconds to fit and to decide."""
    from harness import half

    from ftcc_core import Classifier
    from ftcc_core.bench.splits import sample_rows
    from ftcc_core.evaluation import metrics

    rows = []
    for name in [sets[0], *sets]:  # The first time only compiles.
        foreign = half("dbpedia" if name == "clinc150" else "clinc150", "train").texts[::50]
        whole = half(name, "train")
        data = whole.take(sample_rows(len(whole.texts), most if rows else 300))
        fold, figures = np.random.default_rng(0).permutation(len(data.texts)) % 4, []
        for number in range(folds if rows else 1):
            train, test = (data.take(np.flatnonzero(part)) for part in (fold != number, fold == number))
            start = time.process_time()
            model = Classifier(table.MEMBERS).fit(*train)
            fitted = time.process_time()
            found = model.decide(test.texts, top=1)
            seconds = fitted - start, time.process_time() - fitted
            right = [top[0][0] in metrics.label_list(true) for top, true in zip(found.top, test.labels, strict=True)]
            error = metrics.calibration_error(metrics.reliability(found.confidence, np.array(right)))
            brier, fooled = ((found.confidence - right) ** 2).mean(), (model.decide(foreign).confidence > 0.9).mean()
            figures.append([metrics.score(test.labels, found.labels).micro_f1, error, brier, fooled, *seconds])
        rows.append(np.mean(figures, axis=0).tolist())
    return rows[1:]


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("table", help="a module in tests/benchmarks/ablations")
    arguments.add_argument("--rules", nargs="+", help="only these rules")
    arguments.add_argument("--sets", nargs="+", help="folders of the data (default: the table's SETS, or all)")
    arguments.add_argument("--most", type=int, default=8000, help="texts to use of each set")
    arguments.add_argument("--folds", type=int, default=2, choices=range(1, 5), help="quarters to test on")
    arguments.add_argument("--only", help=argparse.SUPPRESS)
    given = arguments.parse_args()
    table = import_module(f"ablations.{given.table}")
    if given.only is not None:
        for name, value in table.ABLATIONS.get(given.only, {}).items():
            module, _, constant = name.rpartition(".")
            getattr(import_module(module), constant)  # A misspelt name must not pass for an idle rule.
            setattr(import_module(module), constant, value)
    from harness import LANGUAGES, MULTI_LABEL_SETS, NEW_SETS, SETS

    sets = given.sets or getattr(table, "SETS", [*SETS, *NEW_SETS, *MULTI_LABEL_SETS, *LANGUAGES])
    if given.only is not None:
        print(json.dumps(measured(table, sets, given.most, given.folds)))
        return

    def run(rule):
        return np.array(json.loads(subprocess.check_output([sys.executable, *sys.argv, "--only", rule])))

    whole = run("")
    print(f"With every rule: accuracy {whole[:, 0].mean():.4f}, calibration error {whole[:, 1].mean():.4f}\n")
    print("| Without | Points | Worst set | Calibration error | Brier | Foreign texts above .9 | To fit | To decide |")
    print("|---" * 8 + "|")
    for rule in given.rules or table.ABLATIONS:
        without = run(rule)
        points = 100 * (without - whole)[:, 0]
        confidence = " | ".join(f"{change:+.4f}" for change in (without - whole)[:, 1:4].mean(axis=0))
        fit, decide = np.exp(np.log(without[:, -2:] / whole[:, -2:]).mean(axis=0))
        mean = f"{points.mean():+.2f} ± {points.std() / len(points) ** 0.5:.2f}"
        worst = f"{points.min():+.1f} {sets[points.argmin()]}"
        print(f"| {rule} | {mean} | {worst} | {confidence} | {fit:.2f}x | {decide:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
