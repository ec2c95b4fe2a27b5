"""Write trees in their final form as they grow."""

import numpy as np

from .buds import Bud
from .language.compiler import helper, inline
from .language.memory import Floats, Int32, Ints, Records, Struct
from .language.vectors import reinterpret, where
from .levels import Levels, count_levels
from .matrix import Matrix, value_at
from .sort import ROW_BITS, ROW_MASK
from .split.column import GOES_LEFT, GOES_RIGHT, UNSEEN
from .split.node import Node
from .tree import FLAG_BITS, ON_LEVELS, Impurity, Share, TreeNode


class Extent(Struct):
    """Where a tree starts in each of the writer's arrays."""

    nodes: int
    leaf_weights: int
    shares: int
    places: int
    impurities: int
    medians: int


class Gap(Struct):
    """Where to look up the two values between which a split's threshold lies."""

    node: Int32
    below: Int32
    above: Int32


class Writer(Struct):
    values: Matrix  # by row or, if `by_rank`, by rank
    by_rank: bool
    levels: Levels
    has_thresholds: bool  # they were drawn at random, and need no looking up
    keeps_medians: bool
    value_unit: float  # undoes the scaling of the targets
    impurity_unit: float  # turns a loss per weight into scikit-learn's impurity

    nodes: Records[TreeNode]
    leaf_weights: Floats
    shares: Records[Share]
    places: Ints
    impurities: Records[Impurity]
    medians: Floats
    n_trees: int
    extents: Records[Extent]
    # Of the tree in hand:
    start: Extent
    end: Extent
    n_gaps: int
    gaps: Records[Gap]


@inline
def start_tree(writer: Writer) -> None:
    extents = writer.extents[writer.n_trees :]
    extents[1] = extents[0]
    writer.start, writer.end, writer.n_gaps = extents[0], extents[1], 0


@inline
def add_node(writer: Writer, bud: Bud, node: Node) -> int:
    index, end = writer.end.nodes, writer.end
    end.nodes += 1
    if bud.right_of >= 0:
        writer.nodes[bud.right_of].link = index - bud.right_of
    if writer.keeps_medians:  # a split's do not follow from its children's
        medians = writer.medians[end.medians :]
        medians[0] = node.loss / node.weight * writer.impurity_unit
        for channel in range(1, node.n_channels + 1):
            medians[channel] = node.planes[channel].mean * writer.value_unit
        end.medians += node.n_channels + 1
    return index


@inline
def write_leaf(writer: Writer, bud: Bud, node: Node) -> None:
    index, start, end = add_node(writer, bud, node), writer.start, writer.end
    leaf, first = writer.nodes[index], node.planes[1]
    leaf.value, leaf.index, leaf.link = first.mean * writer.value_unit, first.label, -node.count
    writer.leaf_weights[end.leaf_weights] = node.weight
    end.leaf_weights += 1
    if node.n_channels > 1:
        leaf.value, leaf.index = 0.0, ~(end.shares - start.shares)
        for channel in range(1, node.n_channels + 1):
            share, plane = writer.shares[end.shares], node.planes[channel]
            share.value, share.channel = plane.mean * writer.value_unit, plane.label
            share.following = node.n_channels - channel
            end.shares += 1
    if node.loss > 0 and not writer.keeps_medians:
        impurity = writer.impurities[end.impurities]
        impurity.value = node.loss / node.weight * writer.impurity_unit
        impurity.node = index - start.nodes
        end.impurities += 1


@inline
def first_place_on_right(writer: Writer, bud: Bud, n_levels: int) -> int:
    """Levels that the node lacks go to the nearer side. A side of NaN alone gets none of them."""
    if writer.has_thresholds:
        return int(bud.threshold) + 1
    below, above = bud.below >> ROW_BITS, bud.above >> ROW_BITS
    if bud.missing == GOES_RIGHT and above == bud.high:
        return n_levels
    is_missing_alone = bud.missing == GOES_LEFT and below == bud.low
    return 0 if is_missing_alone else (below + above >> 1) + 1


@inline
def write_split(writer: Writer, bud: Bud, node: Node) -> int:
    index, n_levels = add_node(writer, bud, node), count_levels(writer.levels, bud.feature)
    split = writer.nodes[index]
    missing_goes_right = where(
        bud.missing == UNSEEN, bud.is_right_heavier, bud.missing == GOES_RIGHT
    )
    split.index, split.value = bud.feature << FLAG_BITS | missing_goes_right, bud.threshold
    if n_levels:
        table = writer.levels.starts[bud.feature] << ROW_BITS
        split.index |= ON_LEVELS
        split.value = reinterpret(table | first_place_on_right(writer, bud, n_levels), np.float64)
    elif not writer.has_thresholds:
        # The threshold is looked up later, with all the others, which hides the wait for memory.
        gap, shift = writer.gaps[writer.n_gaps], ROW_BITS * writer.by_rank
        gap.node = index - writer.start.nodes
        gap.below, gap.above = bud.below >> shift & ROW_MASK, bud.above >> shift & ROW_MASK
        writer.n_gaps += 1
    return index


@inline
def threshold_between(below: float, above: float) -> float:
    """below <= threshold < above. A side that holds only NaN is left no number."""
    middle = below / 2 + above / 2
    if below <= middle < above:
        return middle
    return np.inf if above != above else -np.inf if below != below else below


@helper
def finish_tree(writer: Writer) -> None:
    nodes, values, levels = writer.nodes[writer.start.nodes :], writer.values, writer.levels
    for i in range(writer.n_gaps):
        gap = writer.gaps[i]
        feature = nodes[gap.node].index >> FLAG_BITS
        below, above = value_at(values, gap.below, feature), value_at(values, gap.above, feature)
        nodes[gap.node].value = threshold_between(below, above)
    for i in range(levels.starts[values.n_columns]):
        writer.places[writer.end.places] = levels.places[i]
        writer.end.places += 1
    writer.n_trees += 1
