"""What every estimator shares: a fit that succeeds or changes nothing, and reading rows."""

from abc import ABCMeta, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import validate_parameter_constraints

from ..analysis.out_of_bag import Unseen
from ..analysis.resolution import columns_needing_float64
from ..forest.forest import Forest
from ..forest.predict import mean_answers, serve_row
from ..formats.file import write_model
from ..formats.fitted import ATTRIBUTES, NOTES, TABLES, Fitted
from ..kernels.language.memory import Array
from ..learn.settings import UNLIMITED, Settings
from ..table.inference import learn_schema
from ..table.schema import Schema
from ..table.targets import Targets
from ..table.training import TrainingSet
from ..table.weights import combine_weights
from .parameters import Seed, with_parameters


class Calibrated:
    """The `TABLES` that a forest may keep beside its trees."""

    _calibration: Any = None
    _decision: Any = None  # a threshold, and the number of the class that it is for
    _set_limits: Any = None
    _interval_limits: Any = None
    _sketch: Any = None


@with_parameters
class Model(Calibrated, BaseEstimator, metaclass=ABCMeta):
    categorical_features: Any = "from_dtype"
    random_state: Seed = None

    _answers_depths = False  # as the leaves of an isolation forest and its trees do

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows of X. If the fit fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            Numbers, text, categories and times, with NaN or null where a value is missing.

        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.

        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Rows of weight 0 have no effect.
        """
        return self._fit_atomically(X, y, sample_weight)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file for `quickwood.load`. If that fails, an old file stays whole.

        >>> from quickwood import RandomForestRegressor
        >>> RandomForestRegressor().fit([[0], [1]], [5, 7]).save("model.qwf")
        """
        self._validate_params()
        write_model(Path(path), self._describe())

    def encode(self, X: Any) -> Any:
        """The matrix of numbers that the trees see: columns in training order, each level as its
        place in `categories_`, times in microseconds, and NaN for missing or unseen values.

        >>> from quickwood import RandomForestRegressor
        >>> RandomForestRegressor().fit([["red", 1], ["blue", 2]], [0, 1]).encode([["red", 7]])
        array([[1., 7.]])
        """
        return self._read_rows(X)

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training."""
        return self._fitted_schema().n_features

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if they had any."""
        if (names := self._fitted_schema().names) is None:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(names, dtype=object)

    @property
    def categories_(self) -> dict[int, list[Any]]:
        """The levels of each categorical column, by its position."""
        special = sorted(self._fitted_schema().special.items())
        return {
            index: list(column.levels) for index, column in special if column.levels is not None
        }

    @property
    def is_categorical_(self) -> Array | None:
        """A mask of the categorical columns, or None if there are none."""
        columns = list(self.categories_)
        return np.isin(np.arange(self.n_features_in_), columns) if columns else None

    def _validate_params(self) -> None:
        """As scikit-learn's, without inspecting the signature or checking defaults each time."""
        given = {
            name: value
            for name in self._parameter_constraints
            if (value := getattr(self, name)) is not getattr(type(self), name, ...)
        }
        validate_parameter_constraints(self._parameter_constraints, given, type(self).__name__)

    def _fit_atomically(self, *arguments: Any) -> Self:
        self._validate_params()
        draft = type(self).__new__(type(self))
        draft.__dict__.update(self.__dict__)
        draft._fit(*arguments)
        self.__dict__ = draft.__dict__
        return self

    @abstractmethod
    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None: ...

    @abstractmethod
    def _read_targets(self, y: Any, n_rows: int) -> Targets: ...

    @abstractmethod
    def _settings(self, n_rows: int, n_features: int) -> Settings: ...

    def _read_training_set(
        self, X: Any, y: Any, sample_weight: Any, class_weight: Any, *, reset: bool = True
    ) -> TrainingSet:
        if reset:
            for name in "_views", *NOTES:
                self.__dict__.pop(name, None)
            self._schema, features = learn_schema(X, self.categorical_features)
        else:
            self._schema = self._schema.for_more_training()
            features = self._schema.encode(X, type(self).__name__, for_training=True)
        targets = self._read_targets(y, features.shape[0])
        self._note_outputs(len(targets.columns), targets.classes)
        weights = combine_weights(sample_weight, class_weight, targets)
        if reset and self._schema.special and weights is not None and not weights.all():
            self._schema, features = learn_schema(X, self.categorical_features, weights > 0)
        return TrainingSet(features, self._schema.level_counts, targets, weights)

    def _read_known(self, X: Any, y: Any, sample_weight: Any = None) -> TrainingSet:
        """Rows with their targets, for a model that is already fitted."""
        features, classes = self._read_rows(X), self._classes_by_output()
        targets = self._read_targets(y, features.shape[0])
        if len(targets.columns) != self.n_outputs_:
            raise ValueError(
                f"y has {len(targets.columns)} output(s), but the model has {self.n_outputs_}."
            )
        targets = targets.in_terms_of(classes) if classes else targets
        weights = combine_weights(sample_weight, None, targets)
        return TrainingSet(features, self._schema.level_counts, targets, weights)

    def _learned_from(self, data: TrainingSet) -> bool:
        return data.fingerprint() in {origin.fingerprint for origin in self._origins}

    def _classes_by_output(self) -> list[Array] | None:
        classes = getattr(self, "classes_", None)
        return [classes] if isinstance(classes, np.ndarray) else classes

    def _note_resolution(self, grown: Forest, X: Any) -> None:
        self._schema = self._schema.needing_float64(columns_needing_float64(grown, X))

    def _describe(self) -> Fitted:
        forest, tables = self._fitted_forest(), {name: getattr(self, f"_{name}") for name in TABLES}
        # A user's subclass is described as the class of ours that it extends.
        ours = next(c for c in type(self).__mro__ if c.__module__.startswith("quickwood."))
        return Fitted(
            ours.__name__,
            {name: getattr(self, name) for name in ours._get_param_names()},  # type: ignore[attr-defined]
            {name: getattr(self, name) for name in ATTRIBUTES if hasattr(self, name)},
            self._schema,
            self._classes_by_output(),
            forest,
            self._origins,
            {name: table for name, table in tables.items() if table is not None},
        )

    def _restore(self, fitted: Fitted) -> None:
        self._schema, self._forest, self._origins = fitted.schema, fitted.forest, fitted.origins
        self.__dict__.update(
            {name: fitted.attributes[name] for name in ATTRIBUTES if name in fitted.attributes}
        )
        self._sketch = fitted.tables.get("sketch")
        self._note_outputs(len(fitted.forest.output_sizes), fitted.classes)

    def _note_outputs(self, n_outputs: int, classes: list[Array] | None) -> None:
        self.n_outputs_ = n_outputs
        if classes:
            self.classes_: Any = classes[0] if n_outputs == 1 else classes
            self.n_classes_: Any = len(classes[0]) if n_outputs == 1 else [len(c) for c in classes]

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(UNLIMITED))

    def _fitted_forest(self) -> Forest:
        try:
            return self._forest
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with "
                "appropriate arguments before using this estimator."
            ) from None

    _voters = _fitted_forest  # the forest whose answers are averaged

    def _answers(self, X: Any) -> Array:
        """Rows x channels."""
        forest = self._voters()
        if self._schema.is_numeric and (served := serve_row(forest, X)):
            return served[0]
        return mean_answers(forest, self._read_rows(X), self.n_jobs)

    def _answers_for(self, unseen: Unseen) -> Array:
        """The answers behind the model's predictions, from the trees that did not see each row."""
        return unseen.answers()

    def _read_rows(self, X: Any) -> Any:
        return self._fitted_schema().encode(X, type(self).__name__)

    def _fitted_schema(self) -> Schema:
        self._fitted_forest()
        return self._schema

    def __sklearn_is_fitted__(self) -> bool:
        return "_forest" in self.__dict__

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the views, which would store every tree a second time."""
        return {name: value for name, value in super().__getstate__().items() if name != "_views"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def as_configured(matrix: Any) -> Any:
    """A sparse array, in the kind of container that scikit-learn is set to return."""
    return csr_matrix(matrix) if get_config()["sparse_interface"] == "spmatrix" else matrix
