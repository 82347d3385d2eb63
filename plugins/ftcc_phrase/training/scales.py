"""How much each feature counts."""

from collections.abc import Mapping

import numpy as np

from ftcc_phrase.dictionary import GRAM, PAIR, WORD
from ftcc_phrase.features import Features
from ftcc_phrase.training import constants
from ftcc_phrase.training.counts import Counts

# The values of `pairs`, `grams` and `focus`.
Settings = Mapping[str, float]


def stepped(settings: Settings, steps: Mapping[str, float]) -> dict[str, float]:
    """A step multiplies a scale, and adds to `focus`, which is a power."""
    moved = {name: settings[name] * constants.SCALE_STEP ** steps.get(name, 0) for name in ("pairs", "grams")}
    return moved | {"focus": settings["focus"] + constants.FOCUS_STEP * steps.get("focus", 0)}


def trust(seen: np.ndarray) -> np.ndarray:
    """The share of a feature's weight that the solver counts, from its number of texts.

    Much of a rare feature's weight comes from the text at hand, and a new text gets no such help. Discounting it
    keeps the solver from taking that text as learned. The dictionary has the whole weight.
    """
    seen = np.maximum(seen, 1)
    return (seen - constants.OWN_SHARE) / (seen + 0.5)


class Scaler:
    """Gives the features' factors, the squares of their scales, under any settings. The usual text's norm is 1."""

    def __init__(self, features: Features, counts: Counts) -> None:
        self.seen = seen = counts.seen
        self._texts, self._kinds = counts.texts, features.kinds * ~features.is_shape
        idf = 1 + np.maximum(np.float32(np.log(counts.texts)) - np.log(np.maximum(seen, 1)), 0)
        self._fixed = np.exp(2 * constants.IDF_POWER * np.log(idf))
        self._fixed *= (seen > (features.kinds != WORD)) & ~features.is_secret  # A pair or n-gram needs two texts.
        divergence = counts.divergence / np.maximum(seen, 1)
        self._log_divergence = np.log(divergence + constants.DIVERGENCE_FLOOR * max(counts.entropy, 0.1))

    def __call__(self, settings: Settings) -> np.ndarray:
        by_kind = np.ones(3, np.float32)
        by_kind[[PAIR, GRAM]] = settings["pairs"], settings["grams"]
        factors: np.ndarray = np.exp(2 * settings["focus"] * self._log_divergence)
        factors *= self._fixed
        factors *= (by_kind**2)[self._kinds]
        factors /= float((self.seen * factors).sum(dtype=np.float64)) / self._texts or 1
        factors[0] = constants.START_SHARE**2
        return factors
