"""The peers that are built from scikit-learn."""

import pickle
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from ftcc_core.bench.measure import Contestant
from ftcc_core.bench.splits import is_multi_label
from ftcc_core.evaluation.metrics import score
from ftcc_core.support.extras import require


def sklearn(name: str, *arguments: Any, **options: Any) -> Any:
    module, _, maker = name.rpartition(".")
    return getattr(require(f"sklearn.{module}", "peers"), maker)(*arguments, **options)


class Scikit(Contestant):
    """Feature steps and an estimator. With several labels a text, it always gives at least the best one."""

    def __init__(self, steps: list[Any], estimator: Any, one_against_rest: bool = True) -> None:
        self.features = sklearn("pipeline.make_pipeline", *steps)
        self.estimator, self.one_against_rest = estimator, one_against_rest

    def fit(self, texts: list[str], labels: list[Any]) -> None:
        self.multi_label = is_multi_label(labels)
        encoder = sklearn("preprocessing.MultiLabelBinarizer" if self.multi_label else "preprocessing.LabelEncoder")
        targets = encoder.fit_transform(labels)
        self.labels = encoder.classes_
        if self.multi_label and self.one_against_rest:
            self.estimator = sklearn("multiclass.OneVsRestClassifier", self.estimator)
        self.estimator.fit(self.features.fit_transform(texts, targets), targets)

    def predict(self, texts: list[str]) -> list[Any]:
        features = self.features.transform(texts)
        if not self.multi_label:
            return self.labels[self.estimator.predict(features)].tolist()
        if not self.one_against_rest:
            scores = np.column_stack([1 - no_yes[:, 0] for no_yes in self.estimator.predict_proba(features)]) - 0.5
        elif hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(features)
        else:
            scores = self.estimator.predict_proba(features) - 0.5
        chosen = scores > 0
        chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return [self.labels[row].tolist() for row in chosen]

    def top_probability(self, texts: list[str]) -> np.ndarray | None:
        if self.multi_label or not hasattr(self.estimator, "predict_proba"):
            return None
        return self.estimator.predict_proba(self.features.transform(texts)).max(axis=1)

    def size(self) -> int:
        return len(pickle.dumps((self.features, self.estimator)))


def tf_idf(**features: Any) -> Any:
    return sklearn("feature_extraction.text.TfidfVectorizer", sublinear_tf=True, **features)


def term_merits(features: Any, targets: np.ndarray) -> np.ndarray:
    """Chi-square, weighted by frequency: alone, it fills a short list with the words of the rarest classes."""
    return sklearn("feature_selection.chi2", features, targets)[0] * np.sqrt(np.ravel((features > 0).sum(axis=0)))


def best_terms(terms: int) -> list[Any]:
    selector = sklearn("feature_selection.SelectKBest", term_merits, k=terms)
    return [tf_idf(), selector, sklearn("preprocessing.Normalizer")]


def svm(**features: Any) -> Contestant:
    return Scikit([tf_idf(**features)], sklearn("svm.LinearSVC", random_state=0))


class TunedSvm(Contestant):
    """Runs of characters, alone or with words and word pairs. That choice and C are made on a held-out fifth."""

    COSTS = (0.15, 0.5, 2)
    CHARACTERS_READ = 3000

    def __init__(self) -> None:
        self.characters, self.words = tf_idf(analyzer="char_wb", ngram_range=(1, 5)), tf_idf(ngram_range=(1, 2))

    def _cut(self, texts: list[str]) -> list[str]:
        return [text[: self.CHARACTERS_READ] for text in texts]

    @staticmethod
    def _joined(characters: Any, words: Any) -> Any:
        return require("scipy.sparse", "peers").hstack([characters, words], "csr") * 0.5**0.5

    def fit(self, texts: list[str], labels: list[Any]) -> None:
        texts = self._cut(texts)
        features = {False: (characters := self.characters.fit_transform(texts))}
        with suppress(ValueError):  # No text has a word.
            features[True] = self._joined(characters, self.words.fit_transform(texts))
        held, kept = np.split(np.random.default_rng(0).permutation(len(texts)), [max(len(texts) // 5, 1)])

        def trained(with_words: bool, cost: float, rows: np.ndarray) -> Scikit:
            estimator = sklearn("svm.LinearSVC", C=cost, tol=1e-2, dual=True, random_state=0)
            model = Scikit([sklearn("preprocessing.FunctionTransformer")], estimator)
            model.fit(features[with_words][rows], [labels[row] for row in rows])
            return model

        def held_out_f1(setting: tuple[bool, float]) -> float:
            predicted = trained(*setting, kept).predict(features[setting[0]][held])
            return score([labels[row] for row in held], predicted).micro_f1

        self.with_words, cost = max(product(features, self.COSTS), key=held_out_f1)
        self.model = trained(self.with_words, cost, np.arange(len(texts)))

    def predict(self, texts: list[str]) -> list[Any]:
        characters = self.characters.transform(texts := self._cut(texts))
        return self.model.predict(
            self._joined(characters, self.words.transform(texts)) if self.with_words else characters
        )

    def size(self) -> int:
        return self.model.size() + len(pickle.dumps([self.characters, self.words][: 1 + self.with_words]))


def logistic() -> Contestant:
    return Scikit([tf_idf()], sklearn("linear_model.LogisticRegression", alpha=0.05, max_iter=300))


def bayes(terms: int) -> Contestant:
    return Scikit(best_terms(terms), sklearn("naive_bayes.MultinomialNB", alpha=0.1))


def neighbours(terms: int, k: int) -> Contestant:
    estimator = sklearn("neighbors.KNeighborsClassifier", k, metric="cosine")
    return Scikit(best_terms(terms), estimator, one_against_rest=False)
