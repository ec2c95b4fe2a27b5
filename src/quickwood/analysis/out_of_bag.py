"""Ask about each row only the trees that did not see it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import threads
from ..forest.forest import Forest
from ..forest.members import find_members_of
from ..forest.predict import add_out_of_bag
from ..kernels.language.memory import Array
from ..kernels.walk import BAGS_AT_ONCE
from ..learn.bags import Origin, mark_bags
from ..table.targets import require_few_shares

WALKS_WORTH_A_THREAD = 2**17


@dataclass(frozen=True)
class Unseen:
    """A forest with its training rows and their bags, or with new rows and no bags.

    A tree whose bag is unknown counts as having seen every row.
    """

    forest: Forest
    bags: list[Origin] | None
    all_rows: Any
    n_jobs: int | None
    chosen: Array | None = None  # the rows to ask about, unless all are

    @property
    def X(self) -> Any:
        return self.all_rows if self.chosen is None else self.all_rows[self.chosen]

    @cached_property
    def n_threads(self) -> int:
        most = self.all_rows.shape[0] * len(self.forest) // WALKS_WORTH_A_THREAD
        return min(threads.count_threads(self.n_jobs), most) if most > 1 else 1

    def between(self, first: int, last: int) -> "Unseen":
        """With only some of the trees."""
        bags = self.bags and self.bags[first:last]
        return replace(self, forest=self.forest.between(first, last), bags=bags)

    def groups(self) -> Array | None:
        """Those that the bags drew whole, for all rows."""
        bagging = self.bags[-1].bagging if self.bags else None
        if bagging is None or bagging.groups is None:
            return None
        groups = np.zeros(self.all_rows.shape[0], int)
        groups[bagging.original(np.arange(bagging.n_rows))] = bagging.groups
        return groups

    def batches(self, size: int = BAGS_AT_ONCE) -> Iterator[tuple[Forest, Array]]:
        """Some trees at a time, with an integer for each row whose bit i says if tree i saw it."""
        n_rows, n_threads = self.all_rows.shape[0], self.n_threads
        for first in range(0, len(self.forest), size):
            some = self.between(first, min(first + size, len(self.forest)))
            marks = mark_bags(some.bags, n_rows, n_threads) if some.bags else np.zeros(n_rows, int)
            yield some.forest, marks if self.chosen is None else marks[self.chosen]

    def totals(self) -> tuple[Array, Array]:
        """The summed answers as rows x channels, and how many trees gave each row one."""
        X = self.X
        require_few_shares(X.shape[0], self.forest.n_channels, "Judging these rows")
        totals, n_votes = np.zeros((X.shape[0], self.forest.n_channels)), np.zeros(X.shape[0])
        for trees, marks in self.batches():
            add_out_of_bag(trees, X, marks, totals, self.n_threads)
            n_votes += count_votes(trees, marks)
        return totals, n_votes

    def answers(self) -> Array:
        return averaged(*self.totals())

    def members(self, members: Forest) -> Array:
        """`find_members_of` these rows, in the same trees with members for answers."""
        X, batches = self.X, replace(self, forest=members).batches()
        return np.hstack([find_members_of(t, X, self.n_threads, marks) for t, marks in batches])


def count_votes(trees: Forest, marks: Array) -> Array:
    return len(trees) - np.bitwise_count(marks.view(np.uint64))


def averaged(totals: Array, n_votes: Array) -> Array:
    """NaN for a row that every tree saw."""
    return totals / np.where(n_votes > 0, n_votes, np.nan)[:, None]
