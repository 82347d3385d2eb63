import copy
import enum
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from conftest import make_texts
from ftcc_core import Classifier, DataError, ModelError, OptionError

MEMBERS = ["phrase", "zstd", "brotli", "lz4", "gzip"]
ODD_TEXTS = ["", " \n", "\0", "\ud800", "é" * 3000, "账单 refund", "x" * 100_000]


@pytest.fixture(scope="module")
def ensemble(tickets):
    return Classifier(MEMBERS, voting="average").fit(*tickets)


@pytest.mark.parametrize("voting", ["average", "majority", "learned"])
@pytest.mark.parametrize("members", [["phrase"], ["zstd:cpc=3"], ["lz4", "gzip"], MEMBERS], ids="+".join)
def test_every_way_of_asking_gives_one_answer(members, voting, tickets, new_tickets):
    model = Classifier(members, voting=voting).fit(*tickets)
    texts = new_tickets[0] + ODD_TEXTS
    labels, chances, columns = model.predict(texts).tolist(), model.predict_proba(texts), model.decide(texts)
    assert model.score(*new_tickets) > 0.95
    assert np.isfinite(chances).all() and np.allclose(chances.sum(axis=1), 1)
    assert model.classes_[chances.argmax(axis=1)].tolist() == labels == columns.labels
    assert [model.classify(text)[:2] for text in texts] == list(zip(labels, columns.confidence, strict=True))
    assert (model.predict_proba(texts[::-1])[::-1] == chances).all()


def test_an_empty_batch_has_an_empty_answer(ensemble):
    assert ensemble.predict([]).tolist() == ensemble.decide([], top=2).labels == []
    assert ensemble.predict_proba([]).shape == (0, 3)


def test_majority_follows_most_members_and_weights_can_outvote_them(hard):
    _, texts, labels, _ = hard
    members, train, test = ["lz4", "gzip", "phrase"], (texts[:90], labels[:90]), texts[90:]
    alone = [Classifier(member).fit(*train).predict(test).tolist() for member in members]
    together = Classifier(members, voting="majority").fit(*train).predict(test).tolist()
    outvoted = [(answer, a) for answer, a, b, c in zip(together, *alone, strict=True) if a == b != c]
    assert outvoted and all(answer == most for answer, most in outvoted)
    for voting in ("majority", "average"):
        assert Classifier(members, voting, weights=[0, 1, 0]).fit(*train).predict(test).tolist() == alone[1]


def test_a_tie_goes_to_the_larger_class_then_to_the_earlier():
    model = Classifier("gzip:cpc=1")
    assert model.fit(["aa", "bb", "cc", "dd"], ["x", "z", "z", "y"]).predict([""]).tolist() == ["z"]
    assert model.fit(["aa", "bb"], ["z", "y"]).predict([""]).tolist() == ["y"]


@pytest.mark.parametrize("member", ["phrase", "zstd:cpc=5", "gzip"])
@pytest.mark.parametrize(("each", "most"), [(1, 0.7), (2, 0.9)])
def test_tiny_training_sets_train_and_stay_modest(member, each, most):
    texts, labels = make_texts(each)
    model = Classifier(member).fit(texts, labels)
    assert model.predict(texts).tolist() == labels
    assert model.predict_proba(texts).max() < most


class Queue(enum.Enum):
    BILLING, LOGIN, SHIPPING = range(3)


@pytest.mark.parametrize(
    "names",
    [
        [3, 10, -1],
        [2**63 + 1, -1, 0],
        [0.5, 1.0, 2.0],
        ["007", "NA", "账单"],
        [1, "1", 2.5],
        [True, False, "?"],
        np.arange(3),
    ],
)
def test_labels_keep_their_type_through_a_file(names, tickets):
    labels = [names[index % 3] for index in range(len(tickets[0]))]
    model = Classifier().fit(tickets[0], labels)
    assert set(model.classes_.tolist()) == set(labels)
    for each in (model, Classifier.load(model.to_bytes())):
        assert [(type(label), label) for label in each.decide(tickets[0]).labels] == [(type(x), x) for x in labels]


def test_labels_that_a_file_cannot_hold_work_until_saving(tickets):
    labels = [Queue[label.upper()] for label in tickets[1]]
    model = pickle.loads(pickle.dumps(Classifier().fit(tickets[0], labels)))
    assert model.predict(tickets[0]).tolist() == labels
    with pytest.raises(ModelError, match="is a Queue"):
        model.to_bytes()


