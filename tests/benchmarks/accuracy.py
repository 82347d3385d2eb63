"""Sets ftcc's accuracy beside its peers' on each group of public data sets, and shows what shuffling a file does."""

from statistics import fmean

import numpy as np
from harness import BERT, LANGUAGES, MULTI_LABEL_SETS, NEW_SETS, SETS, SVMS, half, log, parser, publish, share
from scores import our_score, peer_score

from ftcc_core.bench.results import markdown_table

# The tuned SVM takes too long on the first group's long texts.
GROUPS = {
    "Topics, intents and reviews": (SETS, ["fasttext", *SVMS]),
    "Noisy labels, short strings and sequences": (NEW_SETS, ["fasttext", "svm-tuned"]),
    "One set of sentences in 12 languages": (LANGUAGES, ["fasttext", "svm-tuned"]),
    "Several labels a text, by micro-F1": (MULTI_LABEL_SETS, ["fasttext", "svm-tuned"]),
}


def figures(name, members, peers):
    """The accuracies, ftcc's lead over the best SVM, the calibration errors, and the points that shuffling moves."""
    train, test = half(name, "train"), half(name, "test")
    ours, theirs = our_score(members, train, test), {peer: peer_score(peer, name, train, test) for peer in peers}
    shuffled = our_score(members, train.take(np.random.default_rng(0).permutation(len(train.texts))), test)
    log(f"{name:18} {ours.accuracy:.4f}")
    row = {"ftcc": ours.accuracy, **{peer: found.accuracy for peer, found in theirs.items()}}
    if svms := [found.accuracy for peer, found in theirs.items() if peer.startswith("svm")]:
        row["Points over best SVM"] = 100 * (ours.accuracy - max(svms))
    row |= {f"ECE, {who}": found.ece for who, found in {"ftcc": ours, **theirs}.items() if found.ece is not None}
    if name in BERT:
        row["Points over BERT"] = 100 * (ours.accuracy - BERT[name])
    return row, 100 * abs(shuffled.accuracy - ours.accuracy)


def table(rows):
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    whole = [column for column in columns if all(column in row for row in rows.values())]
    rows = {**rows, "**Mean**": {column: fmean(row[column] for row in rows.values()) for column in whole}}

    def cell(column, value):
        return f"{value:+.1f}" if value is not None and column.startswith("Points") else share(value)

    lines = [[name, *(cell(column, row.get(column)) for column in columns)] for name, row in rows.items()]
    return markdown_table(["Set", *columns], lines)


def main():
    arguments = parser(__doc__)
    arguments.set_defaults(sets=[name for sets, _ in GROUPS.values() for name in sets])
    arguments.add_argument("-c", "--member", action="append", help="ftcc's members (default: its own default)")
    arguments.add_argument("--no-peers", action="store_true")
    given = arguments.parse_args()

    parts, moves = [], []
    for title, (sets, peers) in GROUPS.items():
        found = {name: figures(name, given.member, peers * (not given.no_peers)) for name in sets if name in given.sets}
        if found:
            parts += [f"### {title}", table({name: row for name, (row, _) in found.items()})]
            moves += [move for _, move in found.values()]
    parts.append(
        f"Shuffling the training file moves accuracy by {fmean(moves):.2f} points on the mean over these {len(moves)} "
        f"sets, and by {max(moves):.2f} at most."
    )
    publish("accuracy", "\n\n".join(parts), given.write)


if __name__ == "__main__":
    main()
