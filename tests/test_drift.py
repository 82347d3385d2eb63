import json
import random

import numpy as np
import pytest

from conftest import make_texts
from ftcc_core import Classifier, DataError, ModelError, drift
from ftcc_core.cli.app import run

LATER = make_texts(150, seed=1)[0]
WEATHER = "storm cloud thunder forecast breeze humid frost rainbow drizzle sunshine"
FOREIGN = [" ".join(["polar vortex,", *random.Random(seed).choices(WEATHER.split(), k=9)]) for seed in range(50)]


@pytest.fixture(scope="module")
def model():
    return Classifier().fit(*make_texts(300))


@pytest.mark.parametrize("reference", [None, make_texts(150, seed=2)[0]])
def test_quiet_on_like_texts_and_loud_on_a_tenth_of_others(model, reference):
    assert drift(model, LATER, reference).reasons == []
    found = drift(model, LATER + FOREIGN, reference)
    assert found.drifted and found.unfamiliar.now > 0.1
    assert found.confidence.now < found.confidence.usual
    assert "polar vortex" in [each.phrase for each in found.new_phrases]
    assert all(each.text in FOREIGN for each in found.strangest)


def test_unusual_words_are_drift_in_a_tenth_of_the_texts_though_the_class_is_clear(model):
    found = drift(model, LATER + [f"{text} {FOREIGN[row]}" for row, text in enumerate(make_texts(16, seed=3)[0])])
    assert found.odd_wording.now > 0.1 and any("unusual words" in reason for reason in found.reasons)


@pytest.mark.parametrize("seed", range(4))
def test_quiet_on_a_few_fixed_messages(seed):
    stock, draw = list(zip(*make_texts(2, seed), strict=True)), random.Random(seed)
    model = Classifier().fit(*zip(*draw.choices(stock, k=3000), strict=True))
    assert drift(model, [text for text, _ in draw.choices(stock, k=1000)]).reasons == []


def test_new_texts_compress_as_the_held_out_ones_did(shared):
    texts, labels = shared("r52", "train")
    model = Classifier().fit(texts[:4000], labels[:4000])
    assert abs(np.median(model.ensemble_.signs(texts[4000:], 1).excess)) < 0.4


def test_a_shift_in_classes(model):
    found = drift(model, LATER[::3])
    assert "mix of classes" in found.reasons[-1]
    assert (found.classes[0].label, found.classes[0].now) == ("billing", 1)


def test_a_few_texts_or_one_thread_are_no_drift_but_a_flood_is(model):
    assert not drift(model, LATER[:3]).drifted
    assert not drift(model, LATER + FOREIGN[:1] * 15).drifted
    assert drift(model, LATER + FOREIGN[:1] * 50).drifted
    with pytest.raises(DataError, match="no texts"):
        drift(model, [])


@pytest.mark.parametrize("as_matrix", [False, True])
def test_several_labels_a_text(as_matrix):
    texts, labels = make_texts(300)
    matrix = np.array(labels)[:, None] == np.array(["billing", "unused", "login", "shipping"])
    model = Classifier().fit(texts, matrix * 1 if as_matrix else [[label] for label in labels])
    assert (drift(model, LATER).drifted, drift(model, LATER + FOREIGN).drifted) == (False, True)


def test_an_empty_reference_is_named_also_where_rows_repeat():
    texts, labels = make_texts(30)
    with pytest.raises(DataError, match="no texts"):
        drift(Classifier().fit(texts * 3, labels * 3), LATER, [])


def test_the_training_texts_are_refused_as_a_reference():
    texts, labels = make_texts(200)
    with pytest.raises(DataError, match="was trained on"):
        drift(Classifier().fit(texts, labels), LATER, texts)


def test_a_model_with_no_held_out_texts_needs_a_reference():
    model = Classifier().fit(*make_texts(1))
    with pytest.raises(ModelError, match="--reference"):
        drift(model, LATER)
    assert drift(model, LATER, LATER).class_shift == 0


def test_the_command(model, tmp_path, capsys):
    saved, quiet, loud = (tmp_path / name for name in ("model.ftcc", "quiet.txt", "loud.txt"))
    model.save(saved)
    quiet.write_text("\n".join(LATER))
    loud.write_text("\n".join(LATER + FOREIGN))
    assert run(["drift", str(saved), str(quiet), "--strict"]) == 0
    assert capsys.readouterr().out.startswith("No drift")
    assert run(["drift", str(saved), str(loud), "--strict", "--reference", str(quiet)]) == 3
    assert "polar vortex" in capsys.readouterr().out
    assert run(["drift", str(saved), str(loud), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["drifted"] and found["strangest"][0]["row"] > len(LATER)
