"""Other ways to classify text, each from its own library, to be measured beside ftcc."""

import gzip
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ftcc_core.bench.encoder_peer import ENCODER_OPTIONS, EncoderPeer
from ftcc_core.bench.measure import Contestant
from ftcc_core.bench.scikit_peers import TunedSvm, bayes, logistic, neighbours, svm
from ftcc_core.bench.splits import is_multi_label
from ftcc_core.errors import DataError, OptionError
from ftcc_core.members.spec import split_member
from ftcc_core.plugin.options import Option, resolve
from ftcc_core.support.extras import require


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def need_single_labels(labels: list[Any]) -> None:
    if is_multi_label(labels):
        raise DataError("This peer takes one label a text. Leave it out for data with several.")


class FastText(Contestant):
    """Word pairs, 25 epochs. It is handed tokenised text, and that step is not timed."""

    TOKEN = re.compile(r"[\u3000-\u9fff]|\w+|[^\w\s\ud800-\udfff]")
    PREFIX = "__label__"

    def __init__(self) -> None:
        self.library = require("fasttext", "peers")

    def prepare(self, texts: Sequence[str]) -> list[str]:
        # fastText would take a word that starts with its prefix for a label.
        return [" ".join(self.TOKEN.findall(text.lower())).replace(self.PREFIX, "label_") for text in texts]

    def fit(self, texts: list[str], labels: list[Any]) -> None:
        self.multi_label = is_multi_label(labels)
        sets = labels if self.multi_label else [[label] for label in labels]
        names = dict.fromkeys(label for row in sets for label in row)
        tags = {label: f"{self.PREFIX}{number}" for number, label in enumerate(names)}
        self.labels = {tag: label for label, tag in tags.items()}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            with path.open("w", encoding="utf-8") as file:
                for row in np.random.default_rng(0).permutation(len(texts)):
                    print(*map(tags.get, sets[row]), texts[row], file=file)
            self.model = self.library.train_supervised(
                str(path),
                wordNgrams=2,
                epoch=25,
                lr=0.5,
                dim=16 if len(tags) < 16 else 50,
                loss="ova" if self.multi_label else "softmax",
                thread=12,  # With fewer than 10, it leaves part of its matrix uninitialised.
                verbose=0,
            )

    def predict(self, texts: list[str]) -> list[Any]:
        best = self.model.predict(texts)[0]
        if not self.multi_label:
            return [self.labels[tags[0]] for tags in best]
        likely = self.model.predict(texts, k=-1, threshold=0.5)[0]
        return [[self.labels[tag] for tag in tags or first] for tags, first in zip(likely, best, strict=True)]

    def classify(self, text: str) -> Any:
        return self.model.predict(text)

    def top_probability(self, texts: list[str]) -> np.ndarray:
        return np.minimum([top[0] for top in self.model.predict(texts)[1]], 1.0)

    def size(self) -> int:
        rows = len(self.model.words) + self.model.bucket + len(self.labels)
        return int(4 * rows * self.model.get_dimension() + sum(len(utf8(word)) for word in self.model.words))


class OneByOne(Contestant):
    """A method with no batch route. Its `classify` gives a label."""

    def predict(self, texts: list[str]) -> list[Any]:
        return [self.classify(text) for text in texts]


class Memoriser(OneByOne):
    """The label of an identical training text, or else the commonest label: the floor for any method."""

    def fit(self, texts: list[str], labels: list[Any]) -> None:
        need_single_labels(labels)
        self.known = dict(zip(texts, labels, strict=True))
        self.commonest = Counter(labels).most_common(1)[0][0]

    def classify(self, text: str) -> Any:
        return self.known.get(text, self.commonest)

    def size(self) -> int:
        return sum(len(utf8(text)) for text in self.known)


class GzipNeighbours(OneByOne):
    """Nearest neighbours by normalised compression distance (Jiang et al., 2023).

    A tied vote goes to the nearer neighbour, and a tied distance to a seeded draw. Neither sees the true label.
    """

    def __init__(self, k: int) -> None:
        self.k = k

    def fit(self, texts: list[str], labels: list[Any]) -> None:
        need_single_labels(labels)
        order = np.random.default_rng(0).permutation(len(texts))
        self.texts, self.labels = [utf8(texts[row]) for row in order], [labels[row] for row in order]
        self.alone = np.array([len(gzip.compress(text)) for text in self.texts])

    def classify(self, text: str) -> Any:
        data = utf8(text)
        alone = len(gzip.compress(data))
        together = np.array([len(gzip.compress(data + b" " + other)) for other in self.texts])
        distances = (together - np.minimum(alone, self.alone)) / np.maximum(alone, self.alone)
        votes = Counter(self.labels[row] for row in np.argsort(distances, kind="stable")[: self.k])
        return max(votes, key=votes.__getitem__)

    def size(self) -> int:
        return sum(map(len, self.texts))


class PublishedFtcc(OneByOne):
    """FTCC as published (de Catheu, 2023): `cpc` raw zstd dictionaries a class, with their sizes averaged."""

    def __init__(self, level: int, cpc: int) -> None:
        self.level, self.cpc = level, cpc

    def fit(self, texts: list[str], labels: list[Any]) -> None:
        import zstandard

        need_single_labels(labels)
        by_class: dict[Any, list[str]] = {}
        for text, label in zip(texts, labels, strict=True):
            by_class.setdefault(label, []).append(text)
        self.compressors: dict[Any, list[Any]] = {label: [] for label in by_class}
        self.bytes = 0
        for label, own in by_class.items():
            chunk = -(-len(own) // self.cpc)
            for start in range(0, len(own), chunk):
                content = utf8("\n".join(own[start : start + chunk]))
                dictionary = zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
                dictionary.precompute_compress(level=self.level)
                self.compressors[label].append(zstandard.ZstdCompressor(dict_data=dictionary))
                self.bytes += len(content)

    def classify(self, text: str) -> Any:
        data = utf8(text)
        sizes = {
            label: sum(len(one.compress(data)) for one in own) / len(own) for label, own in self.compressors.items()
        }
        return min(sizes, key=sizes.__getitem__)

    def size(self) -> int:
        return self.bytes


TERMS = Option("terms", int, 270, "How many of the best terms to keep", low=1)

PEERS: dict[str, tuple[Callable[..., Contestant], list[Option]]] = {
    "fasttext": (FastText, []),
    "svm-words": (svm, []),
    "svm-pairs": (partial(svm, ngram_range=(1, 2)), []),
    "svm-chars": (partial(svm, analyzer="char_wb", ngram_range=(1, 5)), []),
    "svm-tuned": (TunedSvm, []),
    "encoder": (EncoderPeer, ENCODER_OPTIONS),
    "logistic": (logistic, []),
    "bayes": (bayes, [TERMS]),
    "knn": (neighbours, [TERMS, Option("k", int, 5, "How many neighbours vote", low=1)]),
    "gzip-knn": (GzipNeighbours, [Option("k", int, 1, "How many neighbours vote", low=1)]),
    "published": (
        PublishedFtcc,
        [Option("level", int, 9, "The level", low=1, high=22), Option("cpc", int, 5, "Dictionaries a class", low=1)],
    ),
    "memorise": (Memoriser, []),
}


def make_peer(text: str) -> Contestant:
    """A peer, written like a member: `name` or `name:option=value,...`."""
    name, given = split_member(text)
    if name not in PEERS:
        raise OptionError(f"There is no peer {name!r}. Choose from: {', '.join(PEERS)}.")
    make, options = PEERS[name]
    if given and not options:
        raise OptionError(f"The peer {name} takes no options.")
    return make(**resolve(options, given))
