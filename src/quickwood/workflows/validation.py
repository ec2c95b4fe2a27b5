"""A forest's training and out-of-bag scores against one parameter."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..estimators.recall import recall_as_weighed
from ..inspection.scoring import Scorer, check_scoring
from ..inspection.text import tabulate
from ..kernels.language.memory import Array
from ..progress import progress_bar
from ..table.training import TrainingSet
from .families import Rows, prepare, sort_into_families

N_PARTS = 5


@dataclass(frozen=True, repr=False)
class ValidationCurve:
    """For each of the `values` of a `parameter`, the score on the training rows and out of bag.

    A band is the score plus or minus its `_std`: its standard deviation over five parts of the
    rows, as over the folds of a cross-validation.
    """

    parameter: str
    values: list[Any]
    train: Array
    train_std: Array
    oob: Array
    oob_std: Array

    def __repr__(self) -> str:
        train, oob = (
            [f"{score:.4g} ± {std:.2g}" for score, std in zip(*pair, strict=True)]
            for pair in ((self.train, self.train_std), (self.oob, self.oob_std))
        )
        rows = zip(self.values, train, oob, strict=True)
        return tabulate([(self.parameter, "training ± sd", "out of bag ± sd"), *rows])


def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    param_name: str,
    param_range: Iterable[Any],
    *,
    scoring: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
) -> ValidationCurve:
    """Score a forest for each value of one parameter, on its training rows and out of bag.

    `scoring` is as for `OOBSearch`, so higher is better. One forest serves all values of the
    parameters that `OOBSearch` scores by cutting.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from quickwood import RandomForestClassifier
    >>> forest, (X, y) = RandomForestClassifier(random_state=0), load_wine(return_X_y=True)
    >>> curve = validation_curve(forest, X, y, "max_depth", [1, 3, None], scoring="accuracy")
    >>> print(curve.train[-1], curve.oob[0] < curve.oob[-1] < 1)
    1.0 True
    """
    values, rows = list(param_range), Rows.of(X, y, sample_weight, groups)
    if not values:
        raise ValueError("param_range has no values.")
    families = sort_into_families(prepare(estimator), [{param_name: value} for value in values])
    scores, scorer = np.empty((2, len(values), 2)), check_scoring(scoring)
    with progress_bar(len(families), "Growing forests", "forest") as bar:
        for family in families:
            grown = clone(family.loosest()).fit(*rows)
            unseen, data = recall_as_weighed(grown, *rows)
            score = Scorer(scorer, rows.X, y, data)
            parts = _deal_rows(data) == np.arange(N_PARTS)[:, None]
            for into, trees in zip(scores, (replace(unseen, bags=None), unseen), strict=True):
                for number, answers in family.answers(grown, trees):
                    into[number] = score(grown, answers), _spread(score, grown, answers, parts)
            bar.update()
    (train, oob), (train_std, oob_std) = scores[..., 0], scores[..., 1]
    return ValidationCurve(param_name, values, train, train_std, oob, oob_std)


def _spread(score: Scorer, model: Any, answers: Array, parts: Array) -> float:
    """Over the parts that can be scored. One may be empty, or lack a class that a scorer needs."""
    found = []
    for among in parts:
        with suppress(ValueError):
            found.append(score(model, answers, among))
    known = [each for each in found if not np.isnan(each)]
    return float(np.std(known)) if len(known) > 1 else np.nan


def _deal_rows(data: TrainingSet) -> Array:
    """Each row's part. Groups stay whole, and otherwise every part gets its share of a class."""
    if data.groups is not None:
        return data.groups % N_PARTS
    order = np.random.default_rng(0).permutation(data.X.shape[0])
    if data.targets.classes:
        order = order[np.argsort(data.targets.columns[0, order], kind="stable")]
    return order.argsort() % N_PARTS
