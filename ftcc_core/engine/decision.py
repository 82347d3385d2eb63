"""Kernels from sizes to decisions. They take one text at a time, so an answer never depends on its batch.

`members` has a row for each member, `offsets` a column for each class, and `settings` the rest of a fitted rule.
The constants below name their parts.
"""

import numpy as np

from ftcc_core.kernels import kernel

# Columns of `members`. A gap in bits is scaled by a blend of two powers of the text's size, so that short and long
# texts are both calibrated. Gaps are taken to the best class, and with several labels to the reference class too.
GAP, REFERENCE, BIAS, WEIGHT = 0, 2, 4, 5
# Rows of `offsets`. The first is part of the probabilities; the second, from class weights, moves only the choice.
SHIFT, BOOST = 0, 1
# Places in `settings`. The last four give the usual compression ratio and its spread, each as a + b / √bytes.
MULTI_LABEL, MAJORITY, SCOUT, JUDGE, DOUBT, USUAL, SPREAD = 0, 1, 2, 3, 4, 5, 7

SHORTLIST_GAP = 5.0
SHORTLIST_LENGTH = 4
# A text is half trusted when it compresses this many standard deviations worse than held-out texts do.
STRANGE, STRANGE_SLOPE = 3.5, 1.5
NEGLIGIBLE = -30.0
EXTREME = 1e300

step = kernel(inline="always")
fast = kernel(fastmath={"nnan", "nsz"})


@step
def smallest(values: np.ndarray, count: int) -> float:
    least = EXTREME
    for c in range(count):
        least = values[c] if values[c] < least else least
    return least


@step
def choose(scores: np.ndarray, boosts: np.ndarray) -> int:
    best, most = 0, -EXTREME
    for c in range(len(scores)):
        if scores[c] + boosts[c] > most:
            best, most = c, scores[c] + boosts[c]
    return best


@step
def scale_at(member: np.ndarray, column: int, size: float) -> float:
    root = 1 / np.sqrt(np.sqrt(abs(size) + 1))
    return member[column] * root + member[column + 1] * root**3


@step
def scale_member(sizes: np.ndarray, member: np.ndarray, least: float, scores: np.ndarray) -> None:
    """One member's sizes as log-odds: the scale that all members share."""
    by_gap, by_reference = scale_at(member, GAP, least), scale_at(member, REFERENCE, least)
    reference, bias = sizes[len(sizes) - 1], member[BIAS]
    for c in range(len(scores)):
        scores[c] = by_gap * (least - sizes[c]) + by_reference * (reference - sizes[c]) + bias


@fast
def shortlist_floor(scores: np.ndarray) -> float:
    """The least score with which a class is still worth the slow members' time."""
    floor = -SHORTLIST_GAP
    if len(scores) > SHORTLIST_LENGTH:
        floor = max(floor, np.sort(scores)[-SHORTLIST_LENGTH])
    return floor


