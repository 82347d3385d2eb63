"""A classifier's settings at work: what it trains, the size that it keeps to, and the precision that it promises."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ftcc_core.errors import DataError, FtccWarning
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.answers import Threshold, class_weights, confidence_floors, names_other_labels, only_of
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.model.training import Fit, MemberCache, fit_ensemble, settled_voting, within_budget
from ftcc_core.model.updating import ASK, Change, Retraining
from ftcc_core.plugin.options import byte_count
from ftcc_core.support.wording import listed
from ftcc_core.voting.thresholds import Shortfall, check_precision

NOTHING_HELD_OUT = (
    "All texts of each class are in one group, so none could be held out, and the confidence is not calibrated. "
    "Give smaller groups, or texts that are no near copies."
)
OTHER_WEIGHTS = "The precision was promised under other class weights. Fit again, so that it holds under these."


@dataclass(frozen=True)
class Recipe:
    """Its methods return the attributes that the classifier then has."""

    voting: str | None
    weights: Sequence[float] | None
    max_size: int | str | None
    class_weight: Any
    min_confidence: Threshold
    precision: float | None
    n_jobs: int
    packed: Callable[[Ensemble], bytes]
    """Gives the file of a model with that ensemble."""

    def fitted(self, specs: list[MemberSpec], cache: MemberCache, indicator_width: int) -> dict[str, Any]:
        names = cache.corpus.names
        if not names_other_labels(names, self.min_confidence):  # A mistake should not wait for the training.
            confidence_floors(names, self.min_confidence)
        fit = self._trained(specs, cache, None if names_other_labels(names, self.class_weight) else self.class_weight)
        if not cache.corpus.has_held_out and cache.corpus.counts.max() > 1:
            warnings.warn(NOTHING_HELD_OUT, FtccWarning, stacklevel=3)
        floors = self.min_confidence if self.precision is None else self._promised(fit, self.precision)
        ensemble = replace(fit.ensemble, indicator_width=indicator_width, taught=cache.record())
        return {"ensemble_": ensemble, "min_confidence": floors, "bands": None}

    def updated(
        self, change: Change, data: tuple[Iterable[str], Iterable[Any]] | None, columns: dict[str, Any]
    ) -> dict[str, Any]:
        """`data` and `columns` are as in `Change.merged`."""
        if data is None:
            fit, ensemble = None, change.without_data(self.n_jobs)
            if self.max_size is not None and len(self.packed(ensemble)) > byte_count(self.max_size):
                raise DataError(f"All classes must shrink for the model to stay within {self.max_size}. {ASK}")
        else:
            corpus, old = change.merged(data, columns), change.old
            specs = [member.spec.with_files(member.spec.files) for member in old.members]  # They may have changed.
            fit = self._trained(specs, Retraining(corpus, change), only_of(corpus.names, self.class_weight))
            width = old.indicator_width and max(old.indicator_width, max(corpus.names) + 1)
            ensemble = replace(fit.ensemble, indicator_width=width)
        return {
            "ensemble_": ensemble,
            "class_weight": only_of(ensemble.names, self.class_weight),
            "min_confidence": change.carried_over(self.min_confidence, ensemble.names),
            **self._renewed_promise(fit),
        }

    def _trained(self, specs: list[MemberSpec], cache: MemberCache, class_weight: Any) -> Fit:
        corpus, voting = cache.corpus, settled_voting(self.voting, self.weights, len(specs))
        class_weights(corpus.names, class_weight, None)  # Only to check it.
        if self.precision is not None:
            check_precision(self.precision)

        def train(max_bytes: int | None) -> Fit:
            members = [cache.trained(spec, max_bytes, self.n_jobs) for spec in specs]
            return fit_ensemble(members, corpus, voting, self.weights, class_weight, max_bytes is None)

        try:
            if self.max_size is None:
                return train(None)
            return within_budget(train, lambda fit: len(self.packed(fit.ensemble)), byte_count(self.max_size))
        finally:
            cache.clear_scratch()

    def _promised(self, fit: Fit, precision: float) -> Threshold:
        """The thresholds for `precision`: one for each class if `min_confidence` is a dict."""
        per_class = isinstance(self.min_confidence, Mapping)
        promise = fit.answers.promise(precision, per_class)
        if promise.shortfall:
            raise DataError(f"The held-out texts cannot promise a precision of {precision}. {promise.shortfall.reason}")
        for classes, outcome in promise.outcomes:
            if isinstance(outcome, Shortfall):
                names = listed([fit.ensemble.names[c] for c in classes])
                warnings.warn(f"The model never answers {names}. {outcome.reason}", FtccWarning, stacklevel=4)
        floors = promise.floors.tolist()
        return dict(zip(fit.ensemble.names, floors, strict=True)) if per_class else floors[0]

    def _renewed_promise(self, fit: Fit | None) -> dict[str, Any]:
        if self.precision is None:
            return {}
        try:
            if fit is None:
                raise DataError("Thresholds cannot be found without the earlier texts.")
            return {"min_confidence": self._promised(fit, self.precision)}
        except DataError as reason:
            notice = f"The promise of a precision of {self.precision} is withdrawn, and the thresholds stay. {reason}"
            warnings.warn(notice, FtccWarning, stacklevel=4)
            return {"precision": None}
