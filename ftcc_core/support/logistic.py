"""Fits the few coefficients of a logistic model, by Newton's method with lower bounds.

It calls no BLAS routine on long vectors, whose sums would depend on the number of threads.
"""

import numpy as np

MOST_STEPS = 40
CLOSE_ENOUGH = 1e-5


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-scores, 700)))


def fit_logistic(
    features: np.ndarray,
    truth: np.ndarray,
    exclusive: bool,
    prior: np.ndarray,
    ridge: np.ndarray,
    lower: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Coefficients for `features` (feature × text × class), drawn towards `prior` with the strengths in `ridge`.

    With `exclusive`, a text's classes share one softmax; otherwise each has its own sigmoid. `weights` are the texts'.
    `offsets` are a fixed part of the scores.
    """
    texts, classes = truth.shape
    # Softened targets keep the coefficients finite where the held-out texts are all right.
    targets = truth + (1 / classes - truth) / (texts + 2)
    observed = np.einsum("ftc,tc->f", features, targets * weights[:, None])

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.einsum("f,ftc->tc", coefficients, features) + offsets
        top = scores.max(axis=1, keepdims=True) if exclusive else np.maximum(scores, 0)
        odds = np.exp(scores - top)
        total = odds.sum(axis=1, keepdims=True) if exclusive else odds + np.exp(-top)
        penalty = (ridge * (coefficients - prior) ** 2 / 2 - observed * coefficients).sum()
        return ((top + np.log(total)).sum(axis=1) * weights).sum() + penalty, odds / total

    def newton_step(coefficients: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = features * chances
        means = weighted.sum(axis=2, keepdims=True) if exclusive else weighted
        gradient = np.einsum("ftc,t->f", means, weights) - observed + ridge * (coefficients - prior)
        curvature = np.einsum("ftc,gtc->fgt", weighted, features) - np.einsum("ftc,gtc->fgt", means, means)
        curvature = np.einsum("fgt,t->fg", curvature, weights)
        free = (coefficients > lower) | (gradient < 0)
        step = np.zeros_like(coefficients)
        step[free] = np.linalg.solve((curvature + np.diag(ridge))[np.ix_(free, free)], gradient[free])
        return step, gradient

    coefficients = np.maximum(prior, lower)
    loss, chances = evaluate(coefficients)
    for _ in range(MOST_STEPS):
        step, gradient = newton_step(coefficients, chances)
        if (step * gradient).sum() < CLOSE_ENOUGH * texts:
            break
        # Halving alone would creep towards a bound and jam there, so the lengths that just reach one are tried too.
        reaches = (coefficients - lower)[step > 0] / step[step > 0] * (1 + 1e-9)
        for length in sorted([*0.5 ** np.arange(20), *reaches[(reaches > 0) & (reaches < 1)]], reverse=True):
            candidate = np.maximum(coefficients - length * step, lower)
            new_loss, new_chances = evaluate(candidate)
            if new_loss < loss:
                coefficients, loss, chances = candidate, new_loss, new_chances
                break
        else:
            break
    return coefficients
