"""Candidates for thresholds drawn at random: each draw has one, and ranks its rows 0 or 1."""

from ..language.access import load, store
from ..language.compiler import helper
from ..language.loops import first_lanes, padded, strides
from ..language.memory import Records
from ..language.vectors import LANES, lane_sum, minimum, splat, where
from .candidates import DRAW_SHIFT, FORBIDDEN, Candidates
from .column import Draw
from .node import Node


@helper
def tally_sides(
    table: Candidates, node: Node, draws: Records[Draw], first: int, end: int, spacing: int
) -> int:
    """Fill every `spacing`th cell from draws first..end, and return the first that did not fit."""
    count = minimum(end - first, table.capacity // LANES)
    table.size = padded(count * spacing)
    for cell in strides(0, table.size):
        store(table.keys, cell, splat(FORBIDDEN))
    for i in range(count):
        table.keys[i * spacing] = first + i << DRAW_SHIFT
    for index in range(node.first_plane, node.n_planes):
        plane = node.planes[index]
        for i in range(count):
            ranks, total = draws[first + i].ranks, splat(0.0)
            for row in strides(plane.begin, plane.end):
                is_left = (load(ranks, row) < 1) & first_lanes(plane.end - row)
                total = where(is_left, total + load(plane.amounts, row), total)
            plane.sums[i * spacing] = lane_sum(total)
    return first + count
