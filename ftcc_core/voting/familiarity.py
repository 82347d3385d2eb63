"""How much a text is like the held-out ones, which probabilities alone cannot tell.

There are two signs, both from one member's sizes less those of the empty text, so that neither a codec's frame nor a
class's prior counts: how well the text compresses, and its evidence, which is how far its best class stands out.
"""

import numpy as np

from ftcc_core.native.kernels import kernel, step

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
def _signs(sizes: np.ndarray, length: int, fitted: np.ndarray) -> tuple[float, float]:
    """The log of the text's size over the usual size for its length, and its evidence.

    The evidence is set against the usual size too: a text's own grows with just the rare words that make it clear.
    """
    least, total, blank = np.inf, 0.0, fitted[BLANK:]
    for c in range(len(sizes)):
        least, total = min(least, sizes[c] - blank[c]), total + sizes[c] - blank[c]
    usual = (8 * length + 1) * np.exp(fitted[USUAL] + fitted[USUAL + 1] * _shortness(length, fitted))
    return np.log((max(least, 0.0) + 1) / usual), max(total / len(sizes) - least, 0.0) / np.sqrt(usual)


@step
def _shortness(length: int, fitted: np.ndarray) -> float:
    return 1 / np.sqrt(max(length, fitted[SHORTEST]))


@step
def familiarity(sizes: np.ndarray, length: int, fitted: np.ndarray) -> float:
    """Near 1 for a text that is like the held-out texts, and near 0 for one that is not."""
    if length == 0:
        return 0.0
    excess, evidence = _signs(sizes, length, fitted)
    strangeness = excess / (fitted[SPREAD] + fitted[SPREAD + 1] * _shortness(length, fitted))
    strangeness += EVIDENCE_WEIGHT * (fitted[EVIDENCE] - evidence) * fitted[EVIDENCE + 1]
    telling = evidence**2 / (evidence**2 + (SCANT_EVIDENCE * fitted[EVIDENCE]) ** 2 + 1e-5)
    return telling / (1 + np.exp(min(strangeness - STRANGE, 700.0)))


@kernel(_nrt=False)
def _all_signs(sizes: np.ndarray, lengths: np.ndarray, fitted: np.ndarray, signs: np.ndarray) -> None:
    for text in range(len(sizes)):
        signs[0, text], signs[1, text] = _signs(sizes[text], lengths[text], fitted)


def fit_familiarity(sizes: np.ndarray, lengths: np.ndarray, blank: list[float]) -> list[float]:
    """From held-out texts' sizes and lengths in bytes."""
    sizes, lengths = sizes[lengths > 0], lengths[lengths > 0]
    if not len(lengths):
        return NOTHING_STRANGE
    fitted, shortness = np.array([*NOTHING_STRANGE, *blank]), lengths**-0.5
    excess, evidence = signs = np.empty((2, len(lengths)))

    def line(values: np.ndarray) -> tuple[float, float]:
        centred = shortness - shortness.mean()
        # The added term flattens the line where the texts are few or of one length.
        slope = (centred * values).sum() / ((centred**2).sum() + shortness.mean() ** 2)
        return values.mean() - slope * shortness.mean(), slope

    _all_signs(sizes, lengths, fitted, signs)
    fitted[USUAL:SPREAD], fitted[SHORTEST] = line(excess), np.quantile(lengths, 0.02)
    _all_signs(sizes, lengths, fitted, signs)
    deviations = np.abs(excess) * np.sqrt(np.pi / 2)
    base, slope = line(deviations)
    if slope < 0:
        base, slope = deviations.mean(), 0.0
    fitted[SPREAD:SHORTEST] = max(base, LEAST_SPREAD + 0.2 / len(lengths)), slope
    fitted[EVIDENCE:BLANK] = evidence.mean(), 1 / max(evidence.std(), LEAST_EVIDENCE_SPREAD * evidence.mean(), 1e-3)
    return list(fitted[:BLANK].tolist())


def is_sane(fitted: list[float]) -> bool:
    return len(fitted) == BLANK and fitted[SPREAD] > 1e-6 and fitted[SPREAD + 1] >= 0
