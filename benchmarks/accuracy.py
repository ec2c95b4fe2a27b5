"""Held-out scores beside scikit-learn's, over several splits and seeds."""

import numpy as np
from sklearn.metrics import roc_auc_score

from . import data
from .harness import chosen, make, print_heading, print_row

MOST_ROWS = 10_000


def score(library, name, rows, seed, options):
    if name.startswith("anomaly"):
        model = make(library, "IsolationForest", options, random_state=seed).fit(rows.X)
        return roc_auc_score(rows.y_test, -model.score_samples(rows.X_test))
    model = make(library, f"RandomForest{rows.task}", options, random_state=seed)
    return model.fit(rows.X, rows.y).score(rows.X_test, rows.y_test)


def run(options):
    print(f"Accuracy, R² or an isolation forest's AUC, on at most {MOST_ROWS:,} rows.\n")
    print_heading("data", "splits", "quickwood", "scikit-learn", "difference ± standard error")
    for name in chosen(data.SHAPES, options):
        table, y = data.load_table(options.data, name)
        X = data.as_matrix(table)
        seeds = range(15 if len(y) > 2000 and "anomaly" not in name else 30)
        splits = [data.split(X, y, seed, MOST_ROWS) for seed in seeds]
        ours, theirs = (
            np.array(
                [score(library, name, rows, seed, options) for seed, rows in enumerate(splits)]
            )
            for library in ("quickwood", "scikit-learn")
        )
        error = np.std(ours - theirs, ddof=1) / len(seeds) ** 0.5
        print_row(
            name,
            len(seeds),
            f"{ours.mean():.4f}",
            f"{theirs.mean():.4f}",
            f"{np.mean(ours - theirs):+.4f} ± {error:.4f}",
        )
