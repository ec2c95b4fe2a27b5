"""Score answers that are already known, by our own loss or with any of scikit-learn's scorers."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, _safe_indexing

from ..forest.forest import Forest
from ..forest.predict import by_output, largest_channels
from ..kernels.language.memory import Array
from ..table.training import TrainingSet


class Answered(BaseEstimator):
    """Stands in for a model, and gives these answers whatever it is asked."""

    def __init__(self, model: Any, answers: Array) -> None:
        self.model, self.answers = model, answers

    @property
    def classes_(self) -> Any:
        return self.model.classes_

    def predict(self, _: Any) -> Array:
        return self.model._predictions(self.answers)

    def predict_proba(self, _: Any) -> Array | list[Array]:
        shares = by_output(self.model._forest, self.model._probabilities(self.answers))
        return shares[0] if len(shares) == 1 else shares

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return type(self.model).score(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        return self.model.__sklearn_tags__()


def squared_losses(model: Any, answers: Array, data: TrainingSet) -> Array:
    """Each row's squared error, or its Brier score as scikit-learn scales it."""
    targets = data.targets
    if not targets.classes:
        return np.mean((answers - targets.columns.T) ** 2, axis=1)
    losses = np.zeros(len(answers))
    for shares, labels in zip(by_output(model._forest, answers), targets.columns, strict=True):
        is_known, rows = labels < shares.shape[1], np.arange(len(labels))
        of_truth = shares[rows, labels * is_known] * is_known
        loss = np.einsum("ij,ij->i", shares, shares) - 2 * of_truth + 1
        losses += loss / 2 if shares.shape[1] == 2 else loss
    return losses / len(targets.classes)


def find_mistakes(forest: Forest, answers: Array, data: TrainingSet) -> Array:
    """Marks the rows whose likeliest class is wrong, in any output."""
    return (largest_channels(forest, answers) != data.targets.columns.T).any(axis=1)


def _usual_losses(model: Any, answers: Array, data: TrainingSet) -> Array:
    """Squares would favour a quantile that lies near the mean, so that gets the pinball loss."""
    level = getattr(model, "default_quantiles", "mean")
    if isinstance(level, str):
        return squared_losses(model, answers, data)
    misses = data.targets.columns.T - answers
    return np.mean(misses * (np.asarray(level) - (misses < 0)), axis=1)


class Scorer:
    """Scores answers to the rows X, y; higher is better. Rows answered with NaN are left out."""

    def __init__(self, scoring: Any, X: Any, y: Any, data: TrainingSet) -> None:
        """`data` is the same rows as the model reads them, with the user's weights alone."""
        self.scorer, self.X, self.y, self.data = check_scoring(scoring), X, y, data

    def __call__(self, model: Any, answers: Array, among: Array | bool = True) -> float:
        rows = np.flatnonzero(self.data.counted & ~np.isnan(answers[:, 0]) & among)
        if not len(rows):
            return np.nan
        weights = None if self.data.weights is None else self.data.weights[rows]
        if self.scorer is None:
            losses = _usual_losses(model, answers, self.data)[rows]
            return -float(np.average(losses, weights=weights))
        X, y = (
            part if len(rows) == len(answers) else _safe_indexing(part, rows)
            for part in (self.X, self.y)
        )
        weighted = {} if weights is None else {"sample_weight": weights}
        return float(self.scorer(Answered(model, answers[rows]), X, y, **weighted))


def check_scoring(scoring: Any) -> Any:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one scorer or its name, or None; not {scoring!r}.")
    return get_scorer(scoring)
