import csv
import json
import logging
import os
import time
import zlib
from contextlib import contextmanager

import pytest
from markdown_it import MarkdownIt

from conftest import make_texts
from ftcc_core import (
    Classifier,
    Dataset,
    OptionError,
    benchmark,
    evaluate,
    hookimpl,
    load_dataset,
    register_plugin,
    tune,
)
from ftcc_core.cli.app import run
from ftcc_core.demo import TICKETS

QUICK = {"timing_seconds": 0.01}
FIGURES = [
    "accuracy",
    "macro_f1",
    "weighted_f1",
    "train_seconds",
    "texts_per_second",
    "p50_ms",
    "p90_ms",
    "model_bytes",
]


@pytest.fixture(scope="module")
def demo():
    return load_dataset(TICKETS)


@pytest.fixture
def spy(own_plugins):
    """The compressor `spy`, which counts its trainings and raises `fault` if it has one."""

    class Spy:
        trainings, fault = 0, None

        @hookimpl
        def train_dictionary(self, samples, max_bytes):
            if self.fault:
                raise self.fault
            self.trainings += 1
            return b"".join(samples)

        @hookimpl
        def compress(self, data, dictionary):
            return zlib.compress(dictionary + data)

    register_plugin("spy", plugin := Spy())
    return plugin


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "t.csv").write_bytes(TICKETS.read_bytes())
    return tmp_path


@pytest.mark.parametrize(
    ("members", "voting"), [(["phrase"], None), (["gzip:casefold=true"], None), (["lz4", "zstd:cpc=2"], "majority")]
)
def test_a_cell_scores_as_the_trained_model_does(demo, members, voting):
    (row,) = benchmark(demo, [members], voting=[voting] if voting else [], **QUICK).rows
    ((train, test),) = demo.splits
    model = Classifier(members, voting).fit(*train)
    found = evaluate(model, *test)
    assert (row.n, row.accuracy, row.macro_f1, row.weighted_f1) == (
        60,
        found.accuracy,
        found.macro_f1,
        found.weighted_f1,
    )
    assert row.ece == pytest.approx(found.ece)
    assert row.model_bytes == len(model.to_bytes())
    assert all(getattr(row, figure) > 0 for figure in FIGURES)


def test_the_interval_is_wilson_s():
    halves = (["a", "b"], ["x", "y"]), ([f"text {n}" for n in range(100)], ["x"] * 81 + ["y"] * 19)
    (row,) = benchmark(Dataset.given("d", *halves), [], peers=["memorise"], **QUICK).rows
    assert (row.accuracy_low, row.accuracy, row.accuracy_high) == pytest.approx((0.7222, 0.81, 0.8749), abs=1e-4)


def test_copies_in_the_test_part_do_not_narrow_the_interval():
    def interval(copies):
        halves = (["a", "b"], ["x", "y"]), ([f"text {n}" for n in range(20)] * copies, ["x", "y"] * 10 * copies)
        (row,) = benchmark(Dataset.given("d", *halves), [], peers=["memorise"], **QUICK).rows
        return row.accuracy_low, row.accuracy_high

    assert interval(5) == pytest.approx(interval(1))


def test_an_axis_reaches_the_members_that_take_it(demo):
    members, views = ["phrase", "gzip:cpc=2+lz4"], ["none", "stop_words=en+de"]
    rows = benchmark(demo, members, grid={"cpc": [1, 3]}, representations=views, **QUICK).rows
    stops = "stop_words=en+de"
    assert [row.model for row in rows if not row.error] == [
        "phrase",
        "gzip:cpc=2 + lz4:cpc=1",
        "gzip:cpc=2 + lz4:cpc=3",
        f"phrase:{stops}",
        f"gzip:cpc=2,{stops} + lz4:cpc=1,{stops}",
        f"gzip:cpc=2,{stops} + lz4:cpc=3,{stops}",
    ]


