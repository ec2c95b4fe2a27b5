"""A tree's answers for many rows, with one or two features set to each point of a grid.

Rows go down together as a list. A split on another feature parts the rows, and a split on one of
the grid's parts the grid, so no step is taken twice.
"""

import numpy as np

from .language.access import append, gather, load
from .language.compiler import helper, inline, rare_kernel
from .language.loops import first_lanes, padded, strides
from .language.memory import Floats, Ints, Longs, Records, Struct, view
from .language.vectors import LANES, bits, lowest_bit, where
from .tree import FLAG_BITS, Share, TreeNode
from .walk import Trees, add_answer, goes_right_at

POINTS_AT_ONCE = 56  # along each axis


class Visit(Struct):
    node: int
    first: int  # where its rows are listed
    count: int
    free: int  # from where lists may be written
    points: int  # a bit for each point along the first axis that gets here
    other_points: int


class Grid(Struct):
    feature: int
    other_feature: int  # or -1
    size: int
    other_size: int
    values: Floats
    other_values: Floats

    n_rows: int
    X: Floats  # features x rows
    weights: Floats
    by_row: bool
    totals: Floats  # points x other points x channels, and that for each row if `by_row`
    lists: Longs  # begins with all rows; what follows a list must be rows too, or 0
    visits: Records[Visit]


@helper
def points_going_right(split: TreeNode, places: Ints, values: Floats, size: int) -> int:
    points = 0
    for i in strides(0, size):
        points |= bits(goes_right_at(split, places, load(values, i))) << i
    return points


@helper
def part_rows(grid: Grid, split: TreeNode, places: Ints, left: Visit, right: Visit) -> None:
    rows, count, lists = grid.lists[left.first :], left.count, grid.lists
    column = view(grid.X[(split.index >> FLAG_BITS) * grid.n_rows :], np.uint8)
    right.first, left.first = left.free, left.free + padded(count) + LANES
    n_left, n_right = left.first, right.first
    for i in strides(0, count):
        live = first_lanes(count - i)
        is_right = goes_right_at(split, places, gather(column, rows[i:], 8, np.float64)) & live
        n_right = append(lists, n_right, load(rows, i), is_right)
        n_left = append(lists, n_left, load(rows, i), is_right ^ live)
    left.count, right.count = n_left - left.first, n_right - right.first
    left.free, right.free = n_left, n_right


@inline
def add_at_points(
    grid: Grid,
    at: Visit,
    leaf: TreeNode,
    shares: Records[Share],
    n_channels: int,
    totals: Floats,
    weight: float,
) -> None:
    points = at.points
    while points:
        line, others = totals[lowest_bit(points) * grid.other_size * n_channels :], at.other_points
        points &= points - 1
        while others:
            add_answer(leaf, shares, line[lowest_bit(others) * n_channels :], weight)
            others &= others - 1


@rare_kernel
def add_dependence(grid: Grid, trees: Trees, tree: int) -> None:
    nodes, places = trees.nodes[trees.node_starts[tree] :], trees.places[trees.place_starts[tree] :]
    shares, visits, n_waiting = trees.shares[trees.share_starts[tree] :], grid.visits, 1
    root, n_channels = visits[0], trees.n_channels
    root.node, root.first, root.count, root.free = 0, 0, grid.n_rows, grid.n_rows
    root.points, root.other_points = (1 << grid.size) - 1, (1 << grid.other_size) - 1
    while n_waiting:
        n_waiting -= 1
        at = visits[n_waiting]
        node = nodes[at.node]
        if node.link < 0:
            weight, size = 0.0, grid.size * grid.other_size * n_channels
            for i in range(at.count):
                row = grid.lists[at.first + i]
                weight += grid.weights[row]
                if grid.by_row:
                    add_at_points(
                        grid, at, node, shares, n_channels, grid.totals[row * size :], 1.0
                    )
            if not grid.by_row:
                add_at_points(grid, at, node, shares, n_channels, grid.totals, weight)
            continue
        visits[n_waiting + 1] = at
        left, right = visits[n_waiting + 1], at
        left.node, right.node = at.node + 1, at.node + node.link
        if node.index >> FLAG_BITS == grid.feature:
            right.points &= points_going_right(node, places, grid.values, grid.size)
            left.points ^= right.points
        elif node.index >> FLAG_BITS == grid.other_feature:
            right.other_points &= points_going_right(
                node, places, grid.other_values, grid.other_size
            )
            left.other_points ^= right.other_points
        else:
            part_rows(grid, node, places, left, right)
        goes_left = (left.count > 0) & (left.points > 0) & (left.other_points > 0)
        goes_right = (right.count > 0) & (right.points > 0) & (right.other_points > 0)
        visits[n_waiting] = visits[where(goes_right, n_waiting, n_waiting + 1)]
        n_waiting += np.int64(goes_left) + goes_right
