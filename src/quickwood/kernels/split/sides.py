"""Candidates for thresholds drawn at random: each draw has one, and ranks its rows 0 or 1."""

from ..language.access import load, store
from ..language.compiler import helper
from ..language.loops import first_lanes, padded, strides
from ..language.memory import Ints, Records
from ..language.vectors import LANES, lane_sum, minimum, splat, where
from .candidates import DRAW_SHIFT, FORBIDDEN, Candidates
from .column import Draw
from .node import Node


@helper
def sum_left(node: Node, ranks: Ints, cut: int, cell: int) -> None:
    """Fill one cell from the rows that rank up to `cut`."""
    for index in range(node.first_plane, node.n_planes):
        plane, total = node.planes[index], splat(0.0)
        row = plane.begin
        while row + LANES < plane.end:
            total += where(load(ranks, row) <= cut, load(plane.amounts, row), 0.0)
            row += LANES
        is_left = (load(ranks, row) <= cut) & first_lanes(plane.end - row)
        plane.sums[cell] = lane_sum(total + where(is_left, load(plane.amounts, row), 0.0))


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
        sum_left(node, draws[first + i].ranks, 0, i * spacing)
    return first + count
