"""Ask a forest about rows. Threads take different rows, so their number changes no bit."""

from collections.abc import Callable

import numpy as np

from .. import threads
from ..kernels.language.memory import Array
from ..kernels.walk import ADD_OUT_OF_BAG, AVERAGE, RECORD, WALKERS, visit_leaves
from .forest import Forest

CHUNK_BYTES = 2**22  # of rows and their answers, read again by every tree
MAX_WALKS = 2**22  # a job of this many rows x trees is over soon enough for Ctrl-C
MIN_WALKS = 2**14  # one of fewer is not worth a thread
NO_TOTALS, NO_NOTES = np.empty(0), np.empty(0, np.int64)


def _visit(forest: Forest, X: Array, task: int, totals: Array, notes: Array) -> None:
    cells = np.ascontiguousarray(X).view(np.uint8)
    visit_leaves(forest.compiled, cells, X.itemsize == 4, len(X), task, totals, notes)


def _in_chunks(forest: Forest, X: Array, n_jobs: int | None, work: Callable[[slice], None]) -> None:
    n_rows, n_walks = X.shape[0], X.shape[0] * len(forest)
    n_threads = (
        1 if n_walks < 2 * MIN_WALKS else min(threads.count_threads(n_jobs), n_walks // MIN_WALKS)
    )
    row_bytes = X.shape[1] * X.dtype.itemsize + 8 * forest.n_channels
    most = max(min(CHUNK_BYTES // row_bytes, MAX_WALKS // len(forest)), WALKERS // 16)
    n_chunks = -(-n_rows // (most * n_threads)) * n_threads
    size = -(-n_rows // n_chunks)
    threads.run(work, [slice(first, first + size) for first in range(0, n_rows, size)], n_threads)


def mean_answers(forest: Forest, X: Array, n_jobs: int | None) -> Array:
    """Rows x channels."""
    totals = np.zeros((X.shape[0], forest.n_channels))
    _in_chunks(
        forest, X, n_jobs, lambda rows: _visit(forest, X[rows], AVERAGE, totals[rows], NO_NOTES)
    )
    return totals


def best_channels(forest: Forest, X: Array, n_jobs: int | None) -> Array:
    """Rows x outputs: the likeliest class of each, found without holding every row's shares."""
    best = np.empty((X.shape[0], len(forest.output_sizes)), np.intp)

    def choose(rows: slice) -> None:
        totals = np.zeros((len(best[rows]), forest.n_channels))
        _visit(forest, X[rows], AVERAGE, totals, NO_NOTES)
        for output, shares in enumerate(by_output(forest, totals)):
            best[rows, output] = shares.argmax(axis=1)

    _in_chunks(forest, X, n_jobs, choose)
    return best


def by_output(forest: Forest, answers: Array) -> list[Array]:
    sizes = forest.output_sizes
    return np.split(answers, np.cumsum(sizes[:-1]), axis=-1) if len(sizes) > 1 else [answers]


def find_leaves(forest: Forest, X: Array, n_jobs: int | None) -> Array:
    """Rows x trees."""
    leaves = np.empty((X.shape[0], len(forest)), np.int64)
    _in_chunks(
        forest, X, n_jobs, lambda rows: _visit(forest, X[rows], RECORD, NO_TOTALS, leaves[rows])
    )
    return leaves


def add_out_of_bag(
    forest: Forest, X: Array, in_bags: Array, totals: Array, n_jobs: int | None
) -> None:
    """Add the answers of up to 64 trees, except where a row's bit says that the tree saw it."""

    def add(rows: slice) -> None:
        _visit(forest, X[rows], ADD_OUT_OF_BAG, totals[rows], in_bags[rows])

    _in_chunks(forest, X, n_jobs, add)
