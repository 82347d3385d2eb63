"""Fits a decision rule to the sizes of texts that were held out of the dictionaries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.members.member import Member, text_lengths
from ftcc_core.support.gain import Gain
from ftcc_core.support.logistic import brier_scores, fit_logistic
from ftcc_core.voting import decision
from ftcc_core.voting.familiarity import NOTHING_STRANGE, fit_familiarity
from ftcc_core.voting.rule import Rule

# A scale stays above zero, so that the smallest size wins even where held-out texts show no skill.
LEAST_SCALE = 1e-3
WEAK_RIDGE = 1e-3
# Learned weights start from one member alone, and move as far as the held-out texts can justify.
WEIGHT_RIDGE = 10.0
THRESHOLD_RIDGE = 0.03
FEWEST_FOR_TAILS = 100


def fit_rule(
    members: Sequence[Member], sizes: np.ndarray, corpus: Corpus, voting: str, weights: Sequence[float] | None
) -> tuple[Rule, float | None]:
    """The rule, and its accuracy on the held-out texts, whose `sizes` are texts × members × classes."""
    truth, multi_label = corpus.truth(corpus.held_rows), corpus.labels.multi_label
    table = np.array([_fit_scale(sizes[:, m], truth, multi_label) for m in range(len(members))])
    shares = np.ones(len(members)) if weights is None else np.array(weights, np.float64)
    scout = -1 if multi_label or voting == "majority" else _scout(members, shares)
    scores, rarity = _scores(sizes, table, scout, truth.shape[1]), [0.0, 0.0]
    if len(members) > 1 or multi_label:
        fixed = None if voting == "learned" else shares / shares.sum()
        table[:, decision.WEIGHT], rarity = _fit_weights(scores, truth, corpus, fixed, scout)
        if fixed is None and scout >= 0 and not _beats_scout(scores, truth, table[:, decision.WEIGHT], scout):
            table[:, decision.WEIGHT] = np.arange(len(members)) == scout
    judge = scout if scout >= 0 else int(table[:, decision.WEIGHT].argmax())
    lengths = text_lengths([corpus.texts[row] for row in corpus.held_rows])
    blank = members[judge].blank_sizes()
    familiar = fit_familiarity(sizes[:, judge], lengths, blank) if corpus.has_held_out else NOTHING_STRANGE
    tested = len(truth) if corpus.has_held_out else 1
    rule = Rule(
        voting=voting,
        multi_label=multi_label,
        counts=corpus.counts.tolist(),
        members=table.tolist(),
        scout=scout,
        judge=judge,
        doubt=(3 / (tested + 3)) ** 1.5,
        sharpness=1.0,
        squarings=decision.MOST_SQUARINGS,
        familiar=familiar,
        blank=blank,
        rarity=rarity,
        threshold=0.5,
        may_be_empty=bool((np.diff(corpus.labels.indptr) == 0).any()),
    )
    if not multi_label and tested >= FEWEST_FOR_TAILS:
        rule = _fit_tails(rule, np.einsum("m,mtc->tc", table[:, decision.WEIGHT], scores), truth)
    best, _, probabilities = rule.decide(sizes, lengths, rule.offsets)
    right = truth[np.arange(len(best)), best]
    if multi_label:
        rule = replace(rule, threshold=_fit_threshold(rule, best, probabilities, truth))
        right = (rule.given(best, probabilities, rule.offsets) == truth).all(axis=1)
    return rule, float(right.mean()) if corpus.has_held_out else None


def _scores(sizes: np.ndarray, table: np.ndarray, scout: int, classes: int) -> np.ndarray:
    """Log-odds as members × texts × classes."""
    scores = np.empty((len(sizes), len(table), classes))
    decision.scale_all(sizes, table, scout, scores)
    return np.ascontiguousarray(scores.transpose(1, 0, 2))


def _scout(members: Sequence[Member], shares: np.ndarray) -> int:
    """A joint member sizes all classes for the price of one, so it can spare the others most of theirs."""
    joint = [m for m, member in enumerate(members) if member.spec.plugin.joint]
    return joint[0] if 0 < len(joint) < len(members) and shares[joint[0]] >= shares.max() else -1


def _fit_scale(sizes: np.ndarray, truth: np.ndarray, multi_label: bool) -> np.ndarray:
    """The row of coefficients that makes one member's sizes log-odds, with a weight of 1."""
    count = decision.BIAS + 1 if multi_label else decision.REFERENCE
    # Scores are linear in the coefficients, so unit rows give the features.
    units = np.eye(count, decision.WEIGHT + 1)
    units[:, decision.FLOOR] = floor = np.quantile(sizes.min(axis=1), 0.02) / 2
    features = _scores(np.stack([sizes] * count, axis=1), units, -1, truth.shape[1])
    spreads = np.sqrt((features**2).mean(axis=(1, 2))) + 1e-9
    lower = np.array([LEAST_SCALE, LEAST_SCALE, 0, 0, -np.inf][:count])
    prior = np.array([1.0, 1, 0, 0, 0][:count])
    features /= spreads[:, None, None]
    fitted = fit_logistic(features, truth, not multi_label, prior, np.full(count, WEAK_RIDGE), lower)
    return np.concatenate([fitted / spreads, np.zeros(decision.FLOOR - count), [floor, 1]])


