"""The table in which ways of summing rows meet ways of scoring splits.

A cell is one candidate threshold of one draw. For each plane of the node it holds the sum over the
rows that would go left.
"""

import numpy as np

from ..language.compiler import helper, inline
from ..language.memory import Floats, Longs, Struct
from ..language.vectors import (
    IntLanes,
    LongLanes,
    Mask,
    convert,
    cumsum,
    load,
    splat,
    splat_last,
    store,
    strides,
    where,
)
from .node import Node

FORBIDDEN = 2**63 - 1
DRAW_SHIFT = 32
OFFSET_MASK = 2**DRAW_SHIFT - 1


class Candidates(Struct):
    size: int  # always a whole number of vectors
    capacity: int
    # The draw's index above the threshold's offset from its lowest rank. Ties go to the lowest key.
    keys: Longs
    left_gains: Floats
    right_gains: Floats
    has_losses: bool  # the children come ready-made, and are not scored from sums
    losses: Floats
    left_medians: Floats
    right_medians: Floats


@inline
def make_keys(draw_index: int, offsets: IntLanes, allowed: Mask) -> LongLanes:
    return where(allowed, convert(offsets, np.int64) + (draw_index << DRAW_SHIFT), FORBIDDEN)


@helper
def clear(node: Node, begin: int, end: int) -> None:
    for plane in range(node.first_plane, node.n_planes):
        sums = node.planes[plane].sums
        for i in strides(begin, end):
            store(sums, i, splat(0.0))


@inline
def accumulate(node: Node, begin: int, end: int) -> None:
    """Turn each cell's own sums into sums of all cells up to it."""
    for plane in range(node.first_plane, node.n_planes):
        sums, carried = node.planes[plane].sums, splat(0.0)
        for i in strides(begin, end):
            within = cumsum(load(sums, i))
            store(sums, i, within + carried)
            carried += splat_last(within)


@helper
def add_up_classes(table: Candidates, node: Node) -> None:
    """Fill the plane of weights, which is not summed from rows when they are grouped by class."""
    for i in strides(0, table.size):
        weight = load(node.planes[1].sums, i)
        for channel in range(2, node.n_channels + 1):
            weight += load(node.planes[channel].sums, i)
        store(node.weight_sums, i, weight)
