"""One feature as a node sees it: a rank for each of the node's rows."""

import numpy as np

from .. import random
from ..language.access import gather, load, prefetch, store
from ..language.compiler import helper, inline
from ..language.loops import first_lanes, padded, strides
from ..language.memory import CACHE_LINE, Bytes, Floats, Ints, Longs, Struct, on_stack, view
from ..language.vectors import (
    LANES,
    IntLanes,
    bits,
    convert,
    lane_max,
    lane_min,
    maximum,
    minimum,
    splat,
    where,
)
from ..levels import Levels, count_levels
from ..matrix import Matrix
from ..ranks import MAX_WIDTH, Column, Ranks
from ..sort import ROW_MASK
from .node import Node

UNSEEN, GOES_RIGHT, GOES_LEFT = 0, 1, 2
COLD_ROWS = 1024  # so many rows are unlikely to be cached,
AHEAD = 3 * LANES  # and are asked for this much sooner


class Draw(Struct):
    """A drawn feature. One with missing values is drawn twice, once for each way they can go."""

    feature: int
    missing: int
    low: int
    high: int
    ranks: Ints  # valid until the next batch
    n_entries: int  # of a sparse column, with
    zero: int  # the rank of its other rows
    is_two_valued: bool  # so its entries all have one rank
    threshold: float  # if that was drawn at random
    # Its place among the candidates:
    first_cell: int
    n_cells: int
    shift: int


@inline
def fetch(column: Column, cells: Bytes, rows: Longs, step: int) -> IntLanes:
    return gather(cells, rows, step, np.int32) & column.mask


@inline
def fetch_column(column: Column, cells: Bytes, node: Node, width: int, into: Ints) -> None:
    for i in strides(0, node.count):
        store(into, i, fetch(column, cells, node.rows[i:], width))


@inline
def fetch_ranks(table: Ranks, node: Node, features: Longs, n_features: int, into: Ints) -> None:
    """Features x the node's rows, in whole vectors."""
    count, size, rows = node.count, padded(node.count), node.rows
    if count >= table.by_row_below:
        for f in range(n_features):
            column = table.columns[features[f]]
            cells, to = table.by_column[column.column_start :], into[f * size :]
            if column.width == 1:  # a known width needs no multiplication
                fetch_column(column, cells, node, 1, to)
            elif column.width == 2:
                fetch_column(column, cells, node, 2, to)
            else:
                fetch_column(column, cells, node, MAX_WIDTH, to)
        return
    starts, last = on_stack(LANES), table.row_bytes - MAX_WIDTH
    is_cold = count >= COLD_ROWS and table.row_bytes < CACHE_LINE * n_features // 2
    for i in strides(0, count):
        store(starts, 0, (load(rows, i) & ROW_MASK) * (table.row_bytes & ROW_MASK))
        if is_cold and i + AHEAD < count:
            for line in range(0, last + CACHE_LINE, CACHE_LINE):
                prefetch(table.by_row[minimum(line, last) :], rows[i + AHEAD :], table.row_bytes)
        for f in range(n_features):
            column = table.columns[features[f]]
            store(into, f * size + i, fetch(column, table.by_row[column.row_offset :], starts, 1))


@inline
def copy_ranks(fetched: Ints, count: int, into: Ints) -> tuple[int, int]:
    """Return the lowest and highest rank. Lanes past the last row repeat the first."""
    last, first = count - 1 & -LANES, splat(np.int32(fetched[0]))
    low = high = where(first_lanes(count - last), load(fetched, last), first)
    store(into, last, low)
    for i in strides(0, last):
        ranks = load(fetched, i)
        store(into, i, ranks)
        low, high = minimum(low, ranks), maximum(high, ranks)
    return lane_min(low), lane_max(high)


