"""Scores contestants. The peers are slow and do not change with ftcc, so their scores are kept on disk."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from harness import ROOT

from ftcc_core import Classifier
from ftcc_core.bench.ours import Ours
from ftcc_core.bench.peers import make_peer
from ftcc_core.evaluation.metrics import calibration_error, is_right, reliability, score
from ftcc_core.support.atomic import atomic_write

# Delete it to measure the peers again.
CACHE = Path(os.environ.get("FTCC_PEER_CACHE", ROOT / "build" / "peers"))


class Score(NamedTuple):
    accuracy: float
    """Micro-F1, which with one label a text is the accuracy."""
    ece: float | None


def scored(contestant, train, test):
    contestant.fit(contestant.prepare(train.texts), train.labels)
    texts = contestant.prepare(test.texts)
    predicted = list(contestant.predict(texts))
    top = None if isinstance(test.labels[0], list) else contestant.top_probability(texts)
    ece = None if top is None else float(calibration_error(reliability(top, is_right(test.labels, predicted))))
    return Score(float(score(test.labels, predicted).micro_f1), ece)


def our_score(members, train, test):
    return scored(Ours(Classifier(members) if members else Classifier()), train, test)


def peer_score(peer, key, train, test):
    """`key` names the data."""
    path = CACHE / peer / f"{key}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        found = scored(make_peer(peer), train, test)
        with atomic_write(path) as file:
            file.write(json.dumps(found).encode())
    return Score(*json.loads(path.read_text()))
