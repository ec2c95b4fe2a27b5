"""Which columns a forest relies on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.unbiased import by_impurity, by_permutation
from ..estimators.bagged import Bagged
from ..estimators.recall import unseen_rows
from ..kernels.language.memory import Array
from ..table.sampling import sample_rows
from ..table.schema import Schema
from .models import as_list, fitted_model
from .scores import CLEAR, Score, as_dicts
from .text import tabulate

MOST_SHOWN = 30


@dataclass(frozen=True, repr=False)
class Importances:
    """The `values` of the columns or sets of columns in `names`, and their standard `errors`.

    Index it by name for one of them, and print it for a ranking.

    >>> Importances(["age", "town"], np.array([0.01, 0.25]), np.array([0.011, 0.03]))
             importance
    town  0.250 ± 0.030
    age   0.010 ± 0.011
    """

    names: list[str]
    values: Array
    errors: Array

    def __getitem__(self, name: str) -> Score:
        if name not in self.names:
            raise KeyError(name)
        index = self.names.index(name)
        return Score(self.values[index], self.errors[index], 0)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def significant(self) -> dict[str, Score]:
        """The part of `ranked` that is more than two standard errors above 0."""
        return self._rank(np.flatnonzero(self.values > CLEAR * self.errors))

    def ranked(self) -> dict[str, Score]:
        """From the most important down."""
        return self._rank(np.arange(len(self)))

    def _rank(self, chosen: Array) -> dict[str, Score]:
        order = chosen[np.argsort(-self.values[chosen], kind="stable")]
        return {self.names[i]: Score(self.values[i], self.errors[i], 0) for i in order}

    def to_dict(self) -> dict[str, Any]:
        """The ranking as plain dicts and numbers."""
        return as_dicts(self.ranked())

    def __repr__(self) -> str:
        table = tabulate([("", "importance"), *list(self.ranked().items())[:MOST_SHOWN]])
        n_hidden = len(self.names) - MOST_SHOWN
        return f"{table}\nand {n_hidden} more" if n_hidden > 0 else table


def importances(
    model: Any,
    X: Any,
    y: Any,
    method: str = "permutation",
    *,
    features: Any = None,
    held_out: bool = False,
    max_rows: int | None = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    random_state: int = 0,
) -> Importances:
    """How much a forest relies on each column, judged on its out-of-bag rows.

    Unlike `feature_importances_`, a column of noise scores about 0 however many values it has.

    Parameters
    ----------
    X, y, sample_weight, groups
        The training rows, or else `held_out` ones. A sample of `max_rows` of them is quicker.

    method : {'permutation', 'impurity'}
        How far a tree's squared error, or its share of wrong votes, rises when the column is
        shuffled. Or how much variance, or Gini impurity, the column's splits remove.

    features : list or dict
        The columns to judge, by name or position; all by default. An entry that is a list is judged
        as one, as columns that stand in for each other should be. A dict gives the entries names.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from quickwood import RandomForestRegressor
    >>> X, y = make_friedman1(500, random_state=0)
    >>> model = RandomForestRegressor(random_state=0).fit(X, y)
    >>> sorted(list(importances(model, X, y).ranked())[:5])
    ['x0', 'x1', 'x2', 'x3', 'x4']
    """
    if method not in ("permutation", "impurity"):
        raise ValueError(f"method must be 'permutation' or 'impurity', not {method!r}.")
    forest = fitted_model(model, Bagged)
    names, sets = _read_sets(forest._schema, features)
    unseen, data = unseen_rows(forest, X, y, held_out, sample_weight, groups)
    if data.groups is None:
        data = data._replace(groups=unseen.groups())
    if max_rows is not None:
        if max_rows < 2:
            raise ValueError(f"max_rows must be 2 or more, not {max_rows!r}.")
        chosen = sample_rows(data.counted, max_rows)
        unseen, data = replace(unseen, chosen=chosen), data.take(chosen)
    if method == "permutation":
        return Importances(names, *by_permutation(unseen, data, sets, len(names), random_state))
    soft = replace(unseen, forest=forest._forest)
    criteria = [origin.criterion for origin in forest._origins]
    return Importances(names, *by_impurity(soft, criteria, data, sets, len(names)))


def _read_sets(schema: Schema, features: Any) -> tuple[list[str], Array]:
    """The sets' names, and each column's set; one past the last if it is in none."""
    labels = schema.labels
    if features is None:
        return labels, np.arange(schema.n_features)
    entries = features.values() if isinstance(features, Mapping) else as_list(features)
    members = [schema.find(as_list(entry)) for entry in entries]
    if not members or not all(members):
        raise ValueError("features has nothing in it, or an entry without columns.")
    sets = np.full(schema.n_features, len(members))
    for number, columns in enumerate(members):
        if taken := [labels[column] for column in columns if sets[column] < number]:
            raise ValueError(f"features has {taken[0]!r} in two entries. Judge them in two calls.")
        sets[columns] = number
    if isinstance(features, Mapping):
        return list(map(str, features)), sets
    return [" + ".join(labels[column] for column in columns) for columns in members], sets
