"""Forests whose trees are dropped, merged or added to."""

import numpy as np
import pandas as pd
import pytest

from quickwood import IsolationForest, RandomForestClassifier, RandomForestRegressor, to_onnx

X, OTHERS = np.random.default_rng(0).normal(size=(2, 1000, 3))
Y = X[:, 0] > 0


def test_what_other_trees_scored_is_forgotten():
    model = RandomForestClassifier(40, oob_score=True).fit(X, Y)
    model.estimators_ = model.estimators_[:1]
    assert not hasattr(model, "oob_score_")
    assert not hasattr(model, "oob_decision_function_")


def test_a_warm_start_does_not_grow_the_kept_trees_again():
    model = RandomForestClassifier(10, warm_start=True, random_state=0).fit(X, Y)
    model.estimators_ = model.estimators_[5:]
    assert len({tree.random_state for tree in model.fit(X, Y)}) == 10


def test_rows_that_earlier_trees_saw_are_not_held_out():
    model = RandomForestClassifier(5, warm_start=True).fit(X, Y)
    model.set_params(n_estimators=9).fit(OTHERS, Y)
    model.estimators_ = model.estimators_[:8]
    with pytest.raises(ValueError, match="were in training"):
        model.calibrate(X[:900], Y[:900], held_out=True)


def test_trees_that_mean_something_else_are_refused():
    text = pd.DataFrame({"grade": np.resize(list("abc"), 1000)})
    ordered = text.astype(pd.CategoricalDtype(list("abc"), ordered=True))
    pairs = [
        [RandomForestRegressor(2).fit(each, X[:, 0]) for each in (ordered, text)],
        [IsolationForest(2).fit(X), RandomForestRegressor(2).fit(X, Y)],
    ]
    for ours, theirs in *pairs, *map(reversed, pairs):
        with pytest.raises(ValueError, match="same kind, columns"):
            ours.estimators_ += theirs.estimators_


def test_merged_trees_bring_their_need_for_float64():
    coarse, fine = (RandomForestRegressor(2).fit(X.round(1) + shift, Y) for shift in (0, 1e9))
    to_onnx(coarse)
    coarse.estimators_ += fine.estimators_
    with pytest.raises(ValueError, match="float64"):
        to_onnx(coarse)
