"""What many trees add to one: seeds, warm starts, threads, and views of single trees."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Any, NoReturn

import numpy as np
from sklearn.base import is_classifier

from ..analysis.importance import impurity_importances
from ..forest.forest import Forest
from ..forest.predict import find_leaves, find_paths
from ..formats.fitted import TABLES, Fitted
from ..kernels.language.memory import Array
from ..kernels.random import derive_seeds
from ..learn.bags import Bagging, Origin
from ..learn.growth import START_GROWTH, Plan
from ..table.groups import read_groups
from ..table.training import TrainingSet
from .base import Model, as_configured
from .parameters import with_parameters
from .trees import SingleTree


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
    n_estimators: Any = field(default=100, kw_only=False)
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
        self._take_trees(trees)

    def _take_trees(self, trees: Sequence[SingleTree]) -> None:
        if not trees or not all(self._can_take(tree) for tree in trees):
            raise ValueError(
                "estimators_ takes trees from forests with the same kind, columns and classes."
            )
        self._forest = Forest.join([tree._forest for tree in trees], len(trees))
        self._origins = [tree._origins[0] for tree in trees]
        self._schema = self._schema.as_fine_as(tree._schema for tree in trees)
        self._forget_derived()
        self.__dict__.pop("_views", None)

    @property
    def n_estimators_(self) -> int:
        """The number of trees that were grown."""
        return len(self)

    @property
    def estimator(self) -> SingleTree:
        """An unfitted tree of the kind that this forest grows."""
        return self._new_tree()

    @property
    def estimator_(self) -> SingleTree:
        """The same, once fitted."""
        self._fitted_forest()
        return self._new_tree()

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, each as often as it was drawn."""
        self._fitted_forest()
        return [origin.rows().astype(np.int32) for origin in self._origins]

    @property
    def estimators_features_(self) -> list[Array]:
        """The columns that each tree was allowed. Its view still takes all columns."""
        n_features = self._fitted_forest().n_features
        return [origin.columns(n_features) for origin in self._origins]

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
    def _choose_bagging(self, data: TrainingSet, kept: Array | None) -> Bagging: ...

    def _view(self, index: int) -> SingleTree:
        tree, origin, sizes = self._new_tree(), self._origins[index], self._forest.output_sizes
        shared = vars(tree).keys() & vars(self).keys() - {"class_weight"}
        tree.__dict__.update({name: vars(self)[name] for name in shared}, random_state=origin.seed)
        # As in scikit-learn, a forest's trees predict the numbers of classes.
        numbers = [np.arange(size, dtype=float) for size in sizes] if is_classifier(self) else None
        forest = self._forest.between(index, index + 1)
        tree._restore(Fitted("", {}, {}, self._schema, numbers, forest, [origin]))
        tree._class_names = getattr(self, "classes_", None)
        tree._answers_depths = self._answers_depths
        return tree

    def _can_take(self, tree: SingleTree) -> bool:
        return (
            isinstance(tree, SingleTree)
            and tree._answers_depths == self._answers_depths
            and tree._fitted_schema().reads_like(self._fitted_schema())
            and self._has_targets_like(tree._forest.output_sizes, tree._classes_meant())
        )

    def _has_targets_like(self, output_sizes: tuple[int, ...], classes: Any) -> bool:
        mine: Any = getattr(self, "classes_", None)
        pairs = zip(mine, classes, strict=False) if isinstance(mine, list) else [(mine, classes)]
        return len(output_sizes) == self.n_outputs_ and all(np.array_equal(*pair) for pair in pairs)

    def _has_trees_to_add(self) -> bool:
        if isinstance(self.n_estimators, str):
            return True
        n_before = len(self._forest) if self.warm_start and self.__sklearn_is_fitted__() else 0
        if self.n_estimators < n_before:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={n_before} when warm_start==True"
            )
        if self.n_estimators == n_before:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
                stacklevel=5,
            )
        return self.n_estimators > n_before

    def _grow(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> TrainingSet:
        """Grow the forest to `n_estimators`, and return what it learned from."""
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        classes, by_class = getattr(self, "classes_", None), self._weights_by_class()
        data = self._read_training_set(X, y, sample_weight, by_class, reset=not is_warm)
        data = data._replace(groups=read_groups(groups, data.X.shape[0]))
        if not is_warm:
            self._origins: list[Origin] = []
        elif not self._has_targets_like(self._forest.output_sizes, classes):
            raise ValueError("warm_start needs y to have the same classes and outputs as before.")
        if self.n_estimators != len(self._origins):
            plan = self._plan_growth(data)
            growth = START_GROWTH.get()(plan, self.n_jobs)
            for seeds in self._plan_seeds(data):
                self._adopt(growth.grow(seeds, self.n_jobs, verbose=self.verbose > 0), seeds, plan)
        return data

    def _plan_growth(self, all_rows: TrainingSet) -> Plan:
        data, kept = all_rows.without_weightless_rows()
        bagging = self._choose_bagging(data, kept)
        return Plan(data, bagging, self._settings(*data.X.shape), all_rows.fingerprint())

    def _plan_seeds(self, data: TrainingSet) -> Iterator[Array]:
        """Those of the trees that are lacking, in as many lots as there are planned counts."""
        seed = self._seed()
        for count in self._plan_counts(data):
            taken, n_trees = [origin.seed for origin in self._origins], len(self._origins)
            seeds = np.empty(count + n_trees, np.int64)
            derive_seeds(seed, len(seeds), seeds)
            # Once trees have been dropped, those that are left may have later seeds.
            fresh = seeds[n_trees:][~np.isin(seeds[n_trees:], taken)] if taken else seeds
            if count > n_trees:
                yield fresh[: count - n_trees]

    def _adopt(self, grown: Forest, seeds: Array, plan: Plan) -> None:
        self._note_resolution(grown, plan.data.X)
        self._append(self._finish_trees(grown), plan.origins(seeds))

    def _plan_counts(self, data: TrainingSet) -> Iterator[int]:
        """The sizes to grow to. Each is asked for once the one before has been reached."""
        yield self.n_estimators

    def _append(self, grown: Forest, origins: list[Origin]) -> None:
        n_before, self._origins = len(self._origins), self._origins + origins
        self._forest = Forest.join([self._forest, grown], len(self._origins)) if n_before else grown
        self._forget_derived()
        # Views that the user holds stay, and let go of the old arrays.
        if "_views" in self.__dict__:
            for index, tree in enumerate(self._views):
                tree._forest = self._forest.between(index, index + 1)
            self._views = Views([*self._views, *map(self._view, range(n_before, len(self)))])

    def _forget_derived(self) -> None:
        """What was worked out from other trees no longer holds. They did see their rows, though."""
        for name in set(TABLES) - {"sketch"}:
            self.__dict__.pop(f"_{name}", None)

    def _weights_by_class(self) -> Any:
        return None

    def _finish_trees(self, grown: Forest) -> Forest:
        return grown

    def _fill_leaves(self, data: TrainingSet) -> None:
        """Add what leaves keep of their rows, beyond what growing them left there."""

    def _judges_fit(self) -> bool:
        """Whether `_judge_fit` or `_plan_counts` looks at the rows."""
        return False

    def _judge_fit(self, data: TrainingSet) -> None:
        """Learn from how the finished trees do on the training rows, or on a sample of them."""

    def _impurity_importances(self) -> Array:
        """Each feature's share of the impurity removed. It flatters features with many values."""
        forest = self._fitted_forest()
        return impurity_importances(forest, [o.criterion for o in self._origins], self.n_jobs)
