"""Cuts a misclassified text into pieces, each marked by how it counted."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.evaluation.evaluate import Mistake
from ftcc_core.evaluation.metrics import label_list

MOST_CHARACTERS = 900
MOST_SPANS = 25
SHADES = 3


class Piece(NamedTuple):
    text: str
    shade: int
    """From -3, strongly against the label, to 3, strongly for it."""
    bits: float


class MarkedMistake(NamedTuple):
    mistake: Mistake
    label: Any
    rival: Any
    pieces: list[Piece]


def marked(model: Classifier, mistake: Mistake) -> MarkedMistake:
    """Why the answer beat the true label, to the weightiest member. A long text is cut around its strongest span."""
    text, true = mistake.text, label_list(mistake.label)
    wrong = [label for label in label_list(mistake.predicted) if label not in true]
    missed = [label for label in true if label not in label_list(mistake.predicted) and label in list(model.classes_)]
    # With several labels a text, each competes with its own absence.
    rival = missed[0] if wrong and missed and not model.multi_label_ else None
    found = model.explain(text, next(iter(wrong + missed), None), rival)
    spans = max(found.members, key=lambda member: member.weight).spans
    spans = sorted(spans, key=lambda span: abs(span.bits))[-MOST_SPANS:]

    centre, strongest = (spans[-1].start, abs(spans[-1].bits)) if spans else (0, 1.0)
    start = max(0, min(centre - MOST_CHARACTERS // 2, len(text) - MOST_CHARACTERS))
    shown = text[start : start + MOST_CHARACTERS]
    bits = np.zeros(len(shown))
    for span in spans:
        bits[max(span.start - start, 0) : max(span.end - start, 0)] = span.bits
    pieces = [
        Piece("".join(letter for letter, _ in run), round(SHADES * value / strongest), value)
        for value, run in groupby(zip(shown, bits.tolist(), strict=True), key=lambda pair: pair[1])
    ]
    gap = [Piece("…", 0, 0)]
    pieces = gap * (start > 0) + pieces + gap * (start + len(shown) < len(text))
    return MarkedMistake(mistake, found.label, found.rival, pieces)
