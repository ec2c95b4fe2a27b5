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
from ..language.memory import Floats, Ints, Records, Struct, on_stack, view
from ..language.vectors import (
    LANES,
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
from .node import WEIGHT, Node, holds_integers
from .sides import sum_left

BLOCK = 128  # rows binned at a time
CELLS_STRIDE = BLOCK + LANES
# Of binning a row and of starting a sum, as multiples of adding a row to that sum.
BIN_COST, SUM_COST = 7, 48
QUAD_ROOM = QUAD * LANES
ONE_ROW = 2.0**26  # what a row adds to its weight, if both are summed at once
COPIES, COPY_COST = 4, 4  # of the cells, which pay from so many rows for each cell


class Histogram(Struct):
    binned: Records[Draw]
    cells: Ints  # those draws x CELLS_STRIDE
    class_starts: Ints  # of a block's rows
    copy_stride: int
    row_mark: float  # what is added to every weight
    # Unless rows are grouped by class, one addition bins a row's weight, residual, loss and
    # absolute residual together. The last two serve the ceilings.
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
def has_few_ranks(draw: Draw, node: Node) -> bool:
    """Whether it is quicker to sum the left side of each threshold in turn."""
    n_planes = node.n_planes - node.first_plane
    cost = node.count * (1 + node.counts_rows if node.by_class else n_planes) + SUM_COST * n_planes
    return (draw.shift == 0) & ((draw.high - draw.low) * cost < BIN_COST * node.count)


@inline
def find_cells(
    histogram: Histogram, node: Node, n_binned: int, begin: int, end: int, class_stride: int
) -> None:
    """For a block of rows. Those past its end land in a draw's last cell, which nothing reads."""
    for row in strides(begin, end):
        label = convert(load(node.rows, row) >> ROW_BITS, np.int32)
        copy = (iota() & COPIES - 1) * histogram.copy_stride
        store(histogram.class_starts, row - begin, label * class_stride + copy)
    for i in range(n_binned):
        draw, cells = histogram.binned[i], histogram.cells[i * CELLS_STRIDE :]
        lift, last = (1 << draw.shift) - 1 - draw.low, draw.n_cells - 1
        for row in strides(0, end - begin):
            ranks = load(draw.ranks, begin + row)
            cell = where(ranks < draw.high, (ranks + lift) >> draw.shift, last)
            store(cells, row, cell + draw.first_cell + load(histogram.class_starts, row))
        store(cells, end - begin, splat(np.int32(draw.first_cell + last)))


@helper
def bin_amounts(
    histogram: Histogram,
    node: Node,
    n_binned: int,
    amounts: Floats,
    sums: Floats,
    class_stride: int,
) -> None:
    marked = view(on_stack(LANES), np.float64)
    # Finding a block's cells first lets the CPU see which additions collide, and taking turns
    # among the draws hides the wait when they do.
    for begin in range(0, node.count, BLOCK):
        end = minimum(begin + BLOCK, node.count)
        find_cells(histogram, node, n_binned, begin, end, class_stride)
        for row in strides(begin, end):
            store(marked, 0, load(amounts, row) + histogram.row_mark)
            for i in range(n_binned):
                scatter_add(sums, histogram.cells[i * CELLS_STRIDE + row - begin :], marked)


@helper
def bin_residuals(histogram: Histogram, node: Node, n_binned: int, channel: int) -> None:
    quads = view(on_stack(QUAD_ROOM), np.float64)
    for begin in range(0, node.count, BLOCK):
        end = minimum(begin + BLOCK, node.count)
        find_cells(histogram, node, n_binned, begin, end, 0)
        for row in strides(begin, end):
            weight, residual = load(node.weights, row), load(node.planes[channel].amounts, row)
            marked = weight + histogram.row_mark
            store_quads(quads, marked, residual, load(node.losses, row), absolute(residual))
            for i in range(n_binned):
                cells = histogram.cells[i * CELLS_STRIDE + row - begin :]
                scatter_add_quads(histogram.quads, cells, quads)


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
def merge_copies(node: Node, size: int) -> None:
    for plane in range(node.first_plane, node.n_planes):
        sums = node.planes[plane].sums
        for copy in range(1, COPIES):
            for i in strides(0, size):
                store(sums, i, load(sums, i) + load(sums, copy * size + i))


@inline
def take_out_counts(node: Node, size: int) -> None:
    for plane in range(node.first_plane, node.n_channels + 1 if node.by_class else 1):
        sums = node.planes[plane].sums
        for i in strides(0, size):
            rows = convert(convert(load(sums, i) * (1 / ONE_ROW), np.int32), np.float64)
            store(sums, i, load(sums, i) - rows * ONE_ROW)
            store(node.count_sums, i, load(node.count_sums, i) + rows)


@inline
def accumulate(node: Node, begin: int, end: int) -> None:
    """Turn each cell's own sums into sums of all cells up to it."""
    for plane in range(node.first_plane, node.n_planes):
        sums, carried = node.planes[plane].sums, splat(0.0)
        for i in strides(begin, end):
            within = cumsum(load(sums, i))
            store(sums, i, within + carried)
            carried += splat_last(within)


@inline
def fill_cells(histogram: Histogram, node: Node, n_binned: int, size: int, capacity: int) -> None:
    """Give each cell of the binned draws the sums of its own rows."""
    # Rows of one value would wait for each other, so in a large node they fill separate copies.
    is_large = node.count * n_binned > COPY_COST * size * node.n_channels
    has_copies = node.by_class and is_large and COPIES * size <= capacity
    histogram.copy_stride = size * has_copies
    if node.by_class or node.counts_rows:
        clear(node, 0, COPIES * size if has_copies else size)
    # Whole weights leave room in a float for the rows to be counted in the same addition.
    counts_along = node.counts_rows & holds_integers(node, WEIGHT) & (node.weight < ONE_ROW)
    histogram.row_mark = ONE_ROW * counts_along
    if node.by_class and n_binned:
        bin_amounts(histogram, node, n_binned, node.weights, node.label_sums, node.stride)
    for channel in range(1, 1 if node.by_class or not n_binned else node.n_channels + 1):
        bin_residuals(histogram, node, n_binned, channel)
        unpack_quads(histogram, node, channel, size)
    if node.counts_rows and n_binned and not counts_along:
        bin_amounts(histogram, node, n_binned, node.ones, node.count_sums, 0)
    if has_copies:
        merge_copies(node, size)
    if counts_along and n_binned:
        take_out_counts(node, size)


@helper
def tally_histograms(
    table: Candidates, histogram: Histogram, node: Node, draws: Records[Draw], first: int, end: int
) -> int:
    """Fill the table from draws first..end, and return the first that did not fit."""
    last, size, n_binned = first, 0, 0
    while last < end:
        draw = draws[last]
        choose_cells(draw, node, table.capacity)
        if size + draw.n_cells > table.capacity:
            break
        draw.first_cell = size
        histogram.binned[n_binned] = draw
        n_binned += not has_few_ranks(draw, node)
        for i in strides(0, draw.n_cells):
            offsets = minimum((iota() + i) << draw.shift, draw.high - draw.low - 1)
            store(table.keys, size + i, make_keys(last, offsets, first_lanes(draw.n_cells - 1 - i)))
        last, size = last + 1, size + padded(draw.n_cells)
    table.size = size
    fill_cells(histogram, node, n_binned, size, table.capacity)
    for i in range(first, last):
        draw = draws[i]
        if has_few_ranks(draw, node):
            for cell in range(draw.high - draw.low):
                sum_left(node, draw.ranks, draw.low + cell, draw.first_cell + cell)
        else:
            accumulate(node, draw.first_cell, draw.first_cell + draw.n_cells)
    return last
