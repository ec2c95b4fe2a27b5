"""How often rows share a leaf, as a matrix that is worked out only where it is asked about."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from scipy.sparse.linalg import LinearOperator

from .. import threads
from ..forest.forest import Forest
from ..forest.members import pool
from ..kernels.language.memory import Array
from ..kernels.walk import IN_BAG
from ..progress import progress_bar

CHUNK_ROWS = 256


class Proximities(LinearOperator):
    """A matrix of rows x training rows, which takes memory for rows x trees alone.

    `P @ v` multiplies by it, `P[rows]` is those rows as a sparse array, `nearest` gives each row's
    largest entries, and `tocsr` and `toarray` spell it all out.

    >>> from quickwood import RandomForestRegressor, proximities
    >>> X = [[0], [0], [9]]
    >>> P = proximities(RandomForestRegressor(bootstrap=False).fit(X, [1, 1, 5]), X)
    >>> P[0].toarray(), P @ [1, 2, 4]
    (array([[1., 1., 0.]]), array([3., 3., 4.]))
    """

    def __init__(
        self,
        members: Forest,
        leaves: Array,
        n_jobs: int | None,
        is_square: bool,
        pairs: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        """Each entry is divided by the row's trees or, if given, by those of its `pairs`."""
        super().__init__(np.float64, (len(leaves), members.n_channels))
        self._members, self._leaves, self._n_jobs = members, leaves, n_jobs
        self._is_square, self._pairs = is_square, pairs
        self._n_trees = np.maximum((leaves != IN_BAG).sum(axis=1), 1)

    def __getitem__(self, rows: Any) -> csr_array:
        if isinstance(rows, tuple):
            return self[rows[0]][0 if np.isscalar(rows[0]) else slice(None), rows[1]]
        chosen = np.atleast_1d(np.arange(self.shape[0])[rows])
        empty = csr_array((0, self.shape[1]))
        return vstack([empty, *self._map(lambda _, block: block, chosen)], "csr")

    def tocsr(self) -> csr_array:
        """The whole matrix. If leaves are large, it has nearly rows x rows entries."""
        return self[:]

    def toarray(self) -> Array:
        """The whole matrix, dense."""
        dense = np.empty(self.shape)
        self._map(lambda rows, block: dense.__setitem__(rows, block.toarray()))
        return dense

    def nearest(self, n: int = 5) -> tuple[Array, Array]:
        """Rows x n: the closest training rows other than the row itself, and their proximities.

        Where fewer than n share any leaf with it, the rest are -1 and 0.
        """
        if not isinstance(n, int | np.integer) or not 1 <= n <= self.shape[1]:
            raise ValueError(f"n must be from 1 to the {self.shape[1]} training rows, not {n!r}.")
        indices, values = np.full((self.shape[0], n), -1), np.zeros((self.shape[0], n))

        def keep_largest(rows: Array, block: csr_array) -> None:
            for row, first, last in zip(rows, block.indptr, block.indptr[1:], strict=False):
                others, near = block.indices[first:last], block.data[first:last]
                near = near * (others != row) if self._is_square else near
                least = np.partition(near, -n)[-n] if len(near) > n else 0
                best = np.flatnonzero((near >= least) & (near > 0))
                best = best[np.argsort(-near[best], kind="stable")[:n]]
                indices[row, : len(best)], values[row, : len(best)] = others[best], near[best]

        self._map(keep_largest)
        return indices, values

    def _matmat(self, vectors: Array) -> Array:
        if self._pairs:
            return np.vstack(self._map(lambda _, block: block @ vectors))
        reached, members = self._factors
        return reached @ (members @ vectors)

    def _rmatmat(self, vectors: Array) -> Array:
        if self._pairs:
            return sum(  # type: ignore[return-value]
                block.T @ vectors[rows] for rows, block in self._blocks(np.arange(self.shape[0]))
            )
        reached, members = self._factors
        return members.T @ (reached.T @ vectors)

    @cached_property
    def _factors(self) -> tuple[csr_array, csr_array]:
        """Rows x leaves, and leaves x training rows. Leaves of one member come first, as that
        row."""
        shares, n_rows = self._members.shares, self.shape[1]
        starts = np.append(0, np.flatnonzero(shares.values["following"] == 0) + 1)
        parts = shares.values["value"], shares.values["channel"], starts
        members = vstack(
            [eye_array(n_rows, format="csr"), csr_array(parts, (len(starts) - 1, n_rows))]
        )
        numbers = np.zeros(len(shares.values) + 1, np.int64)
        numbers[starts] = n_rows + np.arange(len(starts))
        columns, is_reached = self._leaves.copy(), self._leaves != IN_BAG
        for tree, indices in enumerate(columns.T):
            several = np.flatnonzero((indices < 0) & is_reached[:, tree])
            indices[several] = numbers[shares.starts[tree] + ~indices[several]]
        counts = is_reached.sum(axis=1)
        parts = (
            (1 / self._n_trees).repeat(counts),
            columns[is_reached],
            np.append(0, counts.cumsum()),
        )
        return csr_array(parts, (self.shape[0], members.shape[0])), members

    def _blocks(self, chosen: Array) -> Iterator[tuple[Array, csr_array]]:
        for pooled in pool(self._members, self._leaves[chosen]):
            rows, block = chosen[pooled.rows], pooled.matrix(self.shape[1]).copy()
            owners = rows.repeat(np.diff(block.indptr))
            block.data /= (
                self._pairs(owners, block.indices) if self._pairs else self._n_trees[owners]
            )
            yield rows, block

    def _map(
        self, work: Callable[[Array, csr_array], Any], chosen: Array | None = None
    ) -> list[Any]:
        """The results of some work on each block of rows."""
        rows, results = np.arange(self.shape[0]) if chosen is None else chosen, []
        chunks = np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
        n_threads = threads.count_threads(self._n_jobs) if len(chunks) > 1 else 0

        def of_chunk(chunk: Array) -> list[Any]:
            return [work(*block) for block in self._blocks(chunk)]

        with (
            progress_bar(len(chunks), "Comparing rows", "part") as bar,
            threads.in_background(of_chunk, chunks, n_threads) as parts,
        ):
            for part in parts:
                results += part
                bar.update()
        return results
