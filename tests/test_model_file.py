import hashlib
import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftcc_core import (
    Classifier,
    Description,
    FtccError,
    ModelError,
    PluginError,
    hookimpl,
    register_plugin,
)

FIXTURES = Path(__file__).parent / "fixtures"
PREAMBLE = struct.Struct("<8sIIQQ")


def opened(content):
    """The header and the dictionaries, as docs/model-format.md describes them."""
    header_bytes = PREAMBLE.unpack_from(content)[2]
    body = zlib.decompress(content[PREAMBLE.size : -32])
    return json.loads(body[:header_bytes]), bytearray(body[header_bytes:])


def sealed(header, blobs, version=2, unpacked=None):
    """A file whose checksum is right, whatever it holds."""
    head = json.dumps(header).encode()
    packed = zlib.compress(head + blobs)
    content = (
        PREAMBLE.pack(b"\x89FTCC\r\n\x1a", version, len(head), unpacked or len(head + blobs), len(packed)) + packed
    )
    return content + hashlib.sha256(content).digest()


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@pytest.fixture(scope="module")
def content(tickets):
    members = ["phrase", "zstd", "brotli", "lz4", "gzip:casefold=true"]
    return Classifier(members, "majority", min_confidence={"login": 0.1}, fallback="triage").fit(*tickets).to_bytes()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.ftcc")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_gives_its_recorded_answers(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    model = Classifier.load(path)
    answers = model.decide(expected["texts"])
    assert answers.labels == expected["labels"]
    assert answers.confidence == pytest.approx(expected["confidence"], abs=1e-6)


def test_saving_and_loading_changes_nothing(content, tmp_path):
    Classifier.load(content).save(tmp_path / "model.ftcc")
    assert (tmp_path / "model.ftcc").read_bytes() == content
    assert Classifier.load(str(tmp_path / "model.ftcc")).get_params()["min_confidence"] == {"login": 0.1}


@given(st.data())
def test_a_cut_or_flipped_file_is_refused(content, data):
    at, bit = data.draw(st.integers(0, 40) | st.integers(0, len(content) - 1)), data.draw(st.integers(0, 7))
    for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :], content + b"x"):
        with pytest.raises(ModelError, match="Cannot load"):
            Classifier.load(damaged)


def test_foreign_newer_and_oversized_files_are_named(content):
    for damaged, message in [
        (b"text,label\n", "not an ftcc model"),
        (content[:-40], "cut short"),
        (sealed(*opened(content), version=99), "version 99.*Upgrade ftcc"),
        (sealed(*opened(content), unpacked=10**12), "limits are"),
        (sealed({"blobs": []}, bytes(10**7), unpacked=100), "lengths do not add up"),
    ]:
        with pytest.raises(ModelError, match=message):
            Classifier.load(damaged)


JUNK = [None, -1, 0, 1, 2**31, 10**30, 0.5, float("nan"), float("inf"), "", "x", [], [[]], {}, True]


def use_or_refuse(content):
    """Only loading may refuse a file. A model that opens must answer."""
    try:
        model = Classifier.load(content)
    except FtccError:
        return
    texts = ["refund my invoices", "", "zq 账单"]
    found = model.decide(texts, top=2)
    assert np.isfinite(model.predict_proba(texts)).all() and ((found.confidence >= 0) & (found.confidence <= 1)).all()
    assert len(found.labels) == 3 and model.info() and model.explain(texts[0])


@settings(max_examples=200)
@given(st.data())
def test_junk_behind_a_right_checksum_never_crashes(content, data):
    header, blobs = opened(content)
    if data.draw(st.booleans()):
        *parents, last = data.draw(st.sampled_from(list(places(header))[1:]))
        holder = header
        for key in parents:
            holder = holder[key]
        holder[last] = data.draw(st.sampled_from(JUNK))
    else:
        at = data.draw(st.integers(0, 40) | st.integers(0, header["blobs"][0]) | st.integers(0, len(blobs) - 1))
        blobs[at] ^= data.draw(st.integers(1, 255))
    use_or_refuse(sealed(header, blobs))


def test_a_missing_plugin_names_its_package(content):
    header, blobs = opened(content)
    header["members"][1] |= {"member": "mine:level=3", "package": "ftcc-mine"}
    with pytest.raises(PluginError, match="Install the package ftcc-mine"):
        Classifier.load(sealed(header, blobs))


class Deflate:
    level = 9

    @hookimpl
    def train_dictionary(self, samples):
        return b" ".join(samples)

    @hookimpl
    def compress(self, data, dictionary):
        coder = zlib.compressobj(self.level, zdict=dictionary)
        return coder.compress(data) + coder.flush()


def test_a_plugin_migrates_its_older_dictionaries(own_plugins, tickets):
    class Reversed(Deflate):
        @hookimpl
        def describe(self):
            return Description(format_version=2)

        @hookimpl
        def compress(self, data, dictionary):
            return super().compress(data, dictionary[::-1])

    class Migrating(Reversed):
        @hookimpl
        def migrate(self, dictionary, version):
            return {1: dictionary[::-1]}[version]

    register_plugin("mine", Deflate)
    old = Classifier("mine").fit(*tickets)
    register_plugin("mine", Reversed, replace=True)
    with pytest.raises(PluginError, match="have format 1"):
        Classifier.load(old.to_bytes())
    register_plugin("mine", Migrating, replace=True)
    assert (Classifier.load(old.to_bytes()).predict_proba(tickets[0]) == old.predict_proba(tickets[0])).all()


FIRST_LOADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from ftcc_core import Classifier
import ftcc_phrase.scorer
models = list(ThreadPoolExecutor(8).map(Classifier.load, sys.argv[1:] * 8))
print(len({model.classify("I was charged twice").confidence for model in models}))
print(len({id(model.ensemble_.members[0].spec.plugin) for model in models}))
"""


def test_threads_may_make_a_process_first_load_together():
    command = [sys.executable, "-c", FIRST_LOADS, FIXTURES / "format-2" / "phrase.ftcc"]
    assert [subprocess.check_output(command, text=True).split() for _ in range(3)] == [["1", "1"]] * 3
