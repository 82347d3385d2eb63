"""`ftcc predict` gives one row for each row, in order, with the fields unchanged."""

import csv
import datetime
import io
import json
import sys
import zipfile
from decimal import Decimal
from unittest import mock

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from ftcc_core import Classifier
from ftcc_core.cli.app import run
from ftcc_core.tables.labelled import read_labelled
from ftcc_core.tables.reading import Reading

WORDS = ["refund", "password", "parcel", "x" * 20, " ", ",", ";", "\t", '"', '""', "\n", "\r", "\r\n", "\\", "{", "]"]
AWKWARD = [*WORDS, "\0", "\u2028", "\x85", "\x0b", "\x1a", "\ufeff", "é", "账", "😀"]


def strings(pieces):
    return st.lists(st.sampled_from(pieces), max_size=8).map("".join)


class Trickle(io.RawIOBase):
    """A pipe that brings a few bytes at a time."""

    def __init__(self, content, step):
        self.content, self.step = io.BytesIO(content), step

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer)[: self.step])


@pytest.fixture(scope="module")
def model(tickets):
    return Classifier().fit(*tickets)


@pytest.fixture(scope="module")
def predict(model, tmp_path_factory):
    """Runs the command on files, given by name and content, and returns what it printed."""
    folder = tmp_path_factory.mktemp("predict")

    def predict(*arguments, files=(), stdin="", step=1 << 16, model=model, code=0):
        model.save(folder / "model.ftcc")
        for name in files:
            (folder / name).write_bytes(files[name].encode())
        pipe = io.TextIOWrapper(io.BufferedReader(Trickle(stdin.encode(), step)))
        printed = io.TextIOWrapper(io.BytesIO())
        with mock.patch.multiple(sys, stdin=pipe, stdout=printed):
            paths = [folder / name for name in files]
            assert run(["predict", *map(str, [folder / "model.ftcc", *paths, *arguments])]) == code
        return printed.buffer.getvalue().decode()

    return predict


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def table(output, separator=","):
    return list(csv.reader(io.StringIO(output, newline=""), delimiter=separator))


@settings(max_examples=120)
@given(
    st.lists(st.tuples(strings(AWKWARD), strings(AWKWARD)), max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, 7, 1000]),
)
def test_csv_rows_stay_aligned_however_the_bytes_arrive(predict, model, cells, separator, quoting, step):
    rows = [[text, str(number), note] for number, (text, note) in enumerate(cells)]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([["text", "id", "note"], *rows])
    # With tabs, a quoted cell can pass for several unquoted rows; that gets a message unless --quotes is given.
    options = ["--input-format", "csv", "--format", "csv", *(["--quotes"] if separator == "\t" else [])]
    header, *found = table(predict(*options, stdin=file.getvalue(), step=step))
    assert header == ["text", "id", "note", "predicted", "confidence"]
    assert [row[:3] for row in found] == rows
    assert [row[3] for row in found] == model.predict([row[0] for row in rows]).tolist()


@given(
    st.lists(st.tuples(strings([*AWKWARD, "\ud800"]), st.sampled_from([None, 1.0, 10**30, [{}], "a"])), min_size=1),
    st.sampled_from(["lines", "array", "indented"]),
    st.sampled_from([1, 7, 1000]),
)
def test_json_rows_stay_aligned_however_the_bytes_arrive(predict, model, cells, form, step):
    rows = [{"text": text, f"key{number % 3}": value} for number, (text, value) in enumerate(cells)]
    content = (
        "\n".join(map(json.dumps, rows)) if form == "lines" else json.dumps(rows, indent=form == "indented" or None)
    )
    found = records(predict(stdin=content, step=step))
    assert [row.pop("predicted") for row in found] == model.predict([row["text"] for row in rows]).tolist()
    assert repr([{key: row[key] for key in row if key != "confidence"} for row in found]) == repr(rows)


@given(
    st.lists(strings([piece for piece in AWKWARD if piece not in "\r\n\ufeff"]), min_size=1),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([1, 7, 1000]),
)
def test_each_line_is_a_row(predict, model, lines, end, step):
    found = records(predict(stdin="".join(line + end for line in lines), step=step))
    assert [(row["text"], row["predicted"]) for row in found] == list(zip(lines, model.predict(lines), strict=True))


@pytest.mark.parametrize("member", ["phrase", "zstd"])
def test_line_ends_do_not_change_an_answer(predict, tickets, member):
    model = Classifier(member).fit(*tickets)
    found = records(predict("-t", "my\nrefund", "-t", "my\r\nrefund\r\n", "-t", "my\nrefund\n", model=model))
    assert len({row["confidence"] for row in found}) == 1


