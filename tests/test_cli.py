"""`train`, `update` and `info`, and how every command meets a mistake."""

import csv
import json
import os
import shlex
from contextlib import chdir
from pathlib import Path

import pytest

from conftest import make_texts
from ftcc_core import Classifier
from ftcc_core.cli.app import run
from ftcc_core.cli.terminal import show_table


def write_csv(name, *columns, header=("text", "label")):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])


@pytest.fixture
def ftcc(tmp_path, tickets, capsys):
    """Runs a command line in a folder that holds a.csv and a model of it, m.ftcc."""

    def ftcc(line, code=0):
        found = run(shlex.split(line))
        printed = capsys.readouterr()
        assert found == code, printed.err
        return printed

    with chdir(tmp_path):
        write_csv("a.csv", *tickets, range(len(tickets[0])), header=("text", "label", "id"))
        Classifier("lz4").fit(*tickets).save("m.ftcc")
        yield ftcc


def test_train_gives_the_library_s_model(ftcc, tickets):
    printed = ftcc("train a.csv -o new.ftcc")
    model = Classifier().fit(*tickets)
    assert Path("new.ftcc").read_bytes() == model.to_bytes()
    assert f"Held-out accuracy: {model.info()['held_out']['accuracy']:.3f}" in printed.out


def test_train_keeps_its_options_and_info_shows_them(ftcc):
    trained = ftcc(
        "train a.csv -o new.ftcc -c gzip -c zstd:level=3 --voting average --weights 3,1 --max-size 20KB "
        "--class-weight LOGIN=2 --min-confidence 0.6 --fallback triage --jobs 2"
    )
    info = json.loads(ftcc("info new.ftcc --json").out)
    first, second = info["members"]
    assert (info["voting"], first["weight"] / second["weight"]) == ("average", pytest.approx(3))
    assert (info["class_weight"], info["min_confidence"], info["fallback"]) == ({"login": 2}, 0.6, "triage")
    assert info["bytes"] <= 20_000
    assert json.loads(ftcc("predict new.ftcc -t ждём").out)["predicted"] == "triage"
    shown = ftcc("info new.ftcc").out
    assert all(word in shown for word in ["zstd:level=3", "triage", "shipping", first["notes"][0]])
    assert first["notes"][0] in trained.err


def test_info_lists_each_class_s_settings_beside_it(ftcc, tickets):
    Classifier("lz4", class_weight={"login": 2}, min_confidence={"billing": 2 / 3}).fit(*tickets).save("new.ftcc")
    rows = [line.split() for line in ftcc("info new.ftcc").out.splitlines()]
    assert rows[-3:-1] == [["billing", "40", "1.0", "0.6667"], ["login", "40", "2.0", "0.0"]]


def test_train_takes_an_ensemble_as_bench_spells_it(ftcc):
    ftcc("train a.csv -o new.ftcc -c lz4+gzip:stop_words=en+de")
    assert Classifier.load("new.ftcc").members == ["lz4", "gzip:stop_words=en+de"]


def test_explain_says_when_the_model_would_not_answer(ftcc, tickets):
    ftcc("train a.csv -o new.ftcc --min-confidence 0.6 --fallback triage")
    assert "the model answers 'triage'" in ftcc("explain new.ftcc -t ждём").out
    assert "triage" not in ftcc(f"explain new.ftcc -t '{tickets[0][0]}'").out
    assert json.loads(ftcc("explain new.ftcc -t ждём --json").out)["texts"][0]["predicted"] == "triage"


def test_the_demo_s_export_spares_a_user_s_file(ftcc):
    before = Path("a.csv").read_bytes()
    assert "already exists" in ftcc("demo --export a.csv", 1).err
    assert Path("a.csv").read_bytes() == before
    assert ftcc("demo --export b.csv").err == ftcc("demo --export b.csv").err == "Wrote b.csv.\n"


def test_a_table_in_a_txt_file_is_called_by_its_format(ftcc):
    Path("b.txt").write_text("id\ttext\n1\trefund, please\n")
    printed = ftcc("predict m.ftcc b.txt")
    assert "looks like tsv" in printed.err
    assert json.loads(printed.out)["text"] == "refund, please"


def test_train_reports_skipped_rows_and_conflicts(ftcc, tickets):
    texts, labels = tickets
    write_csv("b.csv", [*texts, texts[0], "lost", ""], [*labels, "login", "", "login"])
    said = ftcc("train b.csv -o new.ftcc -c lz4").err
    assert "Skipped 1 row with no label: 122." in said
    assert "Skipped 1 row with no text: 123." in said
    assert "different labels: 1, as in rows 1 and 121 ('billing', 'login')" in said


def test_a_label_of_3_in_json_matches_one_in_a_csv(ftcc, tickets):
    texts, numbers = tickets[0], [len(label) for label in tickets[1]]
    write_csv("b.csv", texts, numbers)
    Path("b.json").write_text(json.dumps([{"text": t, "label": n} for t, n in zip(texts, numbers, strict=True)]))
    for trained_on, tested_on, answer in [("b.json", "b.csv", 7), ("b.csv", "b.json", "7")]:
        ftcc(f"train {trained_on} -o new.ftcc -c zstd")
        assert json.loads(ftcc(f"evaluate new.ftcc {tested_on} --json").out)["accuracy"] > 0.9
        assert json.loads(ftcc(f"predict new.ftcc -t '{texts[0]}'").out)["predicted"] == answer


