"""Confidence, abstention, several labels, reasons, updates and size budgets."""

import random
import re
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from conftest import FILLER, TOPICS, make_texts
from ftcc_core import Classifier, DataError, OptionError
from ftcc_core.demo import read_tickets, split

KINDS = pytest.mark.parametrize("members", ["phrase", "gzip", ["phrase", "lz4"]], ids=["joint", "sharded", "both"])
TWO_TOPICS = {name: TOPICS[name] for name in ("billing", "login")}
LOST = "The courier lost my parcel on the way to my house"
GARDEN = {"garden": "rose tulip hedge compost seedling trowel mulch weeds orchard lawn"}


@KINDS
def test_probabilities_follow_noisy_labels(members):
    texts, labels = make_texts(400, topics=TWO_TOPICS)
    rng = random.Random(0)
    noisy = [label if rng.random() < 0.5 else rng.choice(list(TWO_TOPICS)) for label in labels]
    model = Classifier(members).fit(texts[:500], noisy[:500])
    assert abs(model.predict_proba(texts[500:]).max(axis=1).mean() - model.score(texts[500:], noisy[500:])) < 0.08


def test_copies_of_a_text_do_not_flatter_the_held_out_accuracy():
    texts, _ = make_texts(60)
    labels = random.Random(0).choices("ab", k=len(texts))
    assert (
        Classifier()
        .fit([*texts, *texts, *map(str.upper, texts), *(f" {text}" for text in texts)], labels * 4)
        .info()["held_out"]["accuracy"]
        < 0.65
    )


@KINDS
def test_strange_texts_get_little_confidence_even_between_two_classes(members):
    model = Classifier(members).fit(*make_texts(100, topics=TWO_TOPICS))
    assert np.median(model.decide(make_texts(20, 1, TWO_TOPICS)[0]).confidence) > 0.9
    strange = [
        "",
        " \n",
        "今天天气很好，我们去公园",
        "Привет, как дела сегодня",
        "Jupiter's moons were mapped by invoice",
    ]
    confidence = model.decide(strange).confidence
    assert confidence[:-1].max() < 0.01 and confidence[-1] < 0.4  # The last has one telling word.
    assert model.predict(strange, min_confidence=0.5).tolist() == [None] * 5
    model.set_params(min_confidence=0.5, fallback="triage")
    texts = [*strange, *make_texts(3, 1, TWO_TOPICS)[0]]
    assert [model.classify(text).label for text in texts] == model.predict(texts).tolist() != ["triage"] * len(texts)


@pytest.mark.parametrize("several", [False, True])
def test_a_common_class_lends_no_confidence_to_short_strange_texts(several, hard):
    _, texts, labels, _ = hard
    model = Classifier().fit(
        texts,
        [["bug"] if label == "bug" else ["other"] for label in labels]
        if several
        else [label == "bug" for label in labels],
    )
    confidence = model.decide(["今天天气很好", "Привет как дела", "😀😀", "asdf qwer"]).confidence
    assert confidence[:-1].max() < 0.01 and confidence[-1] < 0.4  # The last shares runs of letters with real words.


@KINDS
def test_line_ends_typography_and_unicode_forms_do_not_change_an_answer(members, tickets):
    model, text = Classifier(members).fit(*tickets), "the café's invoice\nis locked"
    typeset = text.replace("'", "’").replace(" ", "\u00a0")
    for same in (typeset, text + "\n", text.replace("\n", "\r\n") + "\r\n", unicodedata.normalize("NFD", text)):
        assert model.classify(same) == model.classify(text)


def test_thresholds_fallback_top_and_bands_are_kept(tickets):
    model, texts = Classifier().fit(*tickets), ["refund the invoice", "reset my password", "hmm"]
    model.min_confidence, model.fallback, model.bands = {"login": 1.0}, "triage", [0.3]
    model = Classifier.load(model.to_bytes())
    assert model.predict(texts[:2]).tolist() == ["billing", "triage"]
    assert model.predict(texts, min_confidence=0.3).tolist() == ["billing", "login", "triage"]
    assert model.decide(texts).bands.tolist() == [1, 1, 0]
    decision = model.classify(texts[1], top=9, min_confidence=0)
    assert decision.label == decision.top[0][0] == "login"
    assert [chance for _, chance in decision.top] == sorted(model.predict_proba(texts)[1], reverse=True)


def test_a_class_weight_moves_close_calls_but_not_probabilities(hard):
    model, texts, labels, _ = hard
    weighted = Classifier.load(model.to_bytes()).set_params(class_weight={labels[0]: 5})
    chances = model.predict_proba(texts)
    assert (weighted.predict_proba(texts) == chances).all()
    expected = model.classes_[(chances * np.where(model.classes_ == labels[0], 5, 1)).argmax(axis=1)].tolist()
    assert weighted.predict(texts).tolist() == expected != model.predict(texts).tolist()
    assert weighted.predict(texts, 0.5).tolist().count(labels[0]) > model.predict(texts, 0.5).tolist().count(labels[0])