def test_json_fields_come_out_as_typed(predict):
    typed = '{"text":"refund","id":12345678901234567890123,"price":1.10,"e":1E3,"f":1.0}'
    assert predict(files={"a.jsonl": typed}).startswith(typed[:-1] + ', "predicted": "billing"')
    found = table(predict("--format", "csv", files={"a.jsonl": typed}))
    assert found[1][:5] == ["refund", "12345678901234567890123", "1.10", "1E3", "1.0"]


def test_the_header_has_every_file_s_columns_and_late_keys(predict, capsys):
    late = ('{"text": "%s"}\n' % ("parcel " * 3000)) * 60 + '{"text": "refund", "late": true}\n'
    found = table(predict("--format", "csv", files={"a.csv": "id,text\n1,refund\n", "b.jsonl": late}))
    assert found[0] == ["id", "text", "late", "predicted", "confidence"]
    assert (len(found), found[1][:3], found[-1][:3]) == (63, ["1", "refund", ""], ["", "refund", "true"])
    predict("--format", "csv", stdin=late, code=1)
    assert "'late' after the header was written. Use --format jsonl" in capsys.readouterr().err


def test_no_input_column_is_lost_to_one_of_the_same_name(predict):
    files = {"a.csv": "text,predicted,n,n,input_predicted\nrefund,old,1,2,older\n"}
    header, row = table(predict(files=files))
    assert header == ["text", "input_predicted_2", "n", "n", "input_predicted", "predicted", "confidence"]
    assert row[:6] == ["refund", "old", "1", "2", "older", "billing"]
    assert list(records(predict("--format", "jsonl", files=files))[0].values())[:6] == row[:6]
    output = predict(files={"a.jsonl": '{"text": "refund", "predicted": 1.50}\n{}'})
    assert output.startswith('{"text": "refund", "input_predicted": 1.50, "predicted": "billing"')
    assert list(records(output)[1]) == ["predicted", "confidence"]


def test_one_column_keeps_its_commas_and_needs_its_name(predict, capsys):
    found = table(predict(files={"a.csv": 'text\nrefund, please\n\n"two\nlines"\n""\ntext, me\n"Hi" you\n'}))
    assert [row[0] for row in found[1:]] == ["refund, please", "two\nlines", "", "text, me", '"Hi" you']
    predict(files={"a.csv": "my refund\nmy parcel\n"}, code=1)
    assert "--input-format lines" in capsys.readouterr().err


@pytest.mark.parametrize("first", ['{"body": "refund"}', "call, text, or write to me"])
def test_lines_that_may_be_a_table_get_a_notice(predict, capsys, first):
    assert records(predict(stdin=first))[0]["text"] == first
    assert "read as plain lines" in capsys.readouterr().err


def test_a_row_that_looks_like_a_header_is_a_row(predict):
    assert len(table(predict(files={"a.csv": "text,kind\nrefund,a\ntext,label\n"}))) == 3


def test_a_file_without_rows_gives_its_header(predict):
    assert predict(files={"a.csv": "id,text\n"}) == "id,text,predicted,confidence\n"
    assert json.loads(predict("--format", "json", files={"a.jsonl": ""})) == []


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-- sent from my phone"]
HARMLESS = ["-5", "+1.5", "-1e-3", "-2,5", "-1,234.56", "-", "007", "a=b", "x;=1"]


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_formulas_are_guarded_and_numbers_are_not(predict, format, separator):
    lines = "\n".join(json.dumps({"text": text, "=key": -1}) for text in FORMULAS + HARMLESS)
    output = predict("--format", format, stdin=lines)
    header, *rows = table(output, separator)
    assert [row[0] for row in rows] == [f"'{text}" for text in FORMULAS] + HARMLESS
    assert (header[1], rows[0][1]) == ("'=key", "-1")
    assert '"x;=1"' in output


