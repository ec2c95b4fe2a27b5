"""What a forest with a target adds: a choice of bags, and out-of-bag scores."""

import math
import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning

from ..analysis.out_of_bag import out_of_bag_answers
from ..kernels.language.memory import Array
from ..learn.bags import MAX_DRAWS, OUT_OF_BAG_SHARE, Bagging
from ..learn.settings import Settings
from ..table.training import TrainingSet
from .ensemble import Ensemble
from .growing import Count, Supervised
from .parameters import with_parameters


@with_parameters
class Bagged(Supervised, Ensemble):
    bootstrap: bool = True
    max_samples: int | float | None = None
    replace: bool = True
    max_features_per_tree: Count = None
    oob_score: Any = False

    _level_order: ClassVar = "noisy"
    feature_importances_ = property(Ensemble._impurity_importances)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )
        if not self.bootstrap and not self.replace:
            raise ValueError("replace=False says how bags are drawn, so it needs bootstrap=True.")
        if not self.bootstrap and self.oob_score:
            raise ValueError("Out of bag estimation only available if bootstrap=True")
        if issparse(y):
            raise ValueError("sparse multilabel-indicator for y is not supported.")
        if not self._has_trees_to_add() and not self.oob_score:
            return
        class_weight = None if self._balances_each_bag() else getattr(self, "class_weight", None)
        data = self._grow(X, y, sample_weight, class_weight)
        if self.n_outputs_ == 1 and np.asarray(y).ndim == 2:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Please change the "
                "shape of y to (n_samples,), for example using ravel().",
                DataConversionWarning,
                stacklevel=3,
            )
        for name in "oob_score_", "oob_prediction_", "oob_decision_function_":
            self.__dict__.pop(name, None)
        if self.oob_score:
            self._score_out_of_bag(data)

    def _balances_each_bag(self) -> bool:
        return self.bootstrap and getattr(self, "class_weight", None) == "balanced_subsample"

    def _settings(self, n_rows: int, n_features: int) -> Settings:
        settings = super()._settings(n_rows, n_features)
        return replace(settings, balances_each_bag=self._balances_each_bag())

    def _choose_bagging(self, n_rows: int, weights: Array | None, kept: Array | None) -> Bagging:
        if not self.bootstrap:
            return Bagging(n_rows, 0, kept=kept)
        # A row that can be drawn only once could not be drawn as often as its weight asks.
        weights, wanted = weights if self.replace else None, self.max_samples
        if wanted is None:
            wanted = n_rows if self.replace else math.ceil(n_rows * (1 - OUT_OF_BAG_SHARE))
        elif not isinstance(wanted, Integral):
            wanted *= n_rows if weights is None else weights.sum()
        limit = MAX_DRAWS if self.replace else n_rows
        if wanted > limit:
            cause = "" if self.replace else ", since replace=False draws each row at most once"
            raise ValueError(
                f"max_samples asks for {wanted:,.0f} rows a bag; the limit is {limit:,}{cause}."
            )
        return Bagging(n_rows, max(1, int(wanted)), bool(self.replace), weights, kept)

    def _score_out_of_bag(self, data: TrainingSet) -> None:
        # Of a tree that learned from other rows, we cannot tell which of these it has seen.
        fingerprint = data.fingerprint()
        bags = [
            o if o.fingerprint == fingerprint else o._replace(bagging=None) for o in self._origins
        ]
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
        self.oob_score_ = np.nan
        self._keep_out_of_bag(answers, data.targets, scored, metric)
