"""One tree under scikit-learn's array names."""

from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.language.memory import Array
from .forest import Forest
from .predict import by_output
from .statistics import NodeStatistics, describe_nodes

NO_CHILD, UNDEFINED = -1, -2


class TreeArrays:
    """A tree's `tree_`: arrays with an entry for each node, worked out when first asked for.

    They are copies, so changing them changes no prediction. The root is node 0, and a row goes left
    if its value of `feature` is at most `threshold`.

    >>> from quickwood import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[1], [3]], [10, 30]).tree_
    >>> tree.threshold.tolist(), tree.value.ravel().tolist()
    ([2.0, -2.0, -2.0], [20.0, 10.0, 30.0])
    """

    def __init__(self, tree: Forest, criterion: str) -> None:
        self._tree, self._criterion, self._nodes = tree, criterion, tree.nodes[0]
        self.node_count = self.capacity = len(self._nodes)
        self.n_leaves = (self.node_count + 1) // 2
        self.n_features, self.n_outputs = tree.n_features, len(tree.output_sizes)
        self.n_classes, self.max_n_classes = np.array(tree.output_sizes), max(tree.output_sizes)

    def _of_splits(self, values: Array, in_leaves: Any) -> Array:
        return np.where(self._nodes["link"] > 0, values, in_leaves)

    @cached_property
    def _statistics(self) -> NodeStatistics:
        return describe_nodes(self._tree, 0, self._criterion)

    @cached_property
    def children_left(self) -> Array:
        return self._of_splits(np.arange(self.node_count) + self._nodes["link"], NO_CHILD)

    @cached_property
    def children_right(self) -> Array:
        return self._of_splits(self.children_left + 1, NO_CHILD)

    @cached_property
    def feature(self) -> Array:
        return self._of_splits(self._nodes["index"] >> 1, UNDEFINED).astype(np.intp)

    @cached_property
    def threshold(self) -> Array:
        return self._of_splits(self._nodes["value"], UNDEFINED)

    @cached_property
    def missing_go_to_left(self) -> Array:
        return self._of_splits(~self._nodes["index"] & 1, 0).astype(np.uint8)

    @cached_property
    def value(self) -> Array:
        """Nodes x outputs x classes: class shares, or the one value of a regression."""
        answers = describe_nodes(self._tree, 0, self._criterion, with_answers=True).answers
        values = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        for output, part in enumerate(by_output(self._tree, answers)):
            values[:, output, : part.shape[1]] = part
        return values

    @property
    def impurity(self) -> Array:
        return self._statistics.impurities

    @property
    def n_node_samples(self) -> Array:
        return self._statistics.rows

    @property
    def weighted_n_node_samples(self) -> Array:
        return self._statistics.weights

    @property
    def max_depth(self) -> int:
        return int(self._tree.ancestry.depths.max())

    def compute_node_depths(self) -> Array:
        """Each node's depth, counting the root as 1."""
        return self._tree.ancestry.depths.astype(np.int64) + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """The impurity that each feature removes."""
        is_split = self.feature >= 0
        total = np.bincount(
            self.feature[is_split], self._statistics.gains[is_split], self.n_features
        )
        return total / (total.sum() if normalize and total.any() else 1)

    def average_over_others(self, grid: Array, features: list[int]) -> Array:
        """The mean answer at each point of a grid over some features, weighing both sides of any
        split on another by its training rows."""
        totals, weights = np.zeros(len(grid)), self.weighted_n_node_samples
        waiting = [(0, np.ones(len(grid)))]
        while waiting:
            node, reach = waiting.pop()
            left, feature = self.children_left[node], self.feature[node]
            if left == NO_CHILD:
                totals += reach * self.value[node, 0, 0]
            elif reach.any():
                is_given = feature in features
                share = (
                    grid[:, features.index(feature)] <= self.threshold[node]
                    if is_given
                    else weights[left] / weights[node]
                )
                waiting += [(left, reach * share), (left + 1, reach * (1 - share))]
        return totals
