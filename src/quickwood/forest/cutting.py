"""Turn some of a tree's splits into leaves."""

from dataclasses import replace

import numpy as np

from ..kernels.language.memory import Array
from ..kernels.paths import mark_reachable
from ..kernels.tree import Impurity, Share
from .forest import Forest, narrowed
from .ragged import Ragged
from .statistics import NodeStatistics


def cut(tree: Forest, statistics: NodeStatistics, splits: Array) -> Forest:
    """The same single tree with only the marked splits, and only those whose parents remain."""
    is_kept = np.zeros(len(splits), bool)
    mark_reachable(tree.nodes[0], len(splits), splits.view(np.uint8), is_kept.view(np.uint8))
    kept, renumbered = np.flatnonzero(is_kept), np.cumsum(is_kept) - 1
    nodes = tree.nodes[0][kept]
    is_split = splits[kept] & (nodes["link"] > 0)
    parents, leaves = kept[is_split], kept[~is_split]
    nodes["link"][is_split] = renumbered[parents + nodes["link"][is_split]] - renumbered[parents]
    nodes["link"][~is_split] = -statistics.rows[leaves]
    values, indices, shares = encode_answers(statistics.answers[leaves])
    nodes["value"][~is_split], nodes["index"][~is_split] = values, indices

    medians = tree.medians[0].reshape(len(splits), -1)[kept].ravel()
    impurities = list_impurities(
        statistics.impurities[kept], renumbered[leaves[:0] if len(medians) else leaves]
    )
    return replace(
        tree,
        nodes=Ragged.of([nodes]),
        shares=Ragged.of([shares]),
        leaf_weights=Ragged.of([narrowed(statistics.weights[leaves])]),
        impurities=Ragged.of([impurities]),
        medians=Ragged.of([medians]),
    )


def list_impurities(of_nodes: Array, leaves: Array) -> Array:
    impure = leaves[of_nodes[leaves] > 0]
    impurities = np.empty(len(impure), Impurity.dtype)
    impurities["value"], impurities["node"] = of_nodes[impure], impure
    return impurities


def encode_answers(answers: Array) -> tuple[Array, Array, Array]:
    """From leaves x channels to the leaves' values and indices, and their shares."""
    is_part = answers != 0
    n_parts = is_part.sum(axis=1)
    is_mixed = n_parts > 1
    leaf, channel = np.nonzero(is_part & is_mixed[:, None])
    ends = np.cumsum(n_parts * is_mixed)
    shares = np.zeros(len(leaf), Share.dtype)
    shares["value"], shares["channel"] = answers[leaf, channel], channel
    shares["following"] = ends[leaf] - np.arange(len(leaf)) - 1
    values = np.where(is_mixed, 0, answers.sum(axis=1))
    return values, np.where(is_mixed, ~(ends - n_parts), is_part.argmax(axis=1)), shares
