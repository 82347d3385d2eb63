"""Kernels from sizes to decisions. They take one text at a time, so an answer never depends on its batch.

`members` has a row for each member, `offsets` a column for each class, and `settings` the rest of a fitted rule.
Together they are a `table`, and the constants below name their parts. `each` is room for members × classes.
They are plain loops, which compile several times as fast as array expressions.
"""

import numpy as np

from ftcc_core.native.kernels import kernel, step
from ftcc_core.voting.familiarity import familiarity

# Columns of `members`. A gap in bits is scaled by a blend of two powers of the text's size, so that short and long
# texts are both calibrated. Gaps are taken to the best class, and with several labels to the reference class too.
# The size is clamped at FLOOR: shorter texts were not calibrated.
GAP, REFERENCE, BIAS, FLOOR, WEIGHT = 0, 2, 4, 5, 6
# Rows of `offsets`. The first is part of the probabilities; the class weights move only the choice and its confidence.
SHIFT, BOOST = 0, 1
# Places in `settings`. From the last on, it holds what `familiarity` needs.
MULTI_LABEL, MAJORITY, NOVELTY_MEMBER, SMOOTHING, SHARPNESS, SQUARINGS, CASCADE = range(7)
FAMILIAR = CASCADE + 3
# Places in a cascade, as `Cascade` describes them.
FIRST, SHORTLIST_GAP, SHORTLIST_LENGTH = range(3)

EXTREME, LARGEST_INTEGER = 1e300, 2**63 - 1
MOST_SQUARINGS, FARTHEST = 6, 1e4


@step
def _mirrored(bits: int) -> int:
    """Makes a float's bits sort as the float does, and undoes that. LLVM vectorises the least of integers only."""
    return bits ^ (bits >> 63 & LARGEST_INTEGER)


@step
def _rank(value: float) -> int:
    return _mirrored(np.float64(value).view(np.int64))


@step
def _smallest(values: np.ndarray, count: int, sign: float) -> float:
    least = LARGEST_INTEGER
    for c in range(count):
        least = min(least, _rank(sign * values[c]))
    return np.int64(_mirrored(least)).view(np.float64)


@step
def _least_size(sizes: np.ndarray, classes: int) -> float:
    return _smallest(sizes, classes, 1.0)


@step
def _largest(scores: np.ndarray) -> float:
    return -_smallest(scores, len(scores), -1.0)


@step
def _total(values: np.ndarray) -> float:
    first = second = 0.0  # Two sums in turn, so neither waits.
    for c in range(len(values)):
        first, second = second, first + values[c]
    return first + second


@step
def _choose(scores: np.ndarray) -> int:
    """The first of the best classes. Two reductions vectorise, where one loop that kept a place would not."""
    most, best = _largest(scores), len(scores) - 1
    for c in range(len(scores)):
        best = min(best, c if scores[c] == most else len(scores))
    return best


@step
def _scale(sizes: np.ndarray, member: np.ndarray, least: float, scores: np.ndarray) -> None:
    """One member's sizes as log-odds: the scale that all members share."""
    root = 1 / np.sqrt(np.sqrt(max(abs(least), member[FLOOR]) + 1))
    by_gap = member[GAP] * root + member[GAP + 1] * root**3
    by_reference = member[REFERENCE] * root + member[REFERENCE + 1] * root**3
    reference, bias = sizes[len(sizes) - 1], member[BIAS]
    for c in range(len(scores)):
        scores[c] = by_gap * (least - sizes[c]) + by_reference * (reference - sizes[c]) + bias


@step
def _shortlist_floor(scores: np.ndarray, cascade: np.ndarray) -> float:
    """The least score with which a class is still worth the later members' time."""
    floor, length = EXTREME, int(cascade[SHORTLIST_LENGTH])
    for _ in range(length or 2):
        next_best = -cascade[SHORTLIST_GAP]
        for score in scores:
            next_best = score if next_best < score < floor else next_best
        floor = next_best
    return -EXTREME if length == 0 and _count_from(scores, floor) > 1 else floor


