import numpy as np
import pytest
from samples import make_columns, make_weights
from scipy.sparse import csr_array

import quickwood
from quickwood import RandomForestQuantileRegressor, RandomForestRegressor
from quickwood.analysis.conformal import find_limits
from quickwood.forest import members

LEVELS = [0.9, 0, 0.05, 0.5, 0.333, 1]


def brute_force(model, X, y, weights, row):
    """Each tree shares one vote among its bag's rows in the leaf; average over a window."""
    leaves, votes = model.apply(X), np.zeros(len(y))
    for tree, (leaf, bag) in enumerate(
        zip(model.apply(row)[0], model.estimators_samples_, strict=True)
    ):
        mates = np.bincount(bag, minlength=len(y)) * weights * (leaves[:, tree] == leaf)
        votes += mates / mates.sum()
    targets, places = np.unique(y[votes > 0], return_inverse=True)
    votes = np.bincount(places, votes[votes > 0])
    width, edges = min(votes.min(), 1), np.append(0, votes.cumsum())
    begins = np.multiply(LEVELS, len(model) - width)[:, None]
    return np.diff(np.clip(edges, begins, begins + width)) @ targets / width


@pytest.mark.parametrize("seed", range(12))
def test_quantiles_match_a_brute_force(seed, monkeypatch):
    monkeypatch.setattr(members, "POOL_ROOM", 100)
    rng = np.random.default_rng(seed)
    X, weights = make_columns(rng, 200, has_gaps=True), make_weights(rng, 200)
    y = (np.nan_to_num(X[:, 0]) + rng.normal(size=200)).round(rng.choice([0, 9]))
    weights[:5], replace = 0, bool(seed % 2)
    model = RandomForestQuantileRegressor(
        9, min_samples_leaf=1 + seed % 3 * 6, max_samples_leaf=None, replace=replace, random_state=0
    ).fit(X, y, weights)
    new = make_columns(rng, 20, has_gaps=True)
    expected = [brute_force(model, X, y, 1 if replace else weights, row[None]) for row in new]
    np.testing.assert_allclose(model.predict(new, LEVELS), expected, atol=1e-9)


def make_rows(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 4))
    return X, np.sin(6 * X[:, 0]) + (0.1 + X[:, 1]) * rng.normal(size=n_rows)


def test_full_trees_give_the_quantiles_of_their_answers():
    (X, y), (new, _) = make_rows(300), make_rows(50, 1)
    model = RandomForestQuantileRegressor(30, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        model.predict(new, LEVELS), np.quantile(model.predict_trees(new), LEVELS, 1).T
    )
    np.testing.assert_array_equal(model.predict(csr_array(new)), model.predict(new, [0.5]))
    plain = RandomForestRegressor(30, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(new, "mean"), plain.predict(new))


@pytest.mark.parametrize(("most", "gap"), [(1, 0.08), (8, 0.03)])
def test_a_few_targets_of_each_leaf_come_near_to_all(most, gap):
    X, y = make_rows(3000)
    some, whole = (
        RandomForestQuantileRegressor(max_depth=3, max_samples_leaf=size, random_state=0)
        .fit(X, y)
        .predict(X[:200], [0.1, 0.5, 0.9])
        for size in (most, None)
    )
    assert 0 < np.abs(some - whole).mean() < gap


def test_several_outputs_and_files():
    X, y = make_rows(300)
    model = RandomForestQuantileRegressor(
        20, max_depth=4, max_samples_leaf=5, default_quantiles=[0.1, 0.9]
    )
    model.fit(X, np.c_[y, 100 + 2 * y]).save("a.qwf")
    for method in "predict", "predict_interval":
        found = getattr(quickwood.load("a.qwf"), method)(X)
        np.testing.assert_array_equal(found, getattr(model, method)(X))
        assert found.shape == (300, 2, 2)
        np.testing.assert_allclose(found[:, 1], 100 + 2 * found[:, 0])


