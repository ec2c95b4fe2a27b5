"""Find the best threshold among a node's drawn features, exactly and without sorting the node.

    draws -> pairs or histogram -> candidates -> judge
                         `-> ceilings -> refine --^

All draws are binned before any is refined: the higher the best gain, the fewer cells stay open.
"""

from ..language.compiler import helper
from ..language.memory import Longs, Struct
from ..sort import sort_by_rank
from .candidates import FORBIDDEN, Candidates
from .ceilings import Intervals, find_open_intervals
from .draws import Draws, can_draw, draw_batch, ranks_of, start_drawing
from .histogram import Histogram, tally_histograms
from .judge import NO_GAIN, TIE, Judge, judge_candidates
from .node import Node
from .pairs import tally_pairs
from .refine import pick_rows, tally_sorted

FEW_ROWS = 48  # up to here, comparing all pairs beats a histogram


class Search(Struct):
    draws: Draws
    table: Candidates
    histogram: Histogram
    intervals: Intervals
    judge: Judge
    items: Longs
    spare_items: Longs


@helper
def search_intervals(search: Search, node: Node) -> None:
    table, intervals, judge = search.table, search.intervals, search.judge
    table.size = 0
    for i in range(intervals.count):
        interval = intervals.open[i]
        if interval.ceiling < judge.gain - 2 * node.loss * TIE:
            continue
        ranks, origin = (
            ranks_of(search.draws, node, interval.draw),
            search.draws.drawn[interval.draw].low,
        )
        count = pick_rows(ranks, node.count, interval.low, interval.high, origin, search.items)
        items = sort_by_rank(search.items, count, search.spare_items)
        before = intervals.sums_before[i * node.n_planes :]
        while count:
            used = tally_sorted(table, node, interval.draw, items, count, before)
            items, count = items[used:], count - used
            if table.size == table.capacity:
                judge_candidates(judge, table, node)
                table.size = 0
    if table.size:
        judge_candidates(judge, table, node)
    intervals.count = 0


@helper
def search_batch(search: Search, node: Node) -> None:
    table, draws, judge = search.table, search.draws, search.judge
    first = draws.batch
    while first < draws.count:
        if node.count <= FEW_ROWS:
            first = tally_pairs(table, node, draws, first)
            judge_candidates(judge, table, node)
            continue
        last = tally_histograms(table, search.histogram, node, draws, first)
        judge_candidates(judge, table, node)
        for index in range(first, last):
            draw = draws.drawn[index]
            if draw.shift:
                find_open_intervals(
                    search.intervals, table, search.histogram, node, judge, draw, index
                )
        if search.intervals.count > table.capacity // 2:
            search_intervals(search, node)
        first = last


@helper
def find_split(search: Search, node: Node, start: int, seed: int) -> bool:
    """Leave the best split in `search.judge`, and return whether there is one."""
    draws, judge = search.draws, search.judge
    if node.count == 2 and not judge.is_constrained:
        # Every feature that varies parts two rows perfectly, and ties go to the first.
        start_drawing(draws, seed, start, 1)
        draw_batch(draws, node)
        judge.gain, judge.key = node.loss, 0
        return draws.count > 0
    judge.gain, judge.key = NO_GAIN, FORBIDDEN
    start_drawing(draws, seed, start, draws.max_features)
    while can_draw(draws):
        draw_batch(draws, node)
        search_batch(search, node)
    if search.intervals.count:
        search_intervals(search, node)
    return judge.key != FORBIDDEN
