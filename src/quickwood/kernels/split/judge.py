"""Score the candidates in the table, and remember the best."""

from ..language.access import load, store
from ..language.compiler import helper, inline
from ..language.loops import first_lanes, strides
from ..language.memory import Ints, Records, Struct
from ..language.vectors import (
    FloatLanes,
    Mask,
    absolute,
    bits,
    lane_max,
    lane_min,
    lane_sum,
    lowest_bit,
    maximum,
    minimum,
    splat,
    where,
)
from .candidates import DRAW_SHIFT, FORBIDDEN, Candidates, add_up_classes, pad_table
from .column import Draw
from .loss import log_ratio, log_saving
from .node import Node

# Gains closer than this share of the node's loss are tied: rounding alone could swap them.
TIE = 2.0**-42
# Sums below this share of the node's are indistinguishable from none.
NEGLIGIBLE = 2.0**-52
NO_GAIN = -1e308


class Judge(Struct):
    is_absolute: bool
    is_constrained: bool
    is_monotonic: bool
    needs_positive_sums: bool  # a Poisson leaf must not predict 0
    needs_children: bool
    min_rows: int
    min_weight: float
    directions: Ints  # of each feature: 1 if answers must rise with it, -1 if fall, or 0
    lower: float
    upper: float
    drawn: Records[Draw]

    gain: float
    key: int
    # With `needs_children`:
    left_weight: float
    middle: float  # between the two children's answers


@inline
def residuals_at(node: Node, channel: int, cell: int) -> FloatLanes:
    weight = load(node.weight_sums, cell)
    return load(node.planes[channel].sums, cell) - weight * node.planes[channel].centre


@inline
def both_weights(node: Node, left: FloatLanes) -> tuple[FloatLanes, FloatLanes]:
    """The weights left and right of eight thresholds, kept above 0 for dividing by."""
    floor = node.weight * NEGLIGIBLE
    return maximum(left, floor), maximum(node.weight - left, floor)


@inline
def side_weights(node: Node, cell: int) -> tuple[FloatLanes, FloatLanes]:
    return both_weights(node, load(node.weight_sums, cell))


@inline
def gain_of(node: Node, residual: FloatLanes, left_weight: FloatLanes) -> FloatLanes:
    """What eight thresholds save of one channel's squares."""
    left, right = both_weights(node, left_weight)
    return residual * residual * node.weight / (left * right)


@inline
def child_answers(
    judge: Judge, table: Candidates, node: Node, cell: int
) -> tuple[FloatLanes, FloatLanes]:
    """The left and right children's answers, in the node's last channel."""
    if judge.is_absolute:
        return load(table.left_medians, cell), load(table.right_medians, cell)
    (left, right), residual = side_weights(node, cell), residuals_at(node, node.n_channels, cell)
    mean = node.planes[node.n_channels].mean
    return mean + residual / left, mean - residual / right


@inline
def keeps_order(judge: Judge, table: Candidates, node: Node, cell: int, draw: Draw) -> Mask:
    left, right = child_answers(judge, table, node, cell)
    # Leaves are clipped to their bounds, so this slack for rounding cannot break the order.
    slack = absolute(right - left) * TIE + (absolute(left) + absolute(right)) * (4 * NEGLIGIBLE)
    is_ordered = (right - left) * judge.directions[draw.feature] + slack >= 0
    is_above = minimum(left, right) + slack >= judge.lower
    return is_ordered & is_above & (maximum(left, right) - slack <= judge.upper)


@helper
def forbid(judge: Judge, table: Candidates, node: Node) -> None:
    """Strike out the candidates that would make a child that the settings rule out."""
    for cell in strides(0, table.size):
        (left, right), keys = side_weights(node, cell), load(table.keys, cell)
        allowed = minimum(left, right) >= judge.min_weight
        if node.counts_rows:
            rows = load(node.count_sums, cell)
            allowed &= minimum(rows, node.count - rows) >= judge.min_rows
        for channel in range(1, node.n_channels + 1 if judge.needs_positive_sums else 0):
            residual, mean = residuals_at(node, channel, cell), node.planes[channel].mean
            smaller = minimum(left * mean + residual, right * mean - residual)
            if node.planes[channel].has_zeros:
                allowed &= smaller >= node.weight * mean * TIE
        if judge.is_monotonic and lane_min(keys) != FORBIDDEN:
            draw = judge.drawn[lane_min(keys) >> DRAW_SHIFT]  # a vector never mixes draws
            allowed &= keeps_order(judge, table, node, cell, draw)
        store(table.keys, cell, where(allowed, keys, FORBIDDEN))


