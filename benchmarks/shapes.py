"""Awkward shapes of data, small and large: from NumPy, from a table and from the command line."""

import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import data
from .commands import python
from .harness import MODULES, chosen, lead, make, print_heading, print_row, race, really_ran

LARGE_TREES = 20
# What a user would write to get a saved model with a score. The command also ranks the columns.
PEER_FIT = """
import pandas, pickle
from {} import RandomForest{} as Forest
X = pandas.read_parquet("table.parquet")
y = X.pop("target")
with open("model.pickle", "wb") as file:
    pickle.dump(Forest(oob_score=True, **{}).fit(X, y), file)
"""


def plain(n_rows, n_columns, n_classes=2, noise=1.0):
    return data.generate(n_rows, n_columns, n_classes, noise=noise, seed=1)


def two_valued(n_rows, n_columns):
    X, y = plain(n_rows, n_columns)
    return (np.linspace(-0.5, 2, n_columns) < X).astype(np.float32), y


def tied(n_rows, n_columns):
    X, y = plain(n_rows, n_columns, 0)
    return X.round().clip(-1, 1), y


def rare(n_rows, n_columns):
    X, y = plain(n_rows, n_columns, 200)
    return X, (y == 0).astype(int)


class Shape(NamedTuple):
    generate: Callable
    small: tuple[int, int] = (2000, 20)
    large: tuple[int, int] = (200_000, 20)
    parameters: dict = {}  # noqa: RUF012


SHAPES = {
    "tall": Shape(plain, (10_000, 5), (1_000_000, 5)),
    "wide": Shape(plain, (50, 2000), (100, 50_000)),
    "two-valued": Shape(two_valued, (2000, 100), (100_000, 200)),
    "ties": Shape(tied),
    "noise": Shape(partial(plain, noise=1e9)),
    "1,000 classes": Shape(partial(plain, n_classes=1000), (3000, 20), (12_000, 20)),
    "rare class": Shape(rare, large=(500_000, 20)),
    "depth 4": Shape(plain, large=(500_000, 20), parameters={"max_depth": 4}),
    "leaves of 100": Shape(partial(plain, n_classes=0), parameters={"min_samples_leaf": 100}),
}


def rows_of(shape, size):
    """As many rows to predict as to learn from."""
    X, y = shape.generate(2 * size[0], size[1])
    return data.Split(X[::2].copy(), y[::2], X[1::2].copy(), y[1::2])


def compare(job, models, X, y, X_test):
    """A peer that is behind another in both jobs is dropped from the models."""
    fits = race({name: partial(model.fit, X, y) for name, model in models.items()}, 1.0)
    assert all(really_ran(*each) for each in models.items())
    uses = race({name: partial(model.predict, X_test) for name, model in models.items()}, 0.3)
    for name in list(models)[1:]:
        if all(times[name] > min(list(times.values())[1:]) for times in (fits, uses)):
            del models[name]
    return lead(f"fit: {job}", *fits.values()), lead(f"predict: {job}", *uses.values())


def compare_commands(job, table, rows, parameters, peer):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in parameters.items()]
    task = "regression" if rows.task == "Regressor" else "classification"
    ours = "-m", "quickwood", "fit", "table.parquet", "-t", "target", "-m", "m.qwf", "--task", task
    script = PEER_FIT.format(MODULES[peer][0], rows.task, parameters | {"n_jobs": -1})
    with tempfile.TemporaryDirectory() as folder:
        table.assign(target=rows.y).to_parquet(Path(folder, "table.parquet"))
        commands = (*ours, *flags), ("-W", "ignore", "-c", script)
        times = race({each: partial(python, folder, *each) for each in commands}, 1.0)
    return lead(f"the command fit: {job}", *times.values())


def compile_rare_kernels(options):
    """A slow job is timed only once, and compiling is the startup suite's to measure."""
    X, y = plain(200, 5, 0)
    make("quickwood", "RandomForestRegressor", options, max_depth=2).fit(X, y).predict(X)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X).add_prefix("x").assign(target=y).to_parquet(Path(folder, "table.parquet"))
        python(folder, "-m", "quickwood", "fit", "table.parquet", "-t", "target", "-m", "m.qwf")


def run(options):
    warnings.simplefilter("ignore")  # of many classes in few rows
    print("The fastest peer's time over ours.\n")
    compile_rare_kernels(options)
    titles = "fit", "predict", "fit, table", "predict, table", "command"
    print_heading("shape", "rows x columns", "trees", *titles)
    for name in chosen(SHAPES, options):
        shape = SHAPES[name]
        for size in shape.small, shape.large:
            rows, shown = rows_of(shape, size), "{:,} x {:,}".format(*size)
            n_trees = LARGE_TREES if size[0] > 10_000 else options.trees
            parameters, job = shape.parameters | {"n_estimators": n_trees}, f"{name}, {shown}"
            models = {
                n: make(n, f"RandomForest{rows.task}", options, **parameters) for n in MODULES
            }
            models = {library: model for library, model in models.items() if model is not None}
            tables = [pd.DataFrame(X).add_prefix("x") for X in (rows.X, rows.X_test)]
            leads = [
                *compare(job, models, *rows[:3]),
                *compare(f"{job}, from a table", models, tables[0], rows.y, tables[1]),
                compare_commands(job, tables[0], rows, parameters, list(models)[-1]),
            ]
            print_row(name, shown, n_trees, *leads)