@helper
def place_levels(places: Ints, n_levels: int, count: int, ranks: Ints) -> tuple[int, int]:
    """Replace each level by its place in the tree's order. NaN keeps its rank, above them all."""
    low, high = splat(np.int32(n_levels)), splat(np.int32(0))
    for i in strides(0, count):
        placed = where(
            load(ranks, i) < n_levels,
            gather(view(places, np.uint8), ranks[i:], 4, np.int32),
            n_levels,
        )
        store(ranks, i, placed)
        low, high = minimum(low, placed), maximum(high, placed)
    return lane_min(low), lane_max(high)


@inline
def rank_rows(levels: Levels, column: Column, count: int, fetched: Ints, draw: Draw) -> None:
    low, high = copy_ranks(fetched, count, draw.ranks)
    if column.n_levels and low < high:
        places = levels.places[levels.starts[draw.feature] :]
        low, high = place_levels(places, column.n_levels, count, draw.ranks)
    draw.low, draw.high = low, high


@helper
def move_missing(ranks: Ints, count: int, old: int, new: int, into: Ints) -> None:
    for i in strides(0, count):
        store(into, i, where(load(ranks, i) == old, new, load(ranks, i)))


@helper
def draw_both_ways(right: Draw, left: Draw, count: int) -> None:
    """Rank missing values just above the node's present ones, and in a copy just below them."""
    missing, highest = right.high, splat(np.int32(0))
    for i in strides(0, count):
        ranks = load(right.ranks, i)
        highest = where(ranks < missing, maximum(highest, ranks), highest)
    left.feature, left.ranks = right.feature, right.ranks[padded(count) :]
    left.missing, left.low, left.high = GOES_LEFT, right.low - 1, lane_max(highest)
    right.missing, right.high = GOES_RIGHT, left.high + 1
    move_missing(right.ranks, count, missing, left.low, left.ranks)
    move_missing(right.ranks, count, missing, right.high, right.ranks)


@inline
def threshold_within(low: float, high: float, seed: int, feature: int) -> float:
    """low <= threshold < high, uniformly."""
    share = random.uniform(seed, feature)
    threshold = low * (1 - share) + high * share
    return where((low <= threshold) & (threshold < high), threshold, low)


@helper
def cut_at_random(
    X: Matrix, levels: Levels, node: Node, seed: int, draw: Draw, values: Floats
) -> None:
    """Draw a threshold, and rank the rows 0 or 1 by their side of it. The search then has one
    candidate to score."""
    count, base = node.count, X.data[draw.feature * X.column_step :]
    low, high, n_missing = splat(np.inf), splat(-np.inf), 0
    for i in strides(0, count):
        rows, live = node.rows[i:], first_lanes(count - i)
        x = (
            gather(base, rows, X.row_step, np.float32)
            if X.is_single
            else gather(base, rows, X.row_step, np.float64)
        )
        if count_levels(levels, draw.feature):
            store(draw.ranks, i, convert(where(x == x, x, 0.0), np.int32))
            places = view(levels.places[levels.starts[draw.feature] :], np.uint8)
            x = where(x == x, convert(gather(places, draw.ranks[i:], 4, np.int32), np.float64), x)
        store(values, i, x)
        low, high = where(live, minimum(x, low), low), where(live, maximum(x, high), high)
        n_missing |= bits(live & (x != x))
    lowest, highest = lane_min(low), lane_max(high)
    draw.low, draw.high = 0, (lowest < highest) | ((lowest == highest) & (n_missing > 0))
    draw.threshold, draw.missing = threshold_within(lowest, highest, seed, draw.feature), UNSEEN
    if n_missing and lowest == highest:
        draw.missing = GOES_RIGHT
    elif n_missing:
        draw.missing = GOES_LEFT if random.derive(seed, draw.feature) < 0 else GOES_RIGHT
    if_missing = splat(np.int32(draw.missing == GOES_RIGHT))
    for i in strides(0, count):
        x = load(values, i)
        side = where(x != x, if_missing, where(x > draw.threshold, splat(np.int32(1)), 0))
        store(draw.ranks, i, where(first_lanes(count - i), side, 1))
