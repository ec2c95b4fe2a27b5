"""Calibration, thresholds and sets of classes."""

from copy import copy

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import (
    accuracy_score,
    balanced_accuracy_score,
    f1_score,
    log_loss,
    matthews_corrcoef,
)

import quickwood
from quickwood import RandomForestClassifier


def make_rows(shares):
    X, y = make_classification(
        24_000, 8, n_informative=5, n_classes=len(shares), weights=shares, random_state=0
    )
    return X[:4000], y[:4000], X[4000:], y[4000:]


X, Y, NEW_X, NEW_Y = make_rows([0.96, 0.04])


@pytest.fixture
def model():
    return RandomForestClassifier(oob_score=True, random_state=0).fit(X, Y)


@pytest.mark.parametrize("shares", [[0.96, 0.04], [0.85, 0.12, 0.03]])
def test_calibration_undoes_balanced_bags(shares):
    X, y, new_X, new_y = make_rows(shares)
    model = RandomForestClassifier(balanced_bags=True, random_state=0).fit(X, y)
    before, after = model.predict_proba(new_X), model.calibrate(X, y).predict_proba(new_X)
    assert log_loss(new_y, after) < 0.6 * log_loss(new_y, before)
    np.testing.assert_allclose(after.mean(axis=0), np.bincount(new_y) / len(new_y), atol=0.01)
    np.testing.assert_array_equal(model.predict(new_X), after.argmax(axis=1))
    assert model.predict(new_X[:1]) == after[0].argmax()


@pytest.mark.parametrize(
    ("aim", "merit"),
    [
        ({"metric": "f1"}, f1_score),
        ({"metric": "accuracy"}, accuracy_score),
        ({"metric": "matthews_corrcoef"}, matthews_corrcoef),
        ({"metric": f1_score}, f1_score),
        ({}, balanced_accuracy_score),
        ({"costs": (1, 20)}, lambda y, called: -np.sum(called > y) - 20 * np.sum(called < y)),
        ({"metric": "f1", "positive": 0}, lambda y, called: f1_score(y, called, pos_label=0)),
    ],
)
def test_no_threshold_does_better_out_of_bag(model, aim, merit):
    positive = model.choose_threshold(X, Y, **aim).positive_class_
    chances = model.oob_decision_function_[:, positive]

    def merit_at(threshold):
        return merit(Y, np.where(chances >= threshold, positive, 1 - positive))

    assert merit_at(model.threshold_) >= max(map(merit_at, np.linspace(0, 1, 60))) - 1e-12
    is_called = model.predict_proba(NEW_X)[:, positive] >= model.threshold_
    np.testing.assert_array_equal(model.predict(NEW_X) == positive, is_called)


def test_of_two_texts_the_rarer_is_the_positive_one():
    y = np.array(["ok", "fraud"])[Y]
    model = RandomForestClassifier(random_state=0).fit(X, y).choose_threshold(X, y, "f1")
    assert model.positive_class_ == quickwood.evaluate(model, X, y).positive == "fraud"


def test_lessons_are_saved_and_a_new_fit_forgets_them(model):
    plain, called = model.predict_proba(NEW_X), model.choose_threshold(X, Y).predict(NEW_X)
    np.testing.assert_array_equal(model.calibrate(X, Y).predict(NEW_X), called)
    model.save("a.qwf")
    for method in "predict", "predict_proba", "predict_set":
        np.testing.assert_array_equal(
            *(getattr(each, method)(NEW_X) for each in (quickwood.load("a.qwf"), model))
        )
    for convert in quickwood.to_onnx, quickwood.to_sklearn, quickwood.to_treelite:
        with pytest.raises(ValueError, match="neither a calibration nor a threshold"):
            convert(model)
    assert model.fit(X, Y).threshold_ is None
    np.testing.assert_array_equal(model.predict_proba(NEW_X), plain)


