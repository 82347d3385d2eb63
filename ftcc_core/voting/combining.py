"""Kernels that join several members' sizes into one score for each class. A model of one member needs none.

`members` has a row for each, as `scale` describes it, and `each` is room for members × classes.
"""

import numpy as np

from ftcc_core.native.kernels import kernel, step
from ftcc_core.voting.scale import WEIGHT, scale, scale_from
from ftcc_core.voting.vectors import first_largest

# Places in a cascade, as `Cascade` describes them.
FIRST, SHORTLIST_GAP, SHORTLIST_LENGTH = range(3)
EXTREME = 1e300


@step
def _count_from(scores: np.ndarray, floor: float) -> int:
    count = 0
    for c in range(len(scores)):
        count += scores[c] >= floor
    return count


@step
def _shortlist_floor(scores: np.ndarray, cascade: np.ndarray) -> float:
    """The least score with which a class is still worth the later members' time."""
    floor, length = EXTREME, int(cascade[SHORTLIST_LENGTH])
    for _ in range(length or 2):
        next_best = -cascade[SHORTLIST_GAP]
        for c in range(len(scores)):
            next_best = scores[c] if next_best < scores[c] < floor else next_best
        floor = next_best
    return -EXTREME if length == 0 and _count_from(scores, floor) > 1 else floor


@kernel(unroll=False)
def shortlists(sizes: np.ndarray, member: np.ndarray, cascade: np.ndarray, listed: np.ndarray) -> None:
    """Marks the classes that the first member leaves open, texts × classes: none where it is sure of one."""
    scores = np.empty(sizes.shape[1])
    for text in range(len(sizes)):
        scale(sizes[text], member, scores)
        floor = _shortlist_floor(scores, cascade)
        in_doubt = _count_from(scores, floor) > 1
        for c in range(len(scores)):
            listed[text, c] = in_doubt and scores[c] >= floor


@kernel(_nrt=False, unroll=False)
def scale_all(sizes: np.ndarray, members: np.ndarray, cascade: np.ndarray, scores: np.ndarray) -> None:
    """Each member's log-odds: texts × members × classes.

    Off the shortlist, later members' sizes are not read: they agree with the first, below all that is listed.
    """
    classes, first = scores.shape[2], int(cascade[FIRST])
    for text in range(len(sizes)):
        each = scores[text]
        for m in range(len(members)):
            if first < 0 or m == first:
                scale(sizes[text, m], members[m], each[m])
        floor = _shortlist_floor(each[first], cascade) if first >= 0 else 0.0
        for m in range(len(members) if first >= 0 else 0):
            if m == first:
                continue
            least, lowest = EXTREME, 0.0
            for c in range(classes):
                least = min(least, sizes[text, m, c]) if each[first, c] >= floor else least
            scale_from(least, sizes[text, m], members[m], each[m])
            for c in range(classes):
                lowest = min(lowest, each[m, c]) if each[first, c] >= floor else lowest
            for c in range(classes):
                each[m, c] = each[m, c] if each[first, c] >= floor else min(each[first, c], lowest)


@kernel(_nrt=False, unroll=False)
def overrule_by_majority(each: np.ndarray, members: np.ndarray, scores: np.ndarray) -> None:
    """Lifts the class with the most votes just above the others. Between equal votes, the average decides."""
    for text in range(len(scores)):
        own, winner, most = scores[text], 0, -1.0
        for m in range(len(members)):
            choice, votes = first_largest(each[text, m]), 0.0
            for other in range(len(members)):
                votes += members[other, WEIGHT] * (first_largest(each[text, other]) == choice)
            if votes > most * (1 + 1e-9) or (votes > most * (1 - 1e-9) and own[choice] > own[winner]):
                winner, most = choice, votes
        for c in range(len(own)):
            if c != winner and own[c] >= own[winner]:
                own[winner] = own[c] + 1e-6


def _weighted_median(each: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The highest score that more than half of the weight reaches: above a threshold if a majority is."""
    medians = np.full(each[:, 0].shape, -EXTREME)
    for m in range(len(weights)):
        balance = sum(weight * np.where(each[:, other] >= each[:, m], 1, -1) for other, weight in enumerate(weights))
        medians = np.where(balance > 1e-9, np.maximum(medians, each[:, m]), medians)
    return medians


def combined(
    sizes: np.ndarray, members: np.ndarray, cascade: np.ndarray, shifts: np.ndarray, majority: bool, multi_label: bool
) -> np.ndarray:
    """The ensemble's log-odds, texts × classes, from sizes as texts × members × classes."""
    each = np.empty((len(sizes), len(members), len(shifts)))
    scale_all(sizes, members, cascade, each)
    if majority and multi_label:
        return shifts + _weighted_median(each, members[:, WEIGHT])
    scores = np.tile(shifts, (len(sizes), 1))
    for m in np.flatnonzero(members[:, WEIGHT]):
        scores += members[m, WEIGHT] * each[:, m]
    if majority:
        overrule_by_majority(each + shifts, members, scores)
    return scores
