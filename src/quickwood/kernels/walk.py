"""Send rows down trees.

One row in one tree is a chain of loads, each waiting for the last. So a few hundred walkers take
turns, one step each: a block of rows in one tree, or a few rows in many trees.
"""

import numpy as np

from .language.access import append, gather, gather_pairs, load, prefetch, store
from .language.compiler import helper, inline, kernel
from .language.loops import first_lanes, strides
from .language.memory import Bytes, Floats, Ints, Longs, Records, Struct, on_stack, view
from .language.vectors import (
    LANES,
    FloatLanes,
    LongLanes,
    Mask,
    bit_length,
    convert,
    minimum,
    reinterpret,
    splat,
    where,
)
from .sort import ROW_BITS, ROW_MASK
from .tree import FLAG_BITS, MISSING_GOES_RIGHT, ON_LEVELS, Share, TreeNode

WALKER_BITS = 8
WALKERS = 2**WALKER_BITS
ROOM = WALKERS + 2 * LANES
MAX_COLUMNS = 2**24  # so that a cell of a block of rows has a 32-bit offset
MAX_NODES_AT_ONCE = 2**31
MAX_PLACES_AT_ONCE = 2**23
PLACES_SHIFT = ROW_BITS + WALKER_BITS
BAGS_AT_ONCE = 64


class Trees(Struct):
    count: int
    n_features: int
    n_channels: int
    nodes: Records[TreeNode]
    node_starts: Longs
    shares: Records[Share]
    share_starts: Longs
    has_levels: bool
    places: Ints
    place_starts: Longs


@inline
def goes_right(
    x: FloatLanes,
    value: LongLanes,
    index: LongLanes,
    on_levels: Mask,
    places: Ints,
    tables: LongLanes,
    has_levels: bool,
) -> Mask:
    """The one rule of all splits, for eight of them. `tables` is where their trees' places
    start."""
    is_above = x > reinterpret(value, np.float64)
    if has_levels:
        cells, is_level = on_stack(LANES), on_levels & (x == x)
        codes = convert(convert(where(is_level, x, 0.0), np.int32), np.int64)
        store(cells, 0, where(is_level, tables + (value >> ROW_BITS) + codes, 0))
        found = convert(gather(view(places, np.uint8), cells, 4, np.int32), np.int64)
        is_above = where(is_level, found >= value & ROW_MASK, is_above)
    return is_above | ((x != x) & (index & MISSING_GOES_RIGHT > 0))


@inline
def goes_right_at(split: TreeNode, places: Ints, x: FloatLanes) -> Mask:
    """For eight values at one split."""
    value, index = splat(reinterpret(split.value, np.int64)), splat(split.index)
    on_levels = index & ON_LEVELS > 0
    return goes_right(x, value, index, on_levels, places, splat(0), split.index & ON_LEVELS > 0)


@helper
def walk(
    trees: Trees,
    tree: int,
    X: Bytes,
    is_single: bool,
    row_bits: int,
    walkers: Longs,
    count: int,
    leaves: Longs,
) -> None:
    """Set leaves[number] to the node at which each walker arrives, counted from the root of `tree`.

    From the low bits up, a walker holds twice its node, its number, and where its tree's places
    start. The number's lowest bits are its row.
    """
    nodes, places = trees.nodes[trees.node_starts[tree] :], trees.places[trees.place_starts[tree] :]
    arrived, cells, n_arrived, row_mask = on_stack(ROOM), on_stack(LANES), 0, (1 << row_bits) - 1
    while count:
        store(walkers, count, splat(np.int64(0)))
        for i in strides(0, count):
            prefetch(nodes, walkers[i:], 8)
        n_walking = 0
        for i in strides(0, count):
            walker, live = load(walkers, i), first_lanes(count - i)
            value, fields = gather_pairs(nodes, walkers[i:], 8)
            link, index = fields >> ROW_BITS, fields & ROW_MASK
            is_split = live & (link > 0)
            row = (walker >> ROW_BITS & row_mask & ROW_MASK) * (trees.n_features & ROW_MASK)
            store(cells, 0, where(is_split, row + (index >> FLAG_BITS), 0))
            x = gather(X, cells, 4, np.float32) if is_single else gather(X, cells, 8, np.float64)
            on_levels, tables = is_split & (index & ON_LEVELS > 0), walker >> PLACES_SHIFT
            is_right = goes_right(x, value, index, on_levels, places, tables, trees.has_levels)
            n_walking = append(
                walkers, n_walking, walker + where(is_right, link + link, 2), is_split
            )
            n_arrived = append(arrived, n_arrived, walker, live ^ is_split)
        count = n_walking
    for i in range(n_arrived):
        leaves[arrived[i] >> ROW_BITS & WALKERS - 1] = (arrived[i] & ROW_MASK) >> 1


