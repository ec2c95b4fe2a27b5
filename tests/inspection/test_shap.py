from itertools import combinations
from math import comb

import numpy as np
import pytest
from samples import KINDS, answers_of, fit_any, make_columns, make_frame
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier as TheirForest
from sklearn.exceptions import NotFittedError

import quickwood
from quickwood import (
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    shap_values,
)

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 200)


def worth(tree, goes_left, known, node=0):
    """The tree's mean answer when only some features are known."""
    children = tree.children_left[node], tree.children_right[node]
    if children[0] < 0:
        return tree.value[node].ravel()
    weights = tree.weighted_n_node_samples[list(children)]
    shares = (
        (goes_left[node], 1 - goes_left[node])
        if tree.feature[node] in known
        else weights / weights.sum()
    )
    return sum(s * worth(tree, goes_left, known, c) for s, c in zip(shares, children, strict=True))


def turns(tree, row):
    x = row[tree.feature.clip(0)]
    goes_left = np.where(np.isnan(x), tree.missing_go_to_left, x <= tree.threshold)
    for node in np.flatnonzero(tree.is_on_levels & ~np.isnan(x)):
        goes_left[node] = tree.levels_going_left(tree.feature[node], [node])[0, int(x[node])]
    return goes_left.astype(int)


def brute_force(tree, row):
    count, goes_left = len(row), turns(tree, row)
    subsets = [frozenset(s) for size in range(count + 1) for s in combinations(range(count), size)]
    worths = {known: worth(tree, goes_left, known) for known in subsets}
    return [
        sum(
            (worths[s | {i}] - worths[s]) / comb(count - 1, len(s)) / count
            for s in subsets
            if i not in s
        )
        for i in range(count)
    ]


@pytest.mark.parametrize("n_rows", [1, 2, 3, 11])
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (RandomForestRegressor, SIGNAL),
        (RandomForestRegressor, np.c_[SIGNAL, SIGNAL > 3]),
        (RandomForestClassifier, SIGNAL > 3),
        (RandomForestClassifier, SIGNAL.round()),
    ],
)
def test_values_match_the_definition(kind, y, n_rows):
    model = kind(2, max_leaf_nodes=14, max_features=2, random_state=n_rows)
    rows = FRAME.sort_values("town", na_position="first")[15 : 15 + n_rows]
    found = shap_values(model.fit(FRAME, y, FRAME["count"] + 0.5), rows).values
    expected = np.mean(
        [[brute_force(t.tree_, row) for row in model.encode(rows)] for t in model], 0
    )
    np.testing.assert_allclose(found, expected.reshape(found.shape), atol=1e-13)


@pytest.mark.parametrize("kind", [TheirForest, RandomForestRegressor])
def test_values_and_shapes_match_the_shap_package(kind):
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    X = np.float32(make_columns(rng, 300, has_gaps=True)[:, :5])
    model = kind(5, random_state=0).fit(X, rng.integers(0, 3, 300))
    ours, theirs = (
        (quickwood.from_sklearn(model), model)
        if kind is TheirForest
        else (model, quickwood.to_sklearn(model))
    )
    found, expected = shap_values(ours, X[:140]).to_shap(), shap.TreeExplainer(theirs)(X[:140])
    np.testing.assert_allclose(found.values, expected.values, atol=1e-12, strict=True)
    np.testing.assert_allclose(found.base_values, expected.base_values, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "kind", [k for k in KINDS if k not in {"RandomTreesEmbedding", "IsolationForest"}]
)
def test_values_add_up_for_every_estimator(kind):
    model = fit_any(
        kind, FRAME, SIGNAL, **{"default_quantiles": "mean"} if "Quantile" in kind else {}
    )
    found = shap_values(model, FRAME[FRAME.columns[::-1]])
    np.testing.assert_allclose(
        found.base_values + found.values.sum(1), answers_of(model, FRAME), atol=1e-12
    )
    assert found.feature_names == list(FRAME)
    assert found.display_data[0, 2:].tolist() == FRAME.iloc[0, 2:].tolist()


@pytest.mark.parametrize("n_rows", [1, 40])
def test_values_add_up_on_trees_hundreds_deep(n_rows):
    X, y = csr_array(np.eye(400)), 1e9 + np.random.default_rng(0).normal(size=400)
    tree = DecisionTreeRegressor().fit(X, y)
    found = shap_values(tree, X[:: 400 // n_rows])
    assert tree.get_depth() == 399
    np.testing.assert_allclose(
        found.base_values + found.values.sum(1) - 1e9, y[:: 400 // n_rows] - 1e9, atol=1e-6
    )


@pytest.mark.parametrize("x", [[1, np.nan, 100], [-1, np.nan, -100]])
def test_missing_values_go_the_models_way(x):
    X = np.c_[x]
    found = shap_values(DecisionTreeRegressor().fit(X, [1, 0, 0]), X)
    np.testing.assert_allclose(found.values[:, 0], [2 / 3, -1 / 3, -1 / 3])


def test_threads_change_no_bit_and_a_lone_leaf_explains_nothing():
    model = RandomForestClassifier(30, random_state=0).fit(FRAME, SIGNAL.round())
    np.testing.assert_array_equal(
        *(shap_values(model.set_params(n_jobs=n), FRAME).values for n in (1, 3))
    )
    assert not shap_values(model.fit(FRAME, np.zeros(200)), FRAME).values.any()


@pytest.mark.parametrize(
    "ask",
    [
        shap_values,
        quickwood.proximities,
        lambda model, X: quickwood.partial_dependence(model, X, 0),
        lambda model, X: quickwood.importances(model, X, SIGNAL),
        lambda model, X: quickwood.outlier_scores(model, X, SIGNAL),
    ],
)
def test_wrong_models_and_tables_are_named(ask):
    with pytest.raises(NotFittedError):
        ask(RandomForestRegressor(), FRAME)
    with pytest.raises(TypeError, match="from_sklearn"):
        ask(TheirForest(), FRAME)
    with pytest.raises(ValueError, match=r"lacks the column.*'town'"):
        ask(RandomForestRegressor(3).fit(FRAME, SIGNAL), FRAME.drop(columns="town"))
