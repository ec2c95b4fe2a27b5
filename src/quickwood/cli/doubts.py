"""Reasons not to trust a score."""

import numpy as np
import pandas as pd

from ..analysis.out_of_bag import sample_rows
from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..files.columns import CATEGORIES, NUMBERS
from ..inspection.evaluation import evaluate
from ..inspection.importances import Importances
from ..inspection.scores import Evaluation
from .dataset import ID_NAME, Dataset
from .training import Trained

MOST_ROWS, N_SUSPECTS, N_TREES = 5000, 3, 20
TOO_GOOD = 0.98  # AUC or R², from one column alone
LEAST_SUBJECTS, MOST_ROWS_A_SUBJECT = 20, 50


def find_doubts(
    data: Dataset, trained: Trained, oob: Evaluation | None, ranking: Importances
) -> list[str]:
    ids = _repeated_ids(data) if trained.rows.groups is None else []
    doubts = [*_duplicates(data), *ids, *_giveaways(data, ranking)]
    if trained.holdout and trained.held_out and trained.held_out.falls_short_of(oob):
        doubts.append(
            f"The model does clearly worse on {trained.holdout.words} than out of bag. For such "
            "rows, trust the lower score."
        )
    return doubts


def _duplicates(data: Dataset) -> list[str]:
    # Rows are told apart a column at a time, and most soon stand alone.
    rows, keys = np.arange(len(data.X)), pd.factorize(data.y)[0]
    for _, column in data.X.items():
        codes = pd.factorize(column.iloc[rows])[0] + 1
        keys = pd.factorize(keys * (codes.max(initial=0) + 1) + codes)[0]
        has_twin = np.bincount(keys)[keys] > 1
        rows, keys = rows[has_twin], keys[has_twin]
    if not len(rows):
        return []
    first, second = data.X.index[rows[keys == keys[0]][:2]]
    return [
        f"{len(rows) - len(np.unique(keys)):,} row(s) duplicate another in every column used, as "
        f"row {second} does row {first}. If they are copies, they flatter the score: remove them."
    ]


def _repeated_ids(data: Dataset) -> list[str]:
    doubts = []
    for name, column in data.X.items():
        kind, is_named = data.readings[name].kind, bool(ID_NAME.search(name))
        if kind != CATEGORIES and not (kind == NUMBERS and is_named):
            continue
        n_values = column.nunique()
        size = column.count() / n_values
        if size > 1.05 and (
            n_values >= LEAST_SUBJECTS / 2
            if is_named
            else n_values >= LEAST_SUBJECTS
            and size <= MOST_ROWS_A_SUBJECT
            and _shares_targets(column, data.y)
        ):
            doubts.append(
                f"{name!r} looks like a repeated id, with {size:.1f} rows for each of {n_values:,} "
                f"values. If the model is for new ones, the score flatters it: pass --group "
                f"{name!r}."
            )
    return doubts


def _shares_targets(column: pd.Series, y: object) -> bool:
    """Whether the column's values explain much more of the target than as many would by chance."""
    target = pd.Series(y, column.index)
    target = (target == target.mode()[0]).astype(float) if target.dtype.kind != "f" else target
    within = ((target - target.groupby(column, observed=True).transform("mean")) ** 2).sum()
    return bool(within / (column.count() - column.nunique()) < 0.75 * target.var())


def _giveaways(data: Dataset, ranking: Importances) -> list[str]:
    rows, doubts = sample_rows(np.ones(len(data.X), bool), MOST_ROWS), []
    kind = RandomForestClassifier if data.is_classification else RandomForestRegressor
    for name in list(ranking.ranked())[: N_SUSPECTS if data.X.shape[1] > 1 else 0]:
        X, y = data.X[[name]].iloc[rows], data.y[rows]
        result = evaluate(kind(N_TREES, min_samples_leaf=2, random_state=0).fit(X, y), X, y)
        title, score = ("AUC", result.auc) if data.is_classification else ("R²", result.r2)
        if score > TOO_GOOD:
            doubts.append(
                f"{name!r} alone predicts the target suspiciously well ({title} {score:.3f}). If "
                f"it is known only afterwards, or is derived from the target, pass --ignore "
                f"{name!r}."
            )
    return doubts
