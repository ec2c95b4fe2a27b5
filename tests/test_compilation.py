"""Compiling, caching and other CPUs, each in a fresh process."""

from pathlib import Path

import pytest
from llvmlite import binding
from processes import TESTS, finish, run_python, start_python

FIRST_USE = """
import sys
sys.stderr.isatty = lambda: True
from quickwood import RandomForestClassifier
print(RandomForestClassifier(bootstrap=False).fit([[0], [1]], [3, 4]).predict([[1]]))
"""
LATER_USE = """
import numpy as np, scipy.sparse, quickwood
from numba.core import event
X, y = np.arange(60).reshape(20, 3), np.arange(20)
frozen = np.broadcast_to(np.float32(X), X.shape)
with event.install_recorder("numba:compile") as compiled:
    for rows in X, np.asfortranarray(X, float), frozen, X[::-1], scipy.sparse.csr_array(X):
        model = quickwood.ExtraTreesRegressor(40, bootstrap=True, oob_score=True, ccp_alpha=0.1)
        model.fit(rows, y).predict(rows), model.feature_importances_, model.decision_path(rows)
print(len(compiled.buffer))
"""
FINGERPRINT = """
import hashlib, numpy as np, samples
frame, signal = samples.make_frame(np.random.default_rng(0), 2000)
answers = [samples.answers_of(samples.fit_any(k, frame, signal), frame) for k in samples.KINDS]
print(hashlib.sha256(b"".join(a.tobytes() for a in answers)).hexdigest())
"""
STRAYING = """
import bounds, numpy as np
from quickwood.kernels.random import derive_seeds
from quickwood.learn.bags import Bagging, Origin
short = Bagging(9, 9).sampler()
short.counts = short.unit_counts = short.counts[:15]  # a vector needs one more
Bagging.sampler = lambda _: short
origin = Origin(0, "", 1, 1, Bagging(9, 9))
for stray in lambda: derive_seeds(0, 4, np.zeros(9, int)[:3]), origin.rows:
    try:
        stray()
    except IndexError as error:
        print(error)
"""
CPUS = {"haswell": "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt,+sse4.2", "generic": ""}


def test_cold_processes_say_so_once_and_later_ones_compile_nothing(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    processes = [start_python("-c", FIRST_USE, **cache) for _ in range(2)]
    # One that is slow to start may find the other's kernels.
    outputs = sorted((finish(process).splitlines() for process in processes), key=len)
    assert [lines[-1] for lines in outputs] == ["[4]", "[4]"]
    assert ["compiling" in line for line in outputs[1]] == [True, False]
    assert run_python("-c", FIRST_USE, **cache) == "[4]\n"
    assert run_python("-c", LATER_USE, **cache) == "0\n"


def test_it_works_with_nowhere_to_keep_a_cache():
    Path("file").touch()
    assert run_python("-c", FIRST_USE, NUMBA_CACHE_DIR=str(Path("file/cache").absolute())).endswith(
        "[4]\n"
    )


def test_no_kernel_strays_out_of_bounds():
    chosen = TESTS / "kernels", TESTS / "estimators" / "test_properties.py"
    checked = "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "bounds"
    assert " passed" in run_python(*checked, *chosen, QUICKWOOD_SEEDS="6")
    assert run_python("-c", STRAYING).count("out of bounds in") == 2


@pytest.mark.parametrize("cpu", CPUS)
def test_other_cpus_pass_the_kernel_tests_and_grow_the_same_forests(cpu):
    if cpu == "haswell" and not binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this CPU cannot run AVX2")
    target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": CPUS[cpu]}
    assert " passed" in run_python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", TESTS / "kernels", **target
    )
    assert run_python("-c", FINGERPRINT, **target) == run_python("-c", FINGERPRINT)
