"""Send rows down trees.

One row in one tree is a chain of loads, each waiting for the last. So a few hundred walkers take
turns, one step each: a block of rows in one tree, or a few rows in many trees.
"""

import numpy as np

from .language.access import append, gather, gather_pairs, load, prefetch, store
from .language.compiler import helper, inline, kernel
from .language.loops import padded, strides
from .language.memory import Bytes, Floats, Ints, Longs, Records, Struct, on_stack, view
from .language.vectors import (
    LANES,
    FloatLanes,
    LongLanes,
    Mask,
    bit_length,
    convert,
    iota,
    lane_sum,
    maximum,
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
CACHED_NODES = 2**15  # in a larger tree, it pays to fetch nodes ahead
IDLE_SHARE = 5  # walkers are taken off the list once more than one in this many have arrived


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
def if_split(fields: LongLanes) -> LongLanes:
    """Eight nodes' link above their index. A leaf gets 0, which goes nowhere and reads column 0."""
    return where(fields > ROW_MASK, fields, 0)


@inline
def feature_of(fields: LongLanes) -> LongLanes:
    return (fields & ROW_MASK) >> FLAG_BITS


@inline
def goes_right(
    x: FloatLanes,
    value: LongLanes,
    index: LongLanes,
    places: Ints,
    tables: LongLanes,
    has_levels: bool,
) -> Mask:
    """The one rule of all splits, for eight. `tables` is where their trees' places start."""
    threshold = reinterpret(value, np.float64)
    if has_levels:
        cells, is_level = on_stack(LANES), (index & ON_LEVELS > 0) & (x == x)
        codes = convert(convert(where(is_level, x, 0.0), np.int32), np.int64)
        store(cells, 0, where(is_level, tables + (value >> ROW_BITS) + codes, 0))
        past = gather(view(places, np.uint8), cells, 4, np.int32) - convert(value, np.int32)
        x = where(is_level, convert(past, np.float64), x)
        threshold = where(is_level, -0.5, threshold)
    # One comparison decides, since joining the masks of several is slow without AVX-512.
    # NaN fails it and goes right, unless `maximum` has replaced it.
    x = where(index & MISSING_GOES_RIGHT > 0, x, maximum(x, -np.inf))
    return ~(x <= threshold)


@inline
def goes_right_at(split: TreeNode, places: Ints, x: FloatLanes) -> Mask:
    """For eight values at one split."""
    value, index = splat(reinterpret(split.value, np.int64)), splat(split.index)
    return goes_right(x, value, index, places, splat(0), split.index & ON_LEVELS > 0)


@inline
def step(fields: LongLanes, is_right: Mask) -> LongLanes:
    """Twice the way to a child."""
    return where(is_right, (fields >> ROW_BITS & ROW_MASK) * 2, where(fields == 0, splat(0), 2))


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
    values, splits, cells, arrived = on_stack(ROOM), on_stack(ROOM), on_stack(ROOM), on_stack(ROOM)
    n_arrived, row_mask, width = 0, (1 << row_bits) - 1 & ROW_MASK, trees.n_features & ROW_MASK
    n_nodes = trees.node_starts[tree + 1] - trees.node_starts[tree]
    is_cold = n_nodes > CACHED_NODES or row_bits < WALKER_BITS
    # In several short loops, the CPU can overlap more waits than in one long one.
    while count:
        store(walkers, count, splat(walkers[0]))
        idle = splat(0)
        for i in strides(0, count):
            value, fields = gather_pairs(nodes, walkers[i:], 8)
            fields, row = if_split(fields), load(walkers, i) >> ROW_BITS & row_mask
            store(values, i, value)
            store(splits, i, fields)
            store(cells, i, row * width + feature_of(fields))
            idle += where(fields == 0, splat(1), 0)
        n_idle = lane_sum(idle)
        if n_idle == padded(count):
            break
        for i in strides(0, count):
            walker, fields, own = load(walkers, i), load(splits, i), cells[i:]
            x = gather(X, own, 4, np.float32) if is_single else gather(X, own, 8, np.float64)
            tables = walker >> PLACES_SHIFT
            is_right = goes_right(x, load(values, i), fields, places, tables, trees.has_levels)
            store(walkers, i, walker + step(fields, is_right))
            if is_cold and i:
                prefetch(nodes, walkers[i - LANES :], 8)
        if n_idle * IDLE_SHARE > count:
            n_walking = 0
            store(splits, count, splat(0))  # so the lanes past the end arrive last
            for i in strides(0, count):
                walker, is_leaf = load(walkers, i), load(splits, i) == 0
                n_walking = append(walkers, n_walking, walker, ~is_leaf)
                n_arrived = append(arrived, n_arrived, walker, is_leaf)
            n_arrived, count = n_arrived - (padded(count) - count), n_walking
    for i in strides(0, count):
        store(arrived, n_arrived + i, load(walkers, i))
    for i in range(n_arrived + count):
        leaves[arrived[i] >> ROW_BITS & WALKERS - 1] = (arrived[i] & ROW_MASK) >> 1


@inline
def add_answer(leaf: TreeNode, shares: Records[Share], total: Floats, scale: float) -> None:
    if leaf.index >= 0:
        total[leaf.index] += leaf.value * scale
    else:
        parts = shares[~leaf.index :]
        for i in range(parts[0].following + 1):
            total[parts[i].channel] += parts[i].value * scale


@helper
def add_answers(trees: Trees, tree: int, leaves: Longs, n_rows: int, totals: Floats) -> None:
    nodes, shares = trees.nodes[trees.node_starts[tree] :], trees.shares[trees.share_starts[tree] :]
    for row in range(n_rows):
        add_answer(nodes[leaves[row]], shares, totals[row * trees.n_channels :], 1.0)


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
                first = tree - first_tree << row_bits
                if task & OUT_OF_BAG:
                    for row in range(n_here):
                        walkers[count], numbers[count] = root | first + row << ROW_BITS, first + row
                        count += ~in_bags[first_row + row] >> tree & 1
                    continue
                for row in strides(0, n_here):
                    number = convert(iota(), np.int64) + (first + row)
                    store(walkers, count + row, number << ROW_BITS | root)
                    store(numbers, count + row, number)
                count += n_here
            block = X[first_row * trees.n_features * form :]
            if form != LEAVES:
                walk(trees, first_tree, block, form == SINGLE, row_bits, walkers, count, leaves)
            if task <= ADD and group == 1 and form != LEAVES:
                own = totals[first_row * trees.n_channels :]
                add_answers(trees, first_tree, leaves, count, own)
                continue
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
