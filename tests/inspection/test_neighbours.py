import numpy as np
import pytest
from samples import fit_any, make_frame
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

from quickwood import (
    RandomForestClassifier,
    RandomForestRegressor,
    outlier_scores,
    proximities,
    similar_rows,
)

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 340)
X, Y, NEW = FRAME[:300], SIGNAL[:300], FRAME[300:]


def by_definition(model, kind, rows):
    counts = np.array([np.bincount(bag, minlength=300) for bag in model.estimators_samples_]).T
    meets = model.apply(X if rows is None else rows)[:, None] == model.apply(X)
    asks = counts[:, None] == 0 if rows is None else np.ones_like(meets[:, :1])
    if kind == "classic":
        return meets.mean(axis=2)
    if kind == "oob":
        both = asks & (counts == 0)
        return (meets & both).sum(axis=2) / np.maximum(both.sum(axis=2), 1)
    votes = meets * counts / (meets * counts).sum(axis=1, keepdims=True)
    return (votes * asks).sum(axis=2) / asks.sum(axis=2)


@pytest.mark.parametrize("rows", [None, NEW])
@pytest.mark.parametrize("kind", ["classic", "oob", "gap"])
@pytest.mark.parametrize("leaf", [1, 8])
def test_proximities_match_their_definitions(leaf, kind, rows):
    model = RandomForestRegressor(70, min_samples_leaf=leaf, random_state=0).fit(X, Y)
    found = proximities(model, X, Y, kind=kind, rows=rows)
    expected = by_definition(model, kind, rows)
    np.testing.assert_allclose(found.toarray(), expected)
    np.testing.assert_allclose(found[[7, 3]].toarray(), expected[[7, 3]])
    assert found[3, 9] == pytest.approx(expected[3, 9])
    np.testing.assert_allclose(found @ Y, expected @ Y)
    np.testing.assert_allclose(found.T @ Y[: len(expected)], expected.T @ Y[: len(expected)])
    indices, values = found.nearest(4)
    expected -= np.diag(expected.diagonal()) if rows is None else 0
    np.testing.assert_allclose(values, -np.sort(-expected)[:, :4])
    np.testing.assert_allclose(
        np.take_along_axis(expected, indices, 1)[indices >= 0], values[indices >= 0]
    )


@pytest.mark.parametrize(
    ("parameters", "extras"),
    [
        ({"class_weight": "balanced_subsample"}, {}),
        ({"class_weight": "balanced", "replace": False}, {}),
        ({"balanced_bags": True}, {"sample_weight": X["count"]}),
        ({}, {"groups": X["count"]}),
    ],
)
def test_gap_weights_reproduce_the_out_of_bag_prediction(parameters, extras):
    y = np.digitize(Y, [2, 4])
    model = RandomForestClassifier(
        60, min_samples_leaf=4, oob_score=True, random_state=0, **parameters
    )
    found = proximities(model.fit(X, y, **extras), X, y, kind="gap", **extras)
    np.testing.assert_allclose(found @ np.eye(3)[y], model.oob_decision_function_, atol=1e-12)


def test_gap_needs_the_weights_that_shaped_the_leaves():
    model = RandomForestRegressor(5, replace=False).fit(X, Y, X["count"] + 1)
    with pytest.raises(ValueError, match="same sample_weight"):
        proximities(model, X, Y, kind="gap")


@pytest.mark.parametrize("kind", ["ExtraTreesRegressor", "RandomTreesEmbedding"])
def test_a_row_is_most_like_itself(kind):
    _, values = similar_rows(fit_any(kind, X, Y), X, X.iloc[7].to_dict(), n=2)
    assert values[0, 0] == 1 >= values[0, 1]


def test_wrong_labels_come_to_the_top():
    X, y = make_classification(
        1500,
        n_informative=6,
        n_classes=3,
        weights=[0.7, 0.2],
        class_sep=2,
        flip_y=0,
        random_state=0,
    )
    y[:20] = (y[:20] + 1) % 3
    scores = outlier_scores(RandomForestClassifier(random_state=0).fit(X, y), X, y)
    assert roc_auc_score(np.arange(1500) < 20, scores) > 0.99
    assert [np.median(scores[y == label]) for label in range(3)] == pytest.approx([0] * 3, abs=1e-3)
    values = X[:, 0] + 9 * (np.arange(1500) == 4)
    assert outlier_scores(RandomForestRegressor(30).fit(X, values), X, values).argmax() == 4


def test_a_row_without_weight_does_not_shape_others_scores():
    def scores(first):
        y, weights = np.r_[first, Y[1:]], np.arange(300) > 0
        model = RandomForestRegressor(30, random_state=0).fit(X, y, weights)
        return outlier_scores(model, X, y, sample_weight=weights)[1:]

    np.testing.assert_allclose(scores(1e6), scores(0))
