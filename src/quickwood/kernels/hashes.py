"""Hash rows of numbers."""

import numpy as np

from .language.compiler import kernel
from .language.memory import Ints
from .language.vectors import reinterpret, where
from .matrix import Matrix, value_at

MIX, WORD = 0x9E3779B1, 2**32 - 1


@kernel
def mix_columns(X: Matrix, hashes: Ints) -> None:
    """Mix each row's cells into its hash as float32, which a copy may have been cast to."""
    for row in range(X.n_rows):
        mixed = hashes[row]
        for column in range(X.n_columns):
            x = value_at(X, row, column)
            mixed = (mixed + reinterpret(np.float32(where(x == x, x, 0.0)), np.int32)) * MIX & WORD
            mixed ^= mixed >> 15
        hashes[row] = mixed
