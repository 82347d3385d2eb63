"""Tunes on each training half, and sets the winner beside the default on the test half."""

import time

from harness import half, log, machine, parser, publish, share

from ftcc_core import Classifier, tune
from ftcc_core.bench.results import markdown_table

SETS = ["banking77", "ohsumed", "card_spend", "wisesight", "germeval18", "dga_domains", "dna"]


def main():
    arguments = parser(__doc__)
    arguments.set_defaults(sets=SETS)
    arguments.add_argument("-c", dest="members", action="append", default=[], help="another member to try, or all")
    arguments.add_argument("--time", type=float, default=30, help="seconds for each set")
    given = arguments.parse_args()

    rows, gains = [], []
    for title in given.sets:
        train, test = half(title, "train"), half(title, "test")
        start = time.perf_counter()
        found = tune(*train, members=given.members, seconds=given.time)
        took = time.perf_counter() - start
        default, tuned = Classifier().fit(*train).score(*test), found.model.score(*test)
        gains.append(100 * (tuned - default))
        winner = " + ".join(found.model.members)
        rows.append([title, f"`{winner}`", share(default), share(tuned), f"{gains[-1]:+.2f}", f"{took:.0f}"])
        log(f"{title}: {gains[-1]:+.2f} points on the test half, in {took:.0f} s. {found.verdict}")

    table = markdown_table(["Set", "Winner", "Default", "Tuned", "Points gained", "Seconds"], rows)
    summary = (
        f"With {given.time:g} seconds a set, on: {machine()}. The worst change is {min(gains):+.2f} points. "
        f"Sets that gain a point or more: {sum(gain >= 1 for gain in gains)} of {len(gains)}."
    )
    publish("tune", f"{summary}\n\n{table}", given.write)


if __name__ == "__main__":
    main()
