"""Choose a forest's parameters by its out-of-bag rows."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..inspection.scoring import check_scoring
from ..progress import progress_bar
from .families import Rows, prepare, sort_into_families
from .space import explore
from .trials import Trial, Trials


def _delegated(name: str) -> Callable[..., Any]:
    def method(self: "OOBSearch", X: Any, *args: Any, **options: Any) -> Any:
        return getattr(self._chosen(), name)(X, *args, **options)

    method.__name__, method.__doc__ = name, f"`{name}` of `best_estimator_`."
    return available_if(lambda search: hasattr(search.estimator, name))(method)


class OOBSearch(MetaEstimatorMixin, BaseEstimator):
    """Like `GridSearchCV` for a forest, but many times faster.

    It scores out of bag, so it needs no folds. And it grows one forest for all values of
    `max_depth`, `min_samples_split`, `min_impurity_decrease` and `n_estimators`, which it scores by
    cutting that forest.

    Parameters
    ----------
    estimator : a quickwood forest
        If it has no `random_state`, one is drawn for all settings.

    param_grid : dict, list of dicts or None
        As for `GridSearchCV`. None tries `max_features`, then depths and leaf sizes, in up to ten
        times the time of one fit, or of one on each fold.

    scoring : str, callable or None
        A scikit-learn scorer. None ranks by the Brier score or the mean squared error, negated,
        since accuracy rewards ignoring a rare class; and a quantile by its pinball loss.

    cv : int, splitter, iterable or None
        Folds to score on in place of out-of-bag rows, such as `TimeSeriesSplit()`.

    refit : bool
        Whether to fit `best_estimator_` on all rows.

    verbose : bool or None
        Whether to show a progress bar. None shows one if the search is slow and someone watches.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_, best_index_, cv_results_, n_splits_
        As for `GridSearchCV`. The out-of-bag rows count as one split.

    passed_over_ : list of dicts
        With neither grid nor scoring, the settings that were left out of the results since they
        classified fewer rows rightly than the estimator's own, whatever their weights.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from quickwood import RandomForestRegressor
    >>> X, y = make_friedman1(500, random_state=0)
    >>> grid = {"max_features": [1, 5], "max_depth": [2, 30]}
    >>> OOBSearch(RandomForestRegressor(random_state=0), grid).fit(X, y).best_params_
    {'max_depth': 30, 'max_features': 5}
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any = None,
        scoring: Any = None,
        *,
        cv: Any = None,
        refit: bool = True,
        verbose: bool | None = None,
    ) -> None:
        self.estimator, self.param_grid, self.scoring = estimator, param_grid, scoring
        self.cv, self.refit, self.verbose = cv, refit, verbose

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Try the settings. Weights count in fits and scores, and groups in bags and folds."""
        from sklearn.model_selection import GroupKFold, ParameterGrid, check_cv

        estimator, rows = prepare(self.estimator), Rows.of(X, y, sample_weight, groups)
        scorer, folds, grid, n_forests = check_scoring(self.scoring), None, None, None
        if self.cv is not None:
            splitter = check_cv(self.cv, rows.y, classifier=is_classifier(estimator))
            if groups is not None and isinstance(self.cv, Integral):
                splitter = GroupKFold(self.cv)
            folds = list(splitter.split(rows.X, rows.y, rows.groups))
        if self.param_grid is not None:
            grid = list(ParameterGrid(self.param_grid))
            n_forests = len(sort_into_families(estimator, grid)) * len(folds or [None])
        if [] in (folds, grid):
            raise ValueError("There is nothing to try: param_grid or cv is empty.")
        guards_accuracy = grid is None and scorer is None and is_classifier(estimator)
        with progress_bar(n_forests, "Growing forests", "forest", self.verbose) as bar:
            trials = Trials(estimator, rows, scorer, folds, guards_accuracy, bar)
            if grid is None:
                explore(trials)
            else:
                trials.attempt(grid)
        best = trials.best
        if np.isnan(best.score):
            raise ValueError("No setting got a score. Grow more trees, or check the scorer.")
        chosen = {"best_estimator_": trials.fit_best()} if self.refit else {}
        self.__dict__.pop("best_estimator_", None)
        self.__dict__.update(chosen)
        self.best_params_, self.best_score_ = best.parameters, best.score
        self.best_index_, self.n_splits_ = trials.done.index(best), len(best.scores)
        self.cv_results_ = _as_columns(trials.done)
        self.passed_over_ = [trial.parameters for trial in trials.passed_over]
        return self

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    predict_set = _delegated("predict_set")
    predict_interval = _delegated("predict_interval")

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The `scoring` of `best_estimator_` if one was given, and otherwise its accuracy or R²."""
        model = self._chosen()
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        if self.scoring is None:
            return model.score(X, y, **weighted)
        return check_scoring(self.scoring)(model, X, y, **weighted)

    classes_ = property(lambda self: self._chosen().classes_)
    n_features_in_ = property(lambda self: self._chosen().n_features_in_)
    feature_names_in_ = property(lambda self: self._chosen().feature_names_in_)

    def _chosen(self) -> Any:
        check_is_fitted(self)
        if "best_estimator_" not in vars(self):
            raise AttributeError("With refit=False the search keeps no model. Use best_params_.")
        return vars(self)["best_estimator_"]

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


def _as_columns(trials: list[Trial]) -> dict[str, Any]:
    scores, seconds = np.array([t.scores for t in trials]), np.array([t.seconds for t in trials])
    means = np.array([trial.score for trial in trials])
    columns = {"mean_fit_time": seconds.mean(axis=1), "std_fit_time": seconds.std(axis=1)}
    for name in sorted({name for trial in trials for name in trial.parameters}):
        values = np.fromiter((trial.parameters.get(name) for trial in trials), object)
        is_absent = [name not in trial.parameters for trial in trials]
        columns[f"param_{name}"] = np.ma.MaskedArray(values, is_absent)
    return columns | {
        "params": [trial.parameters for trial in trials],
        **{f"split{index}_test_score": column for index, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(np.nan_to_num(-means, nan=np.inf), "min").astype(np.int32),
    }
