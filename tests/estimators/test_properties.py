"""Random tables and parameters, down to one row, with one battery of checks on every model."""

from pathlib import Path

import numpy as np
import pytest
from samples import CLASS_CRITERIA, KINDS, VALUE_CRITERIA, answers_of, make_columns, make_weights
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier

import quickwood
from quickwood.learn import growth

CHOICES = {
    "n_estimators": [7],
    "max_depth": [None, None, 3],
    "min_samples_leaf": [1, 1, 3],
    "min_weight_fraction_leaf": [0, 0, 0.1],
    "min_impurity_decrease": [0, 0, 0.01],
    "max_leaf_nodes": [None, None, 6],
    "ccp_alpha": [0, 0, 0.01],
    "max_features": [1, 0.5, 1.0],
    "max_features_per_tree": [None, 2],
    "class_weight": [None, "balanced"],
    "voting": ["soft", "hard"],
    "max_samples_leaf": [1, 3, None],
    "bootstrap": [True, True, False],
}


def draw_case(kind, rng):
    def pick(options):
        return options[rng.integers(len(options))]

    model, n_rows, form = (
        getattr(quickwood, kind)(random_state=0),
        pick([1, 2, 3, 9, 70, 400]),
        pick(["sparse", "levels", "gaps"]),
    )
    accepted = model.get_params()
    model.set_params(
        **{name: pick(options) for name, options in CHOICES.items() if name in accepted}
    )
    X = make_columns(rng, n_rows, has_gaps=form != "sparse")
    y = rng.integers(0, pick([2, 2, 30]), (n_rows, pick([1, 1, 2]))) + 1
    y = y[:, 0] if y.shape[1] == 1 else y
    if "criterion" in accepted:
        model.criterion = pick(CLASS_CRITERIA if is_classifier(model) else VALUE_CRITERIA)
        if y.ndim == 1 and y.max() < 3 and rng.random() < 0.4:
            model.monotonic_cst = [1, 0, 0, -1, 1, 0, 0]
    if "replace" in accepted and model.bootstrap:
        model.set_params(replace=pick([True, False]), max_samples=pick([None, 1, 0.5]))
    if "balanced_bags" in accepted and model.bootstrap and y.ndim == 1:
        model.balanced_bags = pick([False, True])
    model.categorical_features = [1, 2, 5] if form == "levels" else None
    weights = make_weights(rng, n_rows) * np.where(np.arange(n_rows) == 0, pick([1, 1e4]), 1)
    return model, csr_array(X) if form == "sparse" else X, y, pick([None, weights])


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", KINDS)
def test_any_model_is_whole_repeatable_and_survives_a_file(kind, seed, monkeypatch):
    model, X, y, weights = draw_case(kind, np.random.default_rng([seed, KINDS.index(kind)]))
    answers = answers_of(model.fit(X, y, weights), X)
    assert np.isfinite(answers).all()

    bags = getattr(model, "estimators_samples_", [np.arange(len(y))])
    for tree, bag in zip(getattr(model, "estimators_", [model]), bags, strict=True):
        is_leaf = tree.tree_.children_left < 0
        arrivals = np.bincount(tree.apply(X[np.unique(bag)]), minlength=len(is_leaf))
        np.testing.assert_array_equal(arrivals[is_leaf], tree.tree_.n_node_samples[is_leaf])

    model.save("a.qwf")
    np.testing.assert_array_equal(answers_of(quickwood.load("a.qwf"), X), answers)
    monkeypatch.setattr(growth, "MIN_WORK", 1)  # other threads and batches, so other leftovers
    clone(model).fit(X, y, weights).save("b.qwf")
    assert Path("a.qwf").read_bytes() == Path("b.qwf").read_bytes()
