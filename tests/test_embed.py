"""These run the real default encoder. They skip where it cannot be had, unless FTCC_REQUIRE_ENCODER is set."""

import csv
import hashlib
import os
import pickle
import shutil
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from ftcc_core import Classifier, FtccError, OptionError, check_plugin
from ftcc_core.bench.peers import make_peer
from ftcc_core.demo import TICKETS
from ftcc_core.members.spec import MemberSpec

MODEL, FILES = "Xenova/all-MiniLM-L6-v2", ["onnx/model.onnx", "tokenizer.json"]
DESCRIPTIONS = {
    "food": "cooking, meals and recipes",
    "sport": "games, teams and athletes",
    "weather": "rain, sun and the forecast",
}
# They share no word with the descriptions.
PARAPHRASES = {"food": "I baked some bread", "sport": "Our striker scored twice", "weather": "A blizzard is coming"}


@pytest.fixture(scope="module", autouse=True)
def snapshot():
    """The folder in the Hub's cache that has the encoder's files."""
    try:
        spec = MemberSpec.parse("embed").with_files()
    except FtccError as error:
        (pytest.fail if os.environ.get("FTCC_REQUIRE_ENCODER") else pytest.skip)(str(error))
    from ftcc_embed.files import path_of

    return path_of(MODEL, spec.files[1]).parent


@pytest.fixture(scope="module")
def demo():
    """Five texts a class, and the other texts with their labels."""
    with TICKETS.open(encoding="utf-8", newline="") as file:
        rows, taken = list(csv.reader(file))[1:], Counter()
    few = [row for row in rows if taken.update([row[1]]) or taken[row[1]] <= 5]
    return [[list(column) for column in zip(*part, strict=True)] for part in (few, [r for r in rows if r not in few])]


@pytest.fixture(scope="module")
def model(demo):
    return Classifier("embed").fit(*demo[0])


@pytest.fixture
def runs(monkeypatch):
    """How often each list of tokens goes through the encoder."""
    from ftcc_embed.encoder import Encoder

    counts, run = Counter(), Encoder._run
    monkeypatch.setattr(Encoder, "_run", lambda encoder, batch: counts.update(map(tuple, batch)) or run(encoder, batch))
    return counts


@pytest.fixture
def small_vocabulary(monkeypatch):
    monkeypatch.setattr("ftcc_embed.encoder.MOST_WORDS", 1000)


def test_it_passes_the_plugin_checks():
    check_plugin("embed:tokens=16")


def test_five_labels_a_class_give_a_far_better_ensemble(demo):
    few, rest = demo
    both = Classifier(["phrase", "embed"]).fit(*few)
    assert both.score(*rest) > Classifier().fit(*few).score(*rest) + 0.1
    assert abs(both.decide(rest[0]).confidence.mean() - both.score(*rest)) < 0.15


def test_the_encoder_sees_only_the_texts_in_doubt(demo, runs):
    texts, labels = demo[1]
    both = Classifier(["phrase", "embed"], voting="average").fit(texts[:200], labels[:200])
    runs.clear()
    both.predict(texts[:200])
    assert len(runs) < 100


def test_one_description_a_class_gives_a_model():
    both = Classifier(["phrase", "embed"]).fit(DESCRIPTIONS.values(), range(3))
    assert both.predict(PARAPHRASES.values()).tolist() == [0, 1, 2]
    assert both.info()["held_out"] is None


def test_names_count_as_examples_and_codes_do_not(demo):
    (texts, labels), rest = demo
    plain = Classifier("embed:names=false").fit(texts, labels)
    assert Classifier("embed").fit(texts, labels).score(*rest) > plain.score(*rest)
    number = {label: index for index, label in enumerate(sorted(set(labels)))}
    for code in ("{}", "C0{}", "LABEL_{}"):
        coded = Classifier("embed").fit(texts, [code.format(number[label]) for label in labels])
        assert np.array_equal(coded.sizes(rest[0][:5]), plain.sizes(rest[0][:5]))


def test_an_answer_depends_on_neither_batch_threads_nor_spelling(demo, model):
    texts = demo[1][0][:40]
    together = model.predict_proba(texts)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(lambda text: model.predict_proba([text])[0], texts)), together)
    assert Classifier("embed", n_jobs=3).fit(*demo[0]).ensemble_.rule == model.ensemble_.rule
    typeset, plain = model.sizes([" I can’t pay the cafe\u0301\r\n", "I can't pay the café"])[0]
    assert np.array_equal(typeset, plain)


def test_a_model_loads_where_the_arithmetic_differs(demo, model, monkeypatch):
    """Without its fused kernels, onnxruntime rounds in another order, as it does on another processor."""
    import onnxruntime

    from ftcc_embed import encoder

    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    saved, texts = model.to_bytes(), demo[1][0][:60]
    monkeypatch.setattr(onnxruntime, "SessionOptions", lambda: settings)
    monkeypatch.setattr(encoder, "_opened", encoder.Encoder)
    assert np.allclose(Classifier.load(saved).sizes(texts), model.sizes(texts), 0, 0.003)


def test_a_long_text_is_read_from_its_start(demo, model):
    text = demo[1][0][0] + " "
    long, huge = model.sizes([text * 200, text * 20_000])[0]
    assert np.array_equal(long, huge)


def test_more_tokens_than_the_encoder_takes_are_refused_in_training(demo):
    with pytest.raises(OptionError, match="cannot read 513 tokens"):
        Classifier("embed:tokens=513").fit(*demo[0])
    assert Classifier("embed:tokens=512").fit(*demo[0]).classify("lost parcel " * 600).label == "shipping"


