"""What the estimators that are built from several forests share."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state

from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..estimators.parameters import Parameter, Seed, at_least, with_parameters
from ..kernels.language.memory import Array
from ..learn.settings import UNLIMITED
from ..table.inference import learn_schema


@with_parameters
class OnTables(BaseEstimator, metaclass=ABCMeta):
    n_estimators: int = 100
    categorical_features: Any = "from_dtype"
    n_jobs: int | None = None
    random_state: Seed = None

    _own_parameters: ClassVar = {
        "n_estimators": Parameter([at_least(1)], "int", "The number of trees in each forest.")
    }

    def _fit_atomically(self, X: Any, y: Any) -> Self:
        self._validate_params()
        if issparse(X):
            raise TypeError(f"{type(self).__name__} takes dense data, not sparse. Use toarray().")
        draft = type(self).__new__(type(self))
        draft.__dict__.update({name: v for name, v in vars(self).items() if not name.endswith("_")})
        draft._schema, matrix = learn_schema(X, self.categorical_features)
        draft.n_features_in_ = draft._schema.n_features
        if draft._schema.names:
            draft.feature_names_in_ = np.array(draft._schema.names, object)
        seed = check_random_state(self.random_state).randint(UNLIMITED)
        draft._fit(X, matrix, y, np.random.default_rng(seed))
        self.__dict__ = draft.__dict__
        return self

    @abstractmethod
    def _fit(self, X: Any, matrix: Array, y: Any, rng: np.random.Generator) -> None: ...

    def _set_up(self, forest: Any, columns: Any, seed: Any) -> Any:
        """Prepare a forest for a matrix of numbers that has these of the table's columns."""
        forest.categorical_features = self._schema.level_counts[columns] > 0
        forest.n_jobs, forest.random_state = forest.n_jobs or self.n_jobs, int(seed)
        return forest

    def _new_forest(self, for_classes: bool, **parameters: Any) -> Any:
        kind = RandomForestClassifier if for_classes else RandomForestRegressor
        return kind(self.n_estimators, **parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
