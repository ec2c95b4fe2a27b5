import numpy as np
import pytest

from quickwood import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

RNG = np.random.default_rng(0)
X = RNG.integers(-9, 9, (600, 4)) / 2
SIGNAL = X[:, 0] + np.where(X[:, 1] > 0, X[:, 2], 9) + RNG.normal(size=600)
X[:, 1][X[:, 1] <= 0] = np.nan  # which gives infinite thresholds


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [128, 131, 400])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RandomForestClassifier(9, max_depth=5), SIGNAL > 3),
        (RandomForestClassifier(9, max_leaf_nodes=32), SIGNAL.round()),
        (RandomForestClassifier(9, max_depth=3, voting="hard"), SIGNAL.round()),
        (RandomForestClassifier(50, max_depth=1), np.arange(600) == 0),
        (RandomForestRegressor(9, max_depth=5), SIGNAL),
        (ExtraTreesRegressor(9, max_depth=4), np.c_[SIGNAL, -SIGNAL, X[:, 0]]),
    ],
)
def test_the_sieve_gives_the_bits_of_walking_each_row(model, y, n_rows, dtype):
    rng = np.random.default_rng(n_rows)
    rows = (rng.integers(-20, 20, (n_rows, 4)) / 4).astype(dtype)  # on and between thresholds
    rows[rng.random(rows.shape) < 0.2] = np.nan
    assert model.fit(X, y)._voters().sieve_answers.size
    for method in model.predict, getattr(model, "predict_proba", model.predict):
        walked = np.concatenate([method(row[None]) for row in rows])
        np.testing.assert_array_equal(method(rows), walked)