@fast
def shortlists(sizes: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The classes that the scout leaves open, texts × classes: none where it is sure of one."""
    open_classes, scores = np.zeros(sizes.shape, np.bool_), np.empty(sizes.shape[1])
    for text in range(len(sizes)):
        scale_member(sizes[text], member, smallest(sizes[text], len(scores)), scores)
        listed = scores >= shortlist_floor(scores)
        if listed.sum() > 1:
            open_classes[text] = listed
    return open_classes


@fast
def member_scores(sizes: np.ndarray, members: np.ndarray, scout: int, classes: int) -> np.ndarray:
    """Each member's log-odds. Off the scout's shortlist, the others' sizes are not read: they agree with it."""
    scores = np.empty((len(members), classes))
    for m in range(len(members)):
        scale_member(sizes[m], members[m], smallest(sizes[m], classes), scores[m])
    if scout >= 0:
        listed = scores[scout] >= shortlist_floor(scores[scout])
        for m in range(len(members)):
            if m != scout:
                scale_member(sizes[m], members[m], sizes[m][listed].min(), scores[m])
                scores[m] = np.where(listed, scores[m], np.minimum(scores[scout], scores[m][listed].min()))
    return scores


@fast
def overrule_by_majority(each: np.ndarray, weights: np.ndarray, shifts: np.ndarray, scores: np.ndarray) -> None:
    """Lifts the class with the most votes just above the others. Between equal votes, the average decides."""
    votes = np.zeros(len(scores))
    for m in range(len(each)):
        votes[choose(each[m], shifts)] += weights[m]
    winner = np.where(votes >= votes.max() * (1 - 1e-9), scores, -EXTREME).argmax()
    if winner != scores.argmax():
        scores[winner] = scores.max() + 1e-6


@fast
def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """The highest value that more than half of the weight reaches: above a threshold if a majority is."""
    median = values.min()
    for value in values:
        if value > median and weights[values >= value].sum() > weights.sum() / 2:
            median = value
    return median


@fast
def vote(sizes: np.ndarray, members: np.ndarray, shifts: np.ndarray, settings: np.ndarray, scores: np.ndarray) -> None:
    each = member_scores(sizes, members, int(settings[SCOUT]), len(scores))
    weights = members[:, WEIGHT].copy()
    for c in range(len(scores)):
        scores[c] = shifts[c]
        if settings[MAJORITY] and settings[MULTI_LABEL]:
            scores[c] += weighted_median(each[:, c].copy(), weights)
        else:
            for m in range(len(each)):
                scores[c] += weights[m] * each[m, c]
    if settings[MAJORITY] and not settings[MULTI_LABEL]:
        overrule_by_majority(each, weights, shifts, scores)


@step
def score(sizes: np.ndarray, members: np.ndarray, shifts: np.ndarray, settings: np.ndarray, scores: np.ndarray) -> None:
    """The ensemble's log-odds for each class, from one text's sizes: members × classes."""
    if len(members) > 1:
        vote(sizes, members, shifts, settings, scores)
    else:
        scale_member(sizes[0], members[0], smallest(sizes[0], len(scores)), scores)
        for c in range(len(scores)):
            scores[c] = scores[c] * members[0, WEIGHT] + shifts[c]


@step
def to_probabilities(scores: np.ndarray, settings: np.ndarray) -> None:
    """In place. A share `DOUBT` is spread evenly, which keeps a model fitted on few texts modest."""
    doubt, classes = settings[DOUBT], len(scores)
    if settings[MULTI_LABEL]:
        for c in range(classes):
            scores[c] = (1 - doubt) / (1 + np.exp(min(-scores[c], 700.0))) + doubt / max(classes, 2)
    else:
        top, total = scores.max(), 0.0
        for c in range(classes):
            scores[c] = np.exp(scores[c] - top) if scores[c] - top > NEGLIGIBLE else 0.0
            total += scores[c]
        for c in range(classes):
            scores[c] = scores[c] * ((1 - doubt) / total) + doubt / classes


@step
def compression_ratio(size: float, length: float) -> float:
    return np.log((abs(size) + 1) / (8 * length + 1))


@fast
def compression_ratios(sizes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.array([compression_ratio(sizes[text], lengths[text]) for text in range(len(sizes))])


@step
def familiarity(size: float, length: int, settings: np.ndarray) -> float:
    """Near 1 where the text compresses as well as held-out texts of its length do, and near 0 where it does not."""
    if length == 0:
        return 0.0
    shortness = 1 / np.sqrt(length)
    excess = compression_ratio(size, length) - settings[USUAL] - settings[USUAL + 1] * shortness
    deviations = excess / (settings[SPREAD] + settings[SPREAD + 1] * shortness)
    return 1 / (1 + np.exp(min(STRANGE_SLOPE * (deviations - STRANGE), 700.0)))


@fast
def decide_one(
    sizes: np.ndarray, length: int, members: np.ndarray, offsets: np.ndarray, settings: np.ndarray, out: np.ndarray
) -> tuple[int, float]:
    """The chosen class and the confidence in it. The probabilities go to `out`."""
    score(sizes, members, offsets[SHIFT], settings, out)
    best = choose(out, offsets[BOOST])
    to_probabilities(out, settings)
    return best, out[best] * familiarity(smallest(sizes[int(settings[JUDGE])], len(out)), length, settings)


@fast
def decide_all(
    sizes: np.ndarray, lengths: np.ndarray, members: np.ndarray, offsets: np.ndarray, settings: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    best, confidence = np.empty(len(sizes), np.int64), np.empty(len(sizes))
    probabilities = np.empty((len(sizes), offsets.shape[1]))
    for t in range(len(sizes)):
        best[t], confidence[t] = decide_one(sizes[t], lengths[t], members, offsets, settings, probabilities[t])
    return best, confidence, probabilities


@fast
def choose_all(sizes: np.ndarray, members: np.ndarray, offsets: np.ndarray, settings: np.ndarray) -> np.ndarray:
    """The chosen classes alone, which needs no exponentials."""
    best, scores = np.empty(len(sizes), np.int64), np.empty(offsets.shape[1])
    shifts, boosts = offsets[SHIFT], offsets[BOOST]
    for text in range(len(sizes)):
        score(sizes[text], members, shifts, settings, scores)
        best[text] = choose(scores, boosts)
    return best


@fast
def all_member_scores(sizes: np.ndarray, members: np.ndarray, scout: int, classes: int) -> np.ndarray:
    scores = np.empty((len(members), len(sizes), classes))
    for text in range(len(sizes)):
        scores[:, text] = member_scores(sizes[text], members, scout, classes)
    return scores
