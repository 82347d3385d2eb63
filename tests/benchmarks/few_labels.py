"""Few labels: the ensemble with `embed`, teaching, self-training and `suggest`, beside the encoder peer.

Each text is encoded once, and its vector kept in `--cache`. Speed is measured without that cache.
"""

import hashlib
import random
import time
import warnings
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import numpy as np
from harness import half, log, machine, parser, publish, share

from ftcc_core import Classifier, FtccWarning, suggest
from ftcc_core.bench.encoder_peer import EncoderPeer
from ftcc_core.bench.results import markdown_table
from ftcc_core.evaluation.metrics import calibration_error, reliability
from ftcc_core.support.atomic import atomic_write
from ftcc_core.support.wording import counted
from ftcc_embed.encoder import Encoder

SETS = ["banking77", "clinc150", "ag_news", "dbpedia", "amazon_polarity", "ohsumed", "r8"]
WHOLE_SETS, MOST = ("banking77", "clinc150"), {"train": 6000, "test": 1500}
BOTH = ["phrase", "embed"]
SUGGESTED, A_ROUND, TIMED_TEXTS = 500, 100, 100
AT_ONCE, IN_ROUNDS = "Suggested at once", f"Suggested {A_ROUND} at a time"
TABLES = {
    "Five labels a class": ["phrase", "encoder", "phrase + embed", "Taught, no texts", "Self-trained", "Taught"],
    "Twenty labels a class": ["phrase", "encoder", "phrase + embed"],
    "All labels": ["phrase", "encoder", "phrase + embed"],
    f"Five labels a class, then {SUGGESTED} more": ["Random", AT_ONCE, IN_ROUNDS],
}
FIVE, TWENTY, ALL, MORE = TABLES
# What each model is to beat.
RIVALS = {
    "phrase + embed": "encoder",
    "Taught, no texts": "phrase",
    "Self-trained": "phrase",
    "Taught": "encoder",
    AT_ONCE: "Random",
    IN_ROUNDS: "Random",
}


@contextmanager
def kept_vectors(folder):
    peer = EncoderPeer()
    peer.warm_up()  # Opening the encoder tests it, which kept vectors must not answer.
    path = folder / f"{peer.member.files[0].sha256[:16]}.npz"
    kept = {}
    if path.exists():
        with np.load(path) as saved:
            kept = dict(zip(map(bytes, saved["keys"]), saved["vectors"], strict=True))
    count, run = len(kept), Encoder._run

    def run_once(encoder, batch):
        keys = [hashlib.blake2b(np.array(ids, np.int32).tobytes(), digest_size=16).digest() for ids in batch]
        if new := {key: ids for key, ids in zip(keys, batch, strict=True) if key not in kept}:
            kept.update(zip(new, run(encoder, list(new.values())), strict=True))
        return np.array([kept[key] for key in keys])

    with mock.patch.object(Encoder, "_run", run_once):
        yield
    if len(kept) > count:
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            np.savez(file, keys=np.frombuffer(b"".join(kept), np.uint8).reshape(-1, 16), vectors=list(kept.values()))


def sample(name, part):
    whole = half(name, part)
    rows = list(range(len(whole.texts)))
    random.Random(0).shuffle(rows)
    return whole.take(rows[: None if name in WHOLE_SETS else MOST[part]])


def draw(train, each, seed):
    """`each` texts of every class, and the rest."""
    order, labels = np.random.default_rng(seed).permutation(len(train.texts)), np.array(train.labels)
    few = np.concatenate([order[labels[order] == label][:each] for label in np.unique(labels)])
    return train.take(few), train.take(order[~np.isin(order, few)])


def fitted_peer(train):
    peer = EncoderPeer()
    peer.fit(*train)
    return peer


def plain_and_pretrained(train):
    return [Classifier().fit(*train), fitted_peer(train), Classifier(BOTH).fit(*train)]


