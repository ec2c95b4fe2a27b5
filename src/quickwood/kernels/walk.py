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
from .matrix import is_any_infinite
from .sort import ROW_BITS, ROW_MASK
from .tree import FLAG_BITS, MISSING_GOES_RIGHT, ON_LEVELS, Share, TreeNode

WALKER_BITS = 8
WALKERS = 2**WALKER_BITS
ROOM = WALKERS + 2 * LANES
# After the walkers come planes of what each has read, and then those that have arrived.
STARTS, VALUES, FIELDS, CELLS, ARRIVED, ALL_ROOM = range(ROOM, 7 * ROOM, ROOM)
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
def read_nodes(nodes: Records[TreeNode], walkers: Longs) -> tuple[LongLanes, LongLanes]:
    """Eight nodes' value, and their link above their index.

    A leaf gets NaN and 0, so it reads column 0 and goes right by a step of nothing.
    """
    value, fields = gather_pairs(nodes, walkers, 8)
    at_leaf = where(fields > ROW_MASK, splat(0), -1)
    return value | at_leaf, fields & (at_leaf ^ -1)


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
    return where(is_right, (fields >> ROW_BITS & ROW_MASK) * 2, 2)


@inline
def find_row_starts(walkers: Longs, count: int, row_bits: int, width: int, starts: Longs) -> None:
    """Also fill up the last vector of walkers."""
    store(walkers, count, splat(walkers[0]))
    for i in strides(0, count):
        row = load(walkers, i) >> ROW_BITS & (1 << row_bits) - 1 & ROW_MASK
        store(starts, i, row * (width & ROW_MASK))


@inline
def take_steps(
    trees: Trees,
    tree: int,
    X: Bytes,
    is_single: bool,
    has_levels: bool,
    is_cold: bool,
    walkers: Longs,
    count: int,
) -> None:
    """Move walkers on from the nodes that they have read."""
    nodes, places = trees.nodes[trees.node_starts[tree] :], trees.places[trees.place_starts[tree] :]
    for i in strides(0, count):
        walker, fields, cells = load(walkers, i), load(walkers, FIELDS + i), walkers[CELLS + i :]
        x = gather(X, cells, 4, np.float32) if is_single else gather(X, cells, 8, np.float64)
        value, tables = load(walkers, VALUES + i), walker >> PLACES_SHIFT
        is_right = goes_right(x, value, fields, places, tables, has_levels)
        store(walkers, i, walker + step(fields, is_right))
        if is_cold and i:
            prefetch(nodes, walkers[i - LANES :], 8)


@helper
def walk(
    trees: Trees, tree: int, X: Bytes, is_single: bool, row_bits: int, walkers: Longs, count: int
) -> None:
    """Take walkers to their leaves, and list them from walkers[ARRIVED] on, in any order.

    From the low bits up, a walker holds twice its node counted from the root of `tree`, its number,
    and where its tree's places start. The number's lowest bits are its row.
    """
    nodes, arrived, n_arrived = trees.nodes[trees.node_starts[tree] :], walkers[ARRIVED:], 0
    n_nodes = trees.node_starts[tree + 1] - trees.node_starts[tree]
    is_cold = n_nodes > CACHED_NODES or row_bits < WALKER_BITS
    find_row_starts(walkers, count, row_bits, trees.n_features, walkers[STARTS:])
    # In several short loops, the CPU can overlap more waits than in one long one.
    while count:
        idle = splat(0)
        for i in strides(0, count):
            value, fields = read_nodes(nodes, walkers[i:])
            store(walkers, VALUES + i, value)
            store(walkers, FIELDS + i, fields)
            store(walkers, CELLS + i, load(walkers, STARTS + i) + feature_of(fields))
            idle += where(fields == 0, splat(1), 0)
        n_idle = lane_sum(idle)
        if n_idle == padded(count):
            break
        if trees.has_levels:  # each case gets a loop of its own
            take_steps(trees, tree, X, is_single, True, is_cold, walkers, count)
        elif is_single:
            take_steps(trees, tree, X, True, False, is_cold, walkers, count)
        else:
            take_steps(trees, tree, X, False, False, is_cold, walkers, count)
        if n_idle * IDLE_SHARE > count:
            n_walking = 0
            store(walkers, FIELDS + count, splat(0))  # so the lanes past the end arrive last
            for i in strides(0, count):
                walker, is_leaf = load(walkers, i), load(walkers, FIELDS + i) == 0
                n_walking = append(walkers, n_walking, walker, ~is_leaf)
                n_arrived = append(arrived, n_arrived, walker, is_leaf)
            n_arrived, count = n_arrived - (padded(count) - count), n_walking
            find_row_starts(walkers, count, row_bits, trees.n_features, walkers[STARTS:])
    for i in strides(0, count):
        store(arrived, n_arrived + i, load(walkers, i))


