"""Check users' features, and hand them over as float32 or float64."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ..kernels.language.memory import Array
from ..kernels.walk import MAX_COLUMNS

MAX_ROWS = 2**30  # a tree has fewer than twice as many nodes, which are numbered in 31 bits


def read_features(estimator: Any, X: Any, *, reset: bool) -> Array:
    """Without a copy where the dtype allows, and without losing a digit of float64."""
    shape = getattr(X, "shape", ())
    if len(shape) == 2 and ((reset and shape[0] > MAX_ROWS) or shape[1] > MAX_COLUMNS):
        raise ValueError(
            f"X is {shape}; the limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
        )
    is_narrow = isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and X.itemsize <= 2
    dtypes = [np.float32] if is_narrow else [np.float64, np.float32]
    checked: Array = validate_data(
        estimator, X, reset=reset, dtype=dtypes, ensure_all_finite="allow-nan"
    )
    return checked
