"""What a forest would answer had it been grown with fewer or smaller trees."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import threads
from ..forest.forest import Forest
from ..forest.predict import find_leaves, in_chunks, largest_channels
from ..forest.statistics import describe_nodes
from ..kernels.cuts import CUTS_AT_ONCE, Cuts, Stop, Tally, add_cut_answers, find_stops
from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..kernels.walk import BAGS_AT_ONCE
from ..table.targets import Targets
from .out_of_bag import Unseen, averaged, count_votes

MOST_TOTALS, MOST_ANSWERS = 2**25, 2**20  # floats to hold at once, for rows and for nodes
ROUNDING = 1e-12


class Cut(NamedTuple):
    max_depth: int
    min_rows_to_split: int
    min_impurity_decrease: float


def answers_by_count(unseen: Unseen, counts: Sequence[int]) -> Iterator[Array]:
    """The answers of the first so many trees, for rising counts."""
    totals: Any = 0
    n_votes: Any = 0
    for first, last in pairwise([0, *counts]):
        more, more_votes = unseen.between(first, last).totals()
        totals, n_votes = totals + more, n_votes + more_votes
        yield averaged(totals, n_votes)


def answers_by_cut(
    unseen: Unseen, criterion: str, cuts: Sequence[Cut], counts: Sequence[int], is_hard: bool
) -> Iterator[tuple[Cut, int, Array]]:
    """The same for each cut of the trees. With `is_hard`, each tree casts one vote."""
    X, forest, n_threads = unseen.X, unseen.forest, unseen.n_threads
    n_rows, n_channels = X.shape[0], forest.n_channels
    stride = n_channels if 2 * n_channels <= LANES else n_channels + -n_channels % LANES
    n_cuts = int(np.clip(MOST_TOTALS // (n_rows * stride), 1, CUTS_AT_ONCE))
    n_trees = MOST_ANSWERS * len(forest) // (len(forest.nodes.values) * n_channels)
    n_trees = int(np.clip(min(n_trees, -(-len(forest) // n_threads)), 1, BAGS_AT_ONCE))

    def add(
        batches: list[tuple[Forest, Array]], tallies: list[Tally], totals: Array, rows: slice
    ) -> None:
        for (trees, marks), tally in zip(batches, tallies, strict=True):
            leaves = find_leaves(trees, X[rows], 1, marks[rows])
            add_cut_answers(tally, leaves, len(leaves), totals[rows])

    for some in (cuts[first : first + n_cuts] for first in range(0, len(cuts), n_cuts)):
        totals, n_votes = np.zeros((n_rows, len(some), stride)), np.zeros(n_rows)
        prepare = partial(_prepare, criterion, some, stride, is_hard)
        for first, last in pairwise([0, *counts]):
            waiting = unseen.between(first, last).batches(n_trees)
            while batches := list(islice(waiting, n_threads)):
                tallies = threads.run(prepare, [trees for trees, _ in batches], n_threads)
                work = partial(add, batches, tallies, totals)
                in_chunks(forest, X, n_threads, work, n_answers=n_trees)
                n_votes += sum(count_votes(*batch) for batch in batches)
            for index, cut in enumerate(some):
                yield cut, last, averaged(totals[:, index, :n_channels], n_votes)


def _prepare(
    criterion: str, cuts: Sequence[Cut], stride: int, is_hard: bool, trees: Forest
) -> Tally:
    nodes, seen = trees.nodes.values, describe_nodes(trees, criterion, with_answers=True)
    depths, rows, gains = np.pad(np.array(cuts, float).T.copy(), [(0, 0), (0, LANES)])
    gains = np.where(gains > 0, gains * (1 - ROUNDING), -np.inf)
    limits = Cuts(count=len(cuts), max_depths=depths, min_rows=rows, min_gains=gains)
    stops, answers = np.empty(len(nodes), Stop.dtype), seen.answers
    find_stops(
        nodes,
        len(nodes),
        trees.ancestry.depths,
        seen.rows,
        np.nan_to_num(seen.gains),
        limits,
        stops,
    )
    if is_hard:
        votes = largest_channels(trees, answers.round(12)).T
        answers = Targets(votes, list(map(np.arange, trees.output_sizes))).indicators()
    return Tally(
        n_trees=len(trees),
        roots=trees.nodes.starts,
        stops=stops,
        n_channels=trees.n_channels,
        answers=np.append(answers, np.zeros(LANES)),
        n_cuts=len(cuts),
        stride=stride,
    )
