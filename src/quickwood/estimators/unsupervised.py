"""Forests without a target, whose trees split on random features at random thresholds."""

import math
import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import OutlierMixin, TransformerMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_feature_names_in

from ..forest.forest import Forest
from ..forest.isolation import depth_scale, with_path_lengths
from ..forest.predict import find_leaves, mean_answers
from ..formats.fitted import Fitted
from ..kernels.language.memory import Array
from ..learn.bags import Bagging
from ..learn.settings import Settings
from ..table.targets import Targets
from ..table.training import TrainingSet
from .base import as_configured
from .ensemble import Ensemble
from .growing import Limited, count_features
from .parameters import SHARE, Parameter, at_least, flag, with_parameters
from .trees import ExtraTreeRegressor, SingleTree

USUAL_SCORE = -0.5


@with_parameters
class Unsupervised(Ensemble):
    _level_order: ClassVar = "random"

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows of X; y is ignored. Rows of `sample_weight` 0 have no effect. An
        isolation tree draws its rows by weight, which changes nothing if it draws them all."""
        return super().fit(X, y, sample_weight)

    def _read_targets(self, y: Any, n_rows: int) -> Targets:
        # With one random candidate a node, a target decides nothing; noise keeps nodes impure.
        return Targets(np.random.default_rng(0).random((1, n_rows)))

    def _new_tree(self) -> SingleTree:
        return ExtraTreeRegressor(max_features=1)


@with_parameters
class IsolationForest(OutlierMixin, Unsupervised):
    """Finds outliers: the rows that a few random splits suffice to set apart.

    Attributes
    ----------
    max_samples_ : int
        The rows that each tree drew.

    offset_ : float
        The score below which a row is an outlier.

    Examples
    --------
    >>> X = [[0.1], [0.2], [0.0], [0.3], [0.2], [9.0]]
    >>> IsolationForest(contamination=0.1, random_state=0).fit_predict(X)
    array([ 1,  1,  1,  1,  1, -1])
    """

    max_samples: str | int | float = "auto"
    contamination: str | float = "auto"
    max_features: int | float = 1.0
    bootstrap: bool = False

    _answers_depths = True
    _own_parameters: ClassVar = {
        "max_samples": Parameter(
            [StrOptions({"auto"}), at_least(1), SHARE],
            "'auto', int or float",
            "How many rows each tree draws. A float is a share of them, and 'auto' is up to 256.",
        ),
        "max_features": Parameter(
            [at_least(1), SHARE], "int or float", "How many random columns each tree may use."
        ),
        "bootstrap": flag("Whether a tree can draw a row more than once."),
    }

    def score_samples(self, X: Any) -> Array:
        """From -1 for a clear outlier to 0; ordinary rows score about -0.5 or above."""
        return self._score(self._read_rows(X))

    def decision_function(self, X: Any) -> Array:
        """The score less `offset_`, so that outliers are negative."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _score(self, X: Any) -> Array:
        depths = mean_answers(self._forest, X, self.n_jobs)[:, 0]
        lift, usual = depth_scale(self.max_samples_)
        # Rounding keeps rows that no tree can tell apart from landing just below -0.5.
        return -(2.0 ** -np.round((depths + lift) / usual, 13))

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        self._has_trees_to_add()
        self._judge_fit(self._grow(X, y, sample_weight))

    def _judges_fit(self) -> bool:
        return not isinstance(self.contamination, str)

    def _judge_fit(self, data: TrainingSet) -> None:
        self.offset_ = USUAL_SCORE
        if self._judges_fit():
            scores = self._score(data.without_weightless_rows()[0].X)
            self.offset_ = float(np.percentile(scores, 100 * float(self.contamination)))

    def _choose_bagging(self, data: TrainingSet, kept: Array | None) -> Bagging:
        n_rows = data.X.shape[0]
        wanted = min(256, n_rows) if isinstance(self.max_samples, str) else self.max_samples
        if isinstance(wanted, Integral) and wanted > n_rows:
            warnings.warn(
                f"max_samples ({wanted}) is greater than the total number of samples ({n_rows}). "
                "max_samples will be set to n_samples for estimation.",
                stacklevel=7,
            )
        count = wanted if isinstance(wanted, Integral) else wanted * n_rows
        self.max_samples_, self.offset_ = min(max(int(count), 1), n_rows), USUAL_SCORE
        return Bagging(n_rows, self.max_samples_, bool(self.bootstrap), data.weights, kept)

    def _settings(self, n_rows: int, n_features: int) -> Settings:
        return Settings(
            criterion="squared_error",
            max_features=1,
            features_per_tree=count_features(self.max_features, n_features),
            has_random_thresholds=True,
            level_order=self._level_order,
            max_depth=math.ceil(math.log2(max(self.max_samples_, 2))),
        )

    def _finish_trees(self, grown: Forest) -> Forest:
        return with_path_lengths(grown)

    def _restore(self, fitted: Fitted) -> None:
        super()._restore(fitted)
        self.max_samples_, self.offset_ = max(1, int(self.max_samples_)), float(self.offset_)

    def _view(self, index: int) -> SingleTree:
        depth = self._settings(0, self.n_features_in_).max_depth
        return super()._view(index).set_params(max_features=1, max_depth=depth)


@with_parameters
class RandomTreesEmbedding(TransformerMixin, Limited, Unsupervised):
    """Describes each row by the leaves that it reaches in totally random trees.

    Attributes
    ----------
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> embedding = RandomTreesEmbedding(2, max_depth=1, sparse_output=False)
    >>> embedding.fit_transform([[0], [1]])
    array([[1., 0., 1., 0.],
           [0., 1., 0., 1.]])
    """

    max_depth: int | None = 5
    sparse_output: bool = True

    criterion: ClassVar = "squared_error"
    max_features: ClassVar = 1
    splitter: ClassVar = "random"
    feature_importances_ = property(Ensemble._impurity_importances)

    def transform(self, X: Any) -> Any:
        """Rows x all leaves, with a 1 for the leaf that a row reaches in each tree."""
        forest = self._fitted_forest()
        leaves = find_leaves(forest, self._read_rows(X), self.n_jobs)
        leaves += forest.nodes.starts[:-1]
        numbers = np.cumsum(forest.nodes.values["link"] < 0, dtype=np.int32) - 1
        starts = np.arange(
            0, leaves.size + 1, len(forest), dtype=np.int32 if leaves.size < 2**31 else np.int64
        )
        entries = np.ones(leaves.size), numbers.take(leaves.ravel()), starts
        matrix = csr_array(entries, (len(leaves), numbers[-1] + 1))
        return as_configured(matrix) if self.sparse_output else matrix.toarray()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The name of each column of `transform`, made of its tree's and its leaf's number."""
        forest = self._fitted_forest()
        _check_feature_names_in(self, input_features, generate_names=False)
        names = [
            f"randomtreesembedding_{tree}_{leaf}"
            for tree in range(len(forest))
            for leaf in np.flatnonzero(forest.nodes[tree]["link"] < 0)
        ]
        return np.array(names, dtype=object)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        if self._has_trees_to_add():
            self._grow(X, y, sample_weight)

    def _choose_bagging(self, data: TrainingSet, kept: Array | None) -> Bagging:
        return Bagging(data.X.shape[0], 0, kept=kept)
