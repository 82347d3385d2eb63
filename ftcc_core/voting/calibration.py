"""Fits a decision rule to the sizes of texts that were held out of the dictionaries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.lengths import text_lengths
from ftcc_core.data.seen import Seen
from ftcc_core.members.member import Member
from ftcc_core.support.logistic import fit_logistic
from ftcc_core.voting import decision, novelty
from ftcc_core.voting.cascade import NO_CASCADE, Cascade, fit_cascade
from ftcc_core.voting.confidence import SEEN_OFFSET, UNCALIBRATED, Measured, fit_calibration
from ftcc_core.voting.constants import CONTENDERS, LEAST_SCALE, OUTER_SHARE
from ftcc_core.voting.held_out import HeldOut
from ftcc_core.voting.rule import Rule
from ftcc_core.voting.scale import BIAS, CEILING, FLOOR, REFERENCE, ROW_LENGTH, WEIGHT, log_odds
from ftcc_core.voting.weights import Vote, fixed_vote, learned_vote

# It only keeps Newton's method stable.
WEAK_RIDGE = 1e-3


def fit_rule(
    members: Sequence[Member],
    sizes: np.ndarray,
    corpus: Corpus,
    voting: str,
    weights: Sequence[float] | None,
    may_keep_filter: bool = False,
) -> tuple[Rule, Measured]:
    """The rule, and what it makes of the held-out texts. `sizes` are theirs: texts × members × classes."""
    held, counts = HeldOut.of(corpus, sizes), corpus.counts
    sample = held.thinned()
    fitted_to = sample if held.multi_label else held
    table = np.array([_fit_scale(_contenders(fitted_to, m)) for m in range(len(members))])
    cascade, rarity = NO_CASCADE, [0.0, 0.0]
    if len(members) > 1 or held.multi_label:
        cascade, vote = _fit_vote(members, table, fitted_to, counts, voting, weights, corpus.has_held_out)
        table[:, WEIGHT], rarity = vote.weights, vote.rarity
    novelty_member = cascade.first if cascade.first >= 0 else int(table[:, WEIGHT].argmax())
    lengths, blank = text_lengths(corpus.held_texts), members[novelty_member].blank_sizes()
    tested = len(sizes) if corpus.has_held_out else 0
    rule = Rule(
        voting=voting,
        multi_label=held.multi_label,
        counts=counts.tolist(),
        members=table.tolist(),
        cascade=cascade,
        smoothing=(3 / (max(tested, 1) + 3)) ** 1.5,
        sharpness=1.0,
        squarings=decision.MOST_SQUARINGS,
        rarity=rarity,
        threshold=0.5,
        may_be_empty=bool((np.diff(corpus.labels.indptr) == 0).any()),
        novelty_member=novelty_member,
        blank=blank,
        profile=novelty.fit_profile(sizes[:tested, novelty_member], blank, lengths[:tested]),
        calibration=UNCALIBRATED,
        confidence_offsets=[0.0] * len(counts),
        priors=[0.0] * len(counts),
        seen=None,
    )
    if tested and not held.multi_label:
        rule = _fit_tails(rule, sample)
    measured = Measured(rule.probabilities(sizes, corpus.held_texts), lengths, rule.signs(sizes, lengths))
    if held.multi_label:
        rule = replace(rule, threshold=_fit_threshold(rule, measured.probabilities, held.truth))
    if tested:
        decoys = novelty.decoy_evidence(sizes[:, novelty_member], held.truth, blank, lengths, rule.profile)
        is_new, is_seen = ~corpus.held_is_repeat, corpus.held_is_seen & may_keep_filter
        calibration, offsets = fit_calibration(measured, held, is_new, is_seen, decoys, rule.profile)
        seen = Seen.of(corpus.wordings) if any(calibration[SEEN_OFFSET:]) else None
        totals = measured.probabilities.sum(axis=0) + 1e-9
        priors = [float(f"{share:.2g}") for share in totals / totals.sum()]
        rule = replace(rule, calibration=calibration, confidence_offsets=offsets, priors=priors, seen=seen)
    return rule, measured


def _fit_vote(
    members: Sequence[Member],
    table: np.ndarray,
    held: HeldOut,
    counts: np.ndarray,
    voting: str,
    weights: Sequence[float] | None,
    is_tested: bool,
) -> tuple[Cascade, Vote]:
    """Unless `is_tested`, the sizes are those of training texts, and show no skill."""
    if voting == "learned" and is_tested:
        costs = np.array([member.cost(len(counts)) for member in members])
        vote = learned_vote(held.scores(table), held, counts, costs)
    else:
        shares = np.ones(len(members)) if weights is None else np.array(weights, np.float64)
        vote = fixed_vote(held.scores(table), held, counts, shares)
    if held.multi_label or voting == "majority" or not is_tested:  # Any class or member may then decide.
        return NO_CASCADE, vote
    return fit_cascade(members, table, held, vote.weights), vote


def _contenders(held: HeldOut, member: int) -> HeldOut:
    """One member's sizes. With one label a text, only those of its class and its closest rivals, which is faster."""
    sizes = held.sizes[:, member]
    if held.multi_label or sizes.shape[1] <= CONTENDERS:
        return held._replace(sizes=sizes)
    rivals = np.partition(np.where(held.truth, np.inf, sizes), CONTENDERS - 2, axis=1)[:, : CONTENDERS - 1]
    sizes = np.column_stack([sizes[held.truth], np.sort(rivals, axis=1)])
    return held._replace(sizes=sizes, truth=np.tile(np.arange(CONTENDERS) == 0, (len(sizes), 1)))


