"""Bags of whole groups, balanced bags, and the automatic number of trees."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.datasets import make_blobs, make_classification, make_friedman1
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score

import quickwood
from quickwood import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

RNG = np.random.default_rng(0)
GROUPS = RNG.integers(0, 30, 300)
X = RNG.normal(size=(300, 4))
Y = (X[:, 0] + RNG.normal(size=300) > 1.5).astype(int)


@pytest.mark.parametrize("replace", [True, False])
def test_a_bag_holds_all_of_a_group_or_none(replace):
    model = RandomForestRegressor(30, replace=replace, oob_score=True, random_state=0)
    model.fit(X, X[:, 0], groups=GROUPS)
    counts = np.array([np.bincount(bag, minlength=300) for bag in model.estimators_samples_])
    _, firsts = np.unique(GROUPS, return_index=True)
    np.testing.assert_array_equal(counts, counts[:, firsts][:, GROUPS])
    assert set(counts[:, firsts].sum(axis=1)) == {30 if replace else 19}
    recount = np.average(model.predict_trees(X), 1, counts.T == 0)
    np.testing.assert_allclose(model.oob_prediction_, recount)


def test_groups_are_the_same_in_any_container():
    names = [f"patient {group}" for group in GROUPS]
    forms = names, np.array(names), pd.Series(names, dtype="category"), pl.Series(names), GROUPS / 2
    model = RandomForestRegressor(5, random_state=0)
    expected = model.fit(X, Y, groups=GROUPS).predict(X)
    for groups in forms:
        np.testing.assert_array_equal(model.fit(X, Y, groups=groups).predict(X), expected)


@pytest.mark.parametrize(
    ("parameters", "size"),
    [
        ({}, Y.sum()),
        ({"max_samples": 20}, 10),
        ({"max_samples": 0.5, "replace": False}, Y.sum() // 2),
    ],
)
def test_a_balanced_bag_draws_as_many_of_each_class(parameters, size):
    model = RandomForestClassifier(10, balanced_bags=True, **parameters).fit(X, Y)
    assert [np.bincount(Y[bag]).tolist() for bag in model.estimators_samples_] == [[size] * 2] * 10


@pytest.mark.parametrize(("is_balanced", "has_groups"), [(1, 0), (0, 1), (1, 1)])
def test_rare_random_labels_score_at_chance(is_balanced, has_groups):
    rng, size = np.random.default_rng(1), 3 if has_groups else 1
    groups, y = np.arange(8000).repeat(size), (rng.random(8000) < 0.01).repeat(size)
    rows = rng.normal(size=(8000, 5))[groups] + rng.normal(size=(len(y), 5)) / 100
    model = RandomForestClassifier(balanced_bags=bool(is_balanced), oob_score=True, random_state=0)
    shares = model.fit(rows, y, groups=groups if has_groups else None).oob_decision_function_
    assert roc_auc_score(y, shares[:, 1]) == pytest.approx(0.5, abs=0.08)
    if has_groups:
        assert roc_auc_score(y, model.fit(rows, y).oob_decision_function_[:, 1]) > 0.9


@pytest.mark.parametrize(
    ("model", "groups", "cause"),
    [
        (RandomForestClassifier(), GROUPS[1:], "each of 300 rows"),
        (RandomForestClassifier(), np.where(Y, np.nan, GROUPS), "missing value"),
        (RandomForestClassifier(), pl.Series([None, *GROUPS[1:].tolist()]), "missing value"),
        (RandomForestClassifier(), np.ones(300), "one group"),
        (ExtraTreesRegressor(), GROUPS, "groups relies on random bags"),
        (ExtraTreesRegressor("auto"), None, "'auto' relies on random bags"),
        (RandomForestClassifier(balanced_bags=True, bootstrap=False), None, "bootstrap=True"),
    ],
)
def test_bags_that_cannot_be_drawn(model, groups, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y, groups=groups)


@pytest.mark.parametrize(
    ("parameters", "extras"),
    [
        ({"class_weight": "balanced"}, {}),
        ({"balanced_bags": True}, {}),
        ({}, {"groups": GROUPS}),
        ({}, {"sample_weight": GROUPS}),
    ],
)
def test_a_loaded_forest_finds_its_bags_again(parameters, extras):
    model = RandomForestClassifier(30, random_state=0, **parameters).fit(X, Y, **extras)
    model.save("a.qwf")
    loaded = quickwood.load("a.qwf")
    np.testing.assert_array_equal(
        *(quickwood.oob_curve(m, X, Y, **extras) for m in (loaded, model))
    )
    for name, given in extras.items():
        with pytest.raises(ValueError, match="same sample_weight and groups"):
            quickwood.oob_curve(loaded, X, Y, **{name: given[::-1]})


def test_auto_gives_the_forest_of_the_count_that_it_reports():
    rows, y = make_friedman1(2000, noise=1, random_state=0)
    model = RandomForestRegressor("auto", random_state=0).fit(rows[:500], y[:500])
    assert (model.n_estimators, 200 < model.n_estimators_ < 800) == ("auto", True)
    same, many = (
        RandomForestRegressor(count, random_state=0).fit(rows[:500], y[:500])
        for count in (model.n_estimators_, 1000)
    )
    np.testing.assert_array_equal(model.predict(rows), same.predict(rows))
    assert model.score(rows[500:], y[500:]) > many.score(rows[500:], y[500:]) - 0.003
    model.save("a.qwf")
    assert quickwood.load("a.qwf").n_estimators_ == len(quickwood.to_sklearn(model)) == len(same)


def test_auto_stops_early_on_easy_data_only():
    def count(kind, rows, y):
        return kind("auto", random_state=0).fit(rows, y).n_estimators_

    assert (
        count(RandomForestClassifier, *make_blobs(600, centers=[[0, 0], [9, 9]], random_state=0))
        == 64
    )
    assert (
        count(RandomForestClassifier, *make_classification(2000, class_sep=4, random_state=0)) == 64
    )
    assert count(RandomForestRegressor, X, X[:, 0] * 1e200) < 100
    assert count(RandomForestRegressor, X, np.ones(300)) == 64
    assert count(RandomForestClassifier, X, GROUPS % 2) > 500
    assert count(RandomForestClassifier, X, X[:, 0] + 3 * RNG.normal(size=300) > 7) > 500


def test_the_curve_is_the_score_of_the_first_trees():
    curve = quickwood.oob_curve(RandomForestClassifier(50, random_state=0).fit(X, Y), X, Y)
    fewer = RandomForestClassifier(curve.n_trees[-4], oob_score=True, random_state=0).fit(X, Y)
    assert curve.error[-4] == pytest.approx(1 - fewer.oob_score_)
    assert curve.loss[-4] == pytest.approx(np.mean((fewer.oob_decision_function_[:, 1] - Y) ** 2))


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        (RandomForestRegressor(5), slice(None, None, -1), "not the rows that the model was fitted"),
        (RandomForestRegressor(5), slice(100), "not the rows that the model was fitted"),
        (ExtraTreesRegressor(5), slice(None), "bootstrap=True"),
    ],
)
def test_out_of_bag_results_that_cannot_exist(model, rows, cause):
    with pytest.raises(ValueError, match=cause):
        quickwood.oob_curve(model.fit(X, Y), X[rows], Y[rows])
    with pytest.raises(ValueError, match=cause):
        quickwood.evaluate(model, X[rows], Y[rows], oob=True)


def test_groups_that_the_bags_split_are_refused():
    model = RandomForestClassifier(20).fit(X, Y, groups=GROUPS // 2)
    assert quickwood.evaluate(model, X, Y, groups=GROUPS).rows == "out-of-bag"
    with pytest.raises(ValueError, match="same groups to fit"):
        quickwood.evaluate(model, X, Y, groups=GROUPS // 4)


def test_groups_for_a_splitter_need_no_routing_request():
    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            RandomForestClassifier(5), X, Y, cv=GroupKFold(2), params={"groups": GROUPS}
        )
    assert scores.min() > 0.6


@pytest.mark.parametrize("kind", [pd.array, pd.Index, pd.Categorical])
def test_groups_in_pandas_arrays(kind):
    names = [f"g{group}" for group in GROUPS]
    ours, expected = (
        RandomForestClassifier(3, random_state=0).fit(X, Y, groups=each).predict_proba(X)
        for each in (kind(names), names)
    )
    np.testing.assert_array_equal(ours, expected)


def test_a_share_of_weights_that_add_up_to_one_is_pointed_out():
    with pytest.warns(UserWarning, match="only 1 row"):
        RandomForestClassifier(2, max_samples=0.5).fit(X, Y, np.full(300, 1 / 300))
