"""The search against a brute force."""

from functools import partial

import numpy as np
import oracle
import pytest
from samples import CLASS_CRITERIA, VALUE_CRITERIA, make_columns, make_target, make_weights
from scipy.sparse import csr_array

import quickwood
from quickwood import DecisionTreeClassifier, DecisionTreeRegressor
from quickwood.learn import source, workspace

CRITERIA = CLASS_CRITERIA + VALUE_CRITERIA


def tree_for(criterion, **parameters):
    kind = DecisionTreeClassifier if criterion in CLASS_CRITERIA else DecisionTreeRegressor
    return kind(criterion=criterion, **{"random_state": 0, **parameters})


def check(model, X, y, weights):
    Y = oracle.channels(model, y)
    model.fit(X, y, weights)
    oracle.check_statistics(model, X, Y, weights)
    oracle.check_splits(model, X, Y, weights)


def assert_same_tree(a, b):
    for name in "children_left", "feature", "threshold", "missing_go_to_left":
        np.testing.assert_array_equal(getattr(a.tree_, name), getattr(b.tree_, name), name)
    np.testing.assert_allclose(a.tree_.value, b.tree_.value, atol=1e-12)


def random_case(seed, criterion, *, has_gaps):
    rng = np.random.default_rng([seed, CRITERIA.index(criterion)])
    n_rows = rng.choice([9, 40, 90] if criterion == "absolute_error" else [9, 60, 300])
    X = make_columns(rng, n_rows, has_gaps=has_gaps)
    outputs = [
        make_target(rng, X, criterion, rng.choice([2, 3, 9])) for _ in range(rng.choice([1, 1, 2]))
    ]
    parameters = {
        "min_samples_leaf": int(rng.choice([1, 1, 4])),
        "min_weight_fraction_leaf": rng.choice([0, 0, 0.05]),
        "random_state": seed,
    }
    return X, np.column_stack(outputs).squeeze(), make_weights(rng, n_rows), parameters


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_split_is_the_best(criterion, seed):
    X, y, weights, parameters = random_case(seed, criterion, has_gaps=seed % 2)
    check(tree_for(criterion, **parameters), X, y, weights)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_large_nodes_are_exact_inside_their_bins(criterion, seed):
    rng = np.random.default_rng(seed)
    X = make_columns(rng, 1200, has_gaps=seed % 2)
    y = make_target(rng, X, criterion, n_classes=2 + seed)
    check(
        tree_for(criterion, max_depth=2, min_samples_leaf=[1, 150][seed // 2]),
        X,
        y,
        make_weights(rng, 1200),
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
def test_splits_among_many_classes_are_the_best(criterion, seed):
    rng = np.random.default_rng(seed)
    X = make_columns(rng, 300, has_gaps=seed % 2)
    y = make_target(rng, X, criterion, n_classes=40)
    check(
        tree_for(criterion, max_depth=4, min_samples_leaf=1 + 5 * (seed // 2)),
        X,
        y,
        make_weights(rng, 300),
    )


@pytest.mark.parametrize("seed", range(3))
def test_absolute_error_is_exact_in_large_nodes(seed):
    rng = np.random.default_rng(seed)
    X = make_columns(rng, 280, has_gaps=seed % 2)
    y = np.column_stack(
        [make_target(rng, X, "absolute_error") for _ in range(1 + seed // 2)]
    ).squeeze()
    check(tree_for("absolute_error", max_depth=2), X, y, make_weights(rng, 280))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_cramped_buffers_change_no_tree(criterion, container, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.hstack([make_columns(rng, 3000, has_gaps=container is np.asarray) for _ in range(3)])
    y = make_target(rng, X, criterion)
    roomy = tree_for(criterion, max_depth=7).fit(container(X), y)
    monkeypatch.setattr(workspace, "MAX_CELLS", workspace.MIN_CELLS)
    monkeypatch.setattr(workspace, "RANKS_AT_HAND", 0)
    monkeypatch.setattr(source, "DENSE_SHARE", 1)
    assert_same_tree(tree_for(criterion, max_depth=7).fit(container(X), y), roomy)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["RandomForestClassifier", "RandomForestRegressor"])
def test_searching_draws_abreast_changes_no_tree(kind, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X = np.hstack([make_columns(rng, 250, has_gaps=seed % 2) for _ in range(3)])
    forest = getattr(quickwood, kind)(
        3,
        max_features=int(rng.choice([1, 5, 9, 17])),
        min_samples_leaf=int(rng.choice([1, 1, 3])),
        max_samples=int(rng.choice([250, 1000, 2500])),  # up to rows too heavy for a tag
        random_state=seed,
    )
    y = make_target(rng, X, forest.criterion, n_classes=rng.choice([2, 3, 8, 9]))
    abreast = forest.fit(X, y).estimators_
    monkeypatch.setattr(workspace, "MOST_RANKS", 0)
    for a, b in zip(abreast, forest.fit(X, y).estimators_, strict=True):
        assert_same_tree(a, b)


@pytest.mark.parametrize("seed", range(20))
def test_two_classes_are_split_exactly_inside_their_bins(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 2))
    y = X[:, 0] * rng.choice([0, 1, 9]) + rng.normal(size=600) > rng.choice([0, 2])
    model = tree_for("gini", max_depth=2, min_samples_leaf=[1, 70][seed % 2])
    check(model, X, y.astype(int), make_weights(rng, 600))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_splits_are_the_best_that_keep_the_order(criterion, seed):
    rng = np.random.default_rng(seed)
    X = make_columns(rng, 400, has_gaps=seed % 2)
    model = tree_for(criterion, monotonic_cst=rng.integers(-1, 2, X.shape[1]), max_depth=6)
    check(model, X, make_target(rng, X, criterion, n_classes=2), make_weights(rng, 400))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_weight_is_a_repeated_row(criterion, seed):
    X, y, _, _ = random_case(seed, criterion, has_gaps=seed % 2)
    counts = np.random.default_rng(seed).integers(0, 4, len(X))
    counts[0] = 1
    parameters = {"max_features": 3, "splitter": "random" if seed % 4 == 3 else "best"}
    weighted = tree_for(criterion, **parameters).fit(X, y, counts)
    repeated = tree_for(criterion, **parameters).fit(X.repeat(counts, 0), y.repeat(counts, 0))
    for name in "feature", "threshold", "missing_go_to_left":
        np.testing.assert_array_equal(getattr(weighted.tree_, name), getattr(repeated.tree_, name))


def test_rounding_does_not_order_tied_leaves():
    for seed in range(1500, 1900):
        rng = np.random.default_rng(seed)
        n_rows = int(rng.integers(8, 120))
        X, y = rng.normal(size=(n_rows, 8)), rng.integers(0, rng.integers(2, 6), n_rows)
        model = partial(tree_for, "gini", max_leaf_nodes=int(rng.integers(3, 20)))
        counts = rng.integers(1, 3, n_rows)
        repeated = model().fit(X.repeat(counts, 0), y.repeat(counts))
        np.testing.assert_array_equal(model().fit(X, y, counts).apply(X), repeated.apply(X))


def test_a_light_row_ties_inside_a_bin_of_one_class():
    X, y, weights = np.arange(1000.0)[:, None], np.arange(1000) > 512, np.ones(1000)
    weights[508:513] = 1e-15
    assert tree_for("gini").fit(X, y, weights).tree_.threshold[0] == 507.5


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_sparse_and_dense_data_give_the_same_tree(criterion, seed):
    X, y, weights, parameters = random_case(seed, criterion, has_gaps=False)
    rng = np.random.default_rng(seed)
    extra = rng.normal(size=(len(X), 150)).round(1) * (rng.random((len(X), 150)) < 0.02)
    X = np.hstack([X, extra])
    parameters |= {
        "max_features": [None, 9][seed % 2],
        "splitter": "random" if seed % 3 == 2 else "best",
        "max_leaf_nodes": 12 if seed > 5 else None,
    }
    sparse = tree_for(criterion, **parameters).fit(csr_array(X), y, weights)
    assert_same_tree(sparse, tree_for(criterion, **parameters).fit(X, y, weights))
    np.testing.assert_array_equal(sparse.apply(csr_array(X)), sparse.apply(X))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_random_thresholds_leave_true_statistics(criterion):
    X, y, weights, parameters = random_case(3, criterion, has_gaps=True)
    model = tree_for(criterion, splitter="random", **parameters).fit(X, y, weights)
    oracle.check_statistics(model, X, oracle.channels(model, y), weights)


@pytest.mark.parametrize("kind", ["RandomForestClassifier", "RandomForestRegressor"])
def test_a_forest_splits_its_bags_exactly(kind):
    rng = np.random.default_rng(1)
    X = make_columns(rng, 200, has_gaps=True)
    forest = getattr(quickwood, kind)(3, max_features=None, random_state=0)
    y = make_target(rng, X, forest.criterion)
    forest.fit(X, y)
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        rows, counts = np.unique(drawn, return_counts=True)
        oracle.check_statistics(tree, X[rows], oracle.channels(forest, y)[rows], counts * 1.0)
        oracle.check_splits(tree, X[rows], oracle.channels(forest, y)[rows], counts * 1.0)


def test_a_gain_beyond_float32_is_seen():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1 + 1e-10, 2])
    roots = {tree_for("squared_error", random_state=s).fit(X, y).tree_.feature[0] for s in range(9)}
    assert roots == {0}


def test_ties_go_to_the_lowest_threshold():
    X, y = np.arange(200.0)[:, None], np.repeat([0, 1, 1, 0], 50)
    assert tree_for("gini").fit(X, y).tree_.threshold[0] == 49.5


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_shallow_tree_is_the_top_of_the_full_one(criterion):
    rng = np.random.default_rng(2)
    X = make_columns(rng, 500, has_gaps=True)
    y = make_target(rng, X, criterion)
    full, top = (tree_for(criterion, max_features=2, max_depth=d).fit(X, y) for d in (None, 4))
    is_top = full.tree_.compute_node_depths() <= 4
    top_splits = full.tree_.threshold[is_top & (full.tree_.feature >= 0)]
    np.testing.assert_array_equal(top.tree_.threshold[top.tree_.feature >= 0], top_splits)


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
@pytest.mark.parametrize("n_leaves", [2, 7, 30])
def test_best_first_growth_takes_the_best_splits_of_the_full_tree(criterion, n_leaves):
    rng = np.random.default_rng(3)
    X, weights = make_columns(rng, 300, has_gaps=True), rng.random(300) + 0.1
    y = make_target(rng, X, criterion)
    full = tree_for(criterion, max_features=3).fit(X, y, weights).tree_
    loss, left = full.impurity * full.weighted_n_node_samples, full.children_left
    ends, right = [0], full.children_right
    for _ in range(n_leaves - 1):
        best = max(
            (n for n in ends if left[n] > 0), key=lambda n: loss[n] - loss[left[n]] - loss[right[n]]
        )
        ends = [n for n in ends if n != best] + [left[best], right[best]]
    model = tree_for(criterion, max_features=3, max_leaf_nodes=n_leaves).fit(X, y, weights)
    oracle.check_statistics(model, X, oracle.channels(model, y), weights)
    reached = (model.tree_.impurity * model.tree_.weighted_n_node_samples)[model.tree_.feature < 0]
    np.testing.assert_allclose(np.sort(reached), np.sort(loss[ends]), atol=1e-9)
