"""Candidates from a list of rows: sort them by rank, and sum them in that order."""

import numpy as np

from ..language.access import append, load, prefetch
from ..language.compiler import helper, inline
from ..language.loops import first_lanes, strides
from ..language.memory import Ints, Longs, view
from ..language.vectors import LANES, convert, iota, maximum, where
from ..sort import ROW_BITS, ROW_MASK, sort_by_rank
from .candidates import DRAW_SHIFT, Candidates, pad_table
from .column import AHEAD
from .judge import TIE, Judge, judge_candidates
from .node import Node

COLD_POSITIONS = 2**15  # in a node this large, rows in order of rank are mostly out of the cache


@helper
def pick_rows(ranks: Ints, count: int, low: int, high: int, items: Longs) -> int:
    """List the positions with low < rank <= high, each below its rank."""
    n_items = 0
    for i in strides(0, count):
        chunk = load(ranks, i)
        inside = (chunk > low) & (chunk <= high) & first_lanes(count - i)
        packed = convert(chunk - low, np.int64) << ROW_BITS | convert(iota() + i, np.int64)
        n_items = append(items, n_items, packed, inside)
    return n_items


@inline
def running_cell(table: Candidates) -> int:
    """A cell past the candidates, for the sums on the left as rows come and go."""
    return table.capacity + LANES


@inline
def move_row(node: Node, position: int, cell: int, step: int) -> None:
    if node.by_class:
        label = node.rows[position] >> ROW_BITS
        node.label_sums[label * node.stride + cell] += node.weights[position] * step
    else:
        for plane in range(node.n_channels + 1):
            node.planes[plane].sums[cell] += node.planes[plane].amounts[position] * step
    if node.counts_rows:
        node.count_sums[cell] += step


@inline
def ask_for_rows(node: Node, items: Longs) -> None:
    """Start to load what `move_row` will read for a vector of items."""
    prefetch(view(node.weights, np.uint8), items, 8)
    if node.by_class:
        prefetch(view(node.rows, np.uint8), items, 8)
    else:
        prefetch(view(node.residuals, np.uint8), items, 8)


@helper
def search_sorted(
    judge: Judge,
    table: Candidates,
    node: Node,
    index: int,
    origin: int,
    items: Longs,
    count: int,
    step: int,
) -> None:
    """Add the thresholds among sorted items to the candidates, judging those whenever they fill.

    Items hold their ranks less `origin`. With step 1 they join the running sums from the lowest
    up, and with step -1 they leave them from the highest down.
    """
    draw, running, i = judge.drawn[index], running_cell(table), where(step > 0, 0, count - 1)
    is_cold = node.count >= COLD_POSITIONS
    for n_left in range(count - 1, -1, -1):
        item = items[i]
        if is_cold and n_left % LANES == 0 and n_left > AHEAD:
            ask_for_rows(node, items[i + step * AHEAD - (step > 0) * LANES :])
        move_row(node, item & ROW_MASK, running, step)
        i += step
        cut = (item >> ROW_BITS) + origin - (step < 0)
        if (n_left and (items[i] ^ item) >> ROW_BITS == 0) or not draw.low <= cut < draw.high:
            continue
        if table.size == table.capacity:
            judge_candidates(judge, table, node)
        for plane in range(node.first_plane, node.n_planes):
            node.planes[plane].sums[table.size] = node.planes[plane].sums[running]
        table.keys[table.size] = index << DRAW_SHIFT | cut - draw.low
        table.size += 1
    if judge.is_monotonic:  # that is checked a vector at a time, for one draw
        pad_table(table)


@inline
def could_win(judge: Judge, node: Node, entries: Longs, count: int) -> bool:
    """Whether a threshold among a sparse column's entries could beat the best so far.

    It parts some of the entries from the rest of the node, so under squared loss it gains at most
    their own loss, times the node's weight over that of the rest.
    """
    if node.is_log_loss:
        return True
    weight = above = below = 0.0
    for i in range(count):
        position = entries[i] & ROW_MASK
        weight += node.weights[position]
        if node.by_class:
            is_last = node.rows[position] >> ROW_BITS == node.planes[node.n_channels].label
            above += node.weights[position] * is_last
        else:
            is_above = node.planes[1].amounts[position] > 0
            above += node.losses[position] * is_above
            below += node.losses[position] * (not is_above)
    if node.by_class:
        if node.n_channels > 2:
            return True
        above, below = above * node.planes[2].unit_loss, (weight - above) * node.planes[1].unit_loss
    # Along one axis, residuals of opposite signs can only cancel.
    loss = maximum(above, below) if node.n_channels == 1 + node.by_class else above + below
    return loss * node.weight >= (judge.gain + node.loss * TIE / 2) * maximum(
        node.weight - weight, 0.0
    )


@helper
def search_entries(judge: Judge, table: Candidates, node: Node, index: int, spare: Longs) -> None:
    """A sparse column's thresholds: negative entries go left, or positive ones go right."""
    draw, running = judge.drawn[index], running_cell(table)
    entries, count, n_negative = view(draw.ranks, np.int64), draw.n_entries, 0
    if not (draw.is_two_valued or could_win(judge, node, entries, count)):
        return
    items = entries if draw.is_two_valued else sort_by_rank(entries, count, spare)
    while n_negative < count and items[n_negative] >> ROW_BITS < draw.zero:
        n_negative += 1
    if n_negative:
        for plane in range(node.first_plane, node.n_planes):
            node.planes[plane].sums[running] = 0.0
        search_sorted(judge, table, node, index, 0, items, n_negative, 1)
    for plane in range(node.first_plane, node.n_planes):
        node.planes[plane].sums[running] = node.planes[plane].total
    search_sorted(judge, table, node, index, 0, items[n_negative:], count - n_negative, -1)
