import os
import shutil
import subprocess

import pytest
from selectolax.lexbor import LexborHTMLParser

from conftest import TOPICS, make_texts
from ftcc_core import Classifier, Dataset, OptionError, benchmark, evaluate, write_evaluation_report, write_report

MARKUP = '</text></svg><script>document.title="ran"</script><img src=x> $a^$ {{ 7*7 }}'


def parsed(path):
    return LexborHTMLParser(path.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def odd_page(tmp_path_factory):
    """A benchmark of two classes in which the name, a label and a mistaken text all hold markup."""
    label = "<i>$x^$ 账单\u202e"
    topics = {label: TOPICS["billing"], "login": TOPICS["login"]}
    texts, labels = make_texts(10, 1, topics)
    test = [*texts, f"password {MARKUP} \x1b\ud800 locked account reset"], [*labels, label]
    path = tmp_path_factory.mktemp("report") / "page.html"
    dataset = Dataset.given(MARKUP, make_texts(30, 0, topics), test)
    write_report(path, benchmark(dataset, ["phrase"], peers=["memorise"], timing_seconds=0.01))
    return path


def test_users_text_stays_text_and_nothing_is_fetched(odd_page):
    page = parsed(odd_page)
    assert not page.css("script, img, i, link, iframe, [src]")
    assert page.css_first("h2").text() == MARKUP
    assert page.css_first(".mistake p[dir]").text() == f"password {MARKUP} \\x1b\\ud800 locked account reset"
    assert "<i>$x^$ 账单\\u202e" in [node.text() for node in page.css("svg text")]


def test_a_page_has_its_charts_and_marked_mistakes(odd_page):
    page = parsed(odd_page)
    charts = [node.parent.attributes["aria-label"] for node in page.css("svg")]
    assert charts == ["Accuracy against speed", "Reliability curve", "Coverage curve", "Confusion matrix"]
    assert any("locked" in mark.text() for mark in page.css("mark[class^=for]"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_runs_nothing(odd_page, tmp_path):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shown = subprocess.run(["chromium", *flags, "--dump-dom", odd_page.as_uri()], capture_output=True, check=True)
    page = LexborHTMLParser(shown.stdout)
    assert (page.css_first("title").text(), len(page.css("svg"))) == ("ftcc bench", 4)


def test_150_classes_are_all_named(tmp_path):
    topics = {f"class {n}": f"a{n} b{n} c{n // 2}" for n in range(150)}
    model, test = Classifier().fit(*make_texts(3, 0, topics)), make_texts(1, 1, topics)
    write_evaluation_report(tmp_path / "page.html", model, evaluate(model, *test), test[0])
    names = [node.text() for node in parsed(tmp_path / "page.html").css("[aria-label='Confusion matrix'] text")]
    assert all(names.count(name) == 2 for name in topics)


def test_several_labels_a_text(tmp_path, tickets):
    model = Classifier().fit(tickets[0], [[label] for label in tickets[1]])
    found = evaluate(model, ["invoice refund", "parcel courier", ""], [["billing", "login"], ["new"], []])
    write_evaluation_report(tmp_path / "page.html", model, found)
    assert len(parsed(tmp_path / "page.html").css(".mistake")) == len(found.mistakes) >= 2


def test_a_mistake_is_marked_against_its_true_label(tmp_path, tickets):
    model, text = Classifier().fit(*tickets), "invoice refund payment password"
    assert [label for label, _ in model.classify(text, top=3).top] == ["billing", "login", "shipping"]
    write_evaluation_report(tmp_path / "page.html", model, evaluate(model, [text], ["shipping"]))
    assert [node.text() for node in parsed(tmp_path / "page.html").css(".mistake span")] == [
        "for billing",
        "for shipping",
    ]


def test_a_report_does_not_replace_data(hard, tmp_path):
    model, texts, labels, _ = hard
    (tmp_path / "test.csv").write_text("precious")
    with pytest.raises(OptionError, match="not a report"):
        write_evaluation_report(tmp_path / "test.csv", model, evaluate(model, texts[:3], labels[:3]))
    assert (tmp_path / "test.csv").read_text() == "precious"
