"""Keep every column that bears on the target (Boruta, after Kursa and Rudnicki)."""

from dataclasses import field
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import bdtr
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from ..estimators.bagged import Bagged
from ..estimators.parameters import Parameter, at_least, one_of, with_parameters
from ..inspection.importances import importances
from ..kernels.language.memory import Array
from ..learn.settings import UNLIMITED
from ..progress import progress_bar
from ..table.containers import open_table, take_columns
from ..table.targets import as_columns, looks_like_classes
from .base import OnTables

LEAST_SHADOWS = 50


@with_parameters
class BorutaSelector(SelectorMixin, OnTables):
    """Keeps all columns that bear on the target, even those that others could stand in for.

    In each round a forest learns from the columns and from shuffled copies, their shadows. A column
    scores a hit if its out-of-bag permutation importance beats every shadow's. Clearly more hits
    than half confirm it, and clearly fewer reject it.

    Attributes
    ----------
    support_, support_weak_ : arrays of bool
        The confirmed columns, which are kept, and those still undecided after `max_iter` rounds.

    importances_ : array
        Each column's mean importance in the rounds that it took part in.

    n_iter_ : int
        The rounds that it took.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(300, 10, random_state=0)
    >>> BorutaSelector(random_state=0).fit(X, y).get_support(indices=True)
    array([0, 1, 2, 3, 4])
    """

    estimator: Any = field(default=None, kw_only=False)
    task: str = "auto"
    alpha: float = 0.05
    max_iter: int = 40

    _own_parameters: ClassVar = {
        "estimator": Parameter(
            [Bagged, None],
            "a quickwood forest or None",
            "The forest to fit, in place of one of `n_estimators` trees.",
        ),
        "task": one_of(
            "auto",
            "classification",
            "regression",
            meaning="Unless `estimator` settles it. 'auto' takes text, or up to 20 whole numbers, "
            "as classes.",
        ),
        "alpha": Parameter(
            [Interval(Real, 0, 0.5, closed="right")],
            "float",
            "The chance allowed in each round that any undecided column is decided by luck.",
        ),
        "max_iter": Parameter([at_least(1)], "int", "The most rounds."),
    }

    def fit(self, X: Any, y: Any) -> Self:
        """Judge the columns of X."""
        return self._fit_atomically(X, y)

    def transform(self, X: Any) -> Any:
        """The confirmed columns, in the same kind of table."""
        check_is_fitted(self)
        places = self._schema.locate(open_table(X), type(self).__name__)
        return take_columns(X, np.array(places)[self.support_].tolist())

    def _check_estimator(self) -> None:
        if not self.estimator.bootstrap:
            raise ValueError("Columns are judged out of bag, so estimator needs bootstrap=True.")
        if not isinstance(self.estimator.categorical_features, str | None):
            raise ValueError("Give categorical_features to the selector, not to its estimator.")

    def _fit(self, X: Any, matrix: Array, y: Any, rng: np.random.Generator) -> None:
        if self.estimator is not None:
            self._check_estimator()
        n_columns, targets = matrix.shape[1], as_columns(y, len(matrix), None)
        y = targets[0] if len(targets) == 1 else targets.T
        for_classes = (
            looks_like_classes(y) if self.task == "auto" else self.task == "classification"
        )
        verdicts, hits, totals, n_rounds = np.zeros((4, n_columns))  # 1 confirms, and -1 rejects
        with progress_bar(self.max_iter, "Judging columns", "round") as bar:
            for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
                columns = np.flatnonzero(verdicts >= 0)
                found, bar_to_beat = self._play_round(matrix, y, columns, for_classes, rng)
                hits[columns] += found > max(bar_to_beat, 0)
                totals[columns] += found
                n_rounds[columns] += 1
                is_open = verdicts == 0
                level = self.alpha / is_open.sum()
                verdicts[is_open & (bdtr(self.n_iter_ - hits, self.n_iter_, 0.5) < level)] = 1
                verdicts[is_open & (bdtr(hits, self.n_iter_, 0.5) < level)] = -1
                bar.update()
                if verdicts.all():
                    break
        self.support_, self.support_weak_ = verdicts > 0, verdicts == 0
        self.importances_ = totals / n_rounds

    def _play_round(
        self, matrix: Array, y: Array, columns: Array, for_classes: bool, rng: np.random.Generator
    ) -> tuple[Array, float]:
        """The columns' importances, and the best shadow's."""
        # Shadows come from rejected columns too. The luckiest of all columns is still in the
        # running, and a dwindling number of shadows would be easy for it to beat.
        shadows = np.resize(np.arange(matrix.shape[1]), max(matrix.shape[1], LEAST_SHADOWS))
        both, seed = np.append(columns, shadows), rng.integers(UNLIMITED)
        usual = self._new_forest(for_classes, max_features="auto", min_samples_leaf=3)
        forest = self._set_up(
            usual if self.estimator is None else clone(self.estimator), both, seed
        )
        rows = np.hstack([matrix[:, columns], rng.permuted(matrix[:, shadows], axis=0)])
        found = importances(forest.fit(rows, y), rows, y, random_state=int(seed)).values
        return found[: len(columns)], found[len(columns) :].max()

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
