import json
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ftcc_core import Classifier, OptionError
from ftcc_core.data.representation import REPRESENTATION_OPTIONS, Representation
from ftcc_core.plugin.options import resolve


def representation(**given):
    return Representation.from_options(resolve(REPRESENTATION_OPTIONS, given))


def test_the_default_leaves_texts_alone():
    texts = ["<b>The</b> Text"]
    assert representation().is_identity
    assert representation().apply(texts) is texts


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({"casefold": "true"}, "Straße İS ΟΔΟΣ", "strasse i̇s οδοσ"),
        ({"stop_words": "en"}, "The parcel isn’t in the theatre", "parcel theatre"),
        ({"stop_words": "en+de"}, "the Paket für uns", "Paket "),
        ({"stop_words": "de"}, unicodedata.normalize("NFD", "für Pakete"), "Pakete"),
        ({"stop_words": "zh"}, "我们的账单", "账单"),
        ({"unit": "words"}, "Don't  pay, (yet)! हिन्दी 账单", "Don't pay yet हिन्दी 账 单"),
        ({"unit": "characters"}, " ab  e\u0301\r\n", "a b _ e\u0301"),
        ({"strip_html": "true"}, "<p>re<b>fund</b> &amp; go</p><p>now<script>x<y</script></p>", "refund & go now"),
        ({"strip_html": "true"}, "<title>Bill</title><!-- no -->1 < 2<br>账单", "Bill 1 < 2 账单"),
    ],
)
def test_each_step(options, text, expected):
    assert representation(**options).apply([text]) == [expected]


def test_offsets_lead_back_through_every_step():
    text = '<a href="refund">The</a> <style>refund</style>Straße caf&eacute; RE<i>FUND</i>!'
    traced, starts, ends = representation(strip_html="on", casefold="on", stop_words="en", unit="words").trace(text)
    assert traced == "strasse café refund"
    sources = [text[starts[traced.index(word)] : ends[traced.index(word) + len(word) - 1]] for word in traced.split()]
    assert sources == ["Straße", "caf&eacute;", "RE<i>FUND"]


@given(
    st.lists(st.text(max_size=5) | st.sampled_from(["<p>", "<b>", "&lt;", "<!--", " the ", "的", "<table>", "ß"])).map(
        "".join
    ),
    st.sampled_from(["text", "words", "characters"]),
    st.booleans(),
)
@example("\ud800 \0 <", "text", True)
@example("", "characters", True)
def test_trace_agrees_with_apply_and_stays_within_the_text(text, unit, strip_html):
    transform = Representation(strip_html, True, ("the", "的"), unit)
    traced, starts, ends = transform.trace(text)
    assert [traced] == transform.apply([text])
    assert len(starts) == len(ends) == len(traced)
    assert ((starts >= 0) & (starts <= ends) & (ends <= len(text))).all()


def test_a_model_keeps_its_stop_words_without_the_file(tmp_path, tickets):
    words = tmp_path / "words.txt"
    words.write_bytes("\ufeffInvoice\r\n\r\nkind regards\r\n".encode())
    Classifier(f"gzip:stop_words={words}").fit(*tickets).save(tmp_path / "model.ftcc")
    words.unlink()
    with_them, without = Classifier.load(tmp_path / "model.ftcc").sizes(["Kind regards invoice parcel", "parcel"])[0]
    assert (with_them == without).all()


def test_unknown_stop_words_list_the_languages():
    with pytest.raises(OptionError, match=r"klingon is no language.* de "):
        representation(stop_words="klingon")


def test_state_survives_json_and_junk_is_refused():
    original = representation(stop_words="fr", unit="words")
    assert Representation.from_state(json.loads(json.dumps(original.state()))) == original
    for junk in [None, {}, *({**original.state(), **bad} for bad in ({"unit": "x"}, {"stop_words": [1]}, {"new": 1}))]:
        with pytest.raises(ValueError, match="representation"):
            Representation.from_state(junk)
