"""Rows in partitions, of which each tree sees a sample."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import GRADES, answers_of, fit_any, make_frame
from sklearn.base import clone, is_classifier

import quickwood
from quickwood import RandomForestClassifier, RandomForestRegressor
from quickwood.dask import fit, predict, predict_proba

FORESTS = [name for name in quickwood.__all__ if hasattr(getattr(quickwood, name), "estimators_")]
X, SIGNAL = make_frame(np.random.default_rng(0), 6000)
X_NEW, SIGNAL_NEW = make_frame(np.random.default_rng(1), 3000)
EDGES = np.quantile(SIGNAL, [0.3, 0.6, 0.95])
LABELS, LABELS_NEW = (
    np.array(list("abcd"))[np.searchsorted(EDGES, s)] for s in (SIGNAL, SIGNAL_NEW)
)


def of_parts(*parts):
    return dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False)


def cut(table, y, n=6):
    both = dd.from_pandas(table.assign(y=y).reset_index(drop=True), n)
    return both.drop(columns="y"), both["y"]


@pytest.mark.parametrize("kind", FORESTS)
def test_partitions_that_fit_one_sample_give_the_local_forest(client, kind):
    local = fit_any(kind, X, SIGNAL)
    y = LABELS if is_classifier(local) else SIGNAL
    spread = fit(clone(local), *cut(X, y), client)
    np.testing.assert_array_equal(answers_of(spread, X_NEW), answers_of(local.fit(X, y), X_NEW))


@pytest.mark.parametrize("kind", FORESTS)
def test_every_forest_joins_the_trees_of_its_samples(client, kind):
    local = fit_any(kind, X[:2000], SIGNAL[:2000], n_estimators=10)
    y = LABELS if is_classifier(local) else SIGNAL
    model = fit(clone(local), *cut(X, y), client, sample_rows=2000)
    model.save("model.qwf")
    assert len(model) == 10
    assert model.get_params() == local.get_params()
    np.testing.assert_array_equal(answers_of(quickwood.load("model.qwf"), X), answers_of(model, X))
    if hasattr(model, "score"):
        new = X_NEW, LABELS_NEW if is_classifier(local) else SIGNAL_NEW
        assert model.score(*new) > local.fit(X[:2000], y[:2000]).score(*new) - 0.02


def test_samples_share_no_row_and_span_all_partitions(client):
    rows = da.arange(1200.0, chunks=100)
    model = RandomForestRegressor(4, bootstrap=False)
    fit(model, rows[:, None], rows, client, sample_rows=300)
    seen = [np.unique(tree.predict(np.arange(1200.0)[:, None])) for tree in model]
    np.testing.assert_array_equal(np.sort(np.concatenate(seen)), np.arange(1200))
    assert all((np.bincount(each.astype(int) // 100) == 25).all() for each in seen)


@pytest.mark.parametrize("by", [LABELS, X["town"].fillna("").to_numpy(str)])
def test_sorted_files_score_as_shuffled_ones_do(client, by):
    order, model = np.argsort(by, kind="stable"), RandomForestClassifier(40, random_state=0)
    shuffled = fit(clone(model), *cut(X, LABELS, 12), client, sample_rows=1500)
    in_order = fit(model, *cut(X.iloc[order], LABELS[order], 12), client, sample_rows=1500)
    assert in_order.categories_ == shuffled.categories_
    assert in_order.classes_.tolist() == list("abcd")
    assert in_order.score(X_NEW, LABELS_NEW) == pytest.approx(
        shuffled.score(X_NEW, LABELS_NEW), abs=0.015
    )


def test_scores_intervals_and_offsets_hold_for_new_rows(client):
    def fitted(model, y=SIGNAL):
        return fit(model.set_params(random_state=0), *cut(X, y), client, sample_rows=2000)

    model = fitted(RandomForestClassifier("auto", oob_score=True), LABELS)
    assert model.oob_score_ == pytest.approx(model.score(X_NEW, LABELS_NEW), abs=0.035)
    assert not hasattr(model, "oob_decision_function_")
    low, high = fitted(quickwood.RandomForestQuantileRegressor(30)).predict_interval(X_NEW, 0.8).T
    assert np.mean((low <= SIGNAL_NEW) & (high >= SIGNAL_NEW)) == pytest.approx(0.8, abs=0.04)
    outliers = fitted(quickwood.IsolationForest(contamination=0.1)).predict(X_NEW) < 0
    assert outliers.mean() == pytest.approx(0.1, abs=0.03)


def test_one_schema_covers_empty_partitions_and_those_that_lack_levels(client):
    def part(grades, towns, note):
        grade = pd.Categorical(grades, GRADES, ordered=True)
        return pd.DataFrame({"grade": grade, "town": pd.Categorical(towns), "note": note, "y": 1.0})

    first, last = part(["good"] * 2, ["Ely"] * 2, None), part(["poor"] * 2, ["Ayr", "Rye"], "late")
    table = of_parts(first[:0], first, last[:0], last[["y", "note", "town", "grade"]])
    model = fit(RandomForestRegressor(5), table[["grade", "town", "note"]], table["y"], client)
    assert model.categories_ == {0: ["poor", "good"], 1: ["Ayr", "Ely", "Rye"], 2: ["late"]}
    assert len(model) == 5


def test_rows_keep_their_targets_through_a_shuffle(client):
    table = dd.from_pandas(pd.DataFrame({"x": np.arange(500.0), "y": np.arange(500.0)}), 5)
    table = table.shuffle("x")
    model = fit(RandomForestRegressor(1, bootstrap=False), table[["x"]], table["y"], client)
    np.testing.assert_array_equal(model.predict(np.arange(500.0)[:, None]), np.arange(500))


def test_arrays_in_any_blocks_with_weights_and_several_outputs(client):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(400, 4)), rng.integers(0, 3, 400)
    y, model = rows[:, :2] > 0, RandomForestClassifier(5, random_state=0)
    blocks = da.from_array(rows, (90, 3))
    local = clone(model).fit(rows, y, weights)
    fit(model, blocks, da.from_array(y, (70, 1)), client, sample_weight=weights)
    np.testing.assert_array_equal(
        client.compute(predict(model, blocks)).result(), local.predict(rows)
    )
    for lazy, shares in zip(predict_proba(model, blocks), local.predict_proba(rows), strict=True):
        assert lazy.shape == shares.shape
        np.testing.assert_array_equal(client.compute(lazy).result(), shares)
    frames = client.compute(predict_proba(model, dd.from_array(rows, 90)), sync=True)
    for frame, shares in zip(frames, local.predict_proba(rows), strict=True):
        pd.testing.assert_frame_equal(frame, pd.DataFrame(shares, columns=[False, True]))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (pd.DataFrame({"b": [1.0]}), "only some have the column.* 'a', 'b'"),
        (pd.DataFrame({"a": ["one"]}), "column 'a' holds number.* and text such as 'one'"),
        (pd.DataFrame({"a": pd.Categorical([1])}), "'a' is a category in only some"),
    ],
)
def test_columns_that_disagree_are_named(client, other, cause):
    model = quickwood.IsolationForest()
    with pytest.raises(ValueError, match=cause):
        fit(model, of_parts(pd.DataFrame({"a": [1.0]}), other), client=client)
    assert not model.__sklearn_is_fitted__()


def test_mistakes_are_named(client):
    rows, y = cut(X, SIGNAL)
    for arguments, given, cause in [
        ((rows, SIGNAL), {}, "the same 6 partitions"),
        (cut(X, LABELS), {}, "y must hold numbers"),
        ((rows, None), {}, "requires y"),
        ((rows, y), {"groups": y}, "groups and warm_start need"),
        ((rows, y), {"sample_rows": 0}, "whole number above 0"),
        ((rows[y > 99], y[y > 99]), {}, "every partition is empty"),
        ((rows, y.where(y > 0)), {}, "NaN or null"),
        ((da.ones((9, 2)), np.ones(8)), {}, "9 rows, but y has 8"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fit(RandomForestRegressor(2), *arguments, client, **given)


def test_predictions_keep_the_index_and_skip_empty_partitions(client, tmp_path):
    model = RandomForestClassifier(5).fit(X, LABELS)
    new = X_NEW.set_axis(X_NEW.index + 7)
    lazy = of_parts(new[:100], new[:0], new[100:])
    labels, shares = (client.compute(f(model, lazy)).result() for f in (predict, predict_proba))
    assert labels.tolist() == model.predict(new).tolist()
    assert labels.index.equals(new.index)
    assert shares.columns.tolist() == list("abcd")
    np.testing.assert_array_equal(shares, model.predict_proba(new))
    assert model.n_jobs is None
    client.compute(predict(model, lazy).to_frame().to_parquet(tmp_path, compute=False)).result()


def test_predictions_are_lazy_but_their_columns_are_checked_at_once():
    model = RandomForestRegressor(5).fit(X, SIGNAL)
    failing = dd.from_delayed([dask.delayed(divmod)(1, 0)], X[:0])
    lazy = predict(model, failing)
    with pytest.raises(ZeroDivisionError):
        lazy.compute(scheduler="sync")
    with pytest.raises(ValueError, match=r"lacks the column.* 'town'"):
        predict(model, failing.drop(columns="town"))
    with pytest.raises(TypeError, match="Dask DataFrame or array, not a DataFrame"):
        predict(model, X)
    with pytest.raises(TypeError, match="that has predict_proba"):
        predict_proba(model, failing)
