"""Decide how to read each column of the training rows."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import _check_categorical_features

from ..kernels.language.memory import Array
from ..kernels.walk import MAX_COLUMNS
from .cells import Distinct, Table
from .census import Census
from .column import PLAIN
from .containers import open_table
from .schema import MAX_ROWS, NO_SPARSE_LEVELS, Schema
from .sparse import read_sparse


def learn_schema(
    X: Any, categorical_features: Any, counted: Array | slice = slice(None)
) -> tuple[Schema, Any]:
    """The schema, with the levels of the `counted` rows, and all rows as numbers."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and (shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS):
        raise ValueError(
            f"X is {shape}; the limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
        )
    if issparse(X):
        if _chosen_categories(X, categorical_features) is not None:
            raise NotImplementedError(NO_SPARSE_LEVELS)
        matrix = read_sparse(X, allows_missing=False)
        return Schema(matrix.shape[1]), matrix
    table = open_table(X)
    plain, censuses, seen = survey_table(table, categorical_features, counted)
    if not censuses and type(table) is Table:
        cells = np.asarray(table.cells, np.float32 if table.is_narrow(0) else np.float64)
        return plain, plain.encode(cells, "")
    schema = describe_columns(plain, censuses)
    return schema, schema.encode_columns(table, list(range(table.shape[1])), seen)


def survey_table(
    table: Table, categorical_features: Any, counted: Array | slice
) -> tuple[Schema, dict[int, Census], dict[int, Distinct]]:
    """A schema of plain numbers, a census of each other column, and the values that it counted."""
    chosen = _chosen_categories(table, categorical_features)
    schema = Schema(table.shape[1], None if table.columns is None else tuple(table.columns))
    if schema.names and len(set(schema.names)) < len(schema.names):
        raise ValueError("X has two columns whose names read the same.")
    censuses: dict[int, Census] = {}
    seen: dict[int, Distinct] = {}
    is_all_plain = chosen is None and type(table) is Table and table.is_plain(0)
    for index in range(0 if is_all_plain else table.shape[1]):
        is_category: bool | None = chosen is not None and bool(chosen[index])
        if isinstance(categorical_features, str):
            is_category = table.is_category(index) or None
        if table.is_plain(index) and not is_category:
            continue
        if not is_category and (measured := table.measures(index)):
            censuses[index] = Census.of_measures(*measured)
            continue
        values, codes = seen[index] = table.distinct(index)
        with schema.blaming(index):
            censuses[index] = Census.of(
                values, codes[counted], is_category, table.is_ordered(index)
            )
    return schema, censuses, seen


def describe_columns(plain: Schema, censuses: dict[int, Census]) -> Schema:
    special = {}
    for index, census in censuses.items():
        with plain.blaming(index):
            special[index] = census.describe()
    return plain.with_columns({i: column for i, column in special.items() if column != PLAIN})


def _chosen_categories(table: Any, categorical_features: Any) -> Array | None:
    if isinstance(categorical_features, str):
        return None
    return _check_categorical_features(table, categorical_features)