def as_pandas(values):
    return pytest.importorskip("pandas").Series(values, index=range(len(values), 0, -1))


def as_polars(values):
    return pytest.importorskip("polars").Series(values)


@pytest.mark.parametrize(
    "column", [tuple, iter, np.array, lambda x: np.array(x, object)[:, None], as_pandas, as_polars]
)
def test_any_column_is_taken(column, tickets):
    texts, labels = tickets
    model = Classifier().fit(column(texts), column(labels))
    assert (model.predict_proba(column(texts)) == Classifier().fit(texts, labels).predict_proba(texts)).all()


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("ab", ["x", "y"], "bare string"),
        (["a", "b"], "xy", "bare string"),
        (None, ["x"], "NoneType"),
        ({"a", "b"}, ["x", "y"], "are a set"),
        (["a", None], ["x", "y"], "position 1 is None"),
        (["a", "b", float("nan")], ["x", "y", "y"], "position 2 is nan"),
        ([b"a", "b"], ["x", "y"], "position 0 is of type bytes"),
        (["a", "b"], ["x", None], "position 1 is None"),
        (["a", "b"], np.array([np.nan, 1]), "position 0"),
        (["a", "b"], ["x", " "], "position 1"),
        (["a", "b"], [["x"], ["y", None]], "position 1"),
        (["a", "b"], ["x", {}], "position 1"),
        (["a", "b", "c"], ["x", "y"], "position 2 has no label"),
        (["a", "b"], 2 * np.eye(2), "lists of labels"),
        (["a", "b"], [[0, 0, 1], [1, 0, 1]], "rows of 0 and 1"),
        (["a", "b"], [[0, 1], [1, 0]], "rows of 0 and 1"),
        ([], [], "no texts"),
        (["a", "b"], ["x", "x"], "at least two classes"),
        (["a"] * 500, range(500), "look like IDs"),
        (["a", "b" * 20_000_001], ["x", "y"], "position 1 has 20,000,001 characters"),
    ],
    ids=range(20),
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(DataError, match=message):
        Classifier().fit(texts, labels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": []}, "at least one"),
        ({"members": "phrase:colour=red"}, "no option 'colour'"),
        ({"members": "phrase:cost=-1"}, "cost=-1 is not allowed"),
        ({"members": "phrase:cost"}, "name:option=value"),
        ({"voting": "loudest"}, "average, majority, learned"),
        ({"weights": [1, 2]}, "one for each member"),
        ({"weights": [0]}, "not all 0"),
        ({"weights": [1], "voting": "learned"}, "fits the weights itself"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"max_size": "big"}, "not a size"),
        ({"min_confidence": 80}, "from 0 to 1"),
        ({"class_weight": {"urgent": 2}}, "not a class"),
    ],
)
def test_bad_settings_are_named(settings, message, tickets):
    with pytest.raises(OptionError, match=message):
        Classifier(**settings).fit(*tickets)


def test_an_unfitted_model_says_so():
    assert not hasattr(Classifier(), "classes_")
    with pytest.raises(ModelError, match="not fitted"):
        Classifier().predict(["text"])


@pytest.mark.parametrize("members", ["phrase", MEMBERS], ids=["phrase", "all"])
def test_threads_share_a_model(members, tickets):
    model, texts = Classifier(members, voting="majority").fit(*tickets), make_texts(100, seed=2)[0]
    expected = model.predict_proba(texts)
    model.n_jobs = 3
    with ThreadPoolExecutor(4) as pool:
        assert all((chances == expected).all() for chances in pool.map(model.predict_proba, [texts] * 8))


def test_the_same_data_give_the_same_bytes_whatever_the_hash_seed_or_threads():
    script = f"""
import hashlib, sys
from conftest import make_texts
from ftcc_core import Classifier
texts, labels = make_texts(40)
for y in (labels, [{{label, text.split()[0][0]}} for text, label in zip(texts, labels)]):
    print(hashlib.sha256(Classifier({MEMBERS}, n_jobs=int(sys.argv[1])).fit(texts, y).to_bytes()).hexdigest())
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script, n], cwd=Path(__file__).parent, env={**os.environ, "PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert first == second and len(first.split()) == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_models_survive_copies_and_other_processes(ensemble, new_tickets):
    texts, expected = new_tickets[0], ensemble.predict_proba(new_tickets[0])
    for other in (copy.deepcopy(ensemble), pickle.loads(pickle.dumps(ensemble))):
        assert (other.predict_proba(texts) == expected).all()
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            assert (pool.submit(ensemble.predict_proba, texts).result() == expected).all()


def test_a_model_runs_where_no_cache_folder_is_writable(tickets, tmp_path):
    Classifier().fit(*tickets).save(tmp_path / "model.ftcc")
    # Root can write anywhere, so the cache is given a folder that cannot exist.
    script = """
