"""Choose some of many rows, the same each time."""

import numpy as np

from ..kernels.language.memory import Array


def sample_rows(among: Array | int, most: int) -> Array:
    """Rising positions, among those that a mask marks or among so many."""
    rows = np.flatnonzero(among) if isinstance(among, np.ndarray) else np.arange(among)
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
