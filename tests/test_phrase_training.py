import random

import numpy as np
import pytest

import ftcc_phrase
from conftest import TOPICS, make_texts
from ftcc_core import Classifier, LabelMatrix
from ftcc_phrase import bags
from ftcc_phrase.stream import Stream


def chosen(model):
    return model.info()["members"][0]["chosen"]


def sparse_topics(count, seed, noise=0.0):
    """Texts that are mostly rare words, which a close fit would learn by heart, and a share of random labels."""
    rng, rare = random.Random(seed), random.Random(0)
    words = ["".join(rare.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(3000)]
    labels = rng.choices(list(TOPICS), k=count)
    texts = [" ".join(rng.choices(TOPICS[label].split(), k=1) + rng.choices(words, k=12)) for label in labels]
    return texts, [rng.choice(list(TOPICS)) if rng.random() < noise else label for label in labels]


def test_noisy_labels_get_a_lower_cost_and_gain_by_it():
    noisy, test = sparse_topics(3000, 1, noise=0.5), sparse_topics(1000, 2)
    model = Classifier().fit(*noisy)
    assert chosen(model)["cost"] < 0.5
    assert model.score(*test) > Classifier("phrase:cost=4").fit(*noisy).score(*test) + 0.03


@pytest.mark.parametrize("per_class", [1, 2, 5])
def test_few_texts_stay_near_the_usual_cost(per_class):
    assert 0.8 < chosen(Classifier().fit(*make_texts(per_class)))["cost"] < 2


def test_given_options_are_obeyed(tickets):
    model = Classifier("phrase:cost=7,passes=3,pairs=0").fit(*tickets)
    assert chosen(Classifier.load(model.to_bytes())).items() >= {"cost": 7, "passes": 3}.items()
    (sizes,) = model.sizes(["my invoice refund", "my refund invoice"])
    assert np.allclose(sizes[0], sizes[1], atol=0.5)


def test_a_repeated_text_gets_its_commonest_label():
    rng, truth, rows = random.Random(0), {}, []
    for _ in range(60):
        name = " ".join("".join(rng.choices("abcdefgh", k=5)) for _ in range(2))
        truth[name], *others = rng.sample("uvwxyz", 3)
        rows += [(name, label) for label in [truth[name]] * 6 + others * 4]
    model = Classifier().fit(*zip(*rows, strict=True))
    assert model.score(list(truth), list(truth.values())) == 1


def test_sample_weights_settle_conflicts(tickets):
    texts, labels = tickets[0] + ["voucher gift"] * 4, tickets[1] + ["billing"] * 3 + ["login"]
    assert Classifier().fit(texts, labels).classify("voucher gift").label == "billing"
    for weights in ([1, 1, 1, 9], [0, 0, 0, 1]):
        model = Classifier().fit(texts, labels, sample_weight=[1] * len(tickets[0]) + weights)
        assert model.classify("voucher gift").label == "login"


def test_the_order_of_the_rows_does_not_matter():
    (texts, labels), test = sparse_topics(600, 1, noise=0.3), sparse_topics(300, 2)[0]
    rows = sorted(zip(texts + texts[:100], labels + labels[100:200], strict=True))
    first, second = (Classifier().fit(*zip(*order, strict=True)).predict_proba(test) for order in (rows, rows[::-1]))
    assert np.abs(first - second).max() < 0.02


def test_a_text_may_have_many_of_hundreds_of_labels():
    words = ["".join(random.Random(index).choices("abcdefghijklmnopqrstuvwxyz", k=7)) for index in range(300)]
    rng = random.Random(0)
    labels = [sorted(rng.sample(range(300), rng.choice([1, 3, 15]))) for _ in range(1600)]
    texts = [" ".join(words[label] for label in own) for own in labels]
    found = Classifier().fit(texts[100:], labels[100:]).predict(texts[:100])
    assert sum(sorted(given) == own for given, own in zip(found, labels, strict=False)) >= 90


@pytest.mark.parametrize("script", [str, lambda text: "".join(chr(0x4E00 + ord(letter)) for letter in text)])
def test_streamed_bags_train_the_same_model_as_kept_ones(monkeypatch, script):
    texts, labels = sparse_topics(6000, 1)
    texts = [*map(script, texts)]
    kept = Classifier().fit(texts, labels).to_bytes()
    monkeypatch.setattr(bags, "MOST_KEPT_TOKENS", 0)
    monkeypatch.setattr(bags, "MOST_ENTRIES", 300_000)
    assert Classifier().fit(texts, labels).to_bytes() == kept


def test_the_stream_widens_for_a_symbol_past_three_bytes():
    stream, symbols = Stream(2, 1), np.array([0, 70_000, 0, 5, 1 << 24], np.uint32)
    stream.bounds[:] = 0, 2, 5
    stream.write(slice(0, 1), symbols[:2])
    stream.write(slice(1, 2), symbols[2:])
    assert np.array_equal(np.concatenate([batch for _, batch in stream]), symbols)


def test_held_out_labels_do_not_choose_how_to_read():
    """Only among the later texts does case tell the class."""
    texts, _ = sparse_topics(1000, 1)
    texts = [text.upper() if row % 2 and row >= 200 else text for row, text in enumerate(texts)]
    labels = LabelMatrix(np.arange(1001), np.arange(1000, dtype=np.int32) % 2, 2, False)
    options, scratch = {option.name: option.default for option in ftcc_phrase.OPTIONS}, {}

    def reads_case(rows, held):
        return "cased" in ftcc_phrase.summarize(
            ftcc_phrase.train_classes(texts, labels, rows, None, options, scratch, held)
        )

    early, late = np.split(np.arange(1000), [200])
    assert [reads_case(early, late), reads_case(late, early), reads_case(early, late)] == [False, True, False]
