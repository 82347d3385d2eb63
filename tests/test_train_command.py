"""What `train`, `update` and `info` say of held-out texts, and the options that shape them."""

import csv
import random

import pytest

from conftest import make_texts
from ftcc_core import Classifier
from ftcc_core.cli.app import run


@pytest.fixture
def ftcc(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def ftcc(line, **columns):
        """Writes any columns to data.csv first. Gives the exit code, and all that was printed."""
        if columns:
            with (tmp_path / "data.csv").open("w", newline="") as file:
                csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return run(line.split()), "".join(capsys.readouterr())

    return ftcc


def test_repeats_get_a_figure_of_their_own(ftcc):
    texts, labels = make_texts(10)
    _, said = ftcc("train data.csv -o m.ftcc", text=texts * 20, label=labels * 20)
    assert "new texts and 1.000 on" in said and "100% of the rows repeat another" in said
    assert "new texts and 1.000 on" in ftcc("info m.ftcc")[1]


def test_the_columns_reach_the_library(ftcc):
    texts, labels = make_texts(40)
    rng = random.Random(0)
    threads, days, weights = (rng.choices(values, k=120) for values in (range(60), range(300), (0, 1, 3)))
    line = "train data.csv -o m.ftcc --group thread --time day --sample-weight w --class-weight balanced"
    assert ftcc(line, text=texts, label=labels, thread=threads, day=days, w=weights)[0] == 0
    expected = Classifier(class_weight="balanced").fit(texts, labels, threads, weights, times=days).info()
    found = Classifier.load("m.ftcc").info()
    assert [found[key] for key in ("held_out", "classes", "class_weight")] == [
        expected[key] for key in ("held_out", "classes", "class_weight")
    ]


def test_a_precision_is_promised_in_one_step_or_nothing_is_saved(ftcc, tmp_path):
    texts, labels = make_texts(100)
    code, said = ftcc("train data.csv -o m.ftcc --precision 0.999", text=texts, label=labels)
    assert code == 1 and "It would take about" in said and not (tmp_path / "m.ftcc").exists()
    assert (
        "For a precision of 0.9, it abstains below each"
        in ftcc("train data.csv -o m.ftcc --precision 0.9 --per-class")[1]
    )
    assert "For a precision of 0.9" in ftcc("update m.ftcc --remove login --data data.csv -o new.ftcc")[1]
    assert set(Classifier.load("new.ftcc").min_confidence) == {"billing", "shipping"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--per-class", "needs --precision"),
        ("--precision 0.9 --min-confidence 0.5", "Give one of them"),
        ("--class-weight login=2 --class-weight login=3", "names a class twice"),
        ("--class-weight balanced --class-weight login=3", "balanced alone"),
    ],
)
def test_options_that_clash_are_refused(ftcc, options, message):
    texts, labels = make_texts(2)
    code, said = ftcc(f"train data.csv -o m.ftcc {options}", text=texts, label=labels)
    assert code == 1 and message in said


def test_few_labels_get_one_line_of_advice(ftcc):
    for per_class, advised in ((5, True), (30, False)):
        texts, labels = make_texts(per_class)
        assert ("--unlabelled" in ftcc("train data.csv -o m.ftcc", text=texts, label=labels)[1]) == advised
