"""Size the buffers that one thread grows trees in. Kernels trust these sizes.

Most are sized for the worst case, which costs nothing until their pages are touched.
"""

import numpy as np

from ..forest.criteria import CRITERIA
from ..kernels.bags import Bag
from ..kernels.language.memory import scratch
from ..kernels.language.vectors import LANES, QUAD
from ..kernels.ranks import Ranks
from ..kernels.sort import SORT_MARGIN
from ..kernels.split.candidates import Candidates
from ..kernels.split.ceilings import Interval, Intervals
from ..kernels.split.draws import Draw, Draws
from ..kernels.split.histogram import BLOCK, Histogram
from ..kernels.split.judge import Judge
from ..kernels.split.node import Node, Plane
from ..kernels.split.search import Search
from ..kernels.tree import Impurity, Share, TreeNode
from ..kernels.writer import Extent, Gap, Writer
from .settings import Settings

MIN_CELLS, MAX_CELLS = 128, 4096
MAX_SUMS = 2**19  # channels x cells, unless that leaves fewer than MIN_CELLS
RANKS_AT_HAND = 2**22  # or those of four draws, if that is more


def _room(count: int) -> int:
    """Whole vectors, with some to run past the end into and to keep planes off one cache set."""
    return (count + 4 * LANES) // LANES * LANES


def _count_cells(n_channels: int) -> int:
    return min(max(MAX_SUMS // n_channels // LANES * LANES, MIN_CELLS), MAX_CELLS)


def make_node(settings: Settings, bag_size: int, n_targets: int, n_channels: int) -> Node:
    rows, cells, by_class = _room(bag_size), _room(_count_cells(n_channels)), n_targets == 0
    counts_rows = settings.min_rows_in_leaf > 1
    bag = Bag(
        n_planes=2 + n_targets,
        stride=rows,
        planes=scratch((2 + n_targets) * rows, np.int64),
        spare=scratch(2 * rows, np.int64),
        label_weights=np.empty(n_channels),
    )
    return Node(
        by_class=by_class,
        is_log_loss=CRITERIA[settings.criterion].is_log_loss,
        counts_rows=counts_rows,
        bag=bag,
        planes=np.zeros(n_channels + 2, Plane.dtype),
        residuals=scratch(n_targets * rows),
        losses=scratch(0 if by_class else rows),
        ones=np.ones(rows if counts_rows else 0),
        stride=cells,
        label_sums=scratch(n_channels * cells),
        weight_sums=scratch(cells),
        count_sums=scratch(cells),
    )


def make_search(settings: Settings, table: Ranks, node: Node, n_channels: int) -> Search:
    rows, cells, n_columns = node.bag.stride, node.stride, table.n_columns
    capacity = _count_cells(n_channels)
    n_draws = 2 * settings.max_features + 2  # a feature with missing values counts twice
    n_ranks = min(n_draws * rows, max(4 * rows, RANKS_AT_HAND))
    draws = Draws(
        table=table,
        max_features=settings.max_features,
        n_features=n_columns,
        drawn=np.empty(n_draws, Draw.dtype),
        shuffled=np.arange(n_columns, dtype=np.int32),
        picks=np.empty(n_columns, np.int32),
        constant_on=np.empty(2 * n_columns + LANES, np.int64),
        capacity=n_ranks,
        ranks=scratch(n_ranks + LANES, np.int32),
        spare=scratch(rows, np.int32),
    )
    candidates = Candidates(
        capacity=capacity,
        keys=scratch(cells, np.int64),
        left_gains=scratch(cells),
        right_gains=scratch(cells),
    )
    histogram = Histogram(cells=scratch(min(n_draws, capacity // LANES) * BLOCK, np.int32))
    if not node.by_class:
        histogram.row_quads, histogram.quads = scratch(QUAD * LANES), scratch(QUAD * cells)
        histogram.losses, histogram.paths = scratch(cells), scratch((n_channels + 1) * cells)
    intervals = Intervals(
        open=np.empty(capacity, Interval.dtype), sums_before=np.empty(capacity * (n_channels + 2))
    )
    needs_positive_sums = settings.criterion == "poisson"
    judge = Judge(
        is_constrained=node.counts_rows or settings.min_weight_share > 0 or needs_positive_sums,
        min_rows=settings.min_rows_in_leaf,
        needs_positive_sums=needs_positive_sums,
    )
    return Search(
        draws=draws,
        table=candidates,
        histogram=histogram,
        intervals=intervals,
        judge=judge,
        items=np.empty(rows, np.int64),
        spare_items=np.empty(rows + SORT_MARGIN, np.int64),
    )


def make_writer(settings: Settings, bag_size: int, n_trees: int, shares_per_row: int) -> Writer:
    n_leaves = min(bag_size, 2 ** min(settings.max_depth, 31))
    # A leaf has a share for each target, or for each class among its rows.
    n_shares = n_leaves * shares_per_row if shares_per_row else bag_size
    return Writer(
        extents=np.zeros(n_trees + 1, Extent.dtype),
        all_nodes=np.empty(2 * n_leaves * n_trees, TreeNode.dtype),
        all_leaf_weights=np.empty(n_leaves * n_trees + 1),
        all_shares=np.empty(n_shares * n_trees, Share.dtype),
        all_impurities=np.empty(n_leaves * n_trees, Impurity.dtype),
        gaps=np.empty(n_leaves, Gap.dtype),
        node_weights=np.empty(2 * n_leaves),
    )
