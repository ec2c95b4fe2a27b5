import pickle

import numpy as np
import pytest
from samples import make_frame
from scipy.sparse import coo_array
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import brier_score_loss, make_scorer, mean_pinball_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_val_score

from quickwood import (
    ExtraTreesClassifier,
    OOBSearch,
    RandomForestClassifier,
    RandomForestQuantileRegressor,
    RandomForestRegressor,
    evaluate,
    validation_curve,
)
from quickwood.analysis import cuts
from quickwood.learn.growth import Growth

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 300)
TWO, MANY = SIGNAL > 3, (SIGNAL * 1.5).round()
CUTS = {
    "max_depth": [2, 5, None],
    "min_samples_split": [2, 9, 0.2],
    "min_impurity_decrease": [0, 0.004],
    "n_estimators": [25, 32],
}


@pytest.fixture
def forests_grown(monkeypatch):
    counts, grow = [], Growth.grow
    monkeypatch.setattr(Growth, "grow", lambda *a, **k: counts.append(1) or grow(*a, **k))
    return counts


def out_of_bag_loss(model, y, weights):
    model.set_params(oob_score=True).fit(FRAME, y, weights)
    if hasattr(model, "classes_"):
        return brier_score_loss(y, model.oob_decision_function_, sample_weight=weights)
    return np.average(((model.oob_prediction_ - y) ** 2).reshape(len(y), -1).mean(1), None, weights)


@pytest.mark.parametrize(
    ("model", "y", "weights"),
    [
        (RandomForestClassifier(), TWO, None),
        (RandomForestClassifier(criterion="entropy", voting="hard"), MANY, None),
        (RandomForestClassifier(criterion="gain_ratio", min_samples_leaf=3), MANY, None),
        (RandomForestClassifier(class_weight="balanced_subsample"), TWO, None),
        (ExtraTreesClassifier(bootstrap=True, balanced_bags=True), TWO, FRAME["count"] + 0.5),
        (RandomForestRegressor(max_features=2), np.c_[SIGNAL, SIGNAL**2], FRAME["count"]),
        (RandomForestRegressor(criterion="poisson"), np.abs(MANY), None),
        (RandomForestRegressor(criterion="absolute_error"), SIGNAL, None),
    ],
)
def test_cutting_equals_refitting(model, y, weights, forests_grown, monkeypatch):
    monkeypatch.setattr(cuts, "MOST_TOTALS", 20_000)
    monkeypatch.setattr(cuts, "MOST_ANSWERS", 10_000)
    search = OOBSearch(model.set_params(random_state=0), CUTS, refit=False).fit(FRAME, y, weights)
    assert len(forests_grown) == 1
    refitted = [
        out_of_bag_loss(clone(model).set_params(**p), y, weights)
        for p in search.cv_results_["params"]
    ]
    np.testing.assert_allclose(-search.cv_results_["mean_test_score"], refitted, rtol=1e-9)


@pytest.mark.parametrize(
    "parameters", [{"ccp_alpha": 0.02}, {"max_leaf_nodes": 9}, {"monotonic_cst": [1, 0, 0, 0, 0]}]
)
def test_trees_that_cannot_be_cut_are_grown_again(parameters):
    model = RandomForestRegressor(30, random_state=0, **parameters)
    scores = (
        OOBSearch(model, {"max_depth": [3, None]}).fit(FRAME, SIGNAL).cv_results_["mean_test_score"]
    )
    assert -scores[0] == pytest.approx(out_of_bag_loss(model.set_params(max_depth=3), SIGNAL, None))


@pytest.mark.parametrize(
    ("y", "scoring", "cv", "groups"),
    [
        (SIGNAL, "neg_mean_absolute_error", TimeSeriesSplit(3), None),
        (TWO, "neg_log_loss", 3, None),
        (
            SIGNAL,
            lambda model, X, y: -np.abs(model.predict(X) - y).max(),
            GroupKFold(3),
            FRAME["count"],
        ),
    ],
)
def test_with_folds_it_equals_a_grid_search(y, scoring, cv, groups):
    model = (RandomForestClassifier if y is TWO else RandomForestRegressor)(10, random_state=0)
    grid = [{"max_features": [1, 1.0], "max_depth": [2, 4]}, {"min_samples_split": [30, 60]}]
    folds = cv if groups is None else list(cv.split(FRAME, y, groups))
    ours = OOBSearch(model, grid, scoring, cv=folds).fit(FRAME, y)
    theirs = GridSearchCV(model, grid, scoring=scoring, cv=folds).fit(FRAME, y)
    for name in "split0_test_score", "mean_test_score", "std_test_score", "rank_test_score":
        np.testing.assert_allclose(ours.cv_results_[name], theirs.cv_results_[name])
    assert (
        ours.cv_results_["param_max_depth"].tolist()
        == theirs.cv_results_["param_max_depth"].tolist()
    )
    assert (ours.best_params_, ours.best_index_) == (theirs.best_params_, theirs.best_index_)
    assert ours.score(FRAME, y) == theirs.score(FRAME, y)


