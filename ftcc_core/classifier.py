"""The library's front: fit, predict, explain, update, save and load."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.inputs import as_corpus, as_labels, as_texts, check_text
from ftcc_core.errors import DataError, OptionError
from ftcc_core.members.sharded.member import ShardedMember
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model import container, model_file
from ftcc_core.model.answers import (
    Decision,
    Decisions,
    Policy,
    Threshold,
    band_edges,
    class_weights,
    confidence_floors,
    joined,
    only_of,
)
from ftcc_core.model.ensemble import Ensemble, Trained, as_seen_by, train_member
from ftcc_core.model.estimator import Estimator, NotFitted
from ftcc_core.model.reasons import Explanation, member_reasons
from ftcc_core.model.training import parse_members, settled_voting, within_budget
from ftcc_core.model.updating import ASK, Change
from ftcc_core.plugin.options import byte_count
from ftcc_core.plugin.registry import DEFAULT_MEMBER
from ftcc_core.support.atomic import atomic_write


class Classifier(Estimator):
    """Classifies texts by which class compresses them best. Threads may share a fitted one.

    `members` are compressors, each written `name` or `name:option=value,...`. `voting` is `average`, `majority` or
    `learned` (the default, unless `weights` are given). `max_size` bounds the saved file. `n_jobs=-1` uses all cores.
    `class_weight`, `min_confidence` and `fallback` shape the answers, and may be changed after fitting.
    """

    ensemble_: Ensemble
    bands: Sequence[float] | None = None
    """Rising confidences that cut answers into bands, numbered from 0."""

    def __init__(
        self,
        members: str | Sequence[str] = DEFAULT_MEMBER,
        voting: str | None = None,
        weights: Sequence[float] | None = None,
        n_jobs: int | None = 1,
        max_size: int | str | None = None,
        class_weight: Mapping[Any, float] | None = None,
        min_confidence: Threshold = None,
        fallback: Any = None,
    ) -> None:
        self.members, self.voting, self.weights, self.n_jobs, self.max_size = members, voting, weights, n_jobs, max_size
        self.class_weight, self.min_confidence, self.fallback = class_weight, min_confidence, fallback

    def fit(self, texts: Iterable[str], labels: Iterable[Any]) -> Self:
        """Trains and calibrates. A list or set as a label means that a text may have several."""
        specs = parse_members(self.members)
        self.ensemble_ = self._trained(specs, as_corpus(texts, labels))
        self.bands = None
        return self

    def _trained(self, specs: list[MemberSpec], corpus: Corpus, change: Change | None = None) -> Ensemble:
        voting, jobs = settled_voting(self.voting, self.weights, len(specs)), self._jobs
        if change is None:  # A mistake in these should not wait for the training.
            class_weights(corpus.names, self.class_weight)
            confidence_floors(corpus.names, self.min_confidence)

        def member(m: int, max_bytes: int | None) -> Trained:
            old = change.old.members[m] if change else None
            if change and isinstance(old, ShardedMember) and max_bytes is None:
                return Trained(*old.retrained(change.kept(corpus.names), as_seen_by(old.spec, corpus), jobs))
            return train_member(specs[m], corpus, max_bytes, jobs)

        def train(max_bytes: int | None) -> Ensemble:
            return Ensemble.fit([member(m, max_bytes) for m in range(len(specs))], corpus, voting, self.weights)

        if self.max_size is None:
            return train(None)
        return within_budget(train, lambda model: len(self._packed(model)), byte_count(self.max_size))

    def update(
        self,
        texts: Iterable[str] = (),
        labels: Iterable[Any] = (),
        *,
        replace: bool = False,
        remove: Iterable[Any] = (),
        data: tuple[Iterable[str], Iterable[Any]] | None = None,
    ) -> Self:
        """Adds examples or classes; with `replace`, in place of those classes' earlier texts. Removes `remove`.

        `data` are the texts and labels that the model was trained on. Where they are needed, an error says why.
        """
        change = Change.of(self._fitted, texts, labels, replace, remove)
        if data is not None:
            updated = self._trained([member.spec for member in change.old.members], change.merged(data), change)
        else:
            updated = change.without_data(self._jobs)
            if self.max_size is not None and len(self._packed(updated)) > byte_count(self.max_size):
                raise DataError(f"All classes must shrink for the model to stay within {self.max_size}. {ASK}")
        self.class_weight = only_of(updated.names, self.class_weight)
        if isinstance(self.min_confidence, Mapping) and self.min_confidence:
            # Nothing is known of a new class's precision, so it gets the strictest threshold.
            new = dict.fromkeys(set(updated.names) - set(change.old.names), max(self.min_confidence.values()))
            self.min_confidence = only_of(updated.names, {**self.min_confidence, **new})
        self.ensemble_ = updated
        return self

    @property
    def _fitted(self) -> Ensemble:
        try:
            return self.ensemble_
        except AttributeError:
            raise NotFitted("This model is not fitted. Call fit, or Classifier.load.") from None

    @property
    def _jobs(self) -> int:
        if self.n_jobs is None or self.n_jobs == 1:
            return 1
        if not isinstance(self.n_jobs, int | np.integer) or self.n_jobs == 0:
            raise OptionError(f"n_jobs is {self.n_jobs!r}. Give a number of threads, or -1 for all cores.")
        return int(self.n_jobs if self.n_jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + self.n_jobs))

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba` and `sizes`."""
        ensemble = self._fitted
        first, names = ensemble.names[0], ensemble.names
        if isinstance(first, int | float | np.number | np.bool_) and len(set(map(type, names))) == 1:
            numbers = np.array(names)
            if numbers.dtype.kind != "f" or isinstance(first, float | np.floating):  # Huge integers become floats.
                return numbers
        return ensemble.name_array.copy()

    @property
    def multi_label_(self) -> bool:
        return self._fitted.rule.multi_label

    def _policy(self, top: int, min_confidence: Threshold) -> Policy:
        ensemble = self._fitted
        weights = class_weights(ensemble.names, self.class_weight)
        offsets = ensemble.rule.offsets if weights is None else ensemble.rule.boosted(weights)
        floors = confidence_floors(ensemble.names, self.min_confidence if min_confidence is None else min_confidence)
        return Policy(ensemble, offsets, floors, self.fallback, top, band_edges(self.bands))

    def predict(self, texts: Iterable[str], min_confidence: Threshold = None) -> list[Any]:
        """Each text's label, or list of labels. Below `min_confidence` it is the fallback, or None."""
        policy = self._policy(0, min_confidence)
        ensemble = policy.ensemble
        if policy.floors is not None or self.class_weight or ensemble.rule.multi_label:
            return self.decide(texts, 0, min_confidence).labels
        return ensemble.name_array[ensemble.choose(as_texts(texts), self._jobs)].tolist()

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Calibrated probabilities, texts × classes, given that each text has a known class."""
        return self._fitted.probabilities(as_texts(texts), self._jobs)

    def decide(self, texts: Iterable[str], top: int = 0, min_confidence: Threshold = None) -> Decisions:
        """`classify` for a batch, as columns."""
        policy = self._policy(top, min_confidence)
        return joined(policy.ensemble.decide(policy, as_texts(texts), policy.offsets, self._jobs))

    def classify(self, text: str, top: int = 0, min_confidence: Threshold = None) -> Decision:
        """One text's label and confidence, with the `top` most probable classes if asked."""
        check_text(text)
        ensemble = self._fitted
        floor = self.min_confidence if min_confidence is None else min_confidence
        # The usual call goes straight to the kernel: a batch's arrays would cost several times the work itself.
        usual = top == 0 and self.class_weight is self.bands is None and not ensemble.rule.multi_label
        if usual and (floor is None or (isinstance(floor, float) and 0 <= floor <= 1)):
            best, confidence = ensemble.decide_one(text, self._jobs)
            return Decision(self.fallback if floor and confidence < floor else ensemble.names[best], confidence)
        (label,), (confidence,), tops, bands = self.decide([text], top, min_confidence)
        return Decision(label, float(confidence), tops[0] if tops else None, None if bands is None else int(bands[0]))

    def score(self, texts: Iterable[str], labels: Iterable[Any]) -> float:
        """Accuracy. With several labels a text, all must be right."""
        answers = self.predict(texts)
        truth, _ = as_labels(labels, len(answers))
        if not truth:
            raise DataError("There are no texts to score.")

        def as_set(entry: Any) -> set[Any]:
            return set(entry) if isinstance(entry, list) else {entry}

        return float(np.mean([as_set(answer) == as_set(true) for answer, true in zip(answers, truth, strict=True)]))

    def sizes(self, texts: Iterable[str]) -> list[np.ndarray]:
        """For each member, the size in bits of each text in each class, with no work skipped."""
        ensemble, listed = self._fitted, as_texts(texts)
        return [
            member.exact_sizes(member.spec.representation.apply(listed), None, self._jobs)[:, : len(ensemble.names)]
            for member in ensemble.members
        ]

    def explain(self, text: str, label: Any = None) -> Explanation:
        """The spans that count for and against `label`, by default the chosen one, and each member's vote."""
        check_text(text)
        policy = self._policy(0, 0)
        ensemble = policy.ensemble
        (best,), (confidence,), (chances,) = ensemble.decide(lambda *answers: answers, [text], policy.offsets, 1)[0]
        if label is not None and label not in ensemble.names:
            raise OptionError(f"The model has no class {label!r}. `ftcc info` lists its classes.")
        index = int(best) if label is None else ensemble.names.index(label)
        others = np.where(np.arange(len(chances)) == index, -1, chances)
        rival = len(chances) if ensemble.rule.multi_label else int(others.argmax())
        reasons = member_reasons(ensemble, text, index, rival)
        confidence *= chances[index] / chances[best] if index != best else 1
        return Explanation(ensemble.names[index], [*ensemble.names, None][rival], float(confidence), reasons)

    def info(self) -> dict[str, Any]:
        """What the model is made of, as plain data."""
        ensemble = self._fitted
        return {
            "format_version": container.FORMAT_VERSION,
            "classes": [
                {"label": model_file.plain(name), "texts": count}
                for name, count in zip(ensemble.names, ensemble.rule.counts, strict=True)
            ],
            "multi_label": ensemble.rule.multi_label,
            "label_threshold": ensemble.rule.threshold if ensemble.rule.multi_label else None,
            "members": [
                {**member.summary(), "weight": weight}
                for member, weight in zip(ensemble.members, ensemble.rule.weights, strict=True)
            ],
            "voting": ensemble.rule.voting,
            "held_out": ensemble.held_out,
            **{
                name: model_file.plain(getattr(self, name))
                for name in model_file.SETTINGS
                if name not in ("voting", "weights")
            },
        }

    def _packed(self, ensemble: Ensemble) -> bytes:
        header, blobs = model_file.ensemble_state(ensemble)
        header["labels"] = [model_file.label_state(name) for name in ensemble.names]
        header["settings"] = model_file.settings_state(self)
        return container.pack(header, blobs)

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        self._policy(0, None)  # Settings that could not be loaded are not saved.
        content = self._packed(self._fitted)
        if self.max_size is not None and len(content) > byte_count(self.max_size):
            raise OptionError(
                f"With these settings the model takes {len(content):,} bytes, over its budget of {self.max_size}. "
                "Train it again with a larger one."
            )
        return content

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model. The path holds the earlier file or the whole new one, whatever happens."""
        content = self.to_bytes()
        with atomic_write(Path(path)) as file:
            file.write(content)

    @classmethod
    def load(cls, source: str | os.PathLike[str] | bytes, n_jobs: int | None = 1) -> Self:
        """Opens a model from its path, or from what `to_bytes` gave."""
        name = "the model" if isinstance(source, bytes) else os.fspath(source)
        with (
            io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file,
            model_file.reading(name),
        ):
            header, blobs = container.unpack(file)
            ensemble = model_file.ensemble_from(header, blobs, list(map(model_file.label_from, header["labels"])))
            model = cls([member.spec.text for member in ensemble.members], n_jobs=n_jobs)
            vars(model).update(model_file.settings_from(header["settings"]), ensemble_=ensemble)
            model._policy(0, None)
            return model

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if ensemble := state.get("ensemble_"):
            state["ensemble_"] = (*model_file.ensemble_state(ensemble), ensemble.names)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "ensemble_" in state:
            self.ensemble_ = model_file.ensemble_from(*state["ensemble_"])
