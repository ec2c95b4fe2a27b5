"""Put values into a table's gaps, and hand back the same kind of table."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from ..kernels.language.memory import Array
from .cells import Table
from .frames import Frame
from .values import MISSING, read_value


class Filling(NamedTuple):
    rows: Array
    values: list[Any]
    dtype: Any  # narwhals' in training, for a column that now holds too little to tell; or None


class Choices(NamedTuple):
    """What a column's gaps may be filled with: any float, or else a value that it held."""

    numbers: Array | None
    values: list[Any]
    dtype: Any

    def nearest(self, numbers: Array) -> list[Any]:
        if self.numbers is None:
            return numbers.tolist()
        middles = self.numbers[:-1] / 2 + self.numbers[1:] / 2
        return [self.values[place] for place in np.searchsorted(middles, numbers).tolist()]


def list_choices(table: Table, column: int, numbers: Array, is_category: bool) -> Choices:
    dtype = table.dtypes[column] if isinstance(table, Frame) else None
    if not is_category and (dtype.is_float() if dtype else table.is_plain(column)):
        return Choices(None, [], dtype)
    values, codes = table.distinct(column)
    distinct, rows = np.unique(numbers, return_index=True)
    is_known = ~np.isnan(distinct)
    return Choices(distinct[is_known], [values[code] for code in codes[rows[is_known]]], dtype)


def find_gaps(table: Table, column: int) -> Array:
    values, codes = table.distinct(column)
    return np.array([read_value(value)[0] == MISSING for value in values])[codes]


def filled(X: Any, table: Table, fillings: dict[int, Filling]) -> Any:
    """A copy of X, which `table` was opened from, with the gaps of these columns filled."""
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame) and frame.implementation.is_pandas_like():
        copy = X.copy()
        for column, filling in fillings.items():
            copy.isetitem(column, _filled_in_pandas(X.iloc[:, column], filling))
        return copy
    if isinstance(frame, nw.DataFrame):
        columns = (_filled_series(frame[:, column], each) for column, each in fillings.items())
        return frame.with_columns(*columns).to_native()
    has_text = any(not isinstance(f.values[0], float | int | np.number) for f in fillings.values())
    cells = np.array(table.cells, object if has_text else None)
    for column, (rows, values, _) in fillings.items():
        cells[rows, column] = values
    if table.columns is None:
        return cells
    records = [dict(zip(table.columns, row, strict=True)) for row in cells]
    return records[0] if isinstance(X, Mapping) else records


def _filled_in_pandas(series: Any, filling: Filling) -> Any:
    if len(filling.rows) == len(series) and series.dtype != "category":
        kind = (
            series.dtype if series.dtype.kind == "f" and type(filling.values[0]) is float else None
        )
        return type(series)(filling.values, series.index, kind)
    if series.dtype == "category":
        new = [
            value for value in dict.fromkeys(filling.values) if value not in series.cat.categories
        ]
        series = series.cat.add_categories(new)
    cells = series.to_numpy(None if series.dtype.kind == "f" else object, copy=True)
    cells[filling.rows] = filling.values
    return type(series)(cells, series.index, series.dtype)


def _filled_series(series: nw.Series[Any], filling: Filling) -> nw.Series[Any]:
    is_empty, is_whole = len(filling.rows) == len(series), series.dtype.is_integer()
    cells = series.to_list()
    for row, value in zip(filling.rows.tolist(), filling.values, strict=True):
        cells[row] = round(value) if is_whole and isinstance(value, float) else value
    dtype, native = filling.dtype if is_empty else series.dtype, series.to_native()
    if series.implementation.is_pyarrow() and not is_empty:  # narwhals builds no dictionaries
        arrow = nw.get_native_namespace(series)
        chunks = arrow.chunked_array([arrow.array(cells, native.type)])
        return nw.from_native(chunks, series_only=True).alias(series.name)
    if series.implementation.is_pyarrow() and dtype in (nw.Categorical, nw.Enum):
        dtype = None
    return nw.new_series(series.name, cells, dtype, backend=series.implementation)
