"""One tree under scikit-learn's array names."""

from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.language.memory import Array
from ..kernels.tree import FLAG_BITS, MISSING_GOES_RIGHT, ON_LEVELS, unpack_level_splits
from ..table.schema import Schema
from .forest import Forest
from .predict import by_output, find_leaves, find_paths
from .statistics import NodeStatistics, describe_nodes

NO_CHILD, UNDEFINED = -1, -2


class TreeArrays:
    """A tree's `tree_`: arrays with an entry for each node, worked out when first asked for.

    They are copies, so changing them leaves the estimator as it is. The root is node 0, and a row
    goes left if its value of `feature` is at most `threshold`.

    >>> from quickwood import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[1], [3]], [10, 30]).tree_
    >>> tree.threshold.tolist(), tree.value.ravel().tolist()
    ([2.0, -2.0, -2.0], [20.0, 10.0, 30.0])
    """

    def __init__(self, tree: Forest, criterion: str, schema: Schema) -> None:
        self._tree = tree
        self._criterion = criterion
        self._schema = schema
        self._nodes = tree.nodes[0]
        self.node_count = self.capacity = len(self._nodes)
        self.n_leaves = (self.node_count + 1) // 2
        self.n_features, self.n_outputs = tree.n_features, len(tree.output_sizes)
        self.n_classes, self.max_n_classes = np.array(tree.output_sizes), max(tree.output_sizes)

    def _of_splits(self, values: Array, in_leaves: Any) -> Array:
        return np.where(self._nodes["link"] > 0, values, in_leaves)

    @cached_property
    def _statistics(self) -> NodeStatistics:
        return describe_nodes(self._tree, self._criterion)

    @cached_property
    def children_left(self) -> Array:
        return self._of_splits(np.arange(self.node_count) + 1, NO_CHILD)

    @cached_property
    def children_right(self) -> Array:
        return self._of_splits(np.arange(self.node_count) + self._nodes["link"], NO_CHILD)

    @cached_property
    def feature(self) -> Array:
        return self._of_splits(self._nodes["index"] >> FLAG_BITS, UNDEFINED).astype(np.intp)

    @cached_property
    def threshold(self) -> Array:
        return self._of_splits(np.where(self.is_on_levels, np.nan, self._nodes["value"]), UNDEFINED)

    @cached_property
    def is_on_levels(self) -> Array:
        """Marks the splits of unordered categories, which have `levels_going_left` instead."""
        return self._of_splits(self._nodes["index"] & ON_LEVELS, 0) > 0

    @cached_property
    def split_kind(self) -> Array:
        """-1 for a leaf, 0 for a threshold, and 1 for a set of levels."""
        return self._of_splits(self.is_on_levels, -1).astype(np.int8)

    def levels_going_left(self, feature: int, nodes: Array) -> Array:
        """For some splits on one category, a mask of splits x levels, as in `categories_`."""
        column = self._schema[feature]
        codes, values = np.arange(len(column.levels or ())), self._nodes["value"][nodes, None]
        if not column.n_unordered_levels:
            return codes <= values
        starts, first_on_right = unpack_level_splits(values)
        return self._tree.places[0][starts + codes] < first_on_right

    @cached_property
    def missing_go_to_left(self) -> Array:
        return self._of_splits(~self._nodes["index"] & MISSING_GOES_RIGHT, 0).astype(np.uint8)

    @cached_property
    def value(self) -> Array:
        """Nodes x outputs x classes: class shares, or the one value of a regression."""
        answers = describe_nodes(self._tree, self._criterion, with_answers=True).answers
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
        return self._tree.depth

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches."""
        return find_leaves(self._tree, self._schema.encode(X, "the tree"), None)[:, 0]

    def decision_path(self, X: Any) -> Any:
        """A sparse array of rows x nodes, with a 1 wherever a row passes."""
        return find_paths(self._tree, self._schema.encode(X, "the tree"), None)

    def predict(self, X: Any) -> Array:
        """The `value` of each row's leaf, without the axis of outputs if there is one output."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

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
