"""The out-of-bag error against the number of trees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.cuts import answers_by_count
from ..estimators.bagged import Bagged
from ..estimators.recall import unseen_rows
from ..kernels.language.memory import Array
from .models import fitted_model
from .scoring import find_mistakes, squared_losses

N_POINTS = 60


class OOBCurve(NamedTuple):
    """At each of `n_trees`: the `error`, which is the share of wrong classes or else the mean
    squared error, and the `loss`, which is the Brier score or else the same."""

    n_trees: Array
    error: Array
    loss: Array


def oob_curve(
    model: Any,
    X: Any,
    y: Any,
    *,
    held_out: bool = False,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
) -> OOBCurve:
    """How the out-of-bag error falls as trees are added, at up to 60 numbers of trees.

    X and y are the training rows, or else `held_out` ones. Each point counts the rows that some
    tree so far has left out, and takes no calibration or threshold into account. Of a quantile
    forest it judges the mean.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from quickwood import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> curve = oob_curve(RandomForestClassifier(random_state=0).fit(X, y), X, y)
    >>> print(curve.n_trees[[0, -1]], curve.error[-1] < curve.error[0])
    [  1 100] True
    """
    forest = fitted_model(model, Bagged)
    unseen, data = unseen_rows(forest, X, y, held_out, sample_weight, groups)
    counts = np.unique(np.geomspace(1, len(forest), N_POINTS).round().astype(int))
    points = []
    for answers in answers_by_count(unseen, counts.tolist()):
        rows = data.counted & ~np.isnan(answers[:, 0])
        errors = losses = squared_losses(forest, answers, data)
        if data.targets.classes:
            errors = find_mistakes(unseen.forest, answers, data)
        weights = rows * data.relative_weights
        points.append(
            [weights[rows] @ part[rows] / (weights.sum() or np.nan) for part in (errors, losses)]
        )
    return OOBCurve(counts, *np.array(points).T)