def tagged(count, seed, fewest=1, most=3):
    rng = random.Random(seed)
    tags = [sorted(rng.sample(sorted(TOPICS), rng.randint(fewest, most))) for _ in range(count)]
    words = [[word for tag in each for word in rng.sample(TOPICS[tag].split(), 5)] for each in tags]
    return [" ".join([*rng.sample(FILLER.split(), 3), *each]) for each in words], tags


@pytest.mark.parametrize("voting", ["learned", "majority"])
def test_several_labels_a_text(voting):
    model = Classifier(["phrase", "phrase:pairs=0", "gzip"], voting).fit(*tagged(300, 0, fewest=0))
    texts, tags = tagged(60, 1, fewest=0)
    assert model.multi_label_ and model.score(texts, tags) > 0.9
    assert [] in model.predict(texts).tolist() and sorted(TOPICS) in model.predict(texts).tolist()
    assert Classifier.load(model.to_bytes()).predict(texts).tolist() == [model.classify(text).label for text in texts]


def test_a_codec_alone_learns_several_labels():
    texts, tags = tagged(300, 0, most=2)
    model = Classifier("zstd").fit(texts, list(map(set, tags)))
    texts, tags = tagged(100, 1, most=2)
    truth = np.array([[name in each for name in model.classes_] for each in tags])
    assert np.mean((model.predict_proba(texts) > 0.5) == truth) > 0.8


@pytest.mark.parametrize("member", ["phrase", "phrase:strip_html=true,stop_words=en", "gzip"])
def test_reasons_point_at_the_telling_words(member, tickets):
    text = "Héllo, <b>the Subscription invoice</b> is overdue, invoices; reset the Subscription invoice"
    explanation = Classifier(member).fit(*tickets).explain(text)
    (reason,) = explanation.members
    assert explanation.label == reason.vote == "billing" != explanation.rival
    best = max(reason.spans, key=lambda span: span.bits)
    assert text[best.start : best.end].lower() in TOPICS["billing"].split()
    if member != "gzip":
        assert sum(span.bits for span in reason.spans) == pytest.approx(reason.margin)


@KINDS
def test_an_update_with_the_earlier_data_matches_training_afresh(members, tickets):
    texts, labels = make_texts(30, 3, {**GARDEN, "login": TOPICS["login"]})
    model = Classifier(members, min_confidence={"shipping": 0.5}).fit(*tickets)
    model.update(texts, labels, remove=["shipping"], data=tickets)
    counts = {entry["label"]: entry["texts"] for entry in model.info()["classes"]}
    assert model.min_confidence == {"garden": 0.5}
    assert counts == {"billing": 40, "garden": 30, "login": 70}
    kept = [(text, label) for text, label in zip(*tickets, strict=True) if label != "shipping"]
    afresh = Classifier(members).fit(*zip(*kept, *zip(texts, labels, strict=True), strict=True))
    test = make_texts(20, 4, {**GARDEN, **TWO_TOPICS})
    assert afresh.score(*test) > 0.95 and (model.predict(test[0], 0) == afresh.predict(test[0])).all()
    if members == "phrase":  # A codec keeps its shard size and its untouched dictionaries.
        assert (model.predict_proba(test[0]) == afresh.predict_proba(test[0])).all()


def test_threads_see_the_old_model_or_the_new_one_during_an_update(tickets):
    model = Classifier(min_confidence=dict.fromkeys(TOPICS, 0.5), class_weight={"login": 2}).fit(*tickets)
    new, interval = make_texts(5, 3, GARDEN), sys.getswitchinterval()

    def update():
        for _ in range(3):
            model.update(*new, data=tickets).update(remove="garden", data=tickets)

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(1) as pool:
            updating = pool.submit(update)
            while not updating.done():
                assert (
                    model.classify("refund the invoice").label == model.predict(["refund the invoice"])[0] == "billing"
                )
            updating.result()
    finally:
        sys.setswitchinterval(interval)


def test_balanced_class_weights_favour_a_rare_class(hard):
    _, texts, labels, _ = hard
    rare = [label == "bug" and row % 4 == 0 for row, label in enumerate(labels)]
    plain, balanced = (Classifier(class_weight=weight).fit(texts[:100], rare[:100]) for weight in (None, "balanced"))
    assert Classifier.load(balanced.to_bytes()).predict(texts[100:]).sum() > plain.predict(texts[100:]).sum()


