"""What the schema asks of any table, answered here for an array."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..kernels.language.memory import Array
from .values import NUMBER, read_times

Distinct = tuple[list[Any], Array]
TIMES = {np.datetime64, np.timedelta64}


class Table:
    """A two-dimensional array of any dtype, or dicts made into one."""

    def __init__(self, cells: Any, names: Sequence[str] | None = None) -> None:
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

    def is_all(self, columns: Sequence[int]) -> bool:
        return list(columns) == list(range(self.shape[1]))

    def numbers(self, columns: Sequence[int], dtype: type) -> Array:
        """Rows x some plain columns, without a copy if they are all and have that dtype."""
        chosen = self.cells if self.is_all(columns) else self.cells[:, columns]
        return np.asarray(chosen, dtype)

    def measures(self, column: int) -> tuple[str, Array] | None:
        """The kind and numbers of another column, if there is a quick way to get them."""
        cells = self.cells[:, column]
        if cells.dtype.kind in "Mm":
            return read_times(cells)
        # An array has no type for each column, so as in scikit-learn, what can be a number is one.
        if self.columns is None and (cells.dtype != object or TIMES.isdisjoint(map(type, cells))):
            with suppress(TypeError, ValueError):
                return NUMBER, cells.astype(np.float64)
        return None

    def distinct(self, column: int) -> Distinct:
        """Values, and each row's place among them. An ordered column's come in their order."""
        cells = self.cells[:, column]
        if cells.dtype != object:
            values, codes = np.unique(cells, return_inverse=True)
            return list(values), codes
        return list_distinct(cells.tolist())

    def rows(self) -> Sequence[Sequence[Any]]:
        return self.cells.tolist() if self.cells.dtype.kind not in "Mm" else self.cells


def list_distinct(cells: list[Any]) -> Distinct:
    try:
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # reading the cell that cannot be hashed will say what is wrong with it
        return cells, np.arange(len(cells))
    return list(codes), np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
