"""Find the best threshold among a node's drawn features, exactly and mostly without sorting.

    draws -> pairs, sides, a sweep or a histogram -> candidates -> judge
                                        `-> ceilings -> refine --^

Under the usual losses, small nodes take a short cut from draws to the best split: `abreast`.
All draws are binned before any is refined: the higher the best gain, the fewer cells stay open.
The entries of a sparse column go straight to `refine`.
"""

from ..language.compiler import helper, inline
from ..language.memory import Longs, Struct
from ..language.vectors import LANES
from ..sort import sort_by_rank
from .abreast import Abreast, search_abreast, suits_abreast
from .candidates import FORBIDDEN, Candidates
from .ceilings import Intervals, find_open_intervals
from .column import GOES_RIGHT
from .draws import Draws, can_draw, draw_batch, ranks_of, start_drawing
from .histogram import Histogram, tally_histograms
from .judge import NO_GAIN, TIE, Judge, gain_ratio, judge_candidates
from .medians import Medians, sweep_medians, weigh_pairs
from .node import Node
from .pairs import tally_pairs
from .refine import pick_rows, running_cell, search_entries, search_sorted
from .sides import tally_sides
from .sweeps import Sweep, prefers_sweep, sweep_classes, tally_sweep

FEW_ROWS = 48  # up to here, comparing all pairs beats a histogram
FEW_ROWS_FOR_MEDIANS = 256  # and up to here, a sweep
SOON = 64


class Search(Struct):
    by_gain_ratio: bool
    draws: Draws
    table: Candidates
    abreast: Abreast
    histogram: Histogram
    intervals: Intervals
    medians: Medians
    sweep: Sweep
    judge: Judge
    items: Longs
    spare_items: Longs


@helper
def search_intervals(search: Search, node: Node) -> None:
    intervals, table, judge = search.intervals, search.table, search.judge
    for i in range(intervals.count):
        interval = intervals.open[i]
        if interval.ceiling >= judge.gain - 2 * node.loss * TIE:
            ranks = ranks_of(search.draws, node, interval.draw)
            count = pick_rows(ranks, node.count, interval.low, interval.high, search.items)
            items = sort_by_rank(search.items, count, search.spare_items)
            for plane in range(node.first_plane, node.n_planes):
                node.planes[plane].sums[running_cell(table)] = intervals.sums_before[
                    i * node.n_planes + plane
                ]
            search_sorted(judge, table, node, interval.draw, interval.low, items, count, 1)
    intervals.count = 0
    judge_candidates(judge, table, node)


@helper
def search_by_sweep(search: Search, node: Node, index: int) -> None:
    draw = search.draws.drawn[index]
    pick_rows(draw.ranks, node.count, draw.low - 1, draw.high, search.items)
    items = sort_by_rank(search.items, node.count, search.spare_items)
    if node.by_class:
        sweep_classes(search.sweep, node, items)
    else:
        sweep_medians(search.medians, search.sweep, node, items)
    first = 0
    while first < node.count - 1:
        tally_sweep(search.table, node, search.sweep, index, items, first)
        judge_candidates(search.judge, search.table, node)
        first += search.table.capacity


@helper
def search_histograms(search: Search, node: Node, first: int, end: int) -> int:
    table, drawn, judge = search.table, search.draws.drawn, search.judge
    last = tally_histograms(table, search.histogram, node, drawn, first, end)
    judge_candidates(judge, table, node)
    for index in range(first, last):
        if drawn[index].shift:
            find_open_intervals(search.intervals, table, search.histogram, node, judge, index)
    if search.intervals.count > table.capacity // 2:
        search_intervals(search, node)
    return last


@inline
def search_draws(search: Search, node: Node, first: int, end: int) -> None:
    """Judge draws first..end, each in the quickest way, but for the intervals left open."""
    table, drawn, judge = search.table, search.draws.drawn, search.judge
    if search.draws.stays_sparse:
        for index in range(first, end):
            search_entries(judge, table, node, index, search.spare_items)
            if table.size >= SOON:  # the sooner the best gain rises, the more columns are skipped
                judge_candidates(judge, table, node)
        judge_candidates(judge, table, node)
        return
    if suits_abreast(search.abreast, node, end - first):
        first = search_abreast(search.abreast, judge, node, first, end)
    few_rows = FEW_ROWS_FOR_MEDIANS * (not judge.is_monotonic) if judge.is_absolute else FEW_ROWS
    while first < end:
        if node.count > few_rows if judge.is_absolute else prefers_sweep(node, drawn[first]):
            search_by_sweep(search, node, first)
            first += 1
        elif search.draws.is_random and not judge.is_absolute:
            # Monotonic constraints are checked a vector at a time, for one draw.
            first = tally_sides(table, node, drawn, first, end, LANES if judge.is_monotonic else 1)
            judge_candidates(judge, table, node)
        elif node.count <= few_rows:
            ranks, first = drawn[first].ranks, tally_pairs(table, node, drawn, first, end)
            if judge.is_absolute:
                weigh_pairs(search.medians, table, node, ranks)
            judge_candidates(judge, table, node)
        else:
            last = first + 1
            while last < end and not prefers_sweep(node, drawn[last]):
                last += 1
            first = search_histograms(search, node, first, last)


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


@inline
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
