"""Grow trees: draw a bag, then split nodes until none can be split."""

import numpy as np

from . import random
from .bags import Examples, Sampler, fill_bag
from .buds import Bud, describe_child, pop, push
from .language.access import store
from .language.compiler import helper, inline, kernel
from .language.loops import strides
from .language.memory import Bytes, Longs, Records, Struct
from .language.vectors import splat
from .levels import order_levels
from .partition import partition
from .split.candidates import DRAW_SHIFT, OFFSET_MASK
from .split.draws import gather_again, ranks_of, start_drawing
from .split.judge import TIE
from .split.medians import find_medians
from .split.node import Node, clip_answer, enter_node, point_at
from .split.order import choose_features
from .split.search import Search, find_split
from .writer import Writer, finish_tree, start_tree, write_leaf, write_split


class Grower(Struct):
    """Everything that one thread needs."""

    examples: Examples
    sampler: Sampler
    node: Node
    search: Search
    writer: Writer
    cancelled: Bytes
    buds: Records[Bud]  # a stack
    plan: Records[Bud]
    heap: Longs

    max_depth: int
    max_leaves: int  # if above 0, the best splits are planned first
    min_rows_to_split: int
    min_weight_share: float
    min_gain_share: float
    min_gain: float


@inline
def look_at(grower: Grower, bud: Bud) -> None:
    node, search = grower.node, grower.search
    enter_node(node, bud.start, bud.count)
    if search.judge.is_absolute and not node.is_pure:
        find_medians(search.medians, node, search.items, search.spare_items)


@inline
def choose_split(grower: Grower, bud: Bud) -> bool:
    """Look at a node and note its best split, or return False if it must be a leaf."""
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
        return False
    draw = search.draws.drawn[judge.key >> DRAW_SHIFT]
    bud.feature, bud.missing, bud.low, bud.high = draw.feature, draw.missing, draw.low, draw.high
    bud.cut, bud.threshold = draw.low + (judge.key & OFFSET_MASK), draw.threshold
    bud.weight, bud.gain, bud.middle = node.weight, judge.gain, judge.middle
    bud.slack = node.loss * TIE
    return True


@helper
def plan_best_first(grower: Grower) -> None:
    """Make the best splits until there are enough leaves. Only those nodes' rows are moved."""
    plan, heap, node, draws = grower.plan, grower.heap, grower.node, grower.search.draws
    n_planned, n_seen, n_waiting = 1, 0, 0
    while n_planned < 2 * grower.max_leaves - 1 and not grower.cancelled[0]:
        for i in range(n_seen, n_planned):
            if choose_split(grower, plan[i]):
                push(heap, n_waiting, plan, i)
                n_waiting += 1
        if n_waiting == 0:
            return
        bud, draw = plan[pop(heap, n_waiting, plan)], draws.drawn[0]
        point_at(node, bud.start, bud.count)
        start_drawing(draws, node, bud.seed, bud.start, 0)
        draw.feature = bud.feature
        draw.missing = bud.missing
        draw.low = bud.low
        draw.high = bud.high
        partition(node.bag, bud, gather_again(draws, node, draw))
        for side in range(2):
            describe_child(
                plan[n_planned + side], bud, side == 1, grower.search.judge.directions[bud.feature]
            )
            plan[n_planned + side].left = 0
        bud.left = n_seen = n_planned
        n_planned, n_waiting = n_planned + 2, n_waiting - 1


@helper
def plant(grower: Grower, seed: int, root: Bud) -> None:
    node, draws, n_columns = grower.node, grower.search.draws, grower.writer.values.n_columns
    fill_bag(node.bag, grower.examples, grower.sampler, seed)
    if draws.order.n_features < n_columns:
        choose_features(draws.order, n_columns, seed)
    for i in strides(0, 2 * n_columns):
        store(draws.constant_on, i, splat(np.int32(0)))
    enter_node(node, 0, node.bag.size)
    if draws.levels.n_categories and not draws.levels.is_fixed:
        order_levels(draws.levels, node, seed)
    grower.search.judge.min_weight = node.weight * grower.min_weight_share
    grower.min_gain = node.weight * grower.min_gain_share
    root.start, root.count, root.depth, root.left, root.right_of = 0, node.bag.size, 0, 0, -1
    root.seed, root.lower, root.upper = random.derive(seed, random.ROOT), -np.inf, np.inf
    if grower.max_leaves:
        grower.plan[0] = root
        plan_best_first(grower)
        grower.buds[0] = grower.plan[0]


@helper
def grow_tree(grower: Grower, seed: int) -> None:
    writer, node, buds = grower.writer, grower.node, grower.buds
    judge, is_planned, n_waiting = grower.search.judge, grower.max_leaves > 0, 1
    plant(grower, seed, buds[0])
    start_tree(writer)
    while n_waiting:
        if grower.cancelled[0]:
            return
        bud = buds[n_waiting - 1]
        if is_planned and (judge.is_absolute or not bud.left):
            look_at(grower, bud)
        if not (bud.left > 0 if is_planned else choose_split(grower, bud)):
            if judge.is_monotonic:
                clip_answer(node, bud.lower, bud.upper)
            write_leaf(writer, bud, node)
            n_waiting -= 1
            continue
        if not is_planned:
            partition(node.bag, bud, ranks_of(grower.search.draws, node, judge.key >> DRAW_SHIFT))
        parent = write_split(writer, bud, node)
        # The right child takes its parent's place.
        if is_planned:
            buds[n_waiting] = grower.plan[bud.left]
            buds[n_waiting - 1] = grower.plan[bud.left + 1]
        else:
            describe_child(buds[n_waiting], bud, False, judge.directions[bud.feature])
            describe_child(bud, bud, True, judge.directions[bud.feature])
        bud.right_of, buds[n_waiting].right_of = parent, -1
        n_waiting += 1
    finish_tree(writer)


@kernel
def grow_trees(grower: Grower, seeds: Longs, count: int) -> None:
    """Fill the writer with one tree for each seed."""
    grower.writer.n_trees = 0
    for tree in range(count):
        if not grower.cancelled[0]:
            grow_tree(grower, seeds[tree])
