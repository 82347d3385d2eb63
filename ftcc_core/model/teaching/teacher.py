"""Trains an ensemble on some of the labelled texts, and lets it label the rest of a pool."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.folds import Fold
from ftcc_core.errors import PluginError
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.model.teaching import constants
from ftcc_core.model.teaching.pool import Guesses, Pool, new_rows
from ftcc_core.model.teaching.refining import Structure, clustered, spread
from ftcc_core.model.teaching.similarity import directions, graph_of_vectors, graph_of_words, tf_idf
from ftcc_core.model.teaching.vocabulary import word_weights
from ftcc_core.model.training import MemberCache, fit_ensemble
from ftcc_core.support import progress

CHUNK = 4096


class Opinion(NamedTuple):
    """What the teacher of one fold says."""

    words: list[Guesses]
    texts: list[Guesses]
    clustered_texts: list[Guesses]
    """The same guesses, after label spreading and rounds of EM."""
    hits: np.ndarray
    """For each of the fold's new texts, whether clustering found its class."""


class Teacher:
    def __init__(self, specs: list[MemberSpec], corpus: Corpus, unlabelled: Sequence[str], n_jobs: int) -> None:
        # Each scratch lives as long as the teacher, and with it the vectors that all its ensembles share.
        self._specs = [spec.for_one_fit() for spec in specs]
        self._jobs = n_jobs
        self._speaker = next((m for m, spec in enumerate(specs) if spec.plugin.has("vocabulary")), None)
        self.words: list[str] = []
        if self._speaker is not None and len(new_rows(unlabelled, corpus.texts)) <= constants.MOST_TEXTS_WITH_WORDS:
            self.words = list(self._specs[self._speaker].call("vocabulary"))
        self.pool = pool = Pool.of(corpus, unlabelled, self.words)
        vectors, whole_texts = self._vectors(pool.texts), slice(pool.unlabelled.stop)
        self._structure = None
        if pool.unlabelled and not corpus.labels.multi_label:
            bags = tf_idf(pool.texts[whole_texts])
            vectors = None if vectors is None else directions(vectors[whole_texts])
            graph = graph_of_words(bags) if vectors is None else graph_of_vectors(vectors)
            self._structure = Structure(graph, bags, vectors)

    def _vectors(self, texts: list[str]) -> np.ndarray | None:
        """Those of all the members that give any, side by side."""
        parts = []
        for spec in self._specs:
            if spec.plugin.has("vectors"):
                part = np.asarray(spec.call("vectors", texts=spec.representation.apply(texts), n_jobs=self._jobs))
                if part.ndim != 2 or len(part) != len(texts) or not np.isfinite(part).all():
                    raise PluginError(f"Plugin {spec.plugin.name!r}: vectors must give a finite row for each text.")
                parts.append(part)
        return np.hstack(parts) if parts else None

    def lessons(self) -> list[Corpus]:
        """A student's corpus for each fold that holds texts out, and last the one that rests on all labels."""
        corpus, opinions = self.pool.corpus, []
        rows = np.arange(len(corpus.texts))
        folds = [*corpus.folds * corpus.has_held_out, Fold(rows, rows[:0])]
        with progress.task("Labelling texts", len(folds)) as advance:
            for fold in folds:
                opinions.append(self._opinion(fold.train, fold.held[: len(fold.held) - fold.repeats]))
                advance(1)
        lessons = []
        for fold, opinion in zip(folds, opinions, strict=True):
            hits = np.concatenate([rows[:0], *(other.hits for other in opinions if other is not opinion)])
            texts = opinion.clustered_texts if self._are_clusters(hits) else opinion.texts
            lessons.append(self.pool.taught_corpus(fold.train, [*opinion.words, *texts]))
        return lessons

    def _are_clusters(self, hits: np.ndarray) -> bool:
        """Whether clustering beats the commonest class. It fails where classes cut across topics, as sentiment does."""
        chance = self.pool.corpus.counts.max() / len(self.pool.corpus.texts)
        return bool((hits - chance).sum() > constants.PROOF * np.sqrt(len(hits) * chance * (1 - chance)))

    def _opinion(self, labelled: np.ndarray, new: np.ndarray) -> Opinion:
        """It rests on the labels of `labelled` alone, and uses no near copy of the held-out rows `new`."""
        pool, known = self.pool, self.pool.corpus.take(labelled)
        if len(known.names) < 2:
            return Opinion([], [], [], new[:0])
        cache = MemberCache(known)
        trained = [cache.trained(spec, None, self._jobs) for spec in self._specs]
        ensemble = fit_ensemble(trained, known, "learned", None, None).ensemble
        # The ensemble knows only the classes that have a text among `labelled`.
        classes = np.flatnonzero(pool.corpus.truth(labelled).any(axis=0))
        words = [self._words_guessed(ensemble, classes, known)] if self.words else []
        if not pool.unlabelled:
            return Opinion(words, [], [], new[:0])
        return Opinion(words, *self._texts_guessed(ensemble, classes, labelled, new))

    def _texts_guessed(
        self, ensemble: Ensemble, classes: np.ndarray, labelled: np.ndarray, new: np.ndarray
    ) -> tuple[list[Guesses], list[Guesses], np.ndarray]:
        pool, rule, groups = self.pool, ensemble.rule, self.pool.grouping.groups
        rows, count = np.array(pool.unlabelled), len(pool.corpus.names)
        texts = pool.texts[pool.unlabelled.start : pool.unlabelled.stop]
        parts = [_answers(ensemble, texts[at : at + CHUNK], self._jobs) for at in range(0, len(texts), CHUNK)]
        best, confidence, probabilities, novelty = map(np.concatenate, zip(*parts, strict=True))
        is_apart = ~np.isin(groups[rows], groups[new])
        if self._structure is None:
            truth = np.zeros((len(rows), count), bool)
            truth[:, classes] = rule.given(best, probabilities, rule.offsets)
            guesses = [_weighted(rows, truth, confidence * is_apart)]
            return guesses, guesses, new[:0]

        graph, start = self._structure.graph, pool.known_classes(labelled)
        known = start.sum(axis=1) > 0
        used, novelties = known.copy(), np.zeros((len(known), 1))
        used[rows], novelties[rows, 0], start[np.ix_(rows, classes)] = is_apart, novelty, probabilities
        # One text's novelty is noisy, but texts of no class lie together.
        used[rows] &= spread(graph, novelties, known, used)[rows, 0] < constants.MOST_NOVELTY
        end = clustered(self._structure, spread(graph, start, known, used), known, used)

        def guessed(chances: np.ndarray) -> list[Guesses]:
            return [
                _weighted(rows, chances.argmax(axis=1)[:, None] == np.arange(count), chances.max(axis=1) * used[rows])
            ]

        hits = pool.corpus.truth(new)[np.arange(len(new)), end[new].argmax(axis=1)]
        return guessed(start[rows]), guessed(end[rows]), hits

    def _words_guessed(self, ensemble: Ensemble, classes: np.ndarray, known: Corpus) -> Guesses:
        assert self._speaker is not None
        member = ensemble.members[self._speaker]
        sizes = member.sizes(member.spec.representation.apply(self.words), None, self._jobs)[:, : len(classes)]
        weights = word_weights(self.words, sizes, known.texts)
        words, columns = np.nonzero(weights)
        truth = classes[columns, None] == np.arange(len(self.pool.corpus.names))
        return Guesses(self.pool.unlabelled.stop + words, truth, weights[words, columns])


def _answers(ensemble: Ensemble, texts: Sequence[str], n_jobs: int) -> tuple[np.ndarray, ...]:
    """Chosen classes, confidences, probabilities and novelties, from one pass of the members."""
    rule, sizes = ensemble.rule, ensemble.sizes(texts, n_jobs)
    lengths = rule.lengths(texts)
    return *rule.decide(sizes, lengths, rule.has_seen(texts), rule.offsets), rule.signs(sizes, lengths).novelty


def _weighted(rows: np.ndarray, truth: np.ndarray, confidence: np.ndarray) -> Guesses:
    # Rounded, so that the last bits of the arithmetic do not reach the model.
    weights = confidence.astype(np.float64).round(2)
    return Guesses(rows[weights > 0], truth[weights > 0], weights[weights > 0])
