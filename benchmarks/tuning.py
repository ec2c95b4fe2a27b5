"""The number of trees, the searches, and the cost of out-of-bag scores."""

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import quickwood

from . import data
from .harness import best_of, chosen, lead, make, print_heading, print_row, race, seconds

MOST_ROWS = 50_000
GRID = {
    "max_features": [0.15, 0.3, 0.5, 0.8],
    "max_depth": [4, 8, 12, 20, None],
    "min_samples_split": [2, 5, 10, 20, 50],
}
GRID_SETS = ["diabetes", "concrete", "magic"]
GRID_ROWS = 5000  # scikit-learn's 500 fits on more would take an hour


def load(name, options, seed=0):
    rows = data.split(*data.load_table(options.data, name), seed, MOST_ROWS)
    return rows, make("quickwood", f"RandomForest{rows.task}", options, random_state=seed)


def repeats(rows):
    return 20 if len(rows.y) < 3000 else 3


def held_out_loss(model, rows):
    if rows.task == "Regressor":
        return np.mean((model.predict(rows.X_test) - rows.y_test) ** 2)
    truth = rows.y_test[:, None] == model.classes_
    return np.mean(((model.predict_proba(rows.X_test) - truth) ** 2).sum(axis=1))


def compare_tree_counts(name, options):
    (rows, model), counts, scores = load(name, options), [], {"auto": [], 1000: []}
    for seed in range(repeats(rows)):
        for size, found in scores.items():
            model.set_params(n_estimators=size, random_state=seed).fit(rows.X, rows.y)
            found.append(model.score(rows.X_test, rows.y_test))
            counts += [model.n_estimators_] * (size == "auto")
    shown = [f"{np.mean(found):.4f} ± {np.std(found, ddof=1):.4f}" for found in scores.values()]
    print_row(name, round(np.median(counts)), *shown)


def compare_grids(name, options):
    rows = data.load_split(options.data, name, most=GRID_ROWS)
    ours, theirs = (
        make(library, f"RandomForest{rows.task}", options)
        for library in ("quickwood", "scikit-learn")
    )
    search = quickwood.OOBSearch(ours, GRID, verbose=False)
    peer = GridSearchCV(theirs.set_params(n_jobs=1), GRID, cv=5, n_jobs=options.threads)
    time, peer_time = best_of(lambda: search.fit(*rows[:2])), seconds(lambda: peer.fit(*rows[:2]))
    scores = (f"{each.score(*rows[2:]):.4f}" for each in (search, peer))
    print_row(name, len(rows.y), time, lead(f"grid search: {name}", time, peer_time), *scores)


def compare_with_defaults(name, options):
    rows, model = load(name, options)
    search = quickwood.OOBSearch(model, verbose=False)
    scored = clone(model).set_params(oob_score=True)
    times = race(
        {each: lambda each=each: each.fit(*rows[:2]) for each in (model, search, scored)}, 5.0
    )
    gains, ratios = [], []
    for seed in range(repeats(rows)):
        rows, default = load(name, options, seed)
        both = default.fit(*rows[:2]), quickwood.OOBSearch(default, verbose=False).fit(*rows[:2])
        gains.append(both[1].score(*rows[2:]) - both[0].score(*rows[2:]))
        ratios.append(1 - held_out_loss(both[1], rows) / held_out_loss(both[0], rows))
    gain = f"{np.mean(gains):+.4f} ± {np.std(gains, ddof=1) / len(gains) ** 0.5:.4f}"
    overhead = f"{times[scored] / times[model] - 1:+.0%}"
    print_row(name, times[search] / times[model], gain, f"{np.mean(ratios):+.1%}", overhead)


def run(options):
    print_heading("data", "trees of auto", "score", "score of 1,000 trees")
    for name in chosen(data.SUPERVISED, options, "auto"):
        compare_tree_counts(name, options)
    print()
    print_heading("data", "rows", "ours, s", "GridSearchCV", "our score", "its score")
    for name in chosen(GRID_SETS, options, "grid"):
        compare_grids(name, options)
    print()
    print_heading("data", "search, in fits", "gain in score", "loss saved", "oob_score adds")
    for name in chosen(data.SUPERVISED, options, "search"):
        compare_with_defaults(name, options)
