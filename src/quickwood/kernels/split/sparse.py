"""One column of a sparse matrix as a node sees it: the entries that lie in the node's rows.

A large node walks the column and keeps the entries of its own rows. A small node sorts all its
rows' entries by column once, and so learns which columns are worth drawing at all.
"""

import numpy as np

from ..language.access import append, gather, load, store
from ..language.compiler import helper
from ..language.loops import first_lanes, strides
from ..language.memory import Floats, Ints, Longs, Struct, view
from ..language.vectors import convert, iota, maximum, minimum, splat, where
from ..sort import ROW_BITS, ROW_MASK, sort_by_rank
from .column import Draw, threshold_within
from .node import Node
from .order import Order, places_of


class SparseRanks(Struct):
    """A matrix's entries by column and by row, each as its rank above its row or column."""

    column_starts: Longs
    by_column: Longs
    row_starts: Longs
    by_row: Longs
    zero: int  # the rank of 0
    values: Floats  # of each rank
    by_row_below: int  # nodes with fewer rows sort their entries
    dense_below: int  # nodes with fewer rows spell out their zeros


class SparseView(Struct):
    table: SparseRanks
    # For a large node: each of its rows' position, counted from `origin`. Other rows have less.
    positions: Ints
    origin: int
    next_origin: int
    n_rows: int
    # For a small node: its entries; and their numbers below their columns' places, sorted.
    entries: Longs
    n_entries: int
    slots: Ints
    index: Longs
    unsorted: Longs
    spare: Longs
    firsts: Longs  # where each slot starts in the index


@helper
def index_rows(sparse: SparseView, node: Node, order: Order) -> None:
    """Sort a small node's entries by their column's place in its order, and queue those columns."""
    table, count = sparse.table, 0
    for position in range(node.count):
        row = node.rows[position] & ROW_MASK
        for i in range(table.row_starts[row], table.row_starts[row + 1]):
            entry = table.by_row[i]
            sparse.entries[count] = entry & ~ROW_MASK | position
            sparse.slots[count] = order.slots[entry & ROW_MASK]
            count += sparse.slots[count] >= 0
    for i in strides(0, count):
        places = convert(places_of(order, load(sparse.slots, i)), np.int64)
        store(sparse.unsorted, i, places << ROW_BITS | convert(iota() + i, np.int64))
    index, previous, n_queued = sort_by_rank(sparse.unsorted, count, sparse.spare), -1, 0
    for i in range(count):
        place, slot = index[i] >> ROW_BITS, sparse.slots[index[i] & ROW_MASK]
        order.queue[n_queued] = slot
        sparse.firsts[slot] = where(place != previous, i, sparse.firsts[slot])
        n_queued, previous = n_queued + (place != previous), place
    sparse.index, sparse.n_entries = index, count
    order.n_queued = order.n_available = n_queued


@helper
def open_node(sparse: SparseView, node: Node, order: Order) -> None:
    if node.count < sparse.table.by_row_below:
        index_rows(sparse, node, order)
        return
    if sparse.next_origin + node.count >= 2**31:
        for row in range(sparse.n_rows):
            sparse.positions[row] = 0
        sparse.next_origin = 1
    origin, rows, positions = sparse.next_origin, node.rows, sparse.positions
    sparse.origin, sparse.next_origin = origin, origin + node.count
    for position in range(node.count):
        positions[rows[position] & ROW_MASK] = origin + position


@helper
def gather_entries(sparse: SparseView, node: Node, order: Order, feature: int, into: Longs) -> int:
    """List a feature's entries in the node as rank above position, and count them."""
    table, count = sparse.table, 0
    if node.count < table.by_row_below:
        first = sparse.firsts[order.slots[feature]]
        index = sparse.index[first:]
        while first + count < sparse.n_entries and (index[count] ^ index[0]) >> ROW_BITS == 0:
            into[count] = sparse.entries[index[count] & ROW_MASK]
            count += 1
        return count
    end = table.column_starts[feature + 1]
    for i in strides(table.column_starts[feature], end):
        found = (
            gather(view(sparse.positions, np.uint8), table.by_column[i:], 4, np.int32)
            - sparse.origin
        )
        is_inside = first_lanes(end - i) & (found >= 0)
        count = append(
            into, count, load(table.by_column, i) & ~ROW_MASK | convert(found, np.int64), is_inside
        )
    return count


@helper
def describe_entries(
    table: SparseRanks, node: Node, draw: Draw, entries: Longs, seed: int, is_random: bool
) -> int:
    """Find the draw's range and, if wanted, cut it at random. Return the rank that 0 then has."""
    count, low, high = draw.n_entries, ROW_MASK, -1
    for i in range(count):
        low, high = minimum(low, entries[i] >> ROW_BITS), maximum(high, entries[i] >> ROW_BITS)
    draw.is_two_valued = (low == high) | is_random
    if count < node.count:
        low, high = minimum(low, table.zero), maximum(high, table.zero)
    draw.low, draw.high = low, high
    if not is_random or low == high:
        return table.zero
    draw.threshold = threshold_within(table.values[low], table.values[high], seed, draw.feature)
    draw.low, draw.high, zero, n_kept = 0, 1, draw.threshold < 0, 0
    for i in range(count):  # only the entries across the threshold from 0 still matter
        side = table.values[entries[i] >> ROW_BITS] > draw.threshold
        entries[n_kept] = side << ROW_BITS | entries[i] & ROW_MASK
        n_kept += side != zero
    draw.n_entries = n_kept
    return zero


@helper
def spell_out(entries: Longs, n_entries: int, zero: int, count: int, into: Ints) -> None:
    """A rank for every row. Lanes past the last row repeat the first."""
    for i in strides(0, count):
        store(into, i, splat(np.int32(zero)))
    for i in range(n_entries):
        into[entries[i] & ROW_MASK] = entries[i] >> ROW_BITS
    if n_entries == count:
        store(into, count, splat(np.int32(into[0])))
