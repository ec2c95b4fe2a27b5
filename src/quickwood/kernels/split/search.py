"""Find the best threshold among a node's drawn features, exactly and mostly without sorting.

    draws -> pairs or histogram -> candidates -> judge
                         `-> ceilings -> refine --^

All draws are binned before any is refined: the higher the best gain, the fewer cells stay open.
Sparse columns and absolute error go straight to `refine`.
"""

import numpy as np

from ..language.compiler import helper
from ..language.memory import Floats, Longs, Struct, view
from ..sort import ROW_BITS, sort_by_rank
from .candidates import FORBIDDEN, Candidates
from .ceilings import Intervals, find_open_intervals
from .column import GOES_RIGHT
from .draws import Draws, can_draw, draw_batch, ranks_of, start_drawing
from .histogram import Histogram, tally_histograms
from .judge import NO_GAIN, TIE, Judge, gain_ratio, judge_candidates
from .medians import Medians, weigh_thresholds
from .node import Node
from .pairs import tally_pairs
from .refine import pick_rows, sum_the_rest, tally_sorted

FEW_ROWS = 48  # up to here, comparing all pairs beats a histogram


class Search(Struct):
    by_gain_ratio: bool
    draws: Draws
    table: Candidates
    histogram: Histogram
    intervals: Intervals
    medians: Medians
    judge: Judge
    items: Longs
    spare_items: Longs
    sums_before: Floats


@helper
def add_sorted(
    search: Search, node: Node, index: int, origin: int, items: Longs, count: int, before: Floats
) -> None:
    """Add the thresholds among sorted items to the candidates, judging those whenever they fill."""
    table, medians, n_cells = search.table, search.medians, 0
    while count:
        draw = search.draws.drawn[index]
        used, n_new = tally_sorted(table, node, draw, index, origin, items, count, before)
        if search.judge.is_absolute:
            table.losses = medians.losses[n_cells:]
            table.left_medians, table.right_medians = (
                medians.left_medians[n_cells:],
                medians.right_medians[n_cells:],
            )
        if search.judge.is_absolute or table.size == table.capacity:
            judge_candidates(search.judge, table, node)
        items, count, n_cells = items[used:], count - used, n_cells + n_new


@helper
def search_intervals(search: Search, node: Node) -> None:
    intervals = search.intervals
    for i in range(intervals.count):
        interval = intervals.open[i]
        if interval.ceiling >= search.judge.gain - 2 * node.loss * TIE:
            ranks = ranks_of(search.draws, node, interval.draw)
            count = pick_rows(ranks, node.count, interval.low, interval.high, search.items)
            items, before = (
                sort_by_rank(search.items, count, search.spare_items),
                intervals.sums_before[i * node.n_planes :],
            )
            add_sorted(search, node, interval.draw, interval.low, items, count, before)
    intervals.count = 0
    judge_candidates(search.judge, search.table, node)


@helper
def search_by_sorting(search: Search, node: Node, index: int) -> None:
    draw, before = search.draws.drawn[index], search.sums_before
    for plane in range(node.n_planes):
        before[plane] = 0.0
    if not search.draws.stays_sparse:
        pick_rows(draw.ranks, node.count, draw.low - 1, draw.high, search.items)
        items = sort_by_rank(search.items, node.count, search.spare_items)
        weigh_thresholds(search.medians, node, items)
        add_sorted(search, node, index, draw.low - 1, items, node.count, before)
        return
    count, n_negative = draw.n_entries, 0
    # Both buffers leave a slot free before the entries.
    items = sort_by_rank(view(draw.ranks, np.int64)[1:], count, search.spare_items[1:])
    while n_negative < count and items[n_negative] >> ROW_BITS < draw.zero:
        n_negative += 1
    add_sorted(search, node, index, 0, items, n_negative, before)
    # All the zeros are summed into `before`, but for one row that stands in for them.
    items, count = items[n_negative - 1 :], count - n_negative + 1
    items[0] = draw.zero << ROW_BITS
    if draw.n_entries == node.count:
        items, count = items[1:], count - 1
    sum_the_rest(search.table, node, items, count, before)
    add_sorted(search, node, index, 0, items, count, before)


@helper
def search_draws(search: Search, node: Node, first: int, end: int) -> None:
    """Judge draws first..end, but for the intervals that this leaves open."""
    table, draws, judge = search.table, search.draws, search.judge
    if judge.is_absolute or draws.stays_sparse:
        for index in range(first, end):
            search_by_sorting(search, node, index)
        judge_candidates(judge, table, node)
        return
    while first < end:
        if node.count <= FEW_ROWS:
            first = tally_pairs(table, node, draws.drawn, first, end)
            judge_candidates(judge, table, node)
            continue
        last = tally_histograms(table, search.histogram, node, draws.drawn, first, end)
        judge_candidates(judge, table, node)
        for index in range(first, last):
            if draws.drawn[index].shift:
                find_open_intervals(search.intervals, table, search.histogram, node, judge, index)
        if search.intervals.count > table.capacity // 2:
            search_intervals(search, node)
        first = last


@helper
def search_by_ratio(search: Search, node: Node) -> None:
    """Each feature's threshold is the one that gains most, and the features compete by ratio."""
    draws, judge = search.draws, search.judge
    best_ratio, gain, key, middle = NO_GAIN, NO_GAIN, FORBIDDEN, 0.0
    while can_draw(draws):
        draw_batch(draws, node)
        first = draws.batch
        while first < draws.count:
            end = first + 1 + (draws.drawn[first].missing == GOES_RIGHT and not draws.is_random)
            judge.gain, judge.key = NO_GAIN, FORBIDDEN
            search_draws(search, node, first, end)
            search_intervals(search, node)
            ratio, error = gain_ratio(judge, node)
            if judge.key != FORBIDDEN and ratio - error > best_ratio:
                best_ratio, gain, key, middle = ratio, judge.gain, judge.key, judge.middle
            first = end
    judge.gain, judge.key, judge.middle = gain, key, middle


@helper
def find_split(search: Search, node: Node, start: int, seed: int) -> bool:
    """Leave the best split in `search.judge`, and return whether there is one."""
    draws, judge = search.draws, search.judge
    # Every feature that varies parts two rows perfectly, and ties go to the first.
    is_settled = node.count == 2 and not judge.is_constrained
    start_drawing(draws, node, seed, start, 1 if is_settled else draws.max_features)
    judge.gain, judge.key = NO_GAIN, FORBIDDEN
    if search.by_gain_ratio:
        search_by_ratio(search, node)
    while can_draw(draws):
        draw_batch(draws, node)
        if is_settled and draws.count:
            judge.gain, judge.key = node.loss, 0
        else:
            search_draws(search, node, draws.batch, draws.count)
    if search.intervals.count:
        search_intervals(search, node)
    return judge.key != FORBIDDEN