@step
def _count_from(scores: np.ndarray, floor: float) -> int:
    count = 0
    for score in scores:
        count += score >= floor
    return count


@kernel()
def shortlists(sizes: np.ndarray, member: np.ndarray, cascade: np.ndarray, listed: np.ndarray) -> None:
    """Marks the classes that the first member leaves open, texts × classes: none where it is sure of one."""
    scores = np.empty(sizes.shape[1])
    for text in range(len(sizes)):
        _scale(sizes[text], member, _least_size(sizes[text], len(scores)), scores)
        floor = _shortlist_floor(scores, cascade)
        in_doubt = _count_from(scores, floor) > 1
        for c in range(len(scores)):
            listed[text, c] = in_doubt and scores[c] >= floor


@step
def _scale_members(sizes: np.ndarray, members: np.ndarray, cascade: np.ndarray, each: np.ndarray) -> None:
    """Off the shortlist, later members' sizes are not read: they agree with the first, below all that is listed."""
    classes, first = each.shape[1], int(cascade[FIRST])
    for m in range(len(members)):
        _scale(sizes[m], members[m], _least_size(sizes[m], classes), each[m])
    floor = _shortlist_floor(each[first], cascade) if first >= 0 else 0.0
    for m in range(len(members) if first >= 0 else 0):
        if m == first:
            continue
        least, lowest = EXTREME, 0.0
        for c in range(classes):
            least = min(least, sizes[m, c]) if each[first, c] >= floor else least
        _scale(sizes[m], members[m], least, each[m])
        for c in range(classes):
            lowest = min(lowest, each[m, c]) if each[first, c] >= floor else lowest
        for c in range(classes):
            each[m, c] = each[m, c] if each[first, c] >= floor else min(each[first, c], lowest)


@step
def _overrule_by_majority(each: np.ndarray, members: np.ndarray, shifts: np.ndarray, scores: np.ndarray) -> None:
    """Lifts the class with the most votes just above the others. Between equal votes, the average decides."""
    for m in range(len(members)):
        for c in range(len(scores)):
            each[m, c] += shifts[c]
    winner, most = 0, -1.0
    for m in range(len(members)):
        choice, votes = _choose(each[m]), 0.0
        for other in range(len(members)):
            votes += members[other, WEIGHT] * (_choose(each[other]) == choice)
        if votes > most * (1 + 1e-9) or (votes > most * (1 - 1e-9) and scores[choice] > scores[winner]):
            winner, most = choice, votes
    for c in range(len(scores)):
        if c != winner and scores[c] >= scores[winner]:
            scores[winner] = scores[c] + 1e-6


@step
def _weighted_median(each: np.ndarray, members: np.ndarray, c: int) -> float:
    """The highest score that more than half of the weight reaches: above a threshold if a majority is."""
    median = -EXTREME
    for m in range(len(members)):
        balance = 0.0
        for other in range(len(members)):
            balance += members[other, WEIGHT] * (1 if each[other, c] >= each[m, c] else -1)
        median = max(median, each[m, c]) if balance > 1e-9 else median
    return median


@step
def _score(sizes: np.ndarray, table: tuple, each: np.ndarray, scores: np.ndarray) -> None:
    """The ensemble's log-odds for each class, from one text's sizes: members × classes."""
    members, offsets, settings = table
    shifts = offsets[SHIFT]
    if len(members) == 1:  # Nothing to join.
        _scale(sizes[0], members[0], _least_size(sizes[0], len(scores)), scores)
        weight = members[0, WEIGHT]
        for c in range(len(scores)):
            scores[c] = shifts[c] + weight * scores[c]
        return
    _scale_members(sizes, members, settings[CASCADE:], each)
    for c in range(len(scores)):
        scores[c] = shifts[c]
    if settings[MAJORITY] and settings[MULTI_LABEL]:
        for c in range(len(scores)):
            scores[c] += _weighted_median(each, members, c)
        return
    for m in range(len(members)):
        weight, own = members[m, WEIGHT], each[m]
        for c in range(len(scores)):
            scores[c] += weight * own[c]
    if settings[MAJORITY]:
        _overrule_by_majority(each, members, shifts, scores)


