"""Every other estimator and option, on a small and a large input."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from . import data
from .harness import (
    MODULES,
    chosen,
    in_fresh_process,
    lead,
    make,
    peak_megabytes,
    print_heading,
    print_row,
    race,
    really_ran,
)

COLUMNS = 20
LARGE_TREES = 10


def table(n_classes):
    return lambda n_rows: data.generate(n_rows, COLUMNS, n_classes)


def counts(n_rows):
    X, y = data.generate(n_rows, COLUMNS, 0)
    return X, np.random.default_rng(0).poisson(np.exp(y / 3)).astype(float)


def with_weights(n_rows):
    return *data.generate(n_rows, COLUMNS, 2), np.random.default_rng(0).exponential(size=n_rows)


def with_gaps(n_rows):
    X, y = data.generate(n_rows, COLUMNS, 2)
    return np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.float32("nan"), X), y


def three_outputs(n_classes):
    def generate(n_rows):
        X, y = data.generate(n_rows, COLUMNS, 0)
        Y = np.c_[y, X[:, 5] + y / 2, X[:, 6] * X[:, 7]]
        return X, (Y > 0).astype(int) if n_classes else Y

    return generate


def sparse(n_rows):
    return data.generate_sparse(n_rows, n_rows, 50 / n_rows)


class Case(NamedTuple):
    kind: str
    generate: Callable
    parameters: dict = {}  # noqa: RUF012
    sizes: tuple[int, int] = (1000, 100_000)


CLASSES, VALUES = "RandomForestClassifier", "RandomForestRegressor"
RISING = {"monotonic_cst": [1, 0, 0, 0, 1, 1] + [0] * (COLUMNS - 6)}
CASES = {
    "default": Case(CLASSES, table(3), sizes=(150, 100_000)),
    "entropy": Case(CLASSES, table(3), {"criterion": "entropy"}),
    "Poisson": Case(VALUES, counts, {"criterion": "poisson"}),
    "absolute error": Case(VALUES, table(0), {"criterion": "absolute_error"}, (1000, 30_000)),
    "weights": Case(CLASSES, with_weights),
    "NaN": Case(CLASSES, with_gaps),
    "three outputs, classes": Case(CLASSES, three_outputs(2)),
    "three outputs, values": Case(VALUES, three_outputs(0)),
    "500 classes": Case(CLASSES, table(500), sizes=(2000, 50_000)),
    "500 classes, depth 8": Case(CLASSES, table(500), {"max_depth": 8}, (2000, 200_000)),
    "max_leaf_nodes": Case(CLASSES, table(2), {"max_leaf_nodes": 64}),
    "min_samples_leaf": Case(VALUES, table(0), {"min_samples_leaf": 5}),
    "ccp_alpha": Case(CLASSES, table(2), {"ccp_alpha": 1e-4}, (1000, 30_000)),
    "monotonic": Case(VALUES, table(0), RISING),
    "sparse": Case(CLASSES, sparse, sizes=(2000, 20_000)),
    "ExtraTreesClassifier": Case("ExtraTreesClassifier", table(3)),
    "ExtraTreesRegressor": Case("ExtraTreesRegressor", table(0)),
    "DecisionTreeClassifier": Case("DecisionTreeClassifier", table(3), sizes=(1000, 500_000)),
    "DecisionTreeRegressor": Case("DecisionTreeRegressor", table(0), sizes=(1000, 500_000)),
    "ExtraTreeClassifier": Case("ExtraTreeClassifier", table(3), sizes=(1000, 500_000)),
    "ExtraTreeRegressor": Case("ExtraTreeRegressor", table(0), sizes=(1000, 500_000)),
    "IsolationForest": Case("IsolationForest", table(0), {"n_estimators": 100}, (1000, 500_000)),
    "RandomTreesEmbedding": Case("RandomTreesEmbedding", table(0), {"n_estimators": 100}),
}


def compare(name, n_rows, options):
    """Our fit's time, the peers' ratios to it, and scikit-learn's ratio in using the model."""
    case = CASES[name]
    X, *targets = case.generate(n_rows)
    models = {library: make(library, case.kind, options) for library in MODULES}
    for library, model in list(models.items()):
        if model is not None and n_rows > 10_000 and hasattr(model, "n_estimators"):
            model.set_params(n_estimators=LARGE_TREES)
        if model is None or not really_ran(
            library, model.set_params(**case.parameters).fit(X[:1000], *(t[:1000] for t in targets))
        ):
            del models[library]
    fits = race(
        {library: partial(model.fit, X, *targets) for library, model in models.items()}, 1.0
    )
    method = next(
        m for m in ("score_samples", "predict", "transform") if hasattr(models["quickwood"], m)
    )
    uses = race(
        {
            library: partial(getattr(models[library], method), X[:50_000])
            for library in list(MODULES)[:2]
        },
        0.3,
    )
    ratios = [fits.get(peer, math.nan) / fits["quickwood"] for peer in list(MODULES)[1:]]
    lead(f"fit: {name}, {n_rows:,} rows", *fits.values())
    return (
        fits["quickwood"] * 1e3,
        *ratios,
        lead(f"{method}: {name}, {n_rows:,} rows", *uses.values()),
    )


def fit_huge_sparse(options):
    X, y = data.generate_sparse(100_000, 100_000, 0.0005)
    model = make("quickwood", CLASSES, options, n_estimators=LARGE_TREES)
    return peak_megabytes(lambda: model.fit(X, y))


def run(options):
    warnings.simplefilter("ignore")  # of many classes in few rows
    print(
        f"{COLUMNS} columns, and {LARGE_TREES} trees beyond 10,000 rows. "
        "Ratios are the peer's time over ours.\n"
    )
    print_heading("case", "rows", "fit, ms", "scikit-learn", "oneDAL", "predict: scikit-learn")
    for name in chosen(CASES, options):
        for n_rows in CASES[name].sizes:
            print_row(name, f"{n_rows:,}", *compare(name, n_rows, options))
    if chosen(["huge sparse"], options):
        peak = in_fresh_process(fit_huge_sparse, options)
        print(f"\n100,000 x 100,000 at 0.05% density takes {peak:,.0f} MB beyond its input.")
