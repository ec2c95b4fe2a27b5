"""The test errors of table 2 in Breiman, "Random Forests", Machine Learning 45, 2001."""

import math

import numpy as np

from . import data
from .harness import chosen, make, print_heading, print_row

PUBLISHED = {
    "glass": 20.6,
    "breast_cancer": 2.9,
    "diabetes": 24.2,
    "sonar": 15.9,
    "ecoli": 12.8,
    "votes": 4.1,
    "letter": 3.5,
}
N_SPLITS, LETTER_ROWS, LETTER_SEEDS = 100, 15_000, 5


def list_splits(name, n_rows):
    if name == "letter":
        return [np.split(np.arange(n_rows), [LETTER_ROWS])] * LETTER_SEEDS
    orders = (np.random.default_rng(seed).permutation(n_rows) for seed in range(N_SPLITS))
    return [np.split(order, [n_rows - round(n_rows / 10)]) for order in orders]


def percent_wrong(library, X, y, train, test, seed, options):
    """Of the forest with the lower out-of-bag error: one feature a split, or int(log2 M + 1)."""
    shared = {"oob_score": True, "random_state": seed, "n_jobs": 1 if len(y) < 1000 else -1}
    forests = [
        make(library, "RandomForestClassifier", options, max_features=count, **shared)
        for count in (1, int(math.log2(X.shape[1]) + 1))
    ]
    best = max(forests, key=lambda forest: forest.fit(X[train], y[train]).oob_score_)
    return 100 * (1 - best.score(X[test], y[test]))


def run(options):
    print("Test errors in %, with standard errors over the splits.\n")
    print_heading("data", "published", "quickwood", "scikit-learn")
    for name in chosen(PUBLISHED, options):
        table, y = data.load_table(options.data, name)
        X, splits, cells = data.as_matrix(table), list_splits(name, len(y)), []
        for library in "quickwood", "scikit-learn":
            errors = [
                percent_wrong(library, X, y, *s, seed, options) for seed, s in enumerate(splits)
            ]
            cells.append(
                f"{np.mean(errors):.1f} ± {np.std(errors, ddof=1) / len(errors) ** 0.5:.1f}"
            )
        print_row(name, PUBLISHED[name], *cells)
