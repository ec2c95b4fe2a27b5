"""The steps of a fit, which single trees and forests share."""

import copy
import math
import zlib
from abc import ABCMeta, abstractmethod
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from ..forest.forest import Forest
from ..kernels.language.memory import Array
from ..learn.settings import Settings
from ..table.features import read_features
from ..table.targets import Targets
from ..table.weights import combine_weights
from .parameters import Seed, with_parameters

UNLIMITED = 2**31 - 1


class TrainingSet(NamedTuple):
    X: Array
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
        sample = self.X[:: max(1, self.X.shape[0] * self.X.shape[1] // 2**14)][:, :256]
        checksum = zlib.crc32(np.ascontiguousarray(self.targets.columns).data)
        return zlib.crc32(np.ascontiguousarray(sample, np.float32).data, checksum)


@with_parameters
class TreeModel(MultiOutputMixin, BaseEstimator, metaclass=ABCMeta):
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows of X. If the fit fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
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

    def _read_training_set(
        self, X: Any, y: Any, sample_weight: Any, class_weight: Any, *, reset: bool = True
    ) -> TrainingSet:
        features = read_features(self, X, reset=reset)
        targets = self._read_targets(y, features.shape[0])
        self.n_outputs_ = len(targets.columns)
        return TrainingSet(features, targets, combine_weights(sample_weight, class_weight, targets))

    def _settings(
        self, n_rows: int, n_features: int, *, balances_each_bag: bool = False
    ) -> Settings:
        def rows(size: int | float) -> int:
            return min(
                int(size) if isinstance(size, Integral) else math.ceil(size * n_rows), UNLIMITED
            )

        in_leaf = rows(self.min_samples_leaf)
        return Settings(
            criterion=self.criterion,
            max_features=min(self._count_features(n_features), n_features),
            max_depth=min(int(self.max_depth or UNLIMITED), UNLIMITED),
            min_rows_to_split=max(rows(self.min_samples_split), 2 * in_leaf),
            min_rows_in_leaf=in_leaf,
            min_weight_share=self.min_weight_fraction_leaf,
            min_impurity_decrease=self.min_impurity_decrease,
            balances_each_bag=balances_each_bag,
        )

    def _count_features(self, n_features: int) -> int:
        textbook = math.sqrt(n_features) if is_classifier(self) else n_features / 3
        named = {
            "sqrt": math.sqrt(n_features),
            "log2": math.log2(n_features),
            "auto": textbook,
            None: n_features,
        }
        wanted = self.max_features
        if isinstance(wanted, Integral):
            return int(wanted)
        return max(1, int(named[wanted] if wanted in named else wanted * n_features))

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(UNLIMITED))

    def _fitted_forest(self) -> Forest:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with "
                "appropriate arguments before using this estimator."
            )
        forest: Forest = self._forest
        return forest

    def _voters(self) -> Forest:
        """The forest whose answers are averaged."""
        return self._fitted_forest()

    def _read_rows(self, X: Any) -> Array:
        n_features = self._fitted_forest().n_features
        features = read_features(self, X, reset=False)
        if features.shape[1] != n_features:
            raise ValueError(
                f"X has {features.shape[1]} features, but the trees need {n_features}."
            )
        return features

    def __sklearn_is_fitted__(self) -> bool:
        return "_forest" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