def with_more_labels(few, rest):
    """Models with random texts added, and with suggested ones. `rest` is shuffled."""

    def trained_with(rows):
        more = rest.take(rows)
        return Classifier().fit(few.texts + more.texts, few.labels + more.labels)

    def in_rounds_of(count):
        rows = []
        for _ in range(SUGGESTED // count):
            rows += [pick.row for pick in suggest(trained_with(rows), rest.texts, count, rest.take(rows).texts)]
        return rows

    return [*map(trained_with, (list(range(SUGGESTED)), in_rounds_of(SUGGESTED), in_rounds_of(A_ROUND)))]


def models_of(table, train, seed):
    if table == ALL:
        return plain_and_pretrained(train)
    few, rest = draw(train, 20 if table == TWENTY else 5, seed)
    if table == MORE:
        return with_more_labels(few, rest)
    models = plain_and_pretrained(few)
    if table == FIVE:
        lessons = [("embed", None), (None, rest.texts), ("embed", rest.texts)]
        models += [Classifier(teacher=teacher).fit(*few, unlabelled=texts) for teacher, texts in lessons]
    return models


def figures(model, test):
    """Which answers are right, and the calibration error of the confidence."""
    if isinstance(model, Classifier):
        answers = model.decide(test.texts)
        labels, confidence = answers.labels, answers.confidence
    else:
        labels, confidence = model.predict(test.texts), model.top_probability(test.texts)
    right = np.array(labels) == np.array(test.labels)
    return right, calibration_error(reliability(confidence, right))


def seconds_a_text(model, texts):
    model.predict(texts[:2])
    start = time.process_time()
    model.predict(texts)
    return (time.process_time() - start) / len(texts)


def speeds(models, test):
    """Times as fast as the peer, for the ensemble on all labels and for the taught model."""
    peer = seconds_a_text(models[ALL][1], test.texts[:TIMED_TEXTS])
    ensemble = seconds_a_text(models[ALL][2], test.texts[: 4 * TIMED_TEXTS])
    return [peer / ensemble, peer / min(seconds_a_text(models[FIVE][-1], test.texts) for _ in range(3))]


def lead(header, rights, model):
    """The mean lead over the model's rival, with a standard error that counts both the draws and the test texts."""
    if model not in RIVALS:
        return ""
    leads = [right[:, header.index(model)] - right[:, header.index(RIVALS[model])] for right in rights.values()]
    means = [own.mean(axis=axis) for own in leads for axis in (0, 1)]
    error = np.sqrt(sum(mean.var(ddof=1) / len(mean) for mean in means if len(mean) > 1)) / len(leads)
    return f"{100 * np.mean([own.mean() for own in leads]):+.1f} ± {100 * error:.1f} on {RIVALS[model]}"


def table_of(header, rights, errors):
    """For each set, `rights` are draws × models × texts, and `errors` each model's calibration error."""
    accuracies = {name: right.mean(axis=(0, 2)) for name, right in rights.items()}
    lines = [[name, *map(share, row)] for name, row in accuracies.items()]
    lines.append(["**Mean**", *map(share, np.mean(list(accuracies.values()), axis=0))])
    lines.append(["Lead in points", *(lead(header, rights, model) for model in header)])
    lines.append(["Mean calibration error", *map(share, np.mean(errors, axis=0))])
    return markdown_table(["Set", *header], lines)


def main():
    arguments = parser(__doc__)
    arguments.set_defaults(sets=SETS)
    arguments.add_argument("--draws", type=int, default=5, help="each takes about two minutes")
    arguments.add_argument("--tables", type=int, nargs="+", default=range(len(TABLES)), help="their numbers, from 0")
    arguments.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "ftcc-benchmarks")
    given = arguments.parse_args()
    warnings.simplefilter("ignore", FtccWarning)

    rights, errors, times = defaultdict(dict), defaultdict(list), {}
    for name in given.sets:
        train, test, models = sample(name, "train"), sample(name, "test"), {}
        with kept_vectors(given.cache):
            for table in (list(TABLES)[number] for number in given.tables):
                draws = []
                for seed in range(1 if table == ALL else given.draws):
                    models[table] = models_of(table, train, seed)
                    draws.append([figures(model, test) for model in models[table]])
                rights[table][name] = right = np.array([[own for own, _ in draw] for draw in draws], np.int8)
                errors[table].append(np.mean([[error for _, error in draw] for draw in draws], axis=0))
                log(f"{name:16} {table:36} {' '.join(map(share, right.mean(axis=(0, 2))))}")
        if {FIVE, ALL} <= models.keys():
            times[name] = speeds(models, test)
            log(f"{name:16} times as fast: {times[name][0]:.1f} and {times[name][1]:,.0f}")

    parts = [
        f"Accuracy on the test halves, over {counted(given.draws, 'draw')} where labels are few. Sets other than "
        f"{' and '.join(WHOLE_SETS)} are cut to {MOST['train']:,} and {MOST['test']:,} texts. The unlabelled texts are "
        "the rest of the training sample. `encoder` is the default encoder under a logistic regression. "
        "A lead's standard error counts the draws and the test texts."
    ]
    for table in rights:
        parts += [f"### {table}", table_of(TABLES[table], rights[table], errors[table])]
    if times:
        columns = list(zip(*times.values(), strict=True))
        times["**Geometric mean**"] = map(geometric_mean, columns)
        lines = [[name, f"{ensemble:.1f}", f"{taught:,.0f}"] for name, (ensemble, taught) in times.items()]
        parts += ["### Times as fast as the encoder", f"Batches on one thread, by CPU time. {machine()}."]
        parts.append(markdown_table(["Set", "phrase + embed, all labels", "Taught"], lines))
    publish("few-labels", "\n\n".join(parts), given.write)


if __name__ == "__main__":
    main()
