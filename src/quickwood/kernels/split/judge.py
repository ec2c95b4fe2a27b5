"""Score the candidates in the table, and remember the best."""

from ..language.compiler import helper, inline
from ..language.memory import Struct
from ..language.vectors import (
    FloatLanes,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    splat,
    store,
    strides,
    where,
)
from .candidates import FORBIDDEN, Candidates, add_up_classes
from .loss import log_saving
from .node import Node

# Gains closer than this share of the node's loss are tied: rounding alone could swap them.
TIE = 2.0**-42
# Sums below this share of the node's are indistinguishable from none.
NEGLIGIBLE = 2.0**-52
NO_GAIN = -1e308


class Judge(Struct):
    is_constrained: bool
    min_rows: int
    min_weight: float
    needs_positive_sums: bool  # a Poisson leaf must not predict 0

    gain: float
    key: int


@inline
def residuals_at(node: Node, channel: int, cell: int) -> FloatLanes:
    weight = load(node.weight_sums, cell)
    return load(node.planes[channel].sums, cell) - weight * node.planes[channel].centre


@inline
def side_weights(node: Node, cell: int) -> tuple[FloatLanes, FloatLanes]:
    """The weights left and right of eight candidates, kept above 0 for dividing by."""
    left, floor = load(node.weight_sums, cell), node.weight * NEGLIGIBLE
    return maximum(left, floor), maximum(node.weight - left, floor)


@helper
def forbid(judge: Judge, table: Candidates, node: Node) -> None:
    """Strike out the candidates that would make a child that the settings rule out."""
    for cell in strides(0, table.size):
        left, right = side_weights(node, cell)
        allowed = minimum(left, right) >= judge.min_weight
        if node.counts_rows:
            rows = load(node.count_sums, cell)
            allowed &= minimum(rows, node.count - rows) >= judge.min_rows
        for channel in range(1, node.n_channels + 1 if judge.needs_positive_sums else 0):
            residual, mean = residuals_at(node, channel, cell), node.planes[channel].mean
            smaller = minimum(left * mean + residual, right * mean - residual)
            allowed &= smaller >= node.weight * mean * TIE
        store(table.keys, cell, where(allowed, load(table.keys, cell), FORBIDDEN))


@inline
def score(node: Node, cell: int) -> tuple[FloatLanes, FloatLanes]:
    """What the left and the right child of eight candidates save."""
    left, right = side_weights(node, cell)
    if node.is_log_loss:
        on_left = on_right = splat(0.0)
        for channel in range(1, node.n_channels + 1):
            residual, mean = residuals_at(node, channel, cell), node.planes[channel].mean
            on_left += log_saving(residual, left * mean)
            on_right += log_saving(0 - residual, right * mean)
        return on_left, on_right
    squares = splat(0.0)
    for channel in range(1, node.n_channels + 1):
        residual = residuals_at(node, channel, cell)
        squares += residual * residual
    share = squares / (left * right)
    return share * right, share * left


@helper
def judge_candidates(judge: Judge, table: Candidates, node: Node) -> None:
    if node.by_class:
        add_up_classes(table, node)
    if judge.is_constrained:
        forbid(judge, table, node)
    top = splat(judge.gain)
    for cell in strides(0, table.size):
        on_left, on_right = score(node, cell)
        store(table.left_gains, cell, on_left)
        store(table.right_gains, cell, on_right)
        top = where(load(table.keys, cell) < FORBIDDEN, maximum(on_left + on_right, top), top)
    best = lane_max(top)
    bar = best - node.loss * TIE
    first = splat(where(judge.gain >= bar, judge.key, FORBIDDEN))
    for cell in strides(0, table.size):
        is_tied = load(table.left_gains, cell) + load(table.right_gains, cell) >= bar
        first = where(is_tied, minimum(load(table.keys, cell), first), first)
    judge.gain, judge.key = best, lane_min(first)
