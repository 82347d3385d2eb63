import csv
import random
import shlex
import time

import pytest

from ftcc_core import Classifier, OptionError, hookimpl, register_plugin, tune
from ftcc_core.cli.app import run

AMPLE = 3000


def spaced_texts(count, seed):
    """Only the spacing tells the classes apart. Codecs see it, and `phrase` does not."""
    draw = random.Random(seed)
    labels = [draw.choice([0, 1]) for _ in range(count)]
    words = ["alpha", "beta", "gamma", "delta", "omega"]
    return [["  ", "   \t"][label].join(draw.choices(words, k=12)) for label in labels], labels


def test_the_default_stays_without_a_better_candidate(tickets):
    found = tune(*tickets, seconds=AMPLE)
    assert found.verdict.startswith("Kept the default")
    assert found.model.to_bytes() == Classifier().fit(*tickets).to_bytes()
    tried = {trial.row.model: trial.folds for trial in found.trials}
    assert {"phrase", "phrase:unit=words", "phrase:unit=characters"} <= set(tried)
    assert not any(codec in name for name in tried for codec in found.unasked)
    assert {"zstd", "gzip", "embed"} <= set(found.unasked)
    # All get these easy texts right, so which trail is chance; but those that do are dropped at once.
    assert tried["phrase"] == 5 and 1 in tried.values()


def test_a_better_candidate_wins_and_the_printed_line_rebuilds_it(tmp_path, capsys):
    data, model, page = tmp_path / "my data.csv", tmp_path / "m.ftcc", tmp_path / "r.html"
    with data.open("w", newline="") as file:
        csv.writer(file).writerows([("body", "label"), *zip(*spaced_texts(80, 0), strict=True)])
    options = ["--text", "body", "--max-size", "20KB", "--time", str(AMPLE), "-c", "lz4", "--report", str(page)]
    assert run(["tune", str(data), "-o", str(model), *options]) == 0
    tuned, printed = model.read_bytes(), capsys.readouterr().out
    texts, labels = spaced_texts(100, 1)
    assert "Chose" in printed and len(tuned) <= 20_000
    assert Classifier.load(model).score(texts, map(str, labels)) > 0.95
    assert page.read_text().count("<svg") == 4

    model.unlink()
    assert run(shlex.split(printed.splitlines()[-1])[1:]) == 0
    assert model.read_bytes() == tuned


def test_a_codec_that_would_win_is_not_tried_unasked():
    found = tune(*spaced_texts(80, 0), seconds=AMPLE)
    assert {member.partition(":")[0] for member in found.model.members} == {"phrase"}


def test_quoted_replies_are_stripped_where_there_are_some(tickets):
    replies = [f"{text}\n\nOn Monday, Ann wrote:\n> number {row}" for row, text in enumerate(tickets[0])]
    for texts in (tickets[0], replies):
        tried = {trial.row.model for trial in tune(texts[:45], tickets[1][:45], seconds=AMPLE).trials}
        assert ("phrase:strip_quotes=true" in tried) == (texts is replies)


def test_time_takes_seconds_and_a_column_and_the_line_keeps_the_columns(tickets, tmp_path, capsys):
    data, model = tmp_path / "data.csv", tmp_path / "m.ftcc"
    rows = [(text, label, row // 2, row) for row, (text, label) in enumerate(zip(*tickets, strict=True))]
    with data.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label", "thread", "created"), *rows])
    command = ["tune", str(data), "-o", str(model), "--group", "thread", "--time", "created", "--time", str(AMPLE)]
    assert run(command) == 0
    tuned, line = model.read_bytes(), capsys.readouterr().out.splitlines()[-1]
    assert "--group thread --time created" in line
    assert run(shlex.split(line)[1:]) == 0 and model.read_bytes() == tuned
    assert run([*command, "--time", "5"]) == 1


def test_a_candidate_that_cannot_finish_is_stopped(tickets, own_plugins, monkeypatch):
    """The clock is the test's own: each call to `slow` moves it on."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])

    class Slow:
        @hookimpl
        def train_dictionary(self, samples, max_bytes):
            return b"".join(samples)

        @hookimpl
        def compress(self, data, dictionary):
            now[0] += 0.1
            return data

    register_plugin("slow", Slow)
    start = now[0]
    found = tune(*tickets, members="slow", seconds=60)
    assert "not enough time" in found.skipped["slow:shard=30KB"]
    assert now[0] - start < 60


def test_with_no_time_to_search_the_default_is_saved(tickets):
    found = tune(*tickets, seconds=1e-6)
    assert "no time to search" in found.verdict and found.model.score(*tickets) == 1


def test_too_few_texts_keep_the_default():
    assert "too few distinct texts" in tune(["a b", "a c", "x y", "x z"], [1, 1, 2, 2], seconds=AMPLE).verdict


def test_a_latency_bound_that_nothing_meets_is_an_error(tickets):
    with pytest.raises(OptionError, match="No model answers within"):
        tune(tickets[0][:15], tickets[1][:15], seconds=AMPLE, max_latency_ms=1e-6)
