"""Files as people save them give the same texts and labels as a clean one, or a message that names the cause."""

import bz2
import csv
import datetime
import gzip
import io
import json
import sys
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
import zstandard

from ftcc_core import DataError, FtccError, OptionError
from ftcc_core.tables.labelled import read_labelled
from ftcc_core.tables.labels import match_labels
from ftcc_core.tables.read import read_rows
from ftcc_core.tables.reading import InputFormat, Reading

TEXTS, LABELS = ["my card, again", "où est le colis"], ["billing", "shipping"]
CSV = 'text,label\n"my card, again",billing\noù est le colis,shipping\n'
RECORDS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labelled(tmp_path / name, Reading(**options))

    return read


def workbook(**sheets):
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return packed.getvalue()


def parquet(records):
    packed = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), packed)
    return packed.getvalue()


def jsonl(labels):
    return "".join(f'{{"text": "text {number}", "label": {label}}}\n' for number, label in enumerate(labels))


SHEET = [["Export"], [], ["Text", " LABEL "], *zip(TEXTS, LABELS, strict=True)]
SAME = {
    "clean.csv": CSV,
    "UPPER.CSV": CSV,
    "no-suffix": CSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "no-final-newline.csv": CSV[:-1],
    "semicolons.csv": "sep=;\ntext;label\nmy card, again;billing\noù est le colis;shipping\n",
    "header-case.csv": CSV.replace("text,label", "Text, LABEL "),
    "direction-marks.csv": CSV.replace("label", "\u200flabel").replace("billing", "\u202bbilling\u202c"),
    "title.csv": "Tickets,\n,\n" + CSV,
    "comments.csv": "# Exported: May 1, 2024\n" + CSV,
    "empty-rows.csv": "\n" + CSV.replace("billing\n", "billing\n\n  \n,\n") + ",\n,,,\n",
    "spaced.csv": 'label, text\nbilling, "my card, again"\nshipping, où est le colis\n',
    "spare-separator.csv": CSV.replace("ing\n", "ing,\n"),
    "total.csv": CSV + "\nTotal,2\n",
    "joined-files.csv": CSV.replace("billing\n", "billing\ntext,label\n"),
    "same-names.csv": 'a,a,text,label\n1,2,"my card, again",billing\n3,4,où est le colis,shipping\n',
    "tabs.tsv": "text\tlabel\nmy card, again\tbilling\noù est le colis\t shipping \n",
    "packed.csv.gz": gzip.compress(CSV[:20].encode()) + gzip.compress(CSV[20:].encode()),
    "packed.jsonl.zst": zstandard.compress(JSONL.encode()),
    "lines.jsonl": JSONL,
    "key-case.jsonl": JSONL.replace('"text"', '"Text"', 1) + "\n",
    "lines.json": JSONL,
    "array.json": json.dumps(RECORDS, indent=2),
    "fasttext.txt": "__label__billing\tmy card, again\r\noù est le colis __label__shipping",
    "fasttext.tsv": "__label__billing\tmy card, again\n__label__shipping\toù est le colis\n",
    "table.parquet": parquet(RECORDS),
    "book.xlsx": workbook(Notes=[["Read me"]], Data=SHEET),
}


@pytest.mark.parametrize("name", SAME)
def test_each_form_gives_the_clean_result_from_a_file_and_from_stdin(read, monkeypatch, tmp_path, name):
    data = read(name, SAME[name])
    assert (data.texts, data.labels) == (TEXTS, LABELS)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO((tmp_path / name).read_bytes()))))
    data = read_labelled(type(tmp_path)("-"), Reading())
    assert (data.texts, data.labels) == (TEXTS, LABELS)


