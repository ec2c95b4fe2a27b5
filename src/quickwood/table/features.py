"""Check users' features, and hand them over as float32 or float64."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import validate_data

from ..kernels.walk import MAX_COLUMNS

MAX_ROWS = 2**30  # a tree has fewer than twice as many nodes, which are numbered in 31 bits


def read_features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Without a copy where the dtype allows, and without losing a digit of float64."""
    shape = getattr(X, "shape", ())
    if len(shape) == 2 and ((reset and shape[0] > MAX_ROWS) or shape[1] > MAX_COLUMNS):
        raise ValueError(
            f"X is {shape}; the limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
        )
    is_narrow = isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and X.itemsize <= 2
    dtypes = [np.float32] if is_narrow else [np.float64, np.float32]
    checked = validate_data(
        estimator,
        X,
        reset=reset,
        dtype=dtypes,
        accept_sparse=["csr", "csc"],
        ensure_all_finite=True if issparse(X) else "allow-nan",
    )
    return _well_formed(checked) if issparse(checked) else checked


def _well_formed(X: Any) -> Any:
    """A CSR copy without duplicates. SciPy builds matrices whose indices lie outside them."""
    if X.nnz > MAX_ROWS:
        raise ValueError(f"X has {X.nnz:,} entries; the limit is {MAX_ROWS:,}.")
    copied = X.copy()
    copied.check_format(full_check=True)
    copied.sum_duplicates()
    return csr_array(copied)
