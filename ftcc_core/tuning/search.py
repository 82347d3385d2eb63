"""Finds the best model for some texts in the time given."""

import math
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.bench.deadline import OutOfTime, finishing_by
from ftcc_core.bench.grid import Cell
from ftcc_core.bench.measure import cpu_seconds, single_calls
from ftcc_core.bench.ours import Ours
from ftcc_core.bench.results import Row
from ftcc_core.bench.splits import Dataset
from ftcc_core.classifier import Classifier
from ftcc_core.data.constants import FOLDS
from ftcc_core.data.inputs import as_labels, as_texts
from ftcc_core.errors import DataError, OptionError
from ftcc_core.plugin.options import byte_count
from ftcc_core.support import progress
from ftcc_core.support.gain import Gain
from ftcc_core.tuning.candidates import DEFAULT, ensembles_of, members_to_try, variants
from ftcc_core.tuning.constants import CELL_SHARE, MOST_TESTED
from ftcc_core.tuning.race import TIMING_SECONDS, Race

HEADER = ["Model", "Folds", "Accuracy", "Points gained", "Train s", "Texts/s", "p90 ms", "KB"]


class Trial(NamedTuple):
    """How one candidate fared. `gain` is its accuracy less the default's, on the folds that it ran."""

    row: Row
    folds: int
    gain: Gain

    def cells(self) -> list[str]:
        """As people read it, under `HEADER`."""
        model, accuracy, _, _, _, train, speed, _, p90, size = self.row.cells()
        gain = "" if model == DEFAULT.name else f"{100 * self.gain.mean:+.2f} ± {100 * self.gain.error:.2f}"
        return [model, str(self.folds), accuracy, gain, train, speed, p90, size]


@dataclass(frozen=True)
class Tuning:
    model: Classifier
    """The winner, trained on all texts. Its `members` and `max_size` rebuild it."""
    verdict: str
    trials: list[Trial]
    """Those that ran the most folds first, then by gain."""
    skipped: dict[str, str]
    """The candidates that finished no fold, and why."""
    unasked: list[str]
    """The compressors that are tried only when asked for."""
    dataset: Dataset | None = field(repr=False)

    @property
    def notes(self) -> list[str]:
        reasons: dict[str, list[str]] = {}
        for name, why in self.skipped.items():
            reasons.setdefault(why, []).append(name)
        return [self.verdict, *(f"Skipped {'; '.join(names)}: {why}" for why, names in reasons.items())]


def tune(
    texts: Iterable[str],
    labels: Iterable[Any],
    groups: Iterable[Any] | None = None,
    *,
    times: Iterable[Any] | None = None,
    members: str | Sequence[str] = (),
    seconds: float = 60,
    max_size: int | str | None = None,
    max_latency_ms: float | None = None,
    scheduler: str | None = None,
    seed: int = 0,
) -> Tuning:
    """Searches options, representations, compressors and ensembles by cross-validation, then trains the winner.

    The default stays unless a candidate is better beyond noise. `max_latency_ms` bounds the p90 of a single call.
    `groups` and `times` are as in `Classifier.fit`. A compressor whose model holds training text, or that needs an
    extra, is tried only if `members` has it, or has "all".
    """
    deadline = time.time() + seconds
    if not 0 < seconds < math.inf or not (max_latency_ms is None or max_latency_ms > 0):
        raise OptionError("The time and the latency bound must be finite numbers above 0.")
    max_p90 = math.inf if max_latency_ms is None else max_latency_ms / 1000
    listed = as_texts(texts)
    entries, _ = as_labels(labels, len(listed))
    columns = {name: list(given) for name, given in (("groups", groups), ("times", times)) if given is not None}
    others, unasked = members_to_try([members] if isinstance(members, str) else members)

    def trained(cell: Cell) -> Classifier:
        return Classifier(list(cell.members), max_size=max_size).fit(listed, entries, **columns)

    def p90(model: Classifier) -> float:
        return float(np.percentile(single_calls(model.classify, listed, 2 * TIMING_SECONDS), 90))

    Ours(Classifier()).warm_up()
    start = time.time()
    default, cpu = cpu_seconds(lambda: trained(DEFAULT))
    took = time.time() - start

    bounded = "" if max_latency_ms is None else " within the latency bound"
    race, verdict = None, f"Kept the default: no candidate{bounded} is better beyond noise."
    if CELL_SHARE * (deadline - time.time()) < took:
        verdict = "Kept the default: starting up and training it left no time to search. Allow more."
    elif not (dataset := _folds(listed, entries, columns, seed)):
        verdict = "Kept the default: there are too few distinct texts, or groups, to compare models on."
    else:
        most_bytes = None if max_size is None else byte_count(max_size)
        race = Race(dataset, deadline, max(took / max(cpu, 1e-3), 1), most_bytes, max_p90, scheduler)
        with progress.task("Tuning", FOLDS) as advance:
            race.run(variants(listed), ensembles_of(others, dataset.splits[0].train), advance)
        if race.candidates[DEFAULT].failure and len(race.candidates[DEFAULT].folds) < 2:
            verdict = f"Kept the default, as its own cross-validation stopped: {race.candidates[DEFAULT].failure}"
        for cell in race.winners():
            # The whole data can make a model slower to train, or to answer, than the folds foretold.
            with suppress(OutOfTime), finishing_by(deadline):
                if p90(model := trained(cell)) <= max_p90:
                    return _tuning(model, _choice(race, cell), race, unasked)
            verdict = f"Kept the default: on all texts, {cell.name} broke the time or the latency bound."
    if (slow := p90(default)) > max_p90:
        raise OptionError(
            f"No model answers within {max_latency_ms} ms. The default takes {1000 * slow:.3f} ms; raise the bound."
        )
    return _tuning(default, verdict, race, unasked)


def _folds(texts: Sequence[str], labels: list[Any], columns: dict[str, Any], seed: int) -> Dataset | None:
    """None unless each fold tests two groups or more."""
    with suppress(DataError):
        dataset = Dataset.cut("tuning", texts, labels, folds=FOLDS, seed=seed, **columns)
        if all(len(set(groups.test)) > 1 for groups in dataset.groups or ()):
            return dataset.sampled(MOST_TESTED, seed)
    return None


def _choice(race: Race, cell: Cell) -> str:
    gain = race.accuracy_gain(cell)
    forced = "" if race.within_bound(DEFAULT) else ", which is over the latency bound"
    return f"Chose {cell.name}: {100 * gain.mean:+.2f} ± {100 * gain.error:.2f} points against the default{forced}."


def _tuning(model: Classifier, verdict: str, race: Race | None, unasked: list[str]) -> Tuning:
    if race is None:
        return Tuning(model, verdict, [], {}, unasked, None)
    rows = {cell: race.row(cell) for cell in race.candidates}
    trials = [
        Trial(row, len(race.shared_folds(cell)), race.accuracy_gain(cell))
        for cell, row in rows.items()
        if not row.error
    ]
    trials.sort(key=lambda trial: (trial.folds, trial.gain.mean), reverse=True)
    skipped = {row.model: row.error for row in rows.values() if row.error}
    return Tuning(model, verdict, trials, skipped, unasked, race.dataset)
