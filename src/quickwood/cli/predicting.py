"""`quickwood predict`."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..files.writing import check_suffix
from ..inspection.shap import shap_values
from ..inspection.text import show_value
from ..kernels.language.memory import Array
from ..progress import progress_bar
from .inputs import open_file, open_model, read_for_model
from .output import DECIMALS, give_table, with_columns

MOST_ANSWERS = 2**22  # to work out at once


class Answer(NamedTuple):
    columns: dict[str, Any]
    unseen: Array  # how many cells of each of the model's columns are so
    gaps: Array


def predict(options: SimpleNamespace) -> None:
    check_suffix(options.output)
    model, file = open_model(options), open_file(options)
    n_answers = model._forest.n_channels * (model.n_features_in_ if options.reasons else 1)
    step, waiting = max(MOST_ANSWERS // n_answers, 1), deque[pd.DataFrame]()
    (unseen, gaps), n_rows = np.zeros((2, model.n_features_in_), int), 0

    def questions() -> Iterator[pd.DataFrame]:
        for chunk in file.rows():
            X = read_for_model(model, chunk, file.conventions)
            for first in range(0, len(chunk), step):
                waiting.append(chunk[first : first + step])
                yield X[first : first + step]

    def predicted(answers: Iterator[Answer]) -> Iterator[pd.DataFrame]:
        nonlocal unseen, gaps, n_rows
        with progress_bar(None, "Predicting", " rows") as bar:
            for answer in answers:
                rows = waiting.popleft()
                unseen = unseen + answer.unseen
                gaps = gaps + answer.gaps
                n_rows = n_rows + len(rows)
                yield with_columns(rows, answer.columns)
                bar.update(len(rows))

    with _answering(model, questions(), options) as answers:
        give_table(predicted(answers), file.conventions, options)
    had_gaps = getattr(model, "columns_with_gaps_", [])
    what = "new gap(s)" if hasattr(model, "columns_with_gaps_") else "gap(s)"
    for place, name in enumerate(model._schema.labels):
        if unseen[place]:
            click.echo(
                f"Note: {name!r} has {unseen[place]:,} cell(s) of unseen levels, taken as missing.",
                err=True,
            )
        if gaps[place] and place not in had_gaps:
            click.echo(f"Note: {name!r} has {gaps[place]:,} {what}.", err=True)
    if options.output:
        click.echo(f"Wrote {n_rows:,} rows to {options.output}", err=True)


@contextmanager
def _answering(
    model: Any, questions: Iterator[pd.DataFrame], options: SimpleNamespace
) -> Iterator[Iterator[Answer]]:
    if not options.scheduler:
        yield (_answer(model, X, options.coverage, options.reasons) for X in questions)
        return
    from ..dask.cluster import connect

    model.n_jobs = 1
    with connect(options.scheduler) as cluster:
        yield cluster.stream(_answer, model, questions, options.coverage, options.reasons)


def _answer(model: Any, X: pd.DataFrame, coverage: float, n_reasons: int) -> Answer:
    if is_classifier(model):
        answers = model._answers(X)
        chosen = model._decide(answers)[:, 0]
        chances = model._probabilities(answers).round(DECIMALS)
        added = {"prediction": model.classes_[chosen]}
        added |= {
            f"probability_{label}": p for label, p in zip(model.classes_, chances.T, strict=True)
        }
    else:
        chosen, added = None, {"prediction": model.predict(X)}
        if model._interval_limits is not None:
            added["lower"], added["upper"] = model.predict_interval(X, coverage).T
    if n_reasons:
        added |= _reasons(model, X, chosen, n_reasons)
    gaps = X.isna().to_numpy().sum(axis=0)
    return Answer(added, np.isnan(model.encode(X)).sum(axis=0) - gaps, gaps)


def _reasons(model: Any, X: pd.DataFrame, chosen: Array | None, count: int) -> dict[str, Any]:
    """The columns that moved each row's value, or its class's probability, the most."""
    found, rows = shap_values(model, X), np.arange(len(X))
    parts = found.values if chosen is None else found.values[rows, :, chosen]
    cells = X.to_numpy(object)
    return {
        f"reason_{rank}": [
            f"{X.columns[column]} is {show_value(cells[row, column])} ({parts[row, column]:+.3g})"
            for row, column in enumerate(columns)
        ]
        for rank, columns in enumerate(np.argsort(-np.abs(parts), kind="stable").T[:count], 1)
    }
