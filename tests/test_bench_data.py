"""Splits and data set loaders."""

import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import make_texts
from ftcc_core import DataError, Dataset, OptionError, load_dataset

LETTERS = [f"text {n}" for n in range(100)], ["a"] * 80 + ["b"] * 20


def write_jsonl(path, texts, labels):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps({"text": t, "label": y}) + "\n" for t, y in zip(texts, labels, strict=True)))


def test_a_split_is_stratified_and_seeded():
    ((train, test),) = Dataset.cut("d", *LETTERS).splits
    assert Counter(test.labels) == {"a": 16, "b": 4}
    assert sorted(train.texts + test.texts) == sorted(LETTERS[0])
    assert test == Dataset.cut("d", *LETTERS).tested != Dataset.cut("d", *LETTERS, seed=1).tested


def test_folds_test_each_text_once():
    dataset = Dataset.cut("d", *LETTERS, folds=4)
    assert sorted(dataset.tested.texts) == sorted(LETTERS[0])
    assert [Counter(test.labels) for _, test in dataset.splits] == [{"a": 20, "b": 5}] * 4


@given(
    st.lists(st.tuples(st.integers(0, 15), st.sampled_from(["café {}", "CAFE\u0301  {}\n"]), st.sampled_from("abc"))),
    st.sampled_from([{}, {"folds": 3}, {"in_order": True}]),
)
def test_copies_of_a_text_never_straddle_a_split(rows, how):
    rows += [(n, "café {}", "ab"[n % 2]) for n in range(10, 20)]
    dataset = Dataset.cut("d", [form.format(n) for n, form, _ in rows], [label for *_, label in rows], **how)
    for train, test in dataset.splits:
        assert not {text.split()[1] for text in train.texts} & {text.split()[1] for text in test.texts}


