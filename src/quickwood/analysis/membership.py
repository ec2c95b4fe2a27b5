"""Find which training rows each leaf holds, and with what weight."""

from collections.abc import Callable

import numpy as np

from .. import threads
from ..forest.forest import Forest
from ..forest.members import Distribution, with_members
from ..forest.predict import find_leaves
from ..kernels.language.memory import Array
from ..kernels.members import Arrivals
from ..kernels.walk import BAGS_AT_ONCE
from ..learn.settings import UNLIMITED
from .out_of_bag import Unseen

GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over 0 to 1
MOST_LEAVES = 2**23  # to hold at once


def find_members(
    training: Unseen,
    weigh: Callable[[int], Array],
    channels: Array,
    *,
    as_shares: bool,
    most: int = UNLIMITED,
) -> Forest:
    """A forest of members. `weigh(tree)` gives every row's weight there, and `channels` theirs."""
    forest, X, order = training.forest, training.X, np.argsort(channels, kind="stable")
    n_channels, n_threads = int(channels.max()) + 1, threads.count_threads(training.n_jobs)
    size = max(1, min(MOST_LEAVES // X.shape[0], BAGS_AT_ONCE, -(-len(forest) // (2 * n_threads))))
    seeds = [origin.seed for origin in training.bags or []] or [0] * len(forest)

    def of_batch(first: int) -> Forest:
        some = forest.between(first, min(first + size, len(forest)))
        leaves, trees = np.ascontiguousarray(find_leaves(some, X, 1).T), []
        for i, reached in enumerate(leaves):
            weights = weigh(first + i)
            rows = order.compress(weights.take(order) > 0)
            arrivals = Arrivals(
                count=len(rows),
                leaves=reached.take(rows),
                channels=channels.take(rows),
                weights=weights.take(rows),
                as_shares=as_shares,
                most=most,
                offset=seeds[first + i] * GOLDEN % 1,
            )
            trees.append(with_members(some.between(i, i + 1), arrivals, n_channels))
        return Forest.join(trees, len(trees))

    with threads.in_background(of_batch, range(0, len(forest), size), n_threads) as batches:
        return Forest.join(batches, len(forest))


def find_distribution(
    training: Unseen, weigh: Callable[[int], Array], y: Array, counted: Array, most: int
) -> Distribution:
    channels = np.zeros(len(y), np.int64)
    targets, channels[counted] = np.unique(y[counted], return_inverse=True)
    return Distribution(find_members(training, weigh, channels, as_shares=True, most=most), targets)
