"""Decide how trees will order the levels of categories."""

import numpy as np
from scipy.sparse import coo_array

from ..kernels.language.memory import Array
from ..kernels.levels import Levels
from ..kernels.matrix import Matrix
from ..kernels.sort import SORT_MARGIN
from ..table.targets import Targets

SAMPLE_SHARES = {"noisy": 0.1, "random": 0.0, "exact": 0.0}


def exact_places(X: Array, level_counts: Array, targets: Targets, weights: Array | None) -> Array:
    """All tables of places for a tree that has no others to average with: by the target's mean.

    Several classes or outputs are ordered along the direction in which the levels differ most.
    """
    weights = np.ones(len(X)) if weights is None else weights / weights.max()
    if targets.classes:
        firsts = np.cumsum([0, *map(len, targets.classes[:-1])])[:, None]
        rows = np.broadcast_to(np.arange(len(X)), targets.columns.shape).ravel()
        Y = coo_array((np.ones(len(rows)), (rows, (targets.columns + firsts).ravel()))).tocsr()
    else:
        shifted = targets.columns - targets.columns[:, :1]
        Y = shifted.T / (np.abs(shifted).max() or 1)
    tables = []
    for column in np.flatnonzero(level_counts):
        rows = np.flatnonzero(~np.isnan(X[:, column]))
        membership = coo_array(
            (weights[rows], (X[rows, column].astype(int), rows)), (level_counts[column], len(X))
        )
        totals, level_weights = membership @ Y, membership.sum(axis=1)[:, None]
        totals = totals.toarray() if targets.classes else totals
        excess = totals - level_weights * totals.sum(axis=0) / (level_weights.sum() or 1)
        roots = np.sqrt(np.maximum(level_weights, 1e-300))
        direction = np.linalg.svd(excess / roots, full_matrices=False).Vh[0]
        direction *= np.sign(direction[np.flatnonzero(np.abs(direction) > 1e-9)[-1]])
        order = np.argsort(np.round(excess / roots**2 @ direction, 12), kind="stable")
        tables.append(np.argsort(order))
    return np.concatenate(tables)


def make_levels(
    X: Matrix, level_counts: Array, order: str, places: Array | None, bag_size: int, n_channels: int
) -> Levels:
    """One thread's room for its tree's orders."""
    starts, most = np.append(0, np.cumsum(level_counts)), level_counts.max()
    # One place more, which is read for NaN and then ignored.
    levels = Levels(starts=starts, places=np.zeros(starts[-1] + 1, np.int32))
    if not most:
        return levels
    levels.categories = np.flatnonzero(level_counts)
    levels.n_categories, levels.is_fixed = len(levels.categories), places is not None
    if places is not None:
        levels.places[:-1] = places
    levels.X, levels.sample_share = X, SAMPLE_SHARES[order]
    levels.sample, levels.direction = np.empty(bag_size + 1, np.int64), np.zeros(n_channels)
    levels.weights, levels.totals = np.empty((2, most))
    levels.items, levels.spare_items = np.empty((2, most + SORT_MARGIN), np.int64)
    return levels
