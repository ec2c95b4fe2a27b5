"""Tell how many of some rows were in training, from the hashes of a few training rows.

Those with the lowest hashes are a random sample, and the same one in any order and any subset.
"""

import numpy as np

from ..kernels.hashes import MIX, mix_columns
from ..kernels.language.memory import Array
from ..kernels.matrix import Matrix
from .training import TrainingSet

SKETCH_SIZE, MOST_COLUMNS, LEAST_EVIDENCE = 64, 32, 3
NOTICEABLY, MOSTLY = 0.2, 0.5  # shares of the rows; a few repeat by chance in many tables


def _hash_rows(data: TrainingSet) -> Array:
    hashes = np.zeros(data.X.shape[0], np.int32)
    mix_columns(Matrix(data.X[:, :: data.X.shape[1] // MOST_COLUMNS + 1]), hashes)
    mix_columns(Matrix(np.asarray(data.targets.columns.T, float)), hashes)
    return hashes.view(np.uint32) * np.uint32(MIX)


def sketch_rows(data: TrainingSet) -> Array | None:
    """None if rows repeat so often that meeting one again would mean nothing."""
    if not isinstance(data.X, np.ndarray):
        return None
    lowest = np.sort(_hash_rows(data))[: 16 * SKETCH_SIZE]
    distinct = np.unique(lowest)
    return distinct[:SKETCH_SIZE].astype(float) if len(distinct) > 0.9 * len(lowest) else None


def join_sketches(sketches: list[Array | None]) -> Array | None:
    known = [sketch for sketch in sketches if sketch is not None]
    return np.unique(np.concatenate(known))[:SKETCH_SIZE] if len(known) == len(sketches) else None


def share_seen(sketch: Array | None, data: TrainingSet) -> float:
    """0 if there is too little to tell by."""
    if sketch is None or not isinstance(data.X, np.ndarray):
        return 0.0
    hashes = _hash_rows(data)
    is_seen = np.isin(hashes[hashes <= sketch.max(initial=0)], sketch)
    return float(is_seen.mean()) if is_seen.sum() >= LEAST_EVIDENCE else 0.0