from ftcc_core import Classifier
print(Classifier.load("model.ftcc").classify("refund the invoice").label)
"""
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "model.ftcc" / "cache")}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment).strip() == b"billing"


def test_raw_sizes_let_people_build_their_own_rule(ensemble, new_tickets):
    sizes = ensemble.sizes(new_tickets[0])
    assert [each.shape for each in sizes] == [(45, 3)] * 5
    assert all(np.mean(ensemble.classes_[each.argmin(axis=1)] == new_tickets[1]) > 0.9 for each in sizes)


def test_it_is_a_scikit_learn_classifier(tickets):
    pytest.importorskip("sklearn")
    from sklearn.base import clone, is_classifier
    from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.utils import estimator_checks

    texts, labels = tickets
    model = Classifier(["phrase", "gzip"], weights=[2, 1])
    assert is_classifier(model) and clone(model).get_params() == model.get_params()
    for check in (
        "no_attributes_set_in_init",
        "get_params_invariance",
        "set_params",
        "parameters_default_constructible",
    ):
        getattr(estimator_checks, f"check_{check}")("Classifier", Classifier())
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), Classifier())
    assert pipeline.fit(texts, labels).predict(texts).tolist() == labels
    assert cross_val_score(pipeline, texts, labels, cv=3, scoring="neg_log_loss").min() > -0.2
    assert cross_val_score(Classifier(), texts, np.array(labels) == "login", cv=3, scoring="roc_auc").min() > 0.95
    assert cross_val_predict(Classifier(), texts, labels, cv=3, method="predict_proba").shape == (120, 3)
    search = GridSearchCV(Classifier(), {"members": ["phrase:entries=1", "phrase"]}, cv=3).fit(texts, labels)
    assert search.best_params_ == {"members": "phrase"}


def test_a_subclass_may_name_types_that_it_does_not_import():
    class Router(Classifier):
        def __init__(self, members: Unknown = "phrase"):  # noqa: F821
            super().__init__(members)

    assert repr(Router("gzip")) == "Router(members='gzip')"


def test_predict_gives_an_array_and_decide_a_table(tickets):
    model, texts = Classifier().fit(*tickets), ["refund my invoice", "reset my password"]
    assert (model.predict(texts) == "billing").tolist() == [True, False]
    for library in ("pandas", "polars"):
        table = pytest.importorskip(library).DataFrame(model.decide(texts))
        assert list(table.columns) == ["labels", "confidence"] and list(table["labels"]) == ["billing", "login"]
    assert pytest.importorskip("pandas").DataFrame(model.decide(texts, top=2)).shape == (2, 3)


def test_scikit_learn_gets_its_error_its_class_weights_and_its_indicator_matrix(tickets):
    pytest.importorskip("sklearn")
    from sklearn.exceptions import NotFittedError
    from sklearn.model_selection import cross_val_predict, cross_val_score
    from sklearn.preprocessing import MultiLabelBinarizer

    texts, labels = tickets
    with pytest.raises(NotFittedError):
        Classifier().predict(texts)
    weighted = Classifier(class_weight={"login": 2})
    assert np.mean(cross_val_predict(weighted, texts, labels, cv=3) == labels) > 0.95
    assert cross_val_predict(weighted, texts, labels, cv=3, method="predict_proba").shape == (120, 3)
    tags = [
        [label, *["money"] * ("refund" in text), *["rare"] * (row == 0)]
        for row, (text, label) in enumerate(zip(*tickets, strict=True))
    ]
    matrix = MultiLabelBinarizer().fit_transform(tags)
    assert cross_val_score(Classifier(), texts, matrix, cv=3, scoring="f1_micro").min() > 0.85
    assert cross_val_predict(Classifier(), texts, matrix, cv=3).shape == matrix.shape
