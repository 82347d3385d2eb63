"""Trains on a few texts a class, in several seeded draws, and sets ftcc's accuracy beside the three SVMs'."""

from collections import Counter
from statistics import fmean

import numpy as np
from harness import SVMS, half, log, parser, publish, share
from scores import our_score, peer_score

from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.splits import Dataset, sample_rows


def draw(train, each, seed):
    taken, rows = Counter(), []
    for row in np.random.default_rng(seed).permutation(len(train.texts)):
        taken[train.labels[row]] += 1
        if taken[train.labels[row]] <= each:
            rows.append(row)
    return train.take(rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("-c", "--member", action="append", help="ftcc's members (default: its own default)")
    arguments.add_argument("--peers", default=",".join(SVMS), help="names, or '' for none")
    arguments.add_argument("--each", type=int, nargs="+", default=[5, 20], help="training texts a class")
    arguments.add_argument("--draws", type=int, default=5)
    arguments.add_argument("--sample", type=int, default=500, help="test texts, sampled anew for each draw")
    arguments.add_argument("--validate", action="store_true", help="test on a fifth of the training half instead")
    given = arguments.parse_args()
    peers = [name for name in given.peers.split(",") if name]

    figures = {each: {} for each in given.each}
    for title in given.sets:
        train = half(title, "train")
        train, test = Dataset.cut(title, *train).splits[0] if given.validate else (train, half(title, "test"))
        for each, rows in figures.items():
            draws = []
            for seed in range(given.draws):
                few, part = draw(train, each, seed), test.take(sample_rows(len(test.texts), given.sample, seed))
                key = f"{title}-{each}-{seed}-{given.sample}{'-validate' * given.validate}"
                found = [our_score(given.member, few, part), *(peer_score(peer, key, few, part) for peer in peers)]
                draws.append([one.accuracy for one in found])
            rows[title] = np.mean(draws, axis=0).tolist()
            log(f"{title:16} {each:3} a class: {' '.join(map(share, rows[title]))}")

    parts = [f"Means of {given.draws} draws, each tested on a seeded sample of at most {given.sample:,} test texts."]
    for each, rows in figures.items():
        rows = {title: [*row, 100 * (row[0] - max(row[1:], default=row[0]))] for title, row in rows.items()}
        rows["**Mean**"] = [fmean(column) for column in zip(*rows.values(), strict=True)]
        lines = [[title, *map(share, row[:-1]), f"{row[-1]:+.1f}"] for title, row in rows.items()]
        parts += [f"### {each} texts a class", markdown_table(["Set", "ftcc", *peers, "Points over best SVM"], lines)]
    publish("few-shot", "\n\n".join(parts), given.write)


if __name__ == "__main__":
    main()
