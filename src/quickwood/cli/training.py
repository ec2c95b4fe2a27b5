"""Fit as the options say, holding rows out where a trustworthy score needs that."""

import re
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..analysis.thresholds import METRICS, choose_positive
from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..estimators.quantiles import RandomForestQuantileRegressor
from ..files.columns import CATEGORIES, DATES, infer_column, read_each
from ..files.conventions import find_name
from ..inspection.evaluation import evaluate
from ..inspection.scores import Evaluation
from ..workflows.families import Rows
from .dataset import Dataset
from .holdout import USUAL_SHARE, Holdout, forward_folds, latest_rows, random_rows
from .inputs import read_group_column
from .options import FOREST_PARAMETERS, NOT_GIVEN


class Check(NamedTuple):
    holdout: Holdout
    score: Evaluation  # of a model that was fitted without those rows


@dataclass
class Trained:
    model: Any  # fitted on all rows, unless those at hand are a held-out sample
    rows: Rows
    positive: Any
    tuned: dict[str, Any]
    checks: list[Check]  # the one to trust comes first


Learn = Callable[[Dataset, SimpleNamespace], Trained]


def train(data: Dataset, options: SimpleNamespace) -> Trained:
    groups = read_group_column(data.table, options.group, data.file.conventions, data.X.index)
    rows, forest = Rows(data.X, data.y, None, groups), new_forest(data, options)
    positive, holdouts = find_positive(data, options), _choose_holdouts(data, rows, options)
    tuned, checks, limits = _tune(forest, rows, holdouts[0]) if options.tune else {}, [], None
    forest.set_params(**tuned)
    for holdout in holdouts:
        past, (X, y, _, tested_groups) = rows.take(holdout.past), rows.take(holdout.test)
        _fit(forest, past)
        try:
            decide(forest, past, positive, options)
            score = evaluate(forest, X, y, groups=tested_groups, positive=positive)
        except ValueError as error:
            cause = f"There is no score on {holdout.words}: {error}"
            if holdout.times is None or options.time or options.tune:  # it was asked for
                raise ValueError(cause) from None
            warnings.warn(cause, stacklevel=1)
            continue
        checks.append(Check(holdout, score))
        if options.time and not data.is_classification:
            limits = forest.calibrate_intervals(X, y, held_out=True)._interval_limits
    _fit(forest, rows)
    decide(forest, rows, positive, options)
    if limits is not None:  # out-of-bag rows would make intervals too narrow for the future
        forest._interval_limits = limits
    leave_notes(forest, data, options)
    return Trained(forest, rows, positive, tuned, checks)


def leave_notes(forest: Any, data: Dataset, options: SimpleNamespace) -> None:
    """For the commands that will open the model."""
    forest.target_name_, forest.group_name_ = data.target, options.group
    forest.columns_with_gaps_ = np.flatnonzero(data.X.isna().any()).tolist()
    forest.texts_for_gaps_, forest.units_ = list(options.missing), data.file.conventions.units


def new_forest(data: Dataset, options: SimpleNamespace) -> Any:
    forest = (
        RandomForestClassifier()
        if data.is_classification
        else RandomForestQuantileRegressor(default_quantiles="mean")
    )
    given = {
        name: value
        for name in FOREST_PARAMETERS
        if (value := getattr(options, name)) is not NOT_GIVEN
    }
    for name in given.keys() - forest.get_params().keys():
        raise ValueError(
            f"--{name.replace('_', '-')} is for classes, but {data.target!r} is taken as a number."
        )
    forest.set_params(
        **given,
        n_jobs=options.threads,
        random_state=options.seed,
    )
    forest._validate_params()
    return forest


def find_positive(data: Dataset, options: SimpleNamespace) -> Any:
    if options.positive is None and options.threshold is None:
        return None
    labels = {str(label): label for label in sorted(set(data.y.tolist()))}
    if not data.is_classification or len(labels) != 2:
        raise ValueError(
            f"--positive and --threshold need two classes, but {data.target!r} has {len(labels):,} "
            f"values."
        )
    if options.threshold not in {None, *METRICS} and not re.fullmatch(
        r"0?\.\d+|0|1(\.0*)?", options.threshold
    ):
        raise ValueError(
            f"--threshold takes a probability from 0 to 1, or one of {', '.join(METRICS)}."
        )
    if options.positive is None:
        classes, counts = np.unique(data.y, return_counts=True)
        return classes.tolist()[choose_positive(classes, counts, None)]
    return labels[find_name(options.positive, list(labels), "class")]


def _choose_holdouts(data: Dataset, rows: Rows, options: SimpleNamespace) -> list[Holdout]:
    how = rows.groups, options.test_size or USUAL_SHARE, options.seed
    if options.time:
        name, conventions = find_name(options.time, list(data.table)), data.file.conventions
        column = data.table[name].loc[data.X.index]
        reading = read_each([name], lambda _: infer_column(column, conventions), conventions)[name]
        if reading.kind != CATEGORIES and (
            latest := latest_rows(reading.values.rename(name), *how)
        ):
            return [latest]
        raise ValueError(
            f"--time needs dates or numbers that differ, which {name!r} does not hold."
        )
    dates = [data.X[name] for name in data.X if data.kind_of(name) == DATES]
    latest = latest_rows(max(dates, key=lambda each: each.count()), *how) if dates else None
    holdouts = [latest] if latest else []
    if options.test_size or (options.tune and not latest):
        labels = data.y if data.is_classification else None
        holdouts.insert(0, random_rows(labels, *how, len(data.X)))
    return holdouts


def _tune(forest: Any, rows: Rows, holdout: Holdout) -> dict[str, Any]:
    from ..workflows.search import OOBSearch  # which takes half a second

    is_by_time = holdout.times is not None and rows.groups is None
    folds = forward_folds(np.asarray(holdout.times)[holdout.past]) if is_by_time else None
    # The mean of a quantile forest is that of a plain one, which can be cut.
    plain = (
        RandomForestClassifier() if hasattr(forest, "predict_proba") else RandomForestRegressor()
    )
    plain.set_params(**{name: getattr(forest, name) for name in plain.get_params()})
    return OOBSearch(plain, cv=folds, refit=False).fit(*rows.take(holdout.past)).best_params_


def _fit(forest: Any, rows: Rows) -> None:
    forest.set_params(verbose=int(sys.stderr.isatty())).fit(*rows).set_params(verbose=0)


def decide(
    forest: Any, rows: Rows, positive: Any, options: SimpleNamespace, *, held_out: bool = False
) -> None:
    if options.threshold in METRICS:
        forest.choose_threshold(*rows[:2], options.threshold, positive=positive, held_out=held_out)
    elif positive is not None:
        forest.set_threshold(options.threshold and float(options.threshold), positive)
