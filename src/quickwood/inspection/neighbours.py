"""Which rows a forest sees as alike, and which as unlike their class."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.membership import find_members
from ..analysis.out_of_bag import Unseen, averaged
from ..analysis.proximity import Proximities
from ..estimators.bagged import Bagged
from ..estimators.ensemble import Ensemble
from ..estimators.recall import recall, unseen_rows, weigher
from ..forest.members import find_members_of
from ..kernels.language.memory import Array
from ..kernels.walk import BAGS_AT_ONCE
from .models import fitted_model

KINDS = "classic", "oob", "gap"


def proximities(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    kind: str = "classic",
    rows: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
) -> Proximities:
    """How near the rows of X are to each other, or new `rows` to them, by the leaves they share.

    Parameters
    ----------
    X, y, sample_weight, groups
        The training rows. The classic kind needs only X, which may then be any rows.

    kind : {'classic', 'oob', 'gap'}
        The share of all trees in which two rows meet. Or that share among the trees that saw
        neither. Or RF-GAP (Rhodes, Cutler and Moon): the weight that the second row has in the
        first one's out-of-bag prediction, or in a new row's prediction.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from quickwood import RandomForestRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> model = RandomForestRegressor(oob_score=True, random_state=0).fit(X, y)
    >>> np.allclose(proximities(model, X, y, kind="gap") @ y, model.oob_prediction_)
    True
    """
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {KINDS}, not {kind!r}.")
    model = fitted_model(model, Ensemble if kind == "classic" else Bagged)
    new = None if rows is None else model._read_rows(rows)
    if kind == "classic":
        training = Unseen(model._forest, None, model._read_rows(X), model.n_jobs)
        ones = np.ones(training.X.shape[0])
        members = find_members(training, lambda _: ones, np.arange(len(ones)), as_shares=False)
        leaves = find_members_of(members, training.X if new is None else new, model.n_jobs)
        return Proximities(members, leaves, model.n_jobs, new is None)
    if y is None:
        raise ValueError(f"kind={kind!r} needs y too, to find the trees' bags.")
    advice, needs_out_of_bag = "Or use kind='classic'.", kind == "oob" or new is None
    data = model._read_known(X, y, sample_weight)
    training, data = recall(
        model, data, sample_weight, groups, advice, needs_out_of_bag=needs_out_of_bag
    )
    training = replace(training, forest=model._forest)
    numbers = np.arange(data.X.shape[0])
    pairs = None
    if kind == "gap":
        members = find_members(training, weigher(model, training, data), numbers, as_shares=True)
    else:
        # For each batch of trees and each row, a bit for every tree that did not see it.
        missed = [
            ~marks.view(np.uint64) & np.uint64(2 ** len(trees) - 1)
            for trees, marks in training.batches()
        ]

        def weigh(tree: int) -> Array:
            return 1.0 * (missed[tree // BAGS_AT_ONCE] >> np.uint64(tree % BAGS_AT_ONCE) & 1)

        members = find_members(training, weigh, numbers, as_shares=False)
        pairs = _Pairs(missed, new is None)
    leaves = (
        training.members(members) if new is None else find_members_of(members, new, model.n_jobs)
    )
    return Proximities(members, leaves, model.n_jobs, new is None, pairs)


class _Pairs:
    """Counts the trees that saw neither of two rows."""

    def __init__(self, missed: list[Array], is_square: bool) -> None:
        self.missed, self.is_square = missed, is_square

    def __call__(self, rows: Array, others: Array) -> Array:
        both = (
            bits[others] & bits[rows] if self.is_square else bits[others] for bits in self.missed
        )
        return np.sum([np.bitwise_count(bits) for bits in both], axis=0)


def similar_rows(model: Any, X: Any, rows: Any, n: int = 5) -> tuple[Array, Array]:
    """For each of some `rows`, the positions of the n most like it in X, and their proximities.

    Examples
    --------
    >>> from quickwood import RandomForestRegressor
    >>> X = [[0], [1], [5], [9]]
    >>> model = RandomForestRegressor(random_state=0).fit(X, [0, 1, 5, 9])
    >>> similar_rows(model, X, [[8.5]], n=2)[0]
    array([[3, 2]])
    """
    return proximities(model, X, rows=rows).nearest(n)


def outlier_scores(
    model: Any,
    X: Any,
    y: Any,
    *,
    held_out: bool = False,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
) -> Array:
    """How badly each training row, or `held_out` row, fits its class. Wrong labels come out on top.

    A row's RF-GAP proximities to its own class add up to its out-of-bag share for that class. The
    score is the logarithm of how many times less that is than the class's median, so a typical row
    has 0 and a hard class does not crowd the top. For a regression it is the size of the out-of-bag
    error, in multiples of the mean size. A row that every tree saw has NaN.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from quickwood import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> model = RandomForestClassifier(random_state=0).fit(X, y)
    >>> print(outlier_scores(model, X, y).argmax())
    7
    """
    model = fitted_model(model, Bagged)
    unseen, data = unseen_rows(model, X, y, held_out, sample_weight, groups)
    totals, n_votes = replace(unseen, forest=model._forest).totals()
    answers, is_known = averaged(totals, n_votes), data.counted & (n_votes > 0)
    if not is_known.any():
        raise ValueError("Every tree saw every row, so none can be scored. Grow more trees.")
    if not data.targets.classes:
        misses = np.abs(answers - data.targets.columns.T)
        usual = misses[is_known].mean(axis=0)
        return (misses / np.where(usual > 0, usual, 1)).max(axis=1)
    answers = np.pad(answers, [(0, 0), (0, data.targets.n_channels - answers.shape[1])])
    firsts, scores = np.cumsum([0, *unseen.forest.output_sizes[:-1]]), []
    for channels in data.targets.columns + firsts[:, None]:
        # One vote more keeps a share of 0 finite, and in proportion to the evidence.
        own = answers[np.arange(len(answers)), channels] + 1 / n_votes[data.counted].mean()
        usual = np.ones(len(answers))
        for channel in np.unique(channels[is_known]):
            usual[channels == channel] = np.median(own[is_known & (channels == channel)])
        scores.append(np.log(usual / own))
    return np.max(scores, axis=0)
