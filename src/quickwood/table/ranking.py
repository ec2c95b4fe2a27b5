"""Rank a matrix's columns, on threads."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from .. import threads
from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..kernels.matrix import Matrix
from ..kernels.ranks import (
    MANY_ROWS,
    MAX_WIDTH,
    NONE_MISSING,
    SEEN_BITS,
    Column,
    Ranks,
    assign_ranks,
    copy_by_row,
    pack_keys,
)
from ..kernels.sort import ROW_BITS, SORT_MARGIN
from ..kernels.split.sparse import SparseRanks

BLOCK_CELLS = 2**18  # sorted at once: enough to hide Python's overhead, few enough to stay cached
LINE_COLUMNS = 16  # or this many columns, which fill a cache line, if they are a small share of all
CACHED_BYTES = 2**16  # a table this small is quick to read in any layout
MOST_BYTES_BY_ROW = 2**32  # since rows are found by 32-bit offsets
DEEP_NODE_SHARE = 32  # with fewer than one row in 32, a node wastes most of a column's cache lines


def rank_columns(
    X: Array, level_counts: Array, n_jobs: int | None, *, by_row: bool = True
) -> Ranks:
    n_rows, n_columns = X.shape
    matrix, columns = Matrix(X), np.zeros(n_columns, Column.dtype)
    columns["n_levels"] = level_counts
    columns["column_start"] = np.arange(n_columns) * (n_rows * MAX_WIDTH)
    by_column = np.empty(X.size * MAX_WIDTH, np.uint8)
    table = Ranks(n_rows=n_rows, n_columns=n_columns, columns=columns, by_column=by_column)
    n_threads = threads.count_threads(n_jobs) if X.size > BLOCK_CELLS // 4 else 1
    least = max(1, min(LINE_COLUMNS, n_columns // (4 * n_threads)))
    block = min(max(least, BLOCK_CELLS // n_rows), -(-n_columns // n_threads))

    def rank_block(first: int) -> None:
        count = min(block, n_columns - first)
        items, n_items = np.empty((count, n_rows), np.int64), np.empty(count, np.int64)
        spare = np.empty(max(n_rows + SORT_MARGIN, 2 << SEEN_BITS), np.int64)
        pack_keys(matrix, first, count, items, n_items, spare, table)
        if n_rows < MANY_ROWS:
            items.sort()
        else:
            for column, size in zip(items, n_items.tolist(), strict=True):
                column[:size].sort()
        assign_ranks(matrix, first, count, items, n_items, spare, table)

    threads.run(rank_block, range(0, n_columns, block), n_threads)
    table.has_missing = (columns["missing_rank"] != NONE_MISSING).any()
    n_bytes = n_rows * (columns["width"].sum() + MAX_WIDTH)
    if by_row and CACHED_BYTES < n_bytes < MOST_BYTES_BY_ROW and n_rows > 32 * DEEP_NODE_SHARE:
        _add_copy_by_row(table, columns, n_threads)
    return table


def _add_copy_by_row(table: Ranks, columns: Array, n_threads: int) -> None:
    ends, n_rows = np.cumsum(columns["width"]), table.n_rows
    columns["row_offset"] = ends - columns["width"]
    table.row_bytes = ends[-1] + MAX_WIDTH - 1
    table.by_row = np.empty(n_rows * table.row_bytes, np.uint8)
    table.by_row_below = n_rows // DEEP_NODE_SHARE
    step = max(1, 4 * BLOCK_CELLS // len(columns))

    def copy_rows(first: int) -> None:
        copy_by_row(table, first, min(first + step, n_rows))

    threads.run(copy_rows, range(0, n_rows, step), n_threads)


def rank_entries(X: Any) -> SparseRanks:
    """All of a sparse matrix's entries on one scale, on which 0 has a rank too."""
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
