"""Open whatever holds the user's rows as a table."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from .cells import Table
from .frames import open_frame


def open_table(X: Any) -> Table:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return Table(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy table. Collect it first.")
    if isinstance(frame, nw.DataFrame):
        table: Table = open_frame(frame)
    elif isinstance(X, Mapping):
        if X and all(map(np.ndim, X.values())):
            raise TypeError(
                "A dict is one row, but this one holds columns. Pass a DataFrame of it."
            )
        table = _from_dicts([X])
    elif isinstance(X, list) and X and isinstance(X[0], Mapping):
        table = _from_dicts(X)
    else:
        cells = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        if cells.dtype.kind in "US" and not hasattr(X, "dtype"):  # keep a list's numbers numbers
            cells = np.array(X, dtype=object)
        table = Table(np.where(X.mask, np.nan, cells) if np.ma.is_masked(X) else cells)
    if 0 in table.shape:
        raise ValueError(
            f"X has shape {table.shape}, while a minimum of 1 row and 1 column is required."
        )
    return table


def take_columns(X: Any, places: list[int]) -> Any:
    """As the same kind of frame, or else as an array."""
    frame = nw.from_native(X, pass_through=True)
    is_frame = isinstance(frame, nw.DataFrame)
    return frame[:, places].to_native() if is_frame else open_table(X).cells[:, places]


def _from_dicts(rows: list[Mapping[Any, Any]]) -> Table:
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = np.fromiter((row.get(name) for row in rows for name in names), object)
    return Table(cells.reshape(len(rows), len(names)), list(map(str, names)))
