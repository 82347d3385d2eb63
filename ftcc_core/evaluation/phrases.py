"""Mines each class's telling phrases from labelled texts. It needs no model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from stopwordsiso import langs, stopwords

from ftcc_core.data import words as scripts
from ftcc_core.data.corpus import Corpus
from ftcc_core.data.inputs import as_corpus
from ftcc_core.errors import OptionError
from ftcc_core.evaluation import constants
from ftcc_core.evaluation.ngrams import GramCounter, Grams
from ftcc_core.evaluation.tokens import CAPITAL, DIGIT, UNSPACED
from ftcc_core.support import progress


@dataclass(frozen=True)
class TellingPhrase:
    phrase: str
    texts: int
    """How many texts of the class hold it. A group of near copies counts as one."""
    others: int
    """How many other texts hold it."""


def telling_phrases(
    texts: Iterable[str], labels: Iterable[Any], top: int = 10, groups: Iterable[Any] | None = None
) -> dict[Any, list[TellingPhrase]]:
    """For each class, the `top` whole words, phrases and names that best set it apart.

    A phrase must stand in two groups of near copies, so that nothing is quoted from one thread alone.
    """
    if top < 1:
        raise OptionError(f"top is {top}. Ask for at least one phrase.")
    with progress.task("Mining phrases"):
        corpus = as_corpus(texts, labels, groups)
        counter = GramCounter(corpus)
        sizes = _groups_by_class(corpus)
        # The longest n-grams are counted only to show their parts to be fragments.
        levels = counter.repeated(constants.MOST_CHARACTERS + 2, max(2, int(constants.RAREST * sizes[0].min())))
        whole = _whole_phrases(counter, levels, _function_words(counter, levels[0]))
        found = [_candidates(counter, grams, wanted, sizes) for grams, wanted in zip(levels, whole, strict=True)]
    table = np.concatenate(found, axis=1)
    table = table[:, np.lexsort((-table[1], table[0]))]
    ends = np.searchsorted(table[0], np.arange(1, len(corpus.names)))
    return {
        name: _best(counter, levels, part[2:].T.astype(np.int64), top)
        for name, part in zip(corpus.names, np.split(table, ends, axis=1), strict=True)
    }


def _groups_by_class(corpus: Corpus) -> tuple[np.ndarray, int]:
    """How many groups each class has, and how many there are in all."""
    classes = len(corpus.names)
    pairs = np.unique(corpus.groups[corpus.label_rows] * classes + corpus.labels.indices)
    return np.bincount(pairs % classes, minlength=classes), len(np.unique(corpus.groups))


def _stop_words(words: list[str], uses: np.ndarray) -> np.ndarray:
    """Which words are on the stop list of the language that fits the texts best."""
    number = {word: place for place, word in enumerate(words)}
    lists = [[number[word] for word in stopwords(language) if word in number] for language in sorted(langs())]
    return np.isin(np.arange(len(uses)), max(lists, key=lambda listed: uses[listed].sum()))


def _function_words(counter: GramCounter, words: Grams) -> np.ndarray:
    """For each word of the vocabulary that is one such as "the", its number of uses. Other words get 0."""
    tokens, count = counter.tokens, len(words.uses)
    numbers, common = tokens.words[words.first], words.uses >= constants.FUNCTION_WORD_SHARE * words.uses.sum()
    word, label, uses, _ = counter.by_class(words, common)
    rate = uses / np.bincount(counter.corpus.labels.indices, counter.lengths[counter.corpus.label_rows])[label]
    share = rate / np.bincount(word, rate)[word]
    entropy = np.bincount(word, -share * np.log(share), count)
    spread = entropy >= constants.FUNCTION_WORD_SPREAD * np.log(len(counter.corpus.names))
    leans = np.bincount(word, share > constants.STOP_WORD_LEAN, count) > 0
    listed = _stop_words([tokens.vocabulary[number] for number in numbers], words.uses) & ~leans
    function_uses = np.zeros(len(tokens.vocabulary))
    function_uses[numbers] = words.uses * (common & (spread | listed) & ~tokens.are(UNSPACED, words.first))
    return function_uses


def _whole_phrases(counter: GramCounter, levels: list[Grams], function_uses: np.ndarray) -> list[np.ndarray]:
    """For each length, which n-grams are phrases: well ended, collocations, and no fragment of a longer one."""
    tokens, whole = counter.tokens, []
    covered = np.zeros(len(levels[-1].groups))
    for grams in reversed(levels):
        last, several = grams.first + grams.length - 1, grams.length > 1
        idiom_uses = grams.uses / constants.IDIOM_SHARE * several
        opens = function_uses[tokens.words[grams.first]] <= idiom_uses
        if several:  # A name is capitalised though it follows a word.
            opens |= grams.share(tokens.are(CAPITAL, grams.places) & (tokens.words[grams.places - 1] >= 0)) > 0.5
        well_ended = opens & (function_uses[tokens.words[last]] <= idiom_uses)
        unspaced = tokens.are(UNSPACED, grams.first) | tokens.are(UNSPACED, last)
        fits = np.where(unspaced, 1 < grams.length <= constants.MOST_CHARACTERS, grams.length <= constants.MOST_WORDS)
        if unspaced.any():  # Numbers vary, so no one longer n-gram covers a unit that only ever follows a number.
            fits &= ~unspaced | (grams.share(tokens.are(DIGIT, grams.places - 1)) < constants.FRAGMENT_SHARE)
        fragment = covered >= constants.FRAGMENT_SHARE * grams.groups
        whole.append(well_ended & fits & ~fragment & _is_collocation(levels, grams))
        if several:
            covering = np.maximum(covered, grams.groups * well_ended)
            covered = np.zeros(len(levels[grams.length - 2].groups))
            np.maximum.at(covered, grams.head, covering)
            np.maximum.at(covered, grams.tail, covering)
    return whole[::-1]


def _is_collocation(levels: list[Grams], grams: Grams) -> np.ndarray:
    heads, tails = [], []
    head, tail = grams.head, grams.tail
    for shorter in reversed(levels[: grams.length - 1]):
        heads.append(shorter.uses[head])
        tails.append(shorter.uses[tail])
        head, tail = shorter.head[head], shorter.tail[tail]
    bound = np.ones(len(grams.uses), bool)
    for left, right in zip(heads, reversed(tails), strict=True):
        bound &= grams.uses >= constants.LEAST_BOND * np.minimum(left, right)
    return bound


def _candidates(counter: GramCounter, grams: Grams, wanted: np.ndarray, sizes: tuple[np.ndarray, int]) -> np.ndarray:
    """A column for each phrase that leans to a class: class, score, length, n-gram, groups in the class, others."""
    gram, label, _, inside = counter.by_class(grams, wanted)
    outside, size = grams.groups[gram] - inside, sizes[0][label]
    lift = (inside / size) / ((outside + 1) / (sizes[1] - size + 1))
    # Frequent in the class, and seldom met outside it.
    score = inside * np.log(lift) * np.sqrt(inside / grams.groups[gram])
    score *= constants.PHRASE_BONUS if grams.length > 1 else 1
    table = np.array([label, score, np.full(len(gram), grams.length), gram, inside, outside])
    return table[:, (inside > 1) & (lift > 1)]


def _best(counter: GramCounter, levels: list[Grams], ranked: np.ndarray, top: int) -> list[TellingPhrase]:
    """The first `top` that have a letter, and neither hold nor lie within an earlier one."""
    chosen: dict[str, TellingPhrase] = {}
    spelling = counter.tokens.spelling
    for length, gram, inside, outside in ranked:
        grams = levels[length - 1]
        key = f" {' '.join(spelling(grams.first[gram], length))} ".casefold()
        if any(map(str.isalpha, key)) and not any(key in other or other in key for other in chosen):
            spellings = Counter(spelling(place, length) for place in grams.places_of(gram)[:100])
            chosen[key] = TellingPhrase(_joined(spellings.most_common(1)[0][0]), int(inside), int(outside))
            if len(chosen) == top:
                break
    return list(chosen.values())


def _joined(words: tuple[str, ...]) -> str:
    unspaced = scripts.pattern(scripts.UNSPACED).match
    return words[0] + "".join(new if unspaced(old) or unspaced(new) else f" {new}" for old, new in pairwise(words))