REFUSED = {
    "ragged.csv": (CSV + "one, two,billing\n", "line 4: this row has 3 cells and the header has 2"),
    "comma-and-no-label.csv": (CSV + "one, two,\n", "line 4: this row has 3 cells"),
    "short.csv": (CSV + "broken\nline,billing\n", "line 4: this row has 1 cell"),
    "unclosed.csv": (CSV + '"open,billing\nswallowed,shipping\n', "line 4: a quote opens"),
    "closed-late.csv": (CSV + '"open,billing\n"next, row",shipping\n', "line 4: a quote opens"),
    "ditto.tsv": ('text\tlabel\n"one\ta\n\ntwo"\tb\n', "line 2: .*--no-quotes"),
    "twice.csv": ("text,text,label\na,b,c\n", "2 columns called 'text'"),
    "other-names.csv": ("body,kind\nhello,text\nbye,image\n", "no column 'text'.*'body', 'kind'.*--text"),
    "other-names-semicolons.csv": ("body;kind\nhello, you;a\nbye;b\n", "are: 'body', 'kind'"),
    "semicolons-in-cells.csv": ("a,b,c\n" + "x,y,1;2;3;4;5\n" * 3, "are: 'a', 'b', 'c'"),
    "titles.csv": ('"Account:";"1";\n\n"a";"b";"c";\n' + '"1,5";"2,5";"3,5";\n' * 3, "are: 'a', 'b', 'c'"),
    "commas-in-texts.csv": ("body\none, two\nthree\nfour, five, six\nseven, eight\n", "are: 'body'"),
    "last-row-short.csv": ("id,text,label\n1,a,b\n2,cut short\n", "line 3: this row has 2 cells"),
    "one-column.csv": ("text\nhello, world\n", "no column 'label'.*--label"),
    "no-label.jsonl": ('{"text": "a", "kind": "b"}\n', "no column 'label'.*'kind'"),
    "header-only.csv": ("text,label\n", "no rows"),
    "empty.csv": ("", "no rows"),
    "empty.xlsx": ("", "no rows"),
    "latin.csv": (CSV.encode("cp1252"), "line 3: this is not utf-8.*--encoding"),
    "wide.csv": (CSV.encode("utf-16"), "line 1: this is not utf-8.*--encoding"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "cut short"),
    "cut.csv.zst": (zstandard.compress(CSV.encode())[:-5], "cut short"),
    "packed.csv.bz2": (bz2.compress(CSV.encode()), "Unpack it first"),
    "packed.zip": (b"PK\x03\x04", "Unpack it first"),
    "packed.tar.gz": (gzip.compress(b"a.csv\0"), "Unpack it first"),
    "no-header.csv": (CSV.partition("\n")[2], "pass --no-header"),
    "one-hot.jsonl": (jsonl(["[1, 0, 0]", "[0, 1, 1]"]), "rows of 0 and 1"),
    "one-hot-floats.jsonl": (jsonl(["[1.0, 0.0]", "[0.0, 1.0]"]), "rows of 0 and 1"),
    "one-hot.csv": ('text,labels\na,"[1, 0, 0]"\nb,"[0, 1, 1]"\n', "rows of 0 and 1"),
    "one-hot.parquet": (parquet([{"text": "a", "labels": [True, False]}]), "rows of 0 and 1"),
    "cut.json": (json.dumps(RECORDS)[:-1], "never ends"),
    "cut.jsonl": (JSONL[:-5], "line 2: this row is not valid JSON"),
    "cut.parquet": (parquet(RECORDS)[:-9], "damaged"),
    "cut.xlsx": (workbook(Data=SHEET)[:-40], "damaged"),
    "numbers.jsonl": (JSONL + "[1]\n", "line 3: each row must be an object"),
    "deep.jsonl": ('{"text": ' + "[" * 100_000, "line 1"),
    "columns.json": ('{"text": {"0": "a"}, "label": {"0": "b"}}', "row 1: 'text' is of type dict"),
    "nested-label.jsonl": (jsonl(['{"a": {"b": 1}}']), "row 1: the label is not"),
    "joined.csv": ("text,labels\none,a|b\ntwo,a\n", "--label-separator '\\|'"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_gets_a_message_that_names_the_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(DataError, match=message):
        read(name, content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(read, encoding):
    assert read("a.csv", CSV.encode(encoding), encoding=encoding).texts == TEXTS


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding(read, encoding):
    with pytest.raises(OptionError, match="no encoding"):
        read("a.csv", CSV, encoding=encoding)


def test_a_tsv_without_quoting_keeps_its_quotes_and_rows(read):
    data = read("a.tsv", 'text\tlabel\n"Hi" she said\ta\n"never closed\tb\n5" disk\ta\n"\tb\nlast\ta\n', quotes=False)
    assert data.texts == ['"Hi" she said', '"never closed', '5" disk', '"', "last"]
    data = read("a.tsv", 'text\tlabel\n"Hi" she said\ta\n"two\nlines"\tb\n"never closed\tb\nlast\ta\n')
    assert data.texts == ['"Hi" she said', "two\nlines", '"never closed', "last"]
    assert read("a.tsv", REFUSED["ditto.tsv"][0], quotes=True).texts == ["one\ta\n\ntwo"]


@pytest.mark.parametrize("name", ["big.csv", "big.jsonl"])
def test_a_cell_of_five_megabytes(read, name):
    text = 'a "line", with more\n' * 250_000 + "end"
    table = io.StringIO()
    csv.writer(table).writerows([["text", "label"], [text, "a"], ["next", "b"]])
    lines = json.dumps({"text": text, "label": "a"}) + '\n{"text": "next", "label": "b"}'
    assert read(name, table.getvalue() if name == "big.csv" else lines).texts == [text, "next"]


def test_labels_stay_as_typed(read):
    labels = ["007", "7", "NA", "None", "null", "[masked]", "1.0", "1", "new york", "账单", "C", "C++"]
    data = read("a.csv", "text,label\n" + "".join(f"some text, {label} \n" for label in labels))
    assert data.labels == labels
    assert data.remarks == [
        "Kept 'NA', 'None', 'null' as a class. If it stands for no label, empty those cells.",
        "These are kept as different classes; correct them if they are one: '1.0', '1'.",
    ]


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        (["3", "4"], [3, 4]),
        (["true", "false"], [True, False]),
        (["1.0", "2.5"], [1.0, 2.5]),
        (["1.10", "1.1"], ["1.10", "1.1"]),
        (["3", '"3"', '"x"'], ["3", "3", "x"]),
        (["1", "true"], ["1", "true"]),
    ],
)
def test_json_labels_keep_a_type_that_all_share(read, typed, labels):
    assert repr(read("a.jsonl", jsonl(typed)).labels) == repr(labels)


def test_numbers_and_dates_in_a_sheet_are_labels_as_shown(read):
    rows = [["text", "label"], ["a", 3], ["b", 2.5], ["c", datetime.date(2024, 2, 1)], [12, "007"]]
    data = read("a.xlsx", workbook(Data=rows))
    assert (data.texts, data.labels) == (["a", "b", "c", "12"], ["3", "2.5", "2024-02-01", "007"])


def test_a_sheet_can_be_chosen(read, caplog):
    book = workbook(Old=[["text", "label"], ["old", "a"]], New=SHEET)
    with caplog.at_level("INFO", "ftcc"):
        assert read("a.xlsx", book).texts == ["old"]
    assert "and not 'New'" in caplog.text
    assert read("a.xlsx", book, sheet="new").texts == TEXTS
    with pytest.raises(DataError, match="'Old', 'New'"):
        read("a.xlsx", book, sheet="other")


def test_a_missing_extra_names_the_install_command(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(FtccError, match=r'pip install "\.\[xlsx\]"'):
        read("a.xlsx", SAME["book.xlsx"])


def test_spellings_of_one_label_are_one_class_and_near_ones_are_named(read):
    data = read("a.csv", "text,label\na,Café\nb,café\nc,café\nd,cafe\u0301\ne,ｃａｆé\nf,café.\n")
    assert data.labels == ["café"] * 5 + ["café."]
    assert "'café', 'Café'" in data.remarks[0]
    assert "different classes" in data.remarks[1]


def test_rows_without_a_label_or_a_text_are_counted(read):
    data = read(
        "a.jsonl", jsonl(["null", "NaN", '" "', "1"]) + '{"text": "x"}\n{"label": 2}\n{"text": " ", "label": 2}'
    )
    assert (data.texts, data.labels, data.rows) == (["text 3"], [1], [4])
    assert data.remarks == ["Skipped 4 rows with no label: 1, 2, 3, 5.", "Skipped 2 rows with no text: 6, 7."]


def test_several_text_columns_are_joined(read):
    data = read("a.csv", "Subject,body,kind\nHi,there,a\n,alone,b\n", text=("subject", "body"), label="kind")
    assert data.texts == ["Hi\nthere", "alone"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", "text,labels\none,a| b|a\ntwo,b\n", {"label_separator": "|"}),
        ("a.csv", "text,labels\none,\"['a', 'b']\"\ntwo,['b']\n", {}),
        ("a.csv", "text,labels\none,['a' 'b']\ntwo,['b']\n", {}),
        ("a.jsonl", '{"text": "one", "labels": ["a", "b"]}\n{"text": "two", "label": "b"}', {}),
        ("a.parquet", parquet([{"text": "one", "labels": ["a", "b"]}, {"text": "two", "labels": ["b"]}]), {}),
        ("a.dat", "__label__a __label__b one\n__label__b two\n", {"input_format": InputFormat.FASTTEXT}),
    ],
    ids=range(6),
)
def test_several_labels_a_text(read, name, content, options):
    data = read(name, content, **options)
    assert (data.texts, data.labels, data.multi_label) == (["one", "two"], [["a", "b"], ["b"]], True)


def test_labels_match_classes_across_types_and_case():
    assert match_labels(["3", " 4", "4.0", "x"], [3, 4]) == [3, 4, 4, "x"]
    assert match_labels([3, 3.0, True, ["SPAM", "x"]], ["3", "TRUE", "spam"]) == ["3", "3", "TRUE", ["spam", "x"]]
    assert match_labels(["a", "A", "1.0", "7"], ["A", "a", "1", "007"]) == ["a", "A", "1.0", "7"]


@pytest.mark.parametrize(
    ("classes", "labels", "matched"),
    [
        ([3, 4], ["6", "-1", "6.0", 7.0, "007", "1_0", "2.5", True], [6, -1, 6, 7, "007", "1_0", "2.5", True]),
        ([0.5, 1.0], ["2.5", "3", 4, "1.10", "nan"], [2.5, 3.0, 4.0, "1.10", "nan"]),
        (["3", "4"], [6, [7]], ["6", ["7"]]),
        ([3, "a"], ["6", 7], ["6", 7]),
    ],
)
def test_a_new_label_takes_the_type_of_the_classes(classes, labels, matched):
    assert repr(match_labels(labels, classes)) == repr(matched)


def test_class_folders_without_what_systems_leave_in_them(tmp_path):
    files = {
        "billing/1.txt": "\ufeffmy card, again\r\n".encode(),
        "billing/.DS_Store": b"\xff",
        "billing/Thumbs.db": b"\xff",
        "shipping/2024/2.txt.gz": gzip.compress(TEXTS[1].encode()),
        ".git/config": b"x",
        "__MACOSX/billing/1.txt": b"\xff",
        "model.ftcc": b"\xff",
    }
    for name, content in files.items():
        (tmp_path / "train" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "train" / name).write_bytes(content)
    data = read_labelled(tmp_path / "train", Reading())
    assert (data.texts, data.labels) == ([TEXTS[0] + "\r\n", TEXTS[1]], LABELS)
    with pytest.raises(DataError, match="holds a split"):
        read_labelled(tmp_path, Reading())
    with pytest.raises(DataError, match="no subfolder"):
        read_labelled(tmp_path / "train" / "billing", Reading())


@pytest.mark.parametrize("footer", ["Total: 2\n", '\n"Balance:",12,EUR\nExported today', "(2 rows)\n\n"])
def test_a_footer_is_passed_over_and_named(read, caplog, footer):
    with caplog.at_level("INFO", "ftcc"):
        assert read("a.csv", CSV + footer).texts == TEXTS
    assert "under the table, from line" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "billing\tmy card, again\nshipping\toù est le colis\n"),
        ("a", "billing\tmy card, again\nshipping\toù est le colis\n"),
        ("a.csv", "\nbilling;my card, again\nshipping;où est le colis\n"),
        ("a.xlsx", workbook(Data=[[], *zip(LABELS, TEXTS, strict=True)])),
    ],
    ids=range(4),
)
def test_a_table_with_no_header(read, name, content):
    data = read(name, content, header=False, text=("2",), label="1")
    assert (data.texts, data.labels) == (TEXTS, LABELS)


