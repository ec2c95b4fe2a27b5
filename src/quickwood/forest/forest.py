"""A forest is an immutable set of flat arrays; `kernels.tree` describes their records."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..kernels.language.memory import Array, scratch
from ..kernels.language.vectors import LANES
from ..kernels.paths import find_parents
from ..kernels.sieve import MOST_NODES
from ..kernels.walk import Trees
from .coverage import Coverage
from .ragged import Ragged, RaggedBuilder
from .sparse import Jumps

PARTS = "nodes", "shares", "places", "leaf_weights", "impurities", "medians"
MOST_SIEVED_COLUMNS, MOST_SIEVED_ANSWERS = 256, 2**21


class Ancestry(NamedTuple):
    parents: Array  # how far back each node's parent is
    depths: Array


@dataclass(frozen=True)
class Forest:
    n_features: int
    output_sizes: tuple[int, ...]  # each output's channels: its classes, or 1
    # What prediction reads:
    nodes: Ragged
    shares: Ragged
    places: Ragged
    # What training saw, for leaves alone:
    leaf_weights: Ragged
    impurities: Ragged
    # Under absolute error, in place of those: every node's impurity, and then its answers.
    medians: Ragged

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def n_channels(self) -> int:
        return sum(self.output_sizes)

    @property
    def n_bytes(self) -> int:
        return sum(getattr(self, part).values.nbytes for part in PARTS)

    def between(self, first: int, last: int) -> "Forest":
        """A view of some of the trees."""
        return replace(self, **{part: getattr(self, part).between(first, last) for part in PARTS})

    @staticmethod
    def join(forests: Iterable["Forest"], n_trees: int) -> "Forest":
        builders = {part: RaggedBuilder(n_trees) for part in PARTS}
        for forest in forests:
            if len(forest) == n_trees:
                return forest
            for part, builder in builders.items():
                builder.add(getattr(forest, part))
        parts: dict[str, Any] = {part: builder.finish() for part, builder in builders.items()}
        return replace(forest, **parts)

    @cached_property
    def compiled(self) -> Trees:
        return Trees(
            count=len(self),
            n_features=self.n_features,
            n_channels=self.n_channels,
            nodes=self.nodes.values,
            node_starts=self.nodes.starts,
            shares=self.shares.values,
            share_starts=self.shares.starts,
            has_levels=len(self.places.values) > 0,
            places=np.append(self.places.values, np.int32(0)),  # idle lanes read one
            place_starts=self.places.starts,
        )

    @cached_property
    def sieve_answers(self) -> Array:
        """Nodes x channels, in whole vectors, if `kernels.sieve` is the quicker way; or else empty.

        The trees must be small, and many enough to pay for copying every column.
        """
        nodes, shares, width = (
            self.nodes.values,
            self.shares.values,
            -(-self.n_channels // LANES) * LANES,
        )
        if (
            np.diff(self.nodes.starts).max() > MOST_NODES
            or len(self.places.values)
            or self.n_features > min(len(nodes) // 8, MOST_SIEVED_COLUMNS)
            or len(nodes) * width > MOST_SIEVED_ANSWERS
        ):
            return np.empty(0)
        answers, leaves = (
            scratch(len(nodes) * width).reshape(-1, width),
            np.flatnonzero(nodes["link"] < 0),
        )
        is_plain = nodes["index"][leaves] >= 0
        plain, mixed = leaves[is_plain], leaves[~is_plain].repeat(self.count_shares())
        answers[plain, nodes["index"][plain]] = nodes["value"][plain]
        answers[mixed, shares["channel"]] = shares["value"]
        return answers

    @cached_property
    def ancestry(self) -> Ancestry:
        nodes = self.nodes.values
        ancestry = Ancestry(*np.zeros((2, len(nodes)), np.int32))
        find_parents(nodes, len(nodes), *ancestry)
        return ancestry

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.compiled, self.leaf_weights.values.astype(np.float64))

    @property
    def depth(self) -> int:
        return int(self.ancestry.depths.max())

    @cached_property
    def jumps(self) -> Jumps:
        return Jumps(self.compiled, self.nodes.values, self.ancestry.depths)

    @cached_property
    def hardened(self) -> "Forest":
        """The same trees, with each leaf voting for its heaviest class (the first, in a tie)."""
        shares = self.shares.values.copy()
        leaf = np.cumsum(np.roll(shares["following"], 1) == 0)
        output = np.searchsorted(np.cumsum(self.output_sizes), shares["channel"], "right")
        ballot = leaf * len(self.output_sizes) + output
        order = np.lexsort((-shares["value"], ballot))
        shares["value"][order] = np.diff(ballot[order], prepend=-1) > 0
        return replace(self, shares=Ragged(shares, self.shares.starts))

    def count_shares(self) -> Array:
        """How many shares each leaf has, of the leaves that have any."""
        return np.diff(np.flatnonzero(self.shares.values["following"] == 0), prepend=-1)

    def list_impure_leaves(self) -> Array:
        """The node of each entry of `impurities`, numbered through the whole forest."""
        roots = self.nodes.starts[:-1].repeat(np.diff(self.impurities.starts))
        return roots + self.impurities.values["node"]

    def list_answers(self) -> tuple[Array, Array, Array]:
        """Every part of every leaf's answer, leaf by leaf: its node, its channel and its value."""
        nodes, shares = self.nodes.values, self.shares.values
        leaves = np.flatnonzero(nodes["link"] < 0)
        is_mixed, counts = nodes["index"][leaves] < 0, np.ones(len(leaves), np.intp)
        counts[is_mixed] = self.count_shares()
        owners, is_share = leaves.repeat(counts), is_mixed.repeat(counts)
        channels, values = nodes["index"][owners], nodes["value"][owners]
        channels[is_share], values[is_share] = shares["channel"], shares["value"]
        return owners, channels, values

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached, which holds addresses."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def narrowed(weights: Array) -> Array:
    """Weights in the smallest dtype that holds them exactly; they are mostly small counts."""
    largest = int(weights.max(initial=0))
    small = weights.astype(np.min_scalar_type(largest)) if largest < 2**32 else weights
    return small if np.array_equal(small, weights) else weights
