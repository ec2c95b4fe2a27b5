"""How much worse a tree does on a row when some columns take another row's values.

Nothing changes until the row meets a split on those columns that sends the other row, its donor,
the other way. So each row walks once, noting such forks, and only those are followed up.
"""

import numpy as np

from .language.access import append, gather, gather_pairs, load, store
from .language.compiler import helper, rare_kernel
from .language.loops import first_lanes, strides
from .language.memory import Floats, Ints, Longs, Records, Struct, on_stack, view
from .language.vectors import LANES, convert, minimum, splat, where
from .sort import ROW_BITS, ROW_MASK
from .tree import Share, TreeNode
from .walk import PLACES_SHIFT, WALKERS, Trees, feature_of, goes_right, read_nodes, step

SET_SHIFT, SET_MASK = PLACES_SHIFT, 2**24 - 1


class Shuffler(Struct):
    """A walker holds, from the low bits up: twice its node, its row's slot, and its set of
    columns."""

    X: Floats  # rows x features, in random order
    truth: Floats  # rows x channels
    n_sets: int
    sets: Ints  # each feature's, or n_sets if it is in none
    rises: Floats  # the result: rows x sets

    rows: Longs  # those out of the bag
    cells: Longs  # for each slot, where its row starts in X and where its donor does
    walkers: Longs
    forks: Longs
    n_forks: int
    arrived: Longs
    stamps: Longs  # slots x sets: the last round in which such a fork was followed
    round: int


@helper
def descend(
    of: Shuffler, trees: Trees, tree: int, walkers: Longs, count: int, notes_forks: bool
) -> None:
    """Walk to the leaves, either with a row's own values or with its donor's in one set."""
    nodes, places = trees.nodes[trees.node_starts[tree] :], trees.places[trees.place_starts[tree] :]
    cells, X, n_arrived, no_table = on_stack(LANES), view(of.X, np.uint8), 0, splat(0)
    while count:
        store(walkers, count, splat(0))
        n_walking = 0
        for i in strides(0, count):
            walker, live = load(walkers, i), first_lanes(count - i)
            value, fields = read_nodes(nodes, walkers[i:])
            is_split, feature = live & (fields > 0), feature_of(fields)
            store(cells, 0, walker >> ROW_BITS & WALKERS - 1)
            own, donor = gather_pairs(of.cells, cells, 16)
            store(cells, 0, feature)
            its_set = convert(gather(view(of.sets, np.uint8), cells, 4, np.int32), np.int64)
            is_swapped = its_set == walker >> SET_SHIFT & SET_MASK
            store(cells, 0, feature + (own if notes_forks else where(is_swapped, donor, own)))
            x = gather(X, cells, 8, np.float64)
            is_right = goes_right(x, value, fields, places, no_table, trees.has_levels)
            if notes_forks:
                store(cells, 0, feature + donor)
                x = gather(X, cells, 8, np.float64)
                differs = is_right ^ goes_right(
                    x, value, fields, places, no_table, trees.has_levels
                )
                fork = walker + step(fields, ~is_right) + (its_set << SET_SHIFT)
                of.n_forks = append(
                    of.forks, of.n_forks, fork, is_split & differs & (its_set < of.n_sets)
                )
            n_walking = append(walkers, n_walking, walker + step(fields, is_right), is_split)
            n_arrived = append(of.arrived, n_arrived, walker, live ^ is_split)
        count = n_walking


@helper
def squared_error(leaf: TreeNode, shares: Records[Share], truth: Floats, n_channels: int) -> float:
    """Less the truth's own squares if there are several channels, which is the same for any
    leaf."""
    if n_channels == 1:
        return (leaf.value - truth[0]) * (leaf.value - truth[0])
    if leaf.index >= 0:
        return leaf.value * (leaf.value - 2 * truth[leaf.index])
    parts, error = shares[~leaf.index :], 0.0
    for i in range(parts[0].following + 1):
        error += parts[i].value * (parts[i].value - 2 * truth[parts[i].channel])
    return error


@rare_kernel
def add_rises(of: Shuffler, trees: Trees, tree: int, n_rows: int, shift: int) -> None:
    """For one tree and `of.rows`, each of which has the one `shift` places on for its donor."""
    nodes, shares = trees.nodes[trees.node_starts[tree] :], trees.shares[trees.share_starts[tree] :]
    errors, n_channels = view(on_stack(WALKERS), np.float64), trees.n_channels
    for first in range(0, n_rows, WALKERS):
        rows, count = of.rows[first:], minimum(WALKERS, n_rows - first)
        for slot in range(count):
            donor = first + slot + shift
            donor = of.rows[where(donor < n_rows, donor, donor - n_rows)]
            of.cells[2 * slot] = rows[slot] * trees.n_features
            of.cells[2 * slot + 1] = donor * trees.n_features
            of.walkers[slot] = slot << ROW_BITS
        of.n_forks, of.round, n_followed = 0, of.round + 1, 0
        descend(of, trees, tree, of.walkers, count, True)
        for i in range(count):
            slot, leaf = of.arrived[i] >> ROW_BITS, nodes[(of.arrived[i] & ROW_MASK) >> 1]
            errors[slot] = squared_error(
                leaf, shares, of.truth[rows[slot] * n_channels :], n_channels
            )
        for i in range(of.n_forks):  # a row's first fork on a set leads past any later ones
            fork = of.forks[n_followed] = of.forks[i]
            cell = (fork >> ROW_BITS & WALKERS - 1) * of.n_sets + (fork >> SET_SHIFT & SET_MASK)
            n_followed += of.stamps[cell] != of.round
            of.stamps[cell] = of.round
        descend(of, trees, tree, of.forks, n_followed, False)
        for i in range(n_followed):
            walker = of.arrived[i]
            slot, leaf = walker >> ROW_BITS & WALKERS - 1, nodes[(walker & ROW_MASK) >> 1]
            error = squared_error(leaf, shares, of.truth[rows[slot] * n_channels :], n_channels)
            of.rises[rows[slot] * of.n_sets + (walker >> SET_SHIFT & SET_MASK)] += (
                error - errors[slot]
            )
