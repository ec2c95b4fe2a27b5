"""What many trees add to one: seeds, warm starts, threads, and views of single trees."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Any, NamedTuple, NoReturn

import numpy as np
from sklearn.base import is_classifier

from .. import threads
from ..analysis.importance import impurity_importances
from ..forest.forest import Forest
from ..forest.predict import find_leaves, find_paths
from ..kernels.language.memory import Array
from ..kernels.random import derive_seeds
from ..learn.bags import Bag, Bagging
from ..learn.growth import Growth
from ..learn.settings import Settings
from ..learn.source import features_of_tree
from .base import Model, TrainingSet, as_configured
from .parameters import with_parameters
from .trees import SingleTree


class Origin(NamedTuple):
    """How one tree came about; warm starts can mix trees of different origins."""

    bag: Bag
    settings: Settings
    fingerprint: int


class Views(list[SingleTree]):
    """A list that refuses changes in place, since the forest would not see them."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("To change a forest's trees, assign a new list to estimators_.")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = _refuse

    def __iadd__(self, others: Any) -> list[SingleTree]:  # type: ignore[misc,override]
        return [*self, *others]

    def __reduce__(self) -> tuple[type, tuple[list[SingleTree]]]:
        return list, (list(self),)


@with_parameters
class Ensemble(Model):
    n_estimators: int = field(default=100, kw_only=False)
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: int = 0

    def apply(self, X: Any) -> Array:
        """The number of the leaf that each row reaches in each tree: rows x trees."""
        return find_leaves(self._fitted_forest(), self._read_rows(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """A sparse matrix of rows x all nodes, with a 1 wherever a row passes, and the column at
        which each tree's nodes start."""
        forest = self._fitted_forest()
        paths = find_paths(forest, self._read_rows(X), self.n_jobs)
        return as_configured(paths), forest.nodes.starts.copy()

    @property
    def estimators_(self) -> list[SingleTree]:
        """Each tree as an estimator that shares the forest's memory. Assign a list of such trees
        to drop some, or to merge forests."""
        if "_views" not in self.__dict__:
            self._views = Views(map(self._view, range(len(self._fitted_forest()))))
        return self._views

    @estimators_.setter
    def estimators_(self, trees: Sequence[SingleTree]) -> None:
        if not trees or not all(self._can_take(tree) for tree in trees):
            raise ValueError(
                "estimators_ takes trees from forests with the same columns and classes."
            )
        self._forest = Forest.join([tree._forest for tree in trees], len(trees))
        self._origins = [tree._origin for tree in trees]
        self.__dict__.pop("_views", None)

    @property
    def estimator_(self) -> SingleTree:
        """An unfitted tree of the kind that this forest grows."""
        self._fitted_forest()
        return self._new_tree()

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, each as often as it was drawn."""
        self._fitted_forest()
        return [origin.bag.rows().astype(np.int32) for origin in self._origins]

    @property
    def estimators_features_(self) -> list[Array]:
        """The columns that each tree was allowed. Its view still takes all columns."""
        n_features = self._fitted_forest().n_features
        return [features_of_tree(o.settings, n_features, o.bag.seed) for o in self._origins]

    def __len__(self) -> int:
        return len(self._fitted_forest())

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> SingleTree:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[SingleTree]:
        return iter(self.estimators_)

    @abstractmethod
    def _new_tree(self) -> SingleTree: ...

    @abstractmethod
    def _choose_bagging(self, n_rows: int, weights: Array | None, kept: Array | None) -> Bagging:
        """Weights that it does not draw by count in the splits."""

    def _view(self, index: int) -> SingleTree:
        tree, origin = self._new_tree(), self._origins[index]
        shared = tree.get_params().keys() & self.get_params().keys() - {"class_weight"}
        tree.__dict__.update(
            {name: getattr(self, name) for name in shared},
            random_state=origin.bag.seed,
            n_features_in_=self.n_features_in_,
            n_outputs_=self.n_outputs_,
            max_features_=origin.settings.max_features,
            _forest=self._forest.between(index, index + 1),
            _criterion=origin.settings.criterion,
            _origin=origin,
            _names=getattr(self, "feature_names_in_", None),
            _class_names=getattr(self, "classes_", None),
        )
        if is_classifier(self):  # as in scikit-learn, a forest's trees predict class numbers
            numbers = [np.arange(size, dtype=float) for size in self._forest.output_sizes]
            tree.classes_, tree.n_classes_ = (
                numbers[0] if len(numbers) == 1 else numbers,
                self.n_classes_,
            )
        return tree

    def _can_take(self, tree: SingleTree) -> bool:
        return (
            hasattr(tree, "_origin")
            and tree._forest.n_features == self._fitted_forest().n_features
            and self._has_targets_like(tree._forest.output_sizes, tree._class_names)
        )

    def _has_targets_like(self, output_sizes: tuple[int, ...], classes: Any) -> bool:
        mine = getattr(self, "classes_", None)
        pairs = zip(mine, classes, strict=False) if isinstance(mine, list) else [(mine, classes)]
        return len(output_sizes) == self.n_outputs_ and all(np.array_equal(*pair) for pair in pairs)

    def _grow(self, X: Any, y: Any, sample_weight: Any, class_weight: Any = None) -> TrainingSet:
        """Grow the forest to `n_estimators`, and return what it learned from."""
        is_warm, classes = (
            self.warm_start and self.__sklearn_is_fitted__(),
            getattr(self, "classes_", None),
        )
        data = self._read_training_set(X, y, sample_weight, class_weight, reset=not is_warm)
        if is_warm:
            self._check_warm_start(classes)
        else:
            self._origins: list[Origin] = []
        if self.n_estimators > len(self._origins):
            self._add_trees(data)
        return data

    def _check_warm_start(self, classes_before: Any) -> None:
        n_before = len(self._forest)
        if self.n_estimators < n_before:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={n_before} when warm_start==True"
            )
        if not self._has_targets_like(self._forest.output_sizes, classes_before):
            raise ValueError("warm_start needs y to have the same classes and outputs as before.")
        if self.n_estimators == n_before:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
                stacklevel=5,
            )

    def _add_trees(self, data: TrainingSet) -> None:
        (X, targets, weights), kept = data.without_weightless_rows()
        bagging, settings = (
            self._choose_bagging(X.shape[0], weights, kept),
            self._settings(*X.shape),
        )
        seeds = np.empty(self.n_estimators, np.int64)
        derive_seeds(self._seed(), len(seeds), seeds)
        seeds = seeds[len(self._origins) :]
        in_splits = weights if bagging.weights is None else None
        growth = Growth(
            X, targets, in_splits, bagging, settings, threads.count_threads(self.n_jobs)
        )
        grown = self._finish_trees(growth.grow(seeds, shows_progress=bool(self.verbose)))
        self._forest = (
            Forest.join([self._forest, grown], self.n_estimators) if self._origins else grown
        )
        fingerprint = data.fingerprint()
        self._origins = [
            *self._origins,
            *(Origin(Bag(bagging, s), settings, fingerprint) for s in seeds.tolist()),
        ]

    def _finish_trees(self, grown: Forest) -> Forest:
        return grown

    def _impurity_importances(self) -> Array:
        """Each feature's share of the impurity removed. It flatters features with many values."""
        forest = self._fitted_forest()
        return impurity_importances(
            forest, [o.settings.criterion for o in self._origins], self.n_jobs
        )
