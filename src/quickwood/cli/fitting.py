"""`quickwood fit`."""

import re
import sys
import textwrap
from types import SimpleNamespace
from typing import Any

import click
import numpy as np
from sklearn.base import clone

from ..analysis.thresholds import METRICS, choose_positive
from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..estimators.quantiles import RandomForestQuantileRegressor
from ..files.columns import CATEGORIES, DATES, infer_column, read_each
from ..files.reading import find_name
from ..inspection.evaluation import evaluate
from ..inspection.importances import importances
from ..inspection.scores import Evaluation
from ..inspection.text import tabulate
from ..workflows.families import Rows
from ..workflows.search import OOBSearch
from .dataset import Dataset, read_dataset, read_group_column, say
from .doubts import find_doubts
from .holdout import USUAL_SHARE, Holdout, forward_folds, latest_rows, random_rows
from .options import FOREST_PARAMETERS

N_TOP = 10
ROWS_FOR_RANKING = 10_000


def fit(options: SimpleNamespace) -> None:
    data = read_dataset(options, group=options.group)
    if not options.as_json:
        click.echo(f"{data.summary()}\n\n{_describe_task(data, options)}")
    groups = read_group_column(
        data.table.loc[data.X.index] if options.group else data.table,
        options.group,
        data.file.conventions,
    )
    rows, forest = Rows(data.X, data.y, None, groups), _new_forest(data, options)
    positive, holdout = _find_positive(data, options), _choose_holdout(data, rows, options)
    tuned, scores, earlier = {}, {}, None
    if holdout:
        past, test = (
            rows.take(np.flatnonzero(side)) for side in (~holdout.is_test, holdout.is_test)
        )
        if options.tune:
            tuned = _tune(forest, past, holdout)
        earlier = _fit_and_decide(clone(forest.set_params(**tuned)), past, positive, options)
        scores[holdout.words] = evaluate(
            earlier, test.X, test.y, groups=test.groups, positive=positive
        )
    model = _fit_and_decide(forest, rows, positive, options)
    model.target_name_, model.group_name_ = data.target, options.group
    model.columns_with_gaps_ = np.flatnonzero(data.X.isna().any()).tolist()
    if earlier and options.time and not data.is_classification:
        model._interval_limits = earlier.calibrate_intervals(
            test.X, test.y, held_out=True
        )._interval_limits
    if not options.tune:  # the search has picked its settings by these very rows
        scores["out of bag"] = evaluate(model, data.X, data.y, groups=groups, positive=positive)
    ranking = importances(
        model, data.X, data.y, groups=groups, max_rows=ROWS_FOR_RANKING, random_state=options.seed
    )
    doubts = find_doubts(data, ranking, groups is not None)
    if (
        holdout
        and "out of bag" in scores
        and scores[holdout.words].falls_short_of(scores["out of bag"])
    ):
        doubts.append(
            f"The model does clearly worse on {holdout.words} than out of bag. For such rows, "
            f"trust the lower score."
        )
    if options.model:
        model.save(options.model)
    if options.report:
        from ..report.page import make_report

        held_out = (holdout.words, scores[holdout.words]) if holdout else None
        make_report(
            model,
            data.X,
            data.y,
            groups=groups,
            positive=positive,
            title=f"Predicting {data.target}",
            notes=doubts,
            held_out=held_out,
        ).save(options.report)
    top = dict(list(ranking.ranked().items())[:N_TOP])
    facts = {
        **data.describe(),
        "target": data.target,
        "task": "classification" if data.is_classification else "regression",
        "trees": len(model),
        "tuned": tuned,
        "threshold": getattr(model, "threshold_", None),
        "scores": {
            (
                "out_of_bag"
                if name == "out of bag"
                else "forward"
                if holdout and holdout.times is not None
                else "test"
            ): result.to_dict()
            for name, result in scores.items()
        },
        "importances": ranking.to_dict(),
        "warnings": doubts,
    }
    parts = [
        tuned and "Tuned to " + ", ".join(f"{name} {value}" for name, value in tuned.items()) + ".",
        facts["threshold"] is not None
        and f"It predicts {model.positive_class_} from a probability of {model.threshold_:.3g}.",
        _compare(scores),
        "It relies most on:\n" + tabulate(top.items(), indent=2),
        *(textwrap.fill(f"Take care: {doubt}", 88) for doubt in doubts),
        "\n".join(f"Wrote {path}" for path in (options.model, options.report) if path),
    ]
    say(options, "\n" + "\n\n".join(filter(None, parts)), facts)  # type: ignore[arg-type]


