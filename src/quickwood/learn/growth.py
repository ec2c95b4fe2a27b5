"""Grow a forest: rank the columns once, then let threads grow batches of trees."""

import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata

from .. import threads
from ..forest.criteria import CRITERIA
from ..forest.forest import Forest, narrowed
from ..forest.ragged import Ragged
from ..kernels.buds import Bud
from ..kernels.grow import Grower, grow_trees
from ..kernels.language.memory import Array
from ..table.targets import Targets
from .bags import Bagging
from .examples import arrange_examples
from .pruning import prune
from .settings import Settings
from .source import Source
from .workspace import make_medians, make_node, make_search, make_writer

BATCH_ROWS = (
    2**16
)  # small trees are grown this many rows' worth at a time, to hide Python's overhead
MIN_WORK = 2**15  # rows x features x trees that are worth a thread


class Growth:
    """One training set, ready to grow any trees from."""

    def __init__(
        self,
        X: Any,
        targets: Targets,
        weights: Array | None,
        bagging: Bagging,
        settings: Settings,
        n_threads: int,
    ) -> None:
        self.targets, self.bagging, self.settings = targets, bagging, settings
        self.n_threads = n_threads
        self.source = Source(X, settings, n_threads)
        if settings.criterion == "absolute_error":
            self.target_ranks = rankdata(targets.columns, "ordinal", axis=1).astype(
                np.int32, order="C"
            )
        self.examples = arrange_examples(targets, weights, settings.balances_each_bag)
        self.bag_size = min(bagging.n_draws or bagging.n_rows, bagging.n_rows)
        self.cancelled = np.zeros(1, np.uint8)

    def grow(self, seeds: Array, *, shows_progress: bool = False) -> Forest:
        work = self.bagging.n_rows * self.settings.max_features * len(seeds)
        n_threads = min(self.n_threads, work // MIN_WORK + 1)
        size = max(1, min(BATCH_ROWS // self.bag_size, -(-len(seeds) // (2 * n_threads))))
        local = threading.local()

        def grow_batch(batch: Array) -> Forest:
            if not hasattr(local, "grower"):
                local.grower = self._make_grower(size)
            grow_trees(local.grower, batch, len(batch))
            grown, alpha = self._collect(local.grower), self.settings.ccp_alpha
            return prune(grown, self.settings.criterion, alpha) if alpha and len(grown) else grown

        batches = [seeds[first : first + size] for first in range(0, len(seeds), size)]
        self.cancelled.fill(0)
        with threads.in_background(
            grow_batch, batches, n_threads, partial(self.cancelled.fill, 1)
        ) as grown:
            return Forest.join(
                _with_progress(grown, len(seeds)) if shows_progress else grown, len(seeds)
            )

    def _make_grower(self, n_trees: int) -> Grower:
        settings, examples, n_channels = self.settings, self.examples, self.targets.n_channels
        node = make_node(settings, self.bag_size, examples.n_targets, n_channels)
        search = make_search(settings, self.source, node, n_channels)
        if search.judge.is_absolute:
            search.medians = make_medians(self.target_ranks, node.bag.stride)
        writer = make_writer(settings, self.bag_size, n_trees, examples.n_targets)
        criterion = CRITERIA[settings.criterion]
        writer.value_unit = examples.value_unit
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            unit = (
                criterion.unit
                / len(self.targets.columns)
                * np.float64(examples.value_unit) ** criterion.power
            )
            writer.impurity_unit, min_gain_share = unit, settings.min_impurity_decrease / unit
        return Grower(
            values=self.source.values,
            examples=examples,
            sampler=self.bagging.sampler(),
            node=node,
            search=search,
            writer=writer,
            buds=np.empty(self.bag_size // 2 + 3, Bud.dtype),
            cancelled=self.cancelled,
            max_depth=settings.max_depth,
            max_leaves=settings.max_leaves,
            min_rows_to_split=settings.min_rows_to_split,
            min_weight_share=settings.min_weight_share,
            min_gain_share=min_gain_share,
        )

    def _collect(self, grower: Grower) -> Forest:
        """Copy the trees out of the writer, which the next batch will overwrite."""
        writer = grower.writer
        extents = writer.extents[: writer.n_trees + 1]

        def part(name: str) -> Ragged:
            return Ragged(
                getattr(writer, f"all_{name}")[: extents[name][-1]].copy(), extents[name].copy()
            )

        weights, classes = part("leaf_weights"), self.targets.classes
        return Forest(
            n_features=self.source.n_columns,
            output_sizes=tuple(map(len, classes)) if classes else (1,) * len(self.targets.columns),
            nodes=part("nodes"),
            shares=part("shares"),
            leaf_weights=Ragged(
                narrowed(weights.values * self.examples.weight_unit), weights.starts
            ),
            impurities=part("impurities"),
            medians=part("medians"),
        )


def _with_progress(batches: Iterator[Forest], n_trees: int) -> Iterator[Forest]:
    from tqdm import tqdm

    with tqdm(total=n_trees, desc="Growing trees", unit="tree") as bar:
        for batch in batches:
            bar.update(len(batch))
            yield batch
