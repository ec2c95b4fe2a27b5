"""Rank the entries of a sparse matrix. All columns share one scale, on which 0 has a rank too."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..kernels.sort import ROW_BITS
from ..kernels.split.sparse import SparseRanks
from .ranking import rank_columns


def rank_entries(X: Any) -> SparseRanks:
    columns = csc_array(X, copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    values = np.append(columns.data, np.zeros(1, columns.dtype))
    table = rank_columns(values[:, None], n_threads=1, by_row=False)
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