def _describe_task(data: Dataset, options: SimpleNamespace) -> str:
    if not data.is_classification:
        return f"Predicting {data.target!r} as a number."
    hint = " (--task regression takes it as a number)" * (
        data.y.dtype.kind == "i" and not options.task and len(set(data.y)) > 2
    )
    return f"Predicting {data.target!r} as one of {len(set(data.y))} classes{hint}."


def _new_forest(data: Dataset, options: SimpleNamespace) -> Any:
    forest = (
        RandomForestClassifier()
        if data.is_classification
        else RandomForestQuantileRegressor(default_quantiles="mean")
    )
    given = {
        name: value for name in FOREST_PARAMETERS if (value := getattr(options, name)) is not None
    }
    for name in given.keys() - forest.get_params().keys():
        raise ValueError(
            f"--{name.replace('_', '-')} is for classes, but {data.target!r} is taken as a number."
        )
    forest.set_params(
        **given,
        n_jobs=options.threads,
        random_state=options.seed,
        verbose=int(sys.stderr.isatty()),
    )
    forest._validate_params()
    return forest


def _find_positive(data: Dataset, options: SimpleNamespace) -> Any:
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


def _choose_holdout(data: Dataset, rows: Rows, options: SimpleNamespace) -> Holdout | None:
    share = options.test_size or USUAL_SHARE
    if options.time:
        name, how = find_name(options.time, list(data.table)), data.file.conventions
        reading = read_each(
            [name], lambda _: infer_column(data.table[name].loc[data.X.index], how)
        )[name]
        holdout = None if reading.kind == CATEGORIES else latest_rows(reading.values, name, share)
        if holdout is None:
            raise ValueError(
                f"--time needs dates or numbers that differ, which {name!r} does not hold."
            )
        return holdout
    dates = [name for name in data.X if data.readings[name].kind == DATES]
    if dates and not options.test_size:
        name = max(dates, key=lambda each: data.X[each].count())
        if holdout := latest_rows(data.X[name], name, share):
            return holdout
    if not (options.tune or options.test_size):
        return None
    return random_rows(
        data.y if data.is_classification else None, rows.groups, share, options.seed, len(data.X)
    )


def _tune(forest: Any, past: Rows, holdout: Holdout) -> dict[str, Any]:
    folds = None if holdout.times is None else forward_folds(holdout.times[~holdout.is_test])
    # The mean of a quantile forest is that of a plain one, which can be cut.
    plain = (
        RandomForestClassifier() if hasattr(forest, "predict_proba") else RandomForestRegressor()
    )
    plain.set_params(
        **{name: getattr(forest, name) for name in plain.get_params()} | {"verbose": 0}
    )
    return OOBSearch(plain, cv=folds, refit=False).fit(*past).best_params_


def _fit_and_decide(forest: Any, rows: Rows, positive: Any, options: SimpleNamespace) -> Any:
    forest.fit(*rows).set_params(verbose=0, n_jobs=options.threads)
    if options.threshold in METRICS:
        return forest.choose_threshold(
            rows.X, rows.y, options.threshold, positive=positive, groups=rows.groups
        )
    return (
        forest
        if options.threshold is None
        else forest.set_threshold(float(options.threshold), positive)
    )


def _compare(scores: dict[str, Evaluation]) -> str:
    """The first is the one to trust."""
    (words, main), *others = scores.items()
    heading = (
        "Scores out of bag, where each row is judged by the trees that never saw it"
        if main.rows == "out-of-bag"
        else f"Scores on {words}, which that model never saw"
    )
    return "\n\n".join(
        [
            f"{heading}:\n{main.about_classes}".strip(),
            main.table([result for _, result in others], indent=2),
            main.verdict,
        ]
    )
