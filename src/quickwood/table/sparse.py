"""Check a sparse matrix."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_array

MAX_ENTRIES = 2**31 - 2


def read_sparse(X: Any, *, allows_missing: bool) -> csr_array:
    """A checked copy without duplicates. SciPy builds matrices whose indices lie outside them."""
    if X.nnz > MAX_ENTRIES:
        raise ValueError(f"X has {X.nnz:,} entries; the limit is {MAX_ENTRIES:,}.")
    copied = X.copy()
    if hasattr(copied, "check_format"):
        copied.check_format(full_check=True)
    rows = csr_array(copied)
    rows.sum_duplicates()
    is_finite = "allow-nan" if allows_missing else True
    return check_array(
        rows,
        accept_sparse=True,
        dtype=[np.float64, np.float32],
        ensure_all_finite=is_finite,
        input_name="X",
    )