def test_xlsx_holds_text_as_text_and_numbers_as_numbers(predict, tmp_path, capsys):
    texts = [*FORMULAS, "007", "1.50", "12345678901234567890", "<r><t>a</t></r>", "a\x1bb", "http://a.example"]
    predict("-o", tmp_path / "a.xlsx", stdin="\n".join([*texts, "-5"]))
    rows = CalamineWorkbook.from_path(tmp_path / "a.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in rows] == ["text", *texts, -5]
    assert isinstance(rows[1][2], float)
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    predict("-o", tmp_path / "a.xlsx", "-t", "x" * 40_000, code=1)
    assert "Row 1 does not fit in xlsx" in capsys.readouterr().err


def test_parquet_keeps_its_types(predict, tmp_path):
    columns = {
        "text": ["refund", None],
        "id": pyarrow.array([2**62, None]),
        "price": [Decimal("1.10"), None],
        "day": [datetime.date(2024, 2, 1), None],
        "at": pyarrow.array([1, 2], pyarrow.timestamp("ns")),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "in.parquet")
    predict(tmp_path / "in.parquet", "-o", tmp_path / "out.parquet", "--min-confidence", 1, "--top", 1)
    found = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert found.select(list(columns)) == pyarrow.table(columns)
    assert (found["predicted"].type, found["top1"][0].as_py()) == (pyarrow.string(), "billing")
    assert predict(tmp_path / "in.parquet").startswith(
        f'{{"text": "refund", "id": {2**62}, "price": 1.10, "day": "2024-02-01", "at": "1970-01-01 00:00:00.000000001"'
    )


@pytest.mark.parametrize("inputs", [1, 2])
def test_pandas_reads_its_types_and_index_back(predict, tmp_path, inputs):
    columns = {
        "text": ["refund", "parcel"],
        "confidence": pandas.array([2**53 + 1, None], "Int64"),
        "month": pandas.period_range("2020-01", periods=2, freq="M"),
    }
    frame = pandas.DataFrame(columns, pandas.Index(["b", "a"], name="ticket"))
    frame.attrs = {"from": "desk"}
    frame.to_parquet(tmp_path / "in.parquet")
    predict(*[tmp_path / "in.parquet"] * inputs, "-o", tmp_path / "out.parquet")
    found = pandas.read_parquet(tmp_path / "out.parquet")
    expected = pandas.concat([frame] * inputs).rename(columns={"confidence": "input_confidence"})
    pandas.testing.assert_frame_equal(found.drop(columns=["predicted", "confidence"]), expected)
    assert found["confidence"].dtype == float and found.attrs == frame.attrs


def test_metadata_that_would_hide_the_added_columns_is_left_out(predict, tmp_path):
    frame = pandas.DataFrame([["refund", 1]], [7], pandas.MultiIndex.from_tuples([("a", "b"), ("a", "c")]))
    source = pyarrow.table(frame)
    more = {b"mine": b"x", b"org.apache.spark.sql.parquet.row.metadata": b"{}", b"huggingface": b"not JSON"}
    pyarrow.parquet.write_table(source.replace_schema_metadata(source.schema.metadata | more), tmp_path / "in.parquet")
    predict(tmp_path / "in.parquet", "--text", "('a', 'b')", "-o", tmp_path / "out.parquet")
    assert pyarrow.parquet.read_schema(tmp_path / "out.parquet").metadata.keys() == {b"mine", b"pandas"}
    found = pandas.read_parquet(tmp_path / "out.parquet")
    assert list(found.index) == [7] and list(found.columns[2:]) == ["predicted", "confidence"]


def test_datasets_reads_the_class_names_that_the_inputs_agree_on(predict, tmp_path):
    import datasets

    paths, answers = [tmp_path / "a.parquet", tmp_path / "b.parquet"], datasets.ClassLabel(names=["no", "yes"])
    for path, names in zip(paths, (["x", "y"], ["y", "x"]), strict=True):
        features = {"text": datasets.Value("string"), "predicted": answers, "label": datasets.ClassLabel(names=names)}
        columns = {"text": ["refund"], "predicted": [1], "label": [0]}
        datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet(path)
    for count, label in ((1, datasets.ClassLabel(names=["x", "y"])), (2, datasets.Value("int64"))):
        predict(*paths[:count], "-o", tmp_path / f"{count}.parquet")
        found = datasets.Dataset.from_parquet(str(tmp_path / f"{count}.parquet"), cache_dir=str(tmp_path / "cache"))
        assert (found.features["input_predicted"], found.features["label"]) == (answers, label)
        assert list(found["predicted"]) == ["billing"] * count


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv", "a.jsonl.zst", "a.json", "a.parquet", "a.xlsx"])
def test_each_output_reads_back(predict, model, new_tickets, tmp_path, name):
    texts, _ = new_tickets
    assert predict("-o", tmp_path / name, stdin="\n".join(texts)) == ""
    data = read_labelled(tmp_path / name, Reading(label="predicted"))
    assert (data.texts, data.labels) == (texts, model.predict(texts).tolist())


def test_a_folder_gives_a_row_a_file(predict, tmp_path):
    (tmp_path / "b.txt").write_text("my parcel\n")
    (tmp_path / "a.txt").write_text("my refund\n")
    assert [row["path"] for row in records(predict(tmp_path))] == ["a.txt", "b.txt"]


def test_a_table_shows_escapes_and_markup_as_text(predict):
    output = predict("--format", "table", "-t", "\x1b[2J[bold]refund\x9b\u202e\n", "-t", "long " * 99)
    assert output.splitlines()[1].startswith(r"\x1b[2J[bold]refund\x9b\u202e\n")
    assert len(output.splitlines()) == 3


def test_top_abstention_and_bands(predict, model):
    banded = Classifier.load(model.to_bytes())
    banded.bands = [0.5]
    texts = ["refund my invoice payment", "ждём"]
    sure, unsure = records(predict("--top", 2, "--min-confidence", 0.5, stdin="\n".join(texts), model=banded))
    answer = model.classify(texts[0], top=2)
    assert (sure["predicted"], sure["band"], unsure["predicted"], unsure["band"]) == ("billing", 1, None, 0)
    assert sure["confidence"] == pytest.approx(answer.confidence, abs=1e-6)
    assert [choice["label"] for choice in sure["top"]] == [label for label, _ in answer.top]
    header, row = table(predict("--top", 9, "--min-confidence", 0.5, "-t", texts[1], "--format", "csv"))
    assert (header[-2:], row[1]) == (["top3", "top3_probability"], "")


def test_several_labels_are_a_list(predict, tickets):
    texts, labels = tickets
    model = Classifier("zstd").fit(texts, [[label, "money"] if label == "billing" else [label] for label in labels])
    arguments = "-t", texts[0], "--format"
    assert records(predict(*arguments, "jsonl", model=model))[0]["predicted"] == ["billing", "money"]
    assert table(predict(*arguments, "csv", model=model))[1][1] == '["billing", "money"]'
    assert table(predict(*arguments, "csv", "--label-separator", "|", model=model))[1][1] == "billing|money"


@given(st.lists(strings([*AWKWARD, "=", "-", "1", "@"]), min_size=1))
def test_csv_is_spelled_the_same_from_arrow_and_from_json(predict, tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "same.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"text": texts, "n": [None, *range(-1, len(texts) - 2)]}), path)
    lines = "\n".join(map(json.dumps, pyarrow.parquet.read_table(path).to_pylist()))
    assert predict(path, "--format", "csv") == predict("--format", "csv", files={"a.jsonl": lines})


def test_values_that_python_cannot_hold_pass_through(predict, tmp_path):
    far, nowhere = 300_000_000_000_000, pyarrow.timestamp("ms", "No/Where")
    columns = {
        "text": ["refund"],
        "far": pyarrow.array([far], pyarrow.timestamp("ms")),
        "zoned": pyarrow.array([0], nowhere),
        "nested": pyarrow.array([[{"at": far}]], pyarrow.list_(pyarrow.struct({"at": pyarrow.timestamp("ms")}))),
        "latin": pyarrow.array([b"caf\xe9"]).view(pyarrow.string()),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "in.parquet")
    (row,) = records(predict(tmp_path / "in.parquet"))
    assert (row["far"][:5], row["zoned"], row["nested"]) == ("11476", "1970-01-01 00:00:00.000Z", [{"at": row["far"]}])
    assert table(predict(tmp_path / "in.parquet", "--format", "csv"))[1][4:6] == ["caf\ufffd", "billing"]
    predict(tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").select(list(columns)).equals(pyarrow.table(columns))


@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize(
    "content",
    [
        "id,text\r\n1,a\r\n\r\n,\r\n2,b\r\n",
        'text\n\n""\n \nb',
        "id, text\n\n1, a\n\n2, b",
        '{"text": "a"}\n\n \n{"text": "b"}\n',
    ],
)
def test_empty_rows_that_are_left_out_are_counted(predict, capsys, content, step):
    assert len(records(predict("--text", "text", stdin=content, step=step))) == 2
    assert "Left out 2 empty rows." in capsys.readouterr().err


@pytest.mark.parametrize(("more", "texts"), [([], ["refund", "", "parcel"]), (["id"], ["refund", "parcel"])])
def test_an_empty_cell_in_a_sheet_of_one_column_is_a_text(predict, tmp_path, capsys, more, texts):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 1, ["text", *more])
        sheet.write_column(1, 1, ["refund", None, "parcel", " "])
    assert [row["text"] for row in records(predict(tmp_path / "a.xlsx"))] == texts
    assert ("Left out 1 empty row." in capsys.readouterr().err) == bool(more)


def test_outputs_for_excel(predict, tmp_path):
    assert predict("--bom", "-t", "reçu").startswith("\ufefftext,predicted")
    predict("-o", tmp_path / "a.xlsx", "-t", "refund " * 5)
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:C2")
    assert sheet.column_dimensions["A"].width > 35


def test_a_table_keeps_the_text_and_the_answers_within_the_width(predict, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    content = "text" + ",some other column" * 9 + "\nmy refund" + ",a value" * 9
    lines = predict("--format", "table", "--top", 3, files={"a.csv": content}).splitlines()
    assert (len(lines), max(map(len, lines)) <= 80) == (4, True)
    assert (lines[1][:9], lines[0].split()[-4:]) == ("my refund", ["predicted", "confidence", "top", "probability"])
