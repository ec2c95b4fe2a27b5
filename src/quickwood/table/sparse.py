"""Check a sparse matrix, and rank its entries on one scale, on which 0 has a rank too."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array
from sklearn.utils import check_array

from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..kernels.sort import ROW_BITS
from ..kernels.split.sparse import SparseRanks
from .ranking import rank_columns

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


def rank_entries(X: Any) -> SparseRanks:
    columns = csc_array(X, copy=True)
    columns.eliminate_zeros()
    values = np.append(columns.data, np.zeros(1, columns.dtype))
    table = rank_columns(values[:, None], np.zeros(1), n_jobs=1, by_row=False)
    ranks = table.by_column.view(f"u{table.columns['width'][0]}")[: len(values)]
    distinct = np.empty(int(ranks.max()) + 1)
    distinct[ranks] = values
    columns.data = ranks[:-1]
    rows = columns.tocsr()
    return SparseRanks(
        column_starts=columns.indptr.astype(np.int64),
        by_column=_pack(columns),
        row_starts=rows.indptr.astype(np.int64),
        by_row=_pack(rows),
        zero=ranks[-1],
        values=distinct,
    )


def _pack(matrix: Any) -> Array:
    packed = np.zeros(matrix.nnz + LANES, np.int64)
    packed[: matrix.nnz] = matrix.data
    packed <<= ROW_BITS
    packed[: matrix.nnz] |= matrix.indices
    return packed
