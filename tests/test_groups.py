"""Near copies, repeats, times and sample weights: the held-out figures must be true of later texts."""

import json
import random
import textwrap
from datetime import date, timedelta

import numpy as np
import pytest

from conftest import TOPICS, make_texts
from ftcc_core import Classifier, DataError, FtccWarning, audit, evaluate
from ftcc_core.data.groups import find_groups

SIGNATURE = " ".join(f"Our {word} notice applies to every message that we send." for word in ("legal", "tax", "last"))
MESSAGES = {
    "disk": ["No space left on device", "Disk quota exceeded", "I/O error on sda"],
    "net": ["Connection refused", "Host unreachable", "DNS lookup timed out"],
    "auth": ["Invalid password", "Token expired", "Permission denied"],
}


def unlearnable(count, letters="abcdefghijklmnop", space=" "):
    """Random words with random labels. Only a leak can give a held-out accuracy well above a half."""
    rng = random.Random(0)
    texts = [space.join("".join(rng.choices(letters, k=5)) for _ in range(14)) for _ in range(count)]
    return texts, rng.choices("ab", k=count)


def held_out(model):
    return model.info()["held_out"]


@pytest.mark.parametrize(
    "copy",
    [
        lambda text: f"Any news?\n\nOn Monday you wrote:\n> {text}",
        lambda text: f"Any news? {SIGNATURE} On Monday you wrote: {text}",
        lambda text: f"Still waiting.\n> {text[:71]}\n> {text[72:]}",
        lambda text: "Any news?\n> " + "\n> ".join(textwrap.wrap(text, 30)),
        lambda text: f"> {text[:65]}\nYes, {text[:-18:-1]}",
        lambda text: f"{text.upper()} 4711",
        lambda text: f"{text} please help",
    ],
    ids=["quoted", "flattened", "wrapped", "wrapped tightly", "quoted in part", "numbered", "sent again"],
)
def test_near_copies_do_not_flatter_the_held_out_accuracy(copy):
    texts, labels = unlearnable(400)
    assert held_out(Classifier().fit([*texts, *map(copy, texts)], labels * 2))["accuracy"] < 0.62


def test_quotes_are_found_in_a_script_without_spaces():
    texts, labels = unlearnable(400, [*map(chr, range(0x4E00, 0x5000))], "")
    assert (
        held_out(Classifier().fit([*texts, *(f"请回复。\n> {text}" for text in texts)], labels * 2))["accuracy"] < 0.62
    )


def test_a_thread_of_any_length_is_one_group():
    texts, labels = unlearnable(12)
    threads = ["Any news?\n> " * depth + text for text in texts for depth in range(60)]
    assert held_out(Classifier().fit(threads, np.repeat(labels, 60)))["accuracy"] < 0.9


def test_many_replies_that_wrap_their_quote_are_one_group():
    (texts, _), (answers, _) = unlearnable(200), unlearnable(2000, "qrstuvwxyz")
    quotes = ["\n> ".join(textwrap.wrap(text, 45)) for text in texts]
    groups = find_groups(texts + [f"{answer}\n> {quote}" for answer, quote in zip(answers, quotes * 10, strict=True)])
    assert (groups.reshape(11, 200) == np.arange(200)).mean() > 0.95


def test_a_shared_signature_joins_nothing():
    texts, labels = make_texts(100)
    found = held_out(Classifier().fit([f"Dear team,\n{text}\n{SIGNATURE}" for text in texts], labels))
    assert found["texts"] >= 200 and found["accuracy"] > 0.95 and found["repeats"] is None


@pytest.mark.parametrize("lines", [2, 8])
def test_senders_own_signatures_do_not_chain_their_threads_together(lines):
    (texts, _), rng = unlearnable(400), random.Random(0)
    words, _ = unlearnable(40 * lines, "qrstuvwxyz")
    signatures = ["\n".join(words[start : start + lines]) for start in range(0, len(words), lines)]
    tickets = [f"{text}\n{rng.choice(signatures[:25])}" for text in texts]
    replies = [f"We are on it.\n{rng.choice(signatures[25:])}\n> {ticket}" for ticket in tickets[:200]]
    groups = find_groups(tickets + replies)
    assert np.bincount(groups).max() <= 60 and (groups[:200] == groups[400:]).mean() > 0.95


