"""How rows are drawn into bags. Bags are never stored: a tree's seed replays its own."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from .. import threads
from ..kernels.bags import Sampler, replay_bag
from ..kernels.language.memory import Array
from ..kernels.language.vectors import LANES
from ..kernels.sort import SORT_MARGIN
from ..kernels.split.order import Order, replay_features

OUT_OF_BAG_SHARE = math.exp(-1)  # of an ordinary bootstrap
LEAST_CHANCE = 1e-200  # keeps sums of chances clear of underflow
MAX_DRAWS = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Bagging:
    n_rows: int  # of those that have any weight
    n_draws: int  # of rows or groups; 0 takes each once
    replaces: bool = True
    weights: Array | None = None  # to draw by
    kept: Array | None = None  # which of the user's rows have any weight, unless all do
    groups: Array | None = None  # each row's, if whole groups are drawn
    labels: Array | None = None  # each row's class, if bags are balanced
    n_per_class: int = 0

    @property
    def most_rows(self) -> int:
        """How many distinct rows a bag can hold."""
        if self.labels is not None:
            return int(np.minimum(np.bincount(self.labels), self.n_per_class).sum())
        is_by_row = self.n_draws and self.groups is None
        return min(self.n_draws, self.n_rows) if is_by_row else self.n_rows

    @property
    def leaves_rows_out(self) -> bool:
        return bool(self.n_draws or self.n_per_class)

    @property
    def is_plain(self) -> bool:
        """Whether it takes nothing about single rows to replay these bags."""
        return all(part is None for part in self._by_row)

    @property
    def checksum(self) -> int:
        total = zlib.crc32(b"%d %d %d" % (self.n_draws, self.replaces, self.n_per_class))
        for part in self._by_row:
            content = b"-" if part is None else np.ascontiguousarray(part, "<f8").data
            total = zlib.crc32(content, total)
        return total

    @property
    def _by_row(self) -> tuple[Array | None, ...]:
        return self.weights, self.kept, self.groups, self.labels

    @cached_property
    def _by_class(self) -> tuple[Array, Array]:
        labels = np.asarray(self.labels)
        starts = np.append(0, np.cumsum(np.bincount(labels)))
        return np.argsort(labels, kind="stable").astype(np.int32), starts

    def sampler(self) -> Sampler:
        n_rows, counts = self.n_rows, np.empty(self.n_rows + LANES, np.int32)
        sampler = Sampler(
            n_rows=n_rows,
            counts=counts,
            n_units=n_rows,
            unit_counts=counts,
            n_draws=self.n_draws,
            replaces=self.replaces,
        )
        if self.groups is not None:
            sampler.has_groups, sampler.groups = True, self.groups.astype(np.int32)
            sampler.n_units = self.groups.max() + 1
            sampler.unit_counts = np.empty(sampler.n_units + LANES, np.int32)
        if self.labels is not None:
            sampler.by_class, sampler.class_starts = self._by_class
            sampler.n_classes, sampler.n_per_class = len(sampler.class_starts) - 1, self.n_per_class
            sampler.pool, sampler.pool_counts = np.empty((2, n_rows), np.int32)
        if self.weights is None:
            return sampler
        sampler.weights = chances = np.maximum(self.weights / self.weights.sum(), LEAST_CHANCE)
        sampler.hold_out = _hold_out_chances(chances * self.n_draws)
        sampler.is_weighted = bool(sampler.hold_out.any() or chances.min() < chances.max())
        if self.replaces:
            sampler.cumulative, sampler.guide = np.empty(n_rows), np.empty(n_rows, np.int32)
        else:
            sampler.items, sampler.spare_items = np.empty((2, n_rows + SORT_MARGIN), np.int64)
        return sampler

    def for_splits(self, weights: Array | None) -> Array | None:
        """Weights that decide the draws do not count again in the splits."""
        return weights if self.weights is None else None

    def original(self, rows: Array) -> Array:
        return rows if self.kept is None else self.kept[rows]


def _hold_out_chances(expected_draws: Array) -> Array:
    """How often to bar each row, so that even the heaviest misses about a third of the bags.

    Draws alone leave a row out exp(-expected) of the time; barring makes up the rest. When a row is
    not barred its weight is raised to match, so that over many trees it counts as much as asked.
    """
    by_chance = np.exp(-np.maximum(expected_draws, 1))
    return np.where(expected_draws > 1 + 1e-9, (OUT_OF_BAG_SHARE - by_chance) / (1 - by_chance), 0)


class Origin(NamedTuple):
    """How one tree came about; warm starts can mix trees of different origins."""

    seed: int
    criterion: str
    max_features: int
    features_per_tree: int
    bagging: Bagging | None = None  # unknown, if a file or another library did not keep it
    fingerprint: int = 0  # of its training set
    bag_checksum: int = 0  # tells whether bags that a file did not keep have been rebuilt rightly

    def columns(self, n_columns: int) -> Array:
        """Those that the tree was allowed."""
        if self.features_per_tree < n_columns and not self.fingerprint:
            raise AttributeError("Trees from scikit-learn come without their choice of columns.")
        features, slots = np.empty((2, n_columns), np.int32)
        order = Order(n_features=self.features_per_tree, features=features, slots=slots)
        replay_features(order, n_columns, self.seed)
        return np.sort(features[: self.features_per_tree]).astype(np.intp)

    def rows(self) -> Array:
        """The rows drawn, in order, each as often as it was drawn."""
        if self.bagging is None:
            raise AttributeError(
                "These trees' rows are unknown: a model file keeps no weights, groups or classes "
                "of training rows, and trees from scikit-learn come without their bags."
            )
        sampler, n_rows = self.bagging.sampler(), self.bagging.n_rows
        replay_bag(sampler, self.seed, 0, np.zeros(n_rows, np.int64))
        return self.bagging.original(np.repeat(np.arange(n_rows), sampler.counts[:n_rows]))


def mark_bags(bags: list[Origin], n_rows: int, n_threads: int) -> Array:
    """For each row, an integer whose bit i says if bag i holds it. An unknown bag holds all."""

    def mark(numbers: range) -> Array:
        marks = np.zeros(n_rows, np.int64)
        for bagging, group in groupby(numbers, lambda i: bags[i].bagging):
            if bagging is None:
                marks |= np.bitwise_or.reduce(1 << np.array(list(group)))
                continue
            sampler, found = bagging.sampler(), np.zeros(bagging.n_rows, np.int64)
            for i in group:
                replay_bag(sampler, bags[i].seed, i, found)
            marks[slice(None) if bagging.kept is None else bagging.kept] |= found
        return marks

    shares = [range(first, len(bags), n_threads) for first in range(min(n_threads, len(bags)))]
    marked: Array = np.bitwise_or.reduce(threads.run(mark, shares, n_threads))
    return marked
