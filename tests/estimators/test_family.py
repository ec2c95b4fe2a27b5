"""What the estimators offer beyond fitting and predicting."""

import numpy as np
import oracle
import pandas as pd
import pytest
from samples import fit_any, make_columns, make_frame, make_target
from sklearn import ensemble
from sklearn import tree as sklearn_tree
from sklearn.datasets import make_friedman1
from sklearn.metrics import roc_auc_score

from quickwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
    RandomTreesEmbedding,
    export_text,
)

X, Y = make_friedman1(400, n_features=12, noise=1, random_state=0)
LABELS = np.array(["c", "a", "b"])[np.digitize(Y, [12, 17])]


@pytest.mark.parametrize("n_rows", [1, 5, 400])
def test_apply_and_paths_match_a_plain_walk(n_rows):
    rng = np.random.default_rng(0)
    table = make_columns(rng, 800, has_gaps=True)
    model = RandomForestClassifier(9, random_state=0).fit(
        table[:400], make_target(rng, table, "gini")[:400]
    )
    new = table[-n_rows:]
    paths, starts = model.decision_path(new)
    for index, tree in enumerate(model):
        np.testing.assert_array_equal(model.apply(new)[:, index], oracle.leaves(tree.tree_, new))
        for node, rows in oracle.walk(tree.tree_, new).items():
            np.testing.assert_array_equal(paths[:, [starts[index] + node]].nonzero()[0], rows)


@pytest.mark.parametrize("y", [LABELS, np.c_[LABELS, Y > 15]])
def test_soft_and_hard_votes_add_up_the_trees(y):
    model = RandomForestClassifier(10, max_depth=3, random_state=0).fit(X, y)
    classes = model.classes_ if y.ndim == 2 else [model.classes_]
    soft = np.hstack(model.predict_proba(X)) if y.ndim == 2 else model.predict_proba(X)
    each = [t.predict_proba(X) for t in model]
    np.testing.assert_allclose(
        soft, np.mean([np.hstack(p) if y.ndim == 2 else p for p in each], axis=0)
    )
    votes = model.predict_trees(X).reshape(400, 10, -1)
    hard = model.set_params(voting="hard").predict_proba(X)
    for output, labels in enumerate(classes):
        own = np.stack([t.predict(X).reshape(400, -1)[:, output] for t in model], axis=1)
        np.testing.assert_array_equal(votes[..., output], labels[own.astype(int)])
        np.testing.assert_allclose(
            hard[output] if y.ndim == 2 else hard, (votes[..., [output]] == labels).mean(axis=1)
        )


def test_each_trees_values_average_to_the_prediction():
    model = RandomForestRegressor(7, min_samples_leaf=3).fit(X, np.c_[Y, X[:, 0] > 0.5])
    np.testing.assert_allclose(model.predict_trees(X).mean(axis=1), model.predict(X))


def test_columns_follow_the_sorted_classes():
    y = pd.Series(pd.Categorical(LABELS, ["z", "c", "b", "a"]))
    model = RandomForestClassifier(5, bootstrap=False).fit(X, y)
    assert model.classes_.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(model.predict_proba(X), LABELS[:, None] == model.classes_)


def test_auto_is_the_textbook_count():
    assert RandomForestClassifier(1, max_features="auto").fit(X, LABELS)[0].max_features_ == 3
    assert RandomForestRegressor(1, max_features="auto").fit(X, Y)[0].max_features_ == 4


def test_constant_features_do_not_count():
    table = np.c_[np.ones((400, 50)), X[:, :2]]
    roots = {
        t.tree_.feature[0]
        for t in RandomForestRegressor(20, max_features=2, bootstrap=False).fit(table, X[:, 0])
    }
    assert roots == {50}


@pytest.mark.parametrize("n_features", [3, 7, 20])
def test_every_pair_of_features_is_drawn_equally_often(n_features):
    # Each column is a worse copy of the one before, so a root takes the first of those it drew.
    y = np.arange(64) >= 32
    table = np.column_stack([y ^ (np.arange(64) < i) for i in range(n_features)])
    model = RandomForestClassifier(
        6000, max_features=2, max_depth=1, bootstrap=False, random_state=0
    ).fit(table, y)
    expected = np.arange(n_features)[::-1] / (n_features * (n_features - 1) / 2)
    np.testing.assert_allclose(model.feature_importances_, expected, atol=0.015)


def test_each_tree_keeps_to_its_own_columns():
    model = RandomForestRegressor(30, max_features_per_tree=3, random_state=0).fit(X, Y)
    for tree, allowed in zip(model, model.estimators_features_, strict=True):
        assert set(tree.tree_.feature) - {-2} == set(allowed)
        assert len(allowed) == 3
    assert set(np.concatenate(model.estimators_features_)) == set(range(12))