@pytest.mark.parametrize("y", [TWO, SIGNAL])
@pytest.mark.parametrize("cv", [None, 3])
def test_without_a_grid_it_starts_from_the_defaults_and_returns_its_best(y, cv):
    model = (RandomForestClassifier if y is TWO else RandomForestRegressor)(random_state=0)
    search = OOBSearch(model, cv=cv).fit(FRAME, y)
    tried, scores = search.cv_results_["params"], search.cv_results_["mean_test_score"]
    assert tried[0].items() <= model.get_params().items()
    assert len({each["max_features"] for each in tried + search.passed_over_}) > 1
    assert y is TWO or any(each["min_samples_leaf"] == 5 for each in tried)
    assert search.best_score_ == scores.max() == scores[search.best_index_]
    refitted = model.set_params(**search.best_params_).fit(FRAME, y)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(search)).predict(FRAME), refitted.predict(FRAME)
    )


def test_without_a_grid_it_gains_on_noisy_labels():
    X, y = make_classification(6000, 30, n_informative=2, flip_y=0.4, random_state=0)
    model = RandomForestClassifier(random_state=0)
    tuned, default = (
        brier_score_loss(y[2000:], each.fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for each in (OOBSearch(model), model)
    )
    assert tuned < default - 0.002


def test_sharper_probabilities_do_not_make_up_for_more_mistakes():
    X, y = load_digits(return_X_y=True)
    model = RandomForestClassifier(max_features=20, oob_score=True, random_state=0)
    search, least = OOBSearch(model).fit(X, y), model.fit(X, y).oob_score_
    assert any(each["max_features"] == 40 for each in search.passed_over_)
    assert search.best_estimator_.oob_score_ > least - 0.003


def test_it_serves_as_an_estimator():
    search = OOBSearch(RandomForestClassifier(30), {"max_depth": [1, 6]}, "roc_auc")
    assert cross_val_score(search, FRAME, TWO, cv=2, scoring="roc_auc").min() > 0.8
    assert search.fit(FRAME, TWO).classes_.tolist() == [False, True]
    assert not hasattr(OOBSearch(RandomForestRegressor()), "predict_proba")


def test_a_validation_curve_matches_refits(forests_grown):
    model = RandomForestClassifier(40, oob_score=True, random_state=0)
    curve = validation_curve(model, FRAME, TWO, "min_samples_split", [80, 2], scoring="roc_auc")
    assert len(forests_grown) == 1
    model.set_params(min_samples_split=80).fit(FRAME, TWO)
    assert curve.train[0] == pytest.approx(roc_auc_score(TWO, model.predict_proba(FRAME)[:, 1]))
    assert curve.oob[0] == pytest.approx(roc_auc_score(TWO, model.oob_decision_function_[:, 1]))
    assert curve.train_std[1] < 0.005 < curve.oob_std[1] < 0.1
    assert repr(curve).splitlines()[1].startswith("80 ")


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        (OOBSearch(ExtraTreesClassifier()), "bootstrap=True.*cv"),
        (OOBSearch(RandomForestClassifier(), {"depth": [1]}), "Invalid parameter 'depth'"),
        (OOBSearch(RandomForestClassifier(), {"max_depth": [3, 0]}), "'max_depth' parameter"),
        (OOBSearch(RandomForestClassifier(), []), "nothing to try"),
        (OOBSearch(RandomForestClassifier(), scoring=["f1", "recall"]), "one scorer"),
        (OOBSearch(GridSearchCV(RandomForestClassifier(), {})), "takes a quickwood forest"),
    ],
)
def test_searches_that_cannot_run(search, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        search.fit(FRAME, TWO)


def test_a_number_of_folds_keeps_groups_whole():
    rng = np.random.default_rng(0)
    groups = rng.permutation(1000) % 200
    X, y = coo_array(rng.normal(size=(200, 3))[groups]), groups % 2
    search = OOBSearch(RandomForestClassifier(20), {}, lambda model, X, y: model.score(X, y), cv=4)
    assert search.fit(X, y, groups=groups).best_score_ < 0.65


def test_grouped_folds_need_no_bags():
    search = OOBSearch(ExtraTreesClassifier(5), {"max_depth": [3]}, cv=3)
    assert search.fit(FRAME, TWO, groups=np.arange(300) // 10).n_splits_ == 3


def test_a_quantile_is_tuned_by_its_own_loss():
    model = RandomForestQuantileRegressor(20, default_quantiles=0.9, random_state=0)
    pinball = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)
    usual, asked = (
        OOBSearch(model, {"min_samples_leaf": [1, 30]}, scoring).fit(FRAME, SIGNAL).cv_results_
        for scoring in (None, pinball)
    )
    np.testing.assert_allclose(usual["mean_test_score"], asked["mean_test_score"])


def test_a_band_leaves_out_a_part_that_lacks_a_class():
    y = np.where(np.arange(300) < 4, 2, TWO)
    curve = validation_curve(
        RandomForestClassifier(30), FRAME, y, "max_depth", [3], scoring="neg_log_loss"
    )
    assert curve.oob_std[0] > 0


def test_a_search_that_kept_no_model_says_so():
    search = OOBSearch(RandomForestClassifier(30), {"max_depth": [3]}, refit=False).fit(FRAME, TWO)
    with pytest.raises(ValueError, match="kept no model"):
        evaluate(search, FRAME, TWO)
