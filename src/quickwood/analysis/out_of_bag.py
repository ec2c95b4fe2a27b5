"""Predict each training row from the trees that did not see it."""

import numpy as np

from .. import threads
from ..forest.forest import Forest
from ..forest.predict import add_out_of_bag
from ..kernels.language.memory import Array
from ..kernels.walk import BAGS_AT_ONCE
from ..learn.bags import Origin, mark_bags


def out_of_bag_answers(forest: Forest, bags: list[Origin], X: Array, n_jobs: int | None) -> Array:
    """Rows x channels, with NaN for a row that every tree saw. A tree without a bag is left out."""
    totals, n_votes = np.zeros((X.shape[0], forest.n_channels)), np.zeros(X.shape[0])
    n_threads = threads.count_threads(n_jobs)
    for first in range(0, len(forest), BAGS_AT_ONCE):
        some = bags[first : first + BAGS_AT_ONCE]
        in_bags = mark_bags(some, X.shape[0], n_threads)
        add_out_of_bag(forest.between(first, first + len(some)), X, in_bags, totals, n_jobs)
        n_votes += len(some) - np.bitwise_count(in_bags.view(np.uint64))
    totals /= np.where(n_votes > 0, n_votes, np.nan)[:, None]
    return totals
