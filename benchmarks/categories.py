"""Text columns as they come, beside integer codes and scikit-learn's subsets of levels."""

import math
import warnings
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from . import data
from .harness import chosen, make, print_heading, print_row, race

SETS = [
    "adult",
    "amazon_access",
    "flights",
    "ames",
    "beijing_air",
    "concrete + id",
    "california_housing + id",
    "california_housing + unique",
]
MOST_ROWS, SEEDS = 40_000, range(3)
SUBSET_LEVELS = 255


def with_useless_column(table, which):
    rng = np.random.default_rng(0)
    levels = {"id": rng.integers(0, 200, len(table)), "unique": rng.permutation(len(table))}
    return table.assign(id=levels[which].astype(str)) if which else table


def pooled(table):
    """scikit-learn takes only so many levels, so the rarest become one."""
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    commonest = {c: table[c].value_counts().index[: SUBSET_LEVELS - 1] for c in text}
    return table.assign(
        **{c: table[c].where(table[c].isin(commonest[c]), "rare").astype("category") for c in text}
    )


def mean_score(library, table, y, options, **parameters):
    scores = []
    for seed in SEEDS:
        rows = data.split(table, y, seed, MOST_ROWS)
        model = make(library, f"RandomForest{rows.task}", options, random_state=seed)
        if not parameters.keys() <= model.get_params().keys():
            return math.nan
        model.set_params(**parameters).fit(rows.X, rows.y)
        is_regression = rows.task == "Regressor"
        scores.append(
            model.score(rows.X_test, rows.y_test)
            if is_regression
            else roc_auc_score(rows.y_test, model.predict_proba(rows.X_test)[:, 1])
        )
    return float(np.mean(scores))


def run(options):
    warnings.filterwarnings("ignore", "X does not have valid")
    print(
        f"Held-out AUC or R² on at most {MOST_ROWS:,} rows, as the mean of {len(SEEDS)} splits.\n"
    )
    print_heading("data", "as it comes", "integer codes", "scikit-learn's subsets")
    for name in chosen(SETS, options):
        source, _, extra = name.partition(" + ")
        table, y = data.load_table(options.data, source)
        table = with_useless_column(table, extra)
        ours, codes = (
            mean_score("quickwood", t, y, options) for t in (table, data.as_codes(table))
        )
        subsets = mean_score(
            "scikit-learn", pooled(table), y, options, categorical_features="from_dtype"
        )
        print_row(name, *(f"{score:.4f}" for score in (ours, codes, subsets)))

    print("\nThe time to fit from a table with text, over that from the same data as numbers.\n")
    print_heading("data", "table, s", "ratio")
    for name in chosen(["flights", "beijing_air"], options):
        rows = data.split(*data.load_table(options.data, name))
        model = make("quickwood", f"RandomForest{rows.task}", options)
        numbers = data.as_codes(rows.X).to_numpy(float)
        times = race(
            {
                "table": partial(model.fit, rows.X, rows.y),
                "array": partial(model.fit, numbers, rows.y),
            },
            25,
        )
        print_row(name, times["table"], times["table"] / times["array"])
