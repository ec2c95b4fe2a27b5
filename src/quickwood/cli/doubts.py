"""Reasons not to trust a score."""

import numpy as np
import pandas as pd

from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..inspection.evaluation import evaluate
from ..inspection.importances import Importances
from ..inspection.scores import Evaluation
from ..kernels.language.memory import Array
from ..table.sampling import sample_rows
from .dataset import ID_NAME, Dataset
from .training import Trained

MOST_ROWS, N_SUSPECTS, N_TREES = 5000, 3, 20
TOO_GOOD = 0.98  # AUC or R², from one column alone
LEAST_SUBJECTS, MOST_ROWS_A_SUBJECT = 20, 50
LARGEST_SUBJECT = 0.1  # as a share of the rows
SHARED, SMOOTH = 0.75, 0.2  # a share of the variance, and a correlation between neighbours


def find_doubts(
    data: Dataset, trained: Trained, oob: Evaluation | None, ranking: Importances
) -> list[str]:
    ids = _repeated_ids(data) if trained.rows.groups is None else []
    doubts = [*_duplicates(data), *ids[:N_SUSPECTS], *_giveaways(data, ranking)]
    for holdout, score in trained.checks:
        if score.falls_short_of(oob or trained.checks[0].score):
            doubts.append(
                f"The model does clearly worse on {holdout.words}. For such rows, trust that score."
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
    first, second = map(data.file.conventions.name_row, data.X.index[rows[keys == keys[0]][:2]])
    return [
        f"{len(rows) - len(np.unique(keys)):,} row(s) duplicate another in every column used, as "
        f"{second} does {first}. If they are copies, they flatter the score: remove them."
    ]


def _repeated_ids(data: Dataset) -> list[str]:
    """Leaving an id out of the columns is no cure, since the others still tell its rows apart."""
    unused = [name for name in data.table if name in data.left_out and ID_NAME.search(name)]
    doubts = []
    used = [name for name in data.X if name not in data.measures]
    for name, column in [*data.X[used].items(), *data.table.loc[data.X.index, unused].items()]:
        kind = column.dtype.kind
        if kind in "bMm":
            continue  # truths and times are no ids
        is_ordered = kind in "iuf"
        codes, distinct = pd.factorize(column, sort=is_ordered)
        size = np.count_nonzero(codes >= 0) / max(len(distinct), 1)
        if size < 1.05 or len(distinct) < LEAST_SUBJECTS:
            continue
        if ID_NAME.search(name) or (
            size <= MOST_ROWS_A_SUBJECT and _acts_like_an_id(codes, data.y, is_ordered)
        ):
            doubts.append(
                f"{name!r} looks like a repeated id, with {size:.1f} rows for each of "
                f"{len(distinct):,} values. If the model is for new ones, the score flatters it: "
                f"pass --group {name!r}."
            )
    return doubts


def _acts_like_an_id(codes: Array, y: Array, is_ordered: bool) -> bool:
    """Whether rows of one value share their target, while neighbouring values do not."""
    target = (y if y.dtype.kind == "f" else 1.0 * (y == pd.Series(y).mode()[0]))[codes >= 0]
    codes, target = codes[codes >= 0], target - target.mean()
    sizes = np.bincount(codes)
    if sizes.max() > LARGEST_SUBJECT * len(codes):  # as the zeros of a measure are
        return False
    means = np.bincount(codes, target) / sizes
    within = ((target - means[codes]) ** 2).sum() / (len(codes) - len(sizes))
    pairs = np.sqrt(sizes[1:] * sizes[:-1]) @ (means[1:] * means[:-1])
    is_smooth = is_ordered and pairs > SMOOTH * sizes @ means**2
    return bool(within < SHARED * target.var() and not is_smooth)


def _giveaways(data: Dataset, ranking: Importances) -> list[str]:
    if data.X.shape[1] == 1:
        return []
    rows, doubts = sample_rows(len(data.X), MOST_ROWS), []
    kind = RandomForestClassifier if data.is_classification else RandomForestRegressor
    for name in list(ranking.ranked())[:N_SUSPECTS]:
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
