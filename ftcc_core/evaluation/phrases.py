"""Mines each class's telling phrases from labelled texts. It needs no model."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from stopwordsiso import langs, stopwords

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.inputs import as_corpus
from ftcc_core.data.words import UNSPACED, pattern
from ftcc_core.errors import OptionError
from ftcc_core.evaluation.ngrams import Grams, Tokens, distinct, repeated_grams
from ftcc_core.support import progress

MOST_WORDS = 5
# In scripts without spaces a token is a character. Longer runs are counted only to expose their parts as fragments.
MOST_CHARACTERS = 8
LONGEST_RUN = 10
# A run is a fragment if one longer phrase stands in this share of its texts.
FRAGMENT_SHARE = 0.7
# At each joint of a phrase, its sides meet this much more than by chance, and in this share of the rarer's uses.
LEAST_LIFT, LEAST_BOND = 5, 0.1
# A function word makes up this share of all words. It spreads over the classes with this share of full entropy,
# or else it is a listed stop word that no one class has this share of.
FUNCTION_WORD_SHARE, FUNCTION_WORD_SPREAD, STOP_WORD_LEAN = 0.001, 0.9, 0.65
# It may still end a phrase that takes this share of its uses, as in "top up".
IDIOM_SHARE = 0.3
# Any phrase is rarer than its words, and says more.
PHRASE_BONUS = 2.0


@dataclass(frozen=True)
class TellingPhrase:
    phrase: str
    texts: int
    """How many texts of the class hold it."""
    others: int
    """How many other texts hold it."""


def telling_phrases(texts: Iterable[str], labels: Iterable[Any], top: int = 10) -> dict[Any, list[TellingPhrase]]:
    """For each class, the `top` whole words, phrases and names that best set it apart and that two texts share."""
    if top < 1:
        raise OptionError(f"top is {top}. Ask for at least one phrase.")
    corpus = as_corpus(texts, labels)
    with progress.task("Mining phrases"):
        tokens = Tokens.of(unicodedata.normalize("NFC", text) for text in corpus.texts)
        levels = repeated_grams(tokens, LONGEST_RUN)
        whole = _whole_phrases(tokens, levels, _function_words(tokens, corpus))
        found = [_candidates(tokens, grams, wanted, corpus) for grams, wanted in zip(levels, whole, strict=True)]
    table = np.concatenate(found, axis=1)
    table = table[:, np.lexsort((-table[1], table[0]))]
    ends = np.searchsorted(table[0], np.arange(1, len(corpus.names)))
    return {
        name: _best(tokens, levels, part[2:].T.astype(np.int64), top)
        for name, part in zip(corpus.names, np.split(table, ends, axis=1), strict=True)
    }


def _by_class(items: np.ndarray, rows: np.ndarray, corpus: Corpus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts items, each in the text `rows` gives, by class: (item, class, count) for each pair that occurs."""
    indptr, classes = corpus.labels.indptr, len(corpus.names)
    repeats = np.diff(indptr)[rows]
    entries = np.repeat(indptr[rows] - np.cumsum(repeats) + repeats, repeats) + np.arange(repeats.sum())
    pairs, counts = np.unique(np.repeat(items, repeats) * classes + corpus.labels.indices[entries], return_counts=True)
    return pairs // classes, pairs % classes, counts


def _stop_words(vocabulary: list[str], uses: np.ndarray) -> np.ndarray:
    """Which words are on the stop list of the language that fits the texts best."""
    number = {word: place for place, word in enumerate(vocabulary)}
    lists = [[number[word] for word in stopwords(language) if word in number] for language in sorted(langs())]
    return np.isin(np.arange(len(uses)), max(lists, key=lambda listed: uses[listed].sum()))


def _function_words(tokens: Tokens, corpus: Corpus) -> np.ndarray:
    """For each token that is a word such as "the", how many uses that word has. Other tokens get 0."""
    places = np.flatnonzero(tokens.words >= 0)
    words = tokens.words[places]
    uses = np.bincount(words, minlength=len(tokens.vocabulary) + 1)  # The spare place is for punctuation's -1.
    common = (uses >= FUNCTION_WORD_SHARE * len(words))[words]
    lengths = np.bincount(tokens.rows[places], minlength=len(corpus.texts))
    class_lengths = np.bincount(corpus.labels.indices, lengths[corpus.label_rows])
    word, label, count = _by_class(words[common], tokens.rows[places[common]], corpus)
    rate = count / class_lengths[label]
    share = rate / np.bincount(word, rate)[word]
    spread = np.bincount(word, -share * np.log(share), len(uses)) >= FUNCTION_WORD_SPREAD * np.log(len(corpus.names))
    leans = np.bincount(word, share > STOP_WORD_LEAN, len(uses)) > 0
    listed = _stop_words(tokens.vocabulary, uses) & (uses >= FUNCTION_WORD_SHARE * len(words)) & ~leans
    return np.where(spread | listed, uses, 0)[tokens.words] * ~tokens.unspaced