@inline
def add_answer(leaf: TreeNode, shares: Records[Share], total: Floats, scale: float) -> None:
    if leaf.index >= 0:
        total[leaf.index] += leaf.value * scale
        return
    parts = shares[~leaf.index :]
    if parts[0].following == 1:  # as with two classes, where a loop would cost as much as its body
        total[parts[0].channel] += parts[0].value * scale
        total[parts[1].channel] += parts[1].value * scale
    else:
        for i in range(parts[0].following + 1):
            total[parts[i].channel] += parts[i].value * scale


@helper
def add_answers(trees: Trees, tree: int, arrived: Longs, count: int, totals: Floats) -> None:
    nodes, shares = trees.nodes[trees.node_starts[tree] :], trees.shares[trees.share_starts[tree] :]
    for i in range(count):
        row, leaf = arrived[i] >> ROW_BITS, nodes[(arrived[i] & ROW_MASK) >> 1]
        add_answer(leaf, shares, totals[row * trees.n_channels :], 1.0)


@inline
def largest_channel(totals: Floats, n_channels: int) -> int:
    largest, top = 0, totals[0]
    for channel in range(1, n_channels):
        largest, top = where(totals[channel] > top, channel, largest), maximum(totals[channel], top)
    return largest


# What `visit_leaves` does on arrival, and a flag that may be added to that.
AVERAGE, CHOOSE, SERVE, ADD, RECORD, RECORD_INDEX, OUT_OF_BAG = 0, 1, 2, 3, 4, 5, 8
IN_BAG = -(2**62)  # what stays in place of a record that was skipped
# What it is given: rows of float32 or float64, or else the leaves that they reach.
SINGLE, DOUBLE, LEAVES = 4, 8, 0
HAS_INFINITY = -1


@inline
def conclude(trees: Trees, task: int, n_rows: int, totals: Floats, found: Longs) -> None:
    for i in range(n_rows * trees.n_channels if task <= SERVE else 0):
        totals[i] /= trees.count
    for row in range(n_rows if task == CHOOSE else 0):
        found[row] = largest_channel(totals[row * trees.n_channels :], trees.n_channels)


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

    AVERAGE sets totals[row] to the mean answer, and ADD adds the answers to it. CHOOSE is AVERAGE,
    and sets found[row] to the largest channel. SERVE is for one row that nobody has checked, and
    returns that channel or HAS_INFINITY. RECORD sets found[row, tree] to the leaf, and RECORD_INDEX
    to the leaf's index, while that is in the cache. OUT_OF_BAG skips the trees whose bit is set in
    in_bags[row].
    """
    if task == SERVE and is_any_infinite(X, form == SINGLE, trees.n_features):
        return HAS_INFINITY
    walkers, numbers, leaves = on_stack(ALL_ROOM), on_stack(ROOM), on_stack(ROOM)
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
                walk(trees, first_tree, block, form == SINGLE, row_bits, walkers, count)
            if task <= ADD and group == 1 and form != LEAVES:
                own = totals[first_row * trees.n_channels :]
                add_answers(trees, first_tree, walkers[ARRIVED:], count, own)
                continue
            for i in range(ARRIVED, ARRIVED + count if form != LEAVES else 0):
                leaves[walkers[i] >> ROW_BITS & WALKERS - 1] = (walkers[i] & ROW_MASK) >> 1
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
    conclude(trees, task, n_rows, totals, found)
    return largest_channel(totals, trees.n_channels) if task == SERVE else 0
