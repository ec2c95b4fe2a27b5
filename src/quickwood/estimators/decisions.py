"""What out-of-bag rows teach a classifier: true probabilities, and a threshold."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.calibration import UNCHANGED, calibrated, fit_calibration
from ..analysis.thresholds import METRICS, choose_positive, list_outcomes, worth_trying
from ..forest.forest import Forest
from ..formats.archive import require
from ..formats.fitted import Fitted
from ..kernels.language.memory import Array
from ..learn.growth import Plan
from .judging import Judging
from .parameters import with_parameters


@with_parameters
class Deciding(Judging):
    def calibrate(
        self,
        X: Any,
        y: Any,
        *,
        held_out: bool = False,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Make `predict_proba` give chances that come true as often as they say. No tree changes.

        X and y are the training rows, which are judged out of bag, or else `held_out` ones. A
        threshold moves along, so that it decides as before.

        >>> from quickwood import RandomForestClassifier
        >>> X, y = np.arange(400)[:, None] % 2, np.arange(400) % 20 == 1
        >>> model = RandomForestClassifier(balanced_bags=True, random_state=0).fit(X, y)
        >>> model.predict_proba([[1]]).round(1)
        array([[0.3, 0.7]])
        >>> model.calibrate(X, y).predict_proba([[1]]).round(1)
        array([[0.9, 0.1]])
        """
        shares, labels, weights = self._judge(X, y, held_out, sample_weight, groups)
        if len(absent := np.delete(self.classes_, labels)):
            raise ValueError(
                f"No row to calibrate on has the class {absent.tolist()[0]!r}, which would then "
                "never be predicted. Use rows of every class."
            )
        grid = np.linspace([1, 0], [0, 1], 2**14)
        before = None if self._decision is None else self._probabilities(grid)
        self._calibration = fit_calibration(shares, labels, weights)
        if before is not None:
            threshold, positive = self._decision[0], int(self._decision[1])
            after = self._probabilities(grid)
            old, new = (np.r_[0, np.sort(each[:, positive]), 1] for each in (before, after))
            # A threshold above 1 calls no row positive, and has to stay out of reach.
            moved = threshold if threshold > 1 else np.interp(threshold, old, new)
            self._decision = np.array([moved, positive])
        return self

    def choose_threshold(
        self,
        X: Any,
        y: Any,
        metric: str | Callable[..., float] | None = None,
        *,
        costs: tuple[float, float] | None = None,
        positive: Any = None,
        held_out: bool = False,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Make `predict` call a row positive from the probability that does best. No tree changes.

        Parameters
        ----------
        X, y
            The training rows, which are judged out of bag, or else `held_out` ones.

        metric : {'balanced_accuracy', 'f1', 'accuracy', 'matthews_corrcoef'} or callable
            What to maximise; the first by default. A callable takes `(y_true, y_pred)`, and
            `sample_weight` if that is given.

        costs : (float, float)
            In place of a metric: the costs of a false positive and of a false negative.

        positive
            The class that is looked for. By default `positive_class_`.

        Examples
        --------
        >>> from quickwood import RandomForestClassifier
        >>> X, y = np.arange(400)[:, None] % 2, np.arange(400) % 20 == 1
        >>> model = RandomForestClassifier(random_state=0).fit(X, y)
        >>> model.predict([[1]]), model.choose_threshold(X, y, costs=(1, 50)).predict([[1]])
        (array([False]), array([ True]))
        """
        self._need_two_classes()
        _check_aim(metric, costs)
        shares, labels, weights = self._judge(X, y, held_out, sample_weight, groups)
        index = self._choose_positive(positive, np.bincount(labels))
        chances = self._probabilities(shares)[:, index]
        thresholds, outcomes = list_outcomes(chances, labels == index, weights)
        if costs is not None:
            merits = -(costs[0] * outcomes.false_alarms + costs[1] * outcomes.misses)
        elif callable(metric):
            thresholds, truth = thresholds[worth_trying(outcomes)], self.classes_[labels]
            calls = (np.where(chances >= each, index, 1 - index) for each in thresholds)
            weighted = {} if sample_weight is None else {"sample_weight": weights}
            merits = np.array([metric(truth, self.classes_[each], **weighted) for each in calls])
        else:
            merits = METRICS[metric or "balanced_accuracy"](outcomes)
        self._decision = np.array([thresholds[np.nanargmax(merits)], index])
        self.positive_index_ = index
        return self

    def set_threshold(self, threshold: float | None, positive: Any = None) -> Self:
        """Make `predict` give the `positive` class, by default `positive_class_`, from this
        probability on. None goes back to the likelier class.

        >>> from quickwood import RandomForestClassifier
        >>> model = RandomForestClassifier(bootstrap=False).fit([[0]] * 4, [0, 0, 0, 1])
        >>> model.set_threshold(0.2).predict([[0]])
        array([1])
        """
        self._need_two_classes()
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"A threshold is a probability from 0 to 1, not {threshold!r}.")
        self.positive_index_ = index = self._choose_positive(positive, np.ones(2))
        self._decision = None if threshold is None else np.array([threshold, index], float)
        return self

    @property
    def threshold_(self) -> float | None:
        """The probability of `positive_class_` from which `predict` gives it, if one is set."""
        self._fitted_forest()
        return None if self._decision is None else float(self._decision[0])

    @property
    def positive_class_(self) -> Any:
        """Of two classes, the one that is looked for: that of the threshold, or else the second
        number, or else the text that was rarer in training."""
        has_threshold = self.threshold_ is not None
        index = self._decision[1] if has_threshold else getattr(self, "positive_index_", None)
        return None if index is None else self.classes_[int(index)]

    def _need_two_classes(self) -> None:
        self._need_one_output()
        if self.n_classes_ != 2:
            raise ValueError(f"A threshold needs two classes, but the model has {self.n_classes_}.")

    def _choose_positive(self, wanted: Any, counts: Array) -> int:
        """`counts` decide only if the model has no such class yet."""
        wanted = self.positive_class_ if wanted is None else wanted
        return choose_positive(self.classes_, counts, wanted)

    def _adopt(self, grown: Forest, seeds: Array, plan: Plan) -> None:
        if not self._origins:
            self.__dict__.pop("positive_index_", None)
        super()._adopt(grown, seeds, plan)
        if grown.output_sizes == (2,):
            counts = np.bincount(plan.data.targets.columns[0], minlength=2)
            self.positive_index_ = self._choose_positive(None, counts)

    def _restore(self, fitted: Fitted) -> None:
        super()._restore(fitted)
        n_classes = fitted.forest.n_channels
        self._calibration = self._restore_table(
            fitted, "calibration", (len(UNCHANGED) + n_classes,)
        )
        self._decision = self._restore_table(fitted, "decision", (2,))
        if hasattr(self, "positive_index_"):
            is_class = type(self.positive_index_) is int and self.positive_index_ in {0, 1}
            require(fitted.forest.output_sizes == (2,) and is_class, "its positive class is none")
        if self._decision is not None:
            require(n_classes == 2 and self._decision[1] in {0, 1}, "its threshold has no class")
        if self._calibration is not None:
            require((np.abs(self._calibration) < 1e100).all(), "its calibration is impossible")

    def _probabilities(self, answers: Array) -> Array:
        return answers if self._calibration is None else calibrated(answers, self._calibration)

    def _decide(self, answers: Array) -> Array:
        if self._decision is None:
            return super()._decide(self._probabilities(answers))
        threshold, positive = self._decision[0], int(self._decision[1])
        is_called = self._probabilities(answers)[:, [positive]] >= threshold
        return np.where(is_called, positive, 1 - positive)


def _check_aim(metric: Any, costs: Any) -> None:
    if costs is None:
        if not (metric is None or callable(metric) or metric in list(METRICS)):
            raise ValueError(
                f"metric must be one of {list(METRICS)} or a callable, not {metric!r}."
            )
    elif metric is not None:
        raise ValueError("Give either a metric or costs, not both.")
    elif np.shape(costs) != (2,) or not all(0 < cost < np.inf for cost in costs):
        raise ValueError(
            "costs must be two numbers above 0, for a false positive and a false negative; "
            f"not {costs!r}."
        )
