"""A saved model gives the same labels on another platform, or is refused there with the cause."""

import json
import subprocess
import sys
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from conftest import make_texts
from ftcc_core import BatchCoder, Classifier, CLibrary, ModelError, PluginError, hookimpl, register_plugin
from ftcc_core.demo import read_tickets, split
from ftcc_core.members.spec import MemberSpec

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux is sure to have both routes")

DIRECT_MODULES = {"zstd": "digested", "brotli": "attached", "lz4": "attached", "gzip": "batch"}
TRAIN, TEST = split(read_tickets())
FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"

TRAIN_WITHOUT_EXPORTS = """
import json, sys
from ftcc_core import Classifier, CLibrary
from ftcc_core.demo import read_tickets, split
CLibrary.exports = lambda *_: False
train, test = split(read_tickets())
models = {codec: Classifier(f"{codec}:shard=2KB").fit(*train) for codec in sys.argv[1:]}
for codec, model in models.items():
    model.save(codec)
print(json.dumps({codec: model.predict_proba(test.texts).tolist() for codec, model in models.items()}))
"""


def hide_c_functions(monkeypatch):
    """As on Windows, whose wheels export none."""
    monkeypatch.setattr(CLibrary, "exports", lambda *_: False)


@pytest.mark.parametrize("codec", DIRECT_MODULES)
def test_the_direct_route_is_live_on_linux(codec):
    assert isinstance(MemberSpec.parse(codec).call("prepare", dictionary=b"some text"), BatchCoder)


@pytest.mark.parametrize("codec", DIRECT_MODULES)
def test_a_route_is_closed_if_any_function_that_it_binds_is_missing(codec, monkeypatch):
    library = import_module(f"ftcc_{codec}").LIBRARY
    bound = vars(import_module(f"ftcc_{codec}.{DIRECT_MODULES[codec]}")).values()
    names = {one.symbol.removeprefix("ftcc_") for one in bound if hasattr(one, "symbol")}
    for missing in [None, *names]:
        monkeypatch.setattr(library, "_library", type("Build", (), dict.fromkeys(names - {missing})))
        assert library.exports() == (missing is None)


def test_a_model_from_a_platform_without_exports_keeps_its_route_and_its_answers(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", TRAIN_WITHOUT_EXPORTS, *DIRECT_MODULES], cwd=tmp_path)
    for codec, expected in json.loads(printed).items():
        assert Classifier.load(tmp_path / codec).predict_proba(TEST.texts).tolist() == expected


@pytest.mark.parametrize("member", ["zstd", "zstd:size=trained", "gzip", "lz4:route=portable", "brotli:route=portable"])
def test_a_model_gives_the_same_answers_without_exports(member, monkeypatch):
    model = Classifier(f"{member}{',' if ':' in member else ':'}cpc=2").fit([*TRAIN.texts, ""], [*TRAIN.labels, "none"])
    saved, expected = model.to_bytes(), model.predict_proba(TEST.texts)
    hide_c_functions(monkeypatch)
    assert np.array_equal(Classifier.load(saved).predict_proba(TEST.texts), expected)


@pytest.mark.parametrize("codec", ["brotli", "lz4"])
def test_a_model_whose_route_is_closed_is_refused(codec, monkeypatch):
    saved = Classifier(f"{codec}:cpc=1").fit(*TRAIN).to_bytes()
    hide_c_functions(monkeypatch)
    for source in (saved, FORMAT_1 / f"{codec}.ftcc"):
        with pytest.raises(PluginError, match=r"does not export on this platform.*route=portable"):
            Classifier.load(source)


def test_zstd_refuses_only_the_texts_that_its_other_route_would_size_differently(monkeypatch):
    model, text = Classifier("zstd:cpc=1").fit(*TRAIN), "".join(" ".join(TEST.texts).split()) * 100
    saved, expected = model.to_bytes(), model.sizes([text[:131_000]])
    hide_c_functions(monkeypatch)
    assert np.array_equal(Classifier.load(saved).sizes([text[:131_000]]), expected)
    with pytest.raises(PluginError, match="route=portable"):
        Classifier.load(saved).predict([text])


def test_a_format_1_model_keeps_the_route_that_it_names():
    call = MemberSpec.parse("brotli").call
    assert call("older_options", library="brotli 1.1.0, dictionary as a prefix")["route"] == "portable"
    assert Classifier.load(FORMAT_1 / "brotli.ftcc").info()["members"][0]["options"]["route"] == "direct"


@pytest.mark.parametrize(("setting", "value"), [("level", 5), ("level", 1), ("strategy", zlib.Z_FILTERED)])
def test_a_build_that_differs_a_little_is_refused(own_plugins, setting, value):
    class Deflate:
        level, strategy = 6, zlib.Z_DEFAULT_STRATEGY

        @hookimpl
        def train_dictionary(self, samples):
            return b" ".join(samples)

        @hookimpl
        def compress(self, data, dictionary):
            coder = zlib.compressobj(self.level, strategy=self.strategy, zdict=dictionary)
            return coder.compress(data) + coder.flush()

    register_plugin("mine", plugin := Deflate())
    saved = Classifier("mine:cpc=1").fit(*make_texts(150)).to_bytes()
    setattr(plugin, setting, value)
    with pytest.raises(ModelError, match="mine:cpc=1 gives other sizes here"):
        Classifier.load(saved)
