"""Grow trees: draw a bag, then split nodes until none can be split."""

import numpy as np

from . import random
from .bags import Examples, Sampler, fill_bag
from .buds import Bud, describe_child, raise_newest, take_best
from .language.compiler import helper, kernel
from .language.memory import Bytes, Ints, Longs, Records, Struct
from .language.vectors import splat, store, strides
from .matrix import Matrix
from .partition import partition
from .sort import ROW_BITS, ROW_MASK
from .split.candidates import DRAW_SHIFT, OFFSET_MASK
from .split.draws import gather_again, ranks_of, start_drawing
from .split.judge import TIE
from .split.medians import find_medians
from .split.node import Node, clip_answer, enter_node, point_at
from .split.order import choose_features
from .split.search import Search, find_split
from .writer import Writer, finish_tree, note_statistics, start_tree, write_leaf, write_split


class Grower(Struct):
    """Everything that one thread needs."""

    values: Matrix  # where thresholds are looked up: by row, or for sparse data by rank
    examples: Examples
    sampler: Sampler
    node: Node
    search: Search
    writer: Writer
    buds: Records[Bud]  # the one being split, then a stack or a heap of those waiting
    cancelled: Bytes

    max_depth: int
    max_leaves: int  # if above 0, the best split is always made first
    min_rows_to_split: int
    min_weight_share: float
    min_gain_share: float
    min_gain: float


@helper
def look_at(grower: Grower, bud: Bud) -> None:
    node, search = grower.node, grower.search
    enter_node(node, bud.start, bud.count)
    if search.judge.is_absolute and not node.is_pure:
        find_medians(search.medians, node, search.items, search.spare_items)
    note_statistics(grower.writer, bud.node, node)


@helper
def divide(grower: Grower, bud: Bud, ranks: Ints) -> None:
    bud.n_left, below, above = partition(grower.node.bag, bud.start, bud.count, ranks, bud.cut)
    by_rank = grower.search.draws.is_sparse
    bud.below = below >> ROW_BITS if by_rank else below & ROW_MASK
    bud.above = above >> ROW_BITS if by_rank else above & ROW_MASK


@helper
def end_in_leaf(grower: Grower, bud: Bud) -> None:
    if grower.search.judge.is_monotonic:
        clip_answer(grower.node, bud.lower, bud.upper)
    write_leaf(grower.writer, bud.node, grower.node)


@helper
def visit(grower: Grower, bud: Bud) -> bool:
    """Find a new node's split and return True, or else write it as a leaf."""
    node, search, judge = grower.node, grower.search, grower.search.judge
    look_at(grower, bud)
    judge.lower, judge.upper = bud.lower, bud.upper
    if (
        node.is_pure
        or bud.depth >= grower.max_depth
        or bud.count < grower.min_rows_to_split
        or node.weight < 2 * judge.min_weight
        or not find_split(search, node, bud.start, bud.seed)
        or (grower.min_gain > 0 and judge.gain + node.loss * TIE < grower.min_gain)
    ):
        end_in_leaf(grower, bud)
        return False
    index = judge.key >> DRAW_SHIFT
    draw = search.draws.drawn[index]
    bud.feature, bud.missing, bud.low, bud.high = draw.feature, draw.missing, draw.low, draw.high
    bud.cut, bud.threshold = draw.low + (judge.key & OFFSET_MASK), draw.threshold
    bud.gain, bud.middle = judge.gain, judge.middle
    if grower.max_leaves == 0:
        divide(grower, bud, ranks_of(search.draws, node, index))
    return True


@helper
def divide_late(grower: Grower, bud: Bud) -> None:
    """Best-first growth leaves a node's rows in order until it is sure to split them."""
    node, draws, draw = grower.node, grower.search.draws, grower.search.draws.drawn[0]
    point_at(node, bud.start, bud.count)
    start_drawing(draws, node, bud.seed, bud.start, 0)
    draw.feature, draw.missing, draw.low, draw.high = bud.feature, bud.missing, bud.low, bud.high
    divide(grower, bud, gather_again(draws, node, draw))


@helper
def plant(grower: Grower, seed: int, root: Bud) -> None:
    node, draws, n_columns = grower.node, grower.search.draws, grower.values.n_columns
    fill_bag(node.bag, grower.examples, grower.sampler, seed)
    if draws.order.n_features < n_columns:
        choose_features(draws.order, n_columns, seed)
    for i in strides(0, 2 * n_columns):
        store(draws.constant_on, i, splat(np.int64(0)))
    enter_node(node, 0, node.bag.size)
    # The margin keeps a child of exactly the least weight legal, however its sum was rounded.
    grower.search.judge.min_weight = node.weight * grower.min_weight_share * (1 - TIE)
    grower.min_gain = node.weight * grower.min_gain_share
    root.node, root.start, root.count, root.depth = 0, 0, node.bag.size, 0
    root.seed, root.lower, root.upper = random.derive(seed, random.ROOT), -np.inf, np.inf
    start_tree(grower.writer)


@helper
def grow_tree(grower: Grower, seed: int) -> None:
    writer, buds, parent, judge = grower.writer, grower.buds, grower.buds[0], grower.search.judge
    plant(grower, seed, buds[1])
    n_buds, is_best_first = np.int64(visit(grower, buds[1])), grower.max_leaves > 0
    while n_buds and writer.n_nodes != 2 * grower.max_leaves - 1:
        if grower.cancelled[0]:
            return
        if is_best_first:
            take_best(buds, n_buds)
            divide_late(grower, parent)
        else:
            buds[0] = buds[n_buds]
        left, direction = writer.n_nodes, judge.directions[parent.feature]
        writer.n_nodes, n_buds = left + 2, n_buds - 1
        for side in range(1, -1, -1):  # the left child last, so that it is split first
            describe_child(buds[n_buds + 1], parent, left + side, side == 1, direction)
            if visit(grower, buds[n_buds + 1]):
                n_buds += 1
                if is_best_first:
                    raise_newest(buds, n_buds)
        write_split(writer, parent, left)
    for i in range(1, n_buds + 1):
        look_at(grower, buds[i])
        end_in_leaf(grower, buds[i])
    finish_tree(writer, grower.values)


@kernel
def grow_trees(grower: Grower, seeds: Longs, count: int) -> None:
    """Fill the writer with one tree for each seed."""
    grower.writer.n_trees = 0
    for tree in range(count):
        if not grower.cancelled[0]:
            grow_tree(grower, seeds[tree])