@step
def _to_probabilities(scores: np.ndarray, settings: np.ndarray) -> None:
    """In place. A share `SMOOTHING` is spread evenly, which keeps a model fitted on few texts modest.

    With one label a text, a class that is `gap` behind the best has the odds (1 + sharpness × gap / n)^-n. That is a
    softmax for a large n. A small n allows for the texts whose true class is far behind.
    """
    smoothing, classes = settings[SMOOTHING], len(scores)
    if settings[MULTI_LABEL]:
        for c in range(classes):
            scores[c] = (1 - smoothing) / (1 + np.exp(min(-scores[c], 700.0))) + smoothing / classes
        return
    top, slope = _largest(scores), settings[SHARPNESS] / (1 << int(settings[SQUARINGS]))
    for c in range(classes):
        scores[c] = 1 / min(1 + slope * (top - scores[c]), FARTHEST)
    for _ in range(int(settings[SQUARINGS])):
        for c in range(classes):
            scores[c] *= scores[c]
    factor = (1 - smoothing) / _total(scores)
    for c in range(classes):
        scores[c] = scores[c] * factor + smoothing / classes


@step
def _decide(sizes: np.ndarray, length: int, table: tuple, each: np.ndarray, out: np.ndarray) -> tuple[int, float]:
    """The chosen class and the confidence in it. The probabilities go to `out`."""
    _, offsets, settings = table
    _score(sizes, table, each, out)
    _to_probabilities(out, settings)
    for c in range(len(out)):
        each[0, c] = out[c] * offsets[BOOST, c]
    best = _choose(each[0])
    weighted = each[0, best]
    among = weighted + 1 - out[best] if settings[MULTI_LABEL] else _total(each[0])
    return best, weighted / among * familiarity(sizes[int(settings[NOVELTY_MEMBER])], length, settings[FAMILIAR:])


@kernel()
def decide_one(
    sizes: np.ndarray, length: int, members: np.ndarray, offsets: np.ndarray, settings: np.ndarray
) -> tuple[int, float]:
    room = np.empty((len(members) + 1, offsets.shape[1]))
    return _decide(sizes, length, (members, offsets, settings), room, room[len(members)])


@kernel(_nrt=False)
def decide_all(sizes: np.ndarray, lengths: np.ndarray, table: tuple, each: np.ndarray, answers: tuple) -> None:
    best, confidence, probabilities = answers
    for text in range(len(sizes)):
        best[text], confidence[text] = _decide(sizes[text], lengths[text], table, each, probabilities[text])


@kernel(_nrt=False)
def choose_all(sizes: np.ndarray, table: tuple, each: np.ndarray, scores: np.ndarray, best: np.ndarray) -> None:
    """The chosen classes alone, which without class weights needs no probabilities."""
    for text in range(len(sizes)):
        _score(sizes[text], table, each, scores)
        best[text] = _choose(scores)


@kernel(_nrt=False)
def scale_all(sizes: np.ndarray, members: np.ndarray, cascade: np.ndarray, scores: np.ndarray) -> None:
    """Each member's log-odds: texts × members × classes."""
    for text in range(len(sizes)):
        _scale_members(sizes[text], members, cascade, scores[text])


@kernel(_nrt=False)
def top_probabilities(scores: np.ndarray, settings: np.ndarray, room: np.ndarray, tops: np.ndarray) -> None:
    for text in range(len(scores)):
        for c in range(len(room)):
            room[c] = scores[text, c]
        _to_probabilities(room, settings)
        tops[text] = _largest(room)
