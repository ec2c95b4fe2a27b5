"""One flat array that holds a stretch for each tree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels.language.memory import Array


@dataclass(frozen=True)
class Ragged:
    values: Array
    starts: Array  # one more than there are trees

    def __setstate__(self, state: dict[str, Array]) -> None:
        """A pickle may come from a machine of the other byte order."""
        for name, array in state.items():
            self.__dict__[name] = np.asarray(array, array.dtype.newbyteorder("="))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, tree: int) -> Array:
        return self.values[self.starts[tree] : self.starts[tree + 1]]

    def between(self, first: int, last: int) -> "Ragged":
        """A view of some of the trees."""
        starts = self.starts[first : last + 1]
        return Ragged(self.values[starts[0] : starts[-1]], starts - starts[0])

    @staticmethod
    def of(stretches: Sequence[Array]) -> "Ragged":
        return Ragged(np.concatenate(stretches), np.cumsum([0, *map(len, stretches)]))


class RaggedBuilder:
    """Joins parts as they arrive, so that the parts and the whole are never all held at once."""

    def __init__(self, n_trees: int) -> None:
        self.values: Array = np.empty(0, np.uint8)
        self.starts = np.zeros(n_trees + 1, np.int64)
        self.n_added = 0

    def add(self, part: Ragged) -> None:
        begin, n_added = self.starts[self.n_added], self.n_added + len(part)
        end = begin + len(part.values)
        dtype = np.result_type(self.values, part.values) if self.n_added else part.values.dtype
        if end > len(self.values) or dtype != self.values.dtype:
            # Trees are alike in size, and room that is never touched costs no memory.
            n_trees = len(self.starts) - 1
            try:
                room = np.empty(end + int(1.25 * end / n_added * (n_trees - n_added)), dtype)
            except MemoryError:
                raise MemoryError(
                    f"There is no room for {n_trees:,} trees of this size. Grow fewer, or smaller "
                    "ones by raising min_samples_leaf."
                ) from None
            if begin:
                room[:begin] = self.values[:begin]
            self.values = room
        self.values[begin:end] = part.values
        self.starts[self.n_added : n_added + 1] = begin + part.starts
        self.n_added = n_added

    def finish(self) -> Ragged:
        self.values.resize(self.starts[-1], refcheck=False)
        return Ragged(self.values, self.starts)
