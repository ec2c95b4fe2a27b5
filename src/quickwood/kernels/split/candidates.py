"""The table in which ways of summing rows meet ways of scoring splits.

A cell is one candidate threshold of one draw. For each plane of the node it holds the sum over the
rows that would go left.
"""

import numpy as np

from ..language.access import load, store
from ..language.compiler import helper, inline
from ..language.loops import padded, strides
from ..language.memory import Floats, Longs, Struct
from ..language.vectors import LANES, IntLanes, LongLanes, Mask, convert, splat, where
from .node import Node

FORBIDDEN = 2**63 - 1
DRAW_SHIFT = 32
OFFSET_MASK = 2**DRAW_SHIFT - 1


class Candidates(Struct):
    size: int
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


@inline
def pad_table(table: Candidates) -> None:
    if table.size & LANES - 1:
        store(table.keys, table.size, splat(FORBIDDEN))
        table.size = padded(table.size)


@helper
def add_up_classes(table: Candidates, node: Node) -> None:
    """Fill the plane of weights, which is not summed from rows when they are grouped by class."""
    for i in strides(0, table.size):
        weight = load(node.planes[1].sums, i)
        for channel in range(2, node.n_channels + 1):
            weight += load(node.planes[channel].sums, i)
        store(node.weight_sums, i, weight)
