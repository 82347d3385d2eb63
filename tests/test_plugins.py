"""What a plugin's author and a library's user can count on."""

import os
import runpy
import subprocess
import sys
import threading
import time
import tomllib
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest

import ftcc_core
from conftest import record_install
from ftcc_core import (
    Classifier,
    Description,
    Option,
    OptionError,
    PluginError,
    byte_count,
    check_plugin,
    hookimpl,
    register_plugin,
)
from ftcc_core.cli.app import run
from ftcc_core.demo import TICKETS

pytestmark = pytest.mark.usefixtures("own_plugins")


class TwoHooks:
    @hookimpl
    def train_dictionary(self, samples, max_bytes):
        return b"\n".join(samples)[:max_bytes]

    @hookimpl
    def compress(self, data, dictionary):
        compressor = zlib.compressobj(wbits=-15, zdict=dictionary)
        return compressor.compress(data) + compressor.flush()


def described(**fields):
    return type("Described", (TwoHooks,), {"describe": hookimpl(lambda self: Description(**fields))})


def python(site, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    return subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)


def test_two_hooks_get_everything(tickets, new_tickets, tmp_path):
    register_plugin("mine", TwoHooks)
    model = Classifier("mine:cpc=2").fit(*tickets)
    assert model.info()["members"][0]["dictionaries"] == 6
    assert model.score(*new_tickets) > 0.9
    assert model.classify("invoice refund payment").confidence > 0.7 > model.classify("ᚠᚢᚦ ᚨᚱᚲ").confidence

    text = "please refund the invoice"
    strongest = max(model.explain(text).members[0].spans, key=lambda span: span.bits)
    assert text[strongest.start : strongest.end] in {"refund", "invoice"}

    model.save(tmp_path / "mine.ftcc")
    loaded = Classifier.load(tmp_path / "mine.ftcc")
    assert (loaded.predict_proba(new_tickets[0]) == model.predict_proba(new_tickets[0])).all()
    loaded.update([f"lawyer contract clause {n} dispute" for n in range(40)], ["legal"] * 40, data=tickets)
    assert loaded.classify("contract dispute lawyer").label == "legal"

    assert Classifier(["mine", "phrase"]).fit(*tickets).score(*new_tickets) > 0.9
    groups = [[label, "money"] if label == "billing" else [label] for label in tickets[1]]
    assert Classifier("mine").fit(tickets[0], groups).classify("invoice refund payment").label == ["billing", "money"]


@pytest.mark.parametrize("thread_safe", [False, True])
def test_calls_overlap_only_where_the_plugin_allows(tickets, thread_safe):
    inside, crowds = set(), set()

    class Watched(described(thread_safe=thread_safe)):
        @hookimpl
        def compress(self, data, dictionary):
            inside.add(threading.get_ident())
            time.sleep(1e-5)
            crowds.add(len(inside))
            inside.remove(threading.get_ident())
            return super().compress(data, dictionary)

    register_plugin("watched", Watched)
    Classifier("watched", n_jobs=2).fit(*tickets).predict(tickets[0] * 4)
    assert max(crowds) == (2 if thread_safe else 1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("depth=9", "a whole number from 1 up to 4"),
        ("depth=two", "a whole number"),
        ("mode=slow", "fast or exact"),
        ("room=lots", "a size"),
        ("dept=1", "Choose from: depth, mode, room"),
    ],
)
def test_options_are_validated_and_listed_from_their_declaration(tickets, capsys, given, message):
    options = [
        Option("depth", int, 2, "How deep.", low=1, high=4),
        Option("mode", str, "fast", "Which way.", choices=("fast", "exact")),
        Option("room", byte_count, 1000, "How much."),
    ]
    register_plugin("mine", described(options=options))
    with pytest.raises(OptionError, match=message):
        Classifier(f"mine:{given}").fit(*tickets)
    assert run(["plugins", "list"]) == 0
    assert "depth a whole number from 1 up to 4 2 How deep." in " ".join(capsys.readouterr().out.split())


def test_an_exception_names_the_plugin_and_the_hook(tickets):
    register_plugin("mine", type("Failing", (TwoHooks,), {"compress": hookimpl(lambda self: 1 / 0)}))
    with pytest.raises(PluginError, match="'mine' failed in compress: ZeroDivisionError"):
        Classifier("mine").fit(*tickets)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (described(api_version=2), "written for version 2 of the hooks, and this ftcc has version 1"),
        (type("Misspelt", (TwoHooks,), {"decompres": hookimpl(lambda self: b"")}), "decompres"),
        (type("Greedy", (TwoHooks,), {"reach": hookimpl(lambda self, level: 1)}), "level"),
        (object(), "lacks train_dictionary and compress"),
    ],
)
def test_a_plugin_that_does_not_fit_is_refused(plugin, message):
    with pytest.raises(PluginError, match=message):
        register_plugin("mine", plugin)