@inline
def add_answer(leaf: TreeNode, shares: Records[Share], total: Floats, scale: float) -> None:
    if leaf.index >= 0:
        total[leaf.index] += leaf.value * scale
    else:
        parts = shares[~leaf.index :]
        for i in range(parts[0].following + 1):
            total[parts[i].channel] += parts[i].value * scale


# What `visit_leaves` does on arrival, and a flag that may be added to that.
AVERAGE, SERVE, ADD, RECORD, RECORD_INDEX, OUT_OF_BAG = 0, 1, 2, 3, 4, 8
IN_BAG = -(2**62)  # what stays in place of a record that was skipped
# What it is given: rows of float32 or float64, or else the leaves that they reach.
SINGLE, DOUBLE, LEAVES = 4, 8, 0
HAS_INFINITY = -1


@kernel
def visit_leaves(
    trees: Trees,
    X: Bytes,
    form: int,
    n_rows: int,
    task: int,
    totals: Floats,
    found: Longs,
    in_bags: Longs,
) -> int:
    """Send every row of a C-ordered X down every tree, in order, so that sums keep their bits.

    AVERAGE sets totals[row] to the mean answer, and ADD adds the answers to it. SERVE is AVERAGE
    for one row that nobody has checked, and returns its largest channel or HAS_INFINITY. RECORD
    sets found[row, tree] to the leaf, and RECORD_INDEX to the leaf's index, while that is in the
    cache. OUT_OF_BAG skips the trees whose bit is set in in_bags[row].
    """
    for column in range(trees.n_features if task == SERVE else 0):
        x = view(X, np.float32)[column] if form == SINGLE else view(X, np.float64)[column]
        if abs(x) == np.inf:
            return HAS_INFINITY
    walkers, numbers, leaves = on_stack(ROOM), on_stack(ROOM), on_stack(ROOM)
    starts, row_bits = trees.node_starts, minimum(bit_length(n_rows - 1), WALKER_BITS)
    is_small = (
        starts[trees.count] < MAX_NODES_AT_ONCE
        and trees.place_starts[trees.count] < MAX_PLACES_AT_ONCE
    )
    group = WALKERS >> row_bits if is_small else 1
    first_tree = 0
    while first_tree < trees.count:
        last_tree = minimum(first_tree + group, trees.count)
        for first_row in range(0, n_rows, WALKERS):
            n_here, count = minimum(WALKERS, n_rows - first_row), 0
            for tree in range(first_tree, last_tree):
                root = 2 * (starts[tree] - starts[first_tree])
                root |= trees.place_starts[tree] - trees.place_starts[first_tree] << PLACES_SHIFT
                for row in range(n_here):
                    number = (tree - first_tree << row_bits) + row
                    walkers[count], numbers[count] = root | number << ROW_BITS, number
                    count += ~in_bags[first_row + row] >> tree & 1 if task & OUT_OF_BAG else 1
            block = X[first_row * trees.n_features * form :]
            if form != LEAVES:
                walk(trees, first_tree, block, form == SINGLE, row_bits, walkers, count, leaves)
            for i in range(count):
                tree = first_tree + (numbers[i] >> row_bits)
                row = first_row + (numbers[i] & (1 << row_bits) - 1)
                node = starts[first_tree] + leaves[numbers[i]]
                if form == LEAVES:
                    node = view(X, np.int64)[row * trees.count + tree]
                if task & ~OUT_OF_BAG == RECORD:
                    found[row * trees.count + tree] = node - starts[tree]
                elif task & ~OUT_OF_BAG == RECORD_INDEX:
                    found[row * trees.count + tree] = trees.nodes[node].index
                else:
                    shares = trees.shares[trees.share_starts[tree] :]
                    add_answer(trees.nodes[node], shares, totals[row * trees.n_channels :], 1.0)
        first_tree = last_tree
    for i in range(n_rows * trees.n_channels if task <= SERVE else 0):
        totals[i] /= trees.count
    largest = 0
    for channel in range(trees.n_channels if task == SERVE else 0):
        largest = where(totals[channel] > totals[largest], channel, largest)
    return largest
