import json
import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.preprocessing import MultiLabelBinarizer

from conftest import make_texts
from ftcc_core import Classifier, DataError, FtccWarning, OptionError, evaluate
from ftcc_core.cli.app import run
from ftcc_core.evaluation import metrics
from ftcc_core.tables.write import write_records


@pytest.fixture(scope="module")
def model(tickets):
    return Classifier().fit(*tickets)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abce")), min_size=1))
def test_scores_equal_scikit_learn_s(pairs):
    labels, predicted = zip(*pairs, strict=True)
    scores = metrics.score(labels, predicted)
    assert scores.accuracy == pytest.approx(reference.accuracy_score(labels, predicted))
    for kind in ("macro", "micro", "weighted"):
        assert getattr(scores, f"{kind}_f1") == pytest.approx(reference.f1_score(labels, predicted, average=kind))
    each = np.transpose(reference.precision_recall_fscore_support(labels, predicted, average=None, zero_division=0))
    assert np.allclose([[row.precision, row.recall, row.f1, row.support] for row in scores.classes], each)


def test_multi_label_scores():
    labels, predicted = [["a", "b"], ["a"], ["c"], ["b"]], [["b", "a"], ["a", "c"], [], ["c"]]
    scores = metrics.score(labels, predicted)
    encode = MultiLabelBinarizer().fit(labels).transform
    assert scores.micro_f1 == pytest.approx(reference.f1_score(encode(labels), encode(predicted), average="micro"))
    assert (scores.accuracy, scores.text_precision) == (1 / 4, (1 + 0.5 + 0 + 0) / 4)
    assert scores.confusions == [metrics.Confusion("b", "c", 1)]


def test_calibration_error_has_fifteen_bins():
    # 0.61 and 0.66 share a bin, and 0.67 lies in the next.
    bins = metrics.reliability(np.array([0.61, 0.66, 0.67, 1.0]), np.array([True, False, True, True]))
    assert metrics.calibration_error(bins) == pytest.approx((2 * 0.135 + 0.33 + 0) / 4)


def test_the_figures_describe_the_model_s_answers(hard):
    model, texts, labels, _ = hard
    found = evaluate(model, texts, labels)
    assert found.accuracy == model.score(texts, labels) == found.coverage[-1].accuracy < found.coverage[5].accuracy
    assert len(found.mistakes) == sum(pair.count for pair in found.confusions) == round(150 * (1 - found.accuracy))
    confidences = [mistake.confidence for mistake in found.mistakes]
    assert confidences == sorted(confidences, reverse=True)
    top = model.predict_proba(texts).max(axis=1)
    assert sum(row.probability * row.count for row in found.reliability) == pytest.approx(top.sum())


def test_unseen_labels_are_reported_and_wrong(model):
    found = evaluate(model, ["refund my invoice payment"] * 3, ["Billing", "legal", "legal"])
    assert (found.unseen, found.accuracy) == ({"legal": 2}, 1 / 3)


def test_a_number_matches_its_text(tickets, new_tickets):
    number = {"billing": 3, "login": 4, "shipping": 5}
    model = Classifier().fit(tickets[0], [number[label] for label in tickets[1]])
    found = evaluate(model, new_tickets[0], [str(number[label]) for label in new_tickets[1]])
    assert found.accuracy > 0.9
    assert not found.unseen


def test_a_multi_label_model():
    texts, labels = make_texts(60)
    both = [f"{one} {other}" for one, other in pairwise(texts)]
    texts, labels = texts + both, [[label] for label in labels] + [labels[at : at + 2] for at in range(len(both))]
    found = evaluate(Classifier().fit(texts[::2], labels[::2]), texts[1::2], labels[1::2], precision=0.9)
    assert min(found.micro_f1, found.text_precision, found.thresholds.overall.accuracy) >= 0.9
    assert found.coverage[-1].accuracy == pytest.approx(found.text_precision)


def test_a_missed_label_is_a_mistake_that_costs_no_precision(tickets):
    model = Classifier().fit(tickets[0], [[label] for label in tickets[1]])
    found = evaluate(model, ["invoice refund payment"], [["billing", "login"]])
    assert (found.accuracy, len(found.mistakes), found.text_precision) == (0, 1, 1)


def test_bad_arguments(model):
    with pytest.raises(OptionError, match=r"0\.95"):
        evaluate(model, ["a"], ["billing"], precision=95)
    with pytest.raises(DataError, match="no texts"):
        evaluate(model, [], [])


