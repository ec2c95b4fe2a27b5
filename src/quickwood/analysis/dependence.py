"""How a forest's answer depends on some of its features."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from .. import threads
from ..forest.arrays import NO_CHILD, TreeArrays
from ..forest.forest import Forest
from ..forest.sparse import as_dense
from ..kernels.dependence import POINTS_AT_ONCE, Grid, Visit, add_dependence
from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..progress import progress_bar

CHUNK_FLOATS, MOST_ROWS = 2**21, 2**15
N_BATCHES, WORTH_THREADS = 4, 2**16


def answers_on_grid(
    forest: Forest, X: Any, axes: dict[int, Array], weights: Array | None, n_jobs: int | None
) -> Array:
    """With one or two features set to each of their values in `axes`, the answers as rows x points
    x other points x channels; or, given `weights` that add up to 1, their mean as one row."""
    (feature, values), (other, other_values) = [*axes.items(), (-1, np.zeros(1))][:2]
    n_rows, depth, by_row = X.shape[0], forest.depth, weights is None
    answers = np.zeros((n_rows if by_row else 1, len(values), len(other_values), forest.n_channels))
    room_a_row = (
        forest.n_features + depth + by_row * answers[0, :POINTS_AT_ONCE, :POINTS_AT_ONCE].size
    )
    size = int(np.clip(CHUNK_FLOATS // room_a_row, LANES, MOST_ROWS))
    # The jobs depend on the task alone, so the number of threads changes no bit.
    batches = np.array_split(np.arange(len(forest)), min(N_BATCHES, len(forest)))
    parts = _slices(n_rows, size), *(_slices(n, POINTS_AT_ONCE) for n in answers.shape[1:3])
    jobs: list[Any] = list(product(*parts, batches))

    def work(job: tuple[Any, ...]) -> Array:
        rows, points, other_points, trees = job
        columns, some, others = as_dense(X[rows].T), values[points], other_values[other_points]
        count = columns.shape[1]
        grid = Grid(
            feature=feature,
            other_feature=other,
            size=len(some),
            other_size=len(others),
            values=np.append(some, np.zeros(LANES)),
            other_values=np.append(others, np.zeros(LANES)),
            n_rows=count,
            X=columns,
            weights=np.ones(count) if weights is None else weights[rows],
            by_row=by_row,
            totals=np.zeros((count if by_row else 1, len(some), len(others), forest.n_channels)),
            lists=np.zeros((2 * depth + 2) * (count + 2 * LANES), np.int64),
            visits=np.empty(depth + 2, Visit.dtype),
        )
        grid.lists[:count] = np.arange(count)
        for tree in trees.tolist():
            add_dependence(grid, forest.compiled, tree)
        return grid.totals

    n_threads = threads.count_threads(n_jobs) if n_rows * len(forest) > WORTH_THREADS else 0
    with (
        progress_bar(len(jobs), "Varying columns", "part") as bar,
        threads.in_background(work, jobs, n_threads) as results,
    ):
        for (rows, points, other_points, _), totals in zip(jobs, results, strict=True):
            answers[rows if by_row else slice(1), points, other_points] += totals
            bar.update()
    answers /= len(forest)
    return answers


def _slices(count: int, most: int) -> list[slice]:
    size = -(-count // -(-count // most))
    return [slice(first, first + size) for first in range(0, count, size)]


def average_over_others(tree: TreeArrays, grid: Array, features: Sequence[int]) -> Array:
    """The mean answer at each point of a grid over some features. At a split on any other, both
    sides count by their training weight."""
    totals, weights = np.zeros(len(grid)), tree.weighted_n_node_samples
    if tree.is_on_levels[np.isin(tree.feature, features)].any():
        raise ValueError("The partial dependence on a category needs method='brute'.")
    waiting = [(0, np.ones(len(grid)))]
    while waiting:
        node, reach = waiting.pop()
        left = tree.children_left[node]
        right = tree.children_right[node]
        feature = tree.feature[node]
        if left == NO_CHILD:
            totals += reach * tree.value[node, 0, 0]
        elif reach.any():
            share = weights[left] / weights[node]
            if feature in features:
                share = grid[:, features.index(feature)] <= tree.threshold[node]
            waiting += [(left, reach * share), (right, reach * (1 - share))]
    return totals
