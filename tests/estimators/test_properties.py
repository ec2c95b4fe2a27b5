"""Random tables and parameters, down to one row, with one battery of checks on every model.

QUICKWOOD_SEEDS sets how many cases each estimator gets.
"""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
import treelite
from samples import (
    CLASS_CRITERIA,
    KINDS,
    PREDICTORS,
    VALUE_CRITERIA,
    answers_of,
    make_columns,
    make_weights,
)
from scipy.sparse import csr_array, issparse
from sklearn.base import clone, is_classifier

import quickwood
from quickwood.interchange import COUNTERPARTS
from quickwood.learn import growth
from quickwood.table import ranking

CHOICES = {
    "n_estimators": [1, 7, 7],
    "max_depth": [None, None, 3],
    "min_samples_split": [2, 2, 9],
    "min_samples_leaf": [1, 1, 3],
    "min_weight_fraction_leaf": [0, 0, 0.1],
    "min_impurity_decrease": [0, 0, 0.01],
    "max_leaf_nodes": [None, None, 6],
    "ccp_alpha": [0, 0, 0.01],
    "max_features": [1, 0.5, 1.0],
    "max_features_per_tree": [None, 2],
    "class_weight": [None, "balanced"],
    "splitter": ["best", "random"],
    "voting": ["soft", "hard"],
    "max_samples_leaf": [1, 3, None],
    "bootstrap": [True, True, False],
}


def draw_case(kind, rng):
    def pick(options):
        return options[rng.integers(len(options))]

    model = getattr(quickwood, kind)(random_state=0)
    n_rows, form = pick([1, 2, 3, 9, 64, 70, 400, 1300]), pick(["sparse", "levels", "gaps"])
    accepted = model.get_params()
    model.set_params(**{name: pick(CHOICES[name]) for name in CHOICES if name in accepted})
    X = make_columns(rng, n_rows, has_gaps=form != "sparse")
    X[:, 5] -= 1.7e9  # so that float32, which the exports take, holds every value
    X = X.astype(np.float32).astype(pick([np.float32, np.float64]), order=pick("CF"))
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
    if "balanced_bags" in accepted and rng.random() < 0.2:
        model.class_weight = "balanced_subsample"
    model.categorical_features = [1, 2, 5] if form == "levels" else None
    weights = make_weights(rng, n_rows) * np.where(np.arange(n_rows) == 0, pick([1, 1e4]), 1)
    return model, csr_array(X) if form == "sparse" else X, y, pick([None, weights])


def check_structure(model, X):
    """Each leaf is reached by as many rows of the bag as it says, and each split is their sum."""
    bags = getattr(model, "estimators_samples_", [np.arange(X.shape[0])])
    for tree, bag in zip(getattr(model, "estimators_", [model]), bags, strict=True):
        passing = tree.decision_path(X[np.unique(bag)]).sum(axis=0)
        np.testing.assert_array_equal(np.ravel(passing), tree.tree_.n_node_samples)
        assert tree.tree_.n_node_samples.min() > 0
        assert tree.tree_.impurity.min() >= 0


def check_containers(model, X, y, weights, answers):
    dense = X.toarray() if issparse(X) else X
    names = list("abcdefg")
    for table in pd.DataFrame(dense, columns=names), pl.from_numpy(dense, names, orient="row"):
        np.testing.assert_array_equal(answers_of(model, table), answers)
        if not issparse(X):
            np.testing.assert_array_equal(
                answers_of(clone(model).fit(table, y, weights), X), answers
            )
    np.testing.assert_array_equal(answers_of(model, dense[-1:]), answers[-1:])


def check_exports(model, X, answers):
    kind, encoded = type(model).__name__, model.encode(X)
    rows = (encoded.toarray() if issparse(X) else encoded).astype(np.float32)
    refuses_gaps = kind.startswith("ExtraTree") and model.splitter == "best"  # scikit-learn 1.9
    if kind in COUNTERPARTS and model.categorical_features is None and not refuses_gaps:
        np.testing.assert_allclose(
            answers_of(quickwood.to_sklearn(model), rows), answers, atol=1e-9
        )
    if kind not in PREDICTORS or model.n_outputs_ > 1 or kind == "IsolationForest":
        return
    if is_classifier(model) and len(model.classes_) == 1:  # which Treelite cannot hold
        return
    found = treelite.gtil.predict(quickwood.to_treelite(model), rows, nthread=1)
    np.testing.assert_allclose(found.reshape(answers.shape), answers, atol=1e-9)
    if model.categorical_features is None:
        session = onnxruntime.InferenceSession(quickwood.to_onnx(model).SerializeToString())
        found = session.run(None, {"X": rows})[-1]
        np.testing.assert_allclose(found.reshape(answers.shape), answers, 1e-5, 1e-6)


def check_shap(model, X):
    if type(model).__name__.endswith(("Classifier", "Regressor")):
        found, rows = quickwood.shap_values(model, X[:20]), min(X.shape[0], 20)
        total = (found.base_values + found.values.sum(axis=1)).reshape(rows, -1)
        np.testing.assert_allclose(total, model._answers(X[:20]), atol=1e-9)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("seed", range(int(os.environ.get("QUICKWOOD_SEEDS", 30))))
@pytest.mark.parametrize("kind", KINDS)
def test_any_model_passes_the_battery(kind, seed, monkeypatch):
    model, X, y, weights = draw_case(kind, np.random.default_rng([seed, KINDS.index(kind)]))
    answers = answers_of(model.fit(X, y, weights), X)
    assert np.isfinite(answers).all()
    check_structure(model, X)
    check_containers(model, X, y, weights, answers)
    check_exports(model, X, answers)
    check_shap(model, X)

    model.save("a.qwf")
    np.testing.assert_array_equal(answers_of(quickwood.load("a.qwf"), X), answers)
    monkeypatch.setattr(growth, "MIN_WORK", 1)  # other threads and batches, so other leftovers
    monkeypatch.setattr(ranking, "CACHED_BYTES", 0)
    clone(model).fit(X, y, weights).save("b.qwf")
    assert Path("a.qwf").read_bytes() == Path("b.qwf").read_bytes()
