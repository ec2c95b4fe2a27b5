"""Candidates from a list of rows: sort them by rank, and sum them in that order."""

import numpy as np

from ..language.compiler import helper, inline
from ..language.memory import Floats, Ints, Longs
from ..language.vectors import (
    LANES,
    append,
    convert,
    first_lanes,
    iota,
    load,
    minimum,
    padded,
    splat,
    store,
    strides,
    where,
)
from ..sort import ROW_BITS, ROW_MASK
from .candidates import DRAW_SHIFT, FORBIDDEN, Candidates, accumulate, clear
from .column import Draw
from .node import Node


@helper
def pick_rows(ranks: Ints, count: int, low: int, high: int, items: Longs) -> int:
    """List the positions with low < rank <= high, each below its rank."""
    n_items = 0
    for i in strides(0, count):
        chunk = load(ranks, i)
        inside = (chunk > low) & (chunk <= high) & first_lanes(count - i)
        packed = convert(chunk - low, np.int64) << ROW_BITS | convert(iota() + i, np.int64)
        n_items = append(items, n_items, packed, inside)
    return n_items


@inline
def add_row(node: Node, position: int, cell: int) -> None:
    if node.by_class:
        label = node.rows[position] >> ROW_BITS
        node.label_sums[label * node.stride + cell] += node.weights[position]
    else:
        for plane in range(node.n_channels + 1):
            node.planes[plane].sums[cell] += node.planes[plane].amounts[position]
    if node.counts_rows:
        node.count_sums[cell] += 1


@helper
def sum_the_rest(table: Candidates, node: Node, items: Longs, count: int, into: Floats) -> None:
    """Each plane's sum over the node's rows that are not among the items."""
    spare_cell = table.capacity + LANES
    clear(node, spare_cell, spare_cell + 1)
    for i in range(count):
        add_row(node, items[i] & ROW_MASK, spare_cell)
    for index in range(node.first_plane, node.n_planes):
        into[index] = node.planes[index].total - node.planes[index].sums[spare_cell]


@helper
def tally_sorted(
    table: Candidates,
    node: Node,
    draw: Draw,
    index: int,
    origin: int,
    items: Longs,
    count: int,
    before: Floats,
) -> int:
    """Append a cell for each distinct rank while there is room, and return the items used.

    Items hold their ranks less `origin`. `before` holds each plane's sum over the rows below them,
    and moves past those used.
    """
    first, end = table.size, minimum(table.size + count, table.capacity)
    clear(node, first, end)
    cell, previous, used = first - 1, -1, 0
    while used < count:
        offset = (items[used] >> ROW_BITS) + origin - draw.low
        if cell + (offset != previous) == end:
            break
        cell += offset != previous
        table.keys[cell] = where(
            offset < draw.high - draw.low, index << DRAW_SHIFT | offset, FORBIDDEN
        )
        add_row(node, items[used] & ROW_MASK, cell)
        previous, used = offset, used + 1
    store(table.keys, cell + 1, splat(FORBIDDEN))
    for plane in range(node.first_plane, node.n_planes):
        node.planes[plane].sums[first] += before[plane]
    accumulate(node, first, cell + 1)
    for plane in range(node.first_plane, node.n_planes):
        before[plane] = node.planes[plane].sums[cell]
    table.size = padded(cell + 1)
    return used