@pytest.mark.filterwarnings("ignore:Every set holds")
@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("shares", [[0.96, 0.04], [0.85, 0.12, 0.03]])
def test_sets_cover_every_class(shares, held_out):
    X, y, new_X, new_y = make_rows(shares)
    model = RandomForestClassifier(oob_score=not held_out, random_state=0).fit(X, y)
    if held_out:
        model.calibrate_sets(new_X[:4000], new_y[:4000], held_out=True)
    sets, wider = model.predict_set(new_X, 0.8), model.predict_set(new_X, 0.95)
    covered = np.bincount(new_y, sets[np.arange(len(sets)), new_y]) / np.bincount(new_y)
    assert (covered > 0.8 - 2 * np.sqrt(0.16 / np.bincount(y))).all()
    assert sets.sum(axis=1).min() == 1 < sets.sum(axis=1).mean() < 1.4
    assert (wider >= sets).all()


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda m: m.calibrate(NEW_X, NEW_Y), "pass held_out=True"),
        (lambda m: m.calibrate(X, Y, held_out=True), "are the training rows"),
        (lambda m: m.calibrate(NEW_X, NEW_Y * 2, held_out=True), "class 2, which training lacked"),
        (lambda m: m.calibrate(NEW_X, NEW_Y * 0, held_out=True), "two classes or more"),
        (lambda m: m.choose_threshold(X, Y, "auc"), "metric must be one of"),
        (lambda m: m.choose_threshold(X, Y, "f1", costs=(1, 2)), "not both"),
        (lambda m: m.choose_threshold(X, Y, costs=(1, -2)), "two numbers above 0"),
        (lambda m: m.choose_threshold(X, Y, positive="yes"), "not one of the classes"),
        (lambda m: m.set_threshold(30), "from 0 to 1"),
        (lambda m: m.predict_set(X, 90), "such as 0.9"),
        (lambda m: clone(m).predict_set(X), "not fitted"),
        (lambda m: m.set_params(oob_score=False).fit(X, Y).predict_set(X), "oob_score=True"),
        (lambda m: m.fit(X, np.arange(4000) % 3).set_threshold(0.5), "needs two classes"),
    ],
)
def test_what_cannot_be_done(model, use, cause):
    with pytest.raises(ValueError, match=cause):
        use(model)


def test_a_class_that_must_be_in_every_set_is_pointed_out():
    model = RandomForestClassifier(oob_score=True, random_state=0).fit(
        X, np.arange(4000) % 200 == 0
    )
    with pytest.warns(UserWarning, match=r"Every set holds \[True\]"):
        assert model.predict_set(NEW_X[:99]).all()


def test_calibration_needs_rows_of_every_class():
    X, y, new_X, new_y = make_rows([0.85, 0.12, 0.03])
    with pytest.raises(ValueError, match="has the class 2"):
        RandomForestClassifier(5).fit(X, y).calibrate(
            new_X[new_y < 2], new_y[new_y < 2], held_out=True
        )


def test_every_tool_looks_for_the_text_that_was_rare_in_training():
    labels, new_labels = (np.array(["ok", "fraud"])[each] for each in (Y, NEW_Y))
    RandomForestClassifier(30).fit(X, labels).save("model.qwf")
    model = quickwood.load("model.qwf")
    mostly_fraud = np.argsort(-NEW_Y)[:1000]
    assert (
        quickwood.evaluate(model, NEW_X[mostly_fraud], new_labels[mostly_fraud]).positive == "fraud"
    )
    chosen = model.choose_threshold(X, labels).predict(NEW_X)
    np.testing.assert_array_equal(model.set_threshold(model.threshold_).predict(NEW_X), chosen)
    assert model.set_threshold(None, "ok").set_threshold(0.9).positive_class_ == "ok"
    assert (
        copy(model).set_params(warm_start=True, n_estimators=31).fit(X, labels).positive_class_
        == "ok"
    )
    assert model.fit(X, labels).set_threshold(0.2).positive_class_ == "fraud"
    assert model.fit(X, np.arange(4000) % 3).positive_class_ is None


def test_a_callable_metric_gets_the_weights():
    rows = {"X": NEW_X[:300], "y": NEW_Y[:300], "held_out": True}
    model, weights = RandomForestClassifier(10).fit(X, Y), 1 + 50.0 * NEW_Y[:300]
    plain = model.choose_threshold(**rows, metric="f1").threshold_
    named, called = (
        model.choose_threshold(**rows, metric=metric, sample_weight=weights).threshold_
        for metric in ("f1", f1_score)
    )
    assert called == named != plain
