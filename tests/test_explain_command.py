import json
import random
import re

import pytest

from conftest import FILLER
from ftcc_core import Classifier, telling_phrases
from ftcc_core.cli.app import run
from ftcc_core.demo import TICKETS


def planted(phrases, filler, space=" "):
    """Texts of random filler, each around one of its class's phrases."""
    rng = random.Random(0)
    rows = [(phrase, label) for label, own in phrases.items() for phrase in own for _ in range(20)]
    texts = [space.join([*rng.choices(filler, k=8), phrase, *rng.choices(filler, k=8)]) for phrase, _ in rows]
    return texts, [label for _, label in rows]


def mined(texts, labels, top):
    return {label: {row.phrase for row in rows} for label, rows in telling_phrases(texts, labels, top).items()}


def test_phrases_and_names_come_whole():
    phrases = {"money": {"Bank of England", "overdraft"}, "travel": {"Rio de Janeiro airport lounge", "New York"}}
    assert mined(*planted(phrases, [*FILLER.split(), "of"]), top=2) == phrases


def test_no_piece_of_a_long_footer_is_a_phrase():
    footer = "sent using superfast mobile mailer deluxe edition seven"
    found = mined(*planted({"a": [f"parcel, {footer}"], "b": ["invoice"]}, FILLER.split()), top=5)
    assert "parcel" in found["a"]
    assert not set(footer.split()) & set(" ".join(found["a"]).split())


def test_chinese_words_come_whole():
    phrases = {"账单": {"信用卡", "重复扣款"}, "物流": {"快递员", "包裹"}}
    assert mined(*planted(phrases, "我你他的了是在有不这个们来到说要就会", space=""), top=2) == phrases


def test_a_phrase_needs_two_texts_and_counts_each_once():
    found = telling_phrases(["refund, refund hunter2", "refund", "parcel", ""], [["a"], ["a"], ["b", "c"], []])
    assert [vars(row) for row in found["a"]] == [{"phrase": "refund", "texts": 2, "others": 0}]
    assert found["b"] == []
    assert telling_phrases(["", "?"], ["a", "b"]) == {"a": [], "b": []}


def test_a_phrase_of_one_thread_is_not_quoted():
    texts, labels = planted({"a": ["parcel"], "b": ["invoice"]}, FILLER.split())
    ticket = "I am Zorbel Quintax and my password is marmalade forever"
    thread = [ticket, f"Any news?\n> {ticket}", f"Still waiting\n> Any news?\n> > {ticket}"]
    assert "zorbel" not in str(telling_phrases(texts + thread, labels + ["a"] * 3, 50)).casefold()
    apart = [*texts, "ask Zorbel", "Zorbel knows"], [*labels, "a", "a"]
    assert "Zorbel" in str(telling_phrases(*apart, 50))
    assert "Zorbel" not in str(telling_phrases(*apart, 50, groups=[None] * len(texts) + [7, 7]))


def test_initials_and_joined_words_stay_whole():
    phrases = {"a": {"John F. Kennedy"}, "b": {"AT&T's e-mail"}}
    assert mined(*planted(phrases, FILLER.split()), top=1) == phrases


def test_real_names(shared):
    assert {"Tony Blair", "Michael Howard", "prime minister"} <= mined(*shared("bbc", "train"), top=12)["politics"]


@pytest.fixture(scope="module")
def model(tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "model.ftcc"
    Classifier(["phrase", "gzip"]).fit(*tickets).save(path)
    return str(path)


def test_marks_need_no_colour_and_leave_the_text_as_text(model, capsys):
    assert run(["explain", model, "-t", "invoice refund payment parcel [red]x\x1b[2J"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("billing, with confidence")
    assert re.search(r"\[refund \+\d", printed)
    assert re.search(r"\[parcel -\d", printed)
    assert printed.count("votes billing") == 2
    assert "\x1b" not in printed
    assert r"[red]x\x1b[2J" in re.sub(r"\[(\S+) [+-][\d.]+\]", r"\1", printed)


def test_json_for_another_class(model, capsys):
    assert run(["explain", model, "-t", "invoice refund", "--for", "SHIPPING", "--data", str(TICKETS), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    ((text,), (telling,)) = found["texts"], found["classes"]
    assert (text["label"], text["rival"], telling["label"]) == ("shipping", "billing", "shipping")
    assert sum(span["bits"] for span in text["members"][0]["spans"]) < 0
    assert "parcel" in [row["phrase"] for row in telling["phrases"]]


def test_nothing_to_explain(model, capsys):
    assert run(["explain", model]) == 1
    assert "-t TEXT" in capsys.readouterr().err
