"""Importances judged out of bag, which columns of many values cannot fool."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .. import threads
from ..forest.predict import find_leaves
from ..forest.sparse import as_dense
from ..forest.statistics import describe_nodes
from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..kernels.permutation import Shuffler, add_rises
from ..kernels.statistics import credit_splits
from ..kernels.tree import FLAG_BITS
from ..kernels.walk import BAGS_AT_ONCE, WALKERS
from ..progress import progress_bar
from ..table.training import TrainingSet
from .out_of_bag import Unseen, count_votes

CHUNK_FLOATS, LEAST_ROWS, MOST_ROWS = 2**20, 64, 2**14  # of a chunk, within which rows swap values
MOST_SUMS, LEAST_UNITS = 2**20, 128


class Estimates(NamedTuple):
    means: Array
    errors: Array


def by_permutation(
    unseen: Unseen, data: TrainingSet, sets: Array, n_sets: int, seed: int
) -> Estimates:
    """The rise in a tree's squared error, averaged for each row and then over the rows.

    `sets` gives each feature's set, or `n_sets` for none.
    """
    forest, rng, batches = unseen.forest, np.random.default_rng(seed), list(unseen.batches())
    n_votes = np.sum([count_votes(*batch) for batch in batches], axis=0)
    rows = rng.permutation(np.flatnonzero(data.counted & (n_votes > 0)))
    turns = rng.random(len(forest))
    size = np.clip(CHUNK_FLOATS // (forest.n_features + forest.n_channels), LEAST_ROWS, MOST_ROWS)
    n_chunks, room = -(-len(rows) // size), WALKERS * (forest.depth + 1) + 2 * LANES
    if len(rows) > 8 * LEAST_ROWS:
        n_chunks += n_chunks % 2
    chunks = np.array_split(rows, max(n_chunks, 1))
    # The error comes from the spread of independent units: rows or groups, or lots of those.
    weights, units = data.relative_weights, np.zeros(data.X.shape[0], int)
    units[rows] = np.arange(len(rows)) if data.groups is None else data.groups[rows]
    units[rows] = np.unique_inverse(units[rows])[1] % max(MOST_SUMS // n_sets, LEAST_UNITS)

    def of_chunk(chunk: Array) -> tuple[Array, Array]:
        some = data.take(chunk)
        shuffler = Shuffler(
            X=as_dense(some.X),
            truth=as_dense(some.targets.indicators()[:, : forest.n_channels]),
            n_sets=n_sets,
            sets=sets.astype(np.int32),
            rises=np.zeros((len(chunk), n_sets)),
            cells=np.zeros(2 * WALKERS, np.int64),
            walkers=np.empty(room, np.int64),
            forks=np.empty(room, np.int64),
            arrived=np.empty(room, np.int64),
            stamps=np.zeros(WALKERS * n_sets, np.int64),
        )
        marks = [marks[chunk] for _, marks in batches]
        for tree, turn in enumerate(turns):
            shuffler.rows = left_out = np.flatnonzero(
                marks[tree // BAGS_AT_ONCE] >> tree % BAGS_AT_ONCE & 1 == 0
            )
            add_rises(
                shuffler, forest.compiled, tree, len(left_out), 1 + int(turn * (len(left_out) - 1))
            )
        present, places = np.unique_inverse(units[chunk])
        adding = weights[chunk] / n_votes[chunk], (places, np.arange(len(chunk)))
        return present, csr_array(adding, (len(present), len(chunk))) @ shuffler.rises

    unit_weights = np.bincount(units[rows], weights[rows])
    sums, total = np.zeros((len(unit_weights), n_sets)), unit_weights.sum() or np.nan
    with (
        progress_bar(len(chunks), "Shuffling columns", "part") as bar,
        threads.in_background(of_chunk, chunks, threads.count_threads(unseen.n_jobs)) as parts,
    ):
        for present, part in parts:
            sums[present] += part
            bar.update()
    means = sums.sum(axis=0) / total
    squares = np.square(sums - unit_weights[:, None] * means).sum(axis=0)
    squares *= len(sums) / (len(sums) - 1 or np.nan)
    # For classes, half the squared error is the share of wrong votes.
    unit = (0.5 if data.targets.classes else 1) / len(forest.output_sizes)
    return Estimates(means * unit, np.sqrt(squares) / total * unit)


def by_impurity(
    unseen: Unseen, criteria: list[str], data: TrainingSet, sets: Array, n_sets: int
) -> Estimates:
    """The Gini impurity or variance that a set's splits remove from a tree's out-of-bag rows."""
    weights = data.relative_weights
    truth = data.targets.indicators()[:, : unseen.forest.n_channels]
    truth = csr_array(truth) if data.targets.classes else truth - truth.mean(axis=0)
    found: list[Array] = []

    def of_tree(job: tuple[int, Array]) -> Array:
        tree = unseen.forest.between(job[0], job[0] + 1)
        rows = np.flatnonzero((job[1] >= 0) & (weights > 0))
        nodes, leaves = tree.nodes.values, job[1][rows]
        if not len(rows):
            return np.full(n_sets, np.nan)
        arrivals = csr_array((weights[rows], (leaves, rows)), (len(nodes), len(weights)))
        answers = describe_nodes(tree, criteria[job[0]], with_answers=True).answers
        removed = np.zeros(len(nodes))
        sums, in_nodes = as_dense(arrivals @ truth), arrivals.sum(axis=1)
        credit_splits(
            nodes, len(nodes), tree.n_channels, as_dense(answers), in_nodes, sums, removed
        )
        splits = np.flatnonzero(nodes["link"] > 0)
        totals = np.bincount(sets[nodes["index"][splits] >> FLAG_BITS], removed[splits], n_sets + 1)
        return totals[:n_sets] / weights[rows].sum() / len(tree.output_sizes)

    with progress_bar(len(criteria), "Recounting splits", "tree") as bar:
        for trees, marks in unseen.batches():
            leaves = find_leaves(trees, data.X, unseen.n_threads, marks).T
            found += threads.run(of_tree, list(enumerate(leaves, len(found))), unseen.n_threads)
            bar.update(len(trees))
    judged = np.ma.masked_invalid(found)
    errors = judged.std(axis=0, ddof=1) / np.sqrt(judged.count(axis=0))
    return Estimates(judged.mean(axis=0).filled(np.nan), errors.filled(np.nan))
