"""Ask a forest about rows. Threads take different rows, so their number changes no bit."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .. import threads
from ..kernels.language.memory import Array, scratch
from ..kernels.paths import trace_paths
from ..kernels.sieve import BLOCK, sieve_rows
from ..kernels.walk import (
    ADD,
    AVERAGE,
    CHOOSE,
    DOUBLE,
    HAS_INFINITY,
    IN_BAG,
    LEAVES,
    OUT_OF_BAG,
    RECORD,
    SERVE,
    SINGLE,
    WALKERS,
    visit_leaves,
)
from .forest import Forest
from .sparse import in_dense_blocks

CHUNK_BYTES = 2**22  # of rows and their answers, read again by every tree
MAX_WALKS = 2**22  # a job of this many rows x trees is over soon enough for Ctrl-C
MIN_WALKS = 2**15  # one of fewer is not worth a thread
FORMS: dict[Any, Any] = {np.dtype(np.float32): SINGLE, np.dtype(np.float64): DOUBLE}
ALL_ROWS = slice(0, None)
NO_FLOATS, NO_INTEGERS = np.empty(0), np.empty(0, np.int64)


def _visit(
    forest: Forest,
    X: Any,
    task: int,
    totals: Array = NO_FLOATS,
    found: Array = NO_INTEGERS,
    in_bags: Array = NO_INTEGERS,
) -> None:
    if isinstance(X, np.ndarray):
        cells, form = np.ascontiguousarray(X).view(np.uint8), X.itemsize
        if task in {AVERAGE, CHOOSE} and len(X) >= BLOCK and (answers := forest.sieve_answers).size:
            room = scratch((forest.n_features + answers.shape[1]) * BLOCK)
            sieve_rows(forest.compiled, answers, cells, form, len(X), task, totals, found, room)
            return
    elif forest.jumps.beats_walking(X):
        cells, form = forest.jumps.find_leaves(X).view(np.uint8), LEAVES
    else:
        for rows, block in in_dense_blocks(X):
            _visit(forest, block, task, totals[rows], found[rows], in_bags[rows])
        return
    visit_leaves(forest.compiled, cells, form, X.shape[0], task, totals, found, in_bags)


def in_chunks(
    forest: Forest, X: Any, n_jobs: int | None, work: Callable[[slice], None], n_answers: int = 0
) -> None:
    """Share the rows out among threads. `n_answers` is a row's, if not the forest's channels."""
    n_rows, n_walks = X.shape[0], X.shape[0] * len(forest)
    if n_walks < MIN_WALKS and n_rows < WALKERS:
        work(ALL_ROWS)
        return
    n_threads = (
        1 if n_walks < 2 * MIN_WALKS else min(threads.count_threads(n_jobs), n_walks // MIN_WALKS)
    )
    n_cells = X.shape[1] if isinstance(X, np.ndarray) else X.nnz // n_rows + 1
    row_bytes = n_cells * X.dtype.itemsize + 8 * (n_answers or forest.n_channels)
    most = max(min(CHUNK_BYTES // row_bytes, MAX_WALKS // len(forest)), WALKERS // 16)
    n_chunks = -(-n_rows // (most * n_threads)) * n_threads
    size = -(-n_rows // n_chunks)
    threads.run(work, [slice(first, first + size) for first in range(0, n_rows, size)], n_threads)


def serve_row(forest: Forest, X: Any) -> tuple[Array, int] | None:
    """The answers for one row of finite floats, and the largest's channel; None for any other X.

    The usual way through Python would take twice as long as the trees do.
    """
    if type(X) is not np.ndarray or X.shape != (1, forest.n_features):
        return None
    if (form := FORMS.get(X.dtype)) != X.strides[1]:
        return None
    totals = np.zeros((1, forest.n_channels))
    largest = visit_leaves.unchecked(
        forest.compiled, X, form, 1, SERVE, totals, NO_INTEGERS, NO_INTEGERS
    )
    return None if largest == HAS_INFINITY else (totals, largest)


def mean_answers(forest: Forest, X: Any, n_jobs: int | None) -> Array:
    """Rows x channels."""
    totals = np.zeros((X.shape[0], forest.n_channels))
    in_chunks(forest, X, n_jobs, lambda rows: _visit(forest, X[rows], AVERAGE, totals[rows]))
    return totals


def best_channels(forest: Forest, X: Any, n_jobs: int | None) -> Array:
    """Rows x outputs: the likeliest class of each, found without holding every row's shares."""
    best = np.empty((X.shape[0], len(forest.output_sizes)), np.int64)

    def choose(rows: slice) -> None:
        totals = np.zeros((len(best[rows]), forest.n_channels))
        if len(forest.output_sizes) == 1:
            _visit(forest, X[rows], CHOOSE, totals, best[rows])
        else:
            _visit(forest, X[rows], AVERAGE, totals)
            best[rows] = largest_channels(forest, totals)

    in_chunks(forest, X, n_jobs, choose)
    return best


