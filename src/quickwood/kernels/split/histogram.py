"""Candidates for a node of many rows: the edges of a histogram over each draw's range of ranks.

The lowest and the highest rank have a cell to themselves, since they often hold most of the rows
(zeros, missing values). With ranks 10..20 and a shift of 2, the cells are

    10 | 11-14 | 15-18 | 19 | 20

With a shift of 0 every threshold is an edge. Otherwise `ceilings` finds the cells to look into.
"""

import numpy as np

from ..language.access import (
    QUAD,
    load,
    load_quads,
    scatter_add,
    scatter_add_quads,
    store,
    store_quads,
)
from ..language.compiler import helper, inline
from ..language.loops import first_lanes, padded, strides
from ..language.memory import Floats, Ints, Records, Struct
from ..language.vectors import (
    absolute,
    bit_length,
    convert,
    cumsum,
    iota,
    maximum,
    minimum,
    splat,
    splat_last,
    where,
)
from ..sort import ROW_BITS
from .candidates import Candidates, make_keys
from .column import Draw
from .node import Node

BLOCK = 128  # rows binned at a time


class Histogram(Struct):
    cells: Ints  # draws x BLOCK
    # Unless rows are grouped by class, one addition bins a row's weight, residual, loss and
    # absolute residual together. The last two serve the ceilings.
    row_quads: Floats
    quads: Floats  # all zero between uses
    losses: Floats
    paths: Floats  # channels x cells


@inline
def choose_cells(draw: Draw, node: Node, capacity: int) -> None:
    """One cell a rank if that is cheap, or else a few times the square root of the rows.

    That many cells leave few to be looked into, even when the target is noise.
    """
    span = draw.high - draw.low
    wanted = (bit_length(node.count) + 1) // 2 + where(node.n_channels > 3, 1, 2)
    wanted = minimum(wanted, bit_length(capacity) - 2)
    is_cheap = span <= maximum(node.count >> 1, 1 << wanted)
    draw.shift = where(is_cheap & (span < capacity), 0, bit_length(span) - wanted)
    draw.n_cells = ((span - 2 + (1 << draw.shift)) >> draw.shift) + 2


@inline
def find_cells(
    cells: Ints, node: Node, draw: Draw, begin: int, end: int, class_stride: int
) -> None:
    """Rows past the end land in the draw's last cell, which nothing reads."""
    lift = (1 << draw.shift) - 1 - draw.low
    for row in strides(begin, end):
        ranks, live = load(draw.ranks, row), first_lanes(end - row)
        cell = where(live & (ranks < draw.high), (ranks + lift) >> draw.shift, draw.n_cells - 1)
        label = where(live, convert(load(node.rows, row) >> ROW_BITS, np.int32), 0)
        store(cells, row - begin, cell + draw.first_cell + label * class_stride)


@helper
def bin_amounts(
    histogram: Histogram,
    node: Node,
    drawn: Records[Draw],
    n_drawn: int,
    amounts: Floats,
    sums: Floats,
    class_stride: int,
) -> None:
    # Finding a block's cells first lets the CPU see which additions collide, and taking turns
    # among the draws hides the wait when they do.
    for begin in range(0, node.count, BLOCK):
        end = minimum(begin + BLOCK, node.count)
        for i in range(n_drawn):
            find_cells(histogram.cells[i * BLOCK :], node, drawn[i], begin, end, class_stride)
        for row in strides(begin, end):
            for i in range(n_drawn):
                cells = histogram.cells[i * BLOCK + row - begin :]
                scatter_add(sums, cells, amounts[row:])


@helper
def bin_residuals(
    histogram: Histogram, node: Node, drawn: Records[Draw], n_drawn: int, channel: int
) -> None:
    for begin in range(0, node.count, BLOCK):
        end = minimum(begin + BLOCK, node.count)
        for i in range(n_drawn):
            find_cells(histogram.cells[i * BLOCK :], node, drawn[i], begin, end, 0)
        for row in strides(begin, end):
            weight, residual = load(node.weights, row), load(node.planes[channel].amounts, row)
            store_quads(
                histogram.row_quads, weight, residual, load(node.losses, row), absolute(residual)
            )
            for i in range(n_drawn):
                cells = histogram.cells[i * BLOCK + row - begin :]
                scatter_add_quads(histogram.quads, cells, histogram.row_quads)


@inline
def unpack_quads(histogram: Histogram, node: Node, channel: int, size: int) -> None:
    zero = splat(0.0)
    for cell in strides(0, size):
        weight, residual, loss, path = load_quads(histogram.quads, cell * QUAD)
        store(node.weight_sums, cell, weight)
        store(node.planes[channel].sums, cell, residual)
        store(histogram.losses, cell, loss)
        store(histogram.paths, channel * node.stride + cell, path)
        store_quads(histogram.quads[cell * QUAD :], zero, zero, zero, zero)


@helper
def clear(node: Node, begin: int, end: int) -> None:
    for plane in range(node.first_plane, node.n_planes):
        sums = node.planes[plane].sums
        for i in strides(begin, end):
            store(sums, i, splat(0.0))


@inline
def accumulate(node: Node, begin: int, end: int) -> None:
    """Turn each cell's own sums into sums of all cells up to it."""
    for plane in range(node.first_plane, node.n_planes):
        sums, carried = node.planes[plane].sums, splat(0.0)
        for i in strides(begin, end):
            within = cumsum(load(sums, i))
            store(sums, i, within + carried)
            carried += splat_last(within)


@helper
def tally_histograms(
    table: Candidates, histogram: Histogram, node: Node, draws: Records[Draw], first: int, end: int
) -> int:
    """Fill the table from draws first..end, and return the first that did not fit."""
    last, size = first, 0
    while last < end:
        draw = draws[last]
        choose_cells(draw, node, table.capacity)
        if size + draw.n_cells > table.capacity:
            break
        draw.first_cell = size
        for i in strides(0, draw.n_cells):
            offsets = minimum((iota() + i) << draw.shift, draw.high - draw.low - 1)
            store(table.keys, size + i, make_keys(last, offsets, first_lanes(draw.n_cells - 1 - i)))
        last, size = last + 1, size + padded(draw.n_cells)
    table.size, drawn, n_drawn = size, draws[first:], last - first

    if node.by_class or node.counts_rows:
        clear(node, 0, size)
    if node.by_class:
        bin_amounts(histogram, node, drawn, n_drawn, node.weights, node.label_sums, node.stride)
    else:
        for channel in range(1, node.n_channels + 1):
            bin_residuals(histogram, node, drawn, n_drawn, channel)
            unpack_quads(histogram, node, channel, size)
    if node.counts_rows:
        bin_amounts(histogram, node, drawn, n_drawn, node.ones, node.count_sums, 0)
    for i in range(n_drawn):
        accumulate(node, drawn[i].first_cell, drawn[i].first_cell + drawn[i].n_cells)
    return last
