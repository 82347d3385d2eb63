import json
import math

import numpy as np
import pytest

from conftest import make_texts
from ftcc_core import Classifier, FtccWarning, compare
from ftcc_core.cli.app import run
from ftcc_core.evaluation.compare import paired_test
from ftcc_core.tables.write import write_records

LATER = make_texts(30, seed=1)


@pytest.fixture(scope="module")
def good(tickets):
    return Classifier().fit(*tickets)


@pytest.fixture(scope="module")
def poor(tickets):
    """It has never seen the class shipping."""
    return Classifier().fit(*zip(*[row for row in zip(*tickets, strict=True) if row[1] != "shipping"], strict=True))


@pytest.mark.parametrize(("fixed", "broken"), [(0, 0), (6, 0), (3, 12), (40, 40), (1100, 1000)])
def test_with_one_text_a_unit_the_test_is_mcnemar_s(fixed, broken):
    differences = np.repeat([1, -1, 0], [fixed, broken, 5])
    exact = 2 * sum(math.comb(fixed + broken, k) for k in range(min(fixed, broken) + 1)) / 2 ** (fixed + broken)
    assert paired_test(differences, np.arange(len(differences))) == pytest.approx(min(exact, 1), rel=1e-3)


def test_a_lost_class_is_named(good, poor):
    found = compare(good, poor, *LATER)
    assert (found.verdict, found.broken - found.fixed, found.gain) == ("worse", 30, pytest.approx(-1 / 3))
    assert found.gain_low < found.gain < found.gain_high < 0
    assert (found.classes[0].label, found.classes[0].broken, found.classes[0].verdict) == ("shipping", 30, "worse")
    assert {(each.label, each.old, each.effect) for each in found.changes} == {("shipping", "shipping", "broken")}
    assert compare(poor, good, *LATER).verdict == "better"


def test_a_model_equals_itself_whatever_the_labels_type(tickets):
    number = {"billing": 1, "login": 2, "shipping": 3}
    old, new = (Classifier().fit(tickets[0], [kind(number[y]) for y in tickets[1]]) for kind in (int, str))
    found = compare(old, new, LATER[0], [number[label] for label in LATER[1]])
    assert (found.verdict, found.changed, found.p_value, found.old.accuracy) == ("undecided", 0, 1, 1)


def test_copies_and_threads_are_no_further_evidence(good, poor):
    assert compare(good, poor, LATER[0][:6] * 20, LATER[1][:6] * 20).p_value == 0.5
    assert compare(good, poor, *LATER, groups=[row // 30 for row in range(90)]).p_value == 0.25


def test_several_labels_a_text(tickets, poor):
    new = Classifier().fit(tickets[0], [[label] for label in tickets[1]])
    assert compare(poor, new, LATER[0], [[label] for label in LATER[1]]).verdict == "better"


def test_training_texts_are_noticed(good, tickets):
    with pytest.warns(FtccWarning, match="new model's figures are too good"):
        assert compare(Classifier().fit(*LATER), good, *tickets).new.training_data


def test_the_exit_code_gates_a_release_and_each_model_reads_its_own_columns(tickets, poor, tmp_path, capsys):
    old, new, train, data = (str(tmp_path / name) for name in ("old.ftcc", "new.ftcc", "train.csv", "data.csv"))
    write_records(tmp_path / "train.csv", [{"body": t, "label": y} for t, y in zip(*tickets, strict=True)])
    write_records(tmp_path / "data.csv", [{"body": t, "text": "?", "label": y} for t, y in zip(*LATER, strict=True)])
    assert run(["train", train, "--text", "body", "-o", old]) == 0
    poor.save(new)
    capsys.readouterr()
    assert run(["compare", old, new, data, "--json"]) == 3
    found = json.loads(capsys.readouterr().out)
    assert found["old"]["accuracy"] == 1 and found["new"]["accuracy"] == pytest.approx(1 / 3)
    assert run(["compare", new, old, data, "--require", "better"]) == 0
    assert capsys.readouterr().out.startswith("The new model is better")
    assert run(["compare", old, new, data, "--require", "nothing"]) == run(["compare", old, old, data]) == 0
    assert run(["compare", old, old, data, "--require", "better"]) == 3
