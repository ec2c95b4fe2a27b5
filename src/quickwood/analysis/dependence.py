"""How a tree's answer depends on some of its features."""

from collections.abc import Sequence

import numpy as np

from ..forest.arrays import NO_CHILD, TreeArrays
from ..kernels.language.memory import Array


def average_over_others(tree: TreeArrays, grid: Array, features: Sequence[int]) -> Array:
    """The mean answer at each point of a grid over some features. At a split on any other, both
    sides count by their training weight."""
    totals, weights = np.zeros(len(grid)), tree.weighted_n_node_samples
    if tree.is_on_levels[np.isin(tree.feature, features)].any():
        raise ValueError("The partial dependence on a category needs method='brute'.")
    waiting = [(0, np.ones(len(grid)))]
    while waiting:
        node, reach = waiting.pop()
        left, right, feature = (
            tree.children_left[node],
            tree.children_right[node],
            tree.feature[node],
        )
        if left == NO_CHILD:
            totals += reach * tree.value[node, 0, 0]
        elif reach.any():
            share = weights[left] / weights[node]
            if feature in features:
                share = grid[:, features.index(feature)] <= tree.threshold[node]
            waiting += [(left, reach * share), (right, reach * (1 - share))]
    return totals