@pytest.mark.parametrize(
    "typo", [{"grid": {"levle": [1]}}, {"voting": ["best"]}, {"peers": ["svn"]}, {"peers": ["knn:k=0"]}]
)
def test_a_typo_stops_the_run_before_any_work(demo, spy, typo):
    with pytest.raises(OptionError):
        benchmark(demo, ["spy"], **typo)
    assert spy.trainings == 0


def test_a_member_is_trained_once_for_all_its_ensembles(demo, spy):
    def trainings(members):
        spy.trainings = 0
        assert not any(row.error for row in benchmark(demo, members, voting=["average", "majority"], **QUICK).rows)
        return spy.trainings

    trainings(["spy:cpc=1"])  # The first run also warms it up.
    assert trainings(["spy:cpc=1+lz4", "gzip", "spy:cpc=1", "gzip+spy:cpc=1"]) == trainings(["spy:cpc=1"]) > 0


def test_failing_cells_leave_the_others(demo, spy):
    spy.fault = ZeroDivisionError("oops")
    found = benchmark(demo, ["spy", "spy+lz4:cpc=1", "lz4:cpc=1", "gzip"], grid={"level": [11]}, **QUICK)
    assert [bool(row.error) for row in found.rows] == [True, True, False, True]
    assert "oops" in found.rows[1].error and "level=11" in found.rows[3].error


def test_the_same_command_resumes(folder, spy, capsys):
    command = ["bench", "t.csv", "-c", "lz4:cpc=1", "-c", "spy:cpc=1", "--json", "-o", "out.json"]
    spy.fault = KeyboardInterrupt()
    assert run(command) == 130
    assert not (folder / "out.json").exists()
    capsys.readouterr()
    spy.fault = None
    assert run(command) == 0
    printed, messages = capsys.readouterr()
    assert "resuming with 1 of 2" in messages and "lz4" not in messages
    assert json.loads(printed) == json.loads((folder / "out.json").read_text())
    assert [row["n"] for row in json.loads(printed)] == [60, 60]
    assert not list((folder / "cache").rglob("*.json"))


def test_the_cache_serves_only_the_same_data_and_stop_words(demo, folder):
    def row(dataset, words):
        (folder / "stop.txt").write_text(words)
        return benchmark(dataset, ["lz4:cpc=1,stop_words=stop.txt"], cache="kept", **QUICK).rows[0]

    first = row(demo, "the")
    assert row(demo, "the") == first != row(demo, "my")
    assert row(load_dataset(TICKETS, seed=1), "the") != first
    for path in (folder / "kept").rglob("*.json"):
        path.write_text("[1")
    assert row(demo, "the").accuracy == first.accuracy


def test_few_labels_a_class_score_less_and_count_each_test_text_once(folder, capsys):
    rows = []
    for options in ([], ["--per-class", "2", "--draws", "2"]):
        assert run(["bench", "t.csv", "-c", "phrase", "--json", *options]) == 0
        rows += json.loads(capsys.readouterr().out)
    assert rows[0]["n"] == rows[1]["n"] and rows[0]["accuracy"] > rows[1]["accuracy"] + 0.1


def test_outputs_keep_names_as_text(folder):
    name = "=1+`<b>|*x*[y](z).csv"
    (folder / name).write_text(TICKETS.read_text() + "odd one,<img src=x> www.example.com *a*\n")
    assert run(["bench", name, "-c", "lz4", "--cpc", "1", "--folds", "2", "-o", "r.csv", "-o", "r.md"]) == 0
    with (folder / "r.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["data"], row["model"], row["n"]) == (f"'{name}", "lz4:cpc=1", "301")
    page = MarkdownIt().enable("table").render((folder / "r.md").read_text())
    assert "<code>=1+`&lt;b&gt;|*x*[y](z).csv</code>" in page and "&lt;img src=x&gt; www.example.com *a*" in page
    assert f"<td>{float(row['accuracy']):.3f}</td>" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "t.csv"], "overwrite the input"),
        (["-o", "r.html"], "tells no format"),
        (["-o", "r.md", "--report", "r.md"], "same file"),
        (["--vary", "shard"], "Cannot read --vary"),
        (["-c", "zsdt"], "zsdt"),
        (["-c", "gzip", "--level", "99"], "Every cell failed"),
    ],
)
def test_mistakes_get_a_message(folder, capsys, arguments, message):
    assert run(["bench", "t.csv", *arguments]) == 1
    assert message in capsys.readouterr().err


