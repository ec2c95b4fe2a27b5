"""Seeded random tables, with the kinds of column that take different paths through the search."""

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_classifier

import quickwood
from quickwood.interchange import COUNTERPARTS, ESTIMATORS

KINDS = list(ESTIMATORS)
PREDICTORS = [kind for kind in COUNTERPARTS if kind != "RandomTreesEmbedding"]
GRADES = ["poor", "fair", "good"]

CLASS_CRITERIA = ["gini", "entropy", "gain_ratio"]
VALUE_CRITERIA = ["squared_error", "poisson", "absolute_error"]


def make_columns(rng, n_rows, *, has_gaps=False):
    X = np.column_stack(
        [
            rng.normal(size=n_rows),
            rng.integers(0, 2, n_rows),
            rng.integers(-3, 9, n_rows),
            rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.3),
            np.where(rng.random(n_rows) < 0.6, 0, rng.normal(size=n_rows)),
            1.7e9 + rng.integers(0, 200, n_rows),
            np.full(n_rows, 4.0),
        ]
    )
    if has_gaps:
        X[rng.random(X.shape) < rng.choice([0, 0.05, 0.5], X.shape[1])] = np.nan
    return X


def make_target(rng, X, criterion, n_classes=3):
    filled = np.nan_to_num(X[:, :5], nan=1.5)
    signal = np.sin(2 * filled) @ rng.normal(size=5) * rng.choice([0, 0.3, 3]) + rng.normal(
        size=len(X)
    )
    if criterion in CLASS_CRITERIA:
        return np.searchsorted(np.quantile(signal, np.sort(rng.random(n_classes - 1))), signal)
    if criterion == "poisson":
        return rng.poisson(np.exp(signal / signal.std())) + (np.arange(len(X)) == 0)
    return signal.round(rng.choice([0, 12]))


def make_weights(rng, n_rows):
    kinds = [np.ones(n_rows), rng.integers(1, 5, n_rows) * 1.0, rng.exponential(size=n_rows) + 0.01]
    return kinds[rng.integers(len(kinds))]


def make_frame(rng, n_rows):
    """Columns of the kinds that tables bring, and a signal that depends on most of them."""
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows).astype(np.float32),
            "count": rng.integers(0, 9, n_rows),
            "town": rng.choice([f"town {i}" for i in range(12)], n_rows),
            "shop": pd.Categorical(rng.choice([10, 20, 35], n_rows)),
            "grade": pd.Categorical(rng.choice(GRADES, n_rows), GRADES, ordered=True),
        }
    )
    signal = frame["size"] + frame["grade"].cat.codes + (frame["shop"] == 20)
    signal += frame["town"].str[5:].astype(int) * 7 % 4 + rng.normal(size=n_rows) / 2
    frame.loc[rng.random(n_rows) < 0.1, "size"] = np.nan
    frame.loc[rng.random(n_rows) < 0.1, "town"] = None
    return frame, signal.to_numpy()


def fit_any(kind, X, signal, n_classes=3, **parameters):
    """A small model of any estimator, with a target that suits it."""
    model = getattr(quickwood, kind)(random_state=0)
    model.set_params(**({"n_estimators": 8} if hasattr(model, "n_estimators") else {}) | parameters)
    edges = np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1])
    labels = np.array(list("abcdefgh"))[np.searchsorted(edges, signal)]
    return model.fit(X, labels if is_classifier(model) else signal)


def answers_of(model, X):
    """The most detailed numbers that an estimator gives, ours or scikit-learn's."""
    method = next(
        m for m in ("predict_proba", "score_samples", "predict", "transform") if hasattr(model, m)
    )
    answers = getattr(model, method)(X)
    return (
        np.hstack(answers)
        if isinstance(answers, list)
        else answers.toarray()
        if issparse(answers)
        else answers
    )
