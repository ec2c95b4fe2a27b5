"""The user's numbers, read where they lie."""

import numpy as np

from .language.access import load
from .language.compiler import helper, inline, kernel
from .language.loops import strides
from .language.memory import Array, Bytes, Struct, view
from .language.vectors import LANES, absolute, bits

MAGNITUDE, SINGLE_INFINITY = 2**31 - 1, 0x7F800000


class Matrix(Struct):
    """A float32 or float64 array of any layout; steps are in bytes."""

    data: Bytes
    n_rows: int
    n_columns: int
    row_step: int
    column_step: int
    is_single: bool

    def __init__(self, X: Array) -> None:
        super().__init__(
            data=X[0, :1].view(np.uint8),
            n_rows=X.shape[0],
            n_columns=X.shape[1],
            row_step=X.strides[0],
            column_step=X.strides[1],
            is_single={"f": True, "d": False}[X.dtype.char],
        )


@inline
def value_at(X: Matrix, row: int, column: int) -> float:
    cell = X.data[row * X.row_step + column * X.column_step :]
    return view(cell, np.float32)[0] if X.is_single else view(cell, np.float64)[0]


@helper
def is_any_infinite(cells: Bytes, is_single: bool, count: int) -> bool:
    whole, found = count & -LANES, 0
    for i in strides(0, whole):
        if is_single:
            found |= bits(load(view(cells, np.int32), i) & MAGNITUDE == SINGLE_INFINITY)
        else:
            found |= bits(absolute(load(view(cells, np.float64), i)) == np.inf)
    for i in range(whole, count):
        x = view(cells, np.float32)[i] if is_single else view(cells, np.float64)[i]
        found |= abs(x) == np.inf
    return found != 0


@kernel
def has_infinity(cells: Bytes, is_single: bool, count: int) -> bool:
    """Twice as quick as NumPy, whose check takes longer than predicting wide rows does."""
    return is_any_infinite(cells, is_single, count)
