"""Any plugin may join an ensemble. Its cost decides when it runs, and its skill what it counts for."""

import json
import zlib
from collections import Counter
from typing import ClassVar

import numpy as np
import pytest

from ftcc_core import Classifier, Description, ModelError, OutsideFile, PluginError, hookimpl, register_plugin
from ftcc_core.demo import read_tickets, split
from ftcc_core.voting.held_out import HeldOut
from ftcc_core.voting.weights import learned_vote

TRAIN, TEST = split(read_tickets())

pytestmark = pytest.mark.usefixtures("own_plugins")


class NaiveBayes:
    """Two hooks, and no stated cost."""

    sized = 0

    @hookimpl
    def train_classes(self, texts, labels, rows):
        counts = [Counter() for _ in range(labels.classes)]
        for row in rows:
            counts[labels.indices[row]].update(texts[row].lower().split())
        return json.dumps(counts).encode()

    @hookimpl
    def prepare_classes(self, dictionary):
        counts = list(map(Counter, json.loads(dictionary)))

        def bits(text, own):
            return sum(-np.log2((own[word] + 0.1) / (own.total() + 100)) for word in text.lower().split())

        def sizes(texts):
            self.sized += len(texts)
            return np.array([[bits(text, own) for own in counts] for text in texts]).reshape(len(texts), len(counts))

        return sizes


class Noise:
    @hookimpl
    def describe(self):
        return Description(cost=0.01)

    @hookimpl
    def train_classes(self, labels):
        return bytes([labels.classes])

    @hookimpl
    def prepare_classes(self, dictionary):
        return lambda texts: [np.random.default_rng(zlib.crc32(text.encode())).random(dictionary[0]) for text in texts]


def test_two_hooks_make_a_model_of_all_classes():
    register_plugin("bayes", NaiveBayes)
    model = Classifier.load(Classifier("bayes").fit(*TRAIN).to_bytes())
    assert model.score(*TEST) > 0.6 and model.explain(TEST.texts[0]).members[0].spans


@pytest.mark.parametrize("useful", ["gzip", "phrase"])
def test_a_useless_member_costs_nothing(useful):
    register_plugin("noise", Noise)
    both = Classifier(["noise", useful]).fit(*TRAIN)
    assert [member["weight"] for member in both.info()["members"]] == [0, 1]
    assert (both.predict(TEST.texts) == Classifier(useful).fit(*TRAIN).predict(TEST.texts)).all()


def test_a_small_gain_that_many_texts_show_keeps_a_member():
    """Else the dear member, which is far better, would have to size every text."""
    draw = np.random.default_rng(0)
    truth = np.eye(2, dtype=bool)[draw.integers(2, size=10_000)]
    scores = np.array([skill * (skill * truth + draw.normal(size=truth.shape)) for skill in (0.45, 2.0)])
    held = HeldOut(-scores.transpose(1, 0, 2), truth, np.ones(len(truth)), False)
    assert learned_vote(scores, held, truth.sum(axis=0), np.array([1, 1000])).weights.min() > 0


@pytest.mark.parametrize("members", [["bayes", "phrase"], ["phrase", "bayes"]], ids="+".join)
def test_a_slow_member_sees_only_the_texts_in_doubt(members):
    register_plugin("bayes", plugin := NaiveBayes())
    model = Classifier(members, "average").fit(*TRAIN)
    plugin.sized = 0
    assert model.score(*TEST) > 0.75 and 0 < plugin.sized < 0.7 * len(TEST.texts)


@pytest.mark.parametrize("bad", [np.nan, np.inf, "many"])
def test_a_size_that_is_no_finite_number_never_becomes_an_answer(bad):
    class Faulty(NaiveBayes):
        @hookimpl
        def prepare_classes(self, dictionary):
            sizes = super().prepare_classes(dictionary)
            return lambda texts: [[bad] * 5] if list(texts) == ["boom"] else sizes(texts)

    register_plugin("faulty", Faulty)
    model = Classifier("faulty").fit(*TRAIN)
    for ask in (lambda: model.predict(["boom"]), lambda: model.classify("boom"), lambda: model.sizes(["boom"])):
        with pytest.raises(PluginError, match=r"'faulty'.*finite number of bits"):
            ask()


def test_a_model_is_refused_beside_another_outside_file():
    class Pretrained(NaiveBayes):
        digest = "aa" * 32

        @hookimpl
        def outside_files(self):
            return [OutsideFile("vectors.bin", "v3", self.digest)]

    register_plugin("pretrained", plugin := Pretrained())
    saved = (model := Classifier("pretrained").fit(*TRAIN)).to_bytes()
    assert Classifier.load(saved).info()["members"][0]["files"][0]["revision"] == "v3"
    plugin.digest = "bb" * 32
    with pytest.raises(PluginError, match=r"vectors.bin \(revision v3.*differs"):
        Classifier.load(saved)
    with pytest.raises(PluginError, match="differs"):
        model.update(*TEST, data=TRAIN)


def test_a_model_is_refused_where_any_class_gets_other_sizes():
    class Changed(NaiveBayes):
        @hookimpl
        def prepare_classes(self, dictionary):
            sizes = super().prepare_classes(dictionary)
            return lambda texts: sizes(texts) + np.arange(len(set(TRAIN.labels)))

    register_plugin("bayes", NaiveBayes)
    saved = Classifier("bayes").fit(*TRAIN).to_bytes()
    register_plugin("bayes", Changed, replace=True)
    with pytest.raises(ModelError, match="other sizes here"):
        Classifier.load(saved)


def test_sizes_may_be_lists_even_of_no_text():
    class Listed(NaiveBayes):
        @hookimpl
        def prepare_classes(self, dictionary):
            sizes = super().prepare_classes(dictionary)
            return lambda texts: sizes(texts).tolist()

    register_plugin("listed", Listed)
    assert Classifier("listed").fit(*TRAIN).predict([]).tolist() == []


def test_folds_share_a_scratch_that_the_model_does_not_keep():
    class Thrifty(NaiveBayes):
        seen: ClassVar = []

        @hookimpl
        def prepare_classes(self, dictionary, scratch):
            scratch["uses"] = scratch.get("uses", 0) + 1
            self.seen.append(scratch["uses"])
            return super().prepare_classes(dictionary)

    register_plugin("thrifty", Thrifty)
    Classifier("thrifty").fit(*TRAIN)
    assert Thrifty.seen == [1, 2, 3, 4, 5, 1]


@pytest.mark.parametrize("lacking", ["no_such_library", "a_namespace.library"])
def test_a_missing_requirement_is_named(lacking, tmp_path, monkeypatch):
    (tmp_path / "a_namespace").mkdir()
    monkeypatch.syspath_prepend(tmp_path)

    class Needy(NaiveBayes):
        @hookimpl
        def describe(self):
            return Description(modules=[f"{lacking}.part"], extra="such-library>=2")

    register_plugin("needy", Needy)
    with pytest.raises(PluginError, match=rf"needs {lacking}. Run `pip install 'such-library>=2'`"):
        Classifier("needy").fit(*TRAIN)