@inline
def score_squares(node: Node, cell: int) -> tuple[FloatLanes, FloatLanes]:
    """What the left and the right child of eight candidates save."""
    left, right = side_weights(node, cell)
    residual = residuals_at(node, 1, cell)
    squares = residual * residual
    for channel in range(2, node.n_channels + 1):
        residual = residuals_at(node, channel, cell)
        squares += residual * residual
    share = squares / (left * right)
    return share * right, share * left


@inline
def score_logs(node: Node, cell: int) -> tuple[FloatLanes, FloatLanes]:
    left, right = side_weights(node, cell)
    on_left = on_right = splat(0.0)
    for channel in range(1, node.n_channels + 1):
        residual, mean = residuals_at(node, channel, cell), node.planes[channel].mean
        on_left += log_saving(residual, left * mean)
        on_right += log_saving(0 - residual, right * mean)
    return on_left, on_right


@inline
def keep_gains(
    table: Candidates, cell: int, on_left: FloatLanes, on_right: FloatLanes
) -> FloatLanes:
    """Return the whole gains of the candidates that are allowed."""
    store(table.left_gains, cell, on_left)
    store(table.right_gains, cell, on_right)
    return where(load(table.keys, cell) == FORBIDDEN, NO_GAIN, on_left + on_right)


@inline
def score(table: Candidates, node: Node) -> float:
    """Return the best gain."""
    top = splat(NO_GAIN)
    if table.has_losses:
        for cell in strides(0, table.size):
            top = maximum(
                keep_gains(table, cell, splat(node.loss), 0 - load(table.losses, cell)), top
            )
    elif node.is_log_loss:
        for cell in strides(0, table.size):
            on_left, on_right = score_logs(node, cell)
            top = maximum(keep_gains(table, cell, on_left, on_right), top)
    else:
        for cell in strides(0, table.size):
            on_left, on_right = score_squares(node, cell)
            top = maximum(keep_gains(table, cell, on_left, on_right), top)
    return lane_max(top)


@helper
def note_children(judge: Judge, table: Candidates, node: Node) -> None:
    for cell in strides(0, table.size):
        is_best = load(table.keys, cell) == judge.key
        if bits(is_best):
            left, right = child_answers(judge, table, node, cell)
            judge.middle = lane_max(where(is_best, left + right, NO_GAIN)) / 2
            judge.left_weight = node.weight_sums[cell + lowest_bit(bits(is_best))]


@helper
def judge_candidates(judge: Judge, table: Candidates, node: Node) -> None:
    """Update the best split, and mark the table as empty. Its sums and gains stay readable."""
    pad_table(table)
    if node.by_class and not table.has_losses:
        add_up_classes(table, node)
    if judge.is_constrained:
        forbid(judge, table, node)
    top = score(table, node)
    best = maximum(top, judge.gain)
    bar = best - node.loss * TIE
    first = splat(where(judge.gain >= bar, judge.key, FORBIDDEN))
    for cell in strides(0, table.size if top >= bar else 0):
        is_tied = load(table.left_gains, cell) + load(table.right_gains, cell) >= bar
        first = minimum(where(is_tied, load(table.keys, cell), FORBIDDEN), first)
    judge.gain, judge.key = best, lane_min(first)
    if judge.needs_children:
        note_children(judge, table, node)
    table.size, table.has_losses = 0, False


@helper
def gain_ratio(judge: Judge, node: Node) -> tuple[float, float]:
    """The best gain over the entropy of its two sides' weights, and how far off that may be."""
    left = minimum(maximum(judge.left_weight / node.weight, NEGLIGIBLE), 1 - NEGLIGIBLE)
    shares = where(first_lanes(1), splat(left), 1 - left)
    entropy = lane_sum(where(first_lanes(2), shares * log_ratio(splat(1.0), shares), 0.0))
    return judge.gain / entropy, node.loss * TIE / entropy
