import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import onnxruntime
import pytest
import treelite
from processes import ctrl_c_once, wait_until
from samples import KINDS, answers_of, fit_any, make_frame
from scipy.sparse import random_array
from sklearn import ensemble

from quickwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    export_text,
    load,
    shap_values,
    to_onnx,
    to_sklearn,
    to_treelite,
)
from quickwood.threads import count_threads

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 3000)
X = np.random.default_rng(1).normal(size=(3000, 6))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "Forest" in kind or "Trees" in kind])
def test_threads_and_warm_starts_change_no_bit(kind):
    models = [fit_any(kind, FRAME, SIGNAL, n_estimators=40, n_jobs=n_jobs) for n_jobs in (1, 2, 8)]
    warm = fit_any(kind, FRAME, SIGNAL, n_estimators=13, warm_start=True).set_params(
        n_estimators=40
    )
    labels = (
        warm.classes_[np.searchsorted(np.quantile(SIGNAL, [1 / 3, 2 / 3]), SIGNAL)]
        if "Classifier" in kind
        else SIGNAL
    )
    for model in *models[1:], warm.fit(FRAME, labels):
        np.testing.assert_array_equal(answers_of(model, FRAME), answers_of(models[0], FRAME))


def test_out_of_bag_sums_and_importances_do_not_depend_on_threads():
    a, b = (
        RandomForestRegressor(oob_score=True, n_jobs=n, random_state=0).fit(X, SIGNAL)
        for n in (1, 3)
    )
    np.testing.assert_array_equal(a.oob_prediction_, b.oob_prediction_)
    np.testing.assert_array_equal(a.feature_importances_, b.feature_importances_)


def test_many_threads_share_one_model_in_batches_of_any_size():
    model = fit_any("RandomForestClassifier", FRAME, SIGNAL, n_estimators=300, min_samples_leaf=3)
    expected, sizes = model.predict_proba(FRAME), [1, 2, 3, 17, 128, 129, 256, 257, 1000] * 4
    with ThreadPoolExecutor(8) as pool:
        for shares in pool.map(lambda size: model.predict_proba(FRAME[:size]), sizes):
            np.testing.assert_array_equal(shares, expected[: len(shares)])


def test_the_default_is_the_cores_that_are_ours(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [count_threads(n) for n in (None, -1, -2, -99, 3)] == [8, 8, 7, 1, 3]
    with joblib.parallel_config(n_jobs=5):
        assert count_threads(None) == 5
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    assert count_threads(None) == 3
    workers = joblib.Parallel(2, backend="threading")
    assert workers(joblib.delayed(count_threads)(None) for _ in range(2)) == [1, 1]


def test_ctrl_c_stops_a_fit_that_would_take_hours():
    def has_threads():
        return any(thread.name.startswith("quickwood") for thread in threading.enumerate())

    model = RandomForestRegressor(100_000, max_depth=8)
    noise = np.random.default_rng(0).random((300_000, 9))
    RandomForestRegressor(1).fit(X, SIGNAL)  # compile first
    with ctrl_c_once(has_threads):
        model.fit(noise[:, 1:], noise[:, 0])
    # Python does not join a thread whose start or join the key interrupted. It ends by itself.
    wait_until(lambda: not has_threads())
    assert len(model.set_params(n_estimators=2).fit(X, SIGNAL)) == 2


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.repeat(2, 1)[:, ::2],
        lambda a: a.astype(">f8"),
        np.ndarray.tolist,
    ]
    + [
        lambda a, t=t: a.astype(t)
        for t in (np.float32, np.float16, np.int8, np.uint64, object, str)
    ],
)
def test_any_dtype_and_layout_gives_the_same_forest_and_is_left_alone(arrange):
    whole, weights = np.abs(X * 20).round()[:300], np.ones(300)
    given, y = arrange(whole), SIGNAL[:300].copy()
    for array in given, y, weights:
        if isinstance(array, np.ndarray):
            array.flags.writeable = False
    expected = RandomForestRegressor(3, random_state=0).fit(whole, y).predict(whole)
    np.testing.assert_array_equal(
        RandomForestRegressor(3, random_state=0).fit(given, y, weights).predict(given), expected
    )
    np.testing.assert_array_equal(np.asarray(given, float), whole)


