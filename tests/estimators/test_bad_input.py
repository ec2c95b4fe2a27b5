import numpy as np
import pandas as pd
import pytest
from samples import KINDS, answers_of
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError

import quickwood
from quickwood import RandomForestClassifier, RandomForestRegressor
from quickwood.learn.growth import Growth

X, Y = np.arange(12.0).reshape(6, 2), np.array([0, 1, 2, 0, 1, 2])


def outside_its_shape():
    matrix = csr_array(X)
    matrix.indices[-1] = 10**6
    return matrix


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((X[:0], Y[:0]), "0 sample"),
        ((X[:, :0], Y), "0 feature"),
        ((pd.DataFrame({"a": []}), []), "minimum of 1 row"),
        (([[1, 2], [3]], [0, 1]), "inhomogeneous"),
        ((X[:, 0], Y), "Expected 2D"),
        ((X[None], Y), "dim 3"),
        ((np.where(X == 5, np.inf, X), Y), "infinity in column 1, row 2"),
        ((X + 1j, Y), "Complex"),
        ((outside_its_shape(), Y), "indices must be <"),
        ((csr_array(np.where(X == 5, np.nan, X)), Y), "NaN"),
        ((np.broadcast_to(0.0, (2**30 + 1, 1)), Y), "limits are"),
        ((X, np.array(["2020", "NaT"] * 3, "M8[D]")), "y contains NaT"),
        ((X, None), "y is None"),
        ((X, Y[1:]), "6 rows, 5 targets"),
        ((X, np.where(Y, Y, np.nan)), "y contains NaN"),
        ((X, np.where(Y, Y, np.inf)), "y contains infinity"),
        ((X, [1, 2, None, 1, 2, 1]), "y contains"),
        ((X, pd.Series(["1", "2", pd.NA] * 2, dtype="string")), "y contains NaN or null"),
        *(((X, Y, np.where(Y, 1, bad)), "sample_weight") for bad in (-1, np.inf, np.nan)),
        ((X, Y, np.ones(5)), "sample_weight"),
        ((X, Y, np.zeros(6)), "every weight is zero"),
    ],
)
def test_bad_data_is_refused_by_cause_and_the_old_model_stays(kind, arguments, cause):
    model = kind(3).fit(np.c_[X, X], Y)
    before = model.predict(np.c_[X, X])
    with pytest.raises(ValueError, match=cause):
        model.fit(*arguments)
    np.testing.assert_array_equal(model.predict(np.c_[X, X]), before)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"min_samples_split": 22.0}, "min_samples_split"),
        ({"n_estimators": 0}, "n_estimators"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"criterion": "poisson"}, "criterion"),
        ({"voting": "loud"}, "voting"),
        ({"max_samples": 10**10}, "max_samples"),
        ({"max_samples": 7, "replace": False}, "at most once"),
        ({"replace": False, "bootstrap": False}, "needs bootstrap"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {"0": 2}}, "class_weight names '0'"),
        ({"monotonic_cst": [1, 0]}, "three or more classes"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        RandomForestClassifier(**parameters).fit(X, Y)


def test_targets_that_do_not_suit_the_task():
    with pytest.raises(ValueError, match="negative"):
        RandomForestRegressor(criterion="poisson").fit(X, Y - 1)
    with pytest.raises(ValueError, match="continuous"):
        RandomForestClassifier().fit(X, Y / 2)
    with pytest.raises(ValueError, match="mixes text"):
        RandomForestClassifier().fit(X, np.array([1, "a"] * 3, dtype=object))


def test_a_warm_start_needs_the_same_columns_and_classes():
    model = RandomForestClassifier(2, warm_start=True).fit(X, Y).set_params(n_estimators=4)
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.fit(X[:, :1], Y)
    with pytest.raises(ValueError, match="same classes"):
        model.fit(X, Y + 1)
    assert (len(model), model.classes_.tolist()) == (2, [0, 1, 2])


@pytest.mark.parametrize("kind", KINDS)
def test_use_before_fitting(kind):
    model = getattr(quickwood, kind)()
    for use in (
        lambda: answers_of(model, X),
        lambda: model.save("a"),
        lambda: quickwood.to_sklearn(model),
    ):
        with pytest.raises(NotFittedError):
            use()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(X[:, :1], "expecting 2"), (X + np.inf, "infinity"), (outside_its_shape(), "indices")],
)
def test_bad_rows_to_predict(rows, cause):
    with pytest.raises(ValueError, match=cause):
        RandomForestRegressor(2).fit(X, Y).predict(rows)


@pytest.mark.parametrize(
    ("y", "cause"),
    [(["a", "b", np.nan] * 2, "contains (NaN|a missing)"), (["a", 1] * 3, "mixes text")],
)
def test_a_list_of_labels_is_not_spelled_out_as_text(y, cause):
    with pytest.raises(ValueError, match=cause):
        RandomForestClassifier().fit(X, y)


def test_a_dict_of_columns_is_told_from_a_row():
    with pytest.raises(TypeError, match="this one holds columns"):
        RandomForestClassifier().fit({"a": X[:, 0], "b": X[:, 1].tolist()}, Y)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (RandomForestClassifier(oob_score=True), np.c_[Y, Y], "must all have two classes"),
        (quickwood.RandomForestQuantileRegressor(default_quantiles=[5, 95]), Y, "from 0 to 1"),
    ],
)
def test_a_fit_that_cannot_end_well_grows_no_tree(model, y, cause, monkeypatch):
    monkeypatch.delattr(Growth, "grow")
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)
