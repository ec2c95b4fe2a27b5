"""Write trees in their final form as they grow."""

import numpy as np

from .buds import Bud
from .language.compiler import helper, inline
from .language.memory import Floats, Int32, Records, Struct
from .language.vectors import where
from .matrix import Matrix, value_at
from .split.column import GOES_RIGHT, UNSEEN
from .split.judge import TIE
from .split.node import Node
from .tree import Impurity, Share, TreeNode


class Extent(Struct):
    """Where a tree starts in each of the writer's arrays."""

    nodes: int
    leaf_weights: int
    shares: int
    impurities: int
    medians: int


class Gap(Struct):
    """Where to look up the two values between which a split's threshold lies."""

    node: Int32
    below: Int32
    above: Int32


class Writer(Struct):
    has_thresholds: bool  # they were drawn at random, and need no looking up
    n_medians: int  # of each node, under absolute error
    value_unit: float  # undoes the scaling of the targets
    impurity_unit: float  # turns a loss per weight into scikit-learn's impurity

    n_trees: int
    extents: Records[Extent]
    all_nodes: Records[TreeNode]
    all_leaf_weights: Floats
    all_shares: Records[Share]
    all_impurities: Records[Impurity]
    all_medians: Floats

    # The tree in hand:
    nodes: Records[TreeNode]
    shares: Records[Share]
    impurities: Records[Impurity]
    medians: Floats
    gaps: Records[Gap]
    node_weights: Floats
    n_nodes: int
    n_shares: int
    n_impurities: int


@inline
def start_tree(writer: Writer) -> None:
    start = writer.extents[writer.n_trees]
    writer.nodes, writer.shares = writer.all_nodes[start.nodes :], writer.all_shares[start.shares :]
    writer.impurities = writer.all_impurities[start.impurities :]
    writer.medians = writer.all_medians[start.medians :]
    writer.n_nodes, writer.n_shares, writer.n_impurities = 1, 0, 0


@inline
def note_statistics(writer: Writer, index: int, node: Node) -> None:
    """A split's medians and absolute error do not follow from its children's, so all are kept."""
    writer.node_weights[index] = node.weight
    if writer.n_medians:
        medians = writer.medians[index * (writer.n_medians + 1) :]
        medians[0] = node.loss / node.weight * writer.impurity_unit
        for channel in range(1, writer.n_medians + 1):
            medians[channel] = node.planes[channel].mean * writer.value_unit


@helper
def write_leaf(writer: Writer, index: int, node: Node) -> None:
    leaf = writer.nodes[index]
    leaf.value, leaf.index, leaf.link = (
        node.planes[1].mean * writer.value_unit,
        node.planes[1].label,
        -node.count,
    )
    if node.n_channels > 1:
        leaf.value, leaf.index = 0.0, ~writer.n_shares
        for channel in range(1, node.n_channels + 1):
            share, plane = writer.shares[writer.n_shares], node.planes[channel]
            share.value, share.channel = plane.mean * writer.value_unit, plane.label
            share.following = node.n_channels - channel
            writer.n_shares += 1
    if not (node.is_pure or writer.n_medians):
        impurity = writer.impurities[writer.n_impurities]
        impurity.value, impurity.node = node.loss / node.weight * writer.impurity_unit, index
        writer.n_impurities += 1


@inline
def write_split(writer: Writer, bud: Bud, left: int) -> None:
    split, weights = writer.nodes[bud.node], writer.node_weights
    is_right_heavier = weights[left + 1] >= weights[left] * (1 - TIE)
    missing_goes_right = where(bud.missing == UNSEEN, is_right_heavier, bud.missing == GOES_RIGHT)
    split.index, split.link = 2 * bud.feature + missing_goes_right, left - bud.node
    # An exact threshold is looked up later, with all the others, which hides the wait for memory.
    split.value, gap = bud.threshold, writer.gaps[left >> 1]
    gap.node, gap.below, gap.above = bud.node, bud.below, bud.above


@inline
def threshold_between(below: float, above: float) -> float:
    """below <= threshold < above. A side that holds only NaN is left no number."""
    middle = below / 2 + above / 2
    if below <= middle < above:
        return middle
    return np.inf if above != above else -np.inf if below != below else below


@helper
def finish_tree(writer: Writer, X: Matrix) -> None:
    start, end = writer.extents[writer.n_trees], writer.extents[writer.n_trees + 1]
    n_leaves, leaf_weights = 0, writer.all_leaf_weights[start.leaf_weights :]
    for i in range(0 if writer.has_thresholds else writer.n_nodes >> 1):
        gap = writer.gaps[i]
        split = writer.nodes[gap.node]
        below, above = (
            value_at(X, gap.below, split.index >> 1),
            value_at(X, gap.above, split.index >> 1),
        )
        split.value = threshold_between(below, above)
    for index in range(writer.n_nodes):
        leaf_weights[n_leaves] = writer.node_weights[index]
        n_leaves += writer.nodes[index].link < 0
    end.nodes, end.leaf_weights = start.nodes + writer.n_nodes, start.leaf_weights + n_leaves
    end.shares = start.shares + writer.n_shares
    end.impurities = start.impurities + writer.n_impurities
    end.medians = start.medians + (
        writer.n_nodes * (writer.n_medians + 1) if writer.n_medians else 0
    )
    writer.n_trees += 1
