"""Several labels in a cell are read as several, or the file is stopped; they never become a class of their own."""

import csv
import json

import pyarrow
import pyarrow.parquet
import pytest

from ftcc_core import DataError
from ftcc_core.tables.labelled import read_labelled
from ftcc_core.tables.reading import Reading

SETS = [["billing", "login"], ["billing"], ["login", "shipping"], ["login"], ["shipping"], ["shipping", "billing"]]


@pytest.fixture
def read(tmp_path):
    """Reads a CSV that has these label columns, or a JSON Lines file that has these objects."""

    def read(*columns, header=("label",), objects=None, classes=None, **options):
        path = tmp_path / ("a.jsonl" if objects else "a.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            if objects:
                file.writelines(json.dumps({"text": "a text", **fields}) + "\n" for fields in objects)
            else:
                csv.writer(file).writerows(
                    [["text", *header], *(["a text", *row] for row in zip(*columns, strict=True))]
                )
        return read_labelled(path, Reading(**options), classes)

    return read


WRITTEN = {
    "python": repr,
    "json": json.dumps,
    "tuple": lambda labels: repr(tuple(labels)),
    "set": lambda labels: "{" + repr(labels)[1:-1] + "}",
    "frozenset": lambda labels: "frozenset({" + repr(labels)[1:-1] + "})",
    "person": lambda labels: f"[{', '.join(labels)}]",
    "postgres": lambda labels: "{" + ",".join(labels) + "}",
    "numpy": lambda labels: repr(labels).replace(", ", "\n "),
    "numpy's repr": lambda labels: f"array({labels!r}, dtype='<U8')",
    "numpy's items": lambda labels: "[" + ", ".join(f"np.str_({label!r})" for label in labels) + "]",
    "r": lambda labels: f"c({json.dumps(labels)[1:-1]})",
    "one plain": lambda labels: repr(labels) if len(labels) > 1 else labels[0],
    "label studio": lambda labels: json.dumps({"choices": labels}) if len(labels) > 1 else labels[0],
    "scores": lambda labels: repr({**dict.fromkeys(labels, True), "other": False}),
    "named objects": lambda labels: json.dumps([{"id": 7, "name": label} for label in labels]),
    "prefixes": lambda labels: "".join(f"__label__{label}" for label in labels),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_a_written_list_is_read(read, form):
    assert read(list(map(WRITTEN[form], SETS))).labels == SETS


def test_numbers_and_addresses_with_spaces_between_them(read):
    assert read(["[2 4]", "[3]", "[ 2 10]", "[]"]).labels == [[2, 4], [3], [2, 10], []]
    assert read(["<http://a/1> <http://a/2>", "<http://a/2>"]).labels == [
        ["<http://a/1>", "<http://a/2>"],
        ["<http://a/2>"],
    ]


@pytest.mark.parametrize("separator", ["#", " ", ",", "/", "_", "+", " and ", "::", "、"])
def test_joined_labels_stop_with_the_option_that_reads_them(read, separator):
    cells = list(map(separator.join, SETS))
    with pytest.raises(DataError, match="--whole-labels") as stopped:
        read(cells)
    assert f"--label-separator '{separator}'" in str(stopped.value)
    assert read(cells, label_separator=separator).labels == SETS
    assert read(cells, whole_labels=True).labels == cells
    assert read(cells, classes=cells).labels == cells


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        (["a|b", "a|c", "b|c"], "'|'"),
        (["tag:aatag:bb", "tag:aa", "tag:bb", "tag:bbtag:aa"], "'tag:'"),
        ([f"[{' '.join(labels)}]" for labels in SETS], "' '"),
        (list(map("".join, SETS)), "put a separator"),
        (["[1. 0. 1.]", "[0. 1. 0.]"], "rows of 0 and 1"),
        (['{"a": {"b": 1}}', "a"], "row 1: cannot tell the labels"),
    ],
)
def test_other_combinations_stop(read, cells, advice):
    with pytest.raises(DataError) as stopped:
        read(cells)
    assert advice in str(stopped.value)


@pytest.mark.parametrize(
    "cells",
    [
        ["card_arrival", "card_linking", "lost_card", "new york", "york"],
        ["positive", "very positive", "negative", "very negative"],
        ["1", "1.5", "2", "2.5", "5"],
        ["1-2", "2-3", "3-4"],
        [f"{area}/{kind}" for area in ("billing", "shipping") for kind in ("late", "other")],
        ["C", "C++", "C#", "F#"],
        ["[BUG]", "[FEATURE]", "(none)", "(0, 5]"],
    ],
)
def test_ordinary_labels_pass_untouched(read, cells):
    data = read(cells)
    assert (data.labels, data.remarks) == (cells, [])


@pytest.mark.parametrize("name", ["banking77", "clinc150", "card_spend", "20news", "r52", "langid"])
def test_public_sets_labels_pass_untouched(read, shared, name):
    cells = sorted(set(shared(name, "test")[1]))
    data = read(cells)
    assert (data.labels, data.remarks) == (cells, [])


def test_a_column_for_each_label(read):
    names = ("a", "b")
    assert read(["1", "0", "0.0", ""], ["TRUE", "1", "0", ""], header=names, label=names).labels == [
        ["a", "b"],
        ["b"],
        [],
    ]
    assert read(["x", "", ""], ["x", "x", ""], header=names, label=names).labels == [["a", "b"], ["b"], []]
    assert read(["p", "q"], ["q", ""], header=names, label=names).labels == [["p", "q"], ["q"]]
    assert read(objects=[{"a": True}, {"a": 0, "b": 1}], label=names).labels == [["a"], ["b"]]
    with pytest.raises(DataError, match="'b' holds 'q', not 0 or 1"):
        read(["1", "0"], ["q", ""], header=names, label=names)
    with pytest.raises(DataError, match="no column 'c'"):
        read(["1"], ["0"], header=names, label=("a", "c"))


