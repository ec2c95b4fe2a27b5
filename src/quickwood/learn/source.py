"""Prepare the features in the form that the chosen search reads."""

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..kernels.matrix import Matrix
from ..kernels.sort import SORT_MARGIN
from ..kernels.split.draws import Draws
from ..kernels.split.sparse import SparseView
from ..table.ranking import rank_columns, rank_entries
from .settings import UNLIMITED, Settings

SORT_COST = 12  # of sorting an entry, as a multiple of checking one
DRAW_COST = 20  # of trying a column, likewise
FEW_SPARSE_ROWS = 32  # below this, spelling out the zeros is quicker than sorting the entries
DENSE_SHARE = 0.125  # and likewise if this share of the cells is not zero


class Source:
    """Ranks for an exact search, the values themselves for random thresholds, or sparse ranks."""

    def __init__(self, X: Any, level_counts: Array, settings: Settings, n_jobs: int | None) -> None:
        self.n_rows, self.n_columns = X.shape
        self.is_sparse = issparse(X)
        if self.is_sparse:
            self.entries = rank_entries(X)
            density = max(X.nnz, 1) / self.n_rows / self.n_columns
            is_dense = density > DENSE_SHARE or settings.criterion == "absolute_error"
            self.entries.dense_below = UNLIMITED if is_dense else FEW_SPARSE_ROWS
            self.entries.by_row_below = self._rows_worth_sorting(density, settings)
            X = np.broadcast_to(
                self.entries.values[:, None], (len(self.entries.values), self.n_columns)
            )
        elif not settings.has_random_thresholds:
            self.ranks = rank_columns(X, level_counts, n_jobs)
        self.values = Matrix(X)
        self.most_ranks = max(len(X), level_counts.max())

    def _rows_worth_sorting(self, density: float, settings: Settings) -> int:
        """The node size at which walking drawn columns gets cheaper than sorting its entries."""
        count = 2
        while count < self.n_rows:
            n_tries = min(
                settings.max_features / -math.expm1(-count * density), settings.features_per_tree
            )
            if count * self.n_columns * density * SORT_COST > n_tries * (
                self.n_rows * density + DRAW_COST
            ):
                break
            count += count // 4 + 1
        return count

    def attach(self, draws: Draws) -> None:
        """Make this the source of one thread's draws."""
        draws.is_sparse = self.is_sparse
        if not self.is_sparse:
            if draws.is_random:
                draws.X = self.values
            else:
                draws.table = self.ranks
            return
        longest_rows = np.sort(np.diff(self.entries.row_starts))[-self.entries.by_row_below :]
        room = int(longest_rows.sum()) + 2 * LANES
        draws.sparse = SparseView(
            table=self.entries,
            positions=np.empty(self.n_rows, np.int32),
            next_origin=2**31,  # so that the first node clears them
            n_rows=self.n_rows,
            entries=np.empty(room, np.int64),
            slots=np.empty(room, np.int32),
            unsorted=np.empty(room, np.int64),
            spare=np.empty(room + SORT_MARGIN, np.int64),
            firsts=np.empty(self.n_columns, np.int64),
        )
