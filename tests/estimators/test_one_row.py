"""One NumPy row takes a short cut, which must change nothing."""

import numpy as np
import pytest
from samples import answers_of, fit_any, make_columns

KINDS = ["RandomForestClassifier", "RandomForestRegressor", "DecisionTreeClassifier"]
FORMS = {
    "float64": lambda row: row,
    "float32": np.float32,
    "strided": lambda row: np.repeat(row, 2, axis=1)[:, ::2],
    "reversed": lambda row: row[:, ::-1].copy()[:, ::-1],
    "byte-swapped": lambda row: row.astype(row.dtype.newbyteorder()),
    "read-only": lambda row: np.broadcast_to(row, row.shape),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_alone_gets_its_answer_in_a_batch(kind, form):
    rng = np.random.default_rng(0)
    X = np.float32(make_columns(rng, 120, has_gaps=True)).astype(float)
    model = fit_any(kind, X[:60], rng.normal(size=60))
    rows = [FORMS[form](row[None]) for row in X]
    assert np.array_equal(np.concatenate([model.predict(row) for row in rows]), model.predict(X))
    assert np.array_equal(
        np.concatenate([answers_of(model, row) for row in rows]), answers_of(model, X)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_alone_is_checked_too(kind):
    model = fit_any(kind, np.eye(6), np.arange(6.0))
    for dtype in np.float32, np.float64:
        with pytest.raises(ValueError, match="infinity in column 5"):
            model.predict(np.array([[0, 0, 0, 0, 0, -np.inf]], dtype))
    with pytest.raises(ValueError, match="X has 5 features"):
        model.predict(np.zeros((1, 5)))


def test_changing_a_prediction_leaves_the_classes_alone():
    model = fit_any("RandomForestClassifier", np.eye(6), np.arange(6.0))
    model.predict(np.zeros((1, 6)))[0] = "z"
    assert model.classes_.tolist() == ["a", "b", "c"]