@pytest.mark.parametrize("how", [{}, {"folds": 3}, {"in_order": True}, {"folds": 2, "times": range(120)}])
def test_a_quoting_reply_and_a_named_thread_stay_with_their_first_message(how):
    texts, labels = make_texts(20)
    replies = [f"Any news on this?\n> {text}" for text in texts]
    rows = [row for pair in zip(texts, replies, strict=True) for row in pair]
    threads = {text: row // 4 for row, text in enumerate(rows)}
    for groups, unit in ((None, {text: row // 2 for row, text in enumerate(rows)}), ([*threads.values()], threads)):
        for train, test in Dataset.cut("d", rows, np.repeat(labels, 2), groups=groups, **how).splits:
            assert not {unit[text] for text in train.texts} & {unit[text] for text in test.texts}


def test_a_time_column_tests_on_the_newest(tmp_path):
    days = [(7 * n) % 30 + 1 for n in range(30)]
    lines = [f"day {day},{'ab'[day % 2]},2024-03-{day:02}" for day in days]
    (tmp_path / "d.csv").write_text("\n".join(["text,label,created", *lines]))
    assert sorted(load_dataset(tmp_path / "d.csv", time="created").tested.texts) == [f"day {n}" for n in range(25, 31)]
    for train, test in load_dataset(tmp_path / "d.csv", time="created", folds=3).splits:
        assert len(test.texts) == 5
        assert max(int(text[4:]) for text in train.texts) < min(int(text[4:]) for text in test.texts)


def test_few_labels_are_drawn_from_each_class():
    whole = Dataset.cut("d", *LETTERS)
    few = whole.with_few_labels(3, draws=4)
    assert [Counter(train.labels) for train, _ in few.splits] == [{"a": 3, "b": 3}] * 4
    assert len({tuple(train.texts) for train, _ in few.splits}) == 4
    assert all(test == whole.tested for _, test in few.splits)
    assert "tested on 20 texts" in few.summary


def test_file_order_tests_on_the_latest_new_texts():
    dataset = Dataset.cut("d", [*"abcdefgh", "a", "z"], [0, 1] * 5, in_order=True)
    assert (dataset.splits[0].train.texts, dataset.tested.texts) == ([*"abcdefgh"], ["z"])
    assert dataset.notes[0] == "1 of the latest texts repeat earlier ones, and are left out of the test."
    assert dataset.notes[1].startswith("20% of the rows repeat another")


@pytest.mark.parametrize("how", [{"folds": 1}, {"folds": 3, "in_order": True}, {"test_share": 1}, {"test_share": 0}])
def test_impossible_splits_are_refused(how):
    with pytest.raises(OptionError):
        Dataset.cut("d", *LETTERS, **how)


def test_too_few_texts_are_refused():
    with pytest.raises(DataError, match="too few distinct texts"):
        Dataset.cut("d", *LETTERS, folds=10**9)


def test_a_folder_s_split_is_kept_and_its_overlap_reported(tmp_path):
    write_jsonl(tmp_path / "train.jsonl", ["one", "two", "three"], [1, 2, 2])
    (tmp_path / "test.csv").write_text("text,label\nTwo,2\nfour,1\nfive,9\n")
    dataset = load_dataset(tmp_path)
    assert dataset.splits == [((["one", "two", "three"], ["1", "2", "2"]), (["Two", "four", "five"], ["2", "1", "9"]))]
    assert dataset.notes[0].startswith("1 of 3 test texts also stand")
    assert "always wrong: '9'" in dataset.notes[1]
    (tmp_path / "train.csv").touch()
    with pytest.raises(DataError, match="Keep one train file"):
        load_dataset(tmp_path)


def test_classes_called_train_and_test_are_no_split(tmp_path):
    for label in ("train", "test"):
        (tmp_path / label).mkdir()
        for n in range(5):
            (tmp_path / label / f"{n}.txt").write_text(f"{label} {n}")
    assert sorted(load_dataset(tmp_path).tested.labels) == ["test", "train"]


def test_the_trigram_task(tmp_path, tickets):
    lines = tickets[0]
    (tmp_path / "corpus.txt").write_text("\n".join(lines))
    real = {tuple(words[at : at + 3]) for words in map(str.split, lines) for at in range(len(words) - 2)}
    texts, labels = load_dataset(f"trigrams:{tmp_path}/corpus.txt", folds=2).tested
    assert len(set(texts)) == len(texts) == 2 * labels.count("valid") == 2 * len(real)
    for text, label in zip(texts, labels, strict=True):
        words = tuple(text.split())
        assert (words in real) == (label == "valid")
    for words in [text.split() for text in texts[::20]]:
        assert any(sum(a == b for a, b in zip(words, other, strict=True)) >= 2 for other in real)


HUB_SCRIPT = """
import datasets, ftcc_core
features = datasets.Features(body=datasets.Value("string"), label=datasets.ClassLabel(names=["ham", "spam"]))
parts = {"train": (["a", "b", "c"], [0, 1, 1]), "test": (["d"], [-1]), "validation": (["e", "f"], [1, 0])}
for part, (texts, labels) in parts.items():
    datasets.Dataset.from_dict({"body": texts, "label": labels}, features).to_parquet(f"mail/{part}.parquet")
(split,) = ftcc_core.load_dataset("hf:mail", text="body").splits
assert split == ((["a", "b", "c"], ["ham", "spam", "spam"]), (["e", "f"], ["spam", "ham"])), split
for source in ("hf:mail", "hf:mail:absent"):
    try:
        ftcc_core.load_dataset(source)
    except ftcc_core.DataError as error:
        print(error)
"""


def test_a_local_hugging_face_data_set(tmp_path):
    (tmp_path / "mail").mkdir()
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    done = subprocess.run([sys.executable, "-c", HUB_SCRIPT], cwd=tmp_path, env=offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    no_column, no_configuration = done.stdout.splitlines()
    assert no_column.startswith("hf:mail, part train") and "'body'" in no_column
    assert no_configuration.startswith("Cannot load hf:mail:absent")
