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
    st.lists(
        st.text(max_size=5) | st.sampled_from(["<p>", "<b>", "&lt;", "<!--", " the ", "的", "<table>", "ß", "\n> "])
    ).map("".join),
    st.sampled_from(["text", "words", "characters"]),
    st.booleans(),
)
@example("\ud800 \0 <", "text", True)
@example("", "characters", True)
def test_trace_agrees_with_apply_and_stays_within_the_text(text, unit, strip_html):
    transform = Representation(strip_html, True, ("the", "的"), unit, strip_quotes=True)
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


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("re<!-- x -->fu<wbr>nd<span hidden>ad</span><![if !mso]> R&D", "refund R&D"),
        ('<p style="color:red; DISPLAY: none">ad<p>seen<li hidden>ad<li>too', "seen too"),
        ('<td style="font-size:0px">ad<div style="font-size:0.9em">seen</div></td>', "seen"),
        ('<i style="visibility:hidden">ad<b style="visibility:visible">seen</b></i>', "seen"),
        ('<div style="max-height:0;overflow:hidden">ad</div><p style="opacity:0.5">seen', "seen"),
        ("<style>.a,#b{display:none}@media print{.c{display:none}}</style><p class='x a'>ad<p class=c>seen", "seen"),
        ("<blockquote>seen</blockquote>&gt; too <a href='", "seen > too"),
        ("<div>" * 50_000 + "seen" + "</p>" * 50_000 + "<a " * 50_000, "seen"),
        ("<style>.a{font-size:0}.b{font-size:9px}</style><p class=a>ad<b class=b>seen", "seen"),
        ("<style>#a{height:0}#a{overflow:hidden}#a{font-size:9px}</style><p id=a>ad<p>seen", "seen"),
    ],
    ids=range(10),
)
def test_html_gives_what_a_browser_shows(markup, shown):
    assert representation(strip_html="true").apply([markup]) == [shown]


def test_format_1_keeps_its_way_with_html():
    old = Representation.from_state({"strip_html": True, "casefold": False, "stop_words": [], "unit": "text"})
    assert Representation.from_state(old.state()).apply(["a<!-- -->b<p hidden>c"]) == ["a b c"]


@pytest.mark.parametrize(
    "rest",
    [
        "\nOn 1 May 2024, Ann wrote:\n> Where is it?\n>> Earlier",
        "\nKind regards,\nAnn Lee\nAnalyst\n+44 20 7946 0000\n\nAm 1. Mai schrieb Bo:\n\n> Wo?",
        "-- \nAnn, whose signature is a long line of many words",
        "\nSent from my phone\n\n-----Original Message-----\nFrom: Bo\n\nEarlier",
        "\nFrom: Bo\nSent: Monday\nTo: Ann\n\nEarlier",
    ],
)
def test_quotes_and_signatures_are_dropped(rest):
    own = "Thanks\nMy parcel is late.\n"
    assert representation(strip_quotes="true").trace(own + rest).text == own


def test_only_quotes_are_dropped():
    kept = ["> nothing but a quote", "From: Ann\nSubject: parcel\nLate", "Hi\nThanks!\nWhere is my parcel?", ""]
    assert representation(strip_quotes="true").apply(kept) == kept
    both = representation(strip_quotes="true", strip_html="true")
    assert both.apply(["<p>Late<p>Ann wrote:<blockquote>Where?</blockquote>"]) == ["Late"]
