"""`ftcc predict --output-dir`."""

import gzip
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from conftest import make_texts
from ftcc_core import Classifier
from ftcc_core.cli.app import run
from ftcc_core.support.pipeline import map_in_processes

INPUTS = ["in/a.csv", "in/b.csv.gz", "in/c.txt"]
OUTPUTS = ["a.csv", "b.csv.gz", "c.jsonl"]


@pytest.fixture
def predict(tmp_path, tickets, capsys):
    def predict(*arguments, code=0):
        found = run(["predict", "m.ftcc", *arguments])
        said = capsys.readouterr().err
        assert found == code, said
        return said

    with chdir(tmp_path):
        Classifier("lz4").fit(*tickets).save("m.ftcc")
        Path("in").mkdir()
        for seed, name in enumerate(INPUTS):
            content = "\n".join(["text", *make_texts(5, seed)[0]]).encode()
            Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        yield predict


def assert_same_as_one_by_one(predict):
    assert sorted(path.name for path in Path("out").iterdir()) == [".ftcc", *OUTPUTS]
    for source, name in zip(INPUTS, OUTPUTS, strict=True):
        predict(source, "-o", name)
        assert Path("out", name).read_bytes() == Path(name).read_bytes()


def test_processes_write_each_file_and_report_a_bad_one(predict):
    Path("in/bad.csv").write_text("text,id\na,b,c\n")
    arguments = ["predict", "m.ftcc", "in/bad.csv", "gone.csv", *INPUTS, "--output-dir", "out", "--jobs", "2"]
    done = subprocess.run([sys.executable, "-m", "ftcc_core", *arguments], capture_output=True, text=True)
    assert done.returncode == 1
    assert all(
        part in done.stderr for part in ("bad.csv, line 2", "gone.csv: No such", "Wrote 3 files", "2 files failed")
    )
    assert_same_as_one_by_one(predict)


def test_a_cluster_s_workers_write_the_same(predict):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        predict(*INPUTS, "--output-dir", "out", "--scheduler", cluster.scheduler_address)
    assert_same_as_one_by_one(predict)


def test_a_rerun_does_only_what_has_changed(predict, new_tickets):
    arguments = *INPUTS, "--output-dir", "out", "-j", "1"
    predict(*arguments)
    assert "Wrote 0 files with 0 rows to out. Skipped 3 files" in predict(*arguments)
    Path("in/a.csv").write_text("text\nrefund\n")
    Path("out/c.jsonl").rename("out/.c.jsonl.0123abcd.part")
    assert "Wrote 2 files" in predict(*arguments)
    assert_same_as_one_by_one(predict)
    Classifier("lz4").fit(*new_tickets).save("m.ftcc")
    assert "Wrote 3 files" in predict(*arguments)
    assert "Wrote 3 files" in predict(*arguments, "--top", "2")


def test_no_output_replaces_an_input_or_another_output(predict):
    Path("in/a.jsonl").write_text('{"text": "refund"}')
    assert "would overwrite the input" in predict(*INPUTS, "--output-dir", "in", code=1)
    assert "into the input" in predict("in", "--output-dir", "in/out", code=1)
    assert "2 inputs would be written" in predict("in", "--output-dir", "out", "--format", "parquet", code=1)
    Path("a.csv").write_text("text\nparcel\n")
    assert "2 inputs would be written" in predict("a.csv", "in/a.csv", "--output-dir", "out", code=1)
    Path("out").mkdir()
    Path("out/a.csv").write_text("mine")
    assert "was not made from" in predict("a.csv", "--output-dir", "out", code=1)
    assert Path("out/a.csv").read_text() == "mine"


def write_part(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(f"text\n{text}\n")
    os.utime(name, (0, 0))


def first_texts():
    files = (file for file in Path("out").rglob("*.*") if ".ftcc" not in file.parts)
    return {file.relative_to("out").as_posix(): file.read_text().splitlines()[1].split(",")[0] for file in files}


@pytest.mark.parametrize("other", ["parcel", "a longer text"])
def test_another_source_s_output_is_neither_replaced_nor_taken_as_done(predict, other):
    write_part("a/part.csv", "refund")
    write_part("b/part.csv", other)
    predict("a", "--output-dir", "out")
    assert "was not made from" in predict("b", "--output-dir", "out", code=1)
    assert "Skipped 1 file" in predict("a", "--output-dir", "out")
    assert first_texts() == {"part.csv": "refund"}


def test_a_corpus_may_grow_and_move(predict, tmp_path):
    write_part("corpus/day1/part.csv", "refund")
    predict("corpus", "--output-dir", "out")
    write_part("corpus/day2/part.csv", "parcel")
    assert "Wrote 1 file with 1 row to out. Skipped 1 file" in predict("corpus", "--output-dir", "out")
    Path("corpus").rename("moved")
    assert "Wrote 0 files with 0 rows to out. Skipped 2 files" in predict("moved", "--output-dir", "out", "-j", "1")
    write_part("moved/day2/part.csv", "password")
    predict("moved", "--output-dir", "out")
    assert first_texts() == {"day1/part.csv": "refund", "day2/part.csv": "password"}
    assert tmp_path.name not in Path("out/.ftcc/day1/part.csv.json").read_text()


def test_the_input_format_tells_a_folder_s_tables(predict):
    write_part("parts/part-0", "refund")
    write_part("parts/part-1", "parcel")
    Path("parts/_SUCCESS").touch()
    predict("parts", "--input-format", "csv", "--output-dir", "out", "-j", "1")
    assert first_texts() == {"part-0.csv": "refund", "part-1.csv": "parcel"}


def die_on_some(folder, item):
    mark = Path(folder, item)
    if item == "always" or (item == "once" and not mark.exists()):
        mark.touch()
        os._exit(9)
    return item


def test_a_dead_process_s_item_is_done_again(tmp_path):
    found = map_in_processes(die_on_some, tmp_path, ["a", "once", "always", "b"], 2, "lost {}".format)
    assert sorted(found) == ["a", "b", "lost always", "once"]
