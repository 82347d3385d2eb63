import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftcc_core import Classifier, DataError

COLUMNS = [
    pa.array,
    lambda texts: pa.array(["x", *texts], pa.large_string())[1:],
    lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    lambda texts: pa.array(texts).dictionary_encode(),
    lambda texts: pl.Series(texts, dtype=pl.String),
    lambda texts: pl.DataFrame({"text": texts}),
    lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    lambda texts: pd.Series(texts, dtype=object),
]


@pytest.fixture(scope="module")
def model(tickets):
    return Classifier().fit(tickets[0] + ["счёт 账单 🧾", "🧾 账单, счёт é"], tickets[1] + ["billing"] * 2)


@given(st.lists(st.text() | st.sampled_from(["My invoice", "счёт é", "账单 🧾", " "]), min_size=1, max_size=6))
def test_a_column_gives_the_answers_of_a_list(model, texts):
    (sizes,), confidence = model.sizes(texts), model.decide(texts).confidence
    for column in (make(texts) for make in COLUMNS):
        assert np.array_equal(model.sizes(column)[0], sizes)
        assert np.array_equal(model.decide(column).confidence, confidence)


def test_a_long_column_is_cut_into_chunks(model, new_tickets):
    texts = [f"{text} é" if row % 3 else text for row, text in enumerate(new_tickets[0])] * 500
    assert np.array_equal(model.predict(pa.array(texts)), model.predict(texts))


def test_a_codec_and_fit_take_a_column(tickets):
    model = Classifier("gzip").fit(pa.array(tickets[0]), tickets[1])
    assert np.array_equal(model.predict(pl.Series(tickets[0])), model.predict(tickets[0]))


def test_a_missing_text_is_named(model):
    with pytest.raises(DataError, match="position 1"):
        model.predict(pa.array(["refund", None]))
