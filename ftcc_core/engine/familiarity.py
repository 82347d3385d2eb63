"""How much a text is like the held-out ones, which probabilities alone cannot tell.

There are two signs, both from one member's sizes less those of the empty text, so that neither a codec's frame nor a
class's prior counts: how well the text compresses, and its evidence, which is how far its best class stands out.
"""

import numpy as np

from ftcc_core.kernels import kernel, step

# Places in a fitted array. The usual log compression ratio and its spread take two each, as a + b / √bytes, which
# holds down to SHORTEST bytes. Then come the usual evidence, the inverse of its spread, and the empty text's sizes.
USUAL, SPREAD, SHORTEST, EVIDENCE, BLANK = 0, 2, 4, 5, 7
NOTHING_STRANGE = [0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0]

# A text's strangeness is how many standard deviations worse than held-out texts it compresses, plus six times as many
# as its evidence falls short. At STRANGE it is half trusted.
STRANGE, EVIDENCE_WEIGHT = 9.0, 6.0
# It is half trusted, too, with this share of the usual evidence, and not at all with none.
SCANT_EVIDENCE = 0.02
# Floors, so that where training texts are all alike, a slightly different one is not strange. The second is a share.
LEAST_SPREAD, LEAST_EVIDENCE_SPREAD = 0.04, 0.35


@step
def _signs(sizes: np.ndarray, length: int, blank: np.ndarray) -> tuple[float, float]:
    least, total = np.inf, 0.0
    for c in range(len(sizes)):
        least, total = min(least, sizes[c] - blank[c]), total + sizes[c] - blank[c]
    size = max(least, 0.0) + 1
    return np.log(size / (8 * length + 1)), max(total / len(sizes) - least, 0.0) / np.sqrt(size)


@step
def familiarity(sizes: np.ndarray, length: int, fitted: np.ndarray) -> float:
    """Near 1 for a text that is like the held-out texts, and near 0 for one that is not."""
    if length == 0:
        return 0.0
    ratio, evidence = _signs(sizes, length, fitted[BLANK:])
    shortness = 1 / np.sqrt(max(length, fitted[SHORTEST]))
    excess = ratio - fitted[USUAL] - fitted[USUAL + 1] * shortness
    strangeness = excess / (fitted[SPREAD] + fitted[SPREAD + 1] * shortness)
    strangeness += EVIDENCE_WEIGHT * (fitted[EVIDENCE] - evidence) * fitted[EVIDENCE + 1]
    telling = evidence**2 / (evidence**2 + (SCANT_EVIDENCE * fitted[EVIDENCE]) ** 2 + 1e-5)
    return telling / (1 + np.exp(min(strangeness - STRANGE, 700.0)))


@kernel(_nrt=False)
def _all_signs(sizes: np.ndarray, lengths: np.ndarray, blank: np.ndarray, signs: np.ndarray) -> None:
    for text in range(len(sizes)):
        signs[0, text], signs[1, text] = _signs(sizes[text], lengths[text], blank)


def fit_familiarity(sizes: np.ndarray, lengths: np.ndarray, blank: list[float]) -> list[float]:
    """From held-out texts' sizes and lengths in bytes."""
    sizes, lengths = sizes[lengths > 0], lengths[lengths > 0]
    if not len(lengths):
        return NOTHING_STRANGE
    ratios, evidence = signs = np.empty((2, len(lengths)))
    _all_signs(sizes, lengths, np.array(blank), signs)
    shortness = lengths**-0.5

    def line(values: np.ndarray) -> tuple[float, float]:
        centred = shortness - shortness.mean()
        # The added term flattens the line where the texts are few or of one length.
        slope = (centred * values).sum() / ((centred**2).sum() + shortness.mean() ** 2)
        return values.mean() - slope * shortness.mean(), slope

    usual = line(ratios)
    deviations = np.abs(ratios - usual[0] - usual[1] * shortness) * np.sqrt(np.pi / 2)
    base, slope = line(deviations)
    if slope < 0:
        base, slope = deviations.mean(), 0.0
    spread = max(base, LEAST_SPREAD + 0.2 / len(ratios)), slope
    evidence_spread = max(evidence.std(), LEAST_EVIDENCE_SPREAD * evidence.mean(), 1e-3)
    return list(map(float, [*usual, *spread, np.quantile(lengths, 0.02), evidence.mean(), 1 / evidence_spread]))


def is_sane(fitted: list[float]) -> bool:
    return len(fitted) == BLANK and fitted[SPREAD] > 1e-6 and fitted[SPREAD + 1] >= 0
