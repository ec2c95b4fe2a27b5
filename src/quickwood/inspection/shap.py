"""Why a forest gave each row its answer."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..analysis.shap import shapley_values
from ..estimators.unsupervised import RandomTreesEmbedding
from ..forest.sparse import as_dense
from ..kernels.language.memory import Array
from ..table.schema import Schema
from .models import fitted_model, name_channels


@dataclass(frozen=True)
class ShapValues:
    """`values` is rows x columns and `base_values` has an entry for each row. A classifier, or a
    model of several outputs, adds an axis for `output_names` to both. `data` is the rows as
    numbers.

    >>> from quickwood import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    >>> explanation = shap_values(tree, [[1]])
    >>> explanation.values, explanation.output_names
    (array([[[-0.5,  0.5]]]), ['no', 'yes'])
    """

    values: Array
    base_values: Array
    data: Array = field(repr=False)
    feature_names: list[str]
    output_names: list[str] | None
    _schema: Schema = field(repr=False)

    @property
    def display_data(self) -> Array:
        """The rows with levels and times as such."""
        shown = self.data.astype(object)
        for index, column in self._schema.special.items():
            shown[:, index] = column.values_of(self.data[:, index])
        return shown

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for the plots of the shap package."""
        import shap

        return shap.Explanation(
            self.values,
            self.base_values,
            self.data,
            self.display_data if self._schema.special else None,
            feature_names=self.feature_names,
            output_names=self.output_names,
        )


def shap_values(model: Any, X: Any) -> ShapValues:
    """Each column's part in each row's prediction: exact path-dependent TreeSHAP, at any depth.

    A row's values and its base value add up to the trees' mean answer: `predict`, or
    `predict_proba` before any calibration, or a quantile forest's mean, or an isolation forest's
    mean path length.

    Examples
    --------
    >>> from quickwood import RandomForestRegressor
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = RandomForestRegressor(bootstrap=False).fit(X, [0, 2, 10, 12])
    >>> explanation = shap_values(model, [[1, 0]])
    >>> explanation.values.round(9), explanation.base_values
    (array([[ 5., -1.]]), array([6.]))
    """
    model = fitted_model(model)
    if isinstance(model, RandomTreesEmbedding):
        raise TypeError("An embedding predicts nothing, so there is nothing to explain.")
    forest, rows, names = model._voters(), model._read_rows(X), name_channels(model)
    values = shapley_values(forest, rows, model.n_jobs)
    bases = np.tile(forest.coverage.mean_answer, (len(values), 1))
    if names is None:
        values, bases = values[..., 0], bases[:, 0]
    schema = model._schema
    return ShapValues(values, bases, as_dense(rows).copy(), schema.labels, names, schema)