def test_a_chain_thousands_deep():
    x, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    tree = DecisionTreeClassifier().fit(x, y)
    tree.save("chain.qwf")
    assert tree.get_depth() == 2999
    for model in tree, load("chain.qwf"), pickle.loads(pickle.dumps(tree)), to_sklearn(tree):
        assert model.score(x, y) == 1
    assert export_text(tree, max_depth=None).count("class") == 3000
    assert tree.decision_path(x).sum(axis=1).max() == 3000
    session = onnxruntime.InferenceSession(to_onnx(tree).SerializeToString())
    np.testing.assert_array_equal(session.run(["label"], {"X": np.float32(x)})[0], y)
    shares = treelite.gtil.predict(to_treelite(tree), x).reshape(-1, 2)
    np.testing.assert_array_equal(shares.argmax(axis=1), y)
    found = shap_values(tree, x[-9:])
    np.testing.assert_allclose(found.base_values + found.values[:, 0], shares[-9:], atol=1e-9)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_sorted_tied_and_constant_columns_give_the_tree_of_shuffled_rows(order):
    """That they are no slower is for the benchmarks to show."""
    x = np.arange(50_000.0)
    rows, y = np.c_[x, x * 3 // len(x), np.ones_like(x)], np.sin(x / 999) > 0
    shuffled = np.random.default_rng(0).permutation(len(x))
    a, b = (DecisionTreeClassifier(random_state=0).fit(rows[r], y[r]) for r in (order, shuffled))
    np.testing.assert_array_equal(a.tree_.threshold, b.tree_.threshold)


def test_more_nodes_values_and_columns_than_sixteen_bits_hold():
    x = np.random.default_rng(0).permutation(70_000)[:, None] * 1.0
    np.testing.assert_array_equal(DecisionTreeRegressor().fit(x, x[:, 0]).predict(x), x[:, 0])
    wide = np.zeros((4, 70_000))
    wide[:2, -1] = 1
    assert DecisionTreeClassifier(max_features=1).fit(wide, [1, 1, 0, 0]).tree_.feature[0] == 69_999


def test_a_huge_sparse_matrix_is_never_made_dense():
    matrix = random_array((100_000, 100_000), density=2e-5, format="csr", rng=0)
    y = matrix[:, :20_000].sum(axis=1) > 0
    tracemalloc.start()
    model = RandomForestClassifier(2, max_depth=20, n_jobs=2).fit(matrix, y)
    shares = model.predict_proba(matrix)[:, 1]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200e6
    assert shares[y].mean() > shares[~y].mean()


def test_memory_levels_off():
    tracemalloc.start()
    held = []
    for _ in range(200):
        RandomForestClassifier(4).fit(X[:200], SIGNAL[:200] > 3).predict(X[:200])
        held.append(tracemalloc.get_traced_memory()[0])
    peaks = []
    for n_trees in 100, 600:
        model = RandomForestRegressor(n_trees, max_depth=3, n_jobs=1).fit(X, SIGNAL)
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        model.predict(X)
        peaks.append(tracemalloc.get_traced_memory()[1] - before)
    tracemalloc.stop()
    assert min(held[150:]) < min(held[20:70]) + 200_000
    assert peaks[1] < peaks[0] + 500 * len(X) / 2  # not a byte for each row and further tree


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_a_forest_takes_a_quarter_of_scikit_learns_bytes(kind):
    y = SIGNAL if kind is RandomForestRegressor else SIGNAL > 3
    ours, theirs = (
        k(10, random_state=0).fit(X, y) for k in (kind, getattr(ensemble, kind.__name__))
    )
    assert ours.estimators_[0].tree_.node_count > 100
    assert len(pickle.dumps(ours)) <= len(pickle.dumps(theirs)) / 4
