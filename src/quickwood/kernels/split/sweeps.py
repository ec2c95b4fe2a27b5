"""Candidates whose losses come ready-made from a sweep over all the node's rows in order of rank.

Absolute error has no other way. And among hundreds of classes, summing each for every candidate
would cost far more than a sort: a row that joins a child changes only its own class's term.
"""

import numpy as np

from ..language.compiler import helper, inline
from ..language.memory import Floats, Ints, Longs, Struct
from ..language.vectors import (
    FloatLanes,
    convert,
    cumsum,
    first_lanes,
    iota,
    load,
    maximum,
    minimum,
    padded,
    splat,
    splat_last,
    store,
    strides,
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
    labels: Ints
    joined: Floats  # the weight of a row's class in its child, before it joins
    right_losses: Floats
    class_weights: Floats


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


@helper
def grow_child(sweep: Sweep, node: Node, step: int, losses: Floats) -> None:
    """Add rows from the front (step 1) or from the back (step -1), noting the loss after each."""
    count, weights, joined, totals = (
        node.count,
        sweep.left_weights,
        sweep.joined,
        sweep.class_weights,
    )
    for channel in range(1, node.n_channels + 1):
        totals[node.planes[channel].label] = 0.0
    row = 0 if step > 0 else count - 1
    for i in range(count):
        weights[i], joined[i] = sweep.weights[row], totals[sweep.labels[row]]
        totals[sweep.labels[row]] += sweep.weights[row]
        row += step
    weight = terms = splat(0.0)
    for i in strides(0, count):
        added, before = load(weights, i), load(joined, i)
        weight = splat_last(weight) + cumsum(added)
        terms = splat_last(terms) + cumsum(term(node, before + added) - term(node, before))
        store(weights, i, weight)
        store(
            losses, i, term(node, weight) - terms if node.is_log_loss else weight - terms / weight
        )


@helper
def sweep_classes(sweep: Sweep, node: Node, items: Longs) -> None:
    for i in range(node.count):
        position = items[i] & ROW_MASK
        sweep.weights[i], sweep.labels[i] = node.weights[position], node.rows[position] >> ROW_BITS
    grow_child(sweep, node, -1, sweep.right_losses)
    grow_child(sweep, node, 1, sweep.losses)
    for i in range(node.count - 1):
        sweep.losses[i] += sweep.right_losses[node.count - 2 - i]


@helper
def tally_sweep(
    table: Candidates, node: Node, sweep: Sweep, index: int, items: Longs, first: int
) -> None:
    """Fill the table with the thresholds from the first-th row on. Items hold offsets, plus 1."""
    n_left = node.count - 1 - first
    table.size, table.has_losses = padded(minimum(n_left, table.capacity)), True
    table.losses = sweep.losses[first:]
    table.left_medians, table.right_medians = (
        sweep.left_medians[first:],
        sweep.right_medians[first:],
    )
    for cell in strides(0, table.size):
        rank, next_rank = (
            load(items, first + cell) >> ROW_BITS,
            load(items, first + cell + 1) >> ROW_BITS,
        )
        is_threshold = (rank < next_rank) & first_lanes(n_left - cell)
        store(table.keys, cell, where(is_threshold, rank + ((index << DRAW_SHIFT) - 1), FORBIDDEN))
        store(node.weight_sums, cell, load(sweep.left_weights, first + cell))
        store(node.count_sums, cell, convert(iota() + (first + cell + 1), np.float64))
