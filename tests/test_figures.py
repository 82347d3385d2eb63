"""What the default reaches on public data, where it is at hand."""

import pytest
from sklearn.metrics import roc_auc_score

from ftcc_core import Classifier, evaluate


def test_confidence_tells_texts_that_fit_no_class(shared):
    known, unknown = shared("clinc150", "test")[0], shared("clinc150", "oos")[0]
    confidence = Classifier().fit(*shared("clinc150", "train")).decide(known + unknown).confidence
    assert (
        roc_auc_score([True] * len(known) + [False] * len(unknown), confidence) >= 0.94
    )  # It varies by 0.002 with the folds.


def test_rare_classes_are_chosen_too(shared):
    found = evaluate(Classifier().fit(*shared("ohsumed", "train")), *shared("ohsumed", "test"))
    assert found.macro_f1 >= 0.66


@pytest.mark.parametrize(("name", "least"), [("wisesight", 0.71), ("dga_domains", 0.85), ("goemotions", 0.56)])
def test_fit_adapts_to_noisy_labels_and_short_strings(shared, name, least):
    assert evaluate(Classifier().fit(*shared(name, "train")), *shared(name, "test")).micro_f1 >= least


def test_no_member_runs_for_a_negligible_weight(shared):
    model = Classifier(["phrase", "zstd", "brotli", "lz4", "gzip"], n_jobs=2).fit(*shared("ag_news", "train"))
    assert [member for member in model.info()["members"] if 0 < member["weight"] < 0.01] == []
