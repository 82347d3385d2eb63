"""What `ftcc compile` runs for each processor: a small use of every feature that has a kernel."""

import sys
from collections.abc import Sequence
from itertools import product
from string import ascii_lowercase

import pyarrow as pa

from ftcc_core.classifier import Classifier
from ftcc_core.data.seen import Seen, wordings
from ftcc_core.demo import read_tickets, split
from ftcc_core.errors import FtccError
from ftcc_core.evaluation.audit import audit
from ftcc_core.evaluation.drift import drift
from ftcc_core.evaluation.phrases import telling_phrases
from ftcc_core.evaluation.suggest import suggest
from ftcc_core.members.spec import MemberSpec
from ftcc_core.native.cache import KernelCache
from ftcc_core.plugin.registry import DEFAULT_MEMBER, built_in_names
from ftcc_core.tables.csv_writer import delimited_pieces
from ftcc_core.tables.layout import Layout

# Strings of each width in memory, and an empty one.
ODD_TEXTS = ["", "déjà vu", "账单 número 12345", "🙂 ok"]
# Enough distinct words to make a hash table grow.
MANY_WORDS = " ".join(map("".join, product(ascii_lowercase[:14], repeat=4)))


def use(model: Classifier, texts: list[str]) -> None:
    for batch in (texts, pa.array(texts)):
        model.predict(batch)
        model.predict_proba(batch)
        model.decide(batch, top=2)
    model.classify(texts[0])
    model.classify(texts[0], top=2)
    model.explain(texts[0])


def use_every_kernel() -> None:
    train, test = split(read_tickets())
    texts, labels = (
        [*train.texts, *ODD_TEXTS, train.texts[0] + " again"],
        [*train.labels, *train.labels[:4], train.labels[0]],
    )
    new, names = [*test.texts, *ODD_TEXTS], built_in_names()
    for model in (
        Classifier(max_size=10_000, class_weight="balanced"),
        Classifier(names, voting="average"),
        Classifier(names[:2], voting="majority"),
    ):
        use(Classifier.load(model.fit(texts, labels).to_bytes()), new)
    for members in (DEFAULT_MEMBER, names[:2]):
        use(Classifier(members).fit(texts, [[label, label[0]] for label in labels]), new)
    use(model := Classifier().fit(pa.array(texts), labels, sample_weight=range(1, len(texts) + 1)), new)
    telling_phrases(texts, labels)
    list(delimited_pieces(Layout({"label": labels}), [], ","))
    audit(texts, labels)
    drift(model, new)
    suggest(model, new, 5)
    Classifier().fit(texts, labels, unlabelled=new)
    Seen.of(wordings(texts)).has_one((texts[0],))
    Classifier().fit([*texts, MANY_WORDS], [*labels, labels[0]])
    for spec in map(MemberSpec.parse, names):  # A model has no use for a codec's decoder, but `plugins check` has.
        dictionary = spec.call("train_dictionary", samples=[text.encode() for text in test.texts], max_bytes=None)
        spec.call("decompress", data=spec.call("compress", data=b"text", dictionary=dictionary), dictionary=dictionary)


def main(models: Sequence[str]) -> None:
    KernelCache.building = True
    try:
        for path in models:
            use(Classifier.load(path), ["a text", *ODD_TEXTS])
        use_every_kernel()
    except (FtccError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
