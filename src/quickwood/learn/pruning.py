"""Cost-complexity pruning: a split stays if it removes more impurity than alpha, its cost."""

import heapq

import numpy as np

from ..forest.cutting import cut
from ..forest.forest import Forest
from ..forest.statistics import describe_nodes
from ..kernels.language.memory import Array
from ..kernels.paths import add_up_worth

ROUNDING = 1e-12  # an alpha taken from the pruning path must prune, however its sum was rounded


def prune(forest: Forest, criterion: str, alpha: float) -> Forest:
    def pruned(tree: Forest) -> Forest:
        statistics = describe_nodes(tree, criterion, with_answers=True)
        worth = statistics.gains - alpha * (1 + ROUNDING)
        add_up_worth(tree.nodes[0], len(worth), worth)
        return cut(tree, statistics, worth > 0)

    return Forest.join((pruned(forest.between(i, i + 1)) for i in range(len(forest))), len(forest))


def pruning_path(tree: Forest, criterion: str) -> tuple[Array, Array]:
    """The alphas at which branches fall, from 0 up, and the leaves' total impurity after each.

    A branch is a set of splits that fall together, at their mean gain. A split takes into its own
    branch each one below it that would otherwise outlast it.
    """
    statistics, links = describe_nodes(tree, criterion), tree.nodes[0]["link"].tolist()
    below: dict[int, list[tuple[float, float, int]]] = {}  # heaps of (-alpha, gain, splits)
    for node in np.flatnonzero(tree.nodes[0]["link"] > 0)[::-1].tolist():
        children = below.pop(node + 1, []), below.pop(node + links[node], [])
        smaller, heap = sorted(children, key=len)
        for branch in smaller:
            heapq.heappush(heap, branch)
        gain, n_splits = max(float(statistics.gains[node]), 0.0), 1
        while heap and -heap[0][0] >= gain / n_splits:
            _, more_gain, more_splits = heapq.heappop(heap)
            gain, n_splits = gain + more_gain, n_splits + more_splits
        heapq.heappush(heap, (-gain / n_splits, gain, n_splits))
        below[node] = heap
    branches = np.array([(0.0, 0.0, 0), *sorted(below.get(0, []), reverse=True)])
    in_leaves = (statistics.impurities * statistics.weights)[np.array(links) < 0].sum()
    return np.abs(branches[:, 0]), in_leaves / statistics.weights[0] + np.cumsum(branches[:, 1])
