"""Quantiles beside the quantile-forest package, and how often intervals and sets cover."""

from functools import partial

import numpy as np
import quantile_forest

import quickwood

from . import data
from .harness import chosen, lead, make, print_heading, print_row, race

MOST_ROWS = 50_000
QUANTILES = [0.05, 0.5, 0.95]
REGRESSIONS = ["concrete", "ames", "california_housing", "beijing_air"]
CLASSIFICATIONS = ["adult", "amazon_access", "anomaly_mammography", "covertype", "letter"]


def compare_quantiles(name, leaf, options):
    rows = data.load_split(options.data, name, most=MOST_ROWS)
    settings = {"n_jobs": options.threads, "min_samples_leaf": leaf, "random_state": 0}
    models = [
        package.RandomForestQuantileRegressor(options.trees, **settings)
        for package in (quickwood, quantile_forest)
    ]
    ratios = []
    for method, arguments in ("fit", rows[:2]), ("predict", (rows.X_test, QUANTILES)):
        times = race({model: partial(getattr(model, method), *arguments) for model in models})
        ratios.append(lead(f"{method} quantiles: {name}, leaves of {leaf}", *times.values()))
    misses = (rows.y_test[:, None] - model.predict(rows.X_test, QUANTILES) for model in models)
    ours, theirs = (np.mean(miss * (QUANTILES - 1.0 * (miss < 0))) for miss in misses)
    print_row(name, leaf, *ratios, ours / theirs)


def measure_intervals(name, options):
    rows = data.split(*data.load_table(options.data, name), most=MOST_ROWS)
    model = make("quickwood", "RandomForestQuantileRegressor", options, oob_score=True)
    residuals, cells = np.abs(rows.y - model.fit(rows.X, rows.y).oob_prediction_), []
    for coverage in 0.8, 0.9, 0.95:
        lower, upper = model.predict_interval(rows.X_test, coverage).T
        covered = np.mean((lower <= rows.y_test) & (rows.y_test <= upper))
        width = np.mean(upper - lower) / (2 * np.quantile(residuals, coverage))
        cells.append(f"{covered:.3f}, {width:.2f}")
    print_row(name, len(rows.y_test), *cells)


def measure_sets(name, options):
    rows = data.split(*data.load_table(options.data, name), most=MOST_ROWS)
    model = make("quickwood", "RandomForestClassifier", options, oob_score=True)
    sets = model.fit(rows.X, rows.y).predict_set(rows.X_test, 0.9)
    covered, sizes = sets[np.arange(len(sets)), rows.y_test], np.bincount(rows.y_test)
    by_class = np.bincount(rows.y_test, covered) / sizes
    worst = f"{by_class.min():.3f} of {sizes[by_class.argmin()]:,} rows"
    print_row(name, covered.mean(), worst, sets.sum(axis=1).mean())


def run(options):
    print("Ratios are the package's time over ours, and our pinball loss over its.\n")
    print_heading("data", "min_samples_leaf", "fit", "predict", "loss")
    for name in chosen(REGRESSIONS, options, "quantiles"):
        for leaf in 1, 10:
            compare_quantiles(name, leaf, options)
    print("\nThe coverage, and the mean width as a share of a constant interval's.\n")
    print_heading("data", "test rows", "asking for 0.8", "0.9", "0.95")
    for name in chosen(REGRESSIONS, options, "intervals"):
        measure_intervals(name, options)
    print()
    print_heading("data", "covered, asking for 0.9", "worst class", "mean size of a set")
    for name in chosen(CLASSIFICATIONS, options, "sets"):
        measure_sets(name, options)
