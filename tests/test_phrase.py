import contextlib
import random
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ftcc_phrase as phrase
from conftest import TOPICS, make_texts
from ftcc_core import Classifier, LabelMatrix

DEFAULTS = {option.name: option.default for option in phrase.describe().options}
ANY_TEXT = st.lists(
    st.text(st.characters(), max_size=9) | st.sampled_from(["Invoice ", "the", " ", "PASSWORD", "账单", "x" * 40]),
    max_size=30,
).map("".join)


def trained(texts, labels, **options):
    classes, indices = np.unique(labels, return_inverse=True)
    matrix = LabelMatrix(np.arange(len(texts) + 1), indices, len(classes), False)
    return phrase.train_classes(texts, matrix, np.arange(len(texts)), None, DEFAULTS | options, {})


@pytest.fixture(scope="module")
def dictionary(tickets):
    return trained(tickets[0] + ["我的账单错了", "账单 refund"], tickets[1] + ["billing"] * 2)


@given(ANY_TEXT.map(lambda text: text.encode("utf-8", "surrogatepass")) | st.binary())
@example(b"")
@example("\u0301½ ﷺ İ ẞ\r\n\0 Refund,INVOICE  𠀀".encode())
def test_any_bytes_round_trip(dictionary, data):
    for index in (0, 2):
        own = phrase.class_dictionary(dictionary, index)
        assert phrase.decompress(phrase.compress(data, own), own) == data


@given(
    st.lists(ANY_TEXT, min_size=2, max_size=5),
    st.sampled_from(["phrase", "phrase:entries=3", "phrase:opening=8,focus=2,cost=1000"]),
)
@example(["wait…", "so… ½", "¨ ½"], "phrase")
@example(["", ""], "phrase")
def test_any_texts_train(texts, member):
    model = Classifier(member).fit(texts, [index % 2 for index in range(len(texts))])
    answers = Classifier.load(model.to_bytes()).decide(texts)
    assert ((answers.confidence >= 0) & (answers.confidence <= 1)).all()
    own = phrase.train_dictionary([text.encode("utf-8", "surrogatepass") for text in texts], None, DEFAULTS)
    data = " ".join(texts).encode("utf-8", "surrogatepass")
    assert phrase.decompress(phrase.compress(data, own), own) == data


@given(st.data())
def test_damaged_data_are_refused_or_decoded_but_never_crash(dictionary, data):
    own = phrase.class_dictionary(dictionary, 0)
    packed = bytearray(phrase.compress(b"Please refund my invoices, and reset the password.", own))
    packed[data.draw(st.integers(0, len(packed) - 1))] ^= data.draw(st.integers(1, 255))
    with contextlib.suppress(ValueError):
        assert isinstance(phrase.decompress(bytes(packed), own), bytes)
    with pytest.raises(ValueError, match="damaged"):
        phrase.decompress(bytes(packed[:6]), own)


def test_the_sizes_are_what_the_coder_writes(hard):
    _, texts, labels, _ = hard
    joint = trained(texts, labels)
    text = " ".join(text for text, label in zip(texts, labels, strict=True) if label == labels[0]) + " refundings"
    sizes, parts = phrase.prepare_classes(joint)([text])[0], phrase.prepare_phrases(joint)(text).bits.sum(axis=0)
    outputs = [phrase.compress(text.encode(), phrase.class_dictionary(joint, index)) for index in range(len(sizes))]
    streams = np.array([8 * int.from_bytes(output[4:8], "little") for output in outputs])
    # The range coder writes whole 32-bit words.
    assert np.abs(streams - parts).max() < 64 < np.ptp(parts) / 2
    assert len({8 * len(output) - stream for output, stream in zip(outputs, streams, strict=True)}) == 1
    assert np.ptp(sizes - parts) < 1e-6


def test_it_really_compresses(dictionary, new_tickets):
    data = " ".join(new_tickets[0]).encode()
    assert len(phrase.compress(data, phrase.class_dictionary(dictionary, 0))) < len(data) / 3


@given(ANY_TEXT)
def test_sizes_do_not_depend_on_unicode_form_or_on_where_blocks_fall(dictionary, text):
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    shifted = [" " * spaces + "a " + text for spaces in (0, 1, 15, 29, 30, 31)]
    sizes = phrase.prepare_classes(dictionary)(forms + shifted)
    assert (sizes[0] == sizes[1]).all() and (sizes[2:] == sizes[2]).all()


