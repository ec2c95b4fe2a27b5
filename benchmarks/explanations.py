"""SHAP values, importances and partial dependence, each beside its fastest peer."""

import shapiq
from sklearn import inspection

import quickwood

from . import data
from .harness import chosen, lead, make, print_heading, print_row, race

SETS = ["adult", "california_housing", "letter", "concrete", "dna"]
MOST_ROWS = 20_000  # for the peers' sake
DEPENDENCE_ROWS = 1000


def ratio(job, ours, theirs):
    ours()  # the first call loads the kernels
    return lead(job, *race({"ours": ours, "theirs": theirs}).values())


def fit_both(name, options, most=None):
    """The same forest in both libraries."""
    rows = data.load_split(options.data, name, most=most)
    model = make("quickwood", f"RandomForest{rows.task}", options).fit(rows.X, rows.y)
    return rows, model, quickwood.to_sklearn(model)


def compare_shap(name, options):
    rows, model, twin = fit_both(name, options)
    peer, many = shapiq.TreeExplainer(twin, min_order=1), rows.X_test[:256]

    def against_peer(rows, n_jobs):
        # The peer stays on one thread, since its own n_jobs makes it many times slower.
        ours = model.set_params(n_jobs=n_jobs)
        job = f"SHAP: {name}, {len(rows)} row(s), {n_jobs} thread(s)"
        return ratio(job, lambda: quickwood.shap_values(ours, rows), lambda: peer.explain_X(rows))

    print_row(
        name,
        against_peer(many, 1),
        against_peer(many[:1], 1),
        against_peer(many[:1], options.threads),
    )


def compare_with_scikit_learn(name, options):
    rows, model, twin = fit_both(name, options, MOST_ROWS)
    some, (second, first) = rows.X[:DEPENDENCE_ROWS], model.feature_importances_.argsort()[-2:]

    def dependence(features, **how):
        return ratio(
            f"partial dependence: {name}, {how or 'one column'}",
            lambda: quickwood.partial_dependence(model, some, features, **how),
            lambda: inspection.partial_dependence(twin, some, features, method="brute", **how),
        )

    print_row(
        name,
        ratio(
            f"importances: {name}",
            lambda: quickwood.importances(model, rows.X, rows.y),
            lambda: inspection.permutation_importance(twin, rows.X, rows.y, n_repeats=1),
        ),
        dependence([first]),
        dependence([first], kind="individual"),
        dependence([first, second], grid_resolution=20),
    )


def run(options):
    print_heading("data", "SHAP, 256 rows", "1 row", "1 row, ours on all threads")
    for name in chosen(SETS, options, "shap"):
        compare_shap(name, options)
    print()
    print_heading("data", "permutation", "partial dependence", "of each row", "in two columns")
    for name in chosen(SETS, options, "inspection"):
        compare_with_scikit_learn(name, options)
