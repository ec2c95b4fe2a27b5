"""What predicting classes and predicting values add to a tree or a forest."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from ..forest.predict import best_channels, by_output, largest_channels, serve_row
from ..kernels.language.memory import Array
from ..table.targets import Targets, read_labels, read_values
from .growing import Supervised
from .parameters import one_of, with_parameters


@with_parameters
class Classifier(ClassifierMixin, Supervised):
    criterion: str = "gini"
    class_weight: Any = None

    _own_parameters: ClassVar = {
        "criterion": one_of(
            "gini",
            "entropy",
            "log_loss",
            "gain_ratio",
            meaning="The impurity that splits reduce. 'entropy' and 'log_loss' are the same. "
            "'gain_ratio' takes each feature's threshold by entropy, and the feature by that gain "
            "over the entropy of the two sides' sizes, as C4.5 does.",
        )
    }

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row, with a column for each output if there are several."""
        forest = self._voters()
        if self._decision is not None or self._calibration is not None:
            return self._predictions(self._answers(X))
        if self._schema.is_numeric and self.n_outputs_ == 1 and (served := serve_row(forest, X)):
            return self.classes_[served[1], None].copy()
        return self._labels(best_channels(forest, self._read_rows(X), self.n_jobs))

    def predict_proba(self, X: Any) -> Array | list[Array]:
        """Each row's probabilities in the order of `classes_`, as a list for several outputs."""
        shares = self._probabilities(self._answers(X))
        return shares if self.n_outputs_ == 1 else by_output(self._forest, shares)

    def predict_log_proba(self, X: Any) -> Array | list[Array]:
        """The logarithm of `predict_proba`, which is -inf for a class that no tree expects."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(part) for part in shares] if isinstance(shares, list) else np.log(shares)

    def _probabilities(self, answers: Array) -> Array:
        return answers

    def _decide(self, answers: Array) -> Array:
        """Rows x outputs of class numbers."""
        return largest_channels(self._forest, answers)

    def _predictions(self, answers: Array) -> Array:
        return self._labels(self._decide(answers))

    def _labels(self, numbers: Array) -> Array:
        """From class numbers with outputs on the last axis, which a single output loses."""
        if self.n_outputs_ == 1:
            return self.classes_[numbers[..., 0]]
        return np.stack([classes[numbers[..., i]] for i, classes in enumerate(self.classes_)], -1)

    def _read_targets(self, y: Any, n_rows: int) -> Targets:
        return read_labels(y, n_rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@with_parameters
class Regressor(RegressorMixin, Supervised):
    criterion: str = "squared_error"

    _own_parameters: ClassVar = {
        "criterion": one_of(
            "squared_error",
            "absolute_error",
            "poisson",
            meaning="The loss that splits reduce. 'absolute_error' predicts medians, and 'poisson' "
            "suits counts and needs y >= 0.",
        )
    }

    def __post_init__(self) -> None:
        if isinstance(self.criterion, str) and self.criterion == "friedman_mse":
            message = "scikit-learn is retiring 'friedman_mse'. It is the same as 'squared_error'."
            warnings.warn(message, FutureWarning, stacklevel=3)
            self.criterion = "squared_error"

    def predict(self, X: Any) -> Array:
        """Each row's value, with a column for each output if there are several."""
        answers = self._answers(X)
        return answers.ravel() if self.n_outputs_ == 1 else answers

    def _predictions(self, answers: Array) -> Array:
        return answers[..., 0] if self.n_outputs_ == 1 else answers

    def _read_targets(self, y: Any, n_rows: int) -> Targets:
        targets = read_values(y, n_rows)
        if self.criterion == "poisson" and targets.columns.min() < 0:
            raise ValueError(
                "Some value(s) of y are negative which is not allowed for Poisson regression."
            )
        if self.criterion == "poisson" and not targets.columns.any():
            raise ValueError(
                "Sum of y is not strictly positive which is necessary for Poisson regression."
            )
        return targets