def test_new_labels_and_fallbacks_are_numbers_among_numbers(ftcc, tickets):
    Path("b.json").write_text(json.dumps([{"text": t, "label": len(y)} for t, y in zip(*tickets, strict=True)]))
    write_csv("c.csv", *make_texts(10, topics={6: "crash freeze error glitch"}))
    ftcc("train b.json -o new.ftcc -c lz4 --min-confidence 0.5 --fallback -1")
    others = zip(*make_texts(20, seed=1), strict=True)
    Path("d.json").write_text(json.dumps([{"text": t, "label": len(y)} for t, y in others]))
    ftcc("evaluate new.ftcc d.json --precision 0.5 --fallback -2 -o routed.ftcc")
    ftcc("update new.ftcc c.csv -o updated.ftcc")
    assert [Classifier.load(name).fallback for name in ("new.ftcc", "routed.ftcc")] == [-1, -2]
    assert list(counts("updated.ftcc")) == [5, 6, 7, 8]


def test_a_label_cannot_act_on_the_terminal(ftcc, tickets):
    write_csv("b.csv", tickets[0], [f"\x1b[2J[red]{label}" for label in tickets[1]])
    ftcc("train b.csv -o new.ftcc -c lz4")
    shown = ftcc("info new.ftcc").out
    assert "\x1b" not in shown
    assert r"\x1b[2J[red]login" in shown


def counts(path):
    return {row["label"]: row["texts"] for row in Classifier.load(path).info()["classes"]}


def test_update_adds_replaces_and_removes(ftcc):
    write_csv("bug.csv", *make_texts(10, topics={"bug": "crash freeze error glitch"}))
    write_csv("more.csv", *make_texts(5, topics={"Login": "passkey token"}))
    before = counts("m.ftcc")
    assert "New classes: 'bug'" in ftcc("update m.ftcc bug.csv --remove BILLING -o new.ftcc").err
    assert counts("new.ftcc") == {"bug": 10, "login": 40, "shipping": 40}
    assert Classifier.load("new.ftcc").predict(["crash freeze error glitch"]) == ["bug"]
    ftcc("update m.ftcc more.csv --replace -o new.ftcc")
    assert counts("new.ftcc") == before | {"login": 5}
    assert "--data" in ftcc("update m.ftcc more.csv -o new.ftcc", 1).err
    ftcc("update m.ftcc more.csv --data a.csv -o new.ftcc")
    assert counts("new.ftcc") == before | {"login": 45}


def test_updates_follow_one_another_with_the_same_files(ftcc):
    write_csv("bug.csv", *make_texts(10, topics={"bug": "crash freeze error glitch"}))
    ftcc("train a.csv -o 1.ftcc")
    ftcc("update 1.ftcc bug.csv --remove billing --data a.csv -o 2.ftcc")
    assert ftcc("update 2.ftcc --remove login --data a.csv -o 3.ftcc", 1).err.endswith(
        "have 0. Give --data FILE for each file that it was trained or updated on.\n"
    )
    ftcc("update 2.ftcc --remove login --data a.csv --data bug.csv -o 3.ftcc")
    assert counts("3.ftcc") == {"bug": 10, "shipping": 40}


def test_update_says_that_thresholds_and_bands_are_stale(ftcc):
    assert "before this update" not in ftcc("update m.ftcc --remove login -o new.ftcc").err
    model = Classifier.load("m.ftcc")
    model.min_confidence, model.bands = 0.5, [0.7]
    model.save("m.ftcc")
    assert ftcc("update m.ftcc --remove login -o new.ftcc").err.count("from before this update") == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "Did you mean 'train'?"),
        ("train a.csv", "See `ftcc train --help`"),
        ("train gone.csv -o x", "gone.csv: No such file or directory. Check the path."),
        ("train a.csv -o gone/x", "its folder does not exist"),
        ("train a.csv -o .", "is a folder"),
        ("train a.csv -o x --text body", "Its columns are: 'text', 'label', 'id'"),
        ("train a.csv -o x --label id", "the column 'id'; name another with --label, such as 'label'"),
        ("train a.csv -o x --label text", "both the text and the label"),
        ("train a.csv -o x -c nope", "nope"),
        ("train a.csv -o x -c zstd:speed=1", "no option 'speed'"),
        ("train a.csv -o x --voting dice", "dice"),
        ("train a.csv -o x --weights a,b", "--weights 2,1"),
        ("train a.csv -o x --max-size big", "not a size"),
        ("train a.csv -o x --class-weight login", "--class-weight urgent=3"),
        ("predict a.csv -t hello", "not an ftcc model"),
        ("predict m.ftcc -t hello --min-confidence 80", "--min-confidence"),
        ("predict m.ftcc a.csv gone.csv", "gone.csv"),
        ("predict m.ftcc 'I was charged twice'", "put -t before a text"),
        ("predict m.ftcc a.csv -o x.xls", "Cannot write .xls"),
        ("predict m.ftcc a.csv -o x.csv.bz2", "Cannot write .bz2"),
        ("predict m.ftcc a.csv --top 1 --top 2", "--top is given 2 times"),
        ("predict m.ftcc a.csv --top x", "'--top': 'x' should be a valid integer. See `ftcc predict --help`"),
        ("predict m.ftcc a.csv --format xml", "'--format': 'xml' is not one of"),
        ("predict m.ftcc a.csv ''", "is empty"),
        ("predict m.ftcc a.csv --output-dir ''", "'--output-dir' is empty"),
        ("train a.csv -o x --group=", "'--group' is empty"),
        ("plugins new x --kind y", "See `ftcc plugins new --help`"),
        ("info .", "Name a file"),
        ("update m.ftcc -o x", "--remove"),
        ("update m.ftcc -o x --remove nope", "no class 'nope'"),
    ],
)
def test_a_mistake_is_one_line(ftcc, capsys, line, message):
    assert run(shlex.split(line)) in (1, 2)
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
    assert not Path("x").exists()


