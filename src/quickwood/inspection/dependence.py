"""How predictions move with one or two columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.dependence import answers_on_grid
from ..estimators.growing import Supervised
from ..forest.sparse import as_dense
from ..kernels.language.memory import Array
from ..table.schema import Schema
from ..table.weights import read_weights
from .models import as_list, fitted_model, name_channels

MOST_ANSWERS = 2**29  # 4 GB


@dataclass(frozen=True)
class Dependence:
    """Predictions along the `grid_values` of some `features`, in scikit-learn's shapes.

    `average` is outputs x points, with another axis for a second feature, and `individual` is
    outputs x rows x points. The outputs are the `output_names`: of two classes, only the second.

    >>> from quickwood import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([["red"], ["blue"]], ["stop", "go"])
    >>> found = partial_dependence(tree, [["red"], ["blue"]], 0)
    >>> found.grid_values[0].tolist(), found.output_names, found.average
    (['blue', 'red'], ['stop'], array([[0., 1.]]))
    """

    features: list[str]
    grid_values: list[Array]
    output_names: list[str] | None
    average: Array
    individual: Array | None


def partial_dependence(
    model: Any,
    X: Any,
    features: Any,
    *,
    kind: str = "average",
    grid_resolution: int = 100,
    percentiles: tuple[float, float] = (0.05, 0.95),
    custom_values: dict[Any, Any] | None = None,
    sample_weight: ArrayLike | None = None,
) -> Dependence:
    """The mean prediction for the rows of X, with one or two columns set to each point of a grid.

    This is exactly scikit-learn's brute method, on values or class probabilities. Of a quantile
    forest it takes the mean.

    Parameters
    ----------
    features : a column or a pair of columns, by name or position

    kind : {'average', 'individual', 'both'}
        The last two also give each row's own curve.

    grid_resolution, percentiles
        A column of fewer distinct values, or a category, takes those in X. Any other takes this
        many even steps between these percentiles.

    custom_values : dict
        A column's own grid, which may hold None for a missing value.

    Examples
    --------
    >>> from quickwood import RandomForestRegressor
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = RandomForestRegressor(bootstrap=False).fit(X, [0, 2, 10, 12])
    >>> partial_dependence(model, X, 0).average
    array([[ 1., 11.]])
    """
    model = fitted_model(model, Supervised)
    schema, rows, forest = model._schema, model._read_rows(X), model._voters()
    columns = schema.find(as_list(features))
    if not 1 <= len(columns) == len(set(columns)) <= 2:
        raise ValueError(f"features must be one column or two different ones, not {features!r}.")
    if kind not in ("average", "individual", "both"):
        raise ValueError(f"kind must be 'average', 'individual' or 'both', not {kind!r}.")
    if grid_resolution < 2 or not 0 <= percentiles[0] < percentiles[1] <= 1:
        raise ValueError("grid_resolution must be 2 or more, and percentiles rise from 0 to 1.")
    weights = read_weights(1.0 if sample_weight is None else sample_weight, rows.shape[0])
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    custom_values = custom_values or {}
    given = dict(zip(schema.find(list(custom_values)), custom_values.values(), strict=True))
    axes = {
        i: _read_grid(schema, i, given[i])
        if i in given
        else _choose_grid(schema, i, rows, grid_resolution, percentiles)
        for i in columns
    }
    shape, weights = [len(axis) for axis in axes.values()], weights / weights.sum()
    is_calibrated = model._calibration is not None
    by_row = kind != "average" or is_calibrated
    count = np.prod([len(weights) if by_row else 1, *shape, forest.n_channels], dtype=float)
    if count > MOST_ANSWERS:
        raise ValueError(f"That takes {count:,.0f} predictions. Use fewer rows or grid points.")
    answers = answers_on_grid(forest, rows, axes, None if by_row else weights, model.n_jobs)
    if is_calibrated:
        answers = np.array(
            [model._probabilities(row.reshape(-1, forest.n_channels)) for row in answers]
        )
    shown = slice(1, None) if forest.output_sizes == (2,) else slice(None)
    names = name_channels(model)
    curves = np.moveaxis(answers.reshape(len(answers), *shape, -1), -1, 0)[shown]
    return Dependence(
        [schema.labels[index] for index in columns],
        [schema[index].values_of(axis) for index, axis in axes.items()],
        names and names[shown],
        np.tensordot(curves, weights, (1, 0)) if by_row else curves[:, 0],
        None if kind == "average" else curves,
    )


def _choose_grid(
    schema: Schema, index: int, rows: Any, resolution: int, percentiles: Sequence[float]
) -> Array:
    values = as_dense(rows[:, [index]]).ravel()
    values = values[~np.isnan(values)]
    if not len(values):
        raise ValueError(f"Column {schema.name_of(index)} of X has no value that the model knows.")
    if len(distinct := np.unique(values)) < resolution or schema[index].levels is not None:
        return distinct
    low, high = np.quantile(values, percentiles)
    # A column that is nearly all one value varies only beyond the percentiles.
    low, high = (low, high) if low < high else (distinct[0], distinct[-1])
    return np.linspace(low, high, resolution)


def _read_grid(schema: Schema, index: int, values: Any) -> Array:
    with schema.blaming(index):
        numbers = np.array([schema[index].number_of(value) for value in values], float)
        if not len(numbers) or np.isinf(numbers).any():
            raise ValueError("its custom_values are empty or infinite")
    return numbers
