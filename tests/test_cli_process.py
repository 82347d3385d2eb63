"""What only a real process shows: pipes, signals, terminals, full disks and a cluster."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest

from conftest import make_texts
from ftcc_core import Classifier
from ftcc_core.cli.app import run

pty, resource = pytest.importorskip("pty"), pytest.importorskip("resource")

FTCC = [sys.executable, "-m", "ftcc_core"]


@pytest.fixture(scope="module")
def model(tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "model.ftcc"
    trained = Classifier("zstd").fit(*tickets)
    trained.decide(["Compiled now, so that no process has to."])
    trained.save(path)
    return str(path)


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text("earlier")
    return path


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *FTCC[1:], *arguments], capture_output=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def test_help_and_one_text_import_nothing_that_they_do_not_need(model):
    for_help = imported_by("--help")
    assert "typer" in for_help
    assert not for_help & {"numba", "pyarrow", "sklearn", "distributed", "matplotlib"}
    assert not imported_by("predict", model, "-t", "hello", "--format", "csv") & {"pyarrow", "rich", "distributed"}


def test_version_and_completion(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out.startswith("ftcc 0.")
    asking = {"_FTCC_COMPLETE": "complete_bash", "COMP_WORDS": "ftcc predict --fo", "COMP_CWORD": "2"}
    assert subprocess.check_output(FTCC, env=os.environ | asking).split() == [b"--format"]


@pytest.mark.parametrize(("start", "row"), [("", "{}\n"), ("id,text\n", '1,"{}"\n'), ("", '{{"text": "{}"}}\n')])
def test_a_pipe_is_answered_line_by_line_and_may_be_closed(model, start, row):
    with subprocess.Popen([*FTCC, "predict", model, "-"], stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as process:
        process.stdin.write(start.encode())
        for text, label in [("refund my invoice", "billing"), ("parcel delivery delayed", "shipping")]:
            process.stdin.write(row.format(text).encode())
            assert json.loads(process.stdout.readline())["predicted"] == label
        process.stdout.close()
        process.stdin.write(row.format("nobody reads this").encode())
        assert process.wait(60) == 0
        assert b"Error" not in process.stderr.read()


@pytest.mark.parametrize(
    "line",
    [
        "evaluate model.ftcc test.csv --precision 0.9",
        "distill model.ftcc test.csv --json",
        "train test.csv",
        "tune test.csv --time 0.1",
        "bench test.csv -c phrase",
    ],
)
def test_a_reader_that_leaves_early_costs_no_file(hard, tmp_path, line):
    read, unread = os.pipe()
    os.close(read)
    output, settings = tmp_path / "out.json", os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(
        [*FTCC, *line.split(), "-o", output], cwd=hard[-1], env=settings, stdout=unread, stderr=unread
    )
    os.close(unread)
    assert (done.returncode, output.exists()) == (0, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL])
def test_a_stopped_run_leaves_the_earlier_file(model, earlier, stop):
    with subprocess.Popen(
        [*FTCC, "predict", model, "-o", earlier],
        stdin=PIPE,
        stderr=PIPE,
        bufsize=0,
        preexec_fn=lambda: stop == signal.SIGKILL or signal.signal(stop, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"refund\n" * 100)
        wait_for(lambda: any(path.stat().st_size for path in earlier.parent.glob(".*")))
        process.send_signal(stop)
        assert process.wait(60) == (-stop if stop == signal.SIGKILL else 128 + stop)
        assert b"Traceback" not in process.stderr.read()
    assert earlier.read_text() == "earlier"
    assert stop == signal.SIGKILL or list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx", "out.ftcc"])
def test_a_full_disk_leaves_the_earlier_file(model, tickets, earlier, name):
    earlier = earlier.rename(earlier.with_name(name))
    earlier.write_bytes(content := Path(model).read_bytes() if name == "out.ftcc" else b"earlier")
    lines = "".join(f"__label__{label} {text}\n" for text, label in zip(*tickets, strict=True))
    done = subprocess.run(
        [*FTCC, *(["train", "-c", "zstd"] if name == "out.ftcc" else ["predict", model]), "-", "-o", earlier],
        input=lines,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"Error: {earlier}: File too large.")
    assert "Traceback" not in done.stderr
    assert (earlier.read_bytes(), list(earlier.parent.iterdir())) == (content, [earlier])


def test_a_redirection_to_the_input_is_refused(model, earlier):
    with earlier.open("ab") as appended:
        done = subprocess.run([*FTCC, "predict", model, earlier], stdout=appended, stderr=PIPE)
    assert b"would overwrite the input" in done.stderr
    assert earlier.read_text() == "earlier"


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*FTCC, *arguments], stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := os.read(ours, 65536):
                shown += piece
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_progress_and_no_escapes_from_texts(model, tmp_path):
    (tmp_path / "a.txt").write_text("\x1b[2J refund\n")
    assert "Reading a.txt" in on_a_terminal("predict", model, tmp_path / "a.txt", "-o", tmp_path / "out.csv")
    shown = on_a_terminal("predict", model, tmp_path / "a.txt", "--format", "csv")
    assert r"\x1b[2J refund," in shown
    assert "\x1b" not in shown


def test_a_cluster_that_loses_a_worker_gives_the_same_output(model, tmp_path):
    from distributed import Client, LocalCluster

    parts = ["\n".join(make_texts(20, seed)[0]) + "\n" for seed in range(40)]
    files = [str(tmp_path / f"{number}.txt") for number in range(len(parts))]
    for file, part in zip(files, parts, strict=True):
        Path(file).write_text(part)
    assert run(["predict", model, *files, "-o", str(tmp_path / "alone.jsonl")]) == 0
    # The run waits at this file until a worker is dead, so the death falls in the middle.
    gate = Path(files[20])
    gate.unlink()
    os.mkfifo(gate)
    output = tmp_path / "spread.jsonl"
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
        subprocess.Popen(
            [*FTCC, "predict", model, *files, "-o", output, "--scheduler", client.scheduler.address]
        ) as job,
    ):
        with gate.open("w") as held:
            wait_for(lambda: all(client.has_what().values()))
            models_held = client.run(lambda dask_worker: sum("ftcc" in name for name in dask_worker.plugins))
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
            held.write(parts[20])
        assert job.wait(120) == 0
    assert list(models_held.values()) == [1, 1]
    assert output.read_bytes() == (tmp_path / "alone.jsonl").read_bytes()


def test_a_wrong_scheduler_address_is_one_line(model, capsys):
    assert run(["predict", model, "-t", "hello", "--scheduler", "nonsense://"]) == 1
    assert "No Dask scheduler answers" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_by_name_is_appended_to(model, earlier, name):
    with earlier.open("ab") as appended:
        subprocess.run([*FTCC, "predict", model, "-t", "refund", "-o", name], stdout=appended, check=True)
    assert earlier.read_text().startswith('earlier{"text": "refund"')


def test_a_model_on_standard_output_is_alone_there(hard):
    content = subprocess.check_output([*FTCC, "train", hard[-1] / "test.csv", "-c", "lz4", "-o", "-"])
    assert Classifier.load(content).members == ["lz4"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_table_is_classified_without_importing_pandas(model, hard, tmp_path, name):
    assert "pandas" not in imported_by("predict", model, hard[-1] / "test.csv", "-o", tmp_path / name)
