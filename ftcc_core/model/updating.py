"""Changes a model's classes or examples, retraining no more than it must."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean
from typing import Any

from ftcc_core.data.corpus import Corpus
from ftcc_core.data.inputs import as_column, as_corpus, as_labels, as_texts, check_class_count, sorted_labels
from ftcc_core.errors import DataError
from ftcc_core.members.member import Member
from ftcc_core.members.spec import MemberSpec
from ftcc_core.model.answers import only_of
from ftcc_core.model.ensemble import Ensemble
from ftcc_core.model.training import MemberCache, Trained

ASK = "Give the texts that it was trained on: data=(texts, labels), or --data FILE."


def _as_lists(texts: Iterable[str], labels: Iterable[Any], multi_label: bool) -> tuple[list[str], list[list[Any]]]:
    """The texts, and each one's labels as a list."""
    listed = list(as_texts(texts))
    entries, several = as_labels(labels, len(listed))
    if several and not multi_label:
        raise DataError("These texts have lists of labels, and the model gives one label a text. Train afresh.")
    return listed, entries if several else [[entry] for entry in entries]


@dataclass(frozen=True)
class Change:
    old: Ensemble
    texts: list[str]
    labels: list[list[Any]]
    dropped: set[Any]
    """The classes whose earlier examples go: those removed, and those replaced."""

    @classmethod
    def of(cls, old: Ensemble, texts: Iterable[str], labels: Iterable[Any], replacing: bool, remove: Any) -> Change:
        if old.taught:
            raise DataError("This model was taught, and an update would lose that. Train it again with the new labels.")
        listed, lists = _as_lists(texts, labels, old.rule.multi_label)
        removed = list(remove) if isinstance(remove, Iterable) and not isinstance(remove, str) else [remove]
        added = set(chain.from_iterable(lists))
        for label in removed:
            if label not in old.names:
                raise DataError(f"The model has no class {label!r} to remove. `ftcc info` lists its classes.")
            if label in added:
                raise DataError(f"The class {label!r} is both removed and given new texts. Replace it instead.")
        if not listed and not removed:
            raise DataError("There is nothing to update. Give new texts, or a class to remove.")
        return cls(old, listed, lists, {*removed, *(added if replacing else ())})

    @property
    def added(self) -> Counter[Any]:
        return Counter(chain.from_iterable(self.labels))

    @property
    def earlier(self) -> dict[Any, int]:
        """The number of earlier texts of each class that keeps them."""
        counts = zip(self.old.names, self.old.rule.counts, strict=True)
        return {name: count for name, count in counts if name not in self.dropped}

    def carried_over(self, min_confidence: Any, names: list[Any]) -> Any:
        """Nothing is known of a new class's precision, so it gets the strictest of the per-class thresholds."""
        if not (isinstance(min_confidence, Mapping) and min_confidence):
            return min_confidence
        new = dict.fromkeys(set(names) - set(self.old.names), max(min_confidence.values()))
        return only_of(names, {**min_confidence, **new})

    def kept(self, names: list[Any]) -> list[int | None]:
        """For each of `names`, the old class whose dictionaries still serve, or None."""
        untouched = self.earlier.keys() - self.added.keys()
        old = {name: index for index, name in enumerate(self.old.names) if name in untouched}
        return [old.get(name) for name in names]

    def merged(self, data: tuple[Iterable[str], Iterable[Any]], columns: dict[str, Any]) -> Corpus:
        """The earlier data with this change made. Classes that the model no longer has are passed over.

        `columns` are further arguments of `as_corpus`, each with an item for every earlier text and then every new one.
        """
        multi_label = self.old.rule.multi_label
        if not (isinstance(data, tuple | list) and len(data) == 2):
            raise DataError("The earlier data must be a pair: (texts, labels).")
        (texts, lists), earlier, added = _as_lists(data[0], data[1], multi_label), self.earlier, self.added
        total, rows, kept = len(texts) + len(self.texts), [], []
        given = {name: as_column(values, name, total) for name, values in columns.items() if values is not None}
        for row, labels in enumerate(lists):
            staying = [label for label in labels if label in earlier]
            if staying and (replaced := [label for label in labels if label in self.dropped and label in added]):
                raise DataError(
                    f"Some earlier texts have both {replaced[0]!r} and {staying[0]!r}. Replacing the one would drop "
                    "them from the other, or count them against it. Relabel them and train afresh."
                )
            if (staying or not labels) and ("sample_weight" not in given or given["sample_weight"][row] != 0):
                rows.append(row)
                kept.append(staying)
        found = Counter(chain.from_iterable(map(set, kept)))
        for name, count in earlier.items():
            if found[name] != count:
                raise DataError(
                    f"The model learned {name!r} from {count} texts, and the earlier data have {found[name]}. {ASK}"
                )
        rows, texts, kept = [*rows, *range(len(texts), total)], texts + self.texts, kept + self.labels
        taken = {name: [values[row] for row in rows] for name, values in given.items()}
        return as_corpus([texts[row] for row in rows], kept if multi_label else [label for (label,) in kept], **taken)

    def _need_for_data(self) -> str | None:
        if needs := [need for member in self.old.members if (need := member.need_for_data())]:
            return needs[0]
        if self.old.rule.multi_label:
            return "A multi-label model's thresholds depend on all classes"
        if self.old.rule.voting == "learned" and len(self.old.members) > 1:
            return "The members' learned weights depend on all classes"
        if grown := [name for name in self.added if name in self.earlier]:
            return f"The dictionaries of {grown[0]!r} are cut from its old and new texts together"
        return None

    def without_data(self, n_jobs: int) -> Ensemble:
        """Swaps whole classes' dictionaries. The scales are not particular to a class, so they stay."""
        if need := self._need_for_data():
            raise DataError(f"{need}, so the model cannot be updated alone. {ASK}")
        counts = {**self.earlier, **self.added}
        names = sorted_labels(counts)
        check_class_count(names, sum(counts.values()))
        number, kept = {name: index for index, name in enumerate(names)}, self.kept(names)
        members: list[Member] = []
        for member in self.old.members:
            new_texts: dict[int, list[str]] = {}
            for text, (label,) in zip(member.spec.representation.apply(self.texts), self.labels, strict=True):
                new_texts.setdefault(number[label], []).append(text)
            members.append(member.revised(kept, new_texts, sum(self.old.rule.counts), n_jobs))
        old = self.old.rule
        offsets = [fmean(old.confidence_offsets) if c is None else old.confidence_offsets[c] for c in kept]
        priors = [0.0 if c is None else old.priors[c] for c in kept]
        sizes, blank = [counts[name] for name in names], old.blank[:1] * len(names)
        # Texts cannot be taken out of the filter. Without it, all get the lower confidence of new ones.
        seen = old.seen.with_texts(self.texts) if old.seen and not self.dropped & {*self.old.names} else None
        rule = replace(old, counts=sizes, blank=blank, confidence_offsets=offsets, priors=priors, seen=seen)
        return Ensemble(members, rule, names, None, self.old.sketch)


class Retraining(MemberCache):
    """Trains the old model's members again, keeping what they can of the classes that did not change."""

    def __init__(self, corpus: Corpus, change: Change) -> None:
        super().__init__(corpus)
        self._old, self._kept = {member.spec.text: member for member in change.old.members}, change.kept(corpus.names)

    def trained(self, spec: MemberSpec, max_bytes: int | None, n_jobs: int) -> Trained:
        if max_bytes is not None:
            return super().trained(spec, max_bytes, n_jobs)
        return Trained(*self._old[spec.text].retrained(self._kept, self.prepared(spec)[1], n_jobs))
