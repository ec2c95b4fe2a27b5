"""Decide how to read each column of the training rows."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import _check_categorical_features

from ..kernels.language.memory import Array
from ..kernels.walk import MAX_COLUMNS
from .cells import Distinct, Table
from .column import PLAIN, Column, describe_column
from .containers import open_table
from .schema import MAX_ROWS, NO_SPARSE_LEVELS, Schema
from .sparse import read_sparse
from .values import MISSING


def learn_schema(
    X: Any, categorical_features: Any, counted: Array | slice = slice(None)
) -> tuple[Schema, Any]:
    """The schema, with the levels of the `counted` rows, and all rows as numbers."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and (shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS):
        raise ValueError(
            f"X is {shape}; the limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
        )
    by_dtype = isinstance(categorical_features, str)
    table = X if issparse(X) else open_table(X)
    chosen = None if by_dtype else _check_categorical_features(table, categorical_features)
    if issparse(X):
        if chosen is not None:
            raise NotImplementedError(NO_SPARSE_LEVELS)
        matrix = read_sparse(X, allows_missing=False)
        return Schema(matrix.shape[1]), matrix
    schema = Schema(table.shape[1], None if table.columns is None else tuple(table.columns))
    if schema.names and len(set(schema.names)) < len(schema.names):
        raise ValueError("X has two columns whose names read the same.")
    if chosen is None and type(table) is Table and table.is_plain(0):
        return schema, schema.encode(
            np.asarray(table.cells, np.float32 if table.is_narrow(0) else np.float64), ""
        )

    special: dict[int, Column] = {}
    seen: dict[int, Distinct] = {}
    for index in range(table.shape[1]):
        is_chosen = chosen is not None and bool(chosen[index])
        is_category = (table.is_category(index) or None) if by_dtype else is_chosen
        if table.is_plain(index) and not is_category:
            continue
        if not is_category and (measured := table.measures(index)):
            special[index] = Column(MISSING if np.isnan(measured[1]).all() else measured[0])
            continue
        values, codes = seen[index] = table.distinct(index)
        try:
            special[index] = describe_column(
                values, codes[counted], is_category, table.is_ordered(index)
            )
        except (TypeError, ValueError) as error:
            schema.blame(index, error)
    schema = schema.with_columns({i: column for i, column in special.items() if column != PLAIN})
    return schema, schema.encode_columns(table, list(range(table.shape[1])), seen)