def _whole_phrases(tokens: Tokens, levels: list[Grams], function_uses: np.ndarray) -> list[np.ndarray]:
    """For each length, which runs are phrases: well ended, bound together, and no fragment of a longer one."""
    whole: list[np.ndarray] = []
    covered = np.zeros(len(levels[-1].texts))
    for grams in reversed(levels):
        idiom_uses = grams.uses[grams.ids] / IDIOM_SHARE * (grams.length > 1)
        opens = (function_uses[grams.places] <= idiom_uses) | (tokens.capital[grams.places] & (grams.length > 1))
        well_ended = grams.share(opens & (function_uses[grams.places + grams.length - 1] <= idiom_uses)) > 0.5
        unspaced = tokens.unspaced[grams.first] | tokens.unspaced[grams.first + grams.length - 1]
        fits = np.where(unspaced, 1 < grams.length <= MOST_CHARACTERS, grams.length <= MOST_WORDS)
        # Numbers vary, so no one longer run covers what only ever follows a number.
        fits &= ~unspaced | (grams.share(tokens.after_number[grams.places]) < FRAGMENT_SHARE)
        whole.append(well_ended & fits & (covered < FRAGMENT_SHARE * grams.texts) & _is_bound(levels, grams))
        if grams.length > 1:
            covering = np.maximum(covered, grams.texts * well_ended)
            covered = np.zeros(len(levels[grams.length - 2].texts))
            np.maximum.at(covered, grams.head, covering)
            np.maximum.at(covered, grams.tail, covering)
    return whole[::-1]


def _is_bound(levels: list[Grams], grams: Grams) -> np.ndarray:
    heads, tails = [], []
    head, tail = grams.head, grams.tail
    for shorter in reversed(levels[: grams.length - 1]):
        heads.append(shorter.uses[head])
        tails.append(shorter.uses[tail])
        head, tail = shorter.head[head], shorter.tail[tail]
    bound = np.ones(len(grams.uses), bool)
    for left, right in zip(heads, reversed(tails), strict=True):
        chance = left * (right / levels[0].uses.sum())
        bound &= (grams.uses >= LEAST_LIFT * chance) & (grams.uses >= LEAST_BOND * np.minimum(left, right))
    return bound


def _candidates(tokens: Tokens, grams: Grams, wanted: np.ndarray, corpus: Corpus) -> np.ndarray:
    """A column for each phrase that leans to a class: class, score, length, gram, texts in the class, other texts."""
    used = wanted[grams.ids]
    pairs = distinct(grams.ids[used] * len(corpus.texts) + tokens.rows[grams.places[used]])
    gram, label, inside = _by_class(*np.divmod(pairs, len(corpus.texts)), corpus)
    outside, size = grams.texts[gram] - inside, corpus.counts[label]
    lift = (inside / size) / ((outside + 1) / (len(corpus.texts) - size + 1))
    # Frequent in the class, and seldom met outside it.
    score = inside * np.log(lift) * np.sqrt(inside / grams.texts[gram]) * (PHRASE_BONUS if grams.length > 1 else 1)
    table = np.array([label, score, np.full(len(gram), grams.length), gram, inside, outside])
    return table[:, (inside > 1) & (lift > 1)]


def _best(tokens: Tokens, levels: list[Grams], ranked: np.ndarray, top: int) -> list[TellingPhrase]:
    """The first `top` that have a letter, and neither hold nor lie within an earlier one."""
    chosen: dict[str, TellingPhrase] = {}
    for length, gram, inside, outside in ranked:
        grams = levels[length - 1]
        key = f" {' '.join(tokens.spelling(grams.first[gram], length))} ".casefold()
        if any(map(str.isalpha, key)) and not any(key in other or other in key for other in chosen):
            spellings = Counter(tokens.spelling(place, length) for place in grams.places_of(gram)[:100])
            chosen[key] = TellingPhrase(_joined(spellings.most_common(1)[0][0]), int(inside), int(outside))
            if len(chosen) == top:
                break
    return list(chosen.values())


def _joined(words: tuple[str, ...]) -> str:
    unspaced = pattern(UNSPACED).match
    return words[0] + "".join(new if unspaced(old) or unspaced(new) else f" {new}" for old, new in pairwise(words))
