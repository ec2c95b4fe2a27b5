"""Candidates for a node of few rows, under any loss: try each row against all rows.

That is quadratic, but it needs no sort and takes no branch that depends on the data.
"""

import numpy as np

from ..language.access import add_where_below, load, store
from ..language.compiler import helper
from ..language.loops import first_lanes, padded, strides
from ..language.memory import Records
from ..language.vectors import convert, splat, where
from .candidates import Candidates, make_keys
from .column import Draw
from .node import Node, holds_integers


@helper
def tally_pairs(table: Candidates, node: Node, draws: Records[Draw], first: int, end: int) -> int:
    """Fill the table from draws first..end, and return the first that did not fit."""
    size, last, at = padded(node.count), first, 0
    while last < end and at + size <= table.capacity:
        draw = draws[last]
        for i in strides(0, size):
            cuts = load(draw.ranks, i)
            store(table.keys, at + i, make_keys(last, cuts - draw.low, cuts < draw.high))
        last, at = last + 1, at + size
    table.size = at

    ranks = draws[first].ranks  # laid out like the cells
    for index in range(node.first_plane, node.n_planes):
        plane, sums = node.planes[index], node.planes[index].sums
        is_whole = holds_integers(node, index)
        for row in strides(plane.begin, plane.end):
            amounts = where(first_lanes(plane.end - row), load(plane.amounts, row), 0.0)
            is_first, base = row == plane.begin, 0
            # On most CPUs, twice as many integers as floats are added at once.
            whole = convert(where(is_whole, amounts, splat(0.0)), np.int32)
            for cell in strides(0, at):
                base = where(cell - base == size, cell, base)
                before = where(is_first, splat(0.0), load(sums, cell))
                limits, keys = load(ranks, cell) + 1, ranks[base + row :]
                if is_whole:
                    added = add_where_below(splat(np.int32(0)), limits, keys, whole)
                    store(sums, cell, before + convert(added, np.float64))
                else:
                    store(sums, cell, add_where_below(before, limits, keys, amounts))
    return last