@pytest.mark.parametrize("count", [1, 3])
def test_balanced_class_weights_do_not_hand_everything_to_a_tiny_class(count):
    train, test = split(read_tickets())
    odd = ["the violin needs a new string", "tune the violin", "a violin for the choir"][:count]
    data = [*train.texts, *odd], [*train.labels, *["music"] * count]
    plain, balanced = (Classifier(class_weight=weight).fit(*data) for weight in (None, "balanced"))
    assert balanced.score(*test) > plain.score(*test) - 0.15 and balanced.classify("my violin").label == "music"


def test_an_empty_text_gets_no_label_from_a_multi_label_model():
    model = Classifier().fit(*tagged(150, 0))
    assert model.predict(["", " \n"]).tolist() == [[], []] and model.predict_proba([""]).max() < 0.01


def test_quotes_and_few_words_keep_their_confidence():
    model, (texts, _) = Classifier().fit(*make_texts(100)), make_texts(10, 1)
    quoted = [f"Any news on this?\nRegards, the office\nOn Monday we wrote:\n> {text}" for text in texts]
    assert np.median(model.decide(quoted).confidence) > 0.8
    assert model.decide(["refund invoice", "password locked", "parcel delayed"]).confidence.min() > 0.8


def test_one_telling_word_in_a_text_far_shorter_than_usual_is_not_trusted():
    for seed in range(4):
        rows = random.Random(seed).sample(read_tickets(), 290)
        model = Classifier().fit([row["text"] for row in rows], [row["label"] for row in rows])
        odd, short, usual = model.decide(["I would like a pizza", "My parcel is lost", LOST]).confidence
        assert odd < 0.9 < usual and short > 0.8


def test_replacing_one_of_several_labels_does_not_train_it_against_its_old_texts():
    texts, tags = tagged(150, 0, most=1)
    model, new = Classifier().fit(texts, tags), make_texts(30, 5, {"login": TOPICS["login"]})
    model.update(*new, replace=True, remove="shipping", data=(texts, tags))
    assert model.predict(["password reset locked", "invoice refund"]).tolist() == [["login"], ["billing"]]
    assert [] not in model.predict(texts).tolist()
    texts, tags = tagged(150, 0)
    with pytest.raises(DataError, match="have both 'login' and"):
        Classifier().fit(texts, tags).update(*new, replace=True, data=(texts, tags))


def test_codecs_swap_whole_classes_without_the_earlier_data(tickets, new_tickets):
    model = Classifier(["gzip:cpc=2", "zstd:cpc=1"], voting="average").fit(*tickets)
    before = model.sizes(new_tickets[0])
    model.update(*make_texts(40, 3, {"login": GARDEN["garden"]}), replace=True, remove="shipping")
    assert model.predict(["tulip compost mulch", "invoice refund"]).tolist() == ["login", "billing"]
    assert all((old[:, 0] == new[:, 0]).all() for old, new in zip(before, model.sizes(new_tickets[0]), strict=True))


@pytest.mark.parametrize(
    ("members", "change", "message"),
    [
        ("phrase", {"remove": ["login"]}, "trains all classes together.*--data"),
        (["gzip", "lz4"], {"remove": ["login"]}, "learned weights.*--data"),
        ("gzip", {"texts": ["a"], "labels": ["login"]}, "old and new texts.*--data"),
        ("phrase", {"remove": ["login"], "data": make_texts(10)}, "from 40 texts, and the earlier data have 10"),
        ("gzip", {"remove": ["spam"]}, "no class 'spam'"),
        ("gzip", {"remove": ["login", "billing"]}, "at least two classes"),
        ("gzip", {}, "nothing to update"),
    ],
)
def test_an_update_that_would_degrade_the_model_is_refused(members, change, message, tickets):
    model = Classifier(members).fit(*tickets)
    before = model.to_bytes()
    with pytest.raises(DataError, match=message):
        model.update(**change)
    assert model.to_bytes() == before


@KINDS
def test_a_budget_bounds_the_file_or_names_the_least_size(members, hard):
    _, texts, labels, _ = hard
    whole = Classifier(members).fit(texts, labels)
    roomy = Classifier(members, max_size=len(whole.to_bytes()) + 50).fit(texts, labels)
    assert (roomy.predict_proba(texts) == whole.predict_proba(texts)).all() and len(whole.to_bytes()) > 5000
    roomy.bands = np.linspace(0, 1, 30)
    with pytest.raises(OptionError, match="over its budget"):
        roomy.to_bytes()
    assert 4000 < len(Classifier(members, max_size="5KB").fit(texts, labels).to_bytes()) <= 5000
    with pytest.raises(OptionError, match="least possible size") as refusal:
        Classifier(members, max_size=100).fit(texts, labels)
    least = int(re.search(r"is ([\d,]+) bytes", str(refusal.value))[1].replace(",", ""))
    assert len(Classifier(members, max_size=least).fit(texts, labels).to_bytes()) <= least
    with pytest.raises(OptionError):
        Classifier(members, max_size=least - 300).fit(texts, labels)
