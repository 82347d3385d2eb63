import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import SHARED_DATA
from ftcc_core import Classifier, OptionError, distill
from ftcc_core.cli.app import run
from ftcc_core.evaluation.bands import frontier


def information(mass):
    joint = mass / mass.sum()
    apart = joint.sum(axis=0) * joint.sum(axis=1, keepdims=True)
    return (joint[joint > 0] * np.log2(joint[joint > 0] / apart[joint > 0])).sum()


def test_the_closed_form():
    """Equal priors, and the densities 4xy and 4(1-x)(1-y) on the unit square."""
    x, y = np.meshgrid(*[(np.arange(1500) + 0.5) / 1500] * 2)
    densities = [(x * y).ravel(), ((1 - x) * (1 - y)).ravel()]
    cell = (densities[0] / sum(densities) * 2000).astype(int)
    mass = np.array([np.bincount(cell, density) for density in densities])
    assert information(mass) == pytest.approx(0.470747, abs=2e-5)
    corners = frontier(np.arange(mass.shape[1]), mass, 5)
    assert [corner.information for corner in corners] == pytest.approx(
        [0, 0.34998, 0.41499, 0.43856, 0.44976], abs=2e-5
    )
    assert corners[1].entropy == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "unbinned", "binned"),
    [
        ("FashionMNISTF", 0.6189, [0.4764, 0.5720, 0.5862, 0.5967]),
        ("MNISTF", 0.9287, [0.8334, 0.8823, 0.8890, 0.8951]),
        ("CIFARQ", 0.7020, [0.5722, 0.6751, 0.6883, 0.6925]),
    ],
)
def test_tegmark_and_wu_s_curves(name, unbinned, binned):
    path = SHARED_DATA / "distillation" / f"{name}.csv"
    if not path.exists():
        pytest.skip("needs the authors' curves in ../shared/data")
    values, *curves = np.loadtxt(path, delimiter=",").T
    mass = np.array([np.diff(curve) / curve[-1] for curve in curves])
    assert information(mass) == pytest.approx(unbinned, abs=1e-4)
    assert [corner.information for corner in frontier(values[1:], mass, 5)[1:]] == pytest.approx(binned, abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)).filter(any), min_size=1, max_size=8))
def test_no_binning_beats_the_programme_s(counts):
    mass = np.array(counts, float).T
    corners = frontier(np.arange(len(counts)), mass, 4)
    for bins in range(1, min(len(counts), 4) + 1):
        every = combinations(range(1, len(counts)), bins - 1)
        best = max(information(np.add.reduceat(mass, [0, *edges], axis=1)) for edges in every)
        corner = corners[:bins][-1]
        assert corner.information == pytest.approx(best, abs=1e-9)
        assert information(np.add.reduceat(mass, [0, *corner.edges], axis=1)) == pytest.approx(best, abs=1e-9)


def test_saved_bands_are_those_that_were_printed(hard, tmp_path, capsys):
    _, texts, labels, folder = hard
    saved = tmp_path / "banded.ftcc"
    command = ["distill", str(folder / "model.ftcc"), str(folder / "test.csv")]
    assert run([*command, "--json", "-o", str(saved)]) == 0
    printed = json.loads(capsys.readouterr().out)["bands"]
    answers = Classifier.load(saved).decide(texts)
    right = np.array(answers.labels) == labels
    assert [(band["count"], band["accuracy"]) for band in printed] == [
        ((answers.bands == band).sum(), right[answers.bands == band].mean()) for band in range(3)
    ]
    assert run(command) == 0
    advice = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Band ")]
    assert len(advice) == 3
    assert advice[-1].endswith("Have a person label these.")
    assert run([*command, "--frontier"]) == 0
    assert "(entropy)" in capsys.readouterr().out


def test_answers_that_are_all_right_give_one_band(hard):
    model, texts, _, _ = hard
    assert distill(model, texts, model.predict(texts)).edges == []
    with pytest.raises(OptionError, match="2 to 20"):
        distill(model, texts, model.predict(texts), bands=1)
