"""Move a node's rows to its two children."""

import numpy as np

from .bags import Bag
from .buds import Bud
from .language.access import append, load, store
from .language.compiler import helper, inline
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
from .sort import ROW_BITS, ROW_MASK
from .split.judge import TIE

FAR = 2**63 - 1


@inline
def sides(ranks: Ints, i: int, count: int, cut: int) -> tuple[Mask, Mask]:
    live, chunk = first_lanes(count - i), load(ranks, i)
    return live & (chunk <= cut), live & (chunk > cut)


@helper
def partition_target(values: Longs, spare: Longs, count: int, ranks: Ints, cut: int) -> None:
    next_nodes, n_left, n_right = load(values, count), 0, 0
    for i in strides(0, count):
        (left, right), chunk = sides(ranks, i, count, cut), load(values, i)
        n_left, n_right = append(values, n_left, chunk, left), append(spare, n_right, chunk, right)
    for i in strides(0, n_right):
        store(values, n_left + i, load(spare, i))
    store(values, count, next_nodes)


@helper
def partition(bag: Bag, bud: Bud, ranks: Ints) -> None:
    """Put the rows ranked up to the bud's cut first, keeping their order on each side."""
    count, cut = bud.count, bud.cut
    rows, weights = bag.planes[bud.start :], bag.planes[bag.stride + bud.start :]
    spare_rows, spare_weights = bag.spare, bag.spare[bag.stride :]
    # Whole vectors will be written over the start of the next node.
    next_rows, next_weights = load(rows, count), load(weights, count)
    below, above, n_left, n_right = splat(-FAR), splat(FAR), 0, 0
    on_left = on_right = splat(0.0)
    for i in strides(0, count):
        (left, right), row, weight = sides(ranks, i, count, cut), load(rows, i), load(weights, i)
        item = convert(load(ranks, i), np.int64) << ROW_BITS | row & ROW_MASK
        below, above = (
            where(left, maximum(below, item), below),
            where(right, minimum(above, item), above),
        )
        on_left = where(left, on_left + reinterpret(weight, np.float64), on_left)
        on_right = where(right, on_right + reinterpret(weight, np.float64), on_right)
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
    bud.n_left, bud.below, bud.above = n_left, lane_max(below), lane_min(above)
    bud.is_right_heavier = lane_sum(on_right - on_left * (1 - TIE)) >= 0
