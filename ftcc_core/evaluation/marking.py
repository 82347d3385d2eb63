"""A model's answers to labelled texts, each marked right or wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ftcc_core.classifier import Classifier
from ftcc_core.data.inputs import as_labels, as_texts
from ftcc_core.errors import DataError
from ftcc_core.evaluation.metrics import credit
from ftcc_core.model.answers import confidence_floors
from ftcc_core.tables.labels import match_labels


@dataclass(frozen=True)
class Marked:
    """Each field has an item for each text. The model answers all of them, whatever thresholds it keeps."""

    texts: Sequence[str]
    labels: list[Any]
    predicted: list[Any]
    credit: np.ndarray
    """The share of the predicted labels that are true. Confidence says nothing of labels that were missed."""
    confidence: np.ndarray
    likeliest: list[Any]
    probability: np.ndarray
    """The largest value in the text's row of `predict_proba`, whose class is `likeliest`."""
    chosen: np.ndarray
    """The number of the class whose threshold applies to the answer."""

    @classmethod
    def of(cls, model: Classifier, texts: Iterable[str], labels: Iterable[Any]) -> Self:
        texts = as_texts(texts)
        truth, _ = as_labels(labels, len(texts))
        if not texts:
            raise DataError("There are no texts to evaluate on.")
        truth = match_labels(truth, model.classes_.tolist())
        answers = model.decide(texts, top=1, min_confidence=0)
        predicted, confidence, tops = answers.labels, answers.confidence, answers.top
        likeliest, probability = zip(*(top[0] for top in tops or ()), strict=True)
        number = {name: index for index, name in enumerate(model.classes_.tolist())}
        chosen = np.array([number[label] for label in (likeliest if model.multi_label_ else predicted)])
        credits = credit(truth, predicted)
        return cls(texts, truth, predicted, credits, confidence, list(likeliest), np.array(probability), chosen)

    def kept(self, model: Classifier) -> dict[str, float] | None:
        """Coverage and accuracy under the thresholds that the model keeps, if any."""
        floors = confidence_floors(model.classes_.tolist(), model.min_confidence)
        if floors is None:
            return None
        answered = self.confidence >= floors[self.chosen]
        accuracy = self.credit[answered].sum() / max(answered.sum(), 1)
        return {"coverage": float(answered.mean()), "accuracy": float(accuracy)}
