"""Single trees, which also serve as views of the trees in a forest."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Bunch, metadata_routing
from sklearn.utils._param_validation import StrOptions

from ..analysis.dependence import average_over_others
from ..analysis.importance import impurity_importances
from ..forest.arrays import TreeArrays
from ..forest.predict import find_leaves, find_paths
from ..kernels.language.memory import Array
from ..learn.bags import Bagging
from ..learn.growth import Growth, Plan
from ..learn.pruning import pruning_path
from .base import as_configured
from .growing import Count, Supervised
from .parameters import Parameter, with_parameters
from .tasks import Classifier, Regressor


@with_parameters
class SingleTree(Supervised):
    """Input is always checked; `check_input` is taken because scikit-learn's tools pass it."""

    splitter: str = "best"
    max_features: Count = None

    n_jobs: ClassVar[None] = None
    _level_order: ClassVar = "exact"
    __metadata_request__fit: ClassVar = {"check_input": metadata_routing.UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": metadata_routing.UNUSED}
    __metadata_request__predict_proba: ClassVar = {"check_input": metadata_routing.UNUSED}

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, check_input: bool = True
    ) -> Self:
        """Learn from the rows of X, each counting as much as its `sample_weight`."""
        return super().fit(X, y, sample_weight)

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The number of the leaf that each row reaches."""
        return find_leaves(self._fitted_forest(), self._read_rows(X), self.n_jobs)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of rows x nodes, with a 1 wherever a row passes."""
        return as_configured(find_paths(self._fitted_forest(), self._read_rows(X), self.n_jobs))

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which a tree grown on these rows loses a branch, and the total
        `impurities` of its leaves at each."""
        whole = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning_path(whole._forest, whole._origins[0].criterion)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @property
    def tree_(self) -> TreeArrays:
        """The nodes, as arrays under scikit-learn's names."""
        if "_views" not in self.__dict__:
            self._views = self._describe().tree(0)
        return self._views

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the impurity removed."""
        return impurity_importances(self._fitted_forest(), [self._origins[0].criterion], 1)

    @property
    def max_features_(self) -> int:
        """How many features each node drew."""
        return self._describe().origins[0].max_features

    def _classes_meant(self) -> Any:
        """The forest's classes if this is one of its trees, and otherwise the tree's own."""
        return getattr(self, "_class_names", getattr(self, "classes_", None))

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        for of_its_forest in "_class_names", "_answers_depths":
            self.__dict__.pop(of_its_forest, None)
        all_rows = self._read_training_set(X, y, sample_weight, getattr(self, "class_weight", None))
        data, _ = all_rows.without_weightless_rows()
        bagging, seeds = Bagging(data.X.shape[0], 0), np.array([self._seed()])
        plan = Plan(data, bagging, self._settings(*data.X.shape), all_rows.fingerprint())
        self._forest = Growth(plan, self.n_jobs).grow(seeds, self.n_jobs)
        self._origins = [plan.origins(seeds)[0]._replace(bagging=None)]
        self._note_resolution(self._forest, data.X)

    def __new__(cls, *args: Any, **parameters: Any) -> Self:
        # scikit-learn's `plot_tree` takes only its own classes. Importing them is slow, so forests
        # that never show a tree do not.
        from sklearn.tree import _classes

        if issubclass(cls, Classifier):
            _classes.DecisionTreeClassifier.register(cls)
        else:
            _classes.DecisionTreeRegressor.register(cls)
        return super().__new__(cls)


@with_parameters
class DecisionTreeClassifier(Classifier, SingleTree):
    """One tree of exact splits that predicts classes.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, max_features_
        As in scikit-learn.

    Examples
    --------
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["low", "low", "high", "high"])
    >>> tree.predict([[2.4], [2.6]]).tolist(), tree.get_depth()
    (['low', 'high'], 1)
    """

    _own_parameters: ClassVar = {
        "class_weight": Parameter(
            [StrOptions({"balanced"}), dict, list, None],
            "'balanced', dict, list of dicts or None",
            "The weight of each class, with one dict for each output. 'balanced' gives every "
            "class the same total.",
        )
    }

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The likeliest class of each row."""
        return super().predict(X)

    def predict_proba(self, X: Any, check_input: bool = True) -> Array | list[Array]:
        """The class shares in each row's leaf, in the order of `classes_`."""
        return super().predict_proba(X)


@with_parameters
class DecisionTreeRegressor(Regressor, SingleTree):
    """One tree of exact splits that predicts values.

    Attributes
    ----------
    n_outputs_, n_features_in_, feature_names_in_, max_features_
        As in scikit-learn.

    Examples
    --------
    >>> DecisionTreeRegressor(max_depth=1).fit([[1], [2], [9]], [10, 20, 90]).predict([[0]])
    array([15.])
    """

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The value in each row's leaf."""
        return super().predict(X)

    def _compute_partial_dependence_recursion(self, grid: Array, features: Array) -> Array:
        """What scikit-learn's `partial_dependence` asks of a regression tree."""
        return average_over_others(self.tree_, np.asarray(grid, np.float64), list(features))


@with_parameters
class ExtraTreeClassifier(DecisionTreeClassifier):
    """One tree that predicts classes, splitting at the best of a few random thresholds.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, max_features_
        As in scikit-learn.

    Examples
    --------
    >>> ExtraTreeClassifier(random_state=0).fit([[0], [1], [9]], [0, 0, 1]).predict([[9]])
    array([1])
    """

    splitter: str = "random"
    max_features: Count = "sqrt"


@with_parameters
class ExtraTreeRegressor(DecisionTreeRegressor):
    """One tree that predicts values, splitting at the best of a few random thresholds.

    Attributes
    ----------
    n_outputs_, n_features_in_, feature_names_in_, max_features_
        As in scikit-learn.

    Examples
    --------
    >>> ExtraTreeRegressor(random_state=0).fit([[0], [1], [9]], [5, 6, 7]).predict([[1]])
    array([6.])
    """

    splitter: str = "random"
    max_features: Count = 1.0