def test_random_thresholds_are_uniform():
    cuts = [
        ExtraTreeRegressor(max_depth=1, random_state=s)
        .fit([[2], [3], [12]], [0, 1, 2])
        .tree_.threshold[0]
        for s in range(300)
    ]
    np.testing.assert_allclose(
        np.quantile(cuts, [0, 0.25, 0.5, 0.75, 1]), [2, 4.5, 7, 9.5, 12], atol=0.8
    )


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_importances_and_pruning_agree_with_scikit_learn(criterion):
    weights = 1 + X[:, 11]
    parameters = {"criterion": criterion, "min_samples_leaf": 12, "max_depth": 3, "random_state": 0}
    ours = DecisionTreeRegressor(**parameters)
    theirs = sklearn_tree.DecisionTreeRegressor(**parameters)
    path, expected = (m.cost_complexity_pruning_path(X, Y + 3, weights) for m in (ours, theirs))
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    np.testing.assert_allclose(path.impurities, expected.impurities)
    for alpha in path.ccp_alphas:
        ours.set_params(ccp_alpha=alpha).fit(X, Y + 3, weights)
        theirs.set_params(ccp_alpha=alpha * (1 + 1e-9)).fit(X, Y + 3, weights)
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
        np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
        oracle.check_statistics(ours, X, Y[:, None] + 3, weights)


def test_a_pruned_classifier_has_true_statistics():
    tree = DecisionTreeClassifier(criterion="entropy", ccp_alpha=0.02).fit(X, LABELS)
    assert 3 < tree.get_n_leaves() < 30
    oracle.check_statistics(tree, X, oracle.channels(tree, LABELS), np.ones(400))


def test_forests_are_merged_by_assigning_their_trees():
    a, b = (RandomForestClassifier(5, random_state=seed).fit(X, LABELS) for seed in (0, 1))
    expected = (a.predict_proba(X) + b.predict_proba(X)) / 2
    a.estimators_ += b.estimators_
    np.testing.assert_allclose(a.predict_proba(X), expected)
    with pytest.raises(TypeError, match="assign a new list"):
        a.estimators_.pop()
    with pytest.raises(ValueError, match="same kind, columns and classes"):
        a.estimators_ = RandomForestClassifier(1).fit(X, Y > 15).estimators_


def test_isolation_finds_outliers_as_well_as_scikit_learn():
    rng = np.random.default_rng(0)
    table = np.r_[rng.normal(size=(2000, 5)), rng.uniform(-4, 4, (60, 5))]
    is_odd = np.arange(2060) >= 2000
    ours, theirs = (
        k(300, random_state=0) if k is IsolationForest else k(n_estimators=300, random_state=0)
        for k in (IsolationForest, ensemble.IsolationForest)
    )
    scores = [model.fit(table).score_samples(table) for model in (ours, theirs)]
    assert np.abs(scores[0] - scores[1]).mean() < 0.01
    assert roc_auc_score(is_odd, -scores[0]) == pytest.approx(
        roc_auc_score(is_odd, -scores[1]), abs=0.01
    )


def test_an_embedding_marks_one_leaf_a_tree():
    model = RandomTreesEmbedding(4, max_depth=3, random_state=0).fit(X)
    names = model.get_feature_names_out()[model.transform(X[:1]).indices]
    assert names.tolist() == [
        f"randomtreesembedding_{t}_{leaf}" for t, leaf in enumerate(model.apply(X)[0])
    ]


def test_rules_use_the_users_words():
    table = pd.DataFrame(
        {
            "town": ["Ely", "Ayr", "Rye", "Ayr", None],
            "day": pd.to_datetime(["2024-01-01"] * 3 + ["2024-01-03", "2024-01-01"]),
        }
    )
    tree = DecisionTreeClassifier(random_state=0).fit(
        table, ["no", "yes", "no", "no", "yes"], [3, 3, 3, 1, 1]
    )
    assert export_text(tree, show_weights=True).splitlines() == [
        "|--- town in {'Ely', 'Rye'}",
        "|   |--- weights: [6, 0] class: no",
        "|--- town in {'Ayr'} or missing",
        "|   |--- day <= 2024-01-02 00:00:00",
        "|   |   |--- weights: [0, 4] class: yes",
        "|   |--- day >  2024-01-02 00:00:00",
        "|   |   |--- weights: [1, 0] class: no",
    ]
    member = fit_any("RandomForestClassifier", *make_frame(np.random.default_rng(0), 99))[0]
    assert all(word in export_text(member) for word in ("size <= ", "class: a"))


def test_verbose_shows_a_bar(capsys):
    RandomForestRegressor(7).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    RandomForestRegressor(7, verbose=1).fit(X, Y)
    assert "7/7" in capsys.readouterr().err
