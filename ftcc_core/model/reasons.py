"""Why a text got its label: the spans that counted for it and against it, in bits."""

from typing import Any, NamedTuple

import numpy as np

from ftcc_core.data.words import WORD, pattern
from ftcc_core.errors import OptionError
from ftcc_core.members.member import Member
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.voting import decision

MOST_STRETCHES = 64


class Span(NamedTuple):
    """`text[start:end]` costs `bits` fewer in the label than in its rival. Below zero, it counts against.

    An empty span holds what no part of the text accounts for, such as the classes' priors.
    """

    start: int
    end: int
    bits: float


class MemberReason(NamedTuple):
    member: str
    vote: Any
    weight: float
    margin: float
    """The text's size in the rival class less its size in the label's."""
    spans: list[Span]


class Explanation(NamedTuple):
    label: Any
    rival: Any
    """The best other class; None in a multi-label model, where a label competes with not having it."""
    confidence: float
    members: list[MemberReason]


def explained(ensemble: Ensemble, offsets: np.ndarray, text: str, label: Any, rival: Any) -> Explanation:
    for name in (label, rival):
        if name is not None and name not in ensemble.names:
            raise OptionError(f"The model has no class {name!r}. `ftcc info` lists its classes.")
    (best,), (confidence,), (chances,) = ensemble.decide(lambda *answers: answers, [text], offsets, 1)[0]
    index = int(best) if label is None else ensemble.names.index(label)
    if rival is not None:
        other = ensemble.names.index(rival)
    elif ensemble.rule.multi_label:
        other = len(chances)
    else:
        other = int(np.where(np.arange(len(chances)) == index, -1, chances).argmax())
    confidence *= chances[index] / chances[best] if index != best and chances[best] else 1
    reasons = _member_reasons(ensemble, text, index, other)
    return Explanation(ensemble.names[index], [*ensemble.names, None][other], float(confidence), reasons)


def _member_reasons(ensemble: Ensemble, text: str, label: int, rival: int) -> list[MemberReason]:
    reasons = []
    for member, weight in zip(ensemble.members, ensemble.rule.weights, strict=True):
        seen, starts, ends = member.spec.representation.trace(text)
        sizes = member.exact_sizes([seen])[0]
        parts = member.phrases(seen)
        if parts is None:
            spans = _leave_each_out(member, seen, label, rival)
        else:
            savings = parts.bits[:, rival] - parts.bits[:, label]
            spans = list(map(Span, parts.starts.tolist(), parts.ends.tolist(), savings.tolist(), strict=True))
        spans = [
            Span(int(starts[start]), int(ends[end - 1]), bits) if start < end else Span(0, 0, bits)
            for start, end, bits in spans
            if bits
        ]
        shifts = ensemble.rule.offsets[decision.SHIFT] * (not ensemble.rule.multi_label)
        # As in the decision, where the member may have skipped some work.
        estimates = (member.sizes([seen])[0] if member.skips_work else sizes)[: len(shifts)]
        vote = ensemble.names[(estimates.min() - estimates + shifts).argmax()]
        reasons.append(MemberReason(member.spec.text, vote, weight, float(sizes[rival] - sizes[label]), spans))
    return reasons


def _leave_each_out(member: Member, text: str, label: int, rival: int) -> list[Span]:
    """For any compressor: what the margin loses without each stretch of words. These parts need not add up."""
    words = [match.span() for match in pattern(rf"{WORD}|\S").finditer(text)]
    step = len(words) // MOST_STRETCHES + 1
    stretches = [(words[at][0], words[min(at + step, len(words)) - 1][1]) for at in range(0, len(words), step)]
    both = np.zeros((1, member.classes), bool)
    both[0, [label, rival]] = True

    def margin(variant: str) -> float:
        sizes = member.exact_sizes([variant], both)[0]
        return float(sizes[rival] - sizes[label])

    whole = margin(text)
    return [Span(start, end, whole - margin(text[:start] + text[end:].lstrip())) for start, end in stretches]
