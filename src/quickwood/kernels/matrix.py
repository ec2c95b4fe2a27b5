"""The user's numbers, read where they lie."""

import numpy as np

from .language.compiler import inline
from .language.memory import Array, Bytes, Struct, view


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