def _fit_scale(held: HeldOut) -> np.ndarray:
    """The row of coefficients that makes one member's sizes log-odds, with a weight of 1."""
    count = BIAS + 1 if held.multi_label else REFERENCE
    # Scores are linear in the coefficients, so unit rows give the features.
    units = np.eye(count, ROW_LENGTH)
    lowest, highest = np.quantile(np.abs(held.sizes.min(axis=1)), [OUTER_SHARE, 1 - OUTER_SHARE])
    units[:, FLOOR], units[:, CEILING], units[:, WEIGHT] = lowest / 2, highest, 1
    features = np.array([log_odds(held.sizes, unit, held.truth.shape[1]) for unit in units])
    spreads = np.sqrt(np.einsum("ftc,ftc->f", features, features) / held.truth.size) + 1e-9
    lower = np.array([LEAST_SCALE, 0, 0, 0, 0, -np.inf][:count])
    prior, ridge = np.array([1.0, 1, 0, 0, 0, 0][:count]), np.full(count, WEAK_RIDGE)
    features /= spreads[:, None, None]
    fitted = fit_logistic(features, held.truth, not held.multi_label, prior, ridge, lower, held.weights)
    return np.concatenate([fitted / spreads, np.zeros(FLOOR - count), units[0, FLOOR:]])


def _fit_tails(rule: Rule, held: HeldOut) -> Rule:
    """The sharpness and the tail with which the top probability best predicts whether the answer is right."""
    one_member = len(rule.members) == 1
    scores = log_odds(held.sizes[:, 0], rule.table[0], len(rule.counts)) if one_member else rule.scores(held.sizes)
    is_right = held.truth[np.arange(len(scores)), scores.argmax(axis=1)]
    targets = is_right + (0.5 - is_right) / (len(is_right) + 2)
    settings, best, tops = rule.settings.copy(), np.empty(len(scores), np.int64), np.empty(len(scores))
    no_lengths, unseen = np.full(len(scores), decision.NO_LENGTH), np.zeros(len(scores), bool)

    def loss(sharpness: float, squarings: int) -> float:
        settings[[decision.ONE_MEMBER, decision.SHARPNESS, decision.SQUARINGS]] = False, sharpness, squarings
        decision.decide_all(scores, no_lengths, unseen, rule.offsets, settings, (best, tops, scores.copy()))
        return -(held.weights * (targets * np.log(tops) + (1 - targets) * np.log1p(-tops))).sum()

    # From a softmax to ever heavier tails, while they help. Each sharpness is a parabola's vertex near the last.
    least, sharpness, squarings = np.inf, 1.0, decision.MOST_SQUARINGS
    for tail in (decision.MOST_SQUARINGS, 4, 3, 2, 1):
        left, middle, right = (loss(sharpness * 1.5**side, tail) for side in (-1, 0, 1))
        trial = sharpness * 1.5 ** np.clip((left - right) / max(2 * (left - 2 * middle + right), 1e-9), -2, 2)
        if (found := loss(trial, tail)) >= least:
            break
        least, sharpness, squarings = found, float(trial), tail
    return replace(rule, sharpness=sharpness, squarings=squarings)


def _fit_threshold(rule: Rule, probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The threshold with the best micro-F1, smoothed over its neighbours. Of equal ones, the nearest to a half."""
    thresholds, best = np.linspace(0.05, 0.95, 19), probabilities.argmax(axis=1)
    answers = (replace(rule, threshold=value).given(best, probabilities, rule.offsets) for value in thresholds)
    f1 = np.array([2 * (given & truth).sum() / max(given.sum() + truth.sum(), 1) for given in answers])
    smoothed = np.convolve(f1, [0.25, 0.5, 0.25], "same")
    return round(float(thresholds[np.lexsort((np.abs(thresholds - 0.5), -smoothed))[0]]), 2)
