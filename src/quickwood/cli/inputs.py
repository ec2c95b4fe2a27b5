"""Open the model and the file that the options name, and read what the model asks for."""

from dataclasses import fields
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ..files.cells import Cells, is_text
from ..files.columns import read_as_categories, read_each
from ..files.conventions import Conventions, find_name, key_of
from ..files.folders import TableFiles, implied_cells
from ..files.known import read_as
from ..files.reading import TableFile
from ..interchange import load
from ..table.column import Column
from ..table.values import NUMBER, TEXT


def open_model(options: SimpleNamespace) -> Any:
    """Also add to the options what `fit` knew of how cells are written."""
    model = load(options.model)
    if not hasattr(model, "predict") or model.n_outputs_ > 1:
        raise ValueError(f"{options.model} does not predict one column. Use it from Python.")
    if np.ndim(getattr(model, "default_quantiles", 0.5)):
        model.default_quantiles = 0.5
    if hasattr(model, "n_estimators"):
        model.n_jobs = options.threads
    options.missing += tuple(getattr(model, "texts_for_gaps_", ()))
    options.units = getattr(model, "units_", {})
    return model


def open_file(options: SimpleNamespace) -> TableFile:
    names = vars(options).keys() & {field.name for field in fields(Conventions)}
    how, (first, *others) = Conventions(**{n: vars(options)[n] for n in names}), options.data
    return (
        TableFiles(options.data, how) if others or implied_cells(first) else TableFile(first, how)
    )


def with_target(table: pd.DataFrame, target: str, how: Conventions) -> pd.DataFrame:
    """The rows that have a target. One with nothing else is a note under the table."""
    column = table[target]
    if not is_text(column):
        return table[(column.notna() & (column == column).fillna(False)).to_numpy(bool)]
    is_kept, alone = Cells(column, how).codes >= 0, np.arange(len(table))
    for _, other in table.drop(columns=target).items():
        alone = alone[other.to_numpy()[alone] == ""] if other.dtype == object else alone[:0]
    is_kept[alone if table.shape[1] > 2 else []] = False
    return table if is_kept.all() else table[is_kept]


def read_for_model(model: Any, table: pd.DataFrame, how: Conventions) -> pd.DataFrame:
    """The model's columns, read as its schema says."""
    schema = model._schema
    if schema.names is None and table.shape[1] != schema.n_features:
        raise ValueError(
            f"The model's {schema.n_features} columns have no names, so the file must have just "
            f"those, in order."
        )
    known = list(table)
    keys = {key_of(name): name for name in known}
    places = {
        keys.get(key_of(name)) or find_name(name, known): i
        for i, name in enumerate(schema.names or known)
    }
    columns = read_each(places, lambda name: read_as(table[name], schema[places[name]], how), how)
    return pd.DataFrame(columns).set_axis(schema.labels, axis=1)


def read_known_target(model: Any, column: pd.Series, how: Conventions) -> Any:
    labels = getattr(model, "classes_", np.zeros(0)).tolist()
    is_words = bool(labels) and isinstance(labels[0], str)
    known = Column(TEXT, tuple(labels)) if is_words else Column(NUMBER)
    found = read_each([column.name], lambda _: read_as(column, known, how), how)[column.name]
    return found.to_numpy(object if is_words else float)


def read_group_column(table: pd.DataFrame, name: str | None, how: Conventions, rows: Any) -> Any:
    """A row without a group is a group of its own."""
    if name is None:
        return None
    column = table[find_name(name, list(table))].loc[rows]
    codes = read_as_categories(column, how).values.cat.codes.to_numpy(np.int64)
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)
