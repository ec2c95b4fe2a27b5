"""Data frames. narwhals serves them all; pandas and Arrow get their own quicker ways in places."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..kernels.language.memory import Array
from .cells import Distinct, Table, list_distinct
from .values import INSTANT, read_times

NARROW = nw.Boolean, nw.Float32, nw.Int8, nw.Int16, nw.UInt8, nw.UInt16  # float32 holds these
WIDE = nw.Float64, nw.Int32, nw.Int64, nw.UInt32, nw.UInt64
CATEGORIES = nw.Categorical, nw.Enum


class Frame(Table):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self.frame = frame
        self.native = frame.to_native()
        self.shape = frame.shape
        labels = frame.columns
        # pandas numbers the columns of a frame that was given no names.
        has_names = any(isinstance(label, str) for label in labels)
        self.columns = list(map(str, labels)) if has_names else None

    @cached_property
    def dtypes(self) -> list[Any]:
        return self.frame.schema.dtypes()

    def series(self, column: int) -> nw.Series[Any]:
        return self.frame.get_column(self.frame.columns[column])

    def is_plain(self, column: int) -> bool:
        return isinstance(self.dtypes[column], NARROW + WIDE)

    def is_narrow(self, column: int) -> bool:
        return isinstance(self.dtypes[column], NARROW)

    def is_category(self, column: int) -> bool:
        return isinstance(self.dtypes[column], CATEGORIES)

    def is_ordered(self, column: int) -> bool:
        return self.is_category(column) and nw.is_ordered_categorical(self.series(column))

    def numbers(self, columns: Sequence[int], dtype: type) -> Array:
        return self.frame.select(
            nw.nth(*columns).cast(nw.Float32 if dtype is np.float32 else nw.Float64)
        ).to_numpy()

    def measures(self, column: int) -> tuple[str, Array] | None:
        dtype = self.dtypes[column]
        if not isinstance(dtype, nw.Datetime | nw.Date | nw.Duration):
            return None
        times = self.series(column).to_numpy()  # in UTC
        if times.dtype.kind not in "Mm":
            return None
        kind, numbers = read_times(times)
        return INSTANT if getattr(dtype, "time_zone", None) else kind, numbers

    def distinct(self, column: int) -> Distinct:
        series = self.series(column)
        if not (self.is_plain(column) or isinstance(self.dtypes[column], (nw.String, *CATEGORIES))):
            return list_distinct(series.to_list())
        values, codes = self.factorize(series)
        return [None, *values], codes + 1

    def factorize(self, series: nw.Series[Any]) -> Distinct:
        """With the code -1 for null."""
        values = series.drop_nulls().unique().sort().to_list()
        if not values:
            return values, np.full(len(series), -1)
        return values, series.replace_strict(
            values, range(len(values)), default=-1, return_dtype=nw.Int64
        ).to_numpy()

    def rows(self) -> Sequence[Sequence[Any]]:
        return self.frame.rows()


class ArrowFrame(Frame):
    def numbers(self, columns: Sequence[int], dtype: type) -> Array:
        # Arrow's own cast refuses to round large integers.
        return np.array([self.native.column(column).to_numpy() for column in columns], dtype).T

    def factorize(self, series: nw.Series[Any]) -> Distinct:
        return _factorize_arrow(series.to_native())


class PandasFrame(Frame):
    @cached_property
    def dtypes(self) -> list[Any]:
        # Asking once for each distinct dtype keeps a frame of 20,000 columns quick.
        native = self.native.dtypes.tolist()
        examples = {id(dtype): column for column, dtype in enumerate(native)}
        known = {key: self.series(column).dtype for key, column in examples.items()}
        # narwhals guesses from a few cells what a column of objects holds.
        return [nw.Object() if dtype == np.dtype(object) else known[id(dtype)] for dtype in native]

    def series(self, column: int) -> nw.Series[Any]:
        return nw.from_native(self.native.iloc[:, column], series_only=True)

    def is_ordered(self, column: int) -> bool:
        dtype = self.native.dtypes.iloc[column]
        return self.is_category(column) and getattr(dtype, "pyarrow_dtype", dtype).ordered

    def numbers(self, columns: Sequence[int], dtype: type) -> Array:
        chosen = self.native if self.is_all(columns) else self.native.iloc[:, columns]
        return chosen.to_numpy(dtype, na_value=np.nan)

    def factorize(self, series: nw.Series[Any]) -> Distinct:
        native = series.to_native()
        if hasattr(native.dtype, "pyarrow_dtype"):
            return _factorize_arrow(native.array.__arrow_array__())
        codes, values = native.factorize(sort=native.dtype == "category")
        return values.tolist(), codes

    def rows(self) -> Sequence[Sequence[Any]]:
        return self.native.to_numpy(object).tolist()


def _factorize_arrow(chunks: Any) -> Distinct:
    encoded = chunks.dictionary_encode().unify_dictionaries().combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.cast("int64").fill_null(-1).to_numpy()


def open_frame(frame: nw.DataFrame[Any]) -> Frame:
    if frame.implementation.is_pandas_like():
        return PandasFrame(frame)
    return ArrowFrame(frame) if frame.implementation.is_pyarrow() else Frame(frame)
