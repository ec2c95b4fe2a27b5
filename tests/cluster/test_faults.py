"""Workers that die, workers of another version, and Ctrl-C."""

import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from clusters import count_running, start_cluster
from processes import ctrl_c_once, wait_until
from sklearn.base import clone

import quickwood
from quickwood import RandomForestRegressor
from quickwood.dask import cluster, fit, growth, predict

X = np.random.default_rng(0).normal(size=(20_000, 6))
Y = X[:, 0] * X[:, 1]


def after_the_first_trees(monkeypatch, act):
    class Bar(type(growth.tree_counter(1, False))):
        def update(self, n_trees):
            while acts:
                acts.pop()()

    acts = [act]
    monkeypatch.setattr(growth, "progress_bar", lambda *_: Bar(disable=True))
    return acts


@pytest.mark.parametrize(("is_cut", "n_killed"), [(False, 1), (False, 2), (True, 1)])
def test_killed_workers_change_nothing(client, monkeypatch, is_cut, n_killed):
    def fitted():
        rows = (da.from_array(X, (3000, -1)), da.from_array(Y, 3000)) if is_cut else (X, Y)
        model = RandomForestRegressor(40, oob_score=True, random_state=0)
        return fit(model, *rows, client, sample_rows=5000 if is_cut else None)

    client.wait_for_workers(2, timeout=120)
    calm, victims = fitted(), list(client.run(os.getpid).values())[:n_killed]
    undone = after_the_first_trees(
        monkeypatch, lambda: [os.kill(v, signal.SIGKILL) for v in victims]
    )
    shaken = fitted()
    assert not undone
    assert shaken.oob_score_ == calm.oob_score_
    np.testing.assert_array_equal(shaken.apply(X[:500]), calm.apply(X[:500]))
    client.wait_for_workers(2, timeout=120)


def test_ctrl_c_stops_the_workers_within_their_trees(client):
    model = RandomForestRegressor(100_000)
    with ctrl_c_once(lambda: count_running(client)):
        fit(model, X, Y, client)
    wait_until(lambda: not count_running(client) and not any(client.has_what().values()))
    assert not model.__sklearn_is_fitted__()
    assert len(fit(model.set_params(n_estimators=2), X, Y, client)) == 2


def test_ctrl_c_while_a_task_is_sent_leaves_nothing_behind(client, monkeypatch):
    def submit_and_interrupt(*arguments, submit=client.submit, **options):
        future = submit(*arguments, **options)
        future.result()
        raise KeyboardInterrupt

    monkeypatch.setattr(client, "submit", submit_and_interrupt)
    with pytest.raises(KeyboardInterrupt) as kept:
        fit(RandomForestRegressor(2), X, Y, client)
    wait_until(lambda: not any(client.has_what().values()))
    assert kept.traceback


def test_a_failure_spares_the_clients_other_work(client, monkeypatch):
    mine = client.submit(sum, [1, 2])
    after_the_first_trees(monkeypatch, lambda: 1 / 0)
    rows = da.from_array(X, (3000, -1)), da.from_array(Y, 3000)
    with pytest.raises(ZeroDivisionError):
        fit(RandomForestRegressor(40), *rows, client, sample_rows=5000)
    wait_until(lambda: [key for keys in client.has_what().values() for key in keys] == [mine.key])
    assert mine.result() == 3
    mine.release()


def test_workers_that_stay_paused_are_named(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.3)
    limits = {"distributed.worker.memory.pause": 0.01}
    with (
        dask.config.set(limits),
        start_cluster(1, memory_limit="2GB") as paused,
        pytest.raises(ChildProcessError, match="paused for lack of memory"),
    ):
        fit(RandomForestRegressor(), da.from_array(X), da.from_array(Y), paused)


def test_a_stall_while_growing_is_not_taken_for_lost_rows(client, monkeypatch):
    def stall(*_):
        raise ChildProcessError("All workers are paused")

    monkeypatch.setattr(cluster.Cluster, "_wait_for", stall)
    with pytest.raises(ChildProcessError, match="paused"):
        fit(RandomForestRegressor(), X, Y, client)


def test_another_version_is_named(client, monkeypatch):
    model = RandomForestRegressor(2).fit(X, Y)
    monkeypatch.setattr(quickwood, "__version__", "99")
    with pytest.raises(
        ValueError, match=r"worker at tcp.* has quickwood .*, but the client has 99"
    ):
        fit(clone(model), X, Y, client)
    with pytest.raises(ValueError, match="but the client has 99"):
        client.compute(predict(model, da.from_array(X[:9]))).result()


def test_one_worker_gives_the_same_forest_and_refuses_what_it_cannot_hold():
    model = RandomForestRegressor(5, random_state=0)
    with start_cluster(1, memory_limit="1GB") as alone:
        np.testing.assert_array_equal(
            fit(model, X, Y, alone).apply(X), clone(model).fit(X, Y).apply(X)
        )
        with pytest.raises(ValueError, match=r"a worker has only .* Dask DataFrame or array"):
            fit(model, np.zeros((70_000, 1000)), np.zeros(70_000), alone)
