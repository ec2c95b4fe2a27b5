"""The best threshold of eight draws at once, one draw to a lane, for a node of few rows.

Every lane sorts the rows and sweeps over them in the same steps, so no branch depends on the data
and no sum crosses lanes. This serves the two usual losses: Gini's, and one target's squares.
Each step is a short pass of its own, since the CPU can then overlap many rows.
"""

import numpy as np

from ..language.access import gather_pairs, load, store, transpose
from ..language.compiler import inline
from ..language.loops import first_lanes, padded, strides
from ..language.memory import Floats, Ints, Struct, view
from ..language.vectors import (
    LANES,
    FloatLanes,
    Mask,
    bits,
    convert,
    lane_max,
    lowest_bit,
    maximum,
    minimum,
    reinterpret,
    splat,
    where,
)
from .candidates import DRAW_SHIFT
from .judge import NO_GAIN, TIE, Judge, gain_of
from .network import sort_lanes
from .node import Node

# An item is a row's rank above its tag: its position, or else its class above its weight.
TAG_BITS, WEIGHT_BITS = 7, 4
TAG_MASK, WEIGHT_MASK = 2**TAG_BITS - 1, 2**WEIGHT_BITS - 1
MOST_ROWS, MOST_CLASSES = 2**TAG_BITS, 2 ** (TAG_BITS - WEIGHT_BITS)
MOST_RANKS = 2 ** (31 - TAG_BITS) - 2
MOST_WEIGHT = 255  # of a node of classes, so that its squares fit 32 bits
LAST_ITEM = 2**31 - 1
ROWS_PER_DRAW = 24  # with fewer draws than that, too many lanes are idle


class Abreast(Struct):
    is_usable: bool
    tags: Ints
    amounts: Floats  # each row's weight and residual
    # Rows x lanes, in order of rank:
    items: Ints
    gains: Floats  # of the threshold after the row; negative if there is none
    places: Ints  # in `amounts`
    left_weights: Floats
    squares: Ints
    products: Ints


@inline
def suits_abreast(abreast: Abreast, node: Node, n_draws: int) -> bool:
    is_light = (node.weight <= MOST_WEIGHT) & (node.bag.heaviest <= WEIGHT_MASK)
    fits_tags = ~node.by_class | is_light & (node.n_channels <= MOST_CLASSES)
    return (
        abreast.is_usable & fits_tags & (node.count <= minimum(ROWS_PER_DRAW * n_draws, MOST_ROWS))
    )


@inline
def tag_rows(abreast: Abreast, node: Node) -> None:
    if node.by_class:
        for channel in range(node.n_channels):
            for row in strides(node.planes[channel + 1].begin, node.planes[channel + 1].end):
                weights = convert(load(node.weights, row), np.int32)
                store(abreast.tags, row, weights | channel << WEIGHT_BITS)
    else:
        for row in range(node.count):
            abreast.tags[row] = row
            abreast.amounts[2 * row] = node.weights[row]
            abreast.amounts[2 * row + 1] = node.residuals[row]
    store(abreast.tags, node.count, splat(np.int32(LAST_ITEM)))


@inline
def sort_items(abreast: Abreast, ranks: Ints, count: int) -> None:
    """`ranks` holds one draw after another. A missing value's rank may be -1."""
    items, n_fours = abreast.items, count + 3 >> 2
    for row in strides(0, count):
        transpose(ranks[row:], padded(count), items[row * LANES :])
    for row in range(4 * n_fours):
        above_tag = load(items, row * LANES) + 1 << TAG_BITS & LAST_ITEM
        store(items, row * LANES, above_tag | abreast.tags[row])
    sort_lanes(items, n_fours)


@inline
def is_threshold(items: Ints, i: int) -> Mask:
    return load(items, i + LANES) > load(items, i) | TAG_MASK


@inline
def score_classes(abreast: Abreast, node: Node, begin: int, end: int) -> FloatLanes:
    """Residuals are multiplied by the node's weight, which makes them integers."""
    items, squares, products = abreast.items, abreast.squares, abreast.products
    whole, left = np.int64(node.weight), splat(np.int32(0))
    for i in strides(0, end):
        left += load(items, i) & WEIGHT_MASK
        store(products, i, left * (whole - left))
        store(squares, i, where(is_threshold(items, i), splat(np.int32(0)), -LAST_ITEM))
    is_binary = node.n_channels == 2  # so one class's residuals mirror the other's
    for channel in range(node.n_channels - is_binary):
        own, residual = np.int64(node.planes[channel + 1].total), splat(np.int32(0))
        for i in strides(0, end):
            is_own = (load(items, i) & TAG_MASK) >> WEIGHT_BITS == channel
            step = where(is_own, splat(np.int32(whole - own)), -own)
            residual += (load(items, i) & WEIGHT_MASK) * step
            store(squares, i, load(squares, i) + residual * residual)
    tops, unit = splat(NO_GAIN), (1 + is_binary) / node.weight
    for i in strides(begin, end):
        ratios = convert(load(squares, i), np.float64) / convert(load(products, i), np.float64)
        store(abreast.gains, i, ratios * unit)
        tops = maximum(ratios * unit, tops)
    return tops


@inline
def score_residuals(abreast: Abreast, node: Node, begin: int, end: int) -> FloatLanes:
    items, places, gains = abreast.items, abreast.places, abreast.gains
    for i in strides(0, end):
        store(places, i, (load(items, i) & TAG_MASK) * 16)
    weight = residual = splat(0.0)
    for i in strides(0, end):
        weights, residuals = gather_pairs(view(abreast.amounts, np.uint8), places[i:], 1)
        weight += reinterpret(weights, np.float64)
        residual += reinterpret(residuals, np.float64)
        store(abreast.left_weights, i, weight)
        store(gains, i, residual)
    tops = splat(NO_GAIN)
    for i in strides(begin, end):
        gain = gain_of(node, load(gains, i), load(abreast.left_weights, i))
        store(gains, i, where(is_threshold(items, i), gain, NO_GAIN))
        tops = maximum(load(gains, i), tops)
    return tops


@inline
def first_offset(abreast: Abreast, lane: int, begin: int, end: int, bar: float) -> int:
    """From a lane's lowest rank to its first threshold that gains as much as the bar."""
    found = 0
    for i in range(end - LANES + lane, begin - 1, -LANES):
        found = where(abreast.gains[i] >= bar, i, found)
    return (abreast.items[found] >> TAG_BITS) - (abreast.items[lane] >> TAG_BITS)


@inline
def search_abreast(abreast: Abreast, judge: Judge, node: Node, first: int, last: int) -> int:
    """Judge draws first..last while there are enough of them, and return the first that is left."""
    tag_rows(abreast, node)
    begin, end = (judge.min_rows - 1) * LANES, (node.count - judge.min_rows) * LANES
    while first < last and suits_abreast(abreast, node, last - first):
        if judge.gain >= node.loss * (1 - TIE / 2):  # a later draw could only tie
            return last
        sort_items(abreast, judge.drawn[first].ranks, node.count)
        if node.by_class:
            tops = score_classes(abreast, node, begin, end)
        else:
            tops = score_residuals(abreast, node, begin, end)
        tops = where(first_lanes(last - first) & (tops >= 0), tops, NO_GAIN)
        best = maximum(lane_max(tops), judge.gain)
        bar = best - node.loss * TIE
        if judge.gain < bar:
            lane = lowest_bit(bits(tops >= bar))
            judge.key = first + lane << DRAW_SHIFT | first_offset(abreast, lane, begin, end, bar)
        judge.gain, first = best, first + LANES
    return first
