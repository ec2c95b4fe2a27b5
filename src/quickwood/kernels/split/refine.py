"""Candidates inside an interval of ranks: pick out its rows, sort them, and sum them in order."""

import numpy as np

from ..language.compiler import helper
from ..language.memory import Floats, Ints, Longs
from ..language.vectors import (
    append,
    convert,
    first_lanes,
    iota,
    load,
    minimum,
    splat,
    store,
    strides,
)
from ..sort import ROW_BITS, ROW_MASK
from .candidates import DRAW_SHIFT, FORBIDDEN, Candidates, accumulate, clear
from .draws import padded
from .node import Node


@helper
def pick_rows(ranks: Ints, count: int, low: int, high: int, origin: int, items: Longs) -> int:
    """List the positions with low < rank <= high, each under its rank's offset from origin."""
    n_items = 0
    for i in strides(0, count):
        chunk = load(ranks, i)
        inside = (chunk > low) & (chunk <= high) & first_lanes(count - i)
        packed = convert(chunk - origin, np.int64) << ROW_BITS | convert(iota() + i, np.int64)
        n_items = append(items, n_items, packed, inside)
    return n_items


@helper
def tally_sorted(
    table: Candidates, node: Node, index: int, items: Longs, count: int, before: Floats
) -> int:
    """Append a cell for each distinct rank while there is room, and return the items used.

    `before` holds each plane's sum over the rows below the items, and moves past those used.
    """
    first = table.size
    end = minimum(first + count, table.capacity)
    clear(node, first, end)
    cell, previous, used = first - 1, -1, 0
    while used < count:
        offset, row = items[used] >> ROW_BITS, items[used] & ROW_MASK
        if cell + (offset != previous) == end:
            break
        cell += offset != previous
        table.keys[cell], previous, used = index << DRAW_SHIFT | offset, offset, used + 1
        if node.by_class:
            node.label_sums[(node.rows[row] >> ROW_BITS) * node.stride + cell] += node.weights[row]
        else:
            for plane in range(node.n_channels + 1):
                node.planes[plane].sums[cell] += node.planes[plane].amounts[row]
        if node.counts_rows:
            node.count_sums[cell] += 1
    store(table.keys, cell + 1, splat(FORBIDDEN))
    for plane in range(node.first_plane, node.n_planes):
        node.planes[plane].sums[first] += before[plane]
    accumulate(node, first, cell + 1)
    for plane in range(node.first_plane, node.n_planes):
        before[plane] = node.planes[plane].sums[cell]
    table.size = padded(cell + 1)
    return used