def test_thousands_of_blank_columns(read):
    assert read("a.csv", CSV.replace("\n", "," * 16_000 + "\n")).texts == TEXTS


def test_a_sheet_that_is_not_used_may_be_damaged(read):
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(Notes=[["a"]], Data=SHEET))) as old, zipfile.ZipFile(damaged, "w") as new:
        for name in old.namelist():
            new.writestr(name, "<worksheet><sheetData><row></c>" if name.endswith("sheet1.xml") else old.read(name))
    assert read("a.xlsx", damaged.getvalue()).texts == TEXTS
    with pytest.raises(DataError, match="damaged"):
        read("a.xlsx", damaged.getvalue(), sheet="Notes")


@pytest.mark.parametrize(("place", "value"), [((1_000_000, 16_000), "a stray cell"), ((4, 2), 1e10)])
def test_a_cell_far_away_or_out_of_range_does_not_stop_a_sheet(read, place, value):
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(SHEET):
            sheet.write_row(number, 0, row)
        sheet.write(*place, value, book.add_format({"num_format": "[h]:mm"}))
    assert read("a.xlsx", packed.getvalue()).texts == TEXTS


def test_a_parquet_batch_is_bounded_where_rows_share_a_long_text(tmp_path):
    texts = pyarrow.DictionaryArray.from_arrays([0] * 100 + [1] * 200, ["short", "word " * 200_000])
    path = tmp_path / "a.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path, store_schema=False)
    sizes = [(rows.count, rows.typed["text"].nbytes) for rows in read_rows(path, Reading())]
    assert sum(count for count, _ in sizes) == 300
    assert max(size for _, size in sizes) < 40_000_000
