"""A forest that predicts a target's whole distribution."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.conformal import COVERAGES, limits_for_intervals, place_of
from ..analysis.membership import find_distribution
from ..analysis.out_of_bag import Unseen
from ..forest.members import Distribution
from ..formats.archive import require
from ..formats.fitted import Fitted
from ..kernels.language.memory import Array
from ..learn.growth import Plan
from ..learn.settings import UNLIMITED
from ..table.sampling import sample_rows
from ..table.training import TrainingSet
from .forests import ForestRegressor
from .parameters import with_parameters
from .recall import unseen_rows, weigher
from .trees import DecisionTreeRegressor, SingleTree

MOST_CALIBRATED = 2**21  # rows x trees, which makes 20,000 rows of 100 trees
LEAST_CALIBRATED = 10_000


@with_parameters
class RandomForestQuantileRegressor(ForestRegressor):
    """A random forest whose leaves keep their targets, and so give quantiles and intervals.

    In each tree, the rows of the bag that share a leaf with the row in question divide one vote by
    their weights. The votes of all trees make up the distribution, whose mean is what
    `RandomForestRegressor` predicts. A fully grown leaf has one target. Of a larger leaf's, only
    `max_samples_leaf` are kept, which over many trees comes to nearly the same.

    Attributes
    ----------
    oob_score_, oob_prediction_, ...
        As for `RandomForestRegressor`. They concern the mean.

    Examples
    --------
    >>> X, y = [[0]] * 5 + [[1]] * 5, [1, 2, 3, 4, 5, 10, 30, 50, 70, 90]
    >>> model = RandomForestQuantileRegressor(1, bootstrap=False, max_samples_leaf=None).fit(X, y)
    >>> model.predict([[0], [1]], quantiles=[0.25, 0.5, 1]).round(1)
    array([[ 2.,  3.,  5.],
           [30., 50., 90.]])
    """

    default_quantiles: Any = 0.5
    max_samples_leaf: int | None = 1

    splitter: ClassVar = "best"

    def predict(self, X: Any, quantiles: Any = None) -> Array:
        """Each row's quantiles, from 0 to 1, or its "mean"; by default `default_quantiles`.

        The result is rows x outputs x quantiles, without the axis of a lone output or quantile.
        """
        wanted = self.default_quantiles if quantiles is None else quantiles
        if isinstance(wanted, str) and wanted == "mean":
            return super().predict(X)
        levels, rows = _read_levels(wanted), self._read_rows(X)
        found = np.stack([d.quantiles(rows, levels, self.n_jobs) for d in self._distributions], 1)
        return self._by_output(found[..., 0] if len(levels) == 1 else found)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Rows x 2: a lower and an upper bound that hold the target for `coverage` of new rows.

        Intervals are wider where the trees' targets spread more, and are calibrated out of bag.
        With several outputs the result is rows x outputs x 2.

        >>> from sklearn.datasets import make_friedman1
        >>> X, y = make_friedman1(6000, noise=1, random_state=0)
        >>> model = RandomForestQuantileRegressor(random_state=0).fit(X[:3000], y[:3000])
        >>> lower, upper = model.predict_interval(X[3000:], coverage=0.9).T
        >>> print(np.mean((lower <= y[3000:]) & (y[3000:] <= upper)).round(1))
        0.9
        """
        place, rows, bounds = place_of(coverage), self._read_rows(X), []
        if self._interval_limits is None:
            raise ValueError(
                "Intervals are calibrated on rows that trees did not see. Fit with bootstrap=True, "
                "or call calibrate_intervals(X, y, held_out=True) with other rows."
            )
        for distribution, table in zip(self._distributions, self._interval_limits, strict=True):
            middles, spreads = distribution.middle_and_spread(
                distribution.moments_of(rows, self.n_jobs)
            )
            lowest, floor, limits = table[0], table[1], table[2:]
            reach = limits[place] * (spreads + floor) + distribution.rounding
            bounds.append(np.c_[np.maximum(middles - reach, lowest), middles + reach])
        return self._by_output(np.stack(bounds, 1))

    def calibrate_intervals(
        self,
        X: Any,
        y: Any,
        *,
        held_out: bool = False,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Calibrate `predict_interval` anew, usually on `held_out` rows such as the latest.

        >>> model = RandomForestQuantileRegressor(bootstrap=False).fit([[0], [1]], [5, 7])
        >>> later = [[0]] * 20, [4, 6] * 10
        >>> model.calibrate_intervals(*later, held_out=True).predict_interval([[1]]).round(1)
        array([[6., 8.]])
        """
        self._calibrate(*unseen_rows(self, X, y, held_out, sample_weight, groups))
        return self

    def _calibrate(self, unseen: Unseen, data: TrainingSet) -> None:
        rows = sample_rows(data.counted, max(MOST_CALIBRATED // len(self), LEAST_CALIBRATED))
        some, known, tables = replace(unseen, chosen=rows), data.take(rows), []
        for distribution, y in zip(self._distributions, known.targets.columns, strict=True):
            leaves = some.members(distribution.members)
            limits = limits_for_intervals(distribution, leaves, y, known.weights, bool(unseen.bags))
            # A target that has never been negative, such as a price, is taken to stay so.
            tables.append(
                np.append(0 if min(distribution.targets[0], y.min()) >= 0 else -np.inf, limits)
            )
        self._interval_limits = np.array(tables)

    def _answers_for(self, unseen: Unseen) -> Array:
        if isinstance(self.default_quantiles, str):
            return unseen.answers()
        if len(levels := _read_levels(self.default_quantiles)) > 1:
            raise ValueError("To be scored, a forest needs one of default_quantiles, or 'mean'.")
        found = [d.quantiles_in(unseen.members(d.members), levels) for d in self._distributions]
        return np.hstack(found)

    def _by_output(self, results: Array) -> Array:
        return results[:, 0] if self.n_outputs_ == 1 else results

    def _plan_growth(self, all_rows: TrainingSet) -> Plan:
        if not isinstance(self.default_quantiles, str):
            _read_levels(self.default_quantiles)  # to refuse them before the trees have grown
        return super()._plan_growth(all_rows)

    def _fill_leaves(self, data: TrainingSet) -> None:
        unseen = self._out_of_bag(data)
        weigh, most = weigher(self, unseen, data), int(self.max_samples_leaf or UNLIMITED)
        self._distributions: list[Distribution] = [
            find_distribution(unseen, weigh, y, data.counted, min(most, UNLIMITED))
            for y in data.targets.columns
        ]

    def _judges_fit(self) -> bool:
        return bool(self.bootstrap)

    def _judge_fit(self, data: TrainingSet) -> None:
        super()._judge_fit(data)
        if self.bootstrap:
            self._calibrate(self._out_of_bag(data), data)

    def _take_trees(self, trees: Any) -> None:
        raise ValueError("A quantile forest's trees cannot be replaced: fit it again.")

    def _describe(self) -> Fitted:
        return super()._describe()._replace(distributions=self._distributions)

    def _restore(self, fitted: Fitted) -> None:
        super()._restore(fitted)
        require(len(fitted.distributions) == self.n_outputs_, "its leaves lack their targets")
        self._distributions = list(fitted.distributions)
        if (table := fitted.tables.get("interval_limits")) is not None:
            self._interval_limits = table.reshape(self.n_outputs_, 2 + len(COVERAGES))

    def _new_tree(self) -> SingleTree:
        return DecisionTreeRegressor()


def _read_levels(quantiles: Any) -> Array:
    levels = np.atleast_1d(quantiles)
    if not (
        levels.ndim == 1
        and levels.size
        and levels.dtype.kind in "iuf"
        and (abs(levels - 0.5) <= 0.5).all()
    ):
        raise ValueError(f"quantiles must be numbers from 0 to 1, or 'mean'; not {quantiles!r}.")
    return levels.astype(np.float64)