def test_a_notice_that_comes_again_under_other_names_is_trusted():
    (notices, labels), rng = unlearnable(30), random.Random(0)
    rows = rng.choices(range(30), k=700)
    mails = [f"Dear {''.join(rng.choices('qrstuvwxyz', k=6))}, {notices[row]}" for row in rows]
    model = Classifier().fit(mails[:600], [labels[row] for row in rows[:600]])
    assert held_out(model)["accuracy"] > 0.95 and np.median(model.decide(mails[600:]).confidence) > 0.85


def test_a_long_signature_does_not_join_a_small_corpus():
    texts, labels = unlearnable(24)
    (signature,), _ = unlearnable(1, "qrstuvwxyz")
    signed = [f"{text[:17]}\n{signature}\n{signature[::-1]}" for text in texts]
    assert held_out(Classifier().fit(signed, labels))["texts"] == 24


def test_given_groups_are_held_out_together():
    texts, labels = unlearnable(300)
    reworded = [*texts, *(" ".join(reversed(text.split())) for text in texts)]
    assert held_out(Classifier().fit(reworded, labels * 2))["accuracy"] > 0.8
    assert held_out(Classifier().fit(reworded, labels * 2, groups=[*range(300)] * 2))["accuracy"] < 0.62


def test_a_few_large_groups_give_many_held_out_texts():
    texts, labels = make_texts(100)
    assert Classifier().fit(texts, labels, [row // 30 for row in range(300)]).info()["held_out"]["texts"] > 200


def test_times_hold_out_the_newest_texts():
    texts, labels = make_texts(100)
    days = [date(2026, 1, 1) + timedelta(days) for days in range(300)]
    labels[240:] = labels[241:] + labels[:1]  # The newest fifth means something else.
    assert held_out(Classifier().fit(texts, labels))["accuracy"] > 0.7
    assert held_out(Classifier().fit(texts[::-1], labels[::-1], times=days[::-1]))["accuracy"] < 0.1


def test_fixed_messages_get_a_figure_and_a_confidence_for_repeats():
    rng = random.Random(0)
    labels = rng.choices(list(MESSAGES), k=1500)
    model = Classifier().fit([rng.choice(MESSAGES[label]) for label in labels], labels)
    found = held_out(model)
    assert found["repeats"]["accuracy"] == found["repeats"]["share"] == 1 and found["accuracy"] < 0.7
    assert model.decide([text for texts in MESSAGES.values() for text in texts]).confidence.min() > 0.95


def test_letters_that_json_escapes_are_not_taken_for_ids():
    texts, _ = unlearnable(100, "абвгдежзиклмнопр")
    assert len(set(find_groups([json.dumps({"type": "message", "body": text, "to": "us"}) for text in texts]))) == 100


def payments(seed, count, line="CARD PAYMENT TO {} REF {}"):
    """Each merchant has one class, which nothing but its name can tell."""
    rng = random.Random(seed)
    merchants = {"".join(rng.choices("ABCDEFGH", k=7)): rng.choice("abcde") for _ in range(200)}
    names = rng.choices(list(merchants), k=count)
    return [line.format(name, rng.randrange(10**6)) for name in names], np.array([merchants[name] for name in names])


def test_repeats_and_new_texts_each_get_their_own_confidence():
    texts, labels = payments(0, 2500)
    model = Classifier.load(Classifier().fit(texts[:1500], labels[:1500]).to_bytes())
    assert model.info()["knows_repeats"]
    for asked, truth in ((texts[1500:], labels[1500:]), payments(1, 1000)):
        found = model.decide(asked)
        assert abs(found.confidence.mean() - (found.labels == truth).mean()) < 0.08
        assert [model.classify(text).confidence for text in asked[:50]] == found.confidence[:50].tolist()


@pytest.mark.parametrize(
    ("secret", "other"),
    [("7391", "7392"), ("ann@corp.org", "bob@corp.org"), ("xKqPmZ", "xKqPmW"), ("QWXZ", "QWXY"), ("z" * 17, "y" * 17)],
)
@pytest.mark.parametrize("line", ["my key is {}, thanks", "我的密码是{}", "رمزي هو {}"])
def test_the_filter_of_repeats_holds_no_secret(line, secret, other):
    texts, labels = payments(0, 1500)
    models = [Classifier().fit([*texts, line.format(key)], [*labels, "a"]) for key in (secret, other)]
    assert models[0].ensemble_.rule.seen == models[1].ensemble_.rule.seen is not None


def test_a_removed_class_takes_the_filter_with_it():
    texts, labels = payments(0, 1500)
    model = Classifier("zstd").fit(texts, labels)
    assert model.update(["PAYMENT TO ZED", "PAYMENT TO ZOE"], ["z", "z"]).info()["knows_repeats"]
    assert not model.update(remove=["a"]).info()["knows_repeats"]


def test_no_filter_is_kept_where_it_tells_nothing_or_has_no_room():
    texts, labels = make_texts(60)
    assert not Classifier().fit(texts * 3, labels * 3).info()["knows_repeats"]
    assert not Classifier(max_size=3000).fit(*payments(0, 1500)).info()["knows_repeats"]


@pytest.mark.parametrize(("count", "shares"), [(30, (1, 1, 1)), (800, (94, 3, 3))])
@pytest.mark.parametrize("line", ["request {} to the gateway ended with status {}", "a request ended with status {1}"])
def test_a_status_code_that_decides_the_class_is_learned(line, count, shares):
    codes = random.Random(0).choices(["200", "404", "503"], shares, k=1000)
    lines = [line.format(7000 + row, code) for row, code in enumerate(codes)]
    assert Classifier().fit(lines[:count], codes[:count]).score(lines[800:], codes[800:]) == 1


def test_a_status_code_that_adds_a_label_is_learned():
    codes = random.Random(0).choices(["200", "503"], k=200)
    lines = [f"request {7000 + row} to the gateway ended with status {code}" for row, code in enumerate(codes)]
    labels = [["web", "error"] if code == "503" else ["web"] for code in codes]
    assert Classifier().fit(lines[:150], labels[:150]).score(lines[150:], labels[150:]) == 1


CODE = "Your one time code is {} and you must not share it"
CODES = [CODE.format(1000 + 37 * row) for row in range(60)]


@pytest.mark.parametrize(
    ("rows", "groups"),
    [
        ([*CODES, *[CODE.format(7391)] * 4], None),
        ([*CODES, CODE.format(7391), "It does not work\n> " + CODE.format(7391)], None),
        (["My PIN 7391 is blocked, and I leave tomorrow", "Did you type PIN 7391 at the desk?"], None),
        ([CODE.format(7391)] * 5, "abcde"),
    ],
    ids=["exported four times", "quoted", "repeated in a reply", "copied to five tickets"],
)
def test_a_number_leaves_no_trace_where_its_rows_are_not_one_plain_thread(rows, groups):
    texts, labels = make_texts(30)
    given = groups and [*[None] * len(texts), *groups]
    model = Classifier().fit(texts + rows, labels + random.Random(0).choices(list(TOPICS), k=len(rows)), given)
    assert np.array_equal(*(model.sizes([f"PIN {guess}"]) for guess in (7391, 7392)))


@pytest.mark.parametrize(
    "quote",
    [
        lambda text, row: textwrap.indent(textwrap.fill(text, 20 + row % 30), "> "),
        lambda text, row: f">> {text[row % 20 :]}\n\nSent at {row} past",
        lambda text, row: f"From: Ann\nSent: Monday\nSubject: PIN\n\n{text}",
        lambda text, row: f"\r\nOd: Ann\r\nWysłano: {row} maja\r\nTemat: PIN\r\n\r\n{text}",
        lambda text, row: f"Am {row}. Mai schrieb Ann:\n{text}",
        lambda text, row: f"<br><blockquote class=quote>{text}</blockquote>{row}",
        lambda text, row: f"> {text[row % 40 : 54 + row % 12]}",
    ],
    ids=["wrapped", "cut", "under a header", "in Polish", "unmarked", "HTML", "cut at both ends"],
)
def test_a_number_leaves_no_trace_however_many_replies_quote_it(quote):
    (texts, labels), source = make_texts(100), "I cannot sign in since the weekend, and my PIN 7391 is now blocked"
    rows = [source, *(f"{text}\n{quote(source, row)}" for row, text in enumerate(texts))]
    model = Classifier().fit(rows, ["login", *labels])
    assert np.array_equal(*(model.sizes([f"PIN {guess}"]) for guess in (7391, 7392)))


@pytest.mark.parametrize(
    "mail",
    ["We are on it.\n> {}", "{}\nOn Monday Support wrote:\n> How can we help?", "Subject: Help\nFrom: Ann\n\n{}"],
)
@pytest.mark.parametrize("unquoted", [0, 2])
def test_a_code_that_many_threads_have_is_learned(mail, unquoted):
    (texts, _), codes = unlearnable(200), ["E4711", "E9032"] * 100
    said = [f"{text[:41]} the app shows {code} when I pay {text[42:]}" for text, code in zip(texts, codes, strict=True)]
    rows = [*said[:unquoted], *map(mail.format, said[unquoted:])]
    assert Classifier().fit(rows[:150], codes[:150]).score(rows[150:], codes[150:]) == 1


def test_a_class_that_is_new_is_not_all_that_times_hold_out():
    texts, labels = make_texts(100)
    garden, _ = make_texts(80, 1, {"garden": "rose tulip hedge compost seedling trowel mulch weeds"})
    found = held_out(Classifier().fit(texts + garden, labels + ["garden"] * 80, times=range(380)))
    assert found["accuracy"] > 0.9 and max(found["answers"]) < 0.4


def test_too_few_rows_are_not_held_out_by_time():
    texts, labels = make_texts(10)
    assert held_out(Classifier().fit(texts, labels, times=range(30)))["texts"] == 30


def test_groups_that_leave_nothing_to_hold_out_are_named():
    texts, labels = make_texts(30)
    with pytest.warns(FtccWarning, match="each class are in one group"):
        Classifier().fit(texts, labels, groups=labels)
    with pytest.raises(DataError, match="or groups"):
        audit(texts, labels, labels)


def test_sample_weights_settle_a_conflict_and_0_drops_a_text():
    texts, labels = make_texts(30)
    texts, labels = [*texts, *["gizmo widget"] * 6, "spam"], [*labels, *["login", "billing"] * 3, "junk"]
    for heavy in ("login", "billing"):
        weights = [*[1] * 90, *(8 if label == heavy else 1 for label in labels[90:96]), 0]
        model = Classifier().fit(texts, labels, sample_weight=weights)
        assert model.classify("gizmo widget").label == heavy and model.classes_.tolist() == sorted(TOPICS)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"groups": [1]}, "2 texts and 1 groups"),
        ({"groups": [[1], [1]]}, "A group is a list"),
        ({"sample_weight": [1, -1]}, "position 1 is -1"),
        ({"sample_weight": [0, 0]}, "All sample weights are 0"),
        ({"times": [1, None]}, "position 1 is None"),
        ({"times": [1, date.min]}, "cannot be put in order"),
    ],
)
def test_a_bad_column_is_named(column, message):
    with pytest.raises(DataError, match=message):
        Classifier().fit(["a", "b"], ["x", "y"], **column)


