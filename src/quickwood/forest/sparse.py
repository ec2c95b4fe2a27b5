"""Two ways to take sparse rows through a forest; neither makes the matrix dense."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.jumps import NOWHERE, Branch, Chains, find_chain_ends, jump_to_leaves
from ..kernels.language.memory import Array
from ..kernels.sort import ROW_BITS, ROW_MASK
from ..kernels.tree import FLAG_BITS
from ..kernels.walk import Trees

BLOCK_BYTES = 2**21
JUMP_COST = 2  # of looking at one split of a row's entry, in steps of a walk


def as_dense(X: Any) -> Array:
    """Some rows as a C-ordered matrix of float64."""
    return np.ascontiguousarray(X if isinstance(X, np.ndarray) else X.toarray(), np.float64)


def in_dense_blocks(X: Any) -> Iterator[tuple[slice, Array]]:
    """A few rows at a time borrow a block of zeros, at a cost of their entries alone."""
    n_rows, n_columns = X.shape
    step = min(max(1, BLOCK_BYTES // (n_columns * X.dtype.itemsize)), n_rows)
    block = np.zeros((step, n_columns), X.dtype)
    cells = np.repeat(np.arange(n_rows) % step * n_columns, np.diff(X.indptr)) + X.indices
    for first in range(0, n_rows, step):
        rows = slice(first, min(first + step, n_rows))
        entries = slice(X.indptr[rows.start], X.indptr[rows.stop])
        block.ravel()[cells[entries]] = X.data[entries]
        yield rows, block[: rows.stop - first]
        block.ravel()[cells[entries]] = 0


class Jumps:
    """A forest's splits by feature, for `kernels.jumps`."""

    def __init__(self, trees: Trees, nodes: Array, depths: Array) -> None:
        self.trees, self.nodes = trees, nodes
        self.splits = np.flatnonzero(nodes["link"] > 0)
        self.counts = np.bincount(
            nodes["index"][self.splits] >> FLAG_BITS, minlength=trees.n_features
        )
        rows = np.maximum(-nodes["link"], 0).astype(float)
        self.steps_a_row = float((rows * depths).sum() / rows.sum()) * trees.count

    def beats_walking(self, X: Any) -> bool:
        cost = int(self.counts.take(X.indices).sum()) * JUMP_COST + len(self.nodes) / 16
        return cost < X.shape[0] * self.steps_a_row and len(self.nodes) < NOWHERE

    @cached_property
    def _chains(self) -> Chains:
        nodes = self.nodes
        ends, branches = np.empty(len(nodes), np.int32), np.empty(len(self.splits), Branch.dtype)
        find_chain_ends(nodes, len(nodes), ends)
        features = (nodes["index"][self.splits] >> FLAG_BITS).astype(np.int64)
        by_feature = np.sort(features << ROW_BITS | self.splits) & ROW_MASK
        branches["threshold"] = nodes["value"][by_feature]
        branches["node"] = by_feature
        branches["chain"] = ends[by_feature]
        return Chains(
            trees=self.trees,
            ends=ends,
            feature_starts=np.append(0, np.cumsum(self.counts)),
            splits=branches,
        )

    def find_leaves(self, X: Any) -> Array:
        """Rows x trees, numbered through the whole forest."""
        leaves = np.empty((X.shape[0], self.trees.count), np.int64)
        exits = np.full(len(self.nodes), NOWHERE, np.int32)
        touched = np.empty(len(self.splits), np.int32)
        entries = X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data.astype(np.float64)
        jump_to_leaves(self._chains, X.shape[0], *entries, exits, touched, leaves)
        return leaves