def test_several_labels_a_text():
    topics = {name: [DESCRIPTIONS[name], PARAPHRASES[name], f"News about {name}"] for name in DESCRIPTIONS}
    rows = [(text, [name]) for name in topics for text in topics[name]]
    rows += [(f"{a}. {b}", [x, y]) for x in topics for y in topics if x < y for a in topics[x] for b in topics[y]]
    found = Classifier("embed").fit(*zip(*rows, strict=True))
    assert list(found.predict(["Soup for dinner, because it is snowing"])[0]) == ["food", "weather"]


def test_reasons_point_to_the_telling_word():
    found = Classifier("embed").fit(DESCRIPTIONS.values(), list(DESCRIPTIONS))
    text = "they said that a blizzard is near"
    start, end, _ = max(found.explain(text).members[0].spans, key=lambda span: span.bits)
    assert text[start:end] == "blizzard"


def test_update_adds_a_class(demo, model):
    updated = Classifier.load(model.to_bytes()).update(DESCRIPTIONS.values(), list(DESCRIPTIONS), data=tuple(demo[0]))
    assert updated.classify("Will it rain tomorrow?").label == "weather"


def test_the_file_names_the_encoder_and_does_not_grow_with_the_texts(demo, model, snapshot):
    (member,) = Classifier.load(model.to_bytes()).info()["members"]
    hashes = [hashlib.sha256((snapshot / name).read_bytes()).hexdigest() for name in FILES]
    assert member["files"] == [
        {"name": f"{MODEL}/{name}", "revision": snapshot.name, "sha256": sha256}
        for name, sha256 in zip(FILES, hashes, strict=True)
    ]
    assert Classifier("embed").fit(*demo[1]).info()["members"][0]["bytes"] == member["bytes"] < 5000
    assert pickle.loads(pickle.dumps(model)).classify("refund me") == model.classify("refund me")


def test_a_text_is_encoded_once_in_a_fit(demo, runs, small_vocabulary):
    few, (more, _) = demo
    Classifier(["phrase", "embed"], max_size=12_000, teacher="embed").fit(*few, unlabelled=more[:50])
    # The blank text, the probes and class names that are also words may come again.
    assert len(runs) > 1000 and sum(count > 1 for count in runs.values()) < 20


def test_a_taught_model_is_plain_phrase(demo, runs, small_vocabulary):
    few, (more, truth) = demo
    taught = Classifier.load(Classifier(teacher="embed").fit(*few, unlabelled=more[:180]).to_bytes())
    runs.clear()
    assert taught.score(more[180:], truth[180:]) > Classifier().fit(*few).score(more[180:], truth[180:]) + 0.1
    assert [(member["plugin"], member["files"]) for member in taught.info()["members"]] == [("phrase", [])]
    assert not runs


def test_a_folder_serves_until_its_files_change(demo, model, snapshot, tmp_path):
    folder = shutil.copytree(snapshot, tmp_path / "encoder", ignore=shutil.ignore_patterns("model_*"))
    saved = Classifier(f"embed:model={folder}").fit(*demo[0]).to_bytes()
    assert Classifier.load(saved).classify("refund me") == model.classify("refund me")
    with (folder / FILES[0]).open("ab") as file:
        file.write(b"\xff")
    with pytest.raises(FtccError, match="the file here differs"):
        Classifier.load(saved)
    with pytest.raises(FtccError, match=r"Cannot use .* as a sentence encoder"):
        Classifier(f"embed:model={folder}").fit(*demo[0])
    (folder / FILES[0]).unlink()
    with pytest.raises(FtccError, match="needs an ONNX file"):
        Classifier(f"embed:model={folder}").fit(*demo[0])
    shutil.rmtree(folder)
    with pytest.raises(FtccError, match="There is no folder"):
        Classifier.load(saved)


def test_it_says_before_it_downloads_and_then_works_offline(model, snapshot, tmp_path):
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            if "/resolve/" not in self.path:
                self.send_error(404)
                return b""
            content = (snapshot / self.path.split("/", 5)[5]).read_bytes()
            self.send_response(200)
            self.send_header("X-Repo-Commit", snapshot.name)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", len(content))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    model.save(tmp_path / "model.ftcc")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}
        settings["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
        settings["HF_HUB_ETAG_TIMEOUT"] = "30"  # The client overflows on a very long one, which a mirror may ask for.

        def predict(offline):
            command = [sys.executable, "-m", "ftcc_core", "predict", "model.ftcc", "-t", "refund me"]
            environment = os.environ | settings | {"HF_HUB_OFFLINE": offline}
            return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

        refused, first = predict("1"), predict("0")
        asked, later = set(requests), (requests.clear(), predict("0"))[1]
        hub.shutdown()
    assert refused.returncode and "cannot be downloaded" in refused.stderr and "Traceback" not in refused.stderr
    assert f"Downloading {FILES[0]}" in first.stderr
    assert {path for path in asked if "resolve" in path} == {
        f"/{MODEL}/resolve/{snapshot.name}/{name}" for name in FILES
    }
    assert model.classify("refund me").label in later.stdout and later.stdout == first.stdout
    assert not requests and "Downloading" not in later.stderr


def test_the_peer_learns_from_the_same_encoder(demo):
    peer = make_peer("encoder")
    peer.fit(*demo[0])
    assert np.mean(np.array(peer.predict(demo[1][0][:60])) == demo[1][1][:60]) > 0.6
