"""How far a file is a fair sample: which of its rows are independent, and whether the model was trained on it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.data.groups import Grouping, first_rows, group_texts, number_groups
from ftcc_core.errors import DataError
from ftcc_core.evaluation import constants
from ftcc_core.evaluation.metrics import wilson_interval


def is_stock(grouping: Grouping) -> np.ndarray:
    """Which rows are of a message that recurs throughout, such as a fixed log line."""
    least = max(constants.STOCK_ROWS, constants.STOCK_SHARE * len(grouping.groups))
    return (np.bincount(grouping.templates) >= least)[grouping.templates]


def without_stock_messages(grouping: Grouping) -> np.ndarray:
    """The groups, with each row of a stock message in a group of its own."""
    rows = np.arange(len(grouping.groups))
    return first_rows(np.where(is_stock(grouping), rows + len(rows), grouping.groups))


def sampling_units(model: Classifier, texts: Sequence[str], given: Iterable[Any] | None = None) -> np.ndarray:
    """For each text, the first row that it is not independent of.

    A much repeated text is drawn anew each time if the model's training data repeat themselves too. If they do
    not, it was more likely pasted or exported twice.
    """
    numbers = None if given is None else number_groups(list(given))
    if numbers is not None and len(numbers) != len(texts):
        raise DataError(f"There are {len(texts)} texts and {len(numbers)} groups. Give one for each text.")
    grouping = group_texts(texts, numbers)
    return without_stock_messages(grouping) if given is None and _repeat_share(model) else grouping.groups


def _repeat_share(model: Classifier) -> float:
    repeats = (model.info()["held_out"] or {}).get("repeats")
    return float(repeats["share"]) if repeats else 0.0


def _usually_seen(model: Classifier, texts: Sequence[str]) -> float:
    """The share of the distinct texts that a fair sample would have in common with the training data.

    The model knows the share of rows that repeat. The other rows are nearly all distinct.
    """
    if not (repeats := _repeat_share(model)):
        return 0.0
    rows = min(len(texts), sum(each["texts"] for each in model.info()["classes"]))
    distinct = len(np.unique(group_texts(texts).templates))
    return float(np.clip(1 - (1 - repeats) * rows / distinct, 0, repeats))


def recognised(model: Classifier, texts: Sequence[str]) -> str | None:
    """Says so if the model was trained on more of the texts than repeats in its data can explain."""
    if not (seen := model.share_seen(texts)):
        return None
    usual = _usually_seen(model, texts)
    repeats = f", where repeats would explain {usual:.0%}" if usual else ""
    found = f"The model was trained on at least {seen:.0%} of these texts{repeats}."
    return found if seen > usual + constants.MOST_SEEN * (1 - usual) else None


def training_overlap(model: Classifier, texts: Sequence[str], accuracy: float) -> str | None:
    """As `recognised`. A format 1 model has no sketch of its texts, but it makes far fewer mistakes on them."""
    if model.ensemble_.sketch:
        return recognised(model, texts)
    held_out = model.info()["held_out"]
    if not (held_out and held_out["texts"]):
        return None
    errors = 1 - wilson_interval(accuracy, len(texts))[0]
    usual_errors = 1 - wilson_interval(held_out["accuracy"], held_out["texts"])[1]
    found = f"The model scores {accuracy:.3f} here, and {held_out['accuracy']:.3f} on held-out texts"
    return f"{found}: it seems to have been trained on these." if errors < usual_errors / 2 else None
