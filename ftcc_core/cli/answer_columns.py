"""The columns that `ftcc predict` adds to each row."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ftcc_core.support.progress import unwatched, watched_by
from ftcc_core.tables.layout import Columns, as_list
from ftcc_core.tables.values import spelled
from ftcc_core.tables.write import OutputFormat

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier

DECIMALS = 6


@dataclass
class Answerer:
    model: Classifier
    top: int
    min_confidence: float | None
    format: OutputFormat
    label_separator: str | None

    def columns(self, texts: Any) -> Columns:
        # A bar for each batch would only flicker.
        with watched_by(unwatched):
            found = self.model.decide(texts, self.top, self.min_confidence)
        top = []
        if found.top:
            top = list(zip(found.top.labels.T.tolist(), _rounded(found.top.probabilities.T), strict=True))
        return self._shaped(found.labels, _rounded(found.confidence), top, found.bands)

    def examples(self) -> Columns:
        """The same columns, holding every kind of value that they can hold."""
        classes = self.model.classes_.tolist()
        answers = classes if self.model.fallback is None else [*classes, self.model.fallback]
        top = [(classes, [1.0])] * min(self.top, len(classes))
        bands = None if self.model.bands is None else [0]
        return self._shaped([answers] if self.model.multi_label_ else answers, [1.0], top, bands)

    def _shaped(self, labels: list[Any], confidences: Any, top: list[Any], bands: Any) -> Columns:
        """`top` has, for each place, a column of labels and one of probabilities."""
        separator = self.label_separator or (", " if self.format == OutputFormat.TABLE else None)
        if self.model.multi_label_ and separator and not self.format.is_json:
            labels = [None if group is None else separator.join(map(spelled, group)) for group in labels]
        columns = {"predicted": labels, "confidence": confidences}
        if bands is not None:
            columns["band"] = bands
        if top and self.format.is_json:
            places = [
                [{"label": label, "probability": p} for label, p in zip(names, as_list(chances), strict=False)]
                for names, chances in top
            ]
            columns["top"] = list(map(list, zip(*places, strict=True)))
        elif top and self.format == OutputFormat.TABLE:
            columns["top"] = list(zip(*(names for names, _ in top), strict=True))
            columns["probability"] = list(zip(*(as_list(chances) for _, chances in top), strict=True))
        else:
            for place, (names, chances) in enumerate(top, 1):
                columns[f"top{place}"], columns[f"top{place}_probability"] = names, chances
        return columns


def _rounded(probabilities: Any) -> Any:
    return probabilities.astype(float).round(DECIMALS)