def test_json_has_the_promised_keys_and_rows_of_the_file(hard, capsys):
    _, texts, _, folder = hard
    assert run(["evaluate", str(folder / "model.ftcc"), str(folder / "test.csv"), "--json", "--precision", "0.9"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert {"n", "accuracy", "macro_f1", "micro_f1", "weighted_f1", "ece"} <= found.keys()
    assert [mistake["text"] for mistake in found["mistakes"]] == [texts[row["row"] - 1] for row in found["mistakes"]]


@pytest.mark.parametrize("options", [[], ["--per-class"]])
def test_a_model_keeps_thresholds_that_reach_the_precision(hard, tmp_path, capsys, options):
    model, texts, labels, folder = hard
    saved = tmp_path / "routed.ftcc"
    command = ["evaluate", str(folder / "model.ftcc"), str(folder / "test.csv"), "--precision", "0.85"]
    assert run([*command, "--fallback", "triage", "-o", str(saved), *options]) == 0
    assert "a precision of 0.85" in capsys.readouterr().out.splitlines()[0]
    routed = Classifier.load(saved)
    answered = [(said, true) for said, true in zip(routed.predict(texts), labels, strict=True) if said != "triage"]
    assert 10 < len(answered) < len(texts)
    assert sum(said == true for said, true in answered) > 0.88 * len(answered)
    assert (routed.precision, isinstance(routed.min_confidence, dict)) == (0.85, bool(options))
    again = evaluate(routed, texts, labels)
    assert (again.accuracy, again.kept["coverage"]) == (model.score(texts, labels), len(answered) / len(texts))


def test_what_cannot_be_kept_is_refused(hard, tmp_path, capsys):
    model, wrong = str(hard[-1] / "model.ftcc"), tmp_path / "wrong.csv"
    wrong.write_text("text,label\nrefund my invoice,\x1b[31m[bold]legal\n")
    for options, message in [
        (["--fallback", "triage"], "--precision and -o"),
        (["--precision", "0.9", "-o", model], "overwrite the input"),
        (["--precision", "0.9", "-o", str(tmp_path / "new.ftcc")], "cannot promise"),
    ]:
        assert run(["evaluate", model, str(wrong), *options]) == 1
        printed = capsys.readouterr()
        assert message in printed.err
    assert "never saw" in printed.err
    assert run(["evaluate", model, str(wrong)]) == 0
    printed = capsys.readouterr()
    assert "\x1b" not in printed.out + printed.err
    assert "[bold]legal" in printed.out
    assert not (tmp_path / "new.ftcc").exists()


@pytest.mark.parametrize("options", [[], ["--per-class"]])
def test_no_threshold_is_kept_from_the_training_file(model, tickets, tmp_path, capsys, options):
    saved, data, kept = tmp_path / "model.ftcc", tmp_path / "train.csv", tmp_path / "kept.ftcc"
    model.save(saved)
    rows = [{"text": text.upper(), "label": label} for text, label in zip(*tickets, strict=True)]
    write_records(data, rows[::-1])
    assert run(["evaluate", str(saved), str(data), "--precision", "0.8", "-o", str(kept), *options]) == 1
    assert "was trained on" in capsys.readouterr().err and not kept.exists()
    with pytest.warns(FtccWarning, match="was trained on"):
        found = evaluate(model, *tickets, precision=0.8)
    assert found.training_data and found.thresholds.overall is None


def test_later_texts_that_honestly_repeat_get_a_threshold():
    messages = list(zip(*make_texts(3), strict=True))
    earlier, later = (zip(*random.Random(seed).choices(messages, k=600), strict=True) for seed in (0, 1))
    found = evaluate(Classifier().fit(*earlier), *later, precision=0.95)
    assert not found.training_data and found.thresholds.overall.coverage == 1


def test_copies_and_threads_count_once_towards_a_threshold(model):
    texts, labels = make_texts(30, seed=2)
    assert evaluate(model, texts, labels, precision=0.95).thresholds.overall
    threads = evaluate(model, texts, labels, precision=0.95, groups=[row // 9 for row in range(90)])
    copies = evaluate(model, texts[:9] * 30, labels[:9] * 30, precision=0.95)
    for found in (threads, copies):
        assert "near copies count as" in found.thresholds.shortfall.reason


def test_the_calibration_of_confidence_leaves_out_texts_of_no_class(hard):
    model, texts, labels, _ = hard
    found = evaluate(model, [*texts, "the weather is fine"], [*labels, "weather"])
    confidence, right = model.decide(texts).confidence, model.predict(texts) == np.array(labels)
    assert found.confidence_ece == pytest.approx(metrics.calibration_error(metrics.reliability(confidence, right)))


def test_the_answer_comes_first_and_long_tables_on_request(hard, capsys):
    command = ["evaluate", str(hard[-1] / "model.ftcc"), str(hard[-1] / "test.csv"), "--precision", "0.85"]
    run(command)
    brief = capsys.readouterr().out.splitlines()
    run([*command, "--details"])
    assert brief[0].startswith("For a precision of 0.85") and len(brief) < 12
    assert "Most confused" in capsys.readouterr().out


def test_the_report_is_written(hard, tmp_path):
    folder, page = hard[-1], tmp_path / "report.html"
    assert run(["evaluate", str(folder / "model.ftcc"), str(folder / "test.csv"), "--report", str(page)]) == 0
    assert "shipping" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", [np.int64, np.bool_, np.float64, np.str_, bool])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_json_takes_labels_of_any_type(tickets, tmp_path, capsys, kind, suffix):
    labels = [kind(label == "billing") for label in tickets[1]]
    model, data = str(tmp_path / "model.ftcc"), tmp_path / f"data.{suffix}"
    Classifier().fit(tickets[0], labels).save(model)
    typed = [*np.array(labels).tolist()[:-1], 9.5]
    write_records(data, [{"text": text, "label": label} for text, label in zip(tickets[0], typed, strict=True)])
    assert run(["evaluate", model, str(data), "--json", "--precision", "0.9"]) == 0
    assert json.loads(capsys.readouterr().out)["unseen"] == {"9.5": 1}
    assert run(["explain", model, "-t", "invoice refund", "--data", str(data), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["texts"][0]["label"] == labels[0]
