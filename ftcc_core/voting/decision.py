"""Kernels from sizes to decisions. They take one text at a time, so an answer never depends on its batch.

`sizes` are those of the novelty member. `scores` hold an ensemble's log-odds; with one member the kernels fill them.
`offsets` has a column for each class, and `settings` the rest of a fitted rule: the constants name their parts.
"""

import numpy as np

from ftcc_core.data.lengths import length_at
from ftcc_core.native.kernels import kernel, step
from ftcc_core.voting.confidence import CALIBRATION_LENGTH, calibrated, format_1_discount
from ftcc_core.voting.novelty import PROFILE_LENGTH, signs_of
from ftcc_core.voting.scale import ROW_LENGTH, WEIGHT, scale
from ftcc_core.voting.vectors import first_largest, smallest, total

# Rows of `offsets`. Only SHIFT is part of the probabilities. BOOST is there only with class weights.
SHIFT, CONFIDENCE_OFFSET, BOOST = range(3)
MULTI_LABEL, ONE_MEMBER, FORMAT_1, SMOOTHING, SHARPNESS, SQUARINGS, MEMBER = range(7)
PROFILE = MEMBER + ROW_LENGTH
CALIBRATION = PROFILE + PROFILE_LENGTH
BLANK = CALIBRATION + CALIBRATION_LENGTH
MOST_SQUARINGS, FARTHEST = 6, 1e4
NO_LENGTH = -1


@step
def _to_probabilities(scores: np.ndarray, top: float, settings: np.ndarray) -> None:
    """In place. A share `SMOOTHING` is spread evenly, which keeps a model fitted on few texts modest.

    With one label a text, a class that is `gap` behind the best has the odds (1 + sharpness × gap / n)^-n. That is a
    softmax for a large n. A small n allows for the texts whose true class is far behind.
    """
    smoothing, classes = settings[SMOOTHING], len(scores)
    if settings[MULTI_LABEL]:
        for c in range(classes):
            scores[c] = (1 - smoothing) / (1 + np.exp(min(-scores[c], 700.0))) + smoothing / classes
        return
    squarings = int(settings[SQUARINGS])
    slope = settings[SHARPNESS] / (1 << squarings)
    for c in range(classes):
        odds = 1 / min(1 + slope * (top - scores[c]), FARTHEST)
        for done in range(MOST_SQUARINGS):  # A fixed count, so that the outer loop vectorises.
            odds = odds * odds if done < squarings else odds
        scores[c] = odds
    factor = (1 - smoothing) / total(scores)
    for c in range(classes):
        scores[c] = scores[c] * factor + smoothing / classes


@step
def _weighted_choice(probabilities: np.ndarray, offsets: np.ndarray, multi_label: bool) -> tuple[int, float]:
    """The best class when each counts as its class weight says, and its share then."""
    best, most, among = 0, -1.0, 0.0
    for c in range(len(probabilities)):
        weighted = probabilities[c] * offsets[BOOST, c]
        best, most, among = c if weighted > most else best, max(weighted, most), among + weighted
    return best, most / (most + 1 - probabilities[best] if multi_label else among)


@step
def _decide(
    sizes: np.ndarray, length: int, is_seen: bool, offsets: np.ndarray, settings: np.ndarray, scores: np.ndarray
) -> tuple[int, float]:
    """The chosen class and the confidence in it, or with no `length` its probability. Scores become probabilities."""
    if settings[ONE_MEMBER]:
        scale(sizes, settings[MEMBER:], scores)
        weight = settings[MEMBER + WEIGHT]
        for c in range(len(scores)):
            scores[c] = offsets[SHIFT, c] + weight * scores[c]
    best, profile = first_largest(scores), settings[PROFILE:]
    _to_probabilities(scores, scores[best], settings)
    probability = scores[best]
    if len(offsets) > BOOST:
        best, probability = _weighted_choice(scores, offsets, settings[MULTI_LABEL] != 0)
    if length == NO_LENGTH:
        return best, probability
    signs = signs_of(sizes, settings[BLANK:], length, profile)
    if settings[FORMAT_1]:
        return best, signs.known * probability * format_1_discount(signs, profile)
    for c in range(len(scores) if settings[MULTI_LABEL] else 0):  # No label has a chance on its prior alone.
        scores[c] *= signs.known
    offset = offsets[CONFIDENCE_OFFSET, best]
    return best, signs.known * calibrated(probability, signs, length, is_seen, offset, profile, settings[CALIBRATION:])


@kernel(_nrt=False)
def decide_one(
    sizes: np.ndarray,
    holder: int,
    length: int,
    is_seen: bool,
    offsets: np.ndarray,
    settings: np.ndarray,
    scores: np.ndarray,
) -> tuple[int, float]:
    """For a model of one member. With no `length`, it is measured on the text in `holder`."""
    length = length_at(holder, 0) if length == NO_LENGTH else length
    return _decide(sizes[0], length, is_seen, offsets, settings, scores)


@kernel(_nrt=False)
def decide_all(
    sizes: np.ndarray,
    lengths: np.ndarray,
    is_seen: np.ndarray,
    offsets: np.ndarray,
    settings: np.ndarray,
    answers: tuple,
) -> None:
    best, confidence, scores = answers
    for text in range(len(sizes)):
        best[text], confidence[text] = _decide(
            sizes[text], lengths[text], is_seen[text], offsets, settings, scores[text]
        )


@kernel(_nrt=False)
def choose_all(sizes: np.ndarray, ranks: np.ndarray, best: np.ndarray) -> None:
    """One member's choice needs no scale: it is the least size, and of equal ones the least rank, which it gives."""
    classes = len(ranks)
    for text in range(len(sizes)):
        own, first = sizes[text], classes
        least = smallest(own, classes, 1.0)
        for c in range(classes):
            rank = ranks[c]
            first = min(first, rank if own[c] == least else classes)
        best[text] = first


@kernel(_nrt=False, unroll=False)
def rank_top(probabilities: np.ndarray, order: np.ndarray, tops: np.ndarray) -> None:
    """Fills each row with the most probable classes and their probabilities, by an insertion sort."""
    last = order.shape[1] - 1
    for text in range(len(order)):
        for place in range(last + 1):
            tops[text, place] = -1.0
        for c in range(probabilities.shape[1]):
            chance, place = probabilities[text, c], last
            if chance > tops[text, last]:
                while place and tops[text, place - 1] < chance:
                    tops[text, place], order[text, place] = tops[text, place - 1], order[text, place - 1]
                    place -= 1
                tops[text, place], order[text, place] = chance, c