SCIKIT = ["svm-words", "svm-pairs", "svm-chars", "svm-tuned", "logistic", "bayes:terms=25", "knn:terms=25"]


def test_every_peer_learns(tickets, new_tickets):
    peers = [*SCIKIT, "fasttext", "gzip-knn:k=3", "published"]
    rows = benchmark(Dataset.given("d", make_texts(100), new_tickets), [], peers=peers, **QUICK).rows
    assert [row.model for row in rows if row.error or row.accuracy < 0.8 or not row.model_bytes] == []


def test_the_baselines_on_few_terms_reach_the_published_scores(shared):
    reuters = Dataset.given("reuters", shared("reuters", "train"), shared("reuters", "test")).sampled(500)
    knn, bayes = benchmark(reuters, [], peers=["knn:terms=125", "bayes:terms=125"], **QUICK).rows
    assert knn.text_precision > 0.79 and bayes.text_precision > 0.72


def test_gzip_neighbours_get_no_credit_for_a_tie():
    halves = (["the same", "the same"], ["a", "b"]), (["the same"] * 10, ["a", "b"] * 5)
    assert benchmark(Dataset.given("d", *halves), [], peers=["gzip-knn:k=2"], **QUICK).rows[0].accuracy == 0.5


def test_several_labels_a_text():
    texts, labels = make_texts(200)
    pairs = [f"{a} {b}" for a, b in zip(texts[::2], texts[1::2], strict=True)]
    sets = [[a, b] for a, b in zip(labels[::2], labels[1::2], strict=True)]
    dataset = Dataset.cut("d", pairs + texts[:150], sets + [[label] for label in labels[:150]])
    *rows, refused = benchmark(dataset, ["phrase"], peers=[*SCIKIT, "fasttext", "published"], **QUICK).rows
    assert [row.model for row in rows if row.error or row.micro_f1 < 0.85] == []
    assert "one label a text" in refused.error


@contextmanager
def killing_a_worker(client, cue):
    """Kills one of the cluster's worker processes when ftcc first logs `cue`."""
    victims = list(client.run(os.getpid).items())[:1]

    def watch(record):
        if victims and cue in record.getMessage():
            address, process = victims.pop()
            os.kill(process, 9)
            # Until the scheduler knows, it would try for half a minute to reach the dead worker.
            while address in client.nthreads():
                time.sleep(0.02)
        return True

    logging.getLogger("ftcc").addFilter(watch)
    try:
        yield
    finally:
        logging.getLogger("ftcc").removeFilter(watch)
    assert not victims


def test_a_cluster_that_loses_a_worker_gives_the_same_results(caplog):
    from distributed import Client, LocalCluster

    def grid(scheduler):
        dataset, members = load_dataset(TICKETS, folds=3), ["phrase", "lz4", "lz4+gzip"]
        rows = benchmark(dataset, members, grid={"cpc": [1, 2]}, scheduler=scheduler, **QUICK).rows
        assert [row.error for row in rows] == [None] * 5
        return [(row.model, row.n, row.accuracy, row.ece, row.model_bytes) for row in rows]

    def search(scheduler):
        found = tune(*make_texts(5), members="lz4", seconds=3000, scheduler=scheduler)
        return found.model.to_bytes(), [(trial.row.model, trial.folds, trial.gain) for trial in found.trials]

    caplog.set_level(logging.INFO, "ftcc")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        for work, cue in ((grid, " 2/15:"), (search, "Fold 1:")):
            expected = work(None)
            client.wait_for_workers(2)
            with killing_a_worker(client, cue):
                assert work(cluster.scheduler_address) == expected
