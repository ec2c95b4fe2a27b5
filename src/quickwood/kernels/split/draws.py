"""Draw a node's features at random, and gather their ranks for its rows."""

import numpy as np

from .. import random
from ..language.compiler import helper, inline
from ..language.memory import Ints, Longs, Records, Struct, view
from ..language.vectors import (
    LANES,
    first_lanes,
    gather,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    splat,
    store,
    strides,
    where,
)
from ..ranks import Ranks
from ..sort import ROW_MASK
from .node import Node

UNSEEN, GOES_RIGHT, GOES_LEFT = 0, 1, 2


class Draw(Struct):
    """A feature that varies in the node. One with missing values is drawn twice, once each way."""

    feature: int
    missing: int
    low: int
    high: int
    ranks: Ints  # valid until the next batch
    # Its place among the candidates:
    first_cell: int
    n_cells: int
    shift: int


class Draws(Struct):
    table: Ranks
    max_features: int
    n_features: int

    seed: int
    start: int  # of the node, in the bag
    n_tried: int
    n_wanted: int
    count: int
    batch: int  # the first draw whose ranks are at hand
    drawn: Records[Draw]

    shuffled: Ints  # 0, 1, 2, ... between nodes
    picks: Ints
    # A feature is known to be constant on these positions of the bag: begin and end, interleaved.
    constant_on: Longs
    capacity: int
    ranks: Ints
    spare: Ints


@inline
def padded(count: int) -> int:
    return (count + LANES - 1) & -LANES


@inline
def gather_ranks(table: Ranks, node: Node, feature: int, into: Ints) -> tuple[int, int]:
    """Return the lowest and highest rank. Lanes past the last row repeat the first."""
    column, count, rows = table.columns[feature], node.count, node.rows
    if count < table.by_row_below:
        base, step = table.by_row[column.row_offset :], table.row_bytes
    else:
        base, step = table.by_column[column.column_start :], column.width
    mask = (1 << 8 * column.width) - 1
    low = high = first = splat(
        np.int32(view(base[(rows[0] & ROW_MASK) * step :], np.int32)[0] & mask)
    )
    for i in strides(0, count):
        ranks = where(first_lanes(count - i), gather(base, rows[i:], step, np.int32) & mask, first)
        store(into, i, ranks)
        low, high = minimum(low, ranks), maximum(high, ranks)
    return lane_min(low), lane_max(high)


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
def start_drawing(draws: Draws, seed: int, start: int, n_wanted: int) -> None:
    for tried in range(draws.n_tried):
        draws.shuffled[draws.picks[tried]] = draws.picks[tried]
    draws.seed, draws.start, draws.n_wanted = seed, start, n_wanted
    draws.n_tried = draws.count = 0


@inline
def can_draw(draws: Draws) -> bool:
    return draws.n_wanted > 0 and draws.n_tried < draws.n_features


@helper
def draw_batch(draws: Draws, node: Node) -> None:
    """Draw as many of the wanted features as there is room for. A constant one does not count."""
    shuffled, start, size = draws.shuffled, draws.start, padded(node.count)
    draws.batch, used = draws.count, 0
    while can_draw(draws) and used + 2 * size <= draws.capacity:
        tried = draws.n_tried
        draws.seed, skip = random.next_below(draws.seed, draws.n_features - tried)
        pick = tried + skip
        feature, shuffled[pick] = shuffled[pick], shuffled[tried]
        draws.picks[tried], draws.n_tried = pick, tried + 1
        known = draws.constant_on[2 * feature :]
        if (known[0] <= start) & (start < known[1]):
            continue
        draw = draws.drawn[draws.count]
        draw.feature, draw.missing, draw.ranks = feature, UNSEEN, draws.ranks[used:]
        draw.low, draw.high = gather_ranks(draws.table, node, feature, draw.ranks)
        varies = draw.low < draw.high
        known[0], known[1] = start, where(varies, 0, start + node.count)
        n_new = np.int64(varies)
        if varies & (draw.high == draws.table.columns[feature].missing_rank):
            draw_both_ways(draw, draws.drawn[draws.count + 1], node.count)
            n_new = 2
        draws.n_wanted -= varies
        draws.count += n_new
        used += n_new * size


@helper
def ranks_of(draws: Draws, node: Node, index: int) -> Ints:
    """A draw's ranks, gathered again if a later batch has taken their room."""
    draw = draws.drawn[index]
    if index >= draws.batch:
        return draw.ranks
    _, highest = gather_ranks(draws.table, node, draw.feature, draws.spare)
    if draw.missing != UNSEEN:
        stand_in = draw.low if draw.missing == GOES_LEFT else draw.high
        move_missing(draws.spare, node.count, highest, stand_in, draws.spare)
    return draws.spare
