"""How unlike the held-out texts a text is, which probabilities alone cannot tell.

There are two signs, both from one member's sizes less those of the empty text, so that neither a codec's frame nor a
class's prior counts: how well the text compresses, and its evidence, which is how far its best class stands out.
"""

from typing import Any, NamedTuple

import numpy as np

from ftcc_core.native.kernels import kernel, step
from ftcc_core.voting.constants import (
    COMPRESSION_WEIGHT,
    DECOY_MARGIN,
    DECOY_SHARE,
    LEAST_SPREAD,
    OUTER_SHARE,
    SCANT_EVIDENCE,
)
from ftcc_core.voting.vectors import mean_and_least

# Places in a profile of the held-out texts. The usual log compression ratio and its spread take two each, as
# a + b / √length, from the length SHORTEST on. Then come the usual evidence and the inverse of its spread; the length
# past which no more evidence is expected; and the median length, with the usual evidence a letter up to there.
USUAL, SPREAD, SHORTEST, EVIDENCE, LONGEST, MEDIAN, DENSITY, PROFILE_LENGTH = 0, 2, 4, 5, 7, 8, 9, 10
NOTHING_NOVEL = [0.0, 0.0, 1e3, 0.0, 1.0, 0.0, 0.0, 1e11, 1.0, 1e-6]


class Signs(NamedTuple):
    """Numbers for one text, or arrays for many."""

    excess: Any
    """The log of the text's size over the usual size for its length, in standard deviations."""
    bits: Any
    """How far its best class lies below the mean."""
    evidence: Any
    """Those bits over the root of the usual size. Its own size grows with just the rare words that make it clear."""
    novelty: Any
    """By how many standard deviations that is below the usual evidence, and a little of the excess."""
    known: Any
    """Near 1, but 0 for a text of which nothing is known."""


SIGNS = len(Signs._fields)


@step
def signs_of(sizes: np.ndarray, blank: np.ndarray, length: int, profile: np.ndarray) -> Signs:
    mean, least = mean_and_least(sizes, blank)
    shortness = 1 / np.sqrt(max(length, profile[SHORTEST]))
    ratio, bits = np.exp(profile[USUAL] + profile[USUAL + 1] * shortness), max(mean - least, 0.0)
    excess = np.log((max(least, 0.0) + 1) / ((8 * length + 1) * ratio))
    excess /= profile[SPREAD] + profile[SPREAD + 1] * shortness
    evidence = bits / np.sqrt((8 * min(length, profile[LONGEST]) + 1) * ratio)
    novelty = (profile[EVIDENCE] - evidence) * profile[EVIDENCE + 1] + COMPRESSION_WEIGHT * excess
    square, scant = evidence * evidence * (length > 0), SCANT_EVIDENCE * profile[EVIDENCE]
    return Signs(excess, bits, evidence, novelty, square / (square + scant * scant + 1e-5))


@kernel(_nrt=False, unroll=False)
def _fill(sizes: np.ndarray, blank: np.ndarray, lengths: np.ndarray, profile: np.ndarray, table: np.ndarray) -> None:
    for text in range(len(sizes)):
        signs = signs_of(sizes[text], blank, lengths[text], profile)
        for row in range(SIGNS):
            table[row, text] = signs[row]


def measure(sizes: np.ndarray, blank: list[float], lengths: np.ndarray, profile: list[float]) -> Signs:
    table = np.empty((SIGNS, len(lengths)))
    _fill(np.ascontiguousarray(sizes), np.array(blank, np.float64), lengths, np.array(profile, np.float64), table)
    return Signs(*table)


def fit_profile(sizes: np.ndarray, blank: list[float], lengths: np.ndarray) -> list[float]:
    """From held-out texts' sizes and lengths."""
    sizes, lengths = sizes[lengths > 0], lengths[lengths > 0]
    if not len(lengths):
        return NOTHING_NOVEL
    profile, shortness = [*NOTHING_NOVEL], lengths**-0.5

    def line(values: np.ndarray) -> tuple[float, float]:
        centred = shortness - shortness.mean()
        # The added term flattens the line where the texts are few or of one length.
        slope = (centred * values).sum() / ((centred**2).sum() + shortness.mean() ** 2)
        return values.mean() - slope * shortness.mean(), slope

    profile[SPREAD] = 1.0
    profile[USUAL:SPREAD] = line(measure(sizes, blank, lengths, profile).excess)
    profile[SHORTEST], profile[MEDIAN], profile[LONGEST] = np.quantile(lengths, [OUTER_SHARE, 0.5, 1 - OUTER_SHARE])
    excess, bits, evidence, *_ = measure(sizes, blank, lengths, profile)
    deviations = np.abs(excess) * np.sqrt(np.pi / 2)
    base, slope = line(deviations)
    if slope < 0:
        base, slope = deviations.mean(), 0.0
    profile[SPREAD:SHORTEST] = max(base, LEAST_SPREAD + 0.2 / len(lengths)), slope
    profile[EVIDENCE:LONGEST] = evidence.mean(), 1 / max(evidence.std(), LEAST_SPREAD * evidence.mean(), 1e-3)
    profile[DENSITY] = max(float(np.median(bits / np.minimum(lengths, profile[MEDIAN]))), 1e-6)
    return [*map(float, profile)]


def decoy_evidence(
    sizes: np.ndarray, truth: np.ndarray, blank: list[float], lengths: np.ndarray, profile: list[float]
) -> float:
    """How much evidence a text of no class can get. A held-out text with its true classes hidden stands in for one."""
    hidden, gaps = np.zeros(sizes.shape, bool), sizes - blank
    hidden[:, : truth.shape[1]] = truth
    others = np.where(hidden, 0, gaps).sum(axis=1, keepdims=True) / np.maximum((~hidden).sum(axis=1, keepdims=True), 1)
    decoys = measure(np.where(hidden, others + blank, sizes), blank, lengths, profile).evidence
    return DECOY_MARGIN * float(np.quantile(decoys, 1 - DECOY_SHARE))


def is_sane(profile: list[float]) -> bool:
    if len(profile) != PROFILE_LENGTH or max(map(abs, profile[USUAL:SPREAD])) > 100 or profile[SPREAD + 1] < 0:
        return False
    return min(profile[SPREAD], profile[DENSITY]) >= 1e-6 and min(profile[SHORTEST], *profile[LONGEST:DENSITY]) >= 1
