"""Find the histogram cells that could hide a better threshold than the best edge.

Two bounds limit what a threshold inside a cell can gain. It cannot beat keeping the rows on each
side of the cell together and predicting the cell's own rows perfectly; that one is tight in small
nodes. Nor can a channel's residual stray further from its values at the cell's edges than the
cell's rows carry it; that one is tight in large nodes.

Gini's loss for two classes has a better bound. The gain is convex, so it is greatest at a corner:
where the cell's rows of one class all go left, and those of the other all go right.
"""

from ..language.access import load
from ..language.compiler import helper, inline
from ..language.loops import first_lanes, strides
from ..language.memory import Floats, Records, Struct
from ..language.vectors import (
    FloatLanes,
    absolute,
    bit_length,
    bits,
    lane_max,
    lowest_bit,
    maximum,
    minimum,
    splat,
    where,
)
from .candidates import Candidates
from .histogram import Histogram
from .judge import NO_GAIN, TIE, Judge, gain_of, residuals_at, side_weights
from .loss import log_saving
from .node import WEIGHT, Node


class Interval(Struct):
    """The ranks low < rank <= high of one draw."""

    draw: int
    low: int
    high: int
    ceiling: float


class Intervals(Struct):
    count: int
    open: Records[Interval]
    sums_before: Floats  # intervals x planes


@inline
def inside(node: Node, plane: int, cell: int) -> FloatLanes:
    return load(node.planes[plane].sums, cell) - load(node.planes[plane].sums, cell - 1)


@inline
def perfect_bound(table: Candidates, histogram: Histogram, node: Node, cell: int) -> FloatLanes:
    bound = load(table.left_gains, cell - 1) + load(table.right_gains, cell)
    if not node.by_class:
        return bound + load(histogram.losses, cell)
    for channel in range(1, node.n_channels + 1):
        bound += inside(node, channel, cell) * node.planes[channel].unit_loss
    return bound


@inline
def corner_bound(judge: Judge, node: Node, cell: int) -> FloatLanes:
    before, residual = load(node.weight_sums, cell - 1), residuals_at(node, 1, cell - 1)
    first, second, mean = inside(node, 1, cell), inside(node, 2, cell), node.planes[1].mean
    bound = 2 * maximum(
        gain_of(node, residual + first * (1 - mean), before + first),
        gain_of(node, residual - second * mean, before + second),
    )
    if judge.is_constrained or not node.has_whole_weights:
        return bound  # an edge may be forbidden, or a light row may tie with it
    return where(minimum(first, second) > 0, bound, NO_GAIN)  # one class's corners are its edges


@inline
def straying_bound(histogram: Histogram, node: Node, cell: int, direction: int) -> FloatLanes:
    (left, _), (_, right) = side_weights(node, cell - 1), side_weights(node, cell)
    bound = ends = path = splat(0.0)
    for channel in range(1, node.n_channels + 1):
        mean = node.planes[channel].mean
        if node.by_class:
            path = inside(node, channel, cell) * (1 - 2 * mean) + inside(node, WEIGHT, cell) * mean
        else:
            path = load(histogram.paths, channel * node.stride + cell)
        ends = residuals_at(node, channel, cell - 1) + residuals_at(node, channel, cell)
        if node.is_log_loss:
            up, down = (ends + path) * 0.5, (ends - path) * 0.5
            bound += maximum(
                log_saving(up, left * mean) + log_saving(0 - up, right * mean),
                log_saving(down, left * mean) + log_saving(0 - down, right * mean),
            )
        else:
            reach = (absolute(ends) + path) * 0.5
            bound += reach * reach
    bound = bound if node.is_log_loss else bound * (left + right) / (left * right)
    # Where the left child is sure to lie on the wrong side of the right one, nothing is allowed.
    return where(ends * direction > path * 1.01, NO_GAIN, bound)


@helper
def find_open_intervals(
    intervals: Intervals,
    table: Candidates,
    histogram: Histogram,
    node: Node,
    judge: Judge,
    index: int,
) -> None:
    """List the stretches of a draw's cells whose ceilings reach the best gain so far."""
    draw = judge.drawn[index]
    direction = judge.directions[draw.feature]
    bar, n_inner = judge.gain - 2 * node.loss * TIE, draw.n_cells - 1
    last = -draw.n_cells
    has_corners = node.by_class & (node.n_channels == 2) & ~node.is_log_loss
    for i in strides(1, n_inner):
        cell = draw.first_cell + i
        if has_corners:
            ceilings = corner_bound(judge, node, cell)
        else:
            ceilings = perfect_bound(table, histogram, node, cell)
        is_open = (ceilings >= bar) & first_lanes(n_inner - i)
        if node.counts_rows:
            rows = node.count_sums
            is_open &= (
                minimum(load(rows, cell), node.count - load(rows, cell - 1)) >= judge.min_rows
            )
        if not bits(is_open):
            continue
        if direction or not has_corners:
            ceilings = minimum(straying_bound(histogram, node, cell, direction), ceilings)
            is_open &= ceilings >= bar
            if not bits(is_open):
                continue
        first = i + lowest_bit(bits(is_open))
        # Each interval costs a pass over the node's rows, so near ones are joined.
        if first - last > maximum(draw.n_cells >> 4, 2):
            new = intervals.open[intervals.count]
            new.draw, new.low, new.ceiling = index, draw.low + ((first - 1) << draw.shift), bar
            for plane in range(node.n_planes):
                before = node.planes[plane].sums[draw.first_cell + first - 1]
                intervals.sums_before[intervals.count * node.n_planes + plane] = before
            intervals.count += 1
        last = i + bit_length(bits(is_open)) - 1
        interval = intervals.open[intervals.count - 1]
        interval.high = minimum(draw.low + (last << draw.shift), draw.high - 1)
        interval.ceiling = maximum(interval.ceiling, lane_max(where(is_open, ceilings, bar)))
