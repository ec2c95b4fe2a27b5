"""Proximities, clusters, wrong labels, gaps and the selection of columns."""

import warnings

import numpy as np
from boruta import BorutaPy
from sklearn.datasets import make_friedman1
from sklearn.impute import IterativeImputer
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import quickwood

from . import data
from .harness import (
    chosen,
    in_fresh_process,
    lead,
    make,
    peak_megabytes,
    print_heading,
    print_row,
    seconds,
)

MANY_ROWS = 200_000
GAP_SETS, GAP_ROWS, GAP_SHARE = ["concrete", "california_housing", "magic", "diabetes"], 2500, 0.2
AT_SCALE = {
    "RF-GAP times y": lambda model, X, y: quickwood.proximities(model, X, y, kind="gap") @ y,
    "5 nearest of every row": lambda model, X, y: quickwood.proximities(model, X).nearest(5),
    "outlier scores": quickwood.outlier_scores,
    "clusters": lambda model, X, y: quickwood.ForestClustering(n_jobs=model.n_jobs).fit(X),
}


def measure_at_scale(job, name, options):
    rows = data.load_split(options.data, name, most=MANY_ROWS * 5 // 4)
    model = make("quickwood", f"RandomForest{rows.task}", options).fit(rows.X, rows.y)
    times = []
    megabytes = peak_megabytes(
        lambda: times.append(seconds(lambda: AT_SCALE[job](model, *rows[:2])))
    )
    return times[0], megabytes


def measure_clusters(options):
    table, species = data.load_table(options.data, "penguins")
    models = (quickwood.ForestClustering(random_state=seed) for seed in range(10))
    scores = [adjusted_rand_score(species, m.fit_predict(table.iloc[:, :5])) for m in models]
    print(f"Penguins: adjusted Rand index {np.median(scores):.2f}, at least {min(scores):.2f}")


def measure_outliers(name, options):
    rows = data.load_split(options.data, name)
    is_wrong = np.arange(len(rows.y)) % 50 == 0
    y = np.where(is_wrong, (rows.y + 1) % (rows.y.max() + 1), rows.y)
    model = make("quickwood", "RandomForestClassifier", options).fit(rows.X, y)
    scores = quickwood.outlier_scores(model, rows.X, y)
    print_row(
        name,
        roc_auc_score(is_wrong, scores),
        is_wrong[np.argsort(-scores)[: is_wrong.sum()]].mean(),
    )


def compare_imputers(name, options):
    X = data.load_split(options.data, name, most=GAP_ROWS).X.astype(float)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    is_gap = np.random.default_rng(0).random(X.shape) < GAP_SHARE
    old, new = np.split(np.where(is_gap, np.nan, X), [len(X) * 3 // 4])

    def measure(imputer):
        filled = []
        time = seconds(lambda: filled.extend([imputer.fit_transform(old), imputer.transform(new)]))
        return time, np.sqrt(np.mean((np.vstack(filled) - X)[is_gap] ** 2))

    ours = measure(
        quickwood.ForestImputer(n_estimators=options.trees, n_jobs=options.threads, random_state=0)
    )
    with warnings.catch_warnings(action="ignore"):  # it never converges
        theirs = measure(IterativeImputer(make("scikit-learn", "RandomForestRegressor", options)))
    print_row(name, ours[0], lead(f"impute: {name}", ours[0], theirs[0]), ours[1], theirs[1])


def compare_selectors(seed, options):
    X, y = make_friedman1(2000, 50, noise=1, random_state=seed)
    forest = make(
        "scikit-learn", "RandomForestRegressor", options, max_depth=5
    )  # as Boruta advises
    ours = quickwood.BorutaSelector(n_jobs=options.threads, random_state=0)
    theirs = BorutaPy(forest, n_estimators="auto", random_state=0)
    time, peer_time = (seconds(lambda each=each: each.fit(X, y)) for each in (ours, theirs))
    kept = (f"{each.support_[:5].sum()} + {each.support_[5:].sum()}" for each in (ours, theirs))
    print_row(seed, time, lead(f"select: seed {seed}", time, peer_time), *kept)


def run(options):
    print_heading("job on 200,000 rows", "data", "s", "peak MB")
    for job in chosen(AT_SCALE, options, "scale"):
        for name in "flights", "beijing_air":
            print_row(job, name, *in_fresh_process(measure_at_scale, job, name, options))
    print()
    if chosen(["penguins"], options, "clusters"):
        measure_clusters(options)
    print()
    print_heading("2% of labels wrong", "AUC", "share of the top 2%")
    for name in chosen(
        ["penguins", "breast_cancer", "dna", "letter", "adult"], options, "outliers"
    ):
        measure_outliers(name, options)
    print()
    print_heading("20% of cells missing", "ours, s", "IterativeImputer", "our RMSE", "its RMSE")
    for name in chosen(GAP_SETS, options, "imputer"):
        compare_imputers(name, options)
    print()
    print_heading("Friedman's problem, seed", "ours, s", "Boruta", "we keep", "it keeps")
    for seed in chosen(range(2), options, "boruta"):
        compare_selectors(seed, options)
