"""Forks, concurrent fits, a full disk, a cap on memory, and input past the limits."""

import multiprocessing
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from processes import run_python
from samples import KINDS, answers_of, fit_any, make_frame

from quickwood import (
    ExtraTreeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 3000)
X = np.random.default_rng(1).normal(size=(100_000, 4))


def answers_of_a_fit(kind):
    return answers_of(fit_any(kind, FRAME, SIGNAL), FRAME)


def in_a_fresh_process(function):
    folder = str(Path(__file__).parent)
    start = f"import sys; sys.path.append({folder!r}); import {Path(__file__).stem} as tests"
    run_python("-c", f"{start}; tests.{function.__name__}()")


def test_fits_in_many_threads_at_once_change_nothing():
    with ThreadPoolExecutor(8) as pool:
        for kind, found in zip(KINDS * 3, pool.map(answers_of_a_fit, KINDS * 3), strict=True):
            np.testing.assert_array_equal(found, answers_of_a_fit(kind))


def fork_while_fitting():
    expected = answers_of_a_fit("RandomForestClassifier")
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(RandomForestRegressor(10, n_jobs=2).fit, X, X[:, 0])
        with multiprocessing.get_context("fork").Pool(2) as children:
            for found in children.map_async(answers_of_a_fit, ["RandomForestClassifier"] * 4).get(
                60
            ):
                np.testing.assert_array_equal(found, expected)
        assert len(busy.result()) == 10


def fill_the_disk():
    Path("model.qwf").write_text("old")
    model = RandomForestRegressor(5).fit(FRAME, SIGNAL)
    model.save("whole.qwf")
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    for room in 0, 100, os.path.getsize("whole.qwf") - 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        with pytest.raises(OSError, match=r"too large.*model.qwf"):
            model.save("model.qwf")
        assert sorted(os.listdir()) == ["model.qwf", "whole.qwf"]
        assert Path("model.qwf").read_text() == "old"


def run_out_of_memory():
    model = RandomForestRegressor(2, n_jobs=2).fit(X, X[:, 0])
    before = model.predict(X[:99])
    for room in 2**26, 2**28:  # with next to none, Python itself may hang or abort
        cap = psutil.Process().memory_info().vms + room
        resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
        with pytest.raises(MemoryError) as caught:
            model.set_params(n_estimators=1000).fit(X, X[:, 0])
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        np.testing.assert_array_equal(model.predict(X[:99]), before)
    assert "no room for 1,000 trees" in str(caught.value)


@pytest.mark.parametrize("ordeal", [fork_while_fitting, fill_the_disk, run_out_of_memory])
def test_nothing_is_lost(ordeal):
    in_a_fresh_process(ordeal)


def nothing(*shape):
    return np.broadcast_to(np.float32(0), shape)


MANY = np.arange(100_000) % 16_000


@pytest.mark.parametrize(
    ("model", "rows", "y", "cause"),
    [
        (RandomForestRegressor(), nothing(2**30 + 1, 1), None, "1,073,741,824 rows"),
        (RandomForestRegressor(), nothing(2, 2**24 + 1), None, "16,777,216 columns"),
        (RandomForestRegressor(10**9), X, X[:, 0], "n_estimators"),
        (RandomForestClassifier(), X, X[:, 0], "use a regressor"),
        (RandomForestClassifier(), X[:99], X[:99, 0], "regression target"),
        (RandomForestClassifier(), X, (X[:, 0] * 1e4).astype(int), "the limit is 16,384"),
        (RandomForestClassifier(10**6, oob_score=True), X, MANY, "Out-of-bag scores would take"),
        (RandomForestClassifier(), X, np.c_[MANY, MANY], "several outputs would take"),
        (RandomForestClassifier(1, ccp_alpha=0.1), X, MANY, "all nodes would take"),
    ],
)
def test_input_past_a_limit_is_refused_by_cause(model, rows, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(rows, y)


def test_more_cells_than_31_bits_count():
    """Rows overlap in memory, so the 2**31 cells and more take almost none."""
    line = np.random.default_rng(0).random(2**17 + 1, np.float32)
    rows = np.lib.stride_tricks.sliding_window_view(line, 2**16)[: 2**15 + 9]
    model = ExtraTreeClassifier(max_features=1).fit(rows, rows[:, -1] > 0.5)
    np.testing.assert_array_equal(model.predict(rows[-99:]), rows[-99:, -1] > 0.5)