def _fit_weights(
    scores: np.ndarray, truth: np.ndarray, corpus: Corpus, shares: np.ndarray | None, scout: int
) -> tuple[np.ndarray, list[float]]:
    """The members' weights, and the shift by class frequency. With `shares`, only their common factor is fitted."""
    multi_label = corpus.labels.multi_label
    if shares is None:
        # Behind a scout, the others borrow its sure answers, so their hits do not show which is best.
        start = scout if scout >= 0 else _most_often_right(scores, truth)
        prior = (np.arange(len(scores)) == start).astype(np.float64)
        ridge, lower = np.full(len(scores), WEIGHT_RIDGE), prior * LEAST_SCALE
    else:
        scores = np.einsum("m,mtc->tc", shares, scores)[None]
        prior, ridge, lower = np.ones(1), np.ones(1), np.full(1, LEAST_SCALE)
    count = len(scores)
    if multi_label:
        frequency = np.broadcast_to(np.log(corpus.counts / corpus.counts.sum()), truth.shape)
        scores = np.concatenate([scores, [np.ones(truth.shape), frequency]])
        prior, ridge, lower = np.r_[prior, 0, 0], np.r_[ridge, 1, 1], np.r_[lower, -np.inf, -np.inf]
    fitted = fit_logistic(scores, truth, not multi_label, prior, ridge, lower)
    return fitted[:count] * (1 if shares is None else shares), fitted[count:].tolist() or [0.0, 0.0]


def _most_often_right(scores: np.ndarray, truth: np.ndarray) -> int:
    hits = np.take_along_axis(truth[None], scores.argmax(axis=2)[..., None], axis=2).sum(axis=(1, 2))
    return int(hits.argmax())


def _beats_scout(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, scout: int) -> bool:
    """Whether the slow members lower the Brier score by a standard error. Less is not worth their time."""
    joined = np.einsum("m,mtc->tc", weights, scores)
    gain = Gain.of(brier_scores(scores[scout], truth) - brier_scores(joined, truth))
    return gain.mean > gain.error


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


def _fit_threshold(rule: Rule, best: np.ndarray, probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The threshold with the best micro-F1, smoothed over its neighbours and drawn towards a half."""
    thresholds = np.linspace(0.05, 0.95, 19)
    answers = (replace(rule, threshold=value).given(best, probabilities, rule.offsets) for value in thresholds)
    f1 = np.array([2 * (given & truth).sum() / max(given.sum() + truth.sum(), 1) for given in answers])
    smoothed = np.convolve(f1, [0.25, 0.5, 0.25], "same") - THRESHOLD_RIDGE * (thresholds - 0.5) ** 2
    return round(float(thresholds[smoothed.argmax()]), 2)
