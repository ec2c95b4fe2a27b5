"""Weights, bags and out-of-bag scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import f1_score, roc_auc_score

from quickwood import (
    DecisionTreeClassifier,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)

X, Y = make_friedman1(300, n_features=6, random_state=0)
LABELS = np.where(Y > 17, "high", "low")


def times_drawn(model, n_rows):
    return np.array([np.bincount(rows, minlength=n_rows) for rows in model.estimators_samples_])


@pytest.mark.parametrize("parameters", [{}, {"replace": False}, {"max_samples": 0.3}])
@pytest.mark.parametrize("weights", [None, np.arange(300) % 4])
def test_out_of_bag_predictions_match_a_recount(parameters, weights):
    model = RandomForestRegressor(70, oob_score=True, random_state=0, **parameters).fit(
        X, Y, weights
    )
    is_out = times_drawn(model, 300).T == 0
    expected = (model.predict_trees(X) * is_out).sum(axis=1) / is_out.sum(axis=1)
    np.testing.assert_allclose(model.oob_prediction_, expected)


def test_a_callable_scores_the_users_labels():
    def metric(truth, guess):
        return f1_score(truth, guess, pos_label="high")

    model = RandomForestClassifier(oob_score=metric, random_state=0).fit(X, LABELS)
    assert model.oob_score_ == metric(
        LABELS, model.classes_[model.oob_decision_function_.argmax(1)]
    )


def test_rows_never_out_of_bag_get_nan_and_no_score():
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        model = RandomForestClassifier(2, oob_score=True, random_state=0).fit(X, LABELS)
    is_scored = (times_drawn(model, 300) == 0).any(axis=0)
    np.testing.assert_array_equal(np.isnan(model.oob_decision_function_).all(axis=1), ~is_scored)
    guesses = model.classes_[model.oob_decision_function_[is_scored].argmax(axis=1)]
    assert model.oob_score_ == np.mean(guesses == LABELS[is_scored])


@pytest.mark.parametrize("heavy", [1.5, 3, 40, 1e12])
def test_even_the_heaviest_row_misses_a_third_of_the_bags(heavy):
    weights = np.r_[np.full(5, heavy), np.ones(295)]
    drawn = times_drawn(
        RandomForestRegressor(1500, max_depth=1, random_state=0).fit(X, Y, weights), 300
    )
    assert 0.28 < (drawn[:, :5] == 0).mean() < 0.40
    assert drawn[:, :5].mean() == pytest.approx(300 * heavy / weights.sum(), rel=0.06)
    assert (drawn.sum(axis=1) == 300).all()


def test_equal_weights_are_no_weights():
    plain, weighted = (
        RandomForestRegressor(5, random_state=0).fit(X, Y, w) for w in (None, np.full(300, 0.1))
    )
    np.testing.assert_array_equal(weighted.predict(X), plain.predict(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample"},
        {"class_weight": "balanced", "replace": False},
        {},
    ],
)
def test_random_rare_labels_score_at_chance(parameters):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=20_000), "many": rng.integers(0, 500, 20_000).astype(str)}
    )
    y = rng.random(20_000) < 0.01
    shares = (
        RandomForestClassifier(60, oob_score=True, min_samples_leaf=5, random_state=0, **parameters)
        .fit(table, y)
        .oob_decision_function_
    )
    assert roc_auc_score(y, shares[:, 1]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_rows_of_no_weight_have_no_effect(bootstrap):
    weights = (np.arange(300) % 3 > 0) * (1 + X[:, 0])
    model = RandomForestRegressor(
        40, bootstrap=bootstrap, oob_score=bootstrap, min_samples_leaf=0.02, random_state=0
    )
    expected = (
        model.fit(X[weights > 0], Y[weights > 0], weights[weights > 0]).predict(X),
        getattr(model, "oob_score_", 0),
    )
    np.testing.assert_array_equal(model.fit(X, Y, weights).predict(X), expected[0])
    assert getattr(model, "oob_score_", 0) == expected[1]


@pytest.mark.parametrize("bootstrap", [True, False])
def test_one_row_with_all_the_weight(bootstrap):
    model = RandomForestRegressor(20, bootstrap=bootstrap).fit(X, Y, np.arange(300) == 7)
    np.testing.assert_allclose(model.predict(X), Y[7])


@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize(("light", "heavy"), [(1e-15, 1), (1e-300, 1e-290), (1e-200, 1e200)])
def test_extreme_weights_give_finite_importances(criterion, bootstrap, light, heavy):
    weights = np.where(np.arange(300) % 2, light, heavy)
    model = RandomForestClassifier(
        10, criterion=criterion, bootstrap=bootstrap, random_state=0
    ).fit(X, LABELS, weights)
    assert model.feature_importances_.min() >= 0
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.score(X[::2], LABELS[::2]) > 0.95


def test_a_share_that_rounds_to_no_rows_draws_one():
    assert len(RandomForestRegressor(1, max_samples=1e-9).fit(X, Y).estimators_samples_[0]) == 1


def test_bags_without_replacement_are_uniform():
    drawn = times_drawn(
        RandomForestRegressor(400, replace=False, max_depth=1, random_state=0).fit(X, Y), 300
    )
    assert (drawn.max(), set(drawn.sum(axis=1))) == (1, {190})
    np.testing.assert_allclose(drawn.mean(axis=0), 190 / 300, atol=0.1)


def test_isolation_draws_distinct_rows_by_weight():
    model = IsolationForest(max_samples=20, random_state=0).fit(
        X, sample_weight=np.repeat([1, 4], 150)
    )
    drawn = times_drawn(model, 300)
    assert (drawn.max(), set(drawn.sum(axis=1))) == (1, {20})
    assert drawn[:, 150:].sum() / drawn.sum() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_balanced_classes_weigh_the_same(class_weight):
    features, y = make_classification(900, weights=[0.9], random_state=0)
    model = RandomForestClassifier(class_weight=class_weight, random_state=0).fit(
        features, np.array(["1", "2"])[y]
    )
    roots = np.array([tree.tree_.value[0, 0, 1] for tree in model])
    assert roots.mean() == pytest.approx(0.5, abs=0.01)
    assert (roots.std() < 1e-12) == (class_weight == "balanced_subsample")


def test_class_weight_may_name_a_class_that_is_absent():
    tree = DecisionTreeClassifier(class_weight={1: 3, 7: 10}).fit([[0], [0]], [0, 1])
    assert tree.predict_proba([[0]]).tolist() == [[0.25, 0.75]]


def test_a_warm_start_on_other_rows_keeps_the_score_honest():
    noise, order = np.random.default_rng(0).integers(0, 2, 300), np.arange(300)[::-1]
    model = RandomForestClassifier(100, oob_score=True, warm_start=True, random_state=0).fit(
        X, noise
    )
    assert model.set_params(n_estimators=140).fit(X[order], noise[order]).oob_score_ < 0.6


@pytest.mark.parametrize("weight", [1, 0.3, 0.7])
def test_the_least_leaf_weight_does_not_depend_on_the_weights_scale(weight):
    tree = DecisionTreeClassifier(min_weight_fraction_leaf=0.1)
    assert tree.fit(np.arange(10)[:, None], np.arange(10), np.full(10, weight)).get_n_leaves() == 10


def test_balancing_a_thousand_outputs_underflows_nothing():
    labels = np.random.default_rng(0).random((100, 1200)) < 0.02
    model = RandomForestClassifier(1, class_weight="balanced_subsample", random_state=0)
    assert model.fit(X[:100], labels)[0].get_n_leaves() > 40
