"""The parameters that shape a tree, and what they come to for a given table."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, is_classifier

from ..learn.settings import UNLIMITED, Settings
from .base import Model
from .parameters import with_parameters

Count = str | int | float | None


def count_features(wanted: Count, n_features: int, *, for_classes: bool = False) -> int:
    if isinstance(wanted, Integral):
        return min(int(wanted), n_features)
    root = math.sqrt(n_features)
    named: dict[Count, float] = {
        "sqrt": root,
        "log2": math.log2(n_features),
        "auto": root if for_classes else n_features / 3,
        None: n_features,
    }
    return max(1, int(named[wanted] if wanted in named else float(wanted or 0) * n_features))


@with_parameters
class Limited(Model):
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0

    def _settings(self, n_rows: int, n_features: int) -> Settings:
        def rows(size: int | float) -> int:
            return min(
                int(size) if isinstance(size, Integral) else math.ceil(size * n_rows), UNLIMITED
            )

        in_leaf, for_classes = rows(self.min_samples_leaf), is_classifier(self)
        per_tree = count_features(
            getattr(self, "max_features_per_tree", None), n_features, for_classes=for_classes
        )
        return Settings(
            criterion=self.criterion,
            max_features=count_features(self.max_features, per_tree, for_classes=for_classes),
            features_per_tree=per_tree,
            has_random_thresholds=self.splitter == "random",
            level_order=self._level_order,
            max_depth=min(int(self.max_depth or UNLIMITED), UNLIMITED),
            max_leaves=min(int(self.max_leaf_nodes or 0), UNLIMITED),
            min_rows_to_split=max(rows(self.min_samples_split), 2 * in_leaf),
            min_rows_in_leaf=in_leaf,
            min_weight_share=self.min_weight_fraction_leaf,
            min_impurity_decrease=self.min_impurity_decrease,
        )


@with_parameters
class Supervised(MultiOutputMixin, Limited):
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None

    def _settings(self, n_rows: int, n_features: int) -> Settings:
        settings = super()._settings(n_rows, n_features)
        return replace(settings, ccp_alpha=self.ccp_alpha, directions=self._directions(n_features))

    def _directions(self, n_features: int) -> tuple[int, ...]:
        if self.monotonic_cst is None:
            return ()
        directions = np.asarray(self.monotonic_cst)
        if self.n_outputs_ > 1:
            raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
        if getattr(self, "n_classes_", 0) > 2:
            raise ValueError(
                "Monotonicity constraints are not supported with multiclass classification: three "
                "or more classes have no one probability to keep in order."
            )
        if directions.shape != (n_features,):
            size = len(directions) if directions.ndim == 1 else directions.shape
            raise ValueError(
                f"monotonic_cst has shape {size} but the input data X has {n_features} features."
            )
        if not np.isin(directions, (-1, 0, 1)).all():
            raise ValueError(
                f"monotonic_cst must be None or an array-like of -1, 0 or 1, "
                f"but got {np.unique(directions)}"
            )
        if (on_levels := np.flatnonzero(directions * self._schema.level_counts)).size:
            raise ValueError(
                "Categorical features cannot have monotonic constraints unless they are ordered, "
                f"and column {self._schema.name_of(on_levels[0])} is not."
            )
        return tuple(directions.astype(int).tolist()) if directions.any() else ()
