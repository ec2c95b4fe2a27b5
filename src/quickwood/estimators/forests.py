"""Random forests and extremely randomised trees."""

from typing import Any, ClassVar

import numpy as np

from ..forest.forest import Forest
from ..forest.predict import leaf_answers
from ..kernels.language.memory import Array
from ..table.targets import Targets
from .bagged import Bagged
from .decisions import Deciding
from .growing import Count
from .parameters import with_parameters
from .sets import PredictingSets
from .tasks import Regressor
from .trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
    SingleTree,
)


@with_parameters
class ForestClassifier(Deciding, PredictingSets):
    max_features: Count = "sqrt"
    voting: str = "soft"
    balanced_bags: bool = False

    def predict_trees(self, X: Any) -> Array:
        """Each tree's own class for each row: rows x trees, and x outputs if there are several.

        >>> X, y = [[0], [1], [2], [3]], ["no", "no", "no", "yes"]
        >>> votes = RandomForestClassifier(10, random_state=0).fit(X, y).predict_trees([[3]])
        >>> print((votes == "yes").sum(), "of 10 voted yes")
        6 of 10 voted yes
        """
        forest = self._fitted_forest().hardened
        return self._labels(leaf_answers(forest, self._read_rows(X), self.n_jobs, as_classes=True))

    def _voters(self) -> Forest:
        forest = self._fitted_forest()
        return forest.hardened if self.voting == "hard" else forest


@with_parameters
class ForestRegressor(Regressor, Bagged):
    max_features: Count = 1.0

    def predict_trees(self, X: Any) -> Array:
        """Each tree's own value for each row: rows x trees, and x outputs if there are several.

        >>> RandomForestRegressor(3, bootstrap=False).fit([[0], [1]], [5, 7]).predict_trees([[1]])
        array([[7., 7., 7.]])
        """
        answers = leaf_answers(self._fitted_forest(), self._read_rows(X), self.n_jobs)
        return self._predictions(answers)

    def _keep_out_of_bag(
        self, answers: Array, targets: Targets, scored: Array, metric: Any
    ) -> None:
        from sklearn.metrics import r2_score  # which would add half a second to every start

        self.oob_prediction_ = self._predictions(answers)
        truth = self._predictions(targets.columns.T[scored])
        if scored.any():
            self.oob_score_ = (metric or r2_score)(truth, self.oob_prediction_[scored])

    def _compute_partial_dependence_recursion(self, grid: Array, features: Array) -> Array:
        by_tree = [tree._compute_partial_dependence_recursion(grid, features) for tree in self]
        return np.mean(by_tree, axis=0)


@with_parameters
class RandomForestClassifier(ForestClassifier):
    """Trees that each learn from a random bag of rows, and together give a class.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_
        As in scikit-learn.

    oob_score_, oob_decision_function_
        With `oob_score`: the accuracy, and each training row's probabilities, from the trees that
        did not see the row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> model.predict([[5.0, 3.4, 1.5, 0.2]]), model.oob_score_ > 0.9
    (array([0]), True)
    """

    splitter: ClassVar = "best"

    def _new_tree(self) -> SingleTree:
        return DecisionTreeClassifier()


@with_parameters
class RandomForestRegressor(ForestRegressor):
    """Trees that each learn from a random bag of rows, and whose values are averaged.

    Attributes
    ----------
    n_outputs_, n_features_in_, feature_names_in_
        As in scikit-learn.

    oob_score_, oob_prediction_
        With `oob_score`: the R², and each training row's value, from the trees that did not see
        the row.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> RandomForestRegressor(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.8
    True
    """

    splitter: ClassVar = "best"

    def _new_tree(self) -> SingleTree:
        return DecisionTreeRegressor()


@with_parameters
class ExtraTreesClassifier(ForestClassifier):
    """Trees that split at the best of a few random thresholds, and together give a class.

    Attributes
    ----------
    classes_, oob_score_, ...
        As for `RandomForestClassifier`.

    Examples
    --------
    >>> ExtraTreesClassifier(random_state=0).fit([[0], [1], [8], [9]], [0, 0, 1, 1]).predict([[7]])
    array([1])
    """

    bootstrap: bool = False
    splitter: ClassVar = "random"

    def _new_tree(self) -> SingleTree:
        return ExtraTreeClassifier()


@with_parameters
class ExtraTreesRegressor(ForestRegressor):
    """Trees that split at the best of a few random thresholds, and whose values are averaged.

    Attributes
    ----------
    oob_score_, oob_prediction_, ...
        As for `RandomForestRegressor`.

    Examples
    --------
    >>> ExtraTreesRegressor(random_state=0).fit([[0], [4], [10]], [1, 2, 3]).predict([[4]])
    array([2.])
    """

    bootstrap: bool = False
    splitter: ClassVar = "random"

    def _new_tree(self) -> SingleTree:
        return ExtraTreeRegressor()
