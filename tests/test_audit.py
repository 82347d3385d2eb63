import csv
import json
import random
from itertools import pairwise

import pytest

from conftest import TOPICS, make_texts
from ftcc_core import DataError, audit
from ftcc_core.cli.app import run
from ftcc_core.tables.write import write_records

WRONG = [4, 50, 77, 130]


def mislabelled():
    texts, labels = make_texts(50)
    for row in WRONG:
        labels[row] = labels[row + 1]
    return texts, labels


def test_wrong_labels_come_first_with_the_right_suggestion():
    found, truth = audit(*mislabelled()), make_texts(50)[1]
    assert sorted((each.row, each.suggested) for each in found.suspects[:4]) == [(row, truth[row]) for row in WRONG]
    assert sorted(each.row for each in found.suspects) == list(range(150))
    assert found.disputed == sum(each.label != each.suggested for each in found.suspects) < 8
    assert found.conflicts == found.overlaps == []


def test_replies_do_not_vouch_for_their_thread_s_wrong_label():
    texts, labels = mislabelled()
    replies = [f"{opening}\n> {texts[row]}" for row in WRONG for opening in ("Any news?", "Still waiting", "Urgent")]
    found = audit(texts + replies, labels + [labels[row] for row in WRONG for _ in range(3)])
    assert {each.row for each in found.suspects[:16]} == {*WRONG, *range(150, 162)}


def test_the_odd_label_of_a_stock_message_is_the_suspect():
    rows = random.Random(0).choices(list(zip(*make_texts(1), strict=True)), k=300)
    texts, labels = map(list, zip(*rows, strict=True))
    right, labels[7] = labels[7], next(label for label in TOPICS if label != labels[7])
    found = audit(texts, labels)
    assert (found.disputed, found.suspects[0].row) == (1, 7)
    assert [(each.labels, each.counts[1]) for each in found.conflicts] == [([right, labels[7]], 1)]


def test_classes_that_cannot_be_told_apart():
    found = audit(*make_texts(40, topics={**TOPICS, "payments": TOPICS["billing"]}))
    assert [set(each.labels) for each in found.overlaps] == [{"billing", "payments"}]


def test_a_missing_and_an_extra_label():
    texts, labels = make_texts(50)
    both = [f"{one} {other}" for one, other in pairwise(make_texts(50, seed=1)[0])]
    sets = [[label] for label in labels] + [labels[at : at + 2] for at in range(len(both))]
    sets[0], sets[150] = ["billing", "shipping"], ["billing"]
    found = {each.row: each.suggested for each in audit(texts + both, sets).suspects[:2]}
    assert found == {0: ["billing"], 150: ["billing", "login"]}


def test_too_few_texts():
    with pytest.raises(DataError, match="too few distinct texts"):
        audit(["a refund", "a parcel"], ["billing", "shipping"])


def test_the_command_gives_the_input_s_rows(tmp_path, capsys):
    data, output = tmp_path / "data.csv", tmp_path / "suspects.csv"
    rows = [{"id": f"00{row}", "text": t, "label": y} for row, (t, y) in enumerate(zip(*mislabelled(), strict=True))]
    write_records(data, [{"id": "unlabelled", "text": "hello", "label": ""}, *rows])
    assert run(["audit", str(data), "-n", "4", "-o", str(output), "--json"]) == 0
    assert sorted(each["row"] for each in json.loads(capsys.readouterr().out)["suspects"]) == [r + 2 for r in WRONG]
    written = list(csv.DictReader(output.read_text().splitlines()))
    assert list(written[0]) == ["id", "text", "label", "suggested", "confidence"]
    assert {row["id"] for row in written} == {f"00{row}" for row in WRONG}

    assert run(["audit", str(data)]) == 0
    printed = capsys.readouterr()
    piped = list(csv.DictReader(printed.out.splitlines()))
    assert piped[:4] == written and len(piped) == 150 and "disputes" in printed.err
