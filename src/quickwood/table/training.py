"""Everything that a fit learns from."""

import zlib
from typing import Any, NamedTuple

import numpy as np

from ..kernels.language.memory import Array
from .targets import Targets


class TrainingSet(NamedTuple):
    X: Any  # a matrix of floats, or a CSR array
    level_counts: Array  # of each column that holds the codes of unordered levels, or 0
    targets: Targets
    weights: Array | None
    groups: Array | None = None

    @property
    def counted(self) -> Array:
        """Marks the rows that have any weight."""
        return np.ones(self.X.shape[0], bool) if self.weights is None else self.weights > 0

    @property
    def relative_weights(self) -> Array:
        """With 1 for the heaviest row, so that their squares stay in range."""
        weights = self.weights
        return np.ones(self.X.shape[0]) if weights is None else weights / weights.max()

    def without_weightless_rows(self) -> tuple["TrainingSet", Array | None]:
        """Such rows must have no effect, not even on the size of a bag. Also return those kept."""
        if self.weights is None or self.weights.all():
            return self, None
        kept = np.flatnonzero(self.weights)
        return self.take(kept), kept

    def take(self, rows: Array) -> "TrainingSet":
        return self._replace(
            X=self.X[rows],
            targets=self.targets.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def fingerprint(self) -> int:
        """Tells these rows from others, or from the same in another order."""
        sample = self.X[:: self.X.shape[0] // 256 + 1, :: self.X.shape[1] // 64 + 1]
        dense = sample if isinstance(sample, np.ndarray) else sample.toarray()
        checksum = zlib.crc32(np.ascontiguousarray(self.targets.columns, "<f8").data)
        return zlib.crc32(np.ascontiguousarray(np.nan_to_num(dense), "<f8").data, checksum)
