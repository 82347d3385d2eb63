import csv
import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from conftest import make_texts
from ftcc_core import Classifier, OptionError, suggest
from ftcc_core.cli.app import build_app

UNKNOWN = {"garden": "rose tulip hedge lawn spade weed", "music": "violin drum chord tempo choir flute"}


@pytest.fixture(scope="module")
def model():
    return Classifier().fit(*make_texts(20))


@pytest.fixture
def folder(model, tmp_path):
    with chdir(tmp_path):
        model.save("m.ftcc")
        yield


def cells(name):
    return pandas.read_csv(name, dtype=str, keep_default_na=False)


def ftcc(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_it_picks_unsure_texts_of_every_kind(model):
    texts, topics = make_texts(100, 1)
    for name, count in (("garden", 60), ("music", 15)):
        more, own = make_texts(count, 2, {name: UNKNOWN[name]})
        texts, topics = texts + more, topics + own
    picks = suggest(model, texts, 10)
    chosen = [topics[pick.row] for pick in picks]
    assert UNKNOWN.keys() <= set(chosen) and sum(topic in UNKNOWN for topic in chosen) >= 4  # Chance gives 2.
    assert [pick.text for pick in picks] == [texts[pick.row] for pick in picks]
    assert [pick.suggested for pick in picks] == model.predict([pick.text for pick in picks]).tolist()
    assert [pick.text for pick in suggest(model, texts[::-1], 10)] == [pick.text for pick in picks]


def test_a_few_picks_come_from_the_very_least_sure_texts(model):
    texts = make_texts(500, 1)[0]
    margins = np.ptp(np.sort(model.predict_proba(texts))[:, -2:], axis=1)
    assert max(margins[pick.row] for pick in suggest(model, texts, 5)) <= np.quantile(margins, 0.03)


def test_blanks_copies_and_labelled_texts_are_left_out(model):
    texts = ["", "what is a tulip", "What is a  TULIP", "a violin", " ", "a drum"]
    assert sorted(pick.row for pick in suggest(model, texts, 10, labelled=["A drum"])) == [1, 3]
    assert suggest(model, []) == []
    with pytest.raises(OptionError, match="number of texts"):
        suggest(model, texts, 0)


def test_near_copies_come_last(model):
    orders = [f"where is the thing with the number {number} that I asked you about" for number in range(1000, 1030)]
    picks = suggest(model, [*orders, *make_texts(10, 1)[0]], 20)
    assert sum(pick.row < len(orders) for pick in picks) == 1


def test_a_model_that_abstains_or_gives_several_labels_still_guesses():
    texts, labels = make_texts(20)
    assert all(pick.suggested for pick in suggest(Classifier(min_confidence=1.0).fit(texts, labels), texts, 5))
    several = Classifier().fit(texts, [[label] for label in labels])
    assert np.all([isinstance(pick.suggested, list) for pick in suggest(several, texts, 5)])


def test_it_says_when_a_taught_model_picks(model, tmp_path):
    texts = make_texts(30, 1)[0]
    (tmp_path / "pool.txt").write_text("\n".join(texts), encoding="utf-8")
    for chooser, is_taught in ((model, False), (Classifier().fit(*make_texts(5), unlabelled=texts), True)):
        chooser.save(tmp_path / "model.ftcc")
        assert ("was taught" in ftcc("suggest", tmp_path / "model.ftcc", tmp_path / "pool.txt", "-n", 2)) == is_taught


def test_train_takes_the_file_back_once_it_is_filled_in(tmp_path):
    def write(name, rows):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return tmp_path / name

    truth, columns = dict(zip(*make_texts(30, 1), strict=True)), ["--text", "body", "--label", "queue"]
    few = write("few.csv", [("body", "queue"), *zip(*make_texts(5), strict=True)])
    pool, first, picked = (
        write("pool.csv", [("id", "body"), *enumerate(truth)]),
        tmp_path / "1.ftcc",
        tmp_path / "to-do.csv",
    )
    ftcc("train", few, "-o", first, *columns)
    ftcc("suggest", first, pool, "-n", 40, "-o", picked)
    header, *rows = csv.reader(picked.read_text(encoding="utf-8").splitlines())
    assert header == ["id", "body", "queue", "suggested", "confidence"]
    assert len(rows) == 40 and all(list(truth)[int(row[0])] == row[1] and not row[2] for row in rows)

    done = write("done.csv", [header, *([*row[:2], truth[row[1]], *row[3:]] for row in rows[:30]), *rows[30:]])
    ftcc("train", done, "-o", tmp_path / "2.ftcc", *columns)
    assert sum(entry["texts"] for entry in Classifier.load(tmp_path / "2.ftcc").info()["classes"]) == 30
    ftcc("suggest", first, pool, "-n", 999, "--labelled", done, "-o", tmp_path / "next.jsonl")
    later = [json.loads(line)["body"] for line in (tmp_path / "next.jsonl").read_text(encoding="utf-8").splitlines()]
    assert set(later) == truth.keys() - {row[1] for row in rows[:30]}


@pytest.mark.parametrize("names", [["body"], ["subject", "body"]])
def test_unlabelled_texts_come_from_the_training_file_s_columns(folder, names):
    (texts, labels), more = make_texts(5), make_texts(10, 1)[0]
    pandas.DataFrame({"subject": "Hi", "body": texts, "label": labels}).to_csv("few.csv", index=False)
    pandas.DataFrame({"subject": "Hi", "body": more, "text": "other"}).to_csv("pool.csv", index=False)
    ftcc("train", "few.csv", "--unlabelled", "pool.csv", "-o", "t.ftcc", *(f"--text={name}" for name in names))
    assert Classifier.load("t.ftcc").ensemble_.taught["unlabelled"] > 20


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_class_numbers_are_written_as_names(folder, output):
    features = {"label": {"names": ["billing", "login"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pool = pyarrow.table({"text": ["refund", "password"], "label": [-1, 1]}, metadata=metadata)
    pyarrow.parquet.write_table(pool, "pool.parquet")
    ftcc("suggest", "m.ftcc", "pool.parquet", "-o", output)
    found = cells(output) if output == "out.csv" else pandas.read_parquet(output).fillna("")
    assert dict(zip(found["text"], found["label"], strict=True)) == {"refund": "", "password": "login"}


def test_columns_of_views_keep_their_cells_and_types(folder):
    texts, view = make_texts(3, 1)[0], pyarrow.string_view()
    nested = pyarrow.array([{"copy": text} for text in texts], pyarrow.struct({"copy": view}))
    pool = pyarrow.table({"text": pyarrow.array(texts, view), "nested": nested})
    pyarrow.parquet.write_table(pool, "pool.parquet")
    ftcc("suggest", "m.ftcc", "pool.parquet", "-o", "out.parquet")
    found = pyarrow.parquet.read_table("out.parquet").select(pool.column_names)
    assert found.schema == pool.schema and sorted(map(str, found.to_pylist())) == sorted(map(str, pool.to_pylist()))
    assert "Wrote 0 rows" in ftcc("suggest", "m.ftcc", "pool.parquet", "--labelled=out.parquet", "--label=suggested")


def test_picked_rows_keep_pandas_types_and_get_no_other_row_s_index(folder):
    texts = make_texts(3, 1)[0]
    pool = pandas.DataFrame({"text": texts, "n": pandas.array(range(len(texts)), "Int64")})
    pool.rename_axis("ticket").to_parquet("pool.parquet")
    ftcc("suggest", "m.ftcc", "pool.parquet", "-o", "out.parquet")
    found = pandas.read_parquet("out.parquet")
    assert found["n"].dtype == "Int64" and found.index.name is None


@pytest.mark.parametrize("columns", [["--text=body"], ["--text=subject", "--text=body"]])
def test_labelled_texts_match_with_a_formula_guard(folder, columns):
    texts = ["@support my parcel is lost", "- refund please\n'- twice", "'=password", "+1 for dark mode"]
    pandas.DataFrame({"subject": "=Hi", "body": texts}).to_csv("pool.csv", index=False)
    ftcc("suggest", "m.ftcc", "pool.csv", "-o", "done.csv", *columns)
    done = cells("done.csv")
    done[done["body"] != "'+1 for dark mode"].assign(label="billing").to_csv("done.csv", index=False)
    ftcc("suggest", "m.ftcc", "pool.csv", "--labelled", "done.csv", "-o", "next.csv", *columns)
    assert list(cells("next.csv")["body"]) == ["'+1 for dark mode"]


def test_a_labelled_file_may_have_no_label_yet(folder):
    Path("pool.txt").write_text("refund\nparcel\n")
    Path("header.csv").write_text("text,label\n")
    ftcc("suggest", "m.ftcc", "pool.txt", "-o", "to-do.csv")
    assert "Wrote 2 rows" in ftcc("suggest", "m.ftcc", "pool.txt", "--labelled=to-do.csv", "--labelled=header.csv")


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1", ""), ("x", "")])
def test_a_column_for_each_label_goes_back_into_train(folder, yes, no):
    (texts, labels), truth = make_texts(5), dict(zip(*make_texts(10, 1), strict=True))
    names = sorted(set(labels))
    options = [f"--label={name}" for name in names]
    pandas.get_dummies(labels, dtype=int).assign(text=texts).to_csv("few.csv", index=False)
    pandas.DataFrame({"text": list(truth)}).to_csv("pool.csv", index=False)
    ftcc("train", "few.csv", "-o", "1.ftcc", *options)
    ftcc("suggest", "1.ftcc", "pool.csv", "-o", "to-do.csv")
    rows = cells("to-do.csv")
    assert list(rows.columns) == ["text", *names, "suggested", "confidence"]
    assert f"Wrote {len(truth)} rows" in ftcc("suggest", "1.ftcc", "pool.csv", "--labelled", "to-do.csv")

    for row in range(20):
        rows.loc[row, names] = [yes if truth[rows["text"][row]] == name else no for name in names]
    rows.to_csv("done.csv", index=False)
    said = ftcc("train", "done.csv", "-o", "2.ftcc", *options)
    assert "Training on 20 texts" in said and ("delete that column" in " ".join(said.split())) == (no == "")
    ftcc("suggest", "1.ftcc", "pool.csv", "--labelled", "done.csv", "-o", "next.csv")
    assert set(cells("next.csv")["text"]) == set(rows["text"][20:])
