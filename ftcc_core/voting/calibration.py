"""Fits a decision rule to the sizes of texts that were held out of the dictionaries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.members.member import Member, text_lengths
from ftcc_core.support.logistic import fit_logistic
from ftcc_core.voting import decision
from ftcc_core.voting.cascade import NO_CASCADE, fit_cascade
from ftcc_core.voting.constants import FEWEST_FOR_TAILS, LEAST_SCALE, THRESHOLD_RIDGE
from ftcc_core.voting.familiarity import NOTHING_STRANGE, fit_familiarity
from ftcc_core.voting.held_out import HeldOut
from ftcc_core.voting.rule import Rule
from ftcc_core.voting.weights import fixed_vote, learned_vote

# It only keeps Newton's method stable.
WEAK_RIDGE = 1e-3


def fit_rule(
    members: Sequence[Member], sizes: np.ndarray, corpus: Corpus, voting: str, weights: Sequence[float] | None
) -> Rule:
    """`sizes` are those of the held-out texts: texts × members × classes."""
    held, counts = HeldOut.of(corpus, sizes), corpus.counts
    table = np.array([_fit_scale(held._replace(sizes=sizes[:, m])) for m in range(len(members))])
    cascade, rarity = NO_CASCADE, [0.0, 0.0]
    if len(members) > 1 or held.multi_label:
        if voting == "learned":
            costs = np.array([member.cost(len(counts)) for member in members])
            vote = learned_vote(held.scores(table), held, counts, costs)
        else:
            vote = fixed_vote(
                held.scores(table),
                held,
                counts,
                np.array([1] * len(members) if weights is None else weights, np.float64),
            )
        if not held.multi_label and voting != "majority":
            cascade, vote = fit_cascade(members, table, held, counts, vote)
        table[:, decision.WEIGHT], rarity = vote.weights, vote.rarity
    novelty_member = cascade.first if cascade.first >= 0 else int(table[:, decision.WEIGHT].argmax())
    lengths = text_lengths([corpus.texts[row] for row in corpus.held_rows])
    blank = members[novelty_member].blank_sizes()
    familiar = fit_familiarity(sizes[:, novelty_member], lengths, blank) if corpus.has_held_out else NOTHING_STRANGE
    tested = len(sizes) if corpus.has_held_out else 1
    rule = Rule(
        voting=voting,
        multi_label=held.multi_label,
        counts=counts.tolist(),
        members=table.tolist(),
        cascade=cascade,
        novelty_member=novelty_member,
        smoothing=(3 / (tested + 3)) ** 1.5,
        sharpness=1.0,
        squarings=decision.MOST_SQUARINGS,
        familiar=familiar,
        blank=blank,
        rarity=rarity,
        threshold=0.5,
        may_be_empty=bool((np.diff(corpus.labels.indptr) == 0).any()),
    )
    if held.multi_label:
        return replace(rule, threshold=_fit_threshold(rule, rule.decide(sizes, lengths, rule.offsets), held.truth))
    if tested >= FEWEST_FOR_TAILS:
        rule = _fit_tails(
            rule, np.einsum("m,mtc->tc", table[:, decision.WEIGHT], held.scores(table, cascade)), held.truth
        )
    return rule


def _fit_scale(held: HeldOut) -> np.ndarray:
    """The row of coefficients that makes one member's sizes log-odds, with a weight of 1."""
    count = decision.BIAS + 1 if held.multi_label else decision.REFERENCE
    # Scores are linear in the coefficients, so unit rows give the features.
    units = np.eye(count, decision.WEIGHT + 1)
    units[:, decision.FLOOR] = floor = np.quantile(np.abs(held.sizes.min(axis=1)), 0.02) / 2
    features = held._replace(sizes=np.stack([held.sizes] * count, axis=1)).scores(units)
    spreads = np.sqrt((features**2).mean(axis=(1, 2))) + 1e-9
    lower = np.array([LEAST_SCALE, LEAST_SCALE, 0, 0, -np.inf][:count])
    prior, ridge = np.array([1.0, 1, 0, 0, 0][:count]), np.full(count, WEAK_RIDGE)
    features /= spreads[:, None, None]
    fitted = fit_logistic(features, held.truth, not held.multi_label, prior, ridge, lower, held.weights)
    return np.concatenate([fitted / spreads, np.zeros(decision.FLOOR - count), [floor, 1]])


def _fit_tails(rule: Rule, scores: np.ndarray, truth: np.ndarray) -> Rule:
    """The sharpness and the tail with which the top probability best foretells whether the answer is right."""
    right = truth[np.arange(len(scores)), scores.argmax(axis=1)]
    targets = right + (0.5 - right) / (len(right) + 2)
    settings, room, tops = rule.settings.copy(), np.empty(scores.shape[1]), np.empty(len(scores))

    def loss(sharpness: float, squarings: int) -> tuple[float, float, int]:
        settings[[decision.SHARPNESS, decision.SQUARINGS]] = sharpness, squarings
        decision.top_probabilities(scores, settings, room, tops)
        return -(targets * np.log(tops) + (1 - targets) * np.log1p(-tops)).sum(), sharpness, squarings

    def best_for(squarings: int) -> tuple[float, float, int]:
        best = loss(1.5, squarings)
        for halving in range(5):
            factor = 2 ** (0.5**halving)
            best = min(best, loss(best[1] * factor, squarings), loss(best[1] / factor, squarings))
        return best

    _, sharpness, squarings = min(map(best_for, (1, 2, 3, 4, decision.MOST_SQUARINGS)))
    return replace(rule, sharpness=sharpness, squarings=squarings)


def _fit_threshold(rule: Rule, decided: tuple[np.ndarray, ...], truth: np.ndarray) -> float:
    """The threshold with the best micro-F1, smoothed over its neighbours and drawn towards a half."""
    thresholds, (best, confidence, probabilities) = np.linspace(0.05, 0.95, 19), decided
    answers = (
        replace(rule, threshold=value).given(best, confidence, probabilities, rule.offsets) for value in thresholds
    )
    f1 = np.array([2 * (given & truth).sum() / max(given.sum() + truth.sum(), 1) for given in answers])
    smoothed = np.convolve(f1, [0.25, 0.5, 0.25], "same") - THRESHOLD_RIDGE * (thresholds - 0.5) ** 2
    return round(float(thresholds[smoothed.argmax()]), 2)
