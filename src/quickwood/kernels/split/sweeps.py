"""Candidates whose losses come ready-made from a sweep over all the node's rows in order of rank.

Absolute error has no other way. And among hundreds of classes, summing each for every candidate
would cost far more than a sort: a row that joins a child changes only its own class's term.
"""

import numpy as np

from ..language.access import load, store
from ..language.compiler import helper, inline
from ..language.loops import first_lanes, padded, strides
from ..language.memory import Floats, Longs, Struct
from ..language.vectors import (
    LANES,
    FloatLanes,
    convert,
    cumsum,
    iota,
    maximum,
    minimum,
    reverse,
    splat,
    splat_last,
    where,
)
from ..sort import ROW_BITS, ROW_MASK
from .candidates import DRAW_SHIFT, FORBIDDEN, Candidates
from .column import Draw
from .loss import SMALLEST, log_ratio
from .node import Node

MANY_CLASSES = 12
CELL_COST = 6  # classes x cells that a histogram gets through while a sweep takes one row
LEAST_IMPURITY = 1 / 64  # in a purer node, the sweep's sums would cancel away too many digits


class Sweep(Struct):
    """Entry i describes the threshold after the row that is i-th by rank."""

    left_weights: Floats
    losses: Floats  # of both children
    left_medians: Floats
    right_medians: Floats
    # For classes:
    weights: Floats  # in order of rank
    class_before: Floats  # the weight of a row's class in the rows before it,
    class_after: Floats  # and after it
    class_sums: Floats  # for each class, its weight so far and in all


@inline
def prefers_sweep(node: Node, draw: Draw) -> bool:
    n_cells = minimum(draw.high - draw.low, node.count)
    is_costly = node.n_channels * n_cells > CELL_COST * node.count
    return (
        is_costly
        and node.n_channels > MANY_CLASSES
        and node.by_class
        and node.loss > node.weight * LEAST_IMPURITY
    )


@inline
def term(node: Node, weight: FloatLanes) -> FloatLanes:
    """A child's loss follows from this term of its own weight, and their sum over its classes."""
    if node.is_log_loss:
        return weight * log_ratio(maximum(weight, SMALLEST), splat(node.weight))
    return weight * weight


@inline
def loss_of(node: Node, weight: FloatLanes, terms: FloatLanes) -> FloatLanes:
    return term(node, weight) - terms if node.is_log_loss else weight - terms / weight


@helper
def sweep_classes(sweep: Sweep, node: Node, items: Longs) -> None:
    count, weights, losses = node.count, sweep.weights, sweep.losses
    for channel in range(1, node.n_channels + 1):
        sums = sweep.class_sums[2 * node.planes[channel].label :]
        sums[0], sums[1] = 0.0, node.planes[channel].total
    for i in range(count):
        position = items[i] & ROW_MASK
        own = node.weights[position]
        sums = sweep.class_sums[2 * (node.rows[position] >> ROW_BITS) :]
        weights[i], sweep.class_before[i] = own, sums[0]
        sums[0] += own
        sweep.class_after[i] = maximum(sums[1] - sums[0], 0.0)
    store(weights, count, splat(0.0))

    # Each child is summed from its own end: taking the right one as the rest would lose digits.
    weight = terms = splat(0.0)
    for i in range(padded(count) - LANES, -1, -LANES):
        added, joined = reverse(load(weights, i)), reverse(load(sweep.class_after, i))
        weight = splat_last(weight) + cumsum(added)
        terms = splat_last(terms) + cumsum(term(node, joined + added) - term(node, joined))
        store(losses, i, reverse(loss_of(node, weight, terms)))
    weight = terms = splat(0.0)
    for i in strides(0, count):
        added, joined = load(weights, i), load(sweep.class_before, i)
        weight = splat_last(weight) + cumsum(added)
        terms = splat_last(terms) + cumsum(term(node, joined + added) - term(node, joined))
        store(sweep.left_weights, i, weight)
        store(losses, i, loss_of(node, weight, terms) + load(losses, i + 1))


@helper
def tally_sweep(
    table: Candidates, node: Node, sweep: Sweep, index: int, items: Longs, first: int
) -> None:
    """Fill the table with the thresholds from the first-th row on. Items hold offsets, plus 1."""
    n_left = node.count - 1 - first
    table.size, table.has_losses = padded(minimum(n_left, table.capacity)), True
    table.losses = sweep.losses[first:]
    table.left_medians = sweep.left_medians[first:]
    table.right_medians = sweep.right_medians[first:]
    for cell in strides(0, table.size):
        rank = load(items, first + cell) >> ROW_BITS
        next_rank = load(items, first + cell + 1) >> ROW_BITS
        is_threshold = (rank < next_rank) & first_lanes(n_left - cell)
        store(table.keys, cell, where(is_threshold, rank + ((index << DRAW_SHIFT) - 1), FORBIDDEN))
        store(node.weight_sums, cell, load(sweep.left_weights, first + cell))
        store(node.count_sums, cell, convert(iota() + (first + cell + 1), np.float64))
