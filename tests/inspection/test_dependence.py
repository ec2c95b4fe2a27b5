from itertools import product

import numpy as np
import pandas as pd
import pytest
from samples import answers_of, fit_any, make_frame
from sklearn import inspection
from sklearn.datasets import make_friedman1

from quickwood import RandomForestClassifier, RandomForestRegressor, partial_dependence
from quickwood.analysis import dependence

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 120)
FRAME["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(SIGNAL.round(), "D")


@pytest.mark.parametrize(
    "features", [["size"], ["town"], ["day"], ["grade", "size"], ["shop", "town"]]
)
@pytest.mark.parametrize(
    "kind", ["RandomForestRegressor", "ExtraTreesClassifier", "DecisionTreeRegressor"]
)
def test_it_equals_the_definition(kind, features, monkeypatch):
    monkeypatch.setattr(dependence, "POINTS_AT_ONCE", 5)
    monkeypatch.setattr(dependence, "MOST_ROWS", 50)
    model = fit_any(kind, FRAME, SIGNAL)
    options = {"grid_resolution": 11, "sample_weight": FRAME["count"]}
    found = partial_dependence(model, FRAME, features, kind="both", **options)
    points = product(*found.grid_values)
    expected = np.array(
        [answers_of(model, FRAME.assign(**dict(zip(features, p, strict=True)))) for p in points]
    )
    expected = expected.reshape(len(expected), 120, -1).T.reshape(found.individual.shape)
    np.testing.assert_allclose(found.individual, expected, atol=1e-12)
    for average in found.average, partial_dependence(model, FRAME, features, **options).average:
        np.testing.assert_allclose(average, np.average(expected, 1, FRAME["count"]), atol=1e-12)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_grids_and_shapes_are_scikit_learns(n_classes):
    X, y = make_friedman1(150, random_state=0)
    y, kind = (
        (y.astype(int) % n_classes, RandomForestClassifier)
        if n_classes
        else (y, RandomForestRegressor)
    )
    model = kind(20, random_state=0).fit(X, y)
    if n_classes == 2:
        model.calibrate(X, y)
    ours = partial_dependence(model, X, 3, kind="both")
    grid = {3: np.linspace(*np.quantile(X[:, 3], [0.05, 0.95]), 100)}
    theirs = inspection.partial_dependence(
        model, X, [3], kind="both", method="brute", custom_values=grid
    )
    for name in "average", "individual", "grid_values":
        np.testing.assert_allclose(getattr(ours, name), theirs[name], strict=True)
    np.testing.assert_allclose(partial_dependence(model, X, 3).average, theirs["average"])


def test_a_grid_of_ones_own():
    model = fit_any("RandomForestRegressor", FRAME, SIGNAL)
    found = partial_dependence(model, FRAME, "town", custom_values={"town": ["town 3", None]})
    expected = [model.predict(FRAME.assign(town=town)).mean() for town in ("town 3", None)]
    np.testing.assert_allclose(found.average[0], expected)


@pytest.mark.parametrize(
    ("features", "options", "cause"),
    [
        ([0, 1, 2], {}, "one column or two"),
        (["size", 0], {}, "two different"),
        ("size", {"kind": "ice"}, "kind must be"),
        ("size", {"percentiles": (5, 95)}, "rise from 0 to 1"),
        ("size", {"custom_values": {"size": ["big"]}}, "'size'.*'big'"),
    ],
)
def test_what_cannot_be_asked(features, options, cause):
    with pytest.raises(ValueError, match=cause):
        partial_dependence(
            fit_any("DecisionTreeRegressor", FRAME, SIGNAL), FRAME, features, **options
        )
