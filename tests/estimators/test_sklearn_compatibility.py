import pickle
from pathlib import Path

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from processes import run_python
from samples import KINDS
from sklearn.datasets import load_iris, make_friedman1
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils._test_common.instance_generator import _get_expected_failed_checks
from sklearn.utils.estimator_checks import check_estimator

import quickwood
from quickwood.interchange import COUNTERPARTS

SUITES = [
    "ensemble.tests.test_forest",
    "ensemble.tests.test_iforest",
    "tree.tests.test_monotonic_tree",
    "tree.tests.test_tree",
]


def theirs(kind):
    kind = kind.replace("Quantile", "")
    return getattr(sklearn.tree, kind, None) or getattr(sklearn.ensemble, kind)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_check_estimator(kind):
    results = check_estimator(getattr(quickwood, kind)(), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 40
    assert failed.keys() <= _get_expected_failed_checks(theirs(kind)()).keys(), failed


def test_scikit_learns_own_tests():
    suites = [f"sklearn.{suite}" for suite in SUITES]
    summary = run_python(
        "-m", "pytest", "-q", "-p", "sklearn_suite", "-p", "no:cacheprovider", "--pyargs", *suites
    )
    assert " xfailed" in summary  # so the classes were swapped


@pytest.mark.parametrize("kind", COUNTERPARTS)
def test_parameters_have_the_same_defaults(kind):
    ours, expected = getattr(quickwood, kind)().get_params(), theirs(kind)().get_params()
    expected.pop("categorical_features", None)
    assert {name: ours[name] for name in expected} == expected
    assert all(f"\n{name} : " in getattr(quickwood, kind).__doc__ for name in ours)


def test_pipelines_searches_and_pickles():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), quickwood.RandomForestClassifier(20, random_state=0))
    search = GridSearchCV(pipeline, {"randomforestclassifier__min_samples_leaf": [1, 70]}).fit(X, y)
    assert search.best_params_ == {"randomforestclassifier__min_samples_leaf": 1}
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X)
    )


def test_scikit_learns_tools_take_our_trees():
    X, y = make_friedman1(200, random_state=0)
    tree = quickwood.DecisionTreeRegressor(max_depth=4).fit(X.astype(np.float32), y)
    twin = quickwood.to_sklearn(tree)
    assert sklearn.tree.export_text(tree) == sklearn.tree.export_text(twin)
    np.testing.assert_allclose(*(partial_dependence(t, X, [3]).average for t in (tree, twin)))
    assert sklearn.ensemble.AdaBoostRegressor(tree, n_estimators=5).fit(X, y).score(X, y) > 0.7


def test_accelerate_runs_an_unchanged_script():
    Path("beside.py").write_text("from sklearn.tree import DecisionTreeRegressor as Tree")
    Path("script.py").write_text(
        "import sys, beside\n"
        "from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier\n"
        "GradientBoostingRegressor().fit([[0], [1]], [0, 1])\n"
        "print(RandomForestClassifier.__module__, beside.Tree.__module__, __name__, sys.argv[1:])"
    )
    assert run_python("-m", "quickwood.accelerate", "script.py", "--fast").split() == [
        "quickwood.estimators.forests",
        "quickwood.estimators.trees",
        "__main__",
        "['--fast']",
    ]
