"""Times the library's other batch calls, and columns as input, beside `predict` on a list."""

import time
from statistics import geometric_mean

import pandas
import polars
import pyarrow
from harness import NEW_SETS, SETS, half, log, machine, parser, publish

from ftcc_core import Classifier
from ftcc_core.bench.results import markdown_table

CHARACTERS, RUNS = 5_000_000, 9
CALLS = ["`decide`", "With `top=3`", "Arrow", "pandas", "polars"]


def ratios(name):
    model, texts = Classifier().fit(*half(name, "train")), half(name, "test").texts
    arrow = pyarrow.array(texts * (CHARACTERS // sum(map(len, texts)) + 1))
    texts = arrow.to_pylist()  # Each text an object of its own, as those of a file are.
    columns = arrow, pandas.Series(texts, dtype="string[pyarrow]"), polars.Series(texts)
    calls = [(model.predict, texts), (model.decide, texts), (model.decide, texts, 3)]
    calls += [(model.predict, column) for column in columns]
    seconds = [[] for _ in calls]
    for _ in range(RUNS):  # The calls take turns, so a busy spell hits all.
        for own, (call, *arguments) in zip(seconds, calls, strict=True):
            start = time.process_time()
            call(*arguments)
            own.append(time.process_time() - start)
    found = [min(own) / min(seconds[0]) for own in seconds[1:]]
    log(f"{name:16}" + " ".join(f"{ratio:.2f}" for ratio in found))
    return found


def main():
    arguments = parser(__doc__)
    arguments.set_defaults(sets=[*SETS, *NEW_SETS])
    given = arguments.parse_args()
    found = {name: ratios(name) for name in given.sets}
    rows = []
    for place, call in enumerate(CALLS):
        own = {name: row[place] for name, row in found.items()}
        worst = max(own, key=own.get)
        rows.append([call, f"{geometric_mean(own.values()):.2f}x", f"{own[worst]:.2f}x, on {worst}"])
    method = f"Time beside that of `predict` on a list, over {len(found)} sets, on one thread. {machine()}."
    publish(
        "interfaces", f"{method}\n\n{markdown_table(['Call or column', 'Geometric mean', 'Worst'], rows)}", given.write
    )


if __name__ == "__main__":
    main()
