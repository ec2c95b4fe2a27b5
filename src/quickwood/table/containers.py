"""Open whatever holds the user's rows as one kind of table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from ..kernels.language.memory import Array
from .values import INSTANT, NUMBER, read_times

NARROW = nw.Boolean, nw.Float32, nw.Int8, nw.Int16, nw.UInt8, nw.UInt16  # float32 holds these
WIDE = nw.Float64, nw.Int32, nw.Int64, nw.UInt32, nw.UInt64


class Table:
    """A two-dimensional array of any dtype, or dicts made into one."""

    def __init__(self, cells: Any, names: Sequence[Any] | None = None) -> None:
        self.cells, self.shape, self.columns = cells, cells.shape, names

    def is_plain(self, column: int) -> bool:
        """Whether the column's type makes it numbers."""
        return self.cells.dtype.kind in "biuf"

    def is_narrow(self, column: int) -> bool:
        return self.is_plain(column) and np.can_cast(self.cells.dtype, np.float32)

    def is_category(self, column: int) -> bool:
        return False

    def is_ordered(self, column: int) -> bool:
        return False

    def numbers(self, columns: Sequence[int], dtype: type) -> Array:
        """Rows x some plain columns, without a copy if they are all and have that dtype."""
        chosen = self.cells if _is_all(columns, self.shape[1]) else self.cells[:, columns]
        return np.asarray(chosen, dtype)

    def measures(self, column: int) -> tuple[str, Array] | None:
        """The kind and numbers of another column, if there is a quick way to get them."""
        cells = self.cells[:, column]
        if cells.dtype.kind in "Mm":
            return read_times(cells)
        # An array has no type for each column, so as in scikit-learn, what can be a number is one.
        if self.columns is None and not any(
            isinstance(cell, np.datetime64 | np.timedelta64) for cell in cells[:1]
        ):
            with suppress(TypeError, ValueError):
                return NUMBER, cells.astype(np.float64)
        return None

    def distinct(self, column: int) -> tuple[list[Any], Array]:
        """Values, and each row's place among them. An ordered column's come in their order."""
        cells = self.cells[:, column]
        if cells.dtype != object:
            values, codes = np.unique(cells, return_inverse=True)
            return list(values), codes
        return list_distinct(cells.tolist())

    def rows(self) -> Sequence[Sequence[Any]]:
        return self.cells.tolist() if self.cells.dtype.kind not in "Mm" else self.cells


class Frame(Table):
    """A data frame of any library that narwhals knows."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self.frame, self.shape, names = frame, frame.shape, frame.columns
        self.columns = names if all(isinstance(name, str) for name in names) else None
        self.native, self.is_pandas = frame.to_native(), frame.implementation.is_pandas_like()

    @cached_property
    def _dtypes(self) -> list[Any]:
        if not self.is_pandas:
            return self.frame.schema.dtypes()
        # Asking once for each distinct dtype keeps a frame of 20,000 columns quick.
        native = self.native.dtypes.tolist()
        examples = {id(dtype): column for column, dtype in enumerate(native)}
        known = {key: self.frame[:0, column].dtype for key, column in examples.items()}
        return [known[id(dtype)] for dtype in native]

    def is_plain(self, column: int) -> bool:
        return isinstance(self._dtypes[column], NARROW + WIDE)

    def is_narrow(self, column: int) -> bool:
        return isinstance(self._dtypes[column], NARROW)

    def is_category(self, column: int) -> bool:
        return isinstance(self._dtypes[column], nw.Categorical | nw.Enum)

    def is_ordered(self, column: int) -> bool:
        return self.is_category(column) and nw.is_ordered_categorical(self.frame[:, column])

    def numbers(self, columns: Sequence[int], dtype: type) -> Array:
        chosen = self.frame if _is_all(columns, self.shape[1]) else self.frame[:, list(columns)]
        if self.is_pandas:
            return chosen.to_native().to_numpy(dtype, na_value=np.nan)
        return chosen.select(
            nw.all().cast(nw.Float32 if dtype is np.float32 else nw.Float64)
        ).to_numpy()

    def measures(self, column: int) -> tuple[str, Array] | None:
        dtype = self._dtypes[column]
        if not isinstance(dtype, nw.Datetime | nw.Date | nw.Duration):
            return None
        times = self.frame[:, column].to_numpy()  # in UTC
        if times.dtype.kind not in "Mm":
            return None
        kind, numbers = read_times(times)
        return INSTANT if getattr(dtype, "time_zone", None) else kind, numbers

    def distinct(self, column: int) -> tuple[list[Any], Array]:
        series = self.frame[:, column]
        native = series.to_native()
        if self.is_pandas and native.dtype == object:
            return list_distinct(native.tolist())
        if self.is_pandas:
            codes, uniques = native.factorize(sort=native.dtype == "category")
            values = uniques.tolist()
        elif series.implementation.is_pyarrow():
            encoded = native.dictionary_encode().unify_dictionaries().combine_chunks()
            values, codes = (
                encoded.dictionary.to_pylist(),
                encoded.indices.cast("int64").fill_null(-1).to_numpy(),
            )
        else:
            values = (
                series.drop_nulls().unique().sort().to_list()
                if not isinstance(series.dtype, nw.Object | nw.List | nw.Struct)
                else None
            )
            if not values:
                return list_distinct(series.to_list())
            codes = series.replace_strict(
                values, range(len(values)), default=-1, return_dtype=nw.Int64
            ).to_numpy()
        return [None, *values], codes + 1

    def rows(self) -> Sequence[Sequence[Any]]:
        return self.native.to_numpy(object).tolist() if self.is_pandas else self.frame.rows()


def _is_all(columns: Sequence[int], n_columns: int) -> bool:
    return list(columns) == list(range(n_columns))


def list_distinct(cells: list[Any]) -> tuple[list[Any], Array]:
    try:
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # reading the cell that cannot be hashed will say what is wrong with it
        return cells, np.arange(len(cells))
    return list(codes), np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))


def open_table(X: Any) -> Table:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return Table(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy table. Collect it first.")
    if isinstance(frame, nw.DataFrame):
        table: Table = Frame(frame)
    elif isinstance(X, Mapping) or (isinstance(X, list) and X and isinstance(X[0], Mapping)):
        table = _from_dicts([X] if isinstance(X, Mapping) else X)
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


def _from_dicts(rows: list[Mapping[Any, Any]]) -> Table:
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = np.fromiter((row.get(name) for row in rows for name in names), object)
    return Table(cells.reshape(len(rows), len(names)), names)
