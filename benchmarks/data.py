"""Real tables from a folder, or generated ones of the same shapes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import random_array

# Rows, columns, of which text, and classes (0 for regression).
SHAPES = {
    "flights": (327_346, 20, 4, 2),
    "covertype": (92_962, 54, 0, 7),
    "fashion_mnist": (30_000, 784, 0, 10),
    "adult": (48_842, 14, 8, 2),
    "magic": (19_020, 10, 0, 2),
    "letter": (20_000, 16, 0, 26),
    "beijing_air": (412_029, 15, 2, 0),
    "california_housing": (20_640, 9, 1, 0),
    "amazon_access": (32_769, 9, 9, 2),
    "ames": (2930, 71, 40, 0),
    "concrete": (1030, 8, 0, 0),
    "dna": (3186, 180, 0, 3),
    "diabetes": (768, 8, 0, 2),
    "breast_cancer": (699, 9, 0, 2),
    "votes": (435, 16, 16, 2),
    "penguins": (344, 7, 2, 3),
    "ecoli": (336, 7, 0, 8),
    "glass": (214, 9, 0, 6),
    "sonar": (208, 60, 0, 2),
    "khan": (83, 2308, 0, 4),
    "anomaly_annthyroid": (7200, 6, 0, 2),
    "anomaly_mammography": (11_183, 6, 0, 2),
}


SUPERVISED = [name for name in SHAPES if not name.startswith("anomaly")]


class Split(NamedTuple):
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray

    @property
    def task(self):
        return "Regressor" if self.y.dtype.kind == "f" else "Classifier"


def generate(n_rows, n_columns, n_classes, *, noise=1.0, seed=0):
    """Continuous columns, and a target with a trend, a wave and an interaction."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    signal = X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3] + X[:, 4:12].sum(axis=1) / 3
    y = signal + noise * rng.standard_normal(n_rows)
    return X, (y.argsort().argsort() * n_classes // n_rows if n_classes else y)


def generate_sparse(n_rows, n_columns, density):
    X = random_array((n_rows, n_columns), density=density, format="csr", dtype=np.float32, rng=0)
    signal = X @ np.random.default_rng(0).laplace(size=n_columns) ** 3
    return X, (signal > np.median(signal)).astype(int)


def load_table(folder, name):
    n_rows, n_columns, n_text, n_classes = SHAPES[name]
    if folder is None:
        X, y = generate(n_rows, n_columns, n_classes)
        table = pd.DataFrame(X.round(2)).add_prefix("x")
        return table.assign(
            **{c: (table[c] * 4).round().astype(str) for c in table.columns[:n_text]}
        ), y
    table = pd.read_parquet(folder / f"{name}.parquet")
    target = table.pop("target")
    return table, pd.factorize(target, sort=True)[0] if n_classes else target.to_numpy(float)


def as_codes(table):
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    return table.assign(**{c: pd.Categorical(table[c]).codes for c in text})


def as_matrix(table):
    """Text as codes and gaps filled, so that every peer can take it."""
    coded = as_codes(table)
    return np.ascontiguousarray(coded.fillna(coded.median()), np.float32)


def split(X, y, seed=0, most=None):
    """A shuffled 80/20 split, of at most so many rows."""
    rows = np.random.default_rng(seed).permutation(len(y))[:most]
    train, test = np.split(rows, [len(rows) * 4 // 5])
    by_row = X.iloc if isinstance(X, pd.DataFrame) else X
    return Split(by_row[train], y[train], by_row[test], y[test])


def load_split(folder, name, **options):
    table, y = load_table(folder, name)
    return split(as_matrix(table), y, **options)
