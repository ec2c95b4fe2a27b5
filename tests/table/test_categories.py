import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from quickwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RandomTreesEmbedding,
)


def levels_with_effects(n_rows, n_levels, seed=0):
    rng = np.random.default_rng(seed)
    codes, effects = rng.integers(0, n_levels, n_rows), rng.normal(size=n_levels)
    return codes[:, None] * 1.0, effects[codes]


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_rows_go_where_they_went_in_training(kind, criterion):
    X, y = levels_with_effects(500, 300)
    X = np.c_[X, X % 7, np.random.default_rng(1).normal(size=500)]
    X[::9, :2] = np.nan
    model = kind(
        3,
        criterion=criterion,
        bootstrap=False,
        min_samples_leaf=2,
        categorical_features=[0, 1],
        random_state=0,
    ).fit(X, y)
    for tree, leaves in zip(model, model.apply(X).T, strict=True):
        is_leaf = tree.tree_.feature < 0
        np.testing.assert_array_equal(
            np.bincount(leaves, minlength=len(is_leaf))[is_leaf], tree.tree_.n_node_samples[is_leaf]
        )


def test_a_single_tree_finds_the_best_subset():
    X, y = levels_with_effects(300, 8)
    y += np.random.default_rng(1).normal(size=300)
    subsets = np.arange(1, 128)[:, None] >> X[:, 0].astype(int) & 1
    best = min(
        sum(
            oracle.losses("squared_error", y[:, None], side * 1.0)
            for side in (subsets, 1 - subsets)
        )
    )
    tree = DecisionTreeRegressor(max_depth=1, categorical_features=[0]).fit(X, y)
    assert ((tree.predict(X) - y) ** 2).sum() == pytest.approx(best)


def test_a_single_tree_groups_the_levels_of_several_classes():
    X, effect = levels_with_effects(900, 60)
    tree = DecisionTreeClassifier(categorical_features=[0]).fit(X, np.digitize(effect, [-0.7, 0.2]))
    assert tree.get_n_leaves() == 3


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_shallow_forests_use_the_order_of_many_levels(n_outputs):
    X, effect = levels_with_effects(30_000, 300)
    y = np.c_[np.digitize(effect, [-0.5, 0.5]), effect > 0][:, :n_outputs].squeeze()
    models = (
        RandomForestClassifier(30, max_depth=3, categorical_features=c, random_state=0)
        for c in ([0], None)
    )
    as_levels, as_codes = (np.mean(model.fit(X, y).predict(X) == y) for model in models)
    assert as_levels > 0.9 > 0.7 > as_codes


def test_more_levels_than_sixteen_bits_hold():
    X = np.tile(np.arange(70_000), 2)[:, None]
    y = X[:, 0] * 7919 % 5 < 2
    assert (
        RandomForestClassifier(1, bootstrap=False, categorical_features=[0]).fit(X, y).score(X, y)
        == 1
    )


@pytest.mark.parametrize(("n_levels", "dtype"), [(200, str), (10**9, str), (10**9, "category")])
def test_a_useless_column_costs_no_more_than_its_codes(n_levels, dtype):
    X, y = make_friedman1(4000, n_features=5, noise=1, random_state=0)
    codes = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(id=np.random.default_rng(0).integers(0, n_levels, 4000))
    )
    scores = []
    for table in codes, codes.astype({"id": dtype}):
        model = RandomForestRegressor(oob_score=True, random_state=0).fit(table[:2000], y[:2000])
        scores.append(model.score(table[2000:], y[2000:]))
    assert scores[1] > scores[0] - 0.003
    assert model.oob_score_ == pytest.approx(scores[1], abs=0.015)


def test_a_forest_without_a_target_orders_levels_at_random():
    model = RandomTreesEmbedding(600, max_depth=1, random_state=0).fit(
        [[level] for level in "abcd"] * 5
    )
    leaves = model.apply([[level] for level in "abcd"])
    together = (leaves[:, None] == leaves).mean(axis=2)[np.triu_indices(4, 1)]
    assert np.ptp(together) < 0.1
