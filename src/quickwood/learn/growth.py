"""Grow a forest: prepare the columns once, then let threads grow batches of trees."""

import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import threads
from ..forest.criteria import CRITERIA
from ..forest.forest import PARTS, Forest, narrowed
from ..forest.ragged import Ragged
from ..kernels.buds import Bud
from ..kernels.grow import Grower, grow_trees
from ..kernels.language.memory import Array
from ..kernels.split.judge import TIE
from ..progress import progress_bar
from ..table.training import TrainingSet
from .bags import Bagging, Origin
from .examples import arrange_examples
from .levels import exact_places, make_levels
from .pruning import prune
from .settings import Settings
from .source import Source
from .workspace import make_medians, make_node, make_search, make_writer

BATCH_ROWS = 2**16  # small trees are grown this many rows' worth at once, to hide Python's overhead
LEAST_ROWS = 2**13  # but fewer towards the end, so that the threads finish together
MIN_WORK = 2**15  # rows x features x trees that are worth a thread


class Plan(NamedTuple):
    """All that trees grow from, but for their seeds. It can be sent to another process."""

    data: TrainingSet
    bagging: Bagging
    settings: Settings
    fingerprint: int  # of the user's rows, with any that have no weight

    def origins(self, seeds: Array) -> list[Origin]:
        settings, bagging = self.settings, self.bagging
        how = settings.criterion, settings.max_features, settings.features_per_tree, bagging
        checks = self.fingerprint, 0 if bagging.is_plain else bagging.checksum
        return [Origin(seed, *how, *checks) for seed in seeds.tolist()]


class Growth:
    """A plan, made ready to grow any trees from. Several threads may do so at once."""

    def __init__(self, plan: Plan, n_jobs: int | None) -> None:
        self.data, self.bagging, self.settings = data, bagging, settings = plan[:3]
        weights = bagging.for_splits(data.weights)
        self.examples = arrange_examples(data.targets, weights, settings.balances_each_bag)
        self.source = Source(data.X, data.level_counts, settings, n_jobs)
        self.bag_size = bagging.most_rows
        self.min_weight_share = settings.min_weight_share
        if self.min_weight_share and (settings.balances_each_bag or _has_fractions(weights)):
            # Sums are then rounded, and a child of just the least weight must stay legal.
            self.min_weight_share *= 1 - TIE
        self.places = None
        if settings.level_order == "exact" and data.level_counts.any():
            self.places = exact_places(data.X, data.level_counts, data.targets, weights)
        if settings.criterion == "absolute_error":
            self.target_ranks = data.targets.columns.argsort().argsort().astype(np.int32, order="C")

    def grow(
        self, seeds: Array, n_jobs: int | None, *, verbose: bool = False, stop: Array | None = None
    ) -> Forest:
        """`stop` is a byte that another thread may set, after which the result is worthless."""
        cancelled = np.zeros(1, np.uint8) if stop is None else stop
        work = self.bagging.n_rows * self.settings.max_features * len(seeds)
        # Even one long job goes to a thread, which leaves this one free to hear Ctrl-C.
        n_threads = work // MIN_WORK and min(
            threads.count_threads(n_jobs), work // MIN_WORK, len(seeds)
        )
        n_batches = 2 * n_threads if n_threads > 1 else 1
        size = max(1, min(BATCH_ROWS // self.bag_size, -(-len(seeds) // n_batches)))
        local = threading.local()

        def grow_batch(batch: Array) -> Forest:
            if not hasattr(local, "grower"):
                local.grower = self._make_grower(size, cancelled)
            grow_trees(local.grower, batch, len(batch))
            grown, alpha = self._collect(local.grower), self.settings.ccp_alpha
            return prune(grown, self.settings.criterion, alpha) if alpha and len(grown) else grown

        batches = _in_batches(seeds, size, max(1, LEAST_ROWS // self.bag_size), n_threads)
        cancel = partial(cancelled.fill, 1)
        with threads.in_background(grow_batch, batches, n_threads, cancel) as grown:
            return Forest.join(_with_progress(grown, len(seeds)) if verbose else grown, len(seeds))

    def _make_grower(self, n_trees: int, cancelled: Array) -> Grower:
        settings = self.settings
        examples = self.examples
        source = self.source
        targets = self.data.targets
        node = make_node(settings, self.bag_size, examples.n_targets, targets.n_channels)
        node.has_whole_weights = not (examples.is_weighted or examples.n_balanced)
        search = make_search(settings, source, node, targets.n_channels)
        if search.judge.is_absolute:
            search.medians = make_medians(settings, self.target_ranks, node.bag.stride)
        search.draws.levels = levels = make_levels(
            source.values,
            self.data.level_counts,
            settings.level_order,
            self.places,
            self.bag_size,
            targets.n_channels,
        )
        levels.weight_unit = 1 / examples.weights.mean() if examples.is_weighted else 1
        writer = make_writer(settings, source, levels, self.bag_size, n_trees, examples.n_targets)
        criterion, writer.value_unit = CRITERIA[settings.criterion], examples.value_unit
        with np.errstate(all="ignore"):  # the square of an extreme target is out of range
            unit = (
                criterion.unit
                / len(targets.columns)
                * np.float64(examples.value_unit) ** criterion.power
            )
            writer.impurity_unit, min_gain_share = unit, settings.min_impurity_decrease / unit
        n_planned = 2 * min(settings.max_leaves, self.bag_size) + 1
        return Grower(
            examples=examples,
            sampler=self.bagging.sampler(),
            node=node,
            search=search,
            writer=writer,
            cancelled=cancelled,
            buds=np.empty(min(self.bag_size, settings.max_depth) + 2, Bud.dtype),
            plan=np.empty(n_planned, Bud.dtype),
            heap=np.empty(n_planned, np.int64),
            max_depth=settings.max_depth,
            max_leaves=settings.max_leaves,
            min_rows_to_split=settings.min_rows_to_split,
            min_weight_share=self.min_weight_share,
            min_gain_share=min_gain_share,
        )

    def _collect(self, grower: Grower) -> Forest:
        """Copy the trees out of the writer, which the next batch will overwrite."""
        writer, parts = grower.writer, {}
        for name in PARTS:
            starts = writer.extents[name][: writer.n_trees + 1].copy()
            values = getattr(writer, name)[: starts[-1]]
            is_weights = name == "leaf_weights"
            parts[name] = Ragged(
                narrowed(values * self.examples.weight_unit) if is_weights else values.copy(),
                starts,
            )
        return Forest(self.source.n_columns, self.data.targets.output_sizes, **parts)


def _in_batches(seeds: Array, most: int, least: int, n_threads: int) -> Iterator[Array]:
    while len(seeds):
        size = min(most, max(least, len(seeds) // (2 * n_threads))) if n_threads > 1 else most
        yield seeds[:size]
        seeds = seeds[size:]


def _has_fractions(weights: Array | None) -> bool:
    return weights is not None and bool((weights % 1).any())


def _with_progress(batches: Iterator[Forest], n_trees: int) -> Iterator[Forest]:
    with progress_bar(n_trees, "Growing trees", "tree", shows=True) as bar:
        for batch in batches:
            bar.update(len(batch))
            yield batch


# What forests start their growth with. A cluster puts its own here.
START_GROWTH: ContextVar[Callable[[Plan, int | None], Any]] = ContextVar("growth", default=Growth)
