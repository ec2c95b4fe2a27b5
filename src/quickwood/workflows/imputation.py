"""Fill a table's gaps from its other columns (missForest, after Stekhoven and Bühlmann)."""

import warnings
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted

from ..estimators.parameters import Parameter, at_least, with_parameters
from ..kernels.language.memory import Array
from ..learn.settings import UNLIMITED
from ..progress import progress_bar
from ..table.census import MANY_ROWS
from ..table.column import Column
from ..table.containers import open_table, take_columns
from ..table.filling import Filling, filled, find_gaps, list_choices
from ..table.targets import MAX_CLASSES
from .base import OnTables

ROWS_FOR_FULL_TREES = 20_000  # with more, leaves grow instead of trees, since many forests are kept
ANY_ROUND = -1


@with_parameters
class ForestImputer(OneToOneFeatureMixin, TransformerMixin, OnTables):
    """Fills missing numbers, categories and times, and returns the same kind of table.

    Gaps start at their column's mean or commonest level. Then, in each round, a forest predicts
    each column from the others. New rows go through the same forests. It keeps the training table,
    to fit a forest for a column that had no gaps once one turns up.

    Attributes
    ----------
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> rows = [["ant", 6]] * 20 + [["cow", 4]] * 20
    >>> ForestImputer(random_state=0).fit(rows).transform([["cow", None], [None, 6]]).tolist()
    [['cow', 4], ['ant', 6]]
    """

    n_rounds: int = 2
    max_features: Any = 0.5

    _own_parameters: ClassVar = {
        "n_rounds": Parameter([at_least(1)], "int", "How often each column is predicted.")
    }

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how the columns of X go together; y is ignored."""
        return self._fit_atomically(X, y)

    def transform(self, X: Any) -> Any:
        """A copy of X with its gaps filled, and nothing else changed."""
        check_is_fitted(self)
        table, schema, fillings = open_table(X), self._schema, {}
        matrix = np.array(schema.encode(X, type(self).__name__), float)
        places = schema.locate(table, "")
        is_unknown = np.isnan(matrix)
        self._fill(matrix, is_unknown)
        for column in np.flatnonzero(is_unknown.any(axis=0)).tolist():
            # A level that training did not see is unknown to the forests, but is no gap.
            is_number = schema[column].levels is None and column in self._choices
            rows = np.flatnonzero(
                is_unknown[:, column] if is_number else find_gaps(table, places[column])
            )
            if len(rows) and column in self._choices:
                choices = self._choices[column]
                fillings[places[column]] = Filling(
                    rows, choices.nearest(matrix[rows, column]), choices.dtype
                )
            elif len(rows):
                warnings.warn(
                    f"Column {schema.name_of(column)} keeps its gaps: in training it was empty, or "
                    f"held identifiers or over {MAX_CLASSES:,} levels.",
                    stacklevel=3,
                )
        whole = filled(X, table, fillings)
        # With `set_output`, scikit-learn names the columns by their positions in training.
        is_renamed = _get_output_config("transform", self)["dense"] != "default"
        return take_columns(whole, places) if is_renamed and not table.is_all(places) else whole

    def _fit(self, X: Any, matrix: Array, y: Any, rng: np.random.Generator) -> None:
        table, schema, self._training = open_table(X), self._schema, np.array(matrix, float)
        self._is_observed, self._seed = ~np.isnan(matrix), int(rng.integers(UNLIMITED))
        columns, self._n_rounds = range(schema.n_features), self.n_rounds
        self._usual = np.array([_usual_value(schema[i], self._training[:, i]) for i in columns])
        by_gaps = np.argsort(-self._is_observed.sum(axis=0), kind="stable")
        self._order = by_gaps[~np.isnan(self._usual[by_gaps])].tolist()
        self._choices = {
            i: list_choices(table, i, self._training[:, i], schema[i].levels is not None)
            for i in self._order
        }
        self._gappy = {i for i in self._order if not self._is_observed[:, i].all()}
        self._forests: dict[tuple[int, int], Any] = {}
        self._fill(self._training, ~self._is_observed)

    def _fill(self, matrix: Array, is_unknown: Array) -> None:
        np.copyto(matrix, self._usual, where=is_unknown)
        columns = [i for i in self._order if is_unknown[:, i].any() and len(self._order) > 1]
        steps = list(product(range(self._n_rounds), columns))
        with progress_bar(len(steps), "Filling gaps", "column") as bar:
            for turn, column in steps:
                rows, others = is_unknown[:, column], np.setdiff1d(self._order, column)
                # Only other columns' gaps make one round's training rows differ from another's.
                is_repeated = column in self._gappy and len(self._gappy) > 1
                key = turn if is_repeated else ANY_ROUND, column
                if key not in self._forests:
                    seed = self._seed + matrix.shape[1] * key[0]
                    self._forests[key] = self._fit_forest(column, others, seed)
                matrix[rows, column] = self._forests[key].predict(matrix[np.ix_(rows, others)])
                bar.update()

    def _fit_forest(self, column: int, others: Array, seed: int) -> Any:
        rows, is_category = self._is_observed[:, column], self._schema[column].levels is not None
        size = -(-int(rows.sum()) // ROWS_FOR_FULL_TREES)
        forest = self._new_forest(
            is_category, max_features=self.max_features, min_samples_leaf=size
        )
        self._set_up(forest, others, (seed + column) % UNLIMITED)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of many classes
            return forest.fit(self._training[np.ix_(rows, others)], self._training[rows, column])


def _usual_value(column: Column, numbers: Array) -> float:
    """NaN for a column that cannot be filled. Someone else's identifier would be no estimate."""
    known = numbers[~np.isnan(numbers)]
    are_identifiers = column.is_private and len(numbers) >= MANY_ROWS
    if not len(known) or are_identifiers or len(column.levels or ()) > MAX_CLASSES:
        return np.nan
    return float(known.mean() if column.levels is None else np.bincount(known.astype(int)).argmax())
