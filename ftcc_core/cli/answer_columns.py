"""The columns that `ftcc predict` adds to each row."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ftcc_core.support.progress import unwatched, watched_by
from ftcc_core.tables.layout import Columns
from ftcc_core.tables.values import spelled
from ftcc_core.tables.write import OutputFormat

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier

DECIMALS = 6


@dataclass
class Answerer:
    model: "Classifier"
    top: int
    min_confidence: float | None
    format: OutputFormat
    label_separator: str | None

    def columns(self, texts: Any) -> Columns:
        # A bar for each batch would only flicker.
        with watched_by(unwatched):
            found = self.model.decide(texts, self.top, self.min_confidence)
        return self._shaped(found.labels, found.confidence.astype(float).round(DECIMALS), found.top, found.bands)

    def examples(self) -> Columns:
        """The same columns, holding every kind of value that they can hold."""
        classes = self.model.classes_.tolist()
        answers = classes if self.model.fallback is None else [*classes, self.model.fallback]
        top = [[(label, 1.0)] * min(self.top, len(classes)) for label in classes] if self.top else None
        bands = None if self.model.bands is None else [0]
        return self._shaped([answers] if self.model.multi_label_ else answers, [1.0], top, bands)

    def _shaped(self, labels: list[Any], confidences: Any, top: Any, bands: Any) -> Columns:
        separator = self.label_separator or (", " if self.format == OutputFormat.TABLE else None)
        if self.model.multi_label_ and separator and not self.format.is_json:
            labels = [None if group is None else separator.join(map(spelled, group)) for group in labels]
        columns = {"predicted": labels, "confidence": confidences}
        if bands is not None:
            columns["band"] = bands
        if top and self.format.is_json:
            columns["top"] = [[{"label": label, "probability": round(p, DECIMALS)} for label, p in row] for row in top]
        elif top:
            for place, pairs in enumerate(zip(*top, strict=True), 1):
                columns[f"top{place}"] = [label for label, _ in pairs]
                columns[f"top{place}_probability"] = [round(p, DECIMALS) for _, p in pairs]
        return columns
