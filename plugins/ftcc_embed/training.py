"""Fits the head: a ridge logistic regression on the texts' vectors, with class names as further examples."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ftcc_core import LabelMatrix
from ftcc_embed import constants
from ftcc_embed.head import Head, directions, log_sum_exp, on_grid

# With the vectors' 12 bits, these leave room in a float64 for sums over 16 million texts.
WEIGHT_BITS = RESIDUAL_BITS = 16
BLOCK_CELLS, REMEMBERED_STEPS, CLOSE_ENOUGH = 1 << 18, 6, 1e-4


def train_head(
    vectors: np.ndarray,
    labels: LabelMatrix,
    rows: np.ndarray,
    weights: np.ndarray | None,
    names: list[str],
    name_vectors: np.ndarray,
    max_bytes: int | None,
) -> Head:
    """`names` are the classes in words, and empty where a name has none."""
    classes = labels.classes - labels.multi_label
    truth = np.zeros((len(vectors), classes), bool)
    truth[np.repeat(np.arange(len(vectors)), np.diff(labels.indptr)), labels.indices] = True
    dimensions = None if max_bytes is None else Head.dimensions_within(max_bytes, classes)
    centre = vectors[rows, :dimensions].mean(axis=0, dtype=np.float64).astype(np.float16)
    features, truth = directions(vectors[rows], centre), truth[rows]
    weights = np.ones(len(rows)) if weights is None else weights[rows]

    # A name that several classes share, as LABEL_0 and LABEL_1 do, tells nothing.
    _, spelling, uses = np.unique(names, return_inverse=True, return_counts=True)
    named = np.flatnonzero((uses[spelling] == 1) & (np.array(names) != ""))
    if len(named) > 1:
        # Names are unlike texts, so they are centred among themselves.
        examples = directions(name_vectors[named], name_vectors[named, :dimensions].mean(axis=0))
        trust = _trust_in_names(examples, np.array([features[truth[:, c]].sum(axis=0) for c in named]))
        features, truth = np.r_[features, examples], np.r_[truth, named[:, None] == np.arange(classes)]
        weights = np.r_[weights, np.full(len(named), constants.NAME_WEIGHT * trust)]

    fitted = _fit(np.pad(features, ((0, 0), (0, 1)), constant_values=1), truth, weights, labels.multi_label)
    unit = float(np.abs(fitted[:-1]).max()) / 127 or 1.0
    return Head(centre, np.rint(fitted[:-1] / unit).astype(np.int8), fitted[-1], unit, labels.multi_label)


def _trust_in_names(names: np.ndarray, class_sums: np.ndarray) -> float:
    """From 0 to 1, by how well the names point to their classes' texts. Doubt of a standard error favours them."""
    agreement = (names * directions(class_sums, np.zeros(names.shape[1]))).sum(axis=1).mean()
    error = 1 / np.sqrt(names.shape[1] * (len(names) - 1))
    return float(np.clip((agreement + error) / constants.FULL_AGREEMENT, 0, 1))


def _fit(features: np.ndarray, truth: np.ndarray, weights: np.ndarray, multi_label: bool) -> np.ndarray:
    """Coefficients as features × classes: one softmax, or a sigmoid for each class."""
    ridge = 1 / (constants.COST * truth.shape[1])
    step = max(BLOCK_CELLS // truth.shape[1], 256)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = ridge * (coefficients**2).sum() / 2, ridge * coefficients
        rounded = on_grid(coefficients, WEIGHT_BITS)
        for start in range(0, len(features), step):
            block, own, weight = (part[start : start + step] for part in (features, truth, weights[:, None]))
            scores = block @ rounded
            totals = np.logaddexp(scores, 0) if multi_label else log_sum_exp(scores)
            loss += (weight * totals).sum() - (weight * own * scores).sum()
            gradient += block.T @ on_grid(weight * (np.exp(scores - totals) - own), RESIDUAL_BITS)
        return loss, gradient

    start = np.zeros((features.shape[1], truth.shape[1]))
    # The bias meets every text, and a dimension of a unit vector only a little of each.
    curvature = ridge + np.einsum("t,tf,tf->f", weights, features, features)[:, None] / truth.shape[1]
    return _minimize(loss_and_gradient, start, 1 / curvature)


def _minimize(
    evaluate: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """L-BFGS with a diagonal preconditioner and a backtracking line search."""
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=REMEMBERED_STEPS)
    loss, gradient = evaluate(point)
    for _ in range(constants.MOST_STEPS):
        direction, shares = gradient, []
        for move, change, product in reversed(history):
            shares.append((move * direction).sum() / product)
            direction = direction - shares[-1] * change
        direction = direction * scales * (history[-1][2] / (history[-1][1] ** 2 * scales).sum() if history else 1)
        for (move, change, product), share in zip(history, reversed(shares), strict=True):
            direction = direction + move * (share - (change * direction).sum() / product)
        for length in 0.3 ** np.arange(10):
            move = -length * direction
            new_loss, new_gradient = evaluate(point + move)
            if new_loss < loss:
                break
        else:
            break
        if (product := (move * (new_gradient - gradient)).sum()) > 0:
            history.append((move, new_gradient - gradient, product))
        is_settled = loss - new_loss < CLOSE_ENOUGH * loss
        point, loss, gradient = point + move, new_loss, new_gradient
        if is_settled:
            break
    return point
