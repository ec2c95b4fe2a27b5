"""Sum up the rows of a node, in the form that the search for its split reads."""

import numpy as np

from ..bags import Bag
from ..language.access import load, store
from ..language.compiler import inline
from ..language.loops import first_lanes, strides
from ..language.memory import Floats, Longs, Records, Struct, view
from ..language.vectors import (
    LANES,
    absolute,
    bits,
    lane_max,
    lane_sum,
    lowest_bit,
    maximum,
    minimum,
    splat,
    where,
)
from ..sort import ROW_BITS
from .loss import log_saving

# Among the node's planes, weights come first, channels are 1..n_channels, and row counts come last.
WEIGHT = 0


class Plane(Struct):
    """One quantity to sum on the left of each candidate: amounts[begin:end] of the node's rows."""

    amounts: Floats
    begin: int
    end: int
    total: float
    sums: Floats  # where those sums go
    # For channels:
    label: int  # the class or output
    mean: float
    centre: float  # the residual of a sum is sum - centre * weight
    has_zeros: bool
    unit_loss: float  # of a class: the loss of one unit of its weight


class Node(Struct):
    """The node being split.

    With `by_class`, rows are grouped by class, so a channel is a run of weights and absent classes
    cost nothing. Otherwise each channel has a residual for every row.
    """

    by_class: bool
    is_log_loss: bool
    counts_rows: bool
    has_whole_weights: bool
    bag: Bag

    count: int
    rows: Longs
    weights: Floats
    weight: float
    loss: float
    is_pure: bool
    n_channels: int
    planes: Records[Plane]
    first_plane: int  # planes first_plane..n_planes are summed from rows
    n_planes: int

    residuals: Floats  # channels x rows, times the row's weight
    losses: Floats  # of each row
    ones: Floats
    # Room for the planes' sums over the candidates: a stride for each label, weights and counts.
    stride: int
    label_sums: Floats
    weight_sums: Floats
    count_sums: Floats


@inline
def set_plane(plane: Plane, amounts: Floats, begin: int, end: int, sums: Floats) -> None:
    plane.amounts, plane.begin, plane.end, plane.sums = amounts, begin, end, sums


@inline
def holds_integers(node: Node, plane: int) -> bool:
    """Whether a plane's sums are exact in 32 bits."""
    is_of_weights = node.by_class | (plane == WEIGHT) | (plane > node.n_channels)
    return is_of_weights & node.has_whole_weights & (node.weight < 2**31)


@inline
def find_class_runs(node: Node) -> None:
    count, weights, rows = node.count, node.weights, node.rows
    i = n_channels = 0
    weight = 0.0
    while i < count:
        begin, label, total = i, rows[i] >> ROW_BITS, splat(0.0)
        next_class = label + 1 << ROW_BITS
        while i + LANES < count and rows[i + LANES] < next_class:
            total += load(weights, i)
            i += LANES
        n_more = minimum(lowest_bit(~bits(load(rows, i) < next_class)), count - i)
        total += where(first_lanes(n_more), load(weights, i), 0.0)
        i += n_more
        n_channels += 1
        run = node.planes[n_channels]
        set_plane(run, weights, begin, i, node.label_sums[label * node.stride :])
        run.label, run.total, run.mean = label, lane_sum(total), 1.0
        weight += run.total
    node.n_channels, node.weight, node.is_pure = n_channels, weight, n_channels == 1


@inline
def weigh_classes(node: Node) -> None:
    """Find each class's share, and sum the loss."""
    squares = loss = 0.0
    for channel in range(1, node.n_channels + 1):
        run = node.planes[channel]
        run.mean = run.centre = run.total / node.weight
        squares += run.mean * run.mean
    for channel in range(1, node.n_channels + 1):
        run = node.planes[channel]
        rest = 1 - run.mean
        if node.is_log_loss:
            run.unit_loss = rest + lane_max(log_saving(splat(rest), splat(run.mean)))
        else:
            run.unit_loss = rest * rest + (squares - run.mean * run.mean)
        loss += run.mean * run.unit_loss
    node.loss = loss * node.weight


@inline
def centre_target(node: Node, output: int) -> None:
    count, weights, stride = node.count, node.weights, node.bag.stride
    targets, residuals = weights[(output + 1) * stride :], node.residuals[output * stride :]
    # Measured from one of its own values, a target loses no digits to a large offset.
    origin = targets[0]
    weight = total = reach = loss = splat(0.0)
    zeros = 0
    for i in strides(0, count):
        live = first_lanes(count - i)
        w, y = where(live, load(weights, i), 0.0), where(live, load(targets, i) - origin, 0.0)
        weight, total, reach = weight + w, total + w * y, maximum(reach, absolute(y))
        zeros |= bits(live & (load(targets, i) == 0))
    node.weight = lane_sum(weight)
    offset = lane_sum(total) / node.weight
    channel = node.planes[output + 1]
    set_plane(channel, residuals, 0, count, node.label_sums[output * node.stride :])
    channel.label, channel.mean, channel.has_zeros = output, origin + offset, zeros > 0
    node.is_pure &= bits(reach > 0) == 0
    for i in strides(0, count):
        w = where(first_lanes(count - i), load(weights, i), 0.0)
        residual = load(targets, i) - origin - offset
        unit = (
            log_saving(residual, splat(channel.mean)) if node.is_log_loss else residual * residual
        )
        store(residuals, i, w * residual)
        store(node.losses, i, w * unit + load(node.losses, i) if output else w * unit)
        loss += w * unit
    node.loss += lane_sum(loss)


@inline
def point_at(node: Node, start: int, count: int) -> None:
    node.count, node.rows = count, node.bag.planes[start:]
    node.weights = view(node.rows[node.bag.stride :], np.float64)


@inline
def enter_node(node: Node, start: int, count: int) -> None:
    """Make `node` describe the bag's positions start..start + count."""
    bag = node.bag
    point_at(node, start, count)
    node.loss, node.is_pure = 0.0, True
    if node.by_class:
        find_class_runs(node)
        if not node.is_pure:
            weigh_classes(node)
    else:
        node.n_channels = bag.n_planes - 2
        for output in range(node.n_channels):
            if count == 1:
                channel = node.planes[output + 1]
                channel.label, channel.mean = output, node.weights[(output + 1) * bag.stride]
                node.weight = node.weights[0]
            else:
                centre_target(node, output)
    set_plane(node.planes[WEIGHT], node.weights, 0, count, node.weight_sums)
    set_plane(node.planes[node.n_channels + 1], node.ones, 0, count, node.count_sums)
    node.planes[WEIGHT].total, node.planes[node.n_channels + 1].total = node.weight, count
    node.first_plane, node.n_planes = node.by_class, node.n_channels + 1 + node.counts_rows


@inline
def clip_answer(node: Node, lower: float, upper: float) -> None:
    """Keep a value, or the second of two classes' shares, within bounds despite rounding."""
    last = node.planes[node.n_channels]
    if node.n_channels == 2 or not node.by_class:
        last.mean = minimum(maximum(last.mean, lower), upper)
    if node.n_channels == 2:
        node.planes[1].mean = 1 - last.mean
