"""Rows that fit a worker give the very forest that a local fit does."""

import numpy as np
import psutil
import pytest
from processes import wait_until
from samples import answers_of, fit_any, make_frame
from scipy.sparse import random_array
from sklearn.base import clone, is_classifier

import quickwood
from quickwood import RandomForestClassifier, RandomForestRegressor
from quickwood.dask import fit
from quickwood.dask.cluster import Cluster, connect

FORESTS = [name for name in quickwood.__all__ if hasattr(getattr(quickwood, name), "estimators_")]
X, SIGNAL = make_frame(np.random.default_rng(0), 600)


@pytest.mark.parametrize("kind", FORESTS)
def test_every_forest_is_the_local_one(client, kind, tmp_path):
    y = SIGNAL > 2 if is_classifier(getattr(quickwood, kind)()) else SIGNAL
    local = clone(fit_any(kind, X, SIGNAL, n_estimators=21)).fit(X, y)
    spread = fit(clone(local), X, y, client)
    np.testing.assert_array_equal(answers_of(spread, X), answers_of(local, X))
    local.save("local.qwf")
    spread.save("spread.qwf")
    assert (tmp_path / "local.qwf").read_bytes() == (tmp_path / "spread.qwf").read_bytes()


@pytest.mark.parametrize(
    ("parameters", "given"),
    [
        ({"n_estimators": "auto"}, {}),
        ({"balanced_bags": True}, {}),
        ({"class_weight": "balanced"}, {"sample_weight": np.arange(600) % 3}),
        ({}, {"groups": np.arange(600) // 4}),
    ],
)
def test_out_of_bag_results_are_the_local_ones(client, parameters, given):
    model = RandomForestClassifier(oob_score=True, random_state=1, **parameters)
    local = clone(model).fit(X, SIGNAL > 3, **given)
    spread = fit(model, X, SIGNAL > 3, client, **given)
    assert spread is model
    assert spread.oob_score_ == local.oob_score_
    np.testing.assert_array_equal(spread.oob_decision_function_, local.oob_decision_function_)


def test_fewer_trees_than_workers_sparse_rows_and_a_warm_start(client):
    rows, y = random_array((300, 40), density=0.2, rng=0).tocsr(), np.arange(300.0)
    model = fit(RandomForestRegressor(1, warm_start=True, random_state=0), rows, y, client)
    assert len(model) == 1
    fit(model.set_params(n_estimators=7), rows, y, client.scheduler.address)
    local = RandomForestRegressor(7, random_state=0).fit(rows, y)
    np.testing.assert_array_equal(model.predict(rows), local.predict(rows))


def test_rows_are_sent_once_and_then_let_go(client, monkeypatch):
    sends, send = [], Cluster.send
    monkeypatch.setattr(Cluster, "send", lambda *given: sends.append(1) or send(*given))
    fit(RandomForestRegressor("auto"), X, SIGNAL, client)
    assert len(sends) == 1
    wait_until(lambda: not any(client.has_what().values()))


def test_a_bar_counts_the_trees(client, capsys):
    fit(RandomForestRegressor(12, verbose=1), X, SIGNAL, client)
    assert "12/12" in capsys.readouterr().err


def test_the_default_cluster_listens_on_loopback_alone_and_stops():
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = listening()
    with connect(None):
        opened = listening() - before
    assert {address.ip for address in opened} == {"127.0.0.1"}
    wait_until(lambda: not opened & listening())


def test_mistakes_are_named(client):
    with pytest.raises(TypeError, match="needs a quickwood forest"):
        fit(quickwood.DecisionTreeRegressor(), X, SIGNAL, client)
    with pytest.raises(ValueError, match="need one for X too"):
        fit(RandomForestRegressor(), X, SIGNAL, client, sample_rows=10)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        fit(RandomForestRegressor(), X, SIGNAL[1:], client)
