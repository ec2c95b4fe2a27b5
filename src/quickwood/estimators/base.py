"""What every estimator shares: a fit that succeeds or changes nothing, and reading rows."""

import copy
import zlib
from abc import ABCMeta, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from ..forest.forest import Forest
from ..kernels.language.memory import Array
from ..learn.settings import UNLIMITED, Settings
from ..table.features import read_features
from ..table.targets import Targets
from ..table.weights import combine_weights
from .parameters import Seed, with_parameters


class TrainingSet(NamedTuple):
    X: Any
    targets: Targets
    weights: Array | None

    def without_weightless_rows(self) -> tuple["TrainingSet", Array | None]:
        """Such rows must have no effect, not even on the size of a bag. Also return those kept."""
        if self.weights is None or self.weights.all():
            return self, None
        kept = np.flatnonzero(self.weights)
        return TrainingSet(self.X[kept], self.targets.take(kept), self.weights[kept]), kept

    def fingerprint(self) -> int:
        """Tells these rows from others, or from the same in another order."""
        sample = self.X[:: self.X.shape[0] // 256 + 1, :: self.X.shape[1] // 64 + 1]
        dense = sample if isinstance(sample, np.ndarray) else sample.toarray()
        checksum = zlib.crc32(np.ascontiguousarray(self.targets.columns).data)
        return zlib.crc32(np.ascontiguousarray(dense, np.float64).data, checksum)


@with_parameters
class Model(BaseEstimator, metaclass=ABCMeta):
    random_state: Seed = None

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows of X. If the fit fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Numbers, with NaN where a value is missing.

        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.

        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Rows of weight 0 have no effect.
        """
        self._validate_params()
        draft = copy.copy(self)
        draft._fit(X, y, sample_weight)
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
        features = read_features(self, X, reset=reset)
        targets = self._read_targets(y, features.shape[0])
        self.n_outputs_ = len(targets.columns)
        return TrainingSet(features, targets, combine_weights(sample_weight, class_weight, targets))

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(UNLIMITED))

    def _fitted_forest(self) -> Forest:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with "
                "appropriate arguments before using this estimator."
            )
        return self._forest

    def _voters(self) -> Forest:
        """The forest whose answers are averaged."""
        return self._fitted_forest()

    def _read_rows(self, X: Any) -> Any:
        n_features = self._fitted_forest().n_features
        features = read_features(self, X, reset=False)
        if features.shape[1] != n_features:
            raise ValueError(
                f"X has {features.shape[1]} features, but the trees need {n_features}."
            )
        return features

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
