"""What many trees add to one: seeds, warm starts, threads, bags and out-of-bag scores."""

import warnings
from dataclasses import field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import DataConversionWarning

from .. import threads
from ..analysis.importance import impurity_importances
from ..analysis.out_of_bag import out_of_bag_answers
from ..forest.forest import Forest
from ..forest.predict import find_leaves
from ..kernels.language.memory import Array
from ..kernels.random import derive_seeds
from ..learn.bags import MAX_DRAWS, Bag, Bagging
from ..learn.growth import Growth
from .base import TrainingSet, TreeModel
from .parameters import with_parameters


class Origin(NamedTuple):
    """How one tree came about; warm starts can mix trees of different origins."""

    bag: Bag
    criterion: str
    fingerprint: int


@with_parameters
class Ensemble(TreeModel):
    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: Any = False
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: int = 0

    def apply(self, X: ArrayLike) -> Array:
        """The number of the leaf that each row reaches in each tree: rows x trees."""
        return find_leaves(self._fitted_forest(), self._read_rows(X), self.n_jobs)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the impurity removed. It flatters features with many values."""
        forest = self._fitted_forest()
        return impurity_importances(forest, [o.criterion for o in self._origins], self.n_jobs)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        self._check_bag_parameters()
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        classes_before = getattr(self, "classes_", None)
        class_weight = getattr(self, "class_weight", None)
        balances_each_bag = class_weight == "balanced_subsample" and self.bootstrap
        data = self._read_training_set(
            X, y, sample_weight, None if balances_each_bag else class_weight, reset=not is_warm
        )
        if self.n_outputs_ == 1 and np.ndim(y) == 2:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Please change the "
                "shape of y to (n_samples,), for example using ravel().",
                DataConversionWarning,
                stacklevel=3,
            )
        if is_warm:
            self._check_warm_start(data, classes_before)
        else:
            self._origins: list[Origin] = []
        for name in "oob_score_", "oob_prediction_", "oob_decision_function_":
            self.__dict__.pop(name, None)
        if self.n_estimators > len(self._origins):
            self._add_trees(data, balances_each_bag)
        if self.oob_score:
            self._score_out_of_bag(data)

    def _check_bag_parameters(self) -> None:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )
        if not self.bootstrap and self.oob_score:
            raise ValueError("Out of bag estimation only available if bootstrap=True")

    def _check_warm_start(self, data: TrainingSet, classes_before: Any) -> None:
        n_before = len(self._forest)
        if self.n_estimators < n_before:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={n_before} when warm_start==True"
            )
        before = classes_before if isinstance(classes_before, list) else [classes_before]
        if self.n_outputs_ != len(self._forest.output_sizes) or not all(
            map(np.array_equal, data.targets.classes or [], before)
        ):
            raise ValueError("warm_start needs y to have the same classes and outputs as before.")
        if self.n_estimators == n_before:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
                stacklevel=4,
            )

    def _add_trees(self, data: TrainingSet, balances_each_bag: bool) -> None:
        (X, targets, weights), kept = data.without_weightless_rows()
        n_rows = X.shape[0]
        if self.bootstrap:  # weights then decide the draws, and no longer weigh in the splits
            bagging, weights = (
                Bagging(n_rows, self._count_draws(n_rows, weights), weights, kept),
                None,
            )
        else:
            bagging = Bagging(n_rows, 0, kept=kept)
        seeds = np.empty(self.n_estimators, np.int64)
        derive_seeds(self._seed(), len(seeds), seeds)
        seeds = seeds[len(self._origins) :]
        settings = self._settings(*X.shape, balances_each_bag=balances_each_bag)
        growth = Growth(X, targets, weights, bagging, settings, threads.count_threads(self.n_jobs))
        grown = growth.grow(seeds, shows_progress=bool(self.verbose))
        self._forest = (
            Forest.join([self._forest, grown], self.n_estimators) if self._origins else grown
        )
        fingerprint = data.fingerprint()
        new = [
            Origin(Bag(bagging, seed), settings.criterion, fingerprint) for seed in seeds.tolist()
        ]
        self._origins = self._origins + new

    def _count_draws(self, n_rows: int, weights: Array | None) -> int:
        wanted = n_rows if self.max_samples is None else self.max_samples
        if not isinstance(wanted, Integral):
            wanted *= n_rows if weights is None else weights.sum()
        if wanted > MAX_DRAWS:
            raise ValueError(
                f"max_samples asks for {wanted:.3g} rows a bag; the limit is {MAX_DRAWS:,}."
            )
        return max(1, int(wanted))

    def _score_out_of_bag(self, data: TrainingSet) -> None:
        # Of a tree that learned from other rows, we cannot tell which of these it has seen.
        fingerprint = data.fingerprint()
        bags = [o.bag if o.fingerprint == fingerprint else None for o in self._origins]
        answers = out_of_bag_answers(self._voters(), bags, data.X, self.n_jobs)
        counts = np.ones(len(answers), bool) if data.weights is None else data.weights > 0
        scored = counts & ~np.isnan(answers[:, 0])
        if scored.sum() < counts.sum():
            warnings.warn(
                f"Some inputs do not have OOB scores: every tree saw {counts.sum() - scored.sum()} "
                "of the rows, which get NaN and are left out of oob_score_. Grow more trees.",
                stacklevel=4,
            )
        metric = self.oob_score if callable(self.oob_score) else None
        self._keep_out_of_bag(
            answers, data.targets, scored, metric if scored.any() else lambda *_: np.nan
        )