def noisy(per_class, seed):
    """A quarter of the texts say nothing of their class."""
    texts, labels = make_texts(per_class, seed)
    rng = random.Random(seed)
    return [f"note {''.join(rng.choices('abcdef', k=8))}" if rng.random() < 0.25 else text for text in texts], labels


def test_a_promised_precision_holds_also_after_an_update():
    data, test = noisy(300, 0), noisy(300, 1)
    model = Classifier(precision=0.95).fit(*data)
    kept = evaluate(Classifier.load(model.to_bytes()), *test).kept
    assert kept["accuracy"] >= 0.95 and 0.6 < kept["coverage"] < 0.9
    earlier = model.min_confidence
    model.update(*noisy(50, 2), data=data)
    assert (
        model.precision == 0.95 and model.min_confidence != earlier and evaluate(model, *test).kept["accuracy"] >= 0.95
    )


def test_a_class_that_is_never_answered_is_named():
    texts, labels = make_texts(400)
    coin = random.Random(0)
    labels = [coin.choice(["heads", "tails"]) if label == "shipping" else label for label in labels]
    with pytest.warns(FtccWarning, match="never answers .*'heads'"):
        model = Classifier(precision=0.8, min_confidence={}).fit(texts, labels)
    assert {*model.predict(texts)} == {"billing", "login", None}


def test_a_score_may_be_weighted():
    texts, labels = make_texts(20)
    assert Classifier().fit(texts, labels).score(texts[:2], [labels[0], "other"], sample_weight=[3, 1]) == 0.75


def test_a_promise_that_cannot_be_kept_is_refused_or_withdrawn():
    with pytest.raises(DataError, match=r"cannot promise a precision of 0.99.*would take about"):
        Classifier(precision=0.99).fit(*make_texts(20))
    model = Classifier("gzip:cpc=1", precision=0.8).fit(*make_texts(60))
    with pytest.warns(FtccWarning, match="withdrawn"):
        model.update(remove=["login"])
    assert model.precision is None


def test_a_model_knows_its_training_file():
    texts, labels = make_texts(500)
    model = Classifier.load(Classifier().fit(texts, labels).to_bytes())
    assert model.share_seen(texts[::-2]) > 0.6 and model.share_seen(make_texts(500, 1)[0]) == 0
