"""Turns what a pretrained teacher says of single words into lightly weighted examples."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ftcc_core.model.teaching import constants
from ftcc_core.model.teaching.similarity import words_of


def word_weights(words: Sequence[str], sizes: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """How much each word counts as an example of each class: words × classes, mostly zero.

    `words` are in order of frequency, `sizes` are the teacher's for each, and `texts` are the labelled ones.
    """
    ranks = np.arange(1.0, len(words) + 1)[:, None]
    importance = ranks / (ranks + constants.HALF_WEIGHT_RANK)
    scores = sizes.mean(axis=1, keepdims=True) - sizes
    scores -= scores.mean(axis=0)
    # The words of the labelled texts, taken together, should favour no class.
    counts = Counter(word for text in texts for word in set(words_of(text)))
    uses = importance * np.array([counts[word.casefold()] for word in words])[:, None]
    scores = importance * (scores - (uses * scores).sum(axis=0) / (uses.sum() or 1))
    rank = min(constants.CLASSES_A_WORD, scores.shape[1] - 1) + 1
    weights = np.maximum(scores - np.partition(scores, -rank, axis=1)[:, -rank, None].clip(0), 0) ** 2
    return weights * (constants.WORD_WEIGHT * np.count_nonzero(weights) / (weights.sum() or 1))