def test_a_repeated_column_holds_several_labels(read):
    assert read(["a", "b", ""], ["b", "", ""], header=("Labels", "Labels")).labels == [["a", "b"], ["b"]]


def test_spacy_s_cats(read):
    cats = [{"a": 1.0, "b": 1, "text": 0}, {"a": 0.0, "b": True}, {"a": 0.2}]
    assert read(objects=[{"cats": scores} for scores in cats]).labels == [["a", "b"], ["b"], []]


def test_rejected_examples_are_not_learned(read):
    data = read(objects=[{"label": answer[0], "answer": answer} for answer in ("reject", "accept", "ignore")])
    assert (data.labels, data.remarks) == (["a"], ["Skipped 2 rows whose 'answer' is reject or ignore: 1, 3."])
    assert read(objects=[{"answer": "reject"}, {"answer": "accept"}], label="answer").labels == ["reject", "accept"]
    assert read(objects=[{"accept": ["a", "b"], "answer": "accept"}]).labels == [["a", "b"]]


def test_a_database_s_null_is_no_label(read):
    data = read(["a", "NULL", "\\N", "N/A"])
    assert data.labels == ["a", "N/A"]
    assert all(word in " ".join(data.remarks) for word in ("NULL, \\N for no label", "Kept 'N/A'", "Skipped 2 rows"))
    assert read(["a", "NULL"], whole_labels=True).labels == ["a", "NULL"]


def test_class_names_in_a_hugging_face_file(tmp_path):
    names = {"names": ["no", "yes"], "_type": "ClassLabel"}
    features = {"label": names, "tags": {"feature": names, "_type": "List"}}
    table = pyarrow.table({"text": ["a", "b", "c"], "label": [1, -1, 0], "tags": [[0, 1], [1], []]})
    path, metadata = tmp_path / "a.parquet", {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), path)
    assert read_labelled(path, Reading()).labels == ["yes", "no"]
    assert read_labelled(path, Reading(label="tags")).labels == [["no", "yes"], ["yes"], []]
    assert read_labelled(path, Reading(), classes=[0, 1]).labels[0] == 1


def test_a_fasttext_label_ends_where_fasttext_ends_it(tmp_path):
    (tmp_path / "a.txt").write_text("__label__new\u00a0york a text\n__label__東\u3000京\ta text\n", encoding="utf-8")
    data = read_labelled(tmp_path / "a.txt", Reading())
    assert (data.texts, data.labels) == (["a text"] * 2, ["new\u00a0york", "東\u3000京"])


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["9", "10", "10.5"], {}),
        (["2024-01-31", "2024-02-01T00:30+00:00", "2024-02-01 09:00"], {}),
        (["02/01/2024", "13/01/2024", "01/02/2024 9:00"], {}),
        (["01/02/2024", "01/13/2024", "02/01/2024"], {}),
        (["02.01.24", "01.02.24", "02.02.24"], {"day_first": True}),
        (["04/Sep/23 9:00 AM", "2024年1月2日", "Thu, 1 Feb 2024 10:00:00 +0100"], {}),
        (["14042023", "1052023", "02012024"], {}),
        (["4142023.0", "5012023.0", "1022024.0"], {}),
        (["140423", "010523", "020124"], {"day_first": True}),
        (["230414", "230501", "240102"], {}),
        (["20101201", "20110102", "20121920"], {}),
        (["4/14/23", "5/1/23", "1/2/24"], {}),
        (["98-04-14", "99-01-02", "02-01-01"], {}),
        (["14 04 2023", "02 01 2024", "20 01 2024"], {}),
        (["3 PM 02/01/2024", "13h37 01/02/2024", "9:30:00.5 +0100 01/03/2024"], {"day_first": True}),
        (["9:30 14/04/2023", "Tue 02/01/2024", "1:00 PM 20/01/2024"], {}),
        (["2023-04-14 09.05.12", "14.4.2023 13.37.00", "2023年04月14日 13时38分"], {}),
        (["Fri Apr 14 2023 13:37:00 GMT+0100 (British Summer Time)", "14/Apr/2023:13:00:00 +0000", "2023-04-15"], {}),
    ],
)
def test_times_sort_from_oldest_to_newest(read, cells, options):
    first, second, third = read(["a"] * 3, cells, header=("label", "at"), time="at", **options).times
    assert first < second < third


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "02/01/2024"], "Row 1: .* ambiguous. Pass --day-first"),
        (["13/01/2024", "01/13/2024"], "Row 2: .* one way"),
        (["2024-01-01", "May 3"], "Row 2: 'May 3' is not a date"),
        (["23-04-14", "22-12-31"], "Row 1: .* ambiguous.* if the year is first"),
        (["01022024", "02012024"], "Row 1: .* ambiguous"),
        (["01/02/2024", "31/31/2024"], "Row 2: .* is not a date"),
        (["2024-01-01", "1 Jan 2024 10:00 +9900"], "Row 2: .* is not a date"),
    ],
)
def test_doubtful_times_are_refused(read, cells, message):
    with pytest.raises(DataError, match=message):
        read(["a"] * 2, cells, header=("label", "at"), time="at")


def test_groups_and_weights_stay_beside_their_rows(read):
    options = {"header": ("label", "thread", "w"), "group": "thread", "sample_weight": "w"}
    data = read(["a", "", "b"], ["T1", "T2", " "], ["0,5", "", "2"], **options)
    assert (data.groups, data.sample_weights) == (["T1", None], [0.5, 2.0])
    with pytest.raises(DataError, match="Row 1: the weight is '-1'"):
        read(["a"], ["T1"], ["-1"], **options)