@pytest.mark.parametrize(
    "line",
    [
        "train a.csv -o ./a.csv",
        "train a.csv -o soft",
        "train soft -o hard",
        "predict m.ftcc a.csv -o hard",
        "predict m.ftcc -t hello -o m.ftcc",
        "predict m.ftcc . -o a.csv",
        "update m.ftcc --remove login -o m.ftcc",
        "update m.ftcc --remove login --data a.csv -o a.csv",
    ],
)
def test_an_output_that_is_an_input_is_refused(ftcc, line):
    Path("soft").symlink_to("a.csv")
    Path("hard").hardlink_to("a.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "would overwrite the input" in ftcc(line, 1).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_replaced_output_keeps_its_link_and_permissions(ftcc):
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    ftcc("predict m.ftcc a.csv -o link.csv")
    assert Path("private.csv").read_text().count("\n") == 121
    assert (Path("link.csv").is_symlink(), Path("private.csv").stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl.gz", "out.parquet", "out.xlsx"])
def test_a_late_bad_row_leaves_the_earlier_file(ftcc, name):
    Path("late.csv").write_text("text,id\n" + f"{'refund ' * 300},1\n" * 600 + "a,b,c\n")
    Path(name).write_text("earlier")
    before = sorted(Path().iterdir())
    assert "line 602" in ftcc(f"predict m.ftcc late.csv -o {name}", 1).err
    assert (Path(name).read_text(), sorted(Path().iterdir())) == ("earlier", before)


def test_a_model_replaces_only_a_model_or_an_empty_file(ftcc):
    Path("b.csv").write_text("precious")
    assert "is not a model" in ftcc("train a.csv -o b.csv -c lz4", 1).err
    assert "is not a model" in ftcc("distill m.ftcc a.csv -o b.csv", 1).err
    Path("b.csv").chmod(0o444)
    assert "write-protected" in ftcc("predict m.ftcc a.csv -o b.csv", 1).err
    assert Path("b.csv").read_text() == "precious"
    Path("new.ftcc").touch()
    for _ in range(2):
        ftcc("train a.csv -o new.ftcc -c lz4")
    assert "is a model" in ftcc("predict m.ftcc a.csv -o new.ftcc", 1).err


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only the superuser can give a file away")
def test_a_replaced_file_keeps_its_owner(ftcc):
    os.chown("m.ftcc", 1234, 4321)
    ftcc("train a.csv -o m.ftcc -c lz4")
    assert (Path("m.ftcc").stat().st_uid, Path("m.ftcc").stat().st_gid) == (1234, 4321)


def test_a_model_remembers_its_columns(ftcc, tickets):
    texts, labels = tickets
    subjects, bodies = zip(*(text.split(" ", 1) for text in texts), strict=True)
    write_csv("b.csv", subjects, bodies, labels, header=("Subject", "Body", "Queue"))
    write_csv("c.csv", bodies, header=("body",))
    ftcc("train b.csv -o new.ftcc -c lz4 --text subject --text body --label queue")
    named = ftcc("predict new.ftcc b.csv --text subject --text body")
    assert ftcc("predict new.ftcc b.csv") == named == (named.out, "")
    assert json.loads(ftcc("evaluate new.ftcc b.csv --json").out)["n"] == len(texts)
    for line in ("predict new.ftcc c.csv", "predict new.ftcc b.csv --text body"):
        assert "trained on the columns 'subject', 'body', and gets only 'body'" in ftcc(line).err
    assert ftcc("predict new.ftcc a.csv").err == ""


def test_a_table_fits_the_terminal_and_breaks_no_word(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    show_table([f"calibration error{number}" for number in range(9)], [[0.5] * 9])
    show_table(["label", "confidence", "text"], [["card_payment_not_recognised", 0.5, "unbroken " * 20]])
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) <= 80
    assert [shown.count(word) for word in ("calibration", "0.500", "unbroken", "not_recognised")] == [9, 10, 20, 1]