@pytest.mark.parametrize("parameters", [{}, {"n_estimators": 30}, {"min_samples_leaf": 10}])
@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9, 0.97])
def test_intervals_cover_as_asked(coverage, parameters):
    (X, y), (new_X, new_y) = make_rows(6000), make_rows(10_000, 1)
    model = RandomForestQuantileRegressor(oob_score=True, random_state=0, **parameters).fit(X, y)
    lower, upper = model.predict_interval(new_X, coverage).T
    assert np.mean((lower <= new_y) & (new_y <= upper)) == pytest.approx(coverage, abs=0.02)
    if coverage >= 0.9:
        assert np.mean(upper - lower) < 2 * np.quantile(np.abs(y - model.oob_prediction_), coverage)


def test_intervals_follow_held_out_rows_that_have_drifted():
    (X, y), (new_X, new_y) = make_rows(2000), make_rows(8000, 1)
    model, new_y = RandomForestQuantileRegressor(random_state=0).fit(X, y), new_y + 1

    def covered():
        lower, upper = model.predict_interval(new_X[3000:]).T
        return np.mean((lower <= new_y[3000:]) & (new_y[3000:] <= upper))

    assert covered() < 0.7
    model.calibrate_intervals(new_X[:3000], new_y[:3000], held_out=True)
    assert covered() == pytest.approx(0.9, abs=0.02)


def test_too_few_rows_give_no_bound_and_amounts_stay_amounts():
    X, y = make_rows(30)
    model = RandomForestQuantileRegressor(random_state=0).fit(X, np.abs(y))
    assert model.predict_interval(X[:1], 0.99).tolist() == [[0, np.inf]]


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda m, X, y: m.predict(X, [5, 95]), "from 0 to 1"),
        (lambda m, X, y: m.predict(X, "median"), "from 0 to 1"),
        (lambda m, X, y: m.predict(X, np.nan), "from 0 to 1"),
        (lambda m, X, y: m.set_params(bootstrap=False).fit(X, y).predict_interval(X), "held_out"),
        (lambda m, X, y: m.set_params(warm_start=True, n_estimators=9).fit(X, -y), "warm_start"),
        (lambda m, X, y: setattr(m, "estimators_", m.estimators_[:2]), "cannot be replaced"),
        (lambda m, X, y: quickwood.to_onnx(m), "hold no quantiles"),
    ],
)
def test_what_cannot_be_done(use, cause):
    X, y = make_rows(50)
    with pytest.raises(ValueError, match=cause):
        use(RandomForestQuantileRegressor(5).fit(X, y), X, y)


def test_a_target_without_noise_lies_within_its_intervals():
    X = np.arange(600)[:, None] % 3
    y = np.array([1, 2, 4.1])[X[:, 0]]
    lower, upper = RandomForestQuantileRegressor().fit(X, y).predict_interval(X).T
    assert ((lower <= y) & (y <= upper) & (upper - lower < 1e-9)).all()


@pytest.mark.parametrize("cv", [None, 3])
def test_a_search_scores_the_quantile_that_is_predicted(cv):
    X, y = make_rows(1500)
    model = RandomForestQuantileRegressor(default_quantiles=0.9, random_state=0)
    search = quickwood.OOBSearch(
        model, {"max_depth": [3, 6]}, lambda m, X, y: np.mean(y <= m.predict(X)), cv=cv
    )
    np.testing.assert_allclose(search.fit(X, y).cv_results_["mean_test_score"], 0.9, atol=0.05)
    new = make_rows(100, 1)
    assert quickwood.evaluate(search, *new).r2 == pytest.approx(search.best_estimator_.score(*new))


def test_uneven_weights_count_as_fewer_rows():
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        scores = rng.random(40)
        covered.append(min(find_limits(scores, rng.lognormal(0, 2, 40))[899], 1))
    assert np.mean(covered) > 0.89
