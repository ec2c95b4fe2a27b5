"""What a tree's depths say about outliers."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..kernels.language.memory import Array
from .forest import Forest
from .ragged import Ragged


def expected_depth(n_rows: Any) -> Array:
    """How many more splits it takes, on average, to isolate one among so many rows."""
    others = np.maximum(n_rows, 2) - 1.0
    estimate = 2 * (np.log(others) + np.euler_gamma) - 2 * others / (others + 1)
    return np.where(n_rows > 2, estimate, n_rows - 1.0)


def with_path_lengths(forest: Forest) -> Forest:
    """The same trees, with each leaf answering the depth at which its rows would be isolated."""
    nodes = forest.nodes.values.copy()
    is_leaf = nodes["link"] < 0
    nodes["value"][is_leaf] = forest.ancestry.depths[is_leaf] + expected_depth(
        -nodes["link"][is_leaf]
    )
    return replace(forest, nodes=Ragged(nodes, forest.nodes.starts))


def depth_scale(bag_size: int) -> tuple[float, float]:
    """A row's score is -2 ** -((its mean depth + the first) / the second).

    Trees of one row have no depth, and find every row ordinary.
    """
    return (0.0, float(expected_depth(bag_size))) if bag_size > 1 else (1.0, 1.0)
