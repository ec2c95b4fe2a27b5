"""What a forest with a target adds: a choice of bags, and out-of-bag scores."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils._param_validation import StrOptions

from ..analysis.convergence import FIRST_TREES, MOST_TREES, enough_trees
from ..analysis.out_of_bag import Unseen
from ..kernels.language.memory import Array
from ..learn.bags import Bagging
from ..learn.growth import Plan
from ..learn.sampling import plan_bags
from ..learn.settings import Settings
from ..table.overlap import join_sketches, sketch_rows
from ..table.targets import require_few_shares
from ..table.training import TrainingSet
from .ensemble import Ensemble
from .growing import Count, Supervised
from .parameters import TREE_COUNT, Parameter, with_parameters

NEEDS_BAGS = "Out of bag estimation only available if bootstrap=True"
BY_ROW = "oob_prediction_", "oob_decision_function_"


@with_parameters
class Bagged(Supervised, Ensemble):
    bootstrap: bool = True
    max_samples: int | float | None = None
    replace: bool = True
    max_features_per_tree: Count = None
    oob_score: Any = False

    _level_order: ClassVar = "noisy"
    # Under metadata routing, groups that are meant for a splitter must not raise an error here.
    __metadata_request__fit: ClassVar = {"groups": False}
    _own_parameters: ClassVar = {
        "n_estimators": Parameter(
            [TREE_COUNT, StrOptions({"auto"})],
            "int or 'auto'",
            f"The number of trees. 'auto' grows from {FIRST_TREES} to {MOST_TREES}, until more "
            "would not improve the out-of-bag loss noticeably; `n_estimators_` says how many.",
        )
    }
    feature_importances_ = property(Ensemble._impurity_importances)

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Learn from the rows of X. If the fit fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X, y, sample_weight
            A table, array or sparse matrix; its targets; and how much each row counts.

        groups : array-like of shape (n_samples,), default=None
            Which rows belong together, such as the visits of one patient. Bags then draw whole
            groups, so that out-of-bag results hold for new groups.
        """
        return self._fit_atomically(X, y, sample_weight, groups)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> None:
        self._refuse_what_needs_bags(groups)
        if issparse(y):
            raise ValueError("sparse multilabel-indicator for y is not supported.")
        if not self._has_trees_to_add() and not self.oob_score:
            return
        data = self._grow(X, y, sample_weight, groups)
        if self.n_outputs_ == 1 and np.asarray(y).ndim == 2:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Please change the "
                "shape of y to (n_samples,), for example using ravel().",
                DataConversionWarning,
                stacklevel=4,
            )
        earlier = [self._sketch] if self.warm_start and self._sketch is not None else []
        self._sketch = join_sketches([*earlier, sketch_rows(data)])
        self._fill_leaves(data)
        self._judge_fit(data)

    def _judges_fit(self) -> bool:
        return bool(self.oob_score) or isinstance(self.n_estimators, str)

    def _judge_fit(self, data: TrainingSet) -> None:
        if self.oob_score:
            self._score_out_of_bag(data)

    def _forget_derived(self) -> None:
        super()._forget_derived()
        for name in "oob_score_", *BY_ROW:
            self.__dict__.pop(name, None)

    def _refuse_what_needs_bags(self, groups: Any) -> None:
        if self.bootstrap:
            return
        if self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )
        if self.oob_score:
            raise ValueError(NEEDS_BAGS)
        asked = {
            "replace=False": not self.replace,
            "groups": groups is not None,
            "balanced_bags=True": getattr(self, "balanced_bags", False),
            "n_estimators='auto'": isinstance(self.n_estimators, str),
        }
        for what in filter(asked.get, asked):
            raise ValueError(f"{what} relies on random bags, so it needs bootstrap=True.")

    def _balances_each_bag(self) -> bool:
        return self.bootstrap and getattr(self, "class_weight", None) == "balanced_subsample"

    def _weights_by_class(self) -> Any:
        return None if self._balances_each_bag() else getattr(self, "class_weight", None)

    def _settings(self, n_rows: int, n_features: int) -> Settings:
        settings = super()._settings(n_rows, n_features)
        return replace(settings, balances_each_bag=self._balances_each_bag())

    def _fitted_settings(self) -> Settings:
        """What the present parameters come to, for the rows that the trees learned from."""
        bagging = self._origins[0].bagging
        return self._settings(bagging.n_rows if bagging else 0, self.n_features_in_)

    def _choose_bagging(self, data: TrainingSet, kept: Array | None) -> Bagging:
        if not self.bootstrap:
            return Bagging(data.X.shape[0], 0, kept=kept)
        is_balanced = getattr(self, "balanced_bags", False)
        return plan_bags(data, kept, self.max_samples, bool(self.replace), is_balanced)

    def _plan_growth(self, all_rows: TrainingSet) -> Plan:
        if self._judges_fit():  # better now than after the trees have grown
            require_few_shares(
                all_rows.X.shape[0], all_rows.targets.n_channels, "Out-of-bag scores"
            )
        return super()._plan_growth(all_rows)

    def _plan_counts(self, data: TrainingSet) -> Iterator[int]:
        if not isinstance(self.n_estimators, str):
            yield self.n_estimators
            return
        yield FIRST_TREES
        yield enough_trees(self._out_of_bag(data), data)

    def _score_out_of_bag(self, data: TrainingSet) -> None:
        answers = self._out_of_bag(data).answers()
        scored = data.counted & ~np.isnan(answers[:, 0])
        if n_unscored := data.counted.sum() - scored.sum():
            warnings.warn(
                f"Some inputs do not have OOB scores: every tree saw {n_unscored} "
                "of the rows, which get NaN and are left out of oob_score_. Grow more trees.",
                stacklevel=6,
            )
        metric = self.oob_score if callable(self.oob_score) else None
        self.oob_score_ = np.nan
        self._keep_out_of_bag(answers, data.targets, scored, metric)

    def _out_of_bag(self, data: TrainingSet) -> Unseen:
        """Bags that a file did not keep are rebuilt from the data, if that is what they came from.

        Of a tree that learned from other rows, we cannot tell which of these it has seen.
        """
        fingerprint, rebuilt = data.fingerprint(), {}
        if any(o.bagging is None and o.fingerprint == fingerprint for o in self._origins):
            bagging = self._choose_bagging(*data.without_weightless_rows())
            rebuilt[bagging.checksum] = bagging

        bags = []
        for origin in self._origins:
            is_mine = origin.fingerprint == fingerprint
            found = (origin.bagging or rebuilt.get(origin.bag_checksum)) if is_mine else None
            bags.append(origin if found is origin.bagging else origin._replace(bagging=found))
        return Unseen(self._voters(), bags, data.X, self.n_jobs)
