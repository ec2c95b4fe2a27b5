"""Sets of classes that hold the true one as often as asked."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.conformal import COVERAGES, half_votes, limits_for_sets, place_of
from ..formats.fitted import Fitted
from ..kernels.language.memory import Array
from ..table.training import TrainingSet
from .judging import Judging
from .parameters import with_parameters

ANY_SHARE = 1e-9


@with_parameters
class PredictingSets(Judging):
    def predict_set(self, X: Any, coverage: float = 0.9) -> Array:
        """Each row's plausible classes, as rows x `classes_` of booleans.

        A set holds the predicted class, and any other that it takes for at least `coverage` of
        each class's rows to find their class in their set. It needs `oob_score=True`, or
        `calibrate_sets`.

        >>> from quickwood import RandomForestClassifier
        >>> X, y = [[0]] * 40 + [[1]] * 80, ["a"] * 40 + ["b", "c"] * 40
        >>> model = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
        >>> model.predict_set([[0], [1]], coverage=0.95)
        array([[ True, False, False],
               [False,  True,  True]])
        """
        place = place_of(coverage)
        self._need_one_output()
        if self._set_limits is None:
            raise ValueError(
                "predict_set needs to know how the model does on rows it has not seen. Fit with "
                "oob_score=True, or call calibrate_sets."
            )
        shares = self._answers(X)
        limits = self._set_limits[:, place]
        if len(everywhere := self.classes_[limits <= 0]):
            warnings.warn(
                f"Every set holds {everywhere.tolist()[:5]}: too few such rows were seen, or too "
                "many of them got no vote. Ask for less coverage, or fit with more trees, a larger "
                "min_samples_leaf or balanced_bags=True.",
                stacklevel=2,
            )
        sets = shares >= limits
        sets[np.arange(len(sets)), self._decide(shares)[:, 0]] = True
        return sets

    def calibrate_sets(
        self,
        X: Any,
        y: Any,
        *,
        held_out: bool = False,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Prepare `predict_set` on the training rows, out of bag, or on `held_out` ones.

        >>> from quickwood import RandomForestClassifier
        >>> model = RandomForestClassifier(bootstrap=False).fit([[0], [9]], ["a", "b"])
        >>> later = [[1], [8]] * 20, ["a", "b"] * 20
        >>> model.calibrate_sets(*later, held_out=True).predict_set([[2]])
        array([[ True, False]])
        """
        shares, labels, weights = self._judge(X, y, held_out, sample_weight, groups)
        self._limit_sets(shares, labels, weights, is_out_of_bag=not held_out)
        return self

    def _judge_fit(self, data: TrainingSet) -> None:
        super()._judge_fit(data)
        if self.oob_score and self.n_outputs_ == 1:
            shares = self.oob_decision_function_
            rows = data.counted & ~np.isnan(shares[:, 0])
            weights = None if data.weights is None else data.weights[rows]
            labels = data.targets.columns[0, rows]
            self._limit_sets(shares[rows], labels, weights, is_out_of_bag=True)

    def _limit_sets(self, shares: Array, labels: Array, weights: Any, is_out_of_bag: bool) -> None:
        slack = half_votes(self._voters())[:, None] if is_out_of_bag else 0
        limits = limits_for_sets(shares, labels, weights)
        self._set_limits = np.maximum(limits - slack, np.minimum(limits, ANY_SHARE))

    def _restore(self, fitted: Fitted) -> None:
        super()._restore(fitted)
        self._set_limits = self._restore_table(
            fitted, "set_limits", (fitted.forest.n_channels, len(COVERAGES))
        )
