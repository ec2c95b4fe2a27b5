"""Seeded random tables, with the kinds of column that take different paths through the search."""

import numpy as np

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
    signal = np.sin(2 * filled) @ rng.normal(size=5) * rng.choice([0, 0.3, 3]) + rng.normal(size=len(X))
    if criterion in CLASS_CRITERIA:
        return np.searchsorted(np.quantile(signal, np.sort(rng.random(n_classes - 1))), signal)
    if criterion == "poisson":
        return rng.poisson(np.exp(signal / signal.std())) + (np.arange(len(X)) == 0)
    return signal.round(rng.choice([0, 12]))


def make_weights(rng, n_rows):
    kinds = [np.ones(n_rows), rng.integers(1, 5, n_rows) * 1.0, rng.exponential(size=n_rows) + 0.01]
    return kinds[rng.integers(len(kinds))]
