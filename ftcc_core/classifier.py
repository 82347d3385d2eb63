"""The library's front: fit, predict, explain, update, save and load."""

import io
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from ftcc_core.data.inputs import as_corpus, as_labels, as_texts, as_weights, check_text, indicator_width
from ftcc_core.errors import DataError, FtccWarning, OptionError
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
)
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.model.estimator import Estimator, not_fitted
from ftcc_core.model.migrations import migrated
from ftcc_core.model.reasons import Explanation, explained
from ftcc_core.model.recipe import OTHER_WEIGHTS, Recipe
from ftcc_core.model.training import MemberCache, parse_members
from ftcc_core.model.updating import Change
from ftcc_core.plugin.options import byte_count
from ftcc_core.plugin.registry import DEFAULT_MEMBER
from ftcc_core.support.atomic import atomic_write
from ftcc_core.support.threads import core_count


class Classifier(Estimator):
    """Classifies texts by which class compresses them best. Threads may share a fitted one, also while it is updated.

    `members` are compressors, each written `name` or `name:option=value,...`. `voting` is `average`, `majority` or
    `learned` (the default, unless `weights` are given). `max_size` bounds the saved file. `n_jobs=-1` uses all cores.
    `class_weight`, `min_confidence` and `fallback` shape the answers, and may be changed after fitting. With
    `precision`, `fit` sets `min_confidence` so that this share of the answers to new texts is right.
    """

    ensemble_: Ensemble
    bands: Sequence[float] | None = None
    """Rising confidences that cut answers into bands, numbered from 0."""
    columns: dict[str, Any] | None = None
    """The columns of the training file, which the commands read by default."""

    def __init__(
        self,
        members: str | Sequence[str] = DEFAULT_MEMBER,
        voting: str | None = None,
        weights: Sequence[float] | None = None,
        n_jobs: int | None = 1,
        max_size: int | str | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        min_confidence: Threshold = None,
        fallback: Any = None,
        precision: float | None = None,
        teacher: str | Sequence[str] | None = None,
    ) -> None:
        self.members, self.voting, self.weights, self.n_jobs, self.max_size = members, voting, weights, n_jobs, max_size
        self.class_weight, self.min_confidence, self.fallback = class_weight, min_confidence, fallback
        self.precision, self.teacher = precision, teacher

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "class_weight" and "ensemble_" in vars(self) and self.precision and value != self.class_weight:
            warnings.warn(OTHER_WEIGHTS, FtccWarning, stacklevel=2)
        super().__setattr__(name, value)

    def fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        groups: Iterable[Any] | None = None,
        sample_weight: Iterable[float] | None = None,
        unlabelled: Iterable[str] | None = None,
        times: Iterable[Any] | None = None,
    ) -> Self:
        """Trains and calibrates. A list or set as a label means that a text may have several.

        Texts with one value in `groups` are held out together, as near copies are. With `times`, the newest are.
        `unlabelled` texts are labelled by the `teacher`, or else by the model itself, and learned too.
        """
        specs, teachers = parse_members(self.members), [] if self.teacher is None else parse_members(self.teacher)
        cache = MemberCache(as_corpus(texts, labels, groups, sample_weight, times))
        if teachers or unlabelled is not None:
            from ftcc_core.model.teaching.student import Students

            more = as_texts(() if unlabelled is None else unlabelled)
            cache = Students(cache.corpus, specs, teachers, more, self._jobs)
        return self._become(self._recipe.fitted(specs, cache, indicator_width(labels)))

    @property
    def _recipe(self) -> Recipe:
        answering = self.class_weight, self.min_confidence, self.precision
        return Recipe(self.voting, self.weights, self.max_size, *answering, self._jobs, self._packed)

    def _become(self, state: dict[str, Any]) -> Self:
        """Changes several attributes in one step. A thread that reads `vars(self)` once sees all or none."""
        self.__dict__ = vars(self) | state
        return self

    def update(
        self,
        texts: Iterable[str] = (),
        labels: Iterable[Any] = (),
        *,
        replace: bool = False,
        remove: Iterable[Any] = (),
        data: tuple[Iterable[str], Iterable[Any]] | None = None,
        groups: Iterable[Any] | None = None,
        sample_weight: Iterable[float] | None = None,
        times: Iterable[Any] | None = None,
    ) -> Self:
        """Adds examples or classes; with `replace`, in place of those classes' earlier texts. Removes `remove`.

        `data` are the texts and labels that the model was trained on. Where they are needed, an error says why.
        The last three are as in `fit`, for the texts in `data` and then the new ones.
        """
        change = Change.of(self._fitted, texts, labels, replace, remove)
        columns = {"groups": groups, "sample_weight": sample_weight, "times": times}
        return self._become(self._recipe.updated(change, data, columns))

    @property
    def _fitted(self) -> Ensemble:
        try:
            return self.ensemble_
        except AttributeError:
            raise not_fitted() from None

    @property
    def _jobs(self) -> int:
        return core_count(self.n_jobs)

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba` and `sizes`."""
        ensemble = self._fitted
        return np.arange(ensemble.indicator_width) if ensemble.indicator_width else ensemble.typed_names.copy()

    @property
    def multi_label_(self) -> bool:
        return self._fitted.rule.multi_label

    def _policy(self, top: int, min_confidence: Threshold) -> Policy:
        state = vars(self)
        ensemble = state.get("ensemble_") or self._fitted
        weights = class_weights(ensemble.names, state["class_weight"], ensemble.rule.balancing_weights)
        floors = confidence_floors(
            ensemble.names, state["min_confidence"] if min_confidence is None else min_confidence
        )
        offsets = ensemble.rule.boosted(weights)
        return Policy(ensemble, offsets, floors, state["fallback"], top, band_edges(state.get("bands")))

    def predict(self, texts: Iterable[str], min_confidence: Threshold = None) -> np.ndarray:
        """Each text's label, or list of labels. Below `min_confidence` it is the fallback, or None."""
        policy = self._policy(0, min_confidence)
        ensemble = policy.ensemble
        if policy.floors is None and policy.offsets is ensemble.rule.offsets and not ensemble.rule.multi_label:
            return ensemble.typed_names[ensemble.choose(as_texts(texts), self._jobs)]
        return policy.as_array(self._decide(policy, texts).labels)

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Calibrated probabilities, texts × classes, given that each text has a known class."""
        ensemble = self._fitted
        return ensemble.in_columns(ensemble.probabilities(as_texts(texts), self._jobs))

    def decide(self, texts: Iterable[str], top: int = 0, min_confidence: Threshold = None) -> Decisions:
        """`classify` for a batch, as columns."""
        return self._decide(self._policy(top, min_confidence), texts)

    def _decide(self, policy: Policy, texts: Iterable[str]) -> Decisions:
        return joined(policy.ensemble.decide(policy, as_texts(texts), policy.offsets, self._jobs))

    def classify(self, text: str, top: int = 0, min_confidence: Threshold = None) -> Decision:
        """One text's label and confidence, with the `top` most probable classes if asked."""
        check_text(text)
        state = self.__dict__
        ensemble = state.get("ensemble_") or self._fitted
        floor = state["min_confidence"] if min_confidence is None else min_confidence
        # The usual call goes straight to the kernel: a batch's arrays would cost several times the work itself.
        usual = top == 0 and state["class_weight"] is None and self.bands is None and not ensemble.rule.multi_label
        if usual and (floor is None or (isinstance(floor, float) and 0 <= floor <= 1)):
            best, confidence = ensemble.decide_one(text, self._jobs)
            return Decision(self.fallback if floor and confidence < floor else ensemble.names[best], confidence)
        found = self.decide([text], top, min_confidence)
        band = None if found.bands is None else int(found.bands[0])
        return Decision(found.labels[0], float(found.confidence[0]), found.top[0] if found.top else None, band)

    def novelty(self, texts: Iterable[str]) -> np.ndarray:
        """How unlike the training texts each text is. Higher is stranger."""
        return self._fitted.signs(as_texts(texts), self._jobs).novelty

    def share_seen(self, texts: Iterable[str]) -> float | None:
        """A low estimate of the share of the distinct texts that were trained on. A format 1 model gives None."""
        sketch, listed = self._fitted.sketch, as_texts(texts)
        return sketch.share_seen(listed) if sketch and len(listed) else None

    def score(self, texts: Iterable[str], labels: Iterable[Any], sample_weight: Iterable[float] | None = None) -> float:
        """Accuracy. With several labels a text, all must be right."""
        answers = self.decide(texts).labels
        truth, _ = as_labels(labels, len(answers))
        if not truth:
            raise DataError("There are no texts to score.")

        def as_set(entry: Any) -> set[Any]:
            return set(entry) if isinstance(entry, list) else {entry}

        right = [as_set(answer) == as_set(true) for answer, true in zip(answers, truth, strict=True)]
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

    def sizes(self, texts: Iterable[str]) -> list[np.ndarray]:
        """For each member, the size in bits of each text in each class, with no work skipped."""
        ensemble, listed = self._fitted, as_texts(texts)
        return [
            member.exact_sizes(member.spec.representation.apply(listed), None, self._jobs)[:, : len(ensemble.names)]
            for member in ensemble.members
        ]

    def explain(self, text: str, label: Any = None, rival: Any = None) -> Explanation:
        """The spans that count for `label` and against `rival`, and each member's vote.

        By default those are the chosen class and the next best.
        """
        check_text(text)
        policy = self._policy(0, 0)
        return explained(policy.ensemble, policy.offsets, text, label, rival)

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
            "taught": ensemble.taught,
            "knows_repeats": ensemble.rule.seen is not None,
            **{
                name: model_file.plain(getattr(self, name))
                for name in (*model_file.SETTINGS, *model_file.RECORDS)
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
        with atomic_write(Path(path), container.MAGIC) as file:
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
            state["format_version"] = container.FORMAT_VERSION
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Classifier()) | state)
        if "ensemble_" in state:
            (header, blobs, names), version = state["ensemble_"], vars(self).pop("format_version", 1)
            self.ensemble_ = model_file.ensemble_from(migrated(header, version), blobs, names)


def fit_on(model: Classifier, cache: MemberCache) -> Classifier:
    """Like `model.fit` on the cache's corpus, reusing the members that it has trained."""
    return model._become(model._recipe.fitted(parse_members(model.members), cache, 0))
