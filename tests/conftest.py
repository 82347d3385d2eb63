import csv
import gzip
import json
import random
from pathlib import Path

import pytest
from hypothesis import settings

from ftcc_core import Classifier
from ftcc_core.demo import TICKETS
from ftcc_core.plugin import registry

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

TOPICS = {
    "billing": "invoice refund charge payment receipt subscription price card overdue discount",
    "login": "password account locked reset username sign verification code session access",
    "shipping": "parcel delivery courier tracking address warehouse package delayed arrived customs",
}
FILLER = "please help with my the this is not why has again today we need our since yesterday"


def make_texts(per_class, seed=0, topics=TOPICS):
    """Easy synthetic tickets: topic words among filler."""
    rng = random.Random(seed)
    texts, labels = [], []
    for _ in range(per_class):
        for label, topic in topics.items():
            words = rng.choices(topic.split(), k=rng.randint(4, 8)) + rng.choices(FILLER.split(), k=rng.randint(3, 9))
            rng.shuffle(words)
            texts.append(" ".join(words))
            labels.append(label)
    return texts, labels


@pytest.fixture(scope="session")
def tickets():
    return make_texts(40)


@pytest.fixture(scope="session")
def new_tickets():
    return make_texts(15, seed=1)


@pytest.fixture(scope="session")
def shared():
    """Reads a half of a public data set as (texts, labels), and skips the test where the data are absent."""

    def read(name, half):
        path = SHARED_DATA / name / f"{half}.jsonl.gz"
        if not path.exists():
            pytest.skip("needs the public data sets in ../shared/data")
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            rows = [json.loads(line) for line in lines]
        return [row["text"] for row in rows], [row.get("label", row.get("labels")) for row in rows]

    return read


@pytest.fixture(scope="session")
def hard(tmp_path_factory):
    """A model that makes mistakes, its test texts and labels, and a folder that has both as files."""
    folder = tmp_path_factory.mktemp("hard")
    with TICKETS.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with (folder / "test.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows[150:]])
    model = Classifier().fit(*zip(*rows[:150], strict=True))
    model.save(folder / "model.ftcc")
    return model, *map(list, zip(*rows[150:], strict=True)), folder


@pytest.fixture
def own_plugins(monkeypatch):
    """Plugins that the test registers are gone after it."""
    monkeypatch.setattr(registry, "_registered", {})


def record_install(site, package, entry_points):
    """Leaves in a folder what pip would record of a package."""
    record = site / f"{package.replace('-', '_')}-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    lines = [f"{name} = {module}" for name, module in entry_points.items()]
    (record / "entry_points.txt").write_text("\n".join(["[ftcc.compressors]", *lines]))
