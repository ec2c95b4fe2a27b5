"""Size the buffers that one thread grows trees in. Kernels trust these sizes.

Most are sized for the worst case, which costs nothing until their pages are touched.
"""

import numpy as np

from ..forest.criteria import CRITERIA
from ..kernels.bags import Bag
from ..kernels.language.access import QUAD
from ..kernels.language.memory import Array, scratch
from ..kernels.language.vectors import LANES
from ..kernels.levels import Levels
from ..kernels.sort import SORT_MARGIN
from ..kernels.split.abreast import MOST_RANKS, MOST_ROWS, Abreast
from ..kernels.split.candidates import Candidates
from ..kernels.split.ceilings import Interval, Intervals
from ..kernels.split.column import Draw
from ..kernels.split.draws import Draws
from ..kernels.split.histogram import BLOCK, CELLS_STRIDE, Histogram
from ..kernels.split.judge import Judge
from ..kernels.split.medians import Medians
from ..kernels.split.node import Node, Plane
from ..kernels.split.order import Order
from ..kernels.split.search import Search
from ..kernels.split.sweeps import MANY_CLASSES, Sweep
from ..kernels.tree import Impurity, Share, TreeNode
from ..kernels.writer import Extent, Gap, Writer
from .settings import Settings
from .source import Source

MARGIN = 4 * LANES
MIN_CELLS, MAX_CELLS = 256, 4096
MAX_SUMS = 2**19  # channels x cells, unless that leaves fewer than MIN_CELLS
MAX_LEVELS = 11  # of an eight-way tree over as many rows as there can be
IDLE_RANKS = LANES * MOST_ROWS  # which lanes without a draw read
RANKS_AT_HAND = 2**22  # or those of four draws, if that is more


def _room(count: int) -> int:
    """Whole vectors, with some to run past the end into and to keep planes off one cache set."""
    return count // LANES * LANES + MARGIN


