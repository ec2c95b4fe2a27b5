"""Predict for each partition of a Dask collection, once the result is asked for."""

import copy
from itertools import accumulate
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

import quickwood

from ..estimators.base import Model
from ..table.containers import open_table
from .cluster import run_as
from .partitions import in_whole_rows


def predict(model: Any, X: Any) -> Any:
    """The model's `predict`, lazily: a Dask array for an array, and for a Dask DataFrame a Series
    with its index, or a DataFrame if there are several outputs.

    >>> import dask.dataframe as dd
    >>> from quickwood import RandomForestClassifier
    >>> X = pd.DataFrame({"age": [20, 25, 60, 65]})
    >>> model = RandomForestClassifier(random_state=0).fit(X, ["no", "no", "yes", "yes"])
    >>> predict(model, dd.from_pandas(X, 2)).compute().tolist()
    ['no', 'no', 'yes', 'yes']
    """
    return _lazily(model, "predict", X)


def predict_proba(model: Any, X: Any) -> Any:
    """The model's `predict_proba`, lazily: a Dask array for an array, and for a Dask DataFrame one
    with a column for each class. Several outputs give a list of those, which share their work if
    they are computed together.

    >>> from quickwood import RandomForestClassifier
    >>> model = RandomForestClassifier(bootstrap=False).fit([[0], [1]], ["no", "yes"])
    >>> predict_proba(model, da.ones((2, 1), chunks=1)).compute()
    array([[0., 1.],
           [0., 1.]])
    """
    shares = _lazily(model, "predict_proba", X)
    if model.n_outputs_ == 1:
        return shares
    outputs = zip(accumulate(model.n_classes_, initial=0), model.classes_, strict=False)
    if isinstance(shares, da.Array):
        return [shares[:, first : first + len(names)] for first, names in outputs]
    return [
        shares.map_partitions(_of_one_output, first, names.tolist()) for first, names in outputs
    ]


def _of_one_output(shares: pd.DataFrame, first: int, names: list[Any]) -> pd.DataFrame:
    return shares.iloc[:, first : first + len(names)].set_axis(names, axis=1)


def _lazily(model: Any, method: str, X: Any) -> Any:
    if not (isinstance(model, Model) and hasattr(model, method)):
        raise TypeError(f"This needs a quickwood model that has {method}; not {model!r:.60}.")
    X, schema = in_whole_rows(X), model._fitted_schema()
    if isinstance(X, da.Array):
        nothing = np.empty((0, *X.shape[1:]))
        schema.locate(open_table(np.empty((1, *X.shape[1:]))), type(model).__name__)
    else:
        nothing = X._meta
        schema.locate(open_table(X._meta_nonempty), type(model).__name__)
    meta = _answer(nothing, model, method)
    # Dask already runs a task on each core. As a task of its own, the model is sent only once.
    sent = dask.delayed(copy.copy(model), traverse=False)
    how = sent, method, quickwood.__version__
    if not isinstance(X, da.Array):
        return X.map_partitions(_answer_on_worker, *how, meta=meta, enforce_metadata=False)
    axes = {"drop_axis": 1, "new_axis": list(range(1, meta.ndim))}
    chunks = X.chunks[0], *((size,) for size in meta.shape[1:])
    return X.map_blocks(_answer_on_worker, *how, chunks=chunks, meta=meta, dtype=meta.dtype, **axes)


def _answer_on_worker(X: Any, model: Any, method: str, version: str) -> Any:
    model.n_jobs = 1
    return run_as(version, _answer, X, model, method)


def _answer(X: Any, model: Any, method: str) -> Any:
    """An empty partition gets the shape and type that one row of gaps would."""
    rows = X if X.shape[0] else np.full((1, model.n_features_in_), np.nan)
    found = getattr(model, method)(rows)
    answers = np.hstack(found) if isinstance(found, list) else found
    if not isinstance(X, pd.DataFrame):
        return answers[: X.shape[0]]
    if answers.ndim == 1:
        table = pd.Series(answers, name="prediction")
    else:
        names = model.classes_ if method == "predict_proba" and model.n_outputs_ == 1 else None
        table = pd.DataFrame(answers.reshape(len(answers), -1), columns=names)
    return table.iloc[: len(X)].set_axis(X.index)