def test_every_precomposed_character_agrees_with_its_parts():
    composed = [c for c in map(chr, range(sys.maxunicode)) if unicodedata.normalize("NFD", c) != c]
    texts = [f"x{unicodedata.normalize('NFC', c)}y" for c in composed]
    sizes = phrase.prepare_classes(trained(texts, [index % 7 for index in range(len(texts))]))
    assert (sizes(texts) == sizes([unicodedata.normalize("NFD", text) for text in texts])).all()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don’t re-send it… OK?", ["Don", "’", "t", "re", "-", "send", "it", "…", "…", "…", "OK", "?"]),
        ("我的iPhone坏了。", ["我", "的", "iPhone", "坏", "了", "。"]),
        ("ใบแจ้งหนี้", ["ใ", "บ", "แ", "จ้", "ง", "ห", "นี้"]),
        ("«Счёт\u00a0№5» नमस्ते 안녕 👍🏽", ["«", "Счёт", "№5", "»", "नमस्ते", "안녕", "👍", "🏽"]),
    ],
)
def test_tokens_follow_unicode(dictionary, text, tokens):
    parts = phrase.prepare_phrases(dictionary)(text)
    assert [text[start:end] for start, end in zip(parts.starts[1:], parts.ends[1:], strict=True)] == tokens


@pytest.mark.parametrize(
    ("first", "second", "query"),
    [
        ("我的账单多收了钱", "快递还没有送到家", "账单不对"),
        ("ขอใบแจ้งหนี้ใหม่", "พัสดุยังไม่มาถึง", "ใบแจ้งหนี้ผิด"),
        ("возврат оплаты", "доставка посылки", "ОПЛАТОЙ"),
        ("straße", "weg", "STRASSE"),
        ("refund", "parcel", "ｒｅｆｕｎｄｓ"),
        ("donaudampfschifffahrtsgesellschaftskapitän", "donaudampfschifffahrtsgesellschaftsmatrose", None),
    ],
)
def test_it_generalises_in_any_script(first, second, query):
    model = Classifier().fit([first, first + " .", second, second + " .", second + " !"], ["a", "a", "b", "b", "b"])
    assert model.classify(query or first).label == "a"


def shared_bits(sizes, texts):
    return sizes(texts).mean(axis=1) - sizes([""]).mean()


def test_unknown_words_cost_more_than_known_ones_in_every_script():
    known, unknown = ["refund", "возврат", "वापसी", "환불", "退", "คื"], ["zyxwvu", "щъэфжцх", "झुठौघ", "퀭뷁", "鑫", "ฬู"]
    sizes = phrase.prepare_classes(trained([f"{word} {tag}" for word in known for tag in "ab"], ["a", "b"] * 6))
    assert np.isfinite(sizes([""])).all()
    assert shared_bits(sizes, known).max() < shared_bits(sizes, unknown).min()


def test_an_unknown_word_costs_less_where_its_letters_are_familiar():
    texts = [f"{prefix}{stem}" for stem in ("fund", "ship") for prefix in ("re", "un", "pre", "over")]
    sizes = phrase.prepare_classes(trained(texts, ["a"] * 4 + ["b"] * 4))
    known, familiar, strange = shared_bits(sizes, ["refund", "defund", "zyxwvq"])
    assert known < familiar < strange


def test_entries_keeps_the_most_telling(tickets, new_tickets):
    model = Classifier("phrase:entries=30").fit(*tickets)
    assert model.score(*new_tickets) == 1
    telling = {
        word
        for text in new_tickets[0]
        for word in text.split()
        if any(span.end for span in model.explain(word).members[0].spans)
    }
    assert 20 < len(telling) <= 30 and telling <= set(" ".join(TOPICS.values()).split())


def test_two_thousand_classes():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(8000)]
    topics = {index: " ".join(words[4 * index : 4 * index + 4]) for index in range(2000)}
    model = Classifier().fit(*make_texts(3, topics=topics))
    assert Classifier.load(model.to_bytes()).score(*make_texts(1, 1, topics)) > 0.98


@given(st.lists(ANY_TEXT, max_size=8), st.sampled_from([1, 300]))
def test_a_size_never_depends_on_the_batch(dictionary, texts, times):
    sizes = phrase.prepare_classes(dictionary)
    assert sizes(texts * times).tolist() == [sizes([text])[0].tolist() for text in texts] * times


def test_a_huge_text_among_small_ones(dictionary):
    sizes = phrase.prepare_classes(dictionary)
    texts = ["refund", "账单 zq. " * 200_000, "refund", "ﷺ½" * 150_000] + ["refund"] * 600
    assert (sizes(texts)[[2, 255, 256, 603]] == sizes(["refund"])).all()
    assert sizes(texts)[1].argmin() == 0