def _count_cells(n_channels: int, bag_size: int) -> int:
    return max(min(MAX_SUMS // n_channels, MAX_CELLS, bag_size) // LANES * LANES, MIN_CELLS)


def make_node(settings: Settings, bag_size: int, n_targets: int, n_channels: int) -> Node:
    rows = _room(bag_size)
    cells = _room(_count_cells(n_channels, bag_size))
    by_class = n_targets == 0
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


def make_draws(settings: Settings, source: Source, rows: int) -> Draws:
    n_columns = source.n_columns
    n_draws = 2 * settings.max_features + 2  # a feature with missing values counts twice
    capacity = min(n_draws * rows, max(5 * rows, RANKS_AT_HAND))
    features, slots = np.tile(np.arange(n_columns, dtype=np.int32), (2, 1))
    queue = np.empty(_room(n_columns), np.int64)
    draws = Draws(
        max_features=settings.max_features,
        is_random=settings.has_random_thresholds,
        order=Order(
            n_features=settings.features_per_tree, features=features, slots=slots, queue=queue
        ),
        drawn=np.zeros(n_draws, Draw.dtype),
        constant_on=np.empty(_room(2 * n_columns), np.int32),
        capacity=capacity,
        ranks=scratch(_room(capacity) + IDLE_RANKS, np.int32),
        listed=np.empty(settings.max_features, np.int64),
        spare_ranks=scratch(rows, np.int32),
        spare_values=np.empty(rows, np.int64),
    )
    source.attach(draws)
    return draws


def make_judge(settings: Settings, draws: Draws, n_columns: int) -> Judge:
    is_poisson, is_monotonic = settings.criterion == "poisson", bool(settings.directions)
    has_least_leaf = settings.min_rows_in_leaf > 1 or settings.min_weight_share > 0
    return Judge(
        is_absolute=settings.criterion == "absolute_error",
        is_constrained=has_least_leaf or is_poisson or is_monotonic,
        is_monotonic=is_monotonic,
        needs_positive_sums=is_poisson,
        needs_children=is_monotonic or settings.criterion == "gain_ratio",
        min_rows=settings.min_rows_in_leaf,
        directions=np.array(settings.directions, np.int32)
        if is_monotonic
        else np.zeros(n_columns, np.int32),
        drawn=draws.drawn,
    )


def make_medians(settings: Settings, target_ranks: Array, rows: int) -> Medians:
    n_outputs, n_rows = target_ranks.shape
    tree_size = rows + rows // (LANES - 1) + MAX_LEVELS * LANES
    return Medians(
        is_monotonic=bool(settings.directions),
        n_rows=n_rows,
        target_ranks=target_ranks,
        places=np.empty(n_outputs * rows, np.int32),
        positions=np.empty(n_outputs * rows, np.int32),
        ordered=np.empty(n_outputs * rows),
        level_starts=np.empty(MAX_LEVELS, np.int64),
        weights=scratch(tree_size),
        totals=scratch(tree_size),
    )


def make_abreast(settings: Settings, source: Source, node: Node) -> Abreast:
    is_gini = settings.criterion == "gini" and node.by_class and node.has_whole_weights
    is_of_squares = settings.criterion == "squared_error" and node.bag.n_planes == 3
    is_bound = settings.min_weight_share > 0 or settings.directions
    has_ranks = not settings.has_random_thresholds and source.most_ranks < MOST_RANKS
    rows = _room(MOST_ROWS)
    tags, items, places, squares, products = scratch(5 * LANES * rows, np.int32).reshape(5, -1)
    amounts, gains, left_weights = scratch(3 * LANES * rows).reshape(3, -1)
    return Abreast(
        is_usable=(is_gini or is_of_squares) and has_ranks and not is_bound,
        tags=tags,
        amounts=amounts,
        items=items,
        gains=gains,
        places=places,
        left_weights=left_weights,
        squares=squares,
        products=products,
    )


def make_sweep(rows: int, n_channels: int) -> Sweep:
    names = (
        "left_weights",
        "losses",
        "left_medians",
        "right_medians",
        "weights",
        "class_before",
        "class_after",
    )
    floats = dict(zip(names, scratch(len(names) * rows).reshape(-1, rows), strict=True))
    return Sweep(class_sums=np.empty(2 * n_channels), **floats)


def make_search(settings: Settings, source: Source, node: Node, n_channels: int) -> Search:
    rows, cells, capacity = node.bag.stride, node.stride, node.stride - MARGIN
    draws = make_draws(settings, source, rows)
    n_binned = min(len(draws.drawn), capacity // LANES)
    histogram = Histogram(
        binned=np.empty(n_binned, Draw.dtype),
        cells=scratch(n_binned * CELLS_STRIDE, np.int32),
        class_starts=scratch(BLOCK, np.int32),
    )
    if not node.by_class:
        histogram.quads = scratch(QUAD * cells)
        histogram.losses, histogram.paths = scratch(cells), scratch((n_channels + 1) * cells)
    search = Search(
        by_gain_ratio=settings.criterion == "gain_ratio",
        draws=draws,
        table=Candidates(
            capacity=capacity,
            keys=scratch(cells, np.int64),
            left_gains=scratch(cells),
            right_gains=scratch(cells),
        ),
        abreast=make_abreast(settings, source, node),
        histogram=histogram,
        intervals=Intervals(
            open=np.empty(capacity, Interval.dtype),
            sums_before=np.empty(capacity * (n_channels + 2)),
        ),
        judge=make_judge(settings, draws, source.n_columns),
        items=np.empty(rows, np.int64),
        spare_items=np.empty(rows + SORT_MARGIN, np.int64),
    )
    if search.judge.is_absolute or (node.by_class and n_channels > MANY_CLASSES):
        search.sweep = make_sweep(rows, n_channels)
    return search


def make_writer(
    settings: Settings, source: Source, levels: Levels, bag_size: int, n_trees: int, n_targets: int
) -> Writer:
    n_leaves = min(bag_size, 2 ** min(settings.max_depth, 31), settings.max_leaves or bag_size)
    # A leaf has a share for each target, or for each class among its rows.
    n_shares = n_leaves * n_targets if n_targets else bag_size
    n_medians = n_targets if settings.criterion == "absolute_error" else 0
    return Writer(
        has_thresholds=settings.has_random_thresholds,
        values=source.values,
        by_rank=source.is_sparse,
        levels=levels,
        keeps_medians=n_medians > 0,
        extents=np.zeros(n_trees + 1, Extent.dtype),
        nodes=np.empty(2 * n_leaves * n_trees, TreeNode.dtype),
        leaf_weights=np.empty(n_leaves * n_trees + 1),
        shares=np.empty(n_shares * n_trees, Share.dtype),
        impurities=np.empty(n_leaves * n_trees, Impurity.dtype),
        medians=np.empty(2 * n_leaves * n_trees * (n_medians + 1) if n_medians else 0),
        gaps=np.empty(n_leaves, Gap.dtype),
        places=np.empty(len(levels.places) * n_trees, np.int32),
    )
