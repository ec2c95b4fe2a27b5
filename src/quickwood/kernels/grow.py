"""Grow trees: draw a bag, then split nodes until none can be split."""

import numpy as np

from . import random
from .bags import Examples, Sampler, fill_bag
from .language.compiler import helper, inline, kernel
from .language.memory import Bytes, Longs, Records, Struct
from .language.vectors import splat, store, strides
from .matrix import Matrix
from .partition import partition
from .split.candidates import DRAW_SHIFT, OFFSET_MASK
from .split.draws import ranks_of
from .split.judge import TIE
from .split.node import Node, enter_node
from .split.search import Search, find_split
from .writer import Writer, finish_tree, start_tree, write_leaf, write_split


class Bud(Struct):
    """A node that has been looked at. If it can be split, its rows are already partitioned."""

    node: int
    start: int
    count: int
    depth: int
    seed: int
    # Its split:
    n_left: int
    feature: int
    missing: int
    row_below: int
    row_above: int


class Grower(Struct):
    """Everything that one thread needs."""

    X: Matrix
    examples: Examples
    sampler: Sampler
    node: Node
    search: Search
    writer: Writer
    buds: Records[Bud]
    cancelled: Bytes

    max_depth: int
    min_rows_to_split: int
    min_weight_share: float
    min_gain_share: float
    min_gain: float


@helper
def prepare_split(grower: Grower, bud: Bud) -> bool:
    """Partition the entered node by its best split, or return False if it must stay a leaf."""
    node, search, judge = grower.node, grower.search, grower.search.judge
    if (
        node.is_pure
        or bud.depth >= grower.max_depth
        or bud.count < grower.min_rows_to_split
        or node.weight < 2 * judge.min_weight
        or not find_split(search, node, bud.start, bud.seed)
        or (grower.min_gain > 0 and judge.gain + node.loss * TIE < grower.min_gain)
    ):
        return False
    draw = search.draws.drawn[judge.key >> DRAW_SHIFT]
    ranks = ranks_of(search.draws, node, judge.key >> DRAW_SHIFT)
    cut = draw.low + (judge.key & OFFSET_MASK)
    bud.feature, bud.missing = draw.feature, draw.missing
    bud.n_left, bud.row_below, bud.row_above = partition(node.bag, bud.start, bud.count, ranks, cut)
    return True


@helper
def visit(grower: Grower, bud: Bud) -> bool:
    """Write a new node as a leaf, or return True if it is to be split."""
    enter_node(grower.node, bud.start, bud.count)
    grower.writer.node_weights[bud.node] = grower.node.weight
    if prepare_split(grower, bud):
        return True
    write_leaf(grower.writer, bud.node, grower.node)
    return False


@inline
def describe_child(child: Bud, parent: Bud, node: int, is_right: bool) -> None:
    child.node, child.depth = node, parent.depth + 1
    child.start = parent.start + parent.n_left if is_right else parent.start
    child.count = parent.count - parent.n_left if is_right else parent.n_left
    child.seed = random.derive(parent.seed, random.RIGHT_CHILD if is_right else random.LEFT_CHILD)


@helper
def grow_tree(grower: Grower, seed: int) -> None:
    writer, buds, bag, draws = grower.writer, grower.buds, grower.node.bag, grower.search.draws
    fill_bag(bag, grower.examples, grower.sampler, seed)
    for i in strides(0, 2 * draws.table.n_columns):
        store(draws.constant_on, i, splat(np.int64(0)))
    enter_node(grower.node, 0, bag.size)
    # The margin keeps a child of exactly the least weight legal, however its sum was rounded.
    grower.search.judge.min_weight = grower.node.weight * grower.min_weight_share * (1 - TIE)
    grower.min_gain = grower.node.weight * grower.min_gain_share

    start_tree(writer)
    root, parent = buds[1], buds[0]
    root.node, root.start, root.count, root.depth = 0, 0, bag.size, 0
    root.seed = random.derive(seed, random.ROOT)
    n_buds = np.int64(visit(grower, root))
    while n_buds and not grower.cancelled[0]:
        buds[0] = buds[n_buds]
        n_buds -= 1
        left = writer.n_nodes
        writer.n_nodes += 2
        for side in range(2):
            child = buds[n_buds + 1]
            describe_child(child, parent, left + 1 - side, side == 0)
            n_buds += visit(grower, child)
        write_split(
            writer,
            parent.node,
            left,
            parent.feature,
            parent.missing,
            parent.row_below,
            parent.row_above,
        )
    if n_buds == 0:
        finish_tree(writer, grower.X)


@kernel
def grow_trees(grower: Grower, seeds: Longs, count: int) -> None:
    """Fill the writer with one tree for each seed."""
    grower.writer.n_trees = 0
    for tree in range(count):
        if not grower.cancelled[0]:
            grow_tree(grower, seeds[tree])
