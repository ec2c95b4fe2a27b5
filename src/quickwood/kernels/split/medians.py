"""Absolute error, whose best constant is a weighted median rather than a mean.

Rows join a child one by one, in the feature's order. A tree of partial sums over the target's
order, eight branches to a vector, adds a row or finds the median in O(log n) without a branch.
"""

from ..language.access import load, store
from ..language.compiler import helper, inline
from ..language.loops import padded, strides
from ..language.memory import Floats, Ints, Longs, Struct
from ..language.vectors import LANES, bit_count, bits, iota, maximum, minimum, splat, where
from ..sort import ROW_BITS, ROW_MASK, sort_by_rank
from .candidates import Candidates
from .judge import TIE
from .node import Node
from .sweeps import Sweep

LANE_BITS = 3


class Medians(Struct):
    is_monotonic: bool
    n_rows: int
    target_ranks: Ints  # outputs x rows
    # Outputs x the node's rows:
    positions: Ints  # the rows in the target's order
    places: Ints  # each row's place in the target's order
    ordered: Floats  # the targets in that order
    # The tree of sums. Each vector holds, for its eight branches, the sum of those before it.
    level_starts: Longs
    weights: Floats
    totals: Floats


@helper
def find_medians(medians: Medians, node: Node, items: Longs, spare: Longs) -> None:
    """Replace the node's means by medians, and its loss by the absolute error."""
    count, stride, weights = node.count, node.bag.stride, node.weights
    node.loss, half = 0.0, node.weight / 2
    for output in range(node.n_channels):
        targets = weights[(output + 1) * stride :]
        ranks = medians.target_ranks[output * medians.n_rows :]
        for i in range(count):
            items[i] = ranks[node.rows[i] & ROW_MASK] << ROW_BITS | i
        in_order = sort_by_rank(items, count, spare)
        middle, reached = 0, weights[in_order[0] & ROW_MASK]
        while reached < half * (1 - TIE) and middle + 1 < count:
            middle += 1
            reached += weights[in_order[middle] & ROW_MASK]
        # When the weight divides evenly, the median is midway between the two halves.
        following = minimum(middle + (reached <= half * (1 + TIE)), count - 1)
        median = (
            targets[in_order[middle] & ROW_MASK] / 2 + targets[in_order[following] & ROW_MASK] / 2
        )
        node.planes[output + 1].mean = median
        for place in range(count):
            i = in_order[place] & ROW_MASK
            medians.places[output * stride + i] = place
            medians.positions[output * stride + place] = i
            medians.ordered[output * stride + place] = targets[i]
            node.loss += weights[i] * maximum(targets[i] - median, median - targets[i])


@inline
def clear_sums(medians: Medians, count: int) -> int:
    """Lay out an empty tree over `count` places, and return its number of levels."""
    n_levels, size = 0, 0
    while n_levels == 0 or count > 1:
        medians.level_starts[n_levels] = size
        n_levels, size, count = n_levels + 1, size + padded(count), padded(count) >> LANE_BITS
    for i in strides(0, size):
        store(medians.weights, i, splat(0.0))
        store(medians.totals, i, splat(0.0))
    return n_levels


@inline
def descend(medians: Medians, n_levels: int, count: int, weight: float) -> tuple[int, float, float]:
    """The place at which the weights reach `weight`, how much of that is left for it to give, and
    the total of the places before it."""
    place, total = 0, 0.0
    for level in range(n_levels - 1, -1, -1):
        at = medians.level_starts[level] + (place << LANE_BITS)
        branch = bit_count(bits(load(medians.weights, at) < weight) >> 1)
        weight, total = weight - medians.weights[at + branch], total + medians.totals[at + branch]
        place = minimum((place << LANE_BITS) + branch, count - 1 >> LANE_BITS * level)
    return place, weight, total


@helper
def grow_child(
    medians: Medians, sweep: Sweep, node: Node, output: int, items: Longs, step: int
) -> None:
    """Grow the left child (step 1) or the right one (step -1), noting its losses."""
    count = node.count
    weights = medians.weights
    totals = medians.totals
    starts = medians.level_starts
    places = medians.places[output * node.bag.stride :]
    ordered = medians.ordered[output * node.bag.stride :]
    n_levels, weight, total = clear_sums(medians, count), 0.0, 0.0
    centre = node.planes[output + 1].mean
    i, found = (0, sweep.left_medians) if step > 0 else (count - 1, sweep.right_medians)
    for _n in range(count - 1):
        row = items[i] & ROW_MASK
        place, w = places[row], node.weights[row]
        amount = w * (ordered[place] - centre)
        weight, total = weight + w, total + amount
        for level in range(n_levels):
            at, is_after = starts[level] + (place & -LANES), iota() > place & LANES - 1
            store(weights, at, load(weights, at) + where(is_after, splat(w), 0.0))
            store(totals, at, load(totals, at) + where(is_after, splat(amount), 0.0))
            place >>= LANE_BITS
        i += step
        if (items[i] ^ items[i - step]) >> ROW_BITS:
            cell = minimum(i, i - step)
            place, remaining, total_below = descend(medians, n_levels, count, weight / 2)
            sweep.losses[cell] += (
                total - 2 * total_below - 2 * remaining * (ordered[place] - centre)
            )
            if medians.is_monotonic:
                place, _, _ = descend(medians, n_levels, count, weight / 2 * (1 - TIE))
                following, _, _ = descend(medians, n_levels, count, weight / 2 * (1 + TIE))
                found[cell] = ordered[place] / 2 + ordered[following] / 2


@helper
def sweep_medians(medians: Medians, sweep: Sweep, node: Node, items: Longs) -> None:
    weight = 0.0
    for i in range(node.count):
        weight += node.weights[items[i] & ROW_MASK]
        sweep.left_weights[i], sweep.losses[i] = weight, 0.0
    for output in range(node.n_channels):
        grow_child(medians, sweep, node, output, items, 1)
        grow_child(medians, sweep, node, output, items, -1)


@helper
def weigh_pairs(medians: Medians, table: Candidates, node: Node, ranks: Ints) -> None:
    """The losses of the candidates that `tally_pairs` made from these ranks, without any median.

    Each gap between two neighbouring targets is crossed by the lighter part of a child's weight.
    """
    size, base = padded(node.count), 0
    table.losses, table.has_losses = table.right_gains, True
    for cell in strides(0, table.size):
        base = where(cell - base == size, cell, base)
        cuts, left, loss = load(ranks, cell) + 1, load(node.weight_sums, cell), splat(0.0)
        right = node.weight - left
        for output in range(node.n_channels):
            positions = medians.positions[output * node.bag.stride :]
            ordered = medians.ordered[output * node.bag.stride :]
            left_below, below = splat(0.0), 0.0
            for place in range(node.count - 1):
                weight = node.weights[positions[place]]
                left_below = where(
                    cuts > ranks[base + positions[place]], left_below + weight, left_below
                )
                below += weight
                right_below = below - left_below
                lighter = minimum(left_below, left - left_below) + minimum(
                    right_below, right - right_below
                )
                loss += lighter * (ordered[place + 1] - ordered[place])
        store(table.losses, cell, loss)
