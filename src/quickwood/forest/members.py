"""The training rows that share a leaf with a row: the one idea behind quantiles and proximities.

A forest of members has a model's splits, but its leaves answer with weights on training rows, or
on their distinct targets. Those are its channels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..kernels.language.memory import Array
from ..kernels.members import Arrivals, Pool, list_members, pool_members, read_quantiles
from ..kernels.sort import SORT_MARGIN
from ..kernels.tree import Share
from ..kernels.walk import RECORD_INDEX
from .forest import Forest
from .predict import NO_INTEGERS, find_leaves, in_chunks
from .ragged import Ragged

POOL_ROOM = 2**16


def with_members(tree: Forest, arrivals: Arrivals, n_channels: int) -> Forest:
    nodes = tree.nodes[0].copy()
    by_leaf, shares = np.empty((2, arrivals.count + len(tree.nodes[0])), Share.dtype)
    places = np.zeros(len(nodes) + 2, np.int64)
    n_shares = list_members(arrivals, nodes, len(nodes), places, by_leaf, shares)
    return replace(
        tree,
        output_sizes=(n_channels,),
        nodes=Ragged(nodes, tree.nodes.starts),
        shares=Ragged.of([shares[:n_shares]]),
    )


def find_members_of(
    members: Forest, X: Any, n_jobs: int | None, in_bags: Array = NO_INTEGERS
) -> Array:
    """Rows x trees of leaves, in the form that `pool` takes."""
    return find_leaves(members, X, n_jobs, in_bags, RECORD_INDEX)


class Pooled(NamedTuple):
    """Some rows x channels, as the parts of a CSR matrix."""

    rows: slice
    weights: Array
    channels: Array
    starts: Array

    def matrix(self, n_channels: int) -> csr_array:
        return csr_array(self[1:], (len(self.starts) - 1, n_channels))


def pool(members: Forest, leaves: Array) -> Iterator[Pooled]:
    """The summed members of rows x trees of leaves, in blocks that overwrite one another."""
    n_channels, first, leaves = members.n_channels, 0, np.ascontiguousarray(leaves)
    room = Pool(
        room=POOL_ROOM,
        starts=np.zeros(len(leaves) + 1, np.int64),
        channels=np.empty(POOL_ROOM + n_channels, np.int32),
        weights=np.empty(POOL_ROOM + n_channels),
        totals=np.zeros(n_channels),
        items=np.empty(n_channels + SORT_MARGIN, np.int64),
        spare_items=np.empty(n_channels + SORT_MARGIN, np.int64),
    )
    while first < len(leaves):
        count = pool_members(members.compiled, leaves[first:], len(leaves) - first, room)
        size, rows = room.starts[count], slice(first, first + count)
        yield Pooled(rows, room.weights[:size], room.channels[:size], room.starts[: count + 1])
        first += count


class Distribution(NamedTuple):
    """The targets of one output in every leaf."""

    members: Forest
    targets: Array  # the distinct ones, rising

    @staticmethod
    def join(parts: Sequence["Distribution"]) -> "Distribution":
        """From the trees of several forests, which may have learned from different rows."""
        targets = np.unique(np.concatenate([part.targets for part in parts]))
        n_trees = sum(len(part.members) for part in parts)
        return Distribution(Forest.join((p._members_in(targets) for p in parts), n_trees), targets)

    def _members_in(self, targets: Array) -> Forest:
        channels, old = np.searchsorted(targets, self.targets), self.members
        nodes, shares = old.nodes.values.copy(), old.shares.values.copy()
        has_one = (nodes["link"] < 0) & (nodes["index"] >= 0)
        nodes["index"][has_one] = channels[nodes["index"][has_one]]
        shares["channel"] = channels[shares["channel"]]
        return replace(
            old,
            output_sizes=(len(targets),),
            nodes=Ragged(nodes, old.nodes.starts),
            shares=Ragged(shares, old.shares.starts),
        )

    def quantiles(self, X: Any, levels: Array, n_jobs: int | None) -> Array:
        """Rows x levels."""
        found = np.empty((X.shape[0], len(levels)))

        def read(chunk: slice) -> None:
            found[chunk] = self.quantiles_in(find_members_of(self.members, X[chunk], 1), levels)

        in_chunks(self.members, X, n_jobs, read, n_answers=len(self.members))
        return found

    def quantiles_in(self, leaves: Array, levels: Array) -> Array:
        """With NaN for a row that has no leaf."""
        order = np.argsort(levels)
        found, rising = np.empty((len(leaves), len(levels))), levels[order]
        for rows, weights, channels, starts in pool(self.members, leaves):
            block = starts, channels, weights, len(starts) - 1
            read_quantiles(*block, self.targets, rising, len(rising), found[rows])
        return found[:, np.argsort(order)]

    def moments_of(self, X: Any, n_jobs: int | None) -> Array:
        found = np.empty((X.shape[0], 3))

        def read(chunk: slice) -> None:
            found[chunk] = self.moments(find_members_of(self.members, X[chunk], 1))

        in_chunks(self.members, X, n_jobs, read, n_answers=len(self.members))
        return found

    def moments(self, leaves: Array) -> Array:
        """Rows x 3: the summed weights, and the sums of standardised targets and their squares."""
        middle, unit = self._standard
        powers = ((self.targets[:, None] - middle) / unit) ** [0, 1, 2]
        return np.vstack(
            [block.matrix(len(powers)) @ powers for block in pool(self.members, leaves)]
        )

    def middle_and_spread(self, moments: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation."""
        (middle, unit), (mean, square) = self._standard, (moments[:, 1:] / moments[:, :1]).T
        return middle + unit * mean, unit * np.sqrt(np.maximum(square - mean**2, 0))

    @property
    def rounding(self) -> float:
        """How far a mean may lie from a target that is all there is in the leaves."""
        return 2.0**-44 * np.abs(self.targets[[0, -1]]).max()

    @property
    def _standard(self) -> tuple[float, float]:
        return self.targets[len(self.targets) // 2], np.ptp(self.targets) or 1
