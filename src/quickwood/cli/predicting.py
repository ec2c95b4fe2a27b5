"""`quickwood predict`."""

from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..files.writing import check_suffix, write_table
from ..inspection.shap import shap_values
from ..inspection.text import show_value
from ..interchange import load
from ..kernels.language.memory import Array
from ..progress import progress_bar
from .inputs import open_file, read_for_model

DECIMALS = 6
MOST_ANSWERS = 2**22  # to work out at once


def open_model(options: SimpleNamespace) -> Any:
    model = load(options.model)
    if not hasattr(model, "predict") or model.n_outputs_ > 1:
        raise ValueError(f"{options.model} does not predict one column. Use it from Python.")
    if np.ndim(getattr(model, "default_quantiles", 0.5)):
        model.default_quantiles = 0.5
    if hasattr(model, "n_estimators"):
        model.n_jobs = options.threads
    return model


def predict(options: SimpleNamespace) -> None:
    check_suffix(options.output)
    model, file = open_model(options), open_file(options)
    unseen, gaps, n_rows = Counter[str](), Counter[str](), Counter[str]()
    n_answers = model._forest.n_channels * (model.n_features_in_ if options.reasons else 1)

    def predicted() -> Iterator[pd.DataFrame]:
        with progress_bar(None, "Predicting", " rows") as bar:
            for whole in file.chunks():
                X = read_for_model(model, whole, file.conventions)
                step = max(MOST_ANSWERS // n_answers, 1)
                for first in range(0, len(whole), step):
                    rows, some = whole[first : first + step], X[first : first + step]
                    is_gap = some.isna().to_numpy()
                    unseen.update(
                        dict(
                            zip(
                                X, (np.isnan(model.encode(some)) & ~is_gap).sum(axis=0), strict=True
                            )
                        )
                    )
                    gaps.update(dict(zip(X, is_gap.sum(axis=0), strict=True)))
                    n_rows["all"] += len(rows)
                    yield with_columns(rows, _answer(model, some, options))
                    bar.update(len(rows))
        if not n_rows:
            raise ValueError(f"Cannot read {options.data}: it has a header but no rows.")

    write_table(predicted(), options.output, as_json=options.as_json)
    had_gaps = getattr(model, "columns_with_gaps_", [])
    what = "new gap(s)" if hasattr(model, "columns_with_gaps_") else "gap(s)"
    for place, name in enumerate(model._schema.labels):
        if unseen[name]:
            click.echo(
                f"Note: {name!r} has {unseen[name]:,} cell(s) of unseen levels, taken as missing.",
                err=True,
            )
        if gaps[name] and place not in had_gaps:
            click.echo(f"Note: {name!r} has {gaps[name]:,} {what}.", err=True)
    if options.output:
        click.echo(f"Wrote {n_rows['all']:,} rows to {options.output}", err=True)


def with_columns(rows: pd.DataFrame, added: dict[str, Any]) -> pd.DataFrame:
    """A column of the input that is in the way is kept under another name."""
    names = {}
    for name in added.keys() & set(rows):
        names[name] = name
        while names[name] in rows:
            names[name] = f"old_{names[name]}"
    return pd.concat([rows.rename(columns=names), pd.DataFrame(added, rows.index)], axis=1)


def _answer(model: Any, X: pd.DataFrame, options: SimpleNamespace) -> dict[str, Any]:
    if is_classifier(model):
        answers = model._answers(X)
        chosen, chances = (
            model._decide(answers)[:, 0],
            model._probabilities(answers).round(DECIMALS),
        )
        added = {"prediction": model.classes_[chosen]}
        added |= {
            f"probability_{label}": p for label, p in zip(model.classes_, chances.T, strict=True)
        }
    else:
        chosen, added = None, {"prediction": model.predict(X)}
        if model._interval_limits is not None:
            added["lower"], added["upper"] = model.predict_interval(X, options.coverage).T
    return added | (_reasons(model, X, chosen, options.reasons) if options.reasons else {})


def _reasons(model: Any, X: pd.DataFrame, chosen: Array | None, count: int) -> dict[str, Any]:
    """The columns that moved each row's value, or its class's probability, the most."""
    found, rows = shap_values(model, X), np.arange(len(X))
    parts, cells = (
        found.values if chosen is None else found.values[rows, :, chosen],
        X.to_numpy(object),
    )
    return {
        f"reason_{rank}": [
            f"{X.columns[column]} is {show_value(cells[row, column])} ({parts[row, column]:+.3g})"
            for row, column in enumerate(columns)
        ]
        for rank, columns in enumerate(np.argsort(-np.abs(parts), kind="stable").T[:count], 1)
    }