def largest_channels(forest: Forest, answers: Array) -> Array:
    return np.column_stack([shares.argmax(axis=1) for shares in by_output(forest, answers)])


def by_output(forest: Forest, answers: Array) -> list[Array]:
    sizes = forest.output_sizes
    return np.split(answers, np.cumsum(sizes[:-1]), axis=-1) if len(sizes) > 1 else [answers]


def find_leaves(
    forest: Forest, X: Any, n_jobs: int | None, in_bags: Array = NO_INTEGERS, what: int = RECORD
) -> Array:
    """Rows x trees. Given `in_bags` for up to 64 trees, a tree that saw the row gives IN_BAG."""
    shape, task = (X.shape[0], len(forest)), what | OUT_OF_BAG * bool(len(in_bags))
    leaves = np.full(shape, IN_BAG) if len(in_bags) else np.empty(shape, np.int64)

    def record(rows: slice) -> None:
        _visit(forest, X[rows], task, found=leaves[rows], in_bags=in_bags[rows])

    in_chunks(forest, X, n_jobs, record, n_answers=1)
    return leaves


def add_out_of_bag(
    forest: Forest, X: Any, in_bags: Array, totals: Array, n_jobs: int | None
) -> None:
    """Add the answers of up to 64 trees, except where a row's bit says that the tree saw it."""

    def add(rows: slice) -> None:
        _visit(forest, X[rows], ADD | OUT_OF_BAG, totals[rows], in_bags=in_bags[rows])

    in_chunks(forest, X, n_jobs, add)


def find_paths(forest: Forest, X: Any, n_jobs: int | None) -> csr_array:
    """Rows x the nodes of all trees, with a 1 wherever a row passes."""
    leaves = find_leaves(forest, X, n_jobs) + forest.nodes.starts[:-1]
    parents, depths = forest.ancestry
    starts = np.append(0, np.cumsum(depths[leaves].sum(axis=1) + len(forest)))
    paths = np.empty(starts[-1], np.int64)

    def trace(rows: slice) -> None:
        trace_paths(leaves[rows], leaves[rows].size, parents, depths, paths[starts[rows.start] :])

    in_chunks(forest, X, n_jobs, trace)
    return csr_array((np.ones_like(paths), paths, starts), (X.shape[0], len(parents)))


def leaf_answers(forest: Forest, X: Any, n_jobs: int | None, *, as_classes: bool = False) -> Array:
    """Rows x trees x outputs: each tree's values or, of a hardened forest, its classes."""
    sizes, shares = forest.output_sizes, forest.shares
    firsts = np.cumsum([0, *sizes[:-1]])
    answers = np.zeros((X.shape[0], len(forest), len(sizes)), np.intp if as_classes else np.float64)

    def note(into: Array, walks: Array, channels: Array, values: Array) -> None:
        outputs = np.searchsorted(firsts, channels, "right") - 1 if len(sizes) > 1 else 0
        into[walks, outputs] = channels - firsts[outputs] if as_classes else values

    def answer(rows: slice) -> None:
        reached = find_leaves(forest, X[rows], 1) + forest.nodes.starts[:-1]
        leaves = forest.nodes.values.take(reached.ravel())
        into = answers[rows].reshape(-1, len(sizes))
        walks = np.flatnonzero(leaves["index"] >= 0)
        note(into, walks, leaves["index"][walks], leaves["value"][walks])
        walks = np.flatnonzero(leaves["index"] < 0)
        parts = shares.starts[walks % len(forest)] + ~leaves["index"][walks]
        while len(walks):
            found = shares.values.take(parts)
            counts, goes_on = found["value"] != 0, found["following"] > 0
            note(into, walks[counts], found["channel"][counts], found["value"][counts])
            walks, parts = walks[goes_on], parts[goes_on] + 1

    in_chunks(forest, X, n_jobs, answer)
    return answers
