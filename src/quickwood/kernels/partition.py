"""Move a node's rows to its two children."""

import numpy as np

from .bags import Bag
from .buds import Bud
from .language.access import append, load, store
from .language.compiler import inline
from .language.loops import first_lanes, strides
from .language.memory import Ints, Longs
from .language.vectors import (
    Mask,
    convert,
    lane_max,
    lane_min,
    lane_sum,
    maximum,
    minimum,
    reinterpret,
    splat,
    where,
)
from .sort import ROW_BITS
from .split.judge import TIE

FAR = 2**31 - 1


@inline
def sides(ranks: Ints, i: int, count: int, cut: int) -> tuple[Mask, Mask]:
    live, chunk = first_lanes(count - i), load(ranks, i)
    return live & (chunk <= cut), live & (chunk > cut)


@inline
def partition_target(values: Longs, spare: Longs, count: int, ranks: Ints, cut: int) -> None:
    next_nodes, n_left, n_right = load(values, count), 0, 0
    for i in strides(0, count):
        (left, right), chunk = sides(ranks, i, count, cut), load(values, i)
        n_left, n_right = append(values, n_left, chunk, left), append(spare, n_right, chunk, right)
    for i in strides(0, n_right):
        store(values, n_left + i, load(spare, i))
    store(values, count, next_nodes)


@inline
def partition(bag: Bag, bud: Bud, ranks: Ints) -> None:
    """Put the rows ranked up to the bud's cut first, keeping their order on each side."""
    count, cut = bud.count, bud.cut
    rows, weights = bag.planes[bud.start :], bag.planes[bag.stride + bud.start :]
    spare_rows, spare_weights = bag.spare, bag.spare[bag.stride :]
    # Whole vectors will be written over the start of the next node.
    next_rows, next_weights = load(rows, count), load(weights, count)
    below, above, n_left, n_right = splat(np.int32(-FAR)), splat(np.int32(FAR)), 0, 0
    row_below, row_above, on_left = below, above, splat(0.0)
    for i in strides(0, count):
        (left, right), row, weight = sides(ranks, i, count, cut), load(rows, i), load(weights, i)
        rank, number = load(ranks, i), convert(row, np.int32)
        on_the_left, on_the_right = where(left, rank, -FAR), where(right, rank, FAR)
        row_below = where(on_the_left > below, number, row_below)
        row_above = where(on_the_right < above, number, row_above)
        below, above = maximum(below, on_the_left), minimum(above, on_the_right)
        on_left += where(left, reinterpret(weight, np.float64), 0.0)
        append(weights, n_left, weight, left)
        append(spare_weights, n_right, weight, right)
        n_left, n_right = append(rows, n_left, row, left), append(spare_rows, n_right, row, right)
    for i in strides(0, n_right):
        store(rows, n_left + i, load(spare_rows, i))
        store(weights, n_left + i, load(spare_weights, i))
    store(rows, count, next_rows)
    store(weights, count, next_weights)
    for plane in range(2, bag.n_planes):
        partition_target(rows[plane * bag.stride :], spare_rows, count, ranks, cut)
    highest, lowest = lane_max(below), lane_min(above)
    bud.below = highest << ROW_BITS | lane_max(where(below == highest, row_below, 0))
    bud.above = lowest << ROW_BITS | lane_max(where(above == lowest, row_above, 0))
    bud.n_left, bud.is_right_heavier = n_left, bud.weight >= lane_sum(on_left) * (2 - TIE)
