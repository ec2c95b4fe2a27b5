"""Draw a node's features in batches. One that is constant in the node does not count."""

import numpy as np

from ..language.compiler import helper, inline
from ..language.loops import padded
from ..language.memory import Ints, Longs, Records, Struct, view
from ..language.vectors import where
from ..levels import Levels
from ..matrix import Matrix
from ..ranks import Ranks
from .column import (
    GOES_LEFT,
    UNSEEN,
    Draw,
    cut_at_random,
    draw_both_ways,
    fetch_ranks,
    move_missing,
    rank_rows,
)
from .node import Node
from .order import Order, extend_queue, start_order
from .sparse import SparseView, describe_entries, gather_entries, open_node, spell_out


class Draws(Struct):
    max_features: int
    is_random: bool  # thresholds are drawn too
    is_sparse: bool
    # One of these three is the source of ranks.
    table: Ranks
    X: Matrix
    sparse: SparseView

    levels: Levels
    order: Order
    start: int  # of the node, in the bag
    stays_sparse: bool  # whether the node's draws hold entries in place of ranks
    n_wanted: int
    count: int
    batch: int  # the first draw whose ranks are at hand
    drawn: Records[Draw]
    listed: Longs  # the features that are being drawn

    # A feature is known to be constant on these positions of the bag: begin and end, interleaved.
    constant_on: Ints
    capacity: int
    ranks: Ints
    spare_ranks: Ints
    spare_values: Longs


@inline
def start_drawing(draws: Draws, node: Node, seed: int, start: int, n_wanted: int) -> None:
    start_order(draws.order, seed)
    draws.start, draws.n_wanted, draws.count = start, n_wanted, 0
    if draws.is_sparse:
        open_node(draws.sparse, node, draws.order)
        draws.stays_sparse = node.count >= draws.sparse.table.dense_below


@inline
def can_draw(draws: Draws) -> bool:
    return (draws.n_wanted > 0) & (draws.order.n_tried < draws.order.n_available)


@helper
def gather_otherwise(draws: Draws, node: Node, draw: Draw, stays_sparse: bool) -> int:
    """Fill a draw from values or from sparse ranks, and return the room that it takes."""
    if not draws.is_sparse:
        cut_at_random(
            draws.X,
            draws.levels,
            node,
            draws.order.seed,
            draw,
            view(draws.spare_values, np.float64),
        )
        return padded(node.count)
    entries = view(draw.ranks, np.int64) if stays_sparse else draws.spare_values
    draw.n_entries = gather_entries(draws.sparse, node, draws.order, draw.feature, entries)
    draw.zero = describe_entries(
        draws.sparse.table, node, draw, entries, draws.order.seed, draws.is_random
    )
    if stays_sparse:
        return 2 * draw.n_entries
    spell_out(entries, draw.n_entries, draw.zero, node.count, draw.ranks)
    return padded(node.count)


@inline
def list_features(draws: Draws, most: int) -> int:
    """The next that are not known to be constant."""
    order, listed, constant_on, start = draws.order, draws.listed, draws.constant_on, draws.start
    count = 0
    while (count < most) & (order.n_tried < order.n_available):
        extend_queue(order)
        i, end = order.n_tried, order.n_queued
        while (count < most) & (i < end):
            feature = listed[count] = order.features[order.queue[i]]
            count += (start < constant_on[2 * feature]) | (constant_on[2 * feature + 1] <= start)
            i += 1
        order.n_tried = i
    return count


@inline
def note_variation(draws: Draws, node: Node, draw: Draw) -> bool:
    """Whether a feature varies. If not, the node's descendants will skip it."""
    varies, known = draw.low < draw.high, draws.constant_on[2 * draw.feature :]
    known[0], known[1] = draws.start, where(varies, 0, draws.start + node.count)
    return varies


@inline
def draw_ranked(draws: Draws, node: Node, n_listed: int, used: int) -> int:
    """Draw the listed features that vary from the table of ranks. Return the room now in use."""
    count, size, columns, drawn = node.count, padded(node.count), draws.table.columns, draws.drawn
    listed, ranks, n_drawn, n_varied = draws.listed, draws.ranks, draws.count, 0
    # A feature with missing values will take twice its room, so the fetched ones keep ahead.
    fetched = ranks[used + n_listed * size * draws.table.has_missing :]
    fetch_ranks(draws.table, node, listed, n_listed, fetched)
    for i in range(n_listed):
        draw, column = drawn[n_drawn], columns[listed[i]]
        draw.feature, draw.missing, draw.ranks = listed[i], UNSEEN, ranks[used:]
        rank_rows(draws.levels, column, count, fetched[i * size :], draw)
        if draw.high == column.missing_rank and draw.low < draw.high:
            draw_both_ways(draw, drawn[n_drawn + 1], count)
            n_drawn, used = n_drawn + 1, used + size
        varies = note_variation(draws, node, draw)
        n_drawn, n_varied, used = n_drawn + varies, n_varied + varies, used + size * varies
    draws.count, draws.n_wanted = n_drawn, draws.n_wanted - n_varied
    return used


@helper
def draw_otherwise(draws: Draws, node: Node, n_listed: int, used: int) -> int:
    """The same, from values or from sparse ranks."""
    for i in range(n_listed):
        draw = draws.drawn[draws.count]
        draw.feature, draw.missing, draw.ranks = draws.listed[i], UNSEEN, draws.ranks[used:]
        room = gather_otherwise(draws, node, draw, draws.stays_sparse)
        varies = note_variation(draws, node, draw)
        draws.count, draws.n_wanted = draws.count + varies, draws.n_wanted - varies
        used += room * varies
    return used


@inline
def draw_batch(draws: Draws, node: Node) -> None:
    """Draw as many of the wanted features as there is room for."""
    draws.batch, used, size = draws.count, 0, padded(node.count)
    while can_draw(draws) and used + 2 * size <= draws.capacity:
        most, room = draws.n_wanted, draws.capacity - used >> 1
        if most * size > room:
            most = room // size
        n_listed = list_features(draws, most)
        if draws.is_random | draws.is_sparse:
            used = draw_otherwise(draws, node, n_listed, used)
        else:
            used = draw_ranked(draws, node, n_listed, used)


@helper
def gather_again(draws: Draws, node: Node, draw: Draw) -> Ints:
    """A draw's ranks, in the spare room."""
    draw.ranks = draws.spare_ranks
    if draws.is_random or draws.is_sparse:
        gather_otherwise(draws, node, draw, False)
        return draw.ranks
    draws.listed[0], low, high = draw.feature, draw.low, draw.high
    fetch_ranks(draws.table, node, draws.listed, 1, draw.ranks)
    rank_rows(draws.levels, draws.table.columns[draw.feature], node.count, draw.ranks, draw)
    if draw.missing != UNSEEN:
        stand_in = low if draw.missing == GOES_LEFT else high
        move_missing(draw.ranks, node.count, draw.high, stand_in, draw.ranks)
    draw.low, draw.high = low, high
    return draw.ranks


@inline
def ranks_of(draws: Draws, node: Node, index: int) -> Ints:
    draw = draws.drawn[index]
    is_at_hand = index >= draws.batch and not draws.stays_sparse
    return draw.ranks if is_at_hand else gather_again(draws, node, draw)
