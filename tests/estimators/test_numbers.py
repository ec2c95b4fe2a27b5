"""Values at the edges of what floats can hold, and missing values."""

import numpy as np
import pytest
from samples import make_columns, make_target

from quickwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    export_text,
    load,
)

LARGEST = np.finfo(float).max


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = make_columns(rng, 600, has_gaps=True)
    return X[:400], make_target(rng, X, "squared_error")[:400], X[400:]


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    ("low", "high"),
    [
        (0, 1e-7),
        (20180130, 20180131),
        (1.7e9, 1.7e9 + 1),
        (1, np.nextafter(1, 2)),
        (0, 5e-324),
        (-5e-324, 0),
        (np.nextafter(LARGEST, 0), LARGEST),
        (-LARGEST, LARGEST),
        (2**53 - 1, 2**53),
    ],
)
def test_any_two_values_are_separated(low, high, splitter):
    X, y = np.array([[low], [high]] * 40), [0, 1] * 40
    tree = DecisionTreeClassifier(splitter=splitter, random_state=0).fit(X, y)
    assert tree.predict(X).tolist() == y
    assert low <= tree.tree_.threshold[0] < high
    assert float(export_text(tree).split()[3]) == tree.tree_.threshold[0]


def test_the_two_zeros_are_one_value():
    assert DecisionTreeClassifier().fit([[-0.0], [0.0]], [0, 1]).get_n_leaves() == 1


def test_the_reported_rule_holds_on_and_beside_the_threshold():
    tree = DecisionTreeClassifier().fit([[0.1], [0.3]], [0, 1])
    t = tree.tree_.threshold[0]
    assert tree.predict([[np.nextafter(t, 0)], [t], [np.nextafter(t, 1)]]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize("scale", [2.0**-60, 2.0**200])
def test_scaling_columns_changes_nothing(table, kind, scale):
    X, y, new = table
    plain, scaled = (kind(10, random_state=0).fit(X * s, y).predict(new * s) for s in (1, scale))
    np.testing.assert_array_equal(scaled, plain)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e-250, 0), (1e250, 0), (1, 1e12)])
def test_predictions_scale_and_shift_with_the_target(table, criterion, scale, shift):
    X, y, new = table
    y = np.round(y * 64) / 64  # so that the shift rounds nothing away
    plain, moved = (
        RandomForestRegressor(10, criterion=criterion, random_state=0).fit(X, t)
        for t in (y, y * scale + shift)
    )
    np.testing.assert_allclose(
        (moved.predict(new) - shift) / scale, plain.predict(new), atol=1e-3 if shift else 1e-9
    )
    np.testing.assert_allclose(moved.feature_importances_, plain.feature_importances_, atol=1e-4)


def test_nothing_to_learn_gives_one_leaf(table):
    X, y, _ = table
    constant = DecisionTreeRegressor().fit(X, np.full(len(X), 0.1))
    assert (constant.get_n_leaves(), constant.predict(X[:1])[0]) == (1, 0.1)
    forest = RandomForestRegressor(3).fit(np.ones_like(X), y)
    assert [tree.get_n_leaves() for tree in forest] == [1, 1, 1]
    assert not forest.feature_importances_.any()


def test_probabilities_sum_to_one_over_many_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200_000, 3)), rng.integers(0, 7, 200_000)
    shares = RandomForestClassifier(3, max_depth=4).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-14)


def test_the_rarest_thousandth_of_a_long_tail_is_found():
    x = np.random.default_rng(0).lognormal(sigma=3, size=(100_000, 1))
    y = x[:, 0] > np.quantile(x, 0.999)
    assert DecisionTreeClassifier(max_depth=1).fit(x, y).score(x, y) == 1


def test_present_is_split_from_missing():
    tree = DecisionTreeClassifier().fit([[0], [0], [0], [np.nan], [np.nan]], [0, 0, 0, 1, 1])
    assert tree.predict([[-9], [LARGEST], [np.nan]]).tolist() == [0, 0, 1]
    assert "feature_0 is missing" in export_text(tree)


def test_statistics_count_missing_rows():
    tree = DecisionTreeRegressor().fit(np.c_[[np.nan, np.nan, 3, 4, 5, 6]], range(6)).tree_
    assert tree.weighted_n_node_samples.tolist() == tree.n_node_samples.tolist()
    assert tree.n_node_samples[:2].tolist() == [6, 3]
    np.testing.assert_allclose(tree.impurity[:2], [np.var(range(6)), np.var(range(3))])
    assert tree.impurity.min() == 0


@pytest.mark.parametrize(("weights", "expected"), [([1, 1, 1], 0), ([1, 1, 5], 1)])
def test_a_first_missing_value_goes_to_the_heavier_child(weights, expected):
    assert (
        DecisionTreeClassifier().fit([[0], [1], [2]], [0, 0, 1], weights).predict([[np.nan]])
        == expected
    )


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_a_constraint_holds_over_present_values(table, kind, criterion):
    X, y, new = table
    X[::5, 0] = np.nan
    model = kind(10, criterion=criterion, monotonic_cst=[-1, 0, 0, 0, 0, 0, 0], random_state=0).fit(
        X, y
    )
    curves = [
        model.predict(np.c_[np.full(len(new), x), new[:, 1:]]) for x in np.linspace(-3, 3, 40)
    ]
    assert np.diff(curves, axis=0).max() <= 0 < np.ptp(curves, axis=0).max()


@pytest.mark.parametrize("offset", [1e8, 1e12])
def test_poisson_sees_small_differences_between_large_counts(offset):
    x = np.arange(500.0)[:, None]
    y = offset + 3 * (x[:, 0] >= 200) + np.random.default_rng(0).integers(0, 3, 500)
    tree = DecisionTreeRegressor(criterion="poisson").fit(x, y)
    assert tree.tree_.threshold[0] == 199.5
    np.testing.assert_array_equal(tree.predict(x), y)


def test_poisson_parts_tiny_rates_from_large_ones():
    x, y = np.arange(4.0)[:, None], [1e-14, 2e-14, 1, 1]
    assert DecisionTreeRegressor(criterion="poisson").fit(x, y).predict(x).tolist() == y


def test_a_huge_target_among_ordinary_ones_leaves_a_model_that_loads(table):
    X, y, new = table
    model = RandomForestRegressor(3, min_samples_leaf=3).fit(X, np.r_[1e170, y[1:]])
    model.save("model.qwf")
    np.testing.assert_array_equal(load("model.qwf").predict(new), model.predict(new))
