import numpy as np
import pytest

from conftest import make_texts
from ftcc_core import Classifier, FtccWarning, OptionError
from ftcc_core.voting.thresholds import NEVER, Cut, find_thresholds

DRAWS = 200


def find(confidence, credit, precision=0.95, groups=None, chosen=None, **more):
    count = len(confidence)
    chosen = np.zeros(count, int) if chosen is None else chosen
    groups = np.arange(count) if groups is None else groups
    return find_thresholds(confidence, credit * 1.0, chosen, groups, chosen.max() + 2, precision, **more)


@pytest.mark.parametrize("count", [60, 400, 4000])
@pytest.mark.parametrize("copies", [1, 5])
def test_luck_seldom_passes_where_no_threshold_reaches_the_precision(count, copies):
    """The worst case for trying many thresholds: each is just short."""
    random, passed = np.random.default_rng(0), 0
    groups = np.repeat(np.arange(count), copies)
    for _ in range(DRAWS):
        confidence = random.random(count)[groups] + 1e-4 * random.random(len(groups))
        passed += not find(confidence, (random.random(count) < 0.949)[groups], groups=groups).shortfall
    assert passed <= 0.12 * DRAWS


def test_the_promise_is_kept_at_a_small_cost_in_coverage():
    """An answer is right with the chance that its confidence says, so a floor of 0.8 is the ideal for 0.9."""
    random, floors = np.random.default_rng(0), []
    for _ in range(DRAWS):
        confidence = random.uniform(0.5, 1, 3000)
        floors.append(find(confidence, random.random(3000) < confidence, 0.9).floors[0])
    assert np.mean(np.array(floors) >= 0.8) >= 0.9
    assert np.median(floors) < 0.86


def test_a_threshold_never_separates_a_tie():
    confidence, credit = np.repeat([0.9, 0.5], 200), np.arange(400) < 300
    assert find(confidence, credit).outcomes == [([0, 1], Cut(0.9, 0.5, 1.0, 200))]


def test_the_texts_that_it_asks_for_are_enough():
    short = find(np.linspace(0.5, 0.9, 20), np.ones(20)).shortfall
    assert "too few" in short.reason and 45 <= short.texts_needed < 70
    assert not find(np.linspace(0.5, 0.9, short.texts_needed + 1), np.ones(short.texts_needed + 1)).shortfall
    assert not find(np.linspace(0.5, 0.9, 20), np.ones(20), short.reachable).shortfall


def test_each_shortfall_has_its_reason():
    confidence = np.linspace(0.9, 0.1, 1000)
    poor = find(confidence, np.arange(1000) % 4 > 0).shortfall
    assert "would not help" in poor.reason and poor.texts_needed is None and 0.65 < poor.reachable < 0.75
    assert "near copies count as 10" in find(confidence, np.ones(1000), groups=np.arange(1000) // 100).shortfall.reason
    assert "No number of texts" in find(confidence, np.ones(1000), 1).shortfall.reason
    with pytest.raises(OptionError, match=r"0\.95"):
        find(confidence, np.ones(1000), 95)


def test_small_classes_share_a_threshold_and_a_poor_class_abstains():
    chosen = np.repeat(np.arange(12), [500, 500, *[25] * 10])
    credit = (chosen != 1) | (np.arange(len(chosen)) % 2 == 0)
    found = find(np.linspace(0.9, 0.1, len(chosen)), credit, chosen=chosen, per_class=True)
    assert [pool for pool, _ in found.outcomes] == [[0], [1], list(range(2, 13))]
    assert found.floors[1] == NEVER and set(found.floors[2:]) == {0.1} and not found.shortfall


def test_other_class_weights_do_not_void_a_promise_silently():
    model = Classifier(precision=0.8).fit(*make_texts(60))
    with pytest.warns(FtccWarning, match="promised under other class weights"):
        model.set_params(class_weight="balanced")