def test_a_name_is_never_taken_over_in_silence():
    register_plugin("mine", TwoHooks)
    for name in ("mine", "zstd", "a:b"):
        with pytest.raises(PluginError, match=name):
            register_plugin(name, TwoHooks)
    register_plugin("mine", TwoHooks, replace=True)


def test_broken_and_rival_packages_are_named_while_the_others_work(tmp_path):
    (tmp_path / "cracked.py").write_text("import a_missing_library")
    record_install(tmp_path, "ftcc-cracked", {"cracked": "cracked", "lz4": "ftcc_gzip"})
    listing = python(tmp_path, "-m", "ftcc_core", "plugins")
    assert "'cracked' failed to import (ModuleNotFoundError" in listing.stdout
    assert "ftcc and ftcc-cracked both provide a compressor named 'lz4'" in listing.stdout
    train = ["-m", "ftcc_core", "train", TICKETS, "-o", tmp_path / "model.ftcc", "-c"]
    assert python(tmp_path, *train, "gzip").returncode == 0
    refusal = python(tmp_path, *train, "lz4")
    assert (refusal.returncode, "Uninstall one" in refusal.stderr) == (1, True)


def test_a_new_package_works_and_its_test_catches_a_dependence_on_the_hash_seed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["plugins", "new", "my-codec"]) == 0
    folder = tmp_path / "ftcc-my-codec"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert (folder / project["readme"]).exists()
    record_install(folder, project["name"], project["entry-points"]["ftcc.compressors"])
    assert python(folder, "-m", "ftcc_core", "train", TICKETS, "-o", "m", "-c", "my-codec", "-c", "lz4").returncode == 0
    assert "1 passed" in python(folder, "-m", "pytest", folder).stdout

    module = folder / "ftcc_my_codec.py"
    module.write_text(module.read_text().replace("join(samples)", "join(set(samples))"))
    assert "deterministic: The same input gave different bytes" in python(folder, "-m", "pytest", folder).stdout

    for name, message in [("my-codec", "exists"), ("zstd", "taken"), ("core", "taken"), ("../up", "cannot name")]:
        assert run(["plugins", "new", name]) == 1
        assert message in capsys.readouterr().err
    assert "set(samples)" in module.read_text()


def test_a_new_model_of_all_classes_passes_the_checks_and_trains(tmp_path, monkeypatch, tickets, new_tickets):
    monkeypatch.chdir(tmp_path)
    assert run(["plugins", "new", "mine", "--kind", "model"]) == 0
    register_plugin("mine", SimpleNamespace(**runpy.run_path(tmp_path / "ftcc-mine" / "ftcc_mine.py")))
    check_plugin("mine")
    model = Classifier("mine", max_size=8000).fit(*tickets)
    assert len(model.to_bytes()) <= 8000
    assert Classifier.load(model.to_bytes()).score(*new_tickets) > 0.9
    groups = [[label, "money"] if label == "billing" else [label] for label in tickets[1]]
    assert Classifier("mine").fit(tickets[0], groups).classify("invoice refund payment").label == ["billing", "money"]


def test_fractional_bits_from_prepare_are_kept(tickets):
    class Fine(TwoHooks):
        @hookimpl
        def prepare(self, dictionary):
            return lambda texts: [8 * len(self.compress(text, dictionary)) - 0.375 for text in texts]

    register_plugin("mine", Fine)
    assert (Classifier("mine:cpc=1").fit(*tickets).sizes(["refund"])[0] % 8 == 7.625).all()


def test_every_public_name_exists_and_is_typed():
    assert all(getattr(ftcc_core, name) is not None for name in ftcc_core.__all__)
    assert dir(ftcc_core) == sorted(ftcc_core.__all__)
    assert Path(ftcc_core.__file__).with_name("py.typed").exists()


def test_importing_adds_no_library_to_numpy_and_pluggy(tmp_path):
    program = "import sys, numpy, pluggy; had = {*sys.modules}; import ftcc_core; print(*{*sys.modules} - had)"
    added = python(tmp_path, "-c", program).stdout.split()
    assert {name.split(".")[0] for name in added} - sys.stdlib_module_names == {"ftcc_core"}


def test_the_demo_compares_every_compressor(capsys):
    assert run(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "model-written and model-labelled" in printed
    for name in ["phrase", "zstd", "brotli", "lz4", "gzip", "all together"]:
        (row,) = [line for line in printed.splitlines() if line.startswith(name)]
        assert float(row.removeprefix(name).split()[0]) > 2 / 6
